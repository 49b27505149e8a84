"""A StatefulSet or LeaderWorkerSet that is deleted with `--cascade=orphan`, and made again."""

import pytest

from tests.adapters.kubernetes.kinds.apps.test_replica_sizes import container, stateful_set, uids
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes.job_kinds import controlled_by, leader_worker_set, manifest, stateful_set_of_group
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import LEADER_WORKER_SETS as SETS
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import group_workload_name
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import LIMIT_RANGES, PODS, STATEFUL_SETS, WORKLOADS, dig


def orphan(tenant):
    tenant.delete(STATEFUL_SETS, "db", propagation="Orphan")
    eventually(lambda: tenant.get(STATEFUL_SETS, "db") is None)


def orphan_while_it_waits(tenant, workload):
    tenant.wait_pod_states(gated="db-0 db-1")
    tenant.wait_workload_condition(workload, "QuotaReserved", "False")
    eventually_equal(lambda: len(tenant.get(WORKLOADS, workload)["metadata"]["ownerReferences"]), 3)
    orphan(tenant)


def wait_adopted(tenant, created):
    def adopters():
        return {dig(controller_of(tenant.get(PODS, name)), "uid") for name in ("db-0", "db-1")}

    eventually_equal(adopters, {created["metadata"]["uid"]})


def wait_workloads(tenant, *expected):
    eventually_equal(lambda: {each["metadata"]["name"] for each in tenant.list(WORKLOADS)}, set(expected))


def test_a_stateful_set_that_is_made_again_carries_on_with_the_quota_of_its_pods(tenant):
    tenant.queue(cpu=2)
    workload = workload_of(tenant.add(STATEFUL_SETS, "db", stateful_set(2)))
    tenant.wait_pod_states(started="db-0 db-1")
    kept = uids(tenant)["db-0"]
    tenant.pod("next")
    for _ in range(2):
        orphan(tenant)
        wait_adopted(tenant, tenant.add(STATEFUL_SETS, "db", stateful_set(2)))
        tenant.delete(PODS, "db-1")
        tenant.wait_pod_states(started="db-0 db-1", gated="next")
        tenant.wait_counts(pending=1, admitted=1)
    tenant.plane.kubectl("replace", "-n", tenant.name, "-f", "-", stdin=manifest(STATEFUL_SETS, "db", stateful_set(2)))
    with down_and_emptied(tenant.installed):
        pass
    eventually(lambda: tenant.record_named(workload))
    tenant.delete(PODS, "db-1")
    tenant.wait_pod_states(started="db-0 db-1", gated="next")
    assert uids(tenant)["db-0"] == kept

    tenant.delete(STATEFUL_SETS, "db")
    tenant.wait_pod_states(started="next")
    tenant.wait_used(1)


def test_one_that_differs_from_its_running_pods_is_refused(tenant):
    tenant.queue(cpu=9)
    tenant.add(STATEFUL_SETS, "db", stateful_set(2))
    tenant.wait_pod_states(started="db-0 db-1")
    orphan(tenant)
    for spec, queue in [
        (stateful_set(3), "main"),
        (stateful_set(2, containers=[container(limits=2)]), "main"),
        (stateful_set(2, nodeSelector={"pool": "other"}), "main"),
        (stateful_set(2) | {"ordinals": {"start": 1}}, "main"),
        (stateful_set(2), "other"),
    ]:
        assert "would adopt running Pods" in refusal(tenant.add, STATEFUL_SETS, "db", spec, queue=queue)
    for name in ("db-0", "db-1"):
        tenant.delete(PODS, name)
    tenant.add(STATEFUL_SETS, "db", stateful_set(3))
    tenant.wait_pod_states(started="db-0 db-1 db-2")
    tenant.wait_used(3)


@pytest.mark.parametrize("queue", ["main", None])
def test_waiting_pods_that_are_adopted_are_charged_once_and_start(tenant, queue):
    tenant.queue(cpu=0)
    workload = workload_of(tenant.add(STATEFUL_SETS, "db", stateful_set(2)))
    orphan_while_it_waits(tenant, workload)
    wait_adopted(tenant, tenant.add(STATEFUL_SETS, "db", stateful_set(2), queue=queue))
    tenant.set_quota(9)
    tenant.wait_pod_states(started="db-0 db-1")
    wait_workloads(tenant, workload)
    tenant.wait_used(2)


@pytest.mark.parametrize("again", [container(), container("other", limits="100m")], ids=["same", "smaller"])
def test_waiting_pods_with_the_defaults_of_a_limit_range_are_adopted_and_charged_in_full(tenant, again):
    tenant.queue(cpu=0)
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "2"}}]}
    tenant.create({"metadata": {"name": "defaults"}, "spec": defaults}, LIMIT_RANGES)
    workload = workload_of(tenant.add(STATEFUL_SETS, "db", stateful_set(2, containers=[container()])))
    orphan_while_it_waits(tenant, workload)
    wait_adopted(tenant, tenant.add(STATEFUL_SETS, "db", stateful_set(2, containers=[again])))
    tenant.set_quota(9)
    tenant.wait_pod_states(started="db-0 db-1")
    tenant.wait_used(4)


def test_a_leader_worker_set_that_is_made_again_carries_on_with_its_groups(tenant):
    tenant.queue(cpu=2)
    first = tenant.add(SETS, "llm", leader_worker_set(2, 1))
    tenant.add(STATEFUL_SETS, "llm", stateful_set_of_group(first), ownerReferences=controlled_by(first))
    tenant.wait_pod_states(started="llm-0 llm-1")
    kept = uids(tenant)["llm-0"]
    # The garbage collector would do this, but takes half a minute to learn of a new CRD.
    tenant.patch(STATEFUL_SETS, "llm", {"metadata": {"ownerReferences": None}})
    tenant.delete(SETS, "llm")
    assert "would adopt running Pods" in refusal(tenant.add, SETS, "llm", leader_worker_set(2, 3))
    second = tenant.add(SETS, "llm", leader_worker_set(2, 1))
    tenant.patch(STATEFUL_SETS, "llm", {"metadata": {"ownerReferences": controlled_by(second)}})
    tenant.delete(PODS, "llm-1")
    tenant.wait_pod_states(started="llm-0 llm-1")
    wait_workloads(tenant, *(group_workload_name(first, index) for index in (0, 1)))
    tenant.wait_counts(pending=0, admitted=2)
    assert uids(tenant)["llm-0"] == kept
