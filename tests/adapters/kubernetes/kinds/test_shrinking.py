"""Lowering the size of a running job that is not elastic stops none of the pods that remain."""

import json

import pytest

from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import PREEMPTING, SLOW, assert_holds_quota, started
from tests.adapters.kubernetes.kinds.test_custom_kinds import DESCRIPTIONS
from tests.adapters.kubernetes.kinds.test_lost_log import note_on
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes.job_kinds import CUSTOM, ray_cluster, ray_job, replica_specs, replicated_job
from tests.support.kubernetes.kinds_tenant import refusal
from tests.support.kubernetes.tenant import deleting
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS
from tidegate.engine.model.basics import labels

INDEX = "batch.kubernetes.io/job-completion-index"


def pod_names(tenant, count):
    return {pod["metadata"]["name"] for pod in tenant.wait_pods("job", count)}


def resize(tenant, parallelism, **spec):
    return tenant.patch(JOBS, "job", {"spec": {"parallelism": parallelism, **spec}})


def wait_kept(tenant, count):
    eventually_equal(lambda: json.loads(note_on(tenant, JOBS, "job")).get("kept"), {"main": count})


def finish_index(tenant, index):
    [pod] = tenant.list(PODS, f"{INDEX}={index}")
    tenant.set_pod(pod, "Succeeded")


def test_a_job_runs_on_and_gives_quota_back_once_its_surplus_pod_has_gone(tenant):
    tenant.queue(cpu=3)
    tenant.job("job", parallelism=3, completions=9, pod=SLOW)
    before = pod_names(tenant, 3)
    for name in before:
        tenant.schedule(name)
    tenant.job("next")
    lowered = resize(tenant, 2)
    assert not lowered["spec"]["suspend"]
    wait_kept(tenant, 2)
    assert_holds_quota(tenant, tenant.workload_name("job"))

    [surplus] = [pod["metadata"]["name"] for pod in tenant.list(PODS) if deleting(pod)]
    tenant.kill(surplus)
    tenant.wait_running("job", "next")
    assert pod_names(tenant, 2) == before - {surplus}
    assert tenant.get(JOBS, "job")["metadata"]["generation"] == lowered["metadata"]["generation"]

    assert "cannot get more pods" in refusal(resize, tenant, 3)
    resize(tenant, 3, suspend=True)
    for name in before - {surplus}:
        eventually(lambda name=name: deleting(tenant.get(PODS, name)))
        tenant.kill(name)
    tenant.wait_counts(pending=1, admitted=1)
    assert tenant.running() == {"next"}
    tenant.finish("next")
    tenant.wait_pods("job", 3)


def test_a_job_that_has_shrunk_resumes_and_queues_again_at_its_new_size(tenant):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    tenant.job("job", parallelism=3, completions=9)
    tenant.wait_pods("job", 3)
    resize(tenant, 2)
    tenant.wait_used(2)
    suspended = resize(tenant, 1, suspend=True)["metadata"]["generation"]
    eventually(lambda: tenant.get(JOBS, "job")["metadata"]["generation"] > suspended)
    tenant.wait_running("job")
    tenant.wait_used(1)

    tenant.job("urgent", cpu=3, labels=tenant.priority_label(9))
    tenant.wait_running("urgent")
    eventually_equal(lambda: tenant.workload("job")["spec"]["podSets"][0]["count"], 1)
    tenant.set_quota(4)
    tenant.wait_running("urgent", "job")
    assert tenant.get(JOBS, "job")["spec"]["parallelism"] == 1
    tenant.wait_used(4)


def test_an_indexed_job_keeps_quota_for_the_indexes_that_are_left(tenant):
    tenant.queue(cpu=4)
    tenant.job("job", parallelism=4, completions=4, completionMode="Indexed")
    tenant.wait_pods("job", 4)
    finish_index(tenant, 3)
    tenant.wait_used(3)
    before = pod_names(tenant, 3)
    resize(tenant, 2, completions=2)
    tenant.wait_used(2)
    assert pod_names(tenant, 2) < before
    finish_index(tenant, 0)
    tenant.wait_used(1)
    assert pod_names(tenant, 1) < before


def test_shrinking_outlives_an_emptied_redis(tenant):
    tenant.queue(cpu=4)
    tenant.job("job", parallelism=4, completions=4)
    tenant.set_pod(tenant.wait_pods("job", 4)[0], "Succeeded")
    tenant.wait_used(3)
    for active, used in ((False, 0), (True, 3)):  # It is then admitted for fewer pods than it asks for.
        tenant.set_active(tenant.workload_name("job"), active)
        tenant.wait_used(used)
    before = pod_names(tenant, 3)
    resize(tenant, 2)
    tenant.job("next", cpu=2)
    tenant.wait_running("job", "next")
    eventually_equal(lambda: tenant.workload("job")["status"]["admission"]["podSetAssignments"][0]["count"], 3)
    tenant.job("last")
    with down_and_emptied(tenant.installed):
        tenant.unreviewed("PATCH", JOBS.path(tenant.name, "job"), {"spec": {"parallelism": 1}})
    tenant.wait_running("job", "next", "last")
    assert pod_names(tenant, 1) < before


def test_a_raise_does_not_get_back_quota_that_the_log_has_forgotten_giving_away(tenant):
    tenant.queue(cpu=2)
    tenant.job("job", parallelism=2, completions=9, pod=SLOW)
    tenant.wait_pods("job", 2)
    resize(tenant, 1)
    tenant.job("next")
    tenant.wait_running("job", "next")
    [pod] = pod_names(tenant, 1)
    tenant.schedule(pod)
    tenant.wait_condition("job", "Admitted")
    raised = resize(tenant, 2, suspend=True)["metadata"]["generation"]
    with down_and_emptied(tenant.installed):
        eventually(lambda: deleting(tenant.get(PODS, pod)))
    eventually_equal(lambda: tenant.record("job").get("reclaimable"), {"main": 1})
    tenant.kill(pod)
    tenant.wait_state("job", "Pending")
    assert tenant.running() == {"next"}
    assert tenant.get(JOBS, "job")["metadata"]["generation"] == raised + 1, "it was only restored"


def test_a_raise_does_not_get_back_quota_that_the_engine_has_yet_to_take(tenant):
    tenant.queue(cpu=2)
    tenant.job("job", parallelism=2, completions=9)
    tenant.wait_pods("job", 2)
    tenant.job("next")
    tenant.wait_counts(pending=1, admitted=1)
    tenant.installed.admitter.stop()
    try:
        resize(tenant, 1)
        wait_kept(tenant, 1)
        raised = resize(tenant, 2, suspend=True)["metadata"]["generation"]
        tenant.wait_pods("job", 0)
    finally:
        tenant.installed.admitter.start()
    tenant.wait_running("next")
    tenant.wait_state("job", "Pending")
    assert tenant.get(JOBS, "job")["metadata"]["generation"] == raised + 1, "it was only restored"


def test_a_job_that_was_admitted_in_part_cannot_be_lowered(tenant):
    tenant.queue(cpu=2)
    tenant.job("job", parallelism=3, completions=9, annotations={labels.MIN_PARALLELISM: "1"})
    tenant.wait_pods("job", 2)
    tenant.patch(JOBS, "job", {"metadata": {"annotations": {labels.MIN_PARALLELISM: None}}})
    assert "cannot give up some of its pods" in refusal(resize, tenant, 1)


def setting(path, value):
    return [{"op": "add", "path": path, "value": value}]


@pytest.mark.parametrize(
    ("kind", "spec", "edit", "status"),
    [
        (
            "PyTorchJob",
            replica_specs("pytorch", Master=1, Worker=3) | {"elasticPolicy": {"minReplicas": 2, "maxReplicas": 4}},
            ({"spec": {"replicas": 2}}, "scale"),
            {"replicaStatuses": {"Worker": {"active": 2}}},
        ),
        (
            "TFJob",
            replica_specs("tf", Worker=4) | {"enableDynamicWorker": True},
            (setting("/spec/tfReplicaSpecs/Worker/replicas", 3),),
            {"replicaStatuses": {"Worker": {"active": 3}}},
        ),
        ("RayCluster", ray_cluster(small=3), (setting("/spec/workerGroupSpecs/0/replicas", 2),), {"state": "ready"}),
    ],
)
def test_a_kind_whose_operator_scales_down_in_place_runs_on(tenant, kind, spec, edit, status):
    tenant.queue(cpu=4)
    generation = started(tenant, kind, spec)["metadata"]["generation"]
    tenant.job("next")
    tenant.patch(CUSTOM[kind], "job", *edit)
    tenant.patch(CUSTOM[kind], "job", {"status": status}, "status")
    tenant.wait_running("next")
    tenant.wait_counts(pending=0, admitted=2)
    assert tenant.get(CUSTOM[kind], "job")["metadata"]["generation"] == generation + 1


def test_a_ray_group_is_lowered_only_by_whole_replicas(tenant):
    """KubeRay removes no host from a replica, and deletes every replica that has too few."""
    spec, group = ray_cluster(small=2), "/spec/workerGroupSpecs/0"
    spec["workerGroupSpecs"][0]["numOfHosts"] = 3
    started(tenant.queue(cpu=7), "RayCluster", spec)

    def reshape(replicas, hosts):
        edit = setting(f"{group}/replicas", replicas) + setting(f"{group}/numOfHosts", hosts)
        return tenant.patch(CUSTOM["RayCluster"], "job", edit)

    for replicas, hosts in ((2, 2), (1, 4), (1, 6)):
        assert "(small needs 6)" in refusal(reshape, replicas, hosts)
    assert not reshape(1, 3)["spec"]["suspend"]


@pytest.mark.parametrize(
    ("kind", "spec", "count"),
    [
        ("JobSet", {"replicatedJobs": [replicated_job("a", 2)]}, "/spec/replicatedJobs/0/replicas"),
        ("RayJob", ray_job(submissionMode="HTTPMode"), "/spec/rayClusterSpec/workerGroupSpecs/0/replicas"),
    ],
)
def test_another_kind_is_lowered_only_together_with_a_suspension(tenant, kind, spec, count):
    tenant.queue(cpu=3)
    started(tenant, kind, spec)
    pods = 2 + (kind == "RayJob")
    tenant.wait_used(pods)
    assert "suspend it in the edit" in refusal(tenant.patch, CUSTOM[kind], "job", setting(count, 1))
    tenant.patch(CUSTOM[kind], "job", setting(count, 1) + setting("/spec/suspend", True))
    tenant.wait_used(pods - 1)
    tenant.wait_field(CUSTOM[kind], "job", DESCRIPTIONS[kind].suspend, False)
