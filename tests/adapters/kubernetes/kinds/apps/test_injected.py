"""What the cluster adds to a replica, as a sidecar injector or an autoscaler does, is charged, and stops none."""

from tests.adapters.kubernetes.kinds.apps.test_orphaned_replicas import orphan, wait_adopted
from tests.adapters.kubernetes.kinds.apps.test_replica_sizes import stateful_set, uids
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes.injector import PROXY_CPU, injecting, raised_to, sidecar, with_proxy
from tests.support.kubernetes.job_kinds import controlled_by, leader_worker_set, stateful_set_of_group
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import LEADER_WORKER_SETS as SETS
from tidegate.adapters.kubernetes.kube.resources import PODS, STATEFUL_SETS


def set_proxy(tenant, cpu):
    edit = {"spec": {"template": {"metadata": {"annotations": {PROXY_CPU: cpu}}}}}
    generation = tenant.patch(STATEFUL_SETS, "db", edit)["metadata"]["generation"]
    tenant.wait_field(STATEFUL_SETS, "db", "status.observedGeneration", generation)


def test_orphans_with_a_sidecar_run_on_and_stay_charged(tenant):
    tenant.queue(cpu=4)
    with injecting(tenant, sidecar("100m")):
        tenant.add(STATEFUL_SETS, "db", stateful_set(2))
        tenant.wait_pod_states(started="db-0 db-1")
        before = uids(tenant)
        orphan(tenant)
        with down_and_emptied(tenant.installed):
            pass
        tenant.job("witness")
        tenant.wait_used("3300m")
        wait_adopted(tenant, tenant.add(STATEFUL_SETS, "db", stateful_set(2)))
        tenant.wait_used("3300m")
        assert before.items() <= uids(tenant).items()


def test_a_set_that_does_not_fit_with_its_sidecars_holds_no_quota(tenant):
    tenant.queue(cpu=1)
    with injecting(tenant, sidecar("49")):
        workload = workload_of(tenant.add(STATEFUL_SETS, "db", stateful_set()))
        eventually(lambda: "50" in tenant.wait_workload_condition(workload, "QuotaReserved", "False")["message"])
        tenant.wait_used(0)
        tenant.wait_pod_states(gated="db-0")
        set_proxy(tenant, "0")
        tenant.delete(PODS, "db-0")
        tenant.wait_pod_states(started="db-0")
        tenant.wait_used(1)


def test_a_rollout_to_larger_pods_waits_for_quota_and_stops_no_other_pod(tenant):
    tenant.queue(cpu=3)
    with injecting(tenant, sidecar()):
        spec = stateful_set(2) | {"updateStrategy": {"type": "RollingUpdate"}}
        workload = workload_of(tenant.add(STATEFUL_SETS, "db", spec))
        tenant.wait_pod_states(started="db-0 db-1")
        for name in ("db-0", "db-1"):
            tenant.phase(name, "Running", ready=True)
        tenant.wait_workload_condition(workload, "PodsReady")
        before = uids(tenant)
        set_proxy(tenant, "1")
        tenant.wait_event("LargerPods", "cpu=1, memory=64Mi more in pod set main")
        tenant.wait_pod_states(started="db-0", gated="db-1")
        tenant.wait_workload_condition(workload, "PodsReady")  # Or it would be evicted in the end.
        assert (uids(tenant)["db-0"], tenant.used_cpu()) == (before["db-0"], "2")

        tenant.set_quota(4)
        tenant.wait_pod_states(started="db-0 db-1")
        tenant.phase("db-1", "Running", ready=True)
        eventually(lambda: uids(tenant).get("db-0") not in (None, before["db-0"]))
        tenant.wait_pod_states(started="db-0 db-1")
        tenant.wait_used(4)
        assert tenant.record_named(workload)["attempt"] == 1


def test_a_replacement_whose_request_the_cluster_has_raised_is_charged_and_starts(tenant):
    tenant.queue(cpu=3)
    tenant.add(STATEFUL_SETS, "db", stateful_set(2))
    tenant.wait_pod_states(started="db-0 db-1")
    with injecting(tenant, raised_to("1100m")):
        tenant.delete(PODS, "db-1")
        tenant.wait_used("2200m")
        tenant.wait_pod_states(started="db-0 db-1")


def test_each_role_of_a_group_is_charged_for_its_own_sidecar(tenant):
    tenant.queue(cpu=5)
    with injecting(tenant, sidecar("100m")):
        created = tenant.add(SETS, "llm", leader_worker_set(1, 3, metadata=with_proxy("1")["metadata"]))
        tenant.add(STATEFUL_SETS, "llm", stateful_set_of_group(created), ownerReferences=controlled_by(created))
        tenant.wait_pod_states(started="llm-0")
        leader = controlled_by(tenant.get(PODS, "llm-0"))
        tenant.add(STATEFUL_SETS, "llm-0", stateful_set_of_group(created, "llm-0"), ownerReferences=leader)
        tenant.wait_event("LargerPods", "more in pod set worker")
        tenant.wait_pod_states(started="llm-0", gated="llm-0-1 llm-0-2")
        tenant.set_quota(6)
        tenant.wait_pod_states(started="llm-0 llm-0-1 llm-0-2")
        tenant.wait_used("5100m")


def test_a_replica_that_runs_with_an_uncharged_sidecar_runs_on_and_is_charged(tenant):
    tenant.queue(cpu=2)
    workload = workload_of(tenant.add(STATEFUL_SETS, "db", stateful_set(2)))
    tenant.wait_pod_states(started="db-0 db-1")
    with injecting(tenant, sidecar("1")):
        tenant.delete(PODS, "db-1")
        tenant.wait_pod_states(started="db-0", gated="db-1")
    before = uids(tenant)
    started = {"spec": {"schedulingGates": None}}  # As an earlier release would have.
    tenant.unreviewed("PATCH", PODS.path(tenant.name, "db-1"), started)
    tenant.wait_used(4)
    record = tenant.record_named(workload)
    assert (record["state"], record.get("growth"), uids(tenant)) == ("Admitted", None, before)
