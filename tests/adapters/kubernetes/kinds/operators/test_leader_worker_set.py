"""The test makes the StatefulSets, and Kubernetes their Pods."""

from tests.support.kubernetes.job_kinds import controlled_by, leader_worker_set, stateful_set_of_group, template
from tests.support.kubernetes.kinds_tenant import refusal
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import LEADER_WORKER_SETS as SETS
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import group_workload_name
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube.resources import PODS, STATEFUL_SETS, WORKLOADS
from tools.kubernetes import sample_manifests as samples


def make_workers(tenant, created, leader):
    owner = controlled_by(eventually(lambda: tenant.get(PODS, leader)))
    tenant.add(STATEFUL_SETS, leader, stateful_set_of_group(created, leader), queue=None, ownerReferences=owner)


def test_each_group_is_admitted_evicted_and_scaled_by_itself(tenant):
    tenant.queue(cpu=3, flavor_spec={"nodeLabels": {"pool": "spot"}})
    tenant.create(samples.local_queue("default", tenant.name, tenant.name))
    created = tenant.add(SETS, "llm", leader_worker_set(2, 3))
    first, second = (group_workload_name(created, index) for index in (0, 1))
    assert tenant.wait_pod_sets(second) == [("leader", 1), ("worker", 2)]
    tenant.add(STATEFUL_SETS, "llm", stateful_set_of_group(created), ownerReferences=controlled_by(created))
    tenant.wait_pod_states(started="llm-0", gated="llm-1")  # Workers may exist only once their leader is ready.
    make_workers(tenant, created, "llm-0")
    make_workers(tenant, created, "llm-1")
    groups = "llm-0 llm-0-1 llm-0-2", "llm-1 llm-1-1 llm-1-2"
    tenant.wait_pod_states(started=groups[0], gated=groups[1])
    assert tenant.get(PODS, "llm-0-2")["spec"]["nodeSelector"] == {"pool": "spot"}
    assert {each["metadata"]["name"] for each in tenant.list(WORKLOADS)} == {first, second}

    tenant.set_active(first, False)
    eventually(lambda: not marks.gate_names(tenant.get(PODS, "llm-1")))
    tenant.wait_used(3)
    tenant.patch(SETS, "llm", {"spec": {"replicas": 1}}, "scale")
    tenant.patch(STATEFUL_SETS, "llm", {"spec": {"replicas": 1}})
    tenant.wait_used(0)
    eventually(lambda: not tenant.get(WORKLOADS, second))


def test_a_surge_has_its_own_workload_and_nothing_larger_joins_a_group(tenant):
    tenant.queue(cpu=4)
    created = tenant.add(SETS, "llm", leader_worker_set(1, 2))
    tenant.add(STATEFUL_SETS, "llm", stateful_set_of_group(created, replicas=2), ownerReferences=controlled_by(created))
    tenant.wait_pod_states(started="llm-0 llm-1")
    tenant.wait_used(4)

    larger = stateful_set_of_group(created, "llm-0")
    larger["template"]["spec"] = template(9, restartPolicy="Always")["spec"]
    tenant.add(STATEFUL_SETS, "larger", larger, queue=None)
    tenant.wait_counts(pending=1, admitted=2)
    tenant.wait_pod_states(started="llm-0 llm-1", gated="larger-1")
    assert "own Pods" in refusal(tenant.member, "bare", 2, group=group_workload_name(created, 0))
    assert "cannot be changed" in refusal(tenant.patch, SETS, "llm", {"spec": {"leaderWorkerTemplate": {"size": 3}}})
