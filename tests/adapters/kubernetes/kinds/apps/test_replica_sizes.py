"""The replicas of a StatefulSet or LeaderWorkerSet are charged by their template, and none may take more."""

import pytest

from tests.support.kubernetes.job_kinds import controlled_by, leader_worker_set, replicated_pods, stateful_set_of_group
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import LEADER_WORKER_SETS as SETS
from tidegate.adapters.kubernetes.kube.resources import PODS, STATEFUL_SETS
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import GROWTH_PENDING

EIGHT_CPUS = [{"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "8"}]


def container(name="main", restart=None, **cpus):
    resources = {kind: {"cpu": str(cpu)} for kind, cpu in cpus.items()}
    return {"name": name, "image": "image", "resources": resources, "restartPolicy": restart}


def stateful_set(replicas=1, **pod):
    spec = replicated_pods(replicas, podManagementPolicy="Parallel", updateStrategy={"type": "OnDelete"})
    spec["template"]["spec"] |= pod
    return spec


def edit(**pod):
    return {"spec": {"template": {"spec": pod}}}


def uids(tenant):
    return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in tenant.list(PODS)}


def add_one_replica_of_each_kind(tenant):
    tenant.add(STATEFUL_SETS, "db", stateful_set())
    created = tenant.add(SETS, "llm", leader_worker_set(1, 1))
    tenant.add(STATEFUL_SETS, "llm", stateful_set_of_group(created), ownerReferences=controlled_by(created))


def test_no_edit_of_a_template_changes_what_its_pods_take(tenant):
    tenant.queue(cpu=0)
    for index, (field, before, after) in enumerate(
        [
            ("containers", [container(limits=8)], [container(limits=1)]),
            ("containers", [container(limits=1)], [container(limits=2)]),
            ("containers", [container(limits=8)], [container()]),
            ("initContainers", [container("init", limits=8)], [container("init", limits=1)]),
            ("initContainers", [container("init", requests=1)], [container("init", "Always", requests=1)]),
            ("resources", {"limits": {"memory": "8Gi"}}, {"limits": {"memory": "1Gi"}}),
        ]
    ):
        tenant.add(STATEFUL_SETS, f"db{index}", stateful_set(0, **{field: before}))
        problem = refusal(tenant.patch, STATEFUL_SETS, f"db{index}", edit(**{field: after}))
        assert f"spec.template.spec.{field}: requests, ports and placement cannot be changed" in problem
    tenant.patch(STATEFUL_SETS, "db1", edit(containers=[container(requests="1000m", limits=4)]))


@pytest.mark.parametrize("after", [[container(limits=1)], [container("other", limits=1)]])
def test_a_waiting_pod_of_a_larger_template_is_charged_in_full(tenant, after):
    tenant.queue(cpu=0)
    tenant.add(STATEFUL_SETS, "db", stateful_set(containers=[container(limits=8)]))
    tenant.wait_pod_states(gated="db-0")
    tenant.unreviewed("PATCH", STATEFUL_SETS.path(tenant.name, "db"), edit(containers=after))
    tenant.wait_field(STATEFUL_SETS, "db", "status.observedGeneration", 2)
    tenant.set_quota(8)
    tenant.wait_pod_states(started="db-0")
    tenant.wait_used(8)


def test_a_waiting_replica_cannot_be_resized_beyond_its_charge(tenant):
    tenant.queue(cpu=0)
    add_one_replica_of_each_kind(tenant)
    tenant.wait_pod_states(gated="db-0 llm-0")
    for name in ("db-0", "llm-0"):
        assert "beyond its quota" in refusal(tenant.patch, PODS, name, EIGHT_CPUS, "resize")


def test_a_group_is_charged_for_a_waiting_pod_that_is_larger_than_its_template(tenant):
    tenant.queue(cpu=0)
    spec = leader_worker_set(1, 2)
    spec["leaderWorkerTemplate"]["leaderTemplate"]["spec"]["containers"] = [container(limits=8)]
    created = tenant.add(SETS, "llm", spec)
    tenant.add(STATEFUL_SETS, "llm", stateful_set_of_group(created), ownerReferences=controlled_by(created))
    tenant.wait_pod_states(gated="llm-0")
    smaller = {"spec": {"leaderWorkerTemplate": {"leaderTemplate": {"spec": {"containers": [container(limits=1)]}}}}}
    assert "cannot be changed" in refusal(tenant.patch, SETS, "llm", smaller)
    tenant.unreviewed("PATCH", SETS.path(tenant.name, "llm"), smaller)
    tenant.set_quota(9)
    tenant.wait_pod_states(started="llm-0")
    tenant.wait_used(9)


def test_a_larger_template_that_the_webhook_did_not_see_stops_no_pod_and_starts_none_beyond_the_quota(tenant):
    tenant.queue(cpu=3)
    workload = workload_of(tenant.add(STATEFUL_SETS, "db", stateful_set(2)))
    tenant.wait_pod_states(started="db-0 db-1")
    kept = uids(tenant)["db-0"]
    tenant.unreviewed("PATCH", STATEFUL_SETS.path(tenant.name, "db"), edit(containers=[container(limits=2)]))
    tenant.delete(PODS, "db-1")
    assert "cpu=2 each" in tenant.wait_workload_condition(workload, GROWTH_PENDING)["message"]
    tenant.wait_pod_states(started="db-0", gated="db-1")

    tenant.set_quota(4)
    tenant.wait_pod_states(started="db-0 db-1")
    tenant.wait_used(4)
    assert uids(tenant)["db-0"] == kept


def test_the_defaults_of_a_limit_range_hold_no_replica_back(tenant):
    tenant.queue(cpu=4)
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "2"}}]}
    limit_range = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"}, "spec": defaults}
    tenant.plane.request("POST", f"/api/v1/namespaces/{tenant.name}/limitranges", limit_range)
    tenant.add(STATEFUL_SETS, "db", stateful_set(2, containers=[container()]))
    tenant.wait_pod_states(started="db-0 db-1")
    tenant.delete(PODS, "db-1")
    tenant.wait_pod_states(started="db-0 db-1")


def test_running_replicas_keep_their_queue_and_their_ordinals(tenant):
    tenant.queue(cpu=2)
    add_one_replica_of_each_kind(tenant)
    tenant.wait_pod_states(started="db-0 llm-0")
    tenant.wait_used(2)
    moved, renumbered = {"metadata": {"labels": {labels.QUEUE_NAME: "other"}}}, {"spec": {"ordinals": {"start": 1}}}
    for resource, name in ((STATEFUL_SETS, "db"), (SETS, "llm")):
        assert "none of its Pods runs" in refusal(tenant.patch, resource, name, moved)
    assert "spec.ordinals.start" in refusal(tenant.patch, STATEFUL_SETS, "db", renumbered)

    tenant.patch(STATEFUL_SETS, "db", {"spec": {"replicas": 0}})
    tenant.wait_used(1)
    tenant.patch(STATEFUL_SETS, "db", moved | renumbered)
