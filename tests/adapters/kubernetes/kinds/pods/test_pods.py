"""Plain Pods on the real control plane."""

import pytest

from tests.support.kubernetes.job_kinds import controlled_by, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import PODS, WORKLOADS
from tidegate.engine.model.basics import labels
from tools.kubernetes import sample_manifests as samples


def test_pods_wait_behind_their_gates_and_start_in_turn(tenant):
    toleration = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}
    tenant.queue(cpu=1, flavor_spec={"nodeLabels": {"pool": "spot"}, "tolerations": [toleration]})
    first = tenant.pod("first", spec={"schedulingGates": [{"name": "example.com/own"}]})
    second = tenant.pod("second")
    assert marks.gate_names(second) == list(marks.GATES)
    assert (second["metadata"]["finalizers"], marks.label(second, marks.MANAGED)) == ([marks.MANAGED], "true")
    tenant.wait_pod_states(started="first", gated="second")

    started = tenant.get(PODS, "first")
    assert marks.gate_names(started) == ["example.com/own"]
    assert started["spec"]["nodeSelector"] == {"pool": "spot"} and toleration in started["spec"]["tolerations"]
    assert marks.annotation(started, labels.WORKLOAD) == workload_of(first)
    assert tenant.wait_pod_sets(workload_of(first)) == [("main", 1)]
    [pod_set] = tenant.get(WORKLOADS, workload_of(first))["spec"]["podSets"]
    assert pod_set["template"]["spec"]["containers"] == first["spec"]["containers"]
    assert "nodeSelector" not in pod_set["template"]["spec"]

    tenant.phase("first", "Running", ready=True)
    tenant.wait_workload_condition(workload_of(first), "PodsReady")
    tenant.phase("first", "Failed")
    tenant.wait_workload_condition(workload_of(first), "Finished", reason="Failed")
    tenant.wait_pod_states(started="second")
    tenant.wait_field(PODS, "first", "metadata.finalizers", None)


def test_a_preempted_pod_is_deleted_and_holds_its_quota_until_it_has_stopped(tenant):
    tenant.queue(cpu=1, preemption={"withinClusterQueue": "LowerPriority"})
    tenant.create(samples.kueue_object("WorkloadPriorityClass", tenant.name, value=10))
    low = tenant.pod("low", spec={"terminationGracePeriodSeconds": 3600})
    tenant.wait_pod_states(started="low")
    tenant.wait_workload_condition(workload_of(low), "Admitted")
    tenant.schedule("low")
    tenant.pod("high", labels={labels.PRIORITY_CLASS: tenant.name})
    tenant.wait_workload_condition(workload_of(low), "Evicted", reason="Preempted")
    tenant.wait_field(PODS, "low", "metadata.finalizers", None)
    tenant.wait_pod_states(terminating="low", gated="high")
    assert true_condition(tenant.get(PODS, "low"), "TerminationTarget")["reason"] == "WorkloadEvictedDueToPreempted"
    tenant.kill("low")
    tenant.wait_pod_states(started="high")
    tenant.wait_counts(pending=0, admitted=1)


def test_a_pod_on_a_lost_node_frees_its_quota_after_its_grace_period(tenant):
    tenant.queue(cpu=1)
    tenant.pod("lost", spec={"terminationGracePeriodSeconds": 2})
    tenant.pod("next")
    tenant.wait_pod_states(started="lost", gated="next")
    tenant.schedule("lost")
    tenant.delete(PODS, "lost")
    tenant.wait_pod_states(terminating="lost", started="next")


def test_deleting_a_waiting_pod_or_its_workload_leaves_nothing(tenant):
    tenant.queue(cpu=0)
    tenant.pod("deleted")
    orphaned = tenant.pod("orphaned")
    tenant.wait_counts(pending=2, admitted=0)
    tenant.wait_pod_sets(workload_of(orphaned))
    tenant.delete(PODS, "deleted")
    tenant.delete(WORKLOADS, workload_of(orphaned))
    tenant.wait_pod_states()
    tenant.wait_counts(pending=0, admitted=0)


def test_the_default_queue_takes_bare_pods_but_not_those_of_a_job(tenant):
    tenant.queue(cpu=2)
    tenant.create(samples.local_queue("default", tenant.name, tenant.name))
    path = f"{PODS.path(tenant.name)}?dryRun=All"
    eventually(lambda: marks.gate_names(tenant.plane.request("POST", path, {"metadata": {"name": "a"}, **template()})))
    assert marks.label(tenant.pod("bare", queue=None), labels.QUEUE_NAME) == "default"
    tenant.job("parent", template={"metadata": {"labels": {labels.QUEUE_NAME: "main"}}, **template()})
    [child] = tenant.wait_pods("parent")
    assert not marks.gate_names(child) and not marks.label(child, marks.MANAGED)
    tenant.wait_used(2)


def test_a_job_that_an_unmanaged_pod_owns_is_queued(tenant):
    tenant.queue(cpu=1)
    launcher = tenant.pod("launcher", queue=None)
    assert not marks.gate_names(launcher)
    job = tenant.job_manifest("launched")
    job["metadata"]["ownerReferences"] = controlled_by(launcher)
    tenant.create(job)
    tenant.wait_running("launched")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {marks.MANAGED: "false"}}, 'must be \\"true\\"'),
        ({"labels": {marks.GROUP_NAME: "g"}}, "pod-group-total-count]: required"),
        ({"annotations": {marks.TOTAL_COUNT: "2"}}, "pod-group-name]: required"),
        ({"annotations": {marks.GROUP_NAME: "g", marks.TOTAL_COUNT: "0"}}, "is not a positive whole number"),
        ({"annotations": {marks.GROUP_NAME: "G/1", marks.TOTAL_COUNT: "1"}}, "pod-group-name]: 'G/1'"),
        ({"spec": {"nodeName": "node"}}, "spec.nodeName: a Pod that waits"),
    ],
)
def test_an_invalid_pod_is_refused(tenant, options, message):
    assert message in refusal(tenant.pod, "bad", **options)


def test_a_user_cannot_start_a_pod_or_take_it_out_of_our_sight(tenant):
    tenant.queue(cpu=1)
    tenant.pod("running")
    tenant.pod("unmanaged", queue=None)
    tenant.wait_pod_states(started="running unmanaged")
    tenant.member("waiting", total=1, annotations={marks.RETRIABLE: "false"})
    for name, patch, message in [
        ("waiting", {"spec": {"schedulingGates": None}}, "is removed when the Pod is admitted"),
        ("waiting", {"metadata": {"annotations": {names.ADMISSION: "{}"}}}, "only Tidegate"),
        ("waiting", {"metadata": {"labels": {marks.GROUP_NAME: "other"}}}, "cannot be changed"),
        ("waiting", {"metadata": {"annotations": {marks.TOTAL_COUNT: "2"}}}, "cannot be changed"),
        ("waiting", {"metadata": {"annotations": {marks.RETRIABLE: None}}}, "once it is false"),
        ("running", {"metadata": {"labels": {marks.MANAGED: None}}}, "managed]: must be"),
        ("running", {"metadata": {"labels": {labels.QUEUE_NAME: "other"}}}, "only while the job is suspended"),
        ("unmanaged", {"metadata": {"labels": {marks.MANAGED: "true"}}}, "only when it is created"),
    ]:
        assert message in refusal(tenant.patch, PODS, name, patch)

    copy = tenant.pod("copy", annotations=tenant.get(PODS, "running")["metadata"]["annotations"])
    assert marks.gate_names(copy) and not marks.annotation(copy, names.ADMISSION)
    eventually_equal(tenant.counts, (2, 1))


def test_a_running_pod_can_be_resized_only_within_its_quota(tenant):
    def resize(cpu):
        patch = [{"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": cpu}]
        tenant.patch(PODS, "a", patch, "resize")

    tenant.queue(cpu=9)
    tenant.pod("a", cpu=2)
    tenant.wait_pod_states(started="a")
    assert "beyond its quota" in refusal(resize, "3")
    resize("1")
    resize("2")
    tenant.wait_pod_states(started="a")
