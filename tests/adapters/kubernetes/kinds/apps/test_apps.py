"""Deployments and StatefulSets, with Kubernetes' own controllers making the Pods."""

from collections import Counter

from tests.support.kubernetes.job_kinds import replicated_pods, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, PODS, STATEFUL_SETS, dig
from tidegate.engine.model.basics import labels


def wait_states(tenant, **counts):
    eventually_equal(lambda: Counter(tenant.pod_states().values()), counts)


def test_each_pod_of_a_deployment_queues_by_itself(tenant):
    tenant.queue(cpu=2)
    tenant.add(DEPLOYMENTS, "web", replicated_pods(3))
    wait_states(tenant, started=2, gated=1)
    tenant.wait_counts(pending=1, admitted=2)
    assert not any("finalizers" in pod["metadata"] for pod in tenant.list(PODS))

    tenant.phase(next(name for name, state in tenant.pod_states().items() if state == "started"), "Running", ready=True)
    tenant.wait_field(DEPLOYMENTS, "web", "status.readyReplicas", 1)
    for queue, message in ((None, "cannot be removed"), ("other", "only while no replica is ready")):
        patch = {"metadata": {"labels": {labels.QUEUE_NAME: queue}}}
        assert message in refusal(tenant.patch, DEPLOYMENTS, "web", patch)

    tenant.patch(DEPLOYMENTS, "web", {"spec": {"replicas": 1}})
    wait_states(tenant, started=1)
    tenant.wait_counts(pending=0, admitted=1)


def test_a_stateful_set_is_one_workload_through_restarts_evictions_and_scaling(tenant):
    tenant.queue(cpu=1)
    workload = workload_of(tenant.add(STATEFUL_SETS, "db", replicated_pods(2)))
    assert tenant.wait_pod_sets(workload) == [("main", 2)]
    tenant.wait_pod_states(gated="db-0")
    assert marks.group_name(tenant.get(PODS, "db-0")) == workload

    tenant.set_quota(3)
    tenant.wait_pod_states(started="db-0")
    tenant.wait_used(2)
    tenant.phase("db-0", "Running", ready=True)
    tenant.wait_pod_states(started="db-0 db-1")
    tenant.phase("db-1", "Running", ready=True)
    tenant.wait_workload_condition(workload, "PodsReady")

    kept = tenant.get(PODS, "db-0")["metadata"]["uid"]
    newer = {"name": "main", "image": "newer", "resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "2"}}}
    tenant.patch(STATEFUL_SETS, "db", {"spec": {"template": {"spec": {"containers": [newer]}}}})
    eventually(lambda: dig(tenant.get(PODS, "db-1"), "spec", "containers", default=[{}])[0].get("image") == "newer")
    tenant.wait_pod_states(started="db-0 db-1")
    assert tenant.get(PODS, "db-0")["metadata"]["uid"] == kept

    tenant.phase("db-0", "Running", ready=False)  # Or its controller might replace db-1 first.
    eventually(lambda: not tenant.get(STATEFUL_SETS, "db")["status"].get("readyReplicas"))
    tenant.set_active(workload, False)
    tenant.wait_pod_states(gated="db-0")
    tenant.wait_used(0)
    tenant.set_active(workload, True)
    tenant.wait_pod_states(started="db-0")

    tenant.patch(STATEFUL_SETS, "db", {"spec": {"replicas": 0}})
    tenant.wait_workload_condition(workload, "QuotaReserved", "False", "OnHold")
    tenant.wait_used(0)
    tenant.wait_field(STATEFUL_SETS, "db", "status.replicas", 0)
    tenant.patch(STATEFUL_SETS, "db", {"spec": {"replicas": 3}})
    tenant.wait_used(3)
    tenant.wait_pod_states(started="db-0")

    tenant.delete(STATEFUL_SETS, "db")
    tenant.wait_pod_states()
    tenant.wait_used(0)


def test_a_stateful_set_cannot_outgrow_its_admission(tenant):
    tenant.queue(cpu=2)
    tenant.add(STATEFUL_SETS, "db", replicated_pods(2, podManagementPolicy="Parallel"))
    tenant.wait_pod_states(started="db-0 db-1")
    assert "only to 0 or from 0" in refusal(tenant.patch, STATEFUL_SETS, "db", {"spec": {"replicas": 3}})
    larger = {"spec": {"template": template(2, restartPolicy="Always")}}
    assert "spec.template.spec.containers" in refusal(tenant.patch, STATEFUL_SETS, "db", larger)

    for replicas in (1, 3):
        scaling = tenant.plane.try_kubectl("scale", "statefulset/db", f"--replicas={replicas}", "-n", tenant.name)
        assert "only to 0 or from 0" in scaling.stderr
    tenant.patch(STATEFUL_SETS, "db", {"spec": {"replicas": 0}}, "scale")
    tenant.wait_used(0)
    tenant.add(STATEFUL_SETS, "unmanaged", replicated_pods(1), queue=None)
    tenant.patch(STATEFUL_SETS, "unmanaged", {"spec": {"replicas": 2}}, "scale")


def test_a_scaling_that_the_webhook_did_not_see_is_taken_back_and_restarts_no_pod(tenant):
    tenant.queue(cpu=9)
    for name in ("up", "down"):
        tenant.add(STATEFUL_SETS, name, replicated_pods(2, podManagementPolicy="Parallel"))
    tenant.wait_pod_states(started="up-0 up-1 down-0 down-1")
    kept = {name: tenant.get(PODS, name)["metadata"]["uid"] for name in ("up-0", "up-1", "down-0")}
    with tenant.outage():
        for name, replicas in (("up", 3), ("down", 1)):
            tenant.unreviewed("PATCH", STATEFUL_SETS.path(tenant.name, name), {"spec": {"replicas": replicas}})
    for replicas in (1, 3):
        tenant.wait_event("NotResized", f"back to its 2 admitted replicas. For {replicas}")
    tenant.wait_pod_states(started="up-0 up-1 down-0 down-1")
    assert [each["spec"]["replicas"] for each in tenant.list(STATEFUL_SETS)] == [2, 2]
    assert {name: tenant.get(PODS, name)["metadata"]["uid"] for name in kept} == kept


def test_a_serving_pod_that_exits_with_0_is_replaced_by_its_stateful_set(tenant):
    tenant.queue(cpu=2)
    spec = replicated_pods(2, podManagementPolicy="Parallel")
    spec["template"]["metadata"]["labels"] |= {labels.QUEUE_NAME: "main", marks.GROUP_NAME: "group"}
    spec["template"]["metadata"]["annotations"] = {marks.TOTAL_COUNT: "2", marks.SERVING: "true"}
    tenant.add(STATEFUL_SETS, "db", spec, queue=None)
    tenant.wait_pod_states(started="db-0 db-1")
    first = tenant.get(PODS, "db-0")["metadata"]["uid"]
    tenant.phase("db-0", "Succeeded")
    eventually(lambda: dig(tenant.get(PODS, "db-0"), "metadata", "uid") not in (first, None))
    tenant.wait_pod_states(started="db-0 db-1")


def test_gated_pods_do_not_hold_up_scaling_to_zero(tenant):
    tenant.queue(cpu=0)
    tenant.add(STATEFUL_SETS, "db", replicated_pods(2))
    tenant.wait_pod_states(gated="db-0")
    tenant.phase("db-0", "Running", ready=True)  # So that there are two, as there can be after an eviction.
    tenant.wait_pod_states(gated="db-0 db-1")
    tenant.phase("db-0", "Running", ready=False)
    tenant.patch(STATEFUL_SETS, "db", {"spec": {"replicas": 0}})
    tenant.wait_pod_states()


def test_pods_that_outlive_their_stateful_set_keep_its_quota(tenant):
    tenant.queue(cpu=2)
    tenant.add(STATEFUL_SETS, "db", replicated_pods(2, podManagementPolicy="Parallel"))
    tenant.wait_pod_states(started="db-0 db-1")
    tenant.delete(STATEFUL_SETS, "db", propagation="Orphan")
    eventually(lambda: tenant.get(STATEFUL_SETS, "db") is None)
    tenant.pod("next")
    tenant.wait_counts(pending=1, admitted=1)
    tenant.wait_pod_states(started="db-0 db-1", gated="next")
    for name in ("db-0", "db-1"):
        tenant.delete(PODS, name)
    tenant.wait_pod_states(started="next")
