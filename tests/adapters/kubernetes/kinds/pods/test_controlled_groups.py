"""Pod groups whose Pods a controller makes, and makes again as soon as one is deleted."""

from collections import Counter

from tests.support.kubernetes.job_kinds import replicated_pods
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, EVENTS, PODS, STATEFUL_SETS, WORKLOADS
from tidegate.engine.model.basics import labels


def serving_pair(**more):
    spec = replicated_pods(2, **more)
    spec["template"]["metadata"]["labels"] |= {labels.QUEUE_NAME: "main", marks.GROUP_NAME: "group"}
    spec["template"]["metadata"]["annotations"] = {marks.TOTAL_COUNT: "2", marks.SERVING: "true"}
    spec["template"]["spec"]["terminationGracePeriodSeconds"] = 3600
    return spec


def deleted_by_the_adapter(tenant):
    subjects = (each["objectRef"] for each in tenant.plane.audited_writes() if each["verb"] == "delete")
    return sorted(
        each["name"] for each in subjects if (each.get("namespace"), each["resource"]) == (tenant.name, "pods")
    )


def wait_states(tenant, **counts):
    eventually_equal(lambda: Counter(tenant.pod_states().values()), counts)


def test_surplus_replicas_wait_with_one_event_and_take_a_seat_that_comes_free(tenant):
    tenant.queue(cpu=4)
    tenant.add(STATEFUL_SETS, "db", serving_pair(podManagementPolicy="Parallel"), queue=None)
    tenant.wait_pod_states(started="db-0 db-1")
    tenant.patch(STATEFUL_SETS, "db", {"spec": {"replicas": 4}})
    tenant.wait_event("ExcessPodsWait", "total count of 2")
    tenant.wait_pod_states(started="db-0 db-1", gated="db-2 db-3")

    tenant.patch(STATEFUL_SETS, "db", {"spec": {"ordinals": {"start": 1}, "replicas": 3}})
    tenant.wait_pod_states(started="db-1 db-2", gated="db-3")
    tenant.wait_used(2)
    assert deleted_by_the_adapter(tenant) == []
    assert [each["reason"] for each in tenant.list(EVENTS)].count("ExcessPodsWait") == 1


def test_a_rollouts_surge_waits_and_goes_on_once_a_pod_may_be_unavailable(tenant):
    tenant.queue(cpu=4)
    tenant.add(DEPLOYMENTS, "web", serving_pair(), queue=None)
    wait_states(tenant, started=2)
    old = set(tenant.pod_states())
    for name in old:
        tenant.phase(name, "Running", ready=True)
    tenant.plane.kubectl("rollout", "restart", "deployment/web", "-n", tenant.name)
    tenant.wait_event("ExcessPodsWait", "maxUnavailable")
    wait_states(tenant, started=2, gated=1)
    [surge] = tenant.pod_states().keys() - old

    tenant.patch(DEPLOYMENTS, "web", {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 2}}}})
    eventually(lambda: old.isdisjoint(tenant.pod_states()))
    wait_states(tenant, started=2)
    assert surge in tenant.pod_states()
    assert deleted_by_the_adapter(tenant) == []


def test_deleting_the_workload_deletes_the_running_pods_and_not_their_replacements(tenant):
    tenant.queue(cpu=2)
    tenant.add(DEPLOYMENTS, "web", serving_pair(), queue=None)
    wait_states(tenant, started=2)
    old = sorted(tenant.pod_states())
    for name in old:
        tenant.schedule(name)
    tenant.wait_workload_condition("group", "PodsReady")
    tenant.delete(WORKLOADS, "group")
    wait_states(tenant, terminating=2, gated=2)
    for name in old:
        tenant.wait_field(PODS, name, "metadata.finalizers", None)
        tenant.kill(name)
    wait_states(tenant, started=2)
    assert sorted(set(deleted_by_the_adapter(tenant))) == old
