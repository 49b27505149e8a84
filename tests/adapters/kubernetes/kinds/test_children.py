"""An object runs on its owner's quota only if that very owner holds quota now, and its operator made the object."""

import json

import pytest

from tests.support.kubernetes import objects
from tests.support.kubernetes.job_kinds import (
    CUSTOM,
    controlled_by,
    manifest,
    ray_job,
    replicated_job,
    replicated_pods,
    template,
)
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, JOBS, PODS, STATEFUL_SETS, Resource
from tidegate.engine.model.basics import labels
from tools.kubernetes import sample_manifests as samples

JOB_SETS = CUSTOM["JobSet"]
RBAC = "rbac.authorization.k8s.io/v1"


def job_under(tenant, name, owner, **options):
    job = tenant.job_manifest(name, **options)
    job["metadata"]["ownerReferences"] = controlled_by(owner)
    return job


def pod_under(name, owner, **options):
    return manifest(PODS, name, template()["spec"], ownerReferences=controlled_by(owner), **options)


def running_job_set(tenant, replicas=1):
    created = tenant.add(JOB_SETS, "set", {"replicatedJobs": [replicated_job("a", replicas)]})
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    return created


def keep(tenant, obj):
    """The garbage collector would delete an object whose only owner does not exist."""
    anchor = tenant.get(JOBS, "anchor") or tenant.job("anchor", queue=None, suspend=True)
    obj["metadata"]["ownerReferences"].append(controlled_by(anchor)[0] | {"controller": False})
    return obj


@pytest.mark.parametrize("reviewed", [True, False])
def test_a_job_that_owns_itself_waits(tenant, reviewed):
    tenant.queue(cpu=0)
    patch = {"metadata": {"ownerReferences": controlled_by(tenant.job("a"))}, "spec": {"suspend": False}}
    if reviewed:
        assert tenant.patch(JOBS, "a", patch)["spec"]["suspend"]
    else:
        tenant.unreviewed("PATCH", JOBS.path(tenant.name, "a"), patch)
    tenant.wait_running()
    tenant.set_quota(1)
    tenant.wait_running("a")


def test_an_owner_that_has_no_quota_to_share_lets_nothing_run(tenant):
    tenant.queue(cpu=1)
    finished_set = running_job_set(tenant)
    tenant.patch(JOB_SETS, "set", {"status": {"conditions": [{"type": "Completed", "status": "True"}]}}, "status")
    finished = tenant.job("finished")
    tenant.finish("finished")
    tenant.wait_state("finished", "Finished")
    running, waiting = tenant.job("running"), tenant.job("waiting")
    tenant.wait_running("running")
    owners = {
        "finished": finished,
        "finished-set": finished_set,
        "waiting": waiting,
        "wrong-uid": running | {"metadata": {"name": "running", "uid": "1"}},
        "missing": finished_set | {"metadata": {"name": "missing", "uid": "2"}},
    }
    for name, owner in owners.items():
        assert tenant.create(keep(tenant, job_under(tenant, f"of-{name}", owner)))["spec"]["suspend"], name
        assert marks.gate_names(tenant.create(keep(tenant, pod_under(f"of-{name}", owner)))), name
        tenant.unreviewed("POST", JOBS.path(tenant.name), keep(tenant, job_under(tenant, f"past-{name}", owner)))
    # A Job makes no Jobs, so all of its quota is its own pods'.
    assert tenant.create(job_under(tenant, "of-running", running))["spec"]["suspend"]
    tenant.wait_running("running")
    tenant.wait_counts(pending=2 + 3 * len(owners), admitted=1)


def test_a_tenant_cannot_give_a_running_job_children(tenant):
    tenant.queue(cpu=3)
    tenant.let_in("alice")
    job_set, job = running_job_set(tenant), tenant.job("job")
    tenant.add(DEPLOYMENTS, "web", replicated_pods(0))
    database = tenant.add(STATEFUL_SETS, "db", replicated_pods(1))
    tenant.wait_used(3)
    [replica_set] = eventually(lambda: tenant.list(Resource("apps/v1", "ReplicaSet", "replicasets")))
    replica_set |= {"apiVersion": "apps/v1", "kind": "ReplicaSet"}

    assert tenant.create(job_under(tenant, "of-set", job_set), user="alice")["spec"]["suspend"]
    for name, owner in {"of-job": job, "of-set": job_set, "of-web": replica_set, "of-db": database}.items():
        pod = pod_under(
            name, owner, labels={labels.POD_SET: "main"}, annotations={marks.SUSPENDING_PARENT: "statefulset"}
        )
        assert marks.gate_names(tenant.create(pod, user="alice")), name
    tenant.wait_counts(pending=5, admitted=3)
    in_group = {marks.GROUP_NAME: workload_of(database), marks.TOTAL_COUNT: "1"}
    assert "only a StatefulSet's own Pods" in refusal(tenant.pod, "joiner", annotations=in_group)


def test_naming_an_owner_is_no_way_round_the_default_queue(tenant):
    tenant.queue(cpu=1)
    tenant.let_in("alice")
    job_set = running_job_set(tenant)
    tenant.create(samples.local_queue("default", tenant.name, tenant.name))
    path = f"{JOBS.path(tenant.name)}?dryRun=All"
    eventually(lambda: tenant.plane.request("POST", path, tenant.job_manifest("x", queue=None))["spec"]["suspend"])
    assert tenant.create(job_under(tenant, "forged", job_set, queue=None), user="alice")["spec"]["suspend"]
    assert marks.gate_names(tenant.create(pod_under("forged", job_set, queue=None), user="alice"))
    assert not tenant.create(job_under(tenant, "real", job_set, queue=None))["spec"]["suspend"]


@pytest.mark.parametrize("user", ["admin", "alice"])
def test_a_pod_that_looks_like_a_jobs_own_queues_unless_that_job_holds_quota(tenant, user):
    tenant.queue(cpu=1)
    tenant.let_in("alice")
    finished = tenant.job("finished")
    tenant.finish("finished")
    tenant.wait_state("finished", "Finished")
    running, waiting = tenant.job("running"), tenant.job("waiting")
    tenant.wait_running("running")
    tenant.create(samples.local_queue("default", tenant.name, tenant.name))

    def is_gated(owner, **options):
        pod = pod_under("copy", owner, labels={labels.POD_SET: "main"}, **options)
        return bool(marks.gate_names(tenant.plane.request("POST", dry_run, pod, user=user)))

    dry_run, bare = f"{PODS.path(tenant.name)}?dryRun=All", manifest(PODS, "bare", template()["spec"], queue=None)
    eventually(lambda: marks.gate_names(tenant.plane.request("POST", dry_run, bare)))
    missing = [running | {"metadata": {"name": name, "uid": "1"}} for name in ("running", "missing")]
    for owner in (finished, waiting, *missing):
        assert is_gated(owner) and is_gated(owner, queue=None), owner["metadata"]["name"]
    assert is_gated(running) == (user == "alice")


def test_a_child_is_written_back_by_its_own_operator_who_has_no_rights_to_its_owner(tenant):
    """KubeRay fills in empty fields when it adds its finalizer."""
    wrappers, ray_jobs, spec = CUSTOM["AppWrapper"], CUSTOM["RayJob"], ray_job(submissionMode="HTTPMode")
    tenant.queue(cpu=3)
    wrapper = tenant.add(wrappers, "aw", {"components": [{"template": manifest(ray_jobs, "ray", spec, queue=None)}]})
    tenant.wait_field(wrappers, "aw", "spec.suspend", False)
    tenant.add(ray_jobs, "ray", spec, queue=None, ownerReferences=controlled_by(wrapper))
    for user, plurals in (("alice", ["rayjobs"]), ("bob", ["rayjobs", "rayjobs/status"])):
        rule = {"apiGroups": [ray_jobs.group], "resources": plurals, "verbs": ["patch"]}
        tenant.create({"metadata": {"name": user}, "rules": [rule]}, Resource(RBAC, "Role", "roles"))
        binding = samples.role_binding(user, user, user)
        binding["roleRef"]["kind"] = "Role"
        tenant.create(binding, Resource(RBAC, "RoleBinding", "rolebindings"))
    edit = [{"op": "add", "path": "/spec/rayClusterSpec/workerGroupSpecs/0/scaleStrategy", "value": {}}]

    def refusal_to(user):
        return objects.refusal(tenant.patch, ray_jobs, "ray", edit, user=user)

    eventually(lambda: "it runs on the quota of its AppWrapper" in refusal_to("alice"))
    eventually(lambda: not refusal_to("bob"))


def test_an_operator_needs_only_its_usual_rights_to_make_children(tenant):
    """Those of JobSet's own role, and of Kubernetes' Job controller."""
    tenant.queue(cpu=1)
    rules = [
        {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["create", "patch", "delete"]},
        {"apiGroups": [JOB_SETS.group], "resources": ["jobsets/status"], "verbs": ["update"]},
    ]
    tenant.create({"metadata": {"name": "operator"}, "rules": rules}, Resource(RBAC, "Role", "roles"))
    binding = samples.role_binding("operator", "operator", "bob")
    binding["roleRef"]["kind"] = "Role"
    tenant.create(binding, Resource(RBAC, "RoleBinding", "rolebindings"))
    job = job_under(tenant, "child", running_job_set(tenant), template=started_template())
    child = tenant.create(job, user="bob")
    assert not child["spec"]["suspend"] and child["metadata"]["ownerReferences"] == job["metadata"]["ownerReferences"]
    assert not marks.gate_names(tenant.wait_pods("child")[0])

    as_controller = "--as=system:serviceaccount:kube-system:job-controller"
    flags = "-n", tenant.name, as_controller, "--dry-run=server", "--validate=false", "-o", "json", "-f", "-"
    assert not marks.gate_names(json.loads(tenant.plane.kubectl("create", *flags, stdin=pod_under("pod", child))))
    tenant.wait_counts(pending=0, admitted=1)
    tenant.patch(JOBS, "child", {"spec": {"suspend": True}}, user="bob")
    tenant.plane.request("DELETE", JOBS.path_of(child), {"propagationPolicy": "Background"}, user="bob")


def test_a_tenant_cannot_enlarge_a_child_or_cut_it_loose(tenant):
    tenant.queue(cpu=1)
    tenant.let_in("alice")
    tenant.create(job_under(tenant, "child", running_job_set(tenant), queue=None, template=started_template()))
    pod = tenant.wait_pods("child")[0]["metadata"]["name"]
    for resource, name, patch in [
        (JOBS, "child", {"spec": {"parallelism": 10}}),
        (JOBS, "child", {"metadata": {"ownerReferences": None}}),
        (PODS, pod, {"metadata": {"ownerReferences": None}}),
        (PODS, pod, {"metadata": {"labels": {"batch.kubernetes.io/controller-uid": None}}}),
    ]:
        assert "it runs on the quota of its" in refusal(tenant.patch, resource, name, patch, user="alice")
        tenant.patch(resource, name, {"metadata": {"labels": {"team": "a"}}}, user="alice")


def test_a_tenant_cannot_make_an_operator_replace_pods_that_still_run(tenant):
    tenant.queue(cpu=2)
    tenant.let_in("alice")
    child = tenant.create(job_under(tenant, "child", running_job_set(tenant), queue=None))
    assert child["spec"]["podReplacementPolicy"] == tenant.job("own")["spec"]["podReplacementPolicy"] == "Failed"
    edited = tenant.patch(JOBS, "own", {"spec": {"podReplacementPolicy": "TerminatingOrFailed"}}, user="alice")
    assert edited["spec"]["podReplacementPolicy"] == "Failed"
    assert "delete or stop that" in refusal(tenant.plane.request, "DELETE", JOBS.path_of(child), user="alice")
    tenant.plane.request("DELETE", JOB_SETS.path(tenant.name, "set"), user="alice")
    tenant.wait_used(1)


def test_an_orphaned_pod_keeps_the_marks_by_which_it_is_charged(tenant):
    tenant.queue(cpu=1)
    tenant.job("a")
    name = tenant.wait_pods("a")[0]["metadata"]["name"]
    tenant.wait_used(1)
    tenant.delete(JOBS, "a", "Orphan")
    eventually(lambda: tenant.get(JOBS, "a") is None)
    for metadata in ({"labels": {labels.POD_SET: None}}, {"annotations": {labels.WORKLOAD: "other"}}):
        assert "runs on its job's quota" in refusal(tenant.patch, PODS, name, {"metadata": metadata})
    assert tenant.used_cpu() == "1"


def started_template():
    return {"metadata": {"labels": {labels.POD_SET: "a"}, "annotations": {labels.WORKLOAD: "w"}}, **template()}


def test_children_that_the_webhook_never_saw_must_fit_in_their_owners_quota(tenant):
    tenant.queue(cpu=2)
    job_set = running_job_set(tenant, replicas=2)
    tenant.create(job_under(tenant, "real", job_set, queue=None))
    for job in (
        job_under(tenant, "heavy", job_set, cpu=8),
        job_under(tenant, "wide", job_set, queue=None, parallelism=5),
    ):
        tenant.unreviewed("POST", JOBS.path(tenant.name), job)
    tenant.wait_running("real")
    tenant.wait_event("Suspended", "does not fit in the quota of its JobSet set")


def test_a_child_whose_owner_is_deleted_without_it_takes_its_place_in_the_queue(tenant):
    tenant.queue(cpu=1)
    tenant.create(job_under(tenant, "child", running_job_set(tenant), queue=None))
    tenant.wait_pods("child")
    tenant.set_quota(0)
    tenant.patch(JOBS, "child", {"metadata": {"ownerReferences": None}})  # As the garbage collector does.
    tenant.delete(JOB_SETS, "set")
    tenant.wait_counts(pending=1, admitted=0)
    assert tenant.running() == set()
