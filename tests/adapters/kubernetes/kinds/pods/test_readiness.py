"""What `waitForPodsReady` is told about workloads of Pods. The engine's tests have the timeouts themselves."""

import time

import pytest

from tests.adapters.kubernetes.kinds.operators.test_leader_worker_set import make_workers
from tests.support.kubernetes.job_kinds import controlled_by, leader_worker_set, replicated_pods, stateful_set_of_group
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import LEADER_WORKER_SETS, group_workload_name
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.resources import PODS, STATEFUL_SETS, dig
from tidegate.engine.protocol.kueue_view import condition


def timeout_began_at(tenant, workload):
    record = tenant.record_named(workload)
    return max(record["admittedAt"], record.get("podsReadyChangedAt", 0))


def let_a_second_pass(tenant, workload):
    """Kubernetes' times are in whole seconds. Returns when the timeout began."""
    began_at = timeout_began_at(tenant, workload)
    eventually(lambda: time.time() > began_at / 1000 + 1.1)
    return began_at


def make_ready(tenant, name):
    status = {"phase": "Running", "conditions": [condition("Ready", True, "Ready", "", now_ms())]}
    tenant.patch(PODS, name, {"status": status}, "status")


def wait_for_a_new_timeout(tenant, workload, began_at):
    eventually(lambda: timeout_began_at(tenant, workload) > began_at)
    assert "podsReady" not in tenant.record_named(workload)


def test_each_replica_that_is_due_gets_the_timeout_but_not_again_when_it_is_replaced(tenant):
    tenant.queue(cpu=3)
    workload = workload_of(tenant.add(STATEFUL_SETS, "db", replicated_pods(3)))
    tenant.wait_pod_states(started="db-0")
    for name, started in (("db-0", "db-0 db-1"), ("db-1", "db-0 db-1 db-2")):
        began_at = let_a_second_pass(tenant, workload)
        make_ready(tenant, name)
        tenant.wait_pod_states(started=started)
        wait_for_a_new_timeout(tenant, workload, began_at)

    began_at, old = let_a_second_pass(tenant, workload), tenant.get(PODS, "db-2")["metadata"]["uid"]
    tenant.kill("db-2")
    eventually(lambda: dig(tenant.get(PODS, "db-2"), "metadata", "uid") not in (None, old))
    tenant.wait_pod_states(started="db-0 db-1 db-2")
    tenant.pod("later", cpu=9)
    tenant.wait_counts(pending=1, admitted=1)  # So the engine has read all that was sent before.
    assert timeout_began_at(tenant, workload) == began_at


def test_workers_that_are_made_once_their_leader_is_ready_get_the_timeout(tenant):
    tenant.queue(cpu=2)
    created = tenant.add(LEADER_WORKER_SETS, "llm", leader_worker_set(1, 2))
    tenant.add(STATEFUL_SETS, "llm", stateful_set_of_group(created), ownerReferences=controlled_by(created))
    tenant.wait_pod_states(started="llm-0")
    workload = group_workload_name(created, 0)
    began_at = let_a_second_pass(tenant, workload)
    make_ready(tenant, "llm-0")
    make_workers(tenant, created, "llm-0")
    wait_for_a_new_timeout(tenant, workload, began_at)


@pytest.mark.parametrize("more", [{}, {marks.FAST_ADMISSION: "true"}], ids=["whole", "fast"])
def test_a_pod_that_has_failed_for_good_is_not_waited_for(tenant, more):
    tenant.queue(cpu=2)
    for name in "ab":
        tenant.member(name, total=2, annotations={marks.RETRIABLE: "false"} | more)
    tenant.wait_pod_states(started="a b")
    tenant.phase("a", "Failed")
    make_ready(tenant, "b")
    tenant.wait_workload_condition("group", "PodsReady")
    tenant.phase("b", "Running", ready=False)
    eventually_equal(lambda: tenant.record_named("group")["podsReady"], "WaitForRecovery")


def test_a_failed_pod_that_may_be_replaced_is_waited_for(tenant):
    tenant.queue(cpu=2)
    for name in "ab":
        tenant.member(name, total=2)
    tenant.wait_pod_states(started="a b")
    for name in "ab":
        make_ready(tenant, name)
    tenant.wait_workload_condition("group", "PodsReady")
    tenant.phase("a", "Failed")
    eventually_equal(lambda: tenant.record_named("group")["podsReady"], "WaitForRecovery")
