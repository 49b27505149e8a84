"""Pods and custom kinds when Tidegate is down, when Redis is emptied, and in a cluster that Kueue has left."""

import contextlib

from tests.support.kubernetes.job_kinds import (
    CUSTOM,
    controlled_by,
    manifest,
    ray_cluster,
    ray_job,
    replica_specs,
    replicated_pods,
    template,
)
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kinds.rendered.app_wrapper import APP_WRAPPERS
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import PODS, STATEFUL_SETS, WORKLOADS, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import condition
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.installation import install, uninstall

TORCH = CUSTOM["PyTorchJob"]
MANAGED = {marks.MANAGED: "true"}


@contextlib.contextmanager
def down_and_emptied(installed):
    installed.adapter.stop()
    installed.admitter.stop()
    try:
        yield
    finally:
        installed.redis.client.flushall()
        installed.admitter.start()
        installed.adapter = installed.start_adapter()
        installed.wait_until_attached()


def pod_uids(tenant, *pods):
    return [tenant.get(PODS, name)["metadata"]["uid"] for name in pods]


def test_running_work_outlives_an_outage_and_an_emptied_redis(tenant):
    tenant.queue(cpu=8)
    tenant.pod("single")
    for name, cpu in (("a", 1), ("b", 2)):
        tenant.member(name, total=2, cpu=cpu)
    tenant.add(STATEFUL_SETS, "db", replicated_pods(2))
    tenant.add(TORCH, "torch", replica_specs("pytorch", Master=1))
    tenant.job("job", template={"metadata": {"labels": {labels.QUEUE_NAME: "main"}}, **template()})
    tenant.wait_used(8)
    tenant.pod("waiting")
    tenant.wait_field(TORCH, "torch", "spec.runPolicy.suspend", False)
    [first] = tenant.wait_pods("job")
    tenant.wait_pod_states(started=f"single a b db-0 {first['metadata']['name']}", gated="waiting")
    tenant.delete(PODS, "b")
    eventually(lambda: tenant.get(PODS, "b") is None)
    before = pod_uids(tenant, "single", "a", "db-0"), tenant.get(TORCH, "torch")["metadata"]["generation"]

    with down_and_emptied(tenant.installed):
        assert "failed calling webhook" in refusal(tenant.pod, "refused")
        tenant.pod("unmanaged", queue=None)
        like_first = {field: first["metadata"][field] for field in ("ownerReferences", "labels")}
        assert not marks.gate_names(tenant.pod("of-the-job", **like_first))

    tenant.member("b-again", total=2, cpu=2)
    eventually_equal(lambda: tenant.pod_states()["b-again"], "started")
    tenant.pod("later")
    tenant.wait_counts(pending=2, admitted=5)
    tenant.wait_used(8)
    assert (pod_uids(tenant, "single", "a", "db-0"), tenant.get(TORCH, "torch")["metadata"]["generation"]) == before
    assert tenant.running() == {"job"}


def leave_workload(tenant, name, owners, pod_sets, annotations=None):
    """An admitted Workload as Kueue writes it. `pod_sets` gives each name's count, of pods with one CPU."""
    sets = [{"name": each, "count": count, "template": template()} for each, count in pod_sets.items()]
    workload = samples.kueue_object("Workload", name, tenant.name, spec={"queueName": "main", "podSets": sets})
    workload["metadata"] |= {
        "ownerReferences": owners,
        "finalizers": [labels.RESOURCE_IN_USE],
        "annotations": annotations or {},
    }
    tenant.create(workload)
    assignments = [
        {"name": each, "count": count, "flavors": {"cpu": tenant.name}, "resourceUsage": {"cpu": str(count)}}
        for each, count in pod_sets.items()
    ]
    status = {
        "admission": {"clusterQueue": tenant.name, "podSetAssignments": assignments},
        "conditions": [condition(each, True, each, "", 10**12) for each in ("QuotaReserved", "Admitted")],
    }
    tenant.patch(WORKLOADS, name, {"status": status}, "status")


def members(*owners):
    return [{**controlled_by(each)[0], "controller": False} for each in owners]


def test_what_kueue_left_runs_on_and_its_gates_and_finalizers_are_taken_over(tenant):
    tenant.queue(cpu=6)
    claimed = {"labels": MANAGED, "finalizers": [marks.MANAGED]}
    gated = {"schedulingGates": [{"name": name} for name in marks.GATES]}
    is_group = {marks.IS_GROUP_WORKLOAD: "true"}

    with down_and_emptied(tenant.installed):
        uninstall(tenant.plane)
        tenant.pod("waiting", spec=gated, **claimed)
        single = tenant.pod("single", **claimed)
        leave_workload(tenant, workload_of(single), controlled_by(single), {"main": 1})

        in_group = {marks.GROUP_NAME: "group", marks.TOTAL_COUNT: "2", marks.ROLE_HASH: "0a1b2c3d"}
        group = [tenant.pod(name, annotations=in_group, **claimed) for name in "ab"]
        leave_workload(tenant, "group", members(*group), {"0a1b2c3d": 2}, is_group)

        spec = replicated_pods(1)
        spec["template"]["metadata"]["annotations"] = {marks.SUSPENDING_PARENT: "statefulset"}
        database = tenant.add(STATEFUL_SETS, "db", spec)
        eventually(lambda: tenant.get(PODS, "db-0"))
        joined = {"labels": MANAGED, "annotations": {marks.GROUP_NAME: workload_of(database)}}
        tenant.patch(PODS, "db-0", {"metadata": joined})
        leave_workload(tenant, workload_of(database), members(database), {"main": 1}, is_group)

        torch = tenant.add(TORCH, "torch", replica_specs("pytorch", Master=1, Worker=1))
        leave_workload(tenant, workload_of(torch), controlled_by(torch), {"master": 1, "worker": 1})

        tenant.pod("done", **claimed)
        tenant.phase("done", "Succeeded")
        tenant.pod("deleted", **claimed)
        tenant.delete(PODS, "deleted")
        before = pod_uids(tenant, "single", "a", "b", "db-0")
        install(tenant.plane, tenant.installed.config_path)

    tenant.wait_counts(pending=1, admitted=4)
    tenant.wait_used(6)
    tenant.wait_pod_states(started="single a b db-0", gated="waiting")
    tenant.wait_field(PODS, "done", "metadata.finalizers", None)
    eventually(lambda: all(marks.annotation(tenant.get(PODS, each), names.ADMISSION) for each in ("a", "b", "db-0")))
    eventually(lambda: not any("finalizers" in each["metadata"] for each in tenant.list(WORKLOADS)))
    assert pod_uids(tenant, "single", "a", "b", "db-0") == before
    assert tenant.get(TORCH, "torch")["spec"] == torch["spec"]

    tenant.phase("a", "Failed")
    tenant.member("a-again", total=2)
    tenant.phase("single", "Succeeded")
    tenant.wait_pod_states(started="a-again b db-0 waiting")


def test_ray_jobs_for_which_kueue_counted_too_few_pods_run_on_and_are_charged_in_full(tenant):
    tenant.queue(cpu=11)
    jobs, clusters, spec = CUSTOM["RayJob"], CUSTOM["RayCluster"], ray_cluster(small=1)
    spec["workerGroupSpecs"][0]["minReplicas"] = 5
    with down_and_emptied(tenant.installed):
        uninstall(tenant.plane)
        ray = tenant.add(jobs, "ray", ray_job(submissionMode="HTTPMode", rayClusterSpec=spec))
        tenant.add(clusters, "ray", spec, ownerReferences=controlled_by(ray))
        leave_workload(tenant, workload_of(ray), controlled_by(ray), {"head": 1, "small": 1})
        wrapped = {"template": manifest(jobs, "inner", ray_job(), queue=None)}
        wrapper = tenant.add(APP_WRAPPERS, "aw", {"components": [wrapped]})  # Kueue leaves out the submitter.
        leave_workload(tenant, workload_of(wrapper), controlled_by(wrapper), {"aw-0": 1, "aw-1": 2})
        install(tenant.plane, tenant.installed.config_path)
    eventually(lambda: marks.annotation(tenant.get(jobs, "ray"), names.ADMISSION))
    tenant.patch(clusters, "ray", {"status": {"state": "ready"}}, "status")
    tenant.job("later")
    tenant.wait_used("10500m")
    eventually_equal(lambda: tenant.wait_pod_sets(workload_of(wrapper)), [("aw-0", 1), ("aw-1", 2), ("aw-2", 1)])
    assert tenant.get(APP_WRAPPERS, "aw")["metadata"]["generation"] == 1
    assert [tenant.get(each, "ray")["metadata"]["generation"] for each in (jobs, clusters)] == [1, 1]

    def shown_counts():
        status = tenant.get(WORKLOADS, workload_of(ray))["status"]
        return [each["count"] for each in dig(status, "admission", "podSetAssignments", default=())]

    eventually_equal(shown_counts, [1, 5])
