"""Jobs that change size while they run. The tests stand in for KubeRay, and for Ray's autoscaler."""

import pytest

from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied, leave_workload
from tests.support.kubernetes.elastic_jobs import ELASTIC, elastic_job, scale, wait_released
from tests.support.kubernetes.job_kinds import CUSTOM, controlled_by, ray_cluster, replica_specs, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.elasticity import ELASTIC_GATE, SLICE_NAME
from tidegate.adapters.kubernetes.kube.names import ADMISSION, LAST_SIZE
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, WORKLOADS, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import condition
from tools.kubernetes.installation import install, uninstall

RAY_CLUSTERS = CUSTOM["RayCluster"]
PREEMPTING = {"withinClusterQueue": "LowerPriority"}
HALF_A_CPU = {"requests": {"cpu": "500m"}}


def test_a_job_grows_into_quota_and_frees_it_once_its_pods_have_gone(tenant):
    tenant.queue(cpu=3)
    elastic_job(tenant, "job", 1)
    tenant.job("other", cpu=2)
    [first], _ = wait_released(tenant, "job", 1)
    tenant.schedule(first)
    tenant.wait_condition("job", "PodsReady")
    tenant.wait_running("job", "other")

    scale(tenant, "job", 3)
    assert "insufficient unused quota" in tenant.wait_condition("job", "GrowthPending")["message"]
    _, [waiting, _] = wait_released(tenant, "job", 1, 2)
    assert tenant.workload("job")["spec"]["podSets"][0]["count"] == 1
    assert tenant.record("job")["podsReady"] == "Started"
    assert "elastic job" in refusal(tenant.patch, PODS, waiting, {"spec": {"schedulingGates": None}})
    assert "elastic job" in refusal(tenant.patch, PODS, first, {"metadata": {"labels": {labels.POD_SET: "x"}}})

    tenant.finish("other")
    pods, _ = wait_released(tenant, "job", 3)
    assert first in pods
    eventually_equal(lambda: tenant.workload("job")["status"]["admission"]["podSetAssignments"][0]["count"], 3)
    for name in set(pods) - {first}:
        tenant.schedule(name)

    tenant.job("next", cpu=2)
    scale(tenant, "job", 1)
    [staying], _ = wait_released(tenant, "job", 1)
    one, other = set(pods) - {staying}
    tenant.kill(one)
    eventually_equal(lambda: tenant.record("job")["podSets"][0]["count"], 2)
    assert tenant.record("next")["state"] == "Pending"
    tenant.kill(other)
    tenant.wait_running("job", "next")
    assert tenant.record("job")["attempt"] == 1


def test_a_pod_that_loses_its_gate_unseen_is_deleted(tenant):
    tenant.queue(cpu=2)
    elastic_job(tenant, "job", 2)
    wait_released(tenant, "job", 2)
    scale(tenant, "job", 3)
    _, [waiting] = wait_released(tenant, "job", 2, 1)
    tenant.unreviewed("PATCH", PODS.path(tenant.name, waiting), {"spec": {"schedulingGates": None}})
    tenant.wait_event("SurplusPodsDeleted")
    eventually(lambda: len([pod for pod in tenant.pods("job") if not pod["spec"].get("schedulingGates")]) == 2)


def preempt_while_it_grows(tenant):
    tenant.queue(cpu=2, preemption=PREEMPTING)
    elastic_job(tenant, "job", 2)
    wait_released(tenant, "job", 2)
    scale(tenant, "job", 5)
    tenant.wait_condition("job", "GrowthPending")
    tenant.job("urgent", labels=tenant.priority_label(9))
    tenant.wait_running("urgent")


def test_a_job_that_is_preempted_while_it_grows_runs_again_as_it_was_even_if_redis_is_emptied(tenant):
    preempt_while_it_grows(tenant)
    with down_and_emptied(tenant.installed):
        pass
    scale(tenant, "job", 4)
    tenant.finish("urgent")
    wait_released(tenant, "job", 2, 2)
    eventually_equal(lambda: tenant.record("job").get("growth", {}).get("counts"), {"main": 4})
    assert LAST_SIZE not in tenant.get(JOBS, "job")["metadata"]["annotations"]


def test_a_job_that_is_preempted_while_it_grows_can_be_lowered_while_it_waits(tenant):
    preempt_while_it_grows(tenant)
    eventually_equal(
        lambda: [tenant.record("job")["state"], tenant.record("job")["podSets"][0]["count"]], ["Pending", 2]
    )
    scale(tenant, "job", 1)
    tenant.wait_running("urgent", "job")


def test_a_grown_job_and_its_waiting_growth_outlive_an_emptied_redis(tenant):
    tenant.queue(cpu=2)
    elastic_job(tenant, "job", 1)
    wait_released(tenant, "job", 1)
    scale(tenant, "job", 2)
    wait_released(tenant, "job", 2)
    scale(tenant, "job", 3)
    before = wait_released(tenant, "job", 2, 1)
    tenant.wait_condition("job", "GrowthPending")
    with down_and_emptied(tenant.installed):
        pass
    eventually_equal(lambda: tenant.record("job").get("growth", {}).get("counts"), {"main": 3})
    assert wait_released(tenant, "job", 2, 1) == before
    tenant.set_quota(3)
    assert set(wait_released(tenant, "job", 3)[0]) == {*before[0], *before[1]}


def test_kueues_chain_of_slices_becomes_one_workload_whose_growth_keeps_its_place(tenant):
    tenant.queue(cpu=2)
    marks = {"labels": {labels.POD_SET: "main"}, "annotations": {SLICE_NAME: "first", labels.WORKLOAD: "first"}}
    started = {"metadata": marks, **template(schedulingGates=[{"name": ELASTIC_GATE}])}
    with down_and_emptied(tenant.installed):
        uninstall(tenant.plane)
        job = elastic_job(tenant, "job", 3, template=started)
        running = wait_released(tenant, "job", 0, 3)[1][:2]
        for name in running:
            tenant.patch(PODS, name, {"spec": {"schedulingGates": None}})
        for name, count in (("first", 1), ("shrunk", 5), ("growth", 3)):
            leave_workload(tenant, name, controlled_by(job), {"main": count}, ELASTIC | {SLICE_NAME: "first"})
        replaced = [condition(each, True, "WorkloadSliceReplaced", "", 10**12) for each in ("Admitted", "Finished")]
        tenant.patch(WORKLOADS, "first", {"status": {"conditions": replaced}}, "status")
        tenant.patch(WORKLOADS, "shrunk", {"spec": {"podSets": [{"name": "main", "count": 2, "template": template()}]}})
        growth = tenant.patch(WORKLOADS, "growth", {"status": None}, "status")
        paused = elastic_job(tenant, "paused", 0, suspend=True)
        leave_workload(tenant, "paused", controlled_by(paused), {"main": 0}, ELASTIC)
        tenant.patch(WORKLOADS, "paused", {"status": None}, "status")
        tenant.patch(WORKLOADS, "paused", {"spec": {"active": False}})
        install(tenant.plane, tenant.installed.config_path)

    assert (
        tenant.wait_condition("job", "GrowthPending")["lastTransitionTime"] == growth["metadata"]["creationTimestamp"]
    )
    assert wait_released(tenant, "job", 2, 1)[0] == running
    assert tenant.record("paused")["active"] is False
    eventually_equal(lambda: len(tenant.list(WORKLOADS)), 2)
    assert tenant.workload("job")["metadata"]["annotations"][SLICE_NAME] == "first"
    tenant.set_quota(3)
    wait_released(tenant, "job", 3)
    named = {tenant.workload_name("job")}
    eventually_equal(lambda: {pod["metadata"]["annotations"][labels.WORKLOAD] for pod in tenant.pods("job")}, named)
    assert tenant.get(JOBS, "job")["metadata"]["generation"] == 1


def test_the_webhook_refuses_what_cannot_be_elastic(tenant):
    placed = {"metadata": {"annotations": {labels.REQUIRED_TOPOLOGY: "rack"}}, **template()}
    assert labels.REQUIRED_TOPOLOGY in refusal(elastic_job, tenant, "job", 2, template=placed)
    partial = ELASTIC | {labels.MIN_PARALLELISM: "1"}
    assert labels.MIN_PARALLELISM in refusal(tenant.job, "job", annotations=partial, parallelism=2)
    torch = CUSTOM["PyTorchJob"], "torch", replica_specs("pytorch", Master=1)
    assert "a PyTorchJob cannot be elastic" in refusal(tenant.add, *torch, annotations=ELASTIC)
    tenant.job("plain")
    assert "cannot be changed" in refusal(tenant.patch, JOBS, "plain", {"metadata": {"annotations": ELASTIC}})


def add_ray_pod(tenant, cluster, name, group):
    pod = group["template"]
    tenant.add(PODS, name, pod["spec"], queue=None, ownerReferences=controlled_by(cluster), **pod["metadata"])


def autoscale(tenant, replicas, **more):
    """As Ray's autoscaler does, whose service account may edit the cluster but is not its operator."""
    [group] = tenant.get(RAY_CLUSTERS, "ray")["spec"]["workerGroupSpecs"]
    groups = [group | {"replicas": replicas, "scaleStrategy": {"workersToDelete": []}, **more}]
    tenant.patch(RAY_CLUSTERS, "ray", {"spec": {"workerGroupSpecs": groups}}, user="alice")


for_each_ray_kind = pytest.mark.parametrize(
    ("kind", "field", "more"),
    [
        ("RayCluster", None, {}),
        ("RayJob", "rayClusterSpec", {"shutdownAfterJobFinishes": True, "submissionMode": "HTTPMode"}),
        ("RayService", "rayClusterConfig", {}),
    ],
)


@for_each_ray_kind
def test_ray_is_autoscaled_and_charged_for_its_autoscaler(tenant, kind, field, more):
    tenant.queue(cpu="3500m")
    tenant.let_in("alice")
    spec = ray_cluster(small=1) | {"enableInTreeAutoscaling": True, "autoscalerOptions": {"resources": HALF_A_CPU}}
    job = tenant.add(CUSTOM[kind], "ray", {field: spec, **more} if field else spec, annotations=ELASTIC)
    tenant.wait_used("2500m")
    eventually(lambda: "tidegate/admission" in tenant.get(CUSTOM[kind], "ray")["metadata"]["annotations"])
    cluster = tenant.get(CUSTOM[kind], "ray")
    if field:
        copied = {"ownerReferences": controlled_by(job), "annotations": cluster["metadata"]["annotations"]}
        cluster = tenant.add(RAY_CLUSTERS, "ray", cluster["spec"][field], **copied)
    [workers] = cluster["spec"]["workerGroupSpecs"]
    assert dig(workers, "template", "metadata", "annotations", SLICE_NAME) == workload_of(job)
    add_ray_pod(tenant, cluster, "ray-head", cluster["spec"]["headGroupSpec"])
    add_ray_pod(tenant, cluster, "ray-0", workers)

    autoscale(tenant, 2)
    add_ray_pod(tenant, cluster, "ray-1", workers)
    wait_released(tenant, "ray", 3)
    autoscale(tenant, 3)
    add_ray_pod(tenant, cluster, "ray-2", workers)
    tenant.wait_workload_condition(workload_of(job), "GrowthPending")
    assert wait_released(tenant, "ray", 3, 1)[1] == ["ray-2"]

    if field:
        assert "runs on the quota of" in refusal(autoscale, tenant, 3, numOfHosts=2)
    autoscale(tenant, 1, **({} if field else {"template": template()}))  # As `kubectl apply` leaves it.
    for name in ("ray-2", "ray-1"):
        tenant.kill(name)
    tenant.wait_used("2500m")
    after = tenant.get(RAY_CLUSTERS, "ray")["spec"]
    assert (bool(after.get("suspend")), after["workerGroupSpecs"][0]["template"]) == (False, workers["template"])
    assert len(tenant.list(WORKLOADS)) == 1


def raise_workers(tenant, kind, field, replicas):
    path = "/".join(filter(None, ("/spec", field, "workerGroupSpecs/0/replicas")))
    tenant.patch(CUSTOM[kind], "ray", [{"op": "add", "path": path, "value": replicas}])


def wait_until_started(tenant, kind, is_started=True):
    eventually_equal(lambda: ADMISSION in tenant.get(CUSTOM[kind], "ray")["metadata"]["annotations"], is_started)


@for_each_ray_kind
def test_ray_that_is_preempted_while_it_wants_more_than_its_queue_has_runs_again_if_it_can(tenant, kind, field, more):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    spec = ray_cluster(small=1)
    workload = workload_of(
        tenant.add(CUSTOM[kind], "ray", {field: spec, **more} if field else spec, annotations=ELASTIC)
    )
    wait_until_started(tenant, kind)
    raise_workers(tenant, kind, field, 10)
    tenant.wait_workload_condition(workload, "GrowthPending")
    tenant.job("urgent", cpu=3, labels=tenant.priority_label(9))
    tenant.wait_running("urgent")
    wait_until_started(tenant, kind, False)
    tenant.finish("urgent")
    if kind == "RayJob":  # It would hold quota for a cluster that is never whole, and so is never given its work.
        eventually_equal(lambda: [each["count"] for each in tenant.record_named(workload)["podSets"]], [1, 10])
        tenant.wait_used(0)
        return
    wait_until_started(tenant, kind)
    eventually_equal(lambda: tenant.record_named(workload).get("growth", {}).get("counts"), {"small": 10})
    tenant.wait_used(2)


def test_an_autoscalers_last_wish_as_its_cluster_stops_does_not_keep_it_waiting(tenant):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    tenant.add(RAY_CLUSTERS, "ray", ray_cluster(small=1), annotations=ELASTIC)
    wait_until_started(tenant, "RayCluster")
    cluster = tenant.get(RAY_CLUSTERS, "ray")
    cluster["spec"]["headGroupSpec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 3600
    add_ray_pod(tenant, cluster, "ray-head", cluster["spec"]["headGroupSpec"])
    wait_released(tenant, "ray", 1)
    tenant.schedule("ray-head")
    tenant.job("urgent", cpu=3, labels=tenant.priority_label(9))
    tenant.wait_field(RAY_CLUSTERS, "ray", "spec.suspend", True)
    raise_workers(tenant, "RayCluster", None, 10)
    eventually(lambda: LAST_SIZE in tenant.get(RAY_CLUSTERS, "ray")["metadata"]["annotations"])
    tenant.kill("ray-head")
    tenant.finish("urgent")
    wait_until_started(tenant, "RayCluster")
    tenant.wait_used(2)
