"""A running job's operator makes a child again: not beside the last one's pods, nor on quota that was given back."""

from functools import partial

import pytest

from tests.adapters.kubernetes.kinds.operators.test_replicated_jobs import started_job_set, started_train_job
from tests.support.kubernetes.job_kinds import (
    CUSTOM,
    conditions,
    controlled_by,
    ray_cluster,
    ray_job,
    replicated_job,
)
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.kubernetes.tenant import deleting
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kube.names import REMINDED
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS
from tools.kubernetes.control_plane import CONTROLLER_USER, ApiError

CLUSTERS, JOB_SETS = CUSTOM["RayCluster"], CUSTOM["JobSet"]
SLOW = {"terminationGracePeriodSeconds": 600}
FOREGROUND = {"propagationPolicy": "Foreground"}
WAITS = "it can be created once they have stopped"
RAY_OWNERS = {
    "RayJob": (ray_job(submissionMode="HTTPMode", backoffLimit=1), "rayClusterSpec", "spec.suspend"),
    "RayService": ({"rayClusterConfig": ray_cluster(small=2)}, "rayClusterConfig", "spec.rayClusterConfig.suspend"),
}


def answer(action, *args):
    try:
        action(*args)
    except ApiError as error:
        return str(error)
    return "accepted"


def try_child(tenant, resource, name, spec, owner):
    metadata = {"name": name, "ownerReferences": controlled_by(owner)}
    child = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec}
    return answer(tenant.plane.request, "POST", f"{resource.path(tenant.name)}?dryRun=All", child)


def is_reminded(tenant, resource, name):
    return REMINDED in tenant.get(resource, name)["metadata"].get("annotations", {})


def job_spec(job_set):
    return job_set["spec"]["replicatedJobs"][0]["template"]["spec"]


def add_job(tenant, job_set, name):
    return tenant.add(JOBS, name, job_spec(job_set), queue=None, ownerReferences=controlled_by(job_set))


def add_succeeded_job(tenant, job_set):
    add_job(tenant, job_set, "done")
    tenant.finish("done")
    eventually(lambda: true_condition(tenant.get(JOBS, "done"), "Complete"))
    return JOBS.path(tenant.name, "done")


@pytest.mark.parametrize("kind", RAY_OWNERS)
def test_a_second_ray_cluster_waits_for_the_pods_of_the_first(tenant, kind):
    spec, field, switch = RAY_OWNERS[kind]
    tenant.queue(cpu=3).add(CUSTOM[kind], "ray", spec)
    tenant.wait_field(CUSTOM[kind], "ray", switch, False)
    owner = tenant.get(CUSTOM[kind], "ray")
    spec, head = owner["spec"][field], owner["spec"][field]["headGroupSpec"]["template"]
    first = tenant.add(CLUSTERS, "first", spec, ownerReferences=controlled_by(owner))
    tenant.add(PODS, "head", head["spec"] | SLOW, queue=None, ownerReferences=controlled_by(first), **head["metadata"])
    tenant.schedule("head")
    tenant.delete(CLUSTERS, "first")
    tenant.delete(PODS, "head")  # The garbage collector may not have discovered the kind yet.

    eventually(lambda: WAITS in try_child(tenant, CLUSTERS, "second", spec, owner))
    assert not is_reminded(tenant, CUSTOM[kind], "ray")
    tenant.kill("head")
    eventually(lambda: is_reminded(tenant, CUSTOM[kind], "ray"))
    eventually(lambda: try_child(tenant, CLUSTERS, "second", spec, owner) == "accepted")
    assert tenant.get(CUSTOM[kind], "ray")["spec"] == owner["spec"]


def test_a_job_waits_for_the_pods_of_a_deleted_one_but_not_for_its_siblings(tenant):
    stage = replicated_job("a", 2)
    stage["template"]["spec"]["template"]["spec"] |= SLOW
    tenant.queue(cpu=2).add(JOB_SETS, "set", {"replicatedJobs": [stage]})
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    job_set, pods = tenant.get(JOB_SETS, "set"), {}
    for name in ("kept", "deleted"):
        add_job(tenant, job_set, name)
        pods[name] = tenant.wait_pods(name)[0]["metadata"]["name"]
        tenant.schedule(pods[name])
    tenant.delete(JOBS, "deleted")
    eventually(lambda: deleting(tenant.get(PODS, pods["deleted"])))

    def attempt(name):
        return try_child(tenant, JOBS, name, job_spec(job_set), job_set)

    eventually(lambda: WAITS in attempt("deleted") and WAITS in attempt("renamed"))
    tenant.phase(pods["deleted"], "Failed")
    eventually(lambda: attempt("deleted") == "accepted")
    assert not deleting(tenant.get(PODS, pods["kept"])) and tenant.running() == {"kept"}


def test_while_the_adapter_is_down_only_an_operator_that_waits_for_old_pods_replaces_a_child(tenant):
    tenant.queue(cpu=9)
    _, job_set = started_job_set(tenant)
    add_succeeded_job(tenant, job_set)
    add_job(tenant, job_set, "running")
    tenant.add(CUSTOM["RayJob"], "ray", RAY_OWNERS["RayJob"][0])
    tenant.wait_field(CUSTOM["RayJob"], "ray", "spec.suspend", False)
    ray = tenant.get(CUSTOM["RayJob"], "ray")

    def deletion(name, user):
        return answer(partial(tenant.plane.request, user=user), "DELETE", JOBS.path(tenant.name, name), FOREGROUND)

    with tenant.outage():
        assert "successors" in try_child(tenant, CLUSTERS, "next", ray["spec"]["rayClusterSpec"], ray)
        assert try_child(tenant, JOBS, "next", job_spec(job_set), job_set) == "accepted"
        by_its_ttl = "--as=system:serviceaccount:kube-system:ttl-after-finished-controller"
        assert "child-deletions" in tenant.plane.try_kubectl("delete", "job/done", "-n", tenant.name, by_its_ttl).stderr
        for name in ("done", "running"):
            assert "child-deletions" in deletion(name, "admin")
            assert deletion(name, CONTROLLER_USER) == "accepted"


@pytest.mark.parametrize("start", [started_job_set, started_train_job])
def test_the_operator_is_reminded_when_the_grace_period_of_a_lost_pod_is_over(tenant, start):
    tenant.queue(cpu=1)
    _, job_set = start(tenant)
    add_job(tenant, job_set, "deleted")
    name = tenant.wait_pods("deleted")[0]["metadata"]["name"]
    tenant.schedule(name)
    tenant.delete(JOBS, "deleted")
    eventually(lambda: deleting(tenant.get(PODS, name)))
    tenant.plane.request("DELETE", PODS.path(tenant.name, name), {"gracePeriodSeconds": 2})
    eventually(lambda: is_reminded(tenant, JOB_SETS, job_set["metadata"]["name"]))


@pytest.mark.parametrize("start", [started_job_set, started_train_job])
def test_a_job_whose_quota_is_given_back_stays_until_its_owner_ends(tenant, start):
    tenant.queue(cpu=1).let_in("alice")
    queued, job_set = start(tenant)
    path = add_succeeded_job(tenant, job_set)
    for user in ("alice", "admin"):
        assert "would run it again" in refusal(tenant.plane.request, "DELETE", path, user=user)

    tenant.set_active(workload_of(queued), False)
    tenant.wait_used(0)
    assert "would run it again" in refusal(tenant.plane.request, "DELETE", path, user="alice")
    tenant.plane.request("DELETE", path, {"dryRun": ["All"]})

    tenant.patch(CUSTOM[queued["kind"]], "set", {"status": conditions("Failed")}, "status")
    tenant.plane.request("DELETE", path, {"propagationPolicy": "Background"}, user="alice")


def test_a_job_set_that_may_restart_keeps_its_quota_and_so_needs_no_finished_job_kept(tenant):
    tenant.queue(cpu=2).let_in("alice")
    tenant.add(JOB_SETS, "set", {"replicatedJobs": [replicated_job("a", 2)], "failurePolicy": {"maxRestarts": 1}})
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    job_set = tenant.get(JOB_SETS, "set")
    tenant.plane.request(
        "DELETE", add_succeeded_job(tenant, job_set), {"propagationPolicy": "Background"}, user="alice"
    )
    eventually(lambda: try_child(tenant, JOBS, "done", job_spec(job_set), job_set) == "accepted")
    tenant.wait_used(2)
