"""Pod groups on the real control plane. The group of each test is named `group`, and so is its Workload."""

from tests.support.kubernetes.job_kinds import template
from tests.support.kubernetes.kinds_tenant import refusal
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube.resources import NAMESPACES, PODS, WORKLOADS, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.events import Ungated
from tidegate.engine.store.store import Store
from tools.kubernetes import sample_manifests as samples


def start_pair(tenant, **options):
    tenant.member("a", total=2, **options)
    tenant.member("b", total=2, **options)
    tenant.wait_pod_states(started="a b")
    tenant.wait_workload_condition("group", "Admitted")


def test_the_removal_of_gates_is_reported(tenant):
    def reported():
        log = Store.open(tenant.installed.redis.url).log
        return [each.fact for each in log.scan() if (each.type, each.workload) == ("Ungated", f"{tenant.name}/group")]

    tenant.queue(cpu=2)
    start_pair(tenant)
    eventually_equal(lambda: reported()[-1:], [Ungated(2, is_group=True)])


def test_a_group_starts_whole_frees_quota_as_it_goes_and_its_name_can_be_used_again(tenant):
    tenant.queue(cpu=3)
    tenant.member("leader", total=3, cpu=2)
    tenant.wait_event("ErrWorkloadCompose", "has 1 of its 3 Pods")
    worker = tenant.member("w1", total=3)
    tenant.member("w2", total=3)
    tenant.wait_counts(pending=1, admitted=0)
    assert (marks.annotation(worker, marks.ROLE_HASH), 2) in tenant.wait_pod_sets("group")
    tenant.wait_pod_states(gated="leader w1 w2")
    metadata = tenant.get(WORKLOADS, "group")["metadata"]
    assert metadata["annotations"][marks.IS_GROUP_WORKLOAD] == "true"
    assert {each["name"] for each in metadata["ownerReferences"]} == {"leader", "w1", "w2"}

    tenant.set_quota(4)
    tenant.wait_pod_states(started="leader w1 w2")
    tenant.phase("leader", "Succeeded")
    tenant.wait_used(2)
    for name in ("w1", "w2"):
        tenant.phase(name, "Succeeded")
    tenant.wait_workload_condition("group", "Finished", reason="Succeeded")
    eventually(lambda: not any("finalizers" in pod["metadata"] for pod in tenant.list(PODS)))

    start_pair(tenant)
    tenant.wait_used(2)
    eventually_equal(lambda: tenant.wait_pod_sets("group"), [(marks.annotation(worker, marks.ROLE_HASH), 2)])


def test_a_failed_pod_keeps_its_quota_for_a_replacement_and_no_more(tenant):
    tenant.queue(cpu=2)
    start_pair(tenant)
    tenant.pod("outsider")
    tenant.phase("a", "Failed")
    tenant.wait_workload_condition("group", "WaitingForReplacementPods", reason="PodsFailed")
    role = marks.annotation(tenant.get(PODS, "a"), marks.ROLE_HASH)
    tenant.member("other-role", total=2, cpu="500m")
    tenant.member("replacement", total=2)
    tenant.wait_pod_states(started="b replacement", gated="outsider other-role")
    tenant.wait_field(PODS, "a", "metadata.finalizers", None)
    tenant.member("surplus", total=2)
    tenant.wait_event("ExcessPodDeleted", ": surplus")
    tenant.wait_pod_states(started="b replacement", gated="outsider other-role")

    tenant.phase("b", "Failed")
    tenant.phase("replacement", "Failed")
    tenant.member("large", total=2, cpu=2, annotations={marks.ROLE_HASH: role})
    tenant.member("small", total=2, cpu="500m", annotations={marks.ROLE_HASH: role})
    tenant.wait_pod_states(gated="outsider other-role large", started="small")
    tenant.wait_counts(pending=1, admitted=1)


def test_quota_that_a_success_gave_back_is_not_used_again_when_that_pod_is_replaced(tenant):
    tenant.queue(cpu=3)
    for name in "abc":
        tenant.member(name, total=3)
    tenant.wait_pod_states(started="a b c")
    for name in "ab":
        tenant.phase(name, "Succeeded")
    tenant.pod("other", cpu=2)
    tenant.wait_pod_states(started="c other")
    for name in "ab":
        tenant.patch(PODS, name, {"metadata": {"finalizers": None}})
        tenant.delete(PODS, name)
        tenant.member(f"{name}-again", total=3)
    tenant.member("surplus", total=3)
    tenant.wait_event("ExcessPodDeleted", "surplus")  # That comes only once there is no Pod left to start.
    tenant.wait_pod_states(started="c other", gated="a-again b-again")

    tenant.phase("c", "Succeeded")
    tenant.wait_counts(pending=1, admitted=1)
    tenant.wait_pod_states(started="other", gated="a-again b-again")
    tenant.phase("other", "Succeeded")
    tenant.wait_pod_states(started="a-again b-again")
    tenant.wait_used(2)


def test_a_group_that_may_not_be_retried_ends_with_its_last_pod(tenant):
    tenant.queue(cpu=2)
    start_pair(tenant, annotations={marks.RETRIABLE: "false"})
    tenant.phase("a", "Failed")
    tenant.phase("b", "Succeeded")
    finished = tenant.wait_workload_condition("group", "Finished", reason="Succeeded")  # As in Kueue.
    assert (finished["message"], tenant.record_named("group")["outcome"]) == ("1 of 2 Pods succeeded", "Failed")
    tenant.wait_used(0)


def test_an_evicted_group_queues_again_for_what_is_left_once_it_is_whole(tenant):
    tenant.queue(cpu=2)
    start_pair(tenant, spec={"terminationGracePeriodSeconds": 3600})
    tenant.phase("a", "Succeeded")
    tenant.schedule("b")
    tenant.wait_used(1)
    tenant.set_active("group", False)
    tenant.wait_pod_states(terminating="b")
    tenant.wait_field(PODS, "b", "metadata.finalizers", None)
    tenant.phase("b", "Succeeded")  # It exits with 0 on SIGTERM, which is no success.
    tenant.kill("b")
    tenant.wait_pod_states()
    tenant.wait_used(0)
    tenant.set_active("group", True)
    tenant.wait_workload_condition("group", "QuotaReserved", "False", "AdmissionGated")

    tenant.member("b-again", total=2)
    tenant.wait_pod_states(started="b-again")
    tenant.wait_used(1)
    tenant.phase("b-again", "Succeeded")
    assert tenant.wait_workload_condition("group", "Finished")["message"] == "2 of 2 Pods succeeded"


def test_the_workload_of_a_group_without_pods_can_be_activated_and_deleted(tenant):
    tenant.queue(cpu=2)
    start_pair(tenant)
    tenant.set_active("group", False)
    tenant.wait_without_owners("group")
    tenant.set_active("group", True)
    tenant.wait_workload_condition("group", "Requeued", reason="Reactivated")
    tenant.delete(WORKLOADS, "group")
    eventually(lambda: not tenant.record_named("group"))
    eventually(lambda: tenant.get(WORKLOADS, "group") is None)


def test_an_evicted_group_stays_inactive_and_keeps_its_place_when_all_its_pods_are_replaced(tenant):
    tenant.queue(cpu=2)
    start_pair(tenant)
    tenant.member("blocker", total=1, cpu=2, group="blocker")
    tenant.member("younger", total=1, cpu=2, group="younger")
    tenant.wait_counts(pending=2, admitted=1)
    tenant.set_active("group", False)
    tenant.wait_pod_states(started="blocker", gated="younger")
    assert not tenant.wait_without_owners("group")["spec"]["active"]
    for name in "ab":
        tenant.member(name, total=2)
    eventually(lambda: len(tenant.get(WORKLOADS, "group")["metadata"].get("ownerReferences", ())) == 2)
    tenant.wait_field(WORKLOADS, "group", "spec.active", False)
    tenant.set_active("group", True)
    tenant.wait_workload_condition("group", "QuotaReserved", "False", "Pending")
    tenant.phase("blocker", "Succeeded")
    tenant.wait_pod_states(started="a b", gated="younger")
    for name in "ab":
        tenant.phase(name, "Succeeded")
    tenant.wait_workload_condition("group", "Finished", reason="Succeeded")


def test_a_group_that_is_no_longer_whole_shows_no_quota(tenant):
    tenant.queue(cpu=2)
    start_pair(tenant)
    tenant.phase("a", "Failed")
    tenant.member("stranger", total=2, cpu=2)
    eventually(lambda: len(tenant.get(WORKLOADS, "group")["metadata"]["ownerReferences"]) == 3)
    for name in "ab":
        tenant.delete(PODS, name)
    tenant.wait_pod_states(gated="stranger")
    tenant.wait_workload_condition("group", "QuotaReserved", "False")
    tenant.wait_used(0)


def test_fast_admission_reserves_for_all_with_the_first_pod_and_serving_never_ends(tenant):
    tenant.queue(cpu=2)
    annotations = {marks.FAST_ADMISSION: "true", marks.SERVING: "true"}
    tenant.member("a", total=2, annotations=annotations)
    tenant.wait_pod_states(started="a")
    tenant.wait_used(2)
    tenant.member("b", total=2, annotations=annotations)
    tenant.wait_pod_states(started="a b")
    for name in "ab":
        tenant.phase(name, "Succeeded")
    tenant.member("c", total=2, annotations=annotations)
    tenant.wait_pod_states(started="c")
    tenant.wait_used(2)


def test_members_that_disagree_are_told_so_and_can_be_deleted(tenant):
    tenant.queue(cpu=2)
    tenant.member("a", total=2)
    tenant.member("b", total=3)
    tenant.wait_event("ErrWorkloadCompose", "two queues or total counts")
    tenant.delete(PODS, "b")
    tenant.wait_pod_states(gated="a")


def hand_made_workload(tenant, name, count):
    spec = {"queueName": "main", "podSets": [{"name": "main", "count": count, "template": template()}]}
    tenant.create(samples.kueue_object("Workload", name, tenant.name, spec=spec))


def test_a_group_does_not_take_another_workloads_name(tenant):
    tenant.queue(cpu=2)
    hand_made_workload(tenant, "group", 1)
    tenant.wait_workload_condition("group", "Admitted")
    tenant.member("a", total=1)
    tenant.wait_event("WorkloadNameConflict")
    tenant.wait_counts(pending=0, admitted=1)
    tenant.wait_pod_states(gated="a")
    tenant.delete(WORKLOADS, "group")
    tenant.wait_pod_states(started="a")


def test_a_group_runs_under_a_prebuilt_workload(tenant):
    tenant.queue(cpu=2)
    annotations = {labels.PREBUILT_WORKLOAD_NAME: "group", marks.ROLE_HASH: "main"}
    tenant.member("a", total=2, annotations=annotations)
    hand_made_workload(tenant, "group", 2)
    tenant.wait_workload_condition("group", "Admitted")
    tenant.member("b", total=2, annotations=annotations)
    tenant.wait_pod_states(started="a b")
    tenant.wait_used(2)


def test_a_running_groups_workload_is_nobodys_prebuilt_one(tenant):
    tenant.queue(cpu=2)
    start_pair(tenant)
    claim = {labels.PREBUILT_WORKLOAD_NAME: "group"}
    tenant.pod("next")
    tenant.job("claimant", annotations=claim)
    tenant.wait_event("Suspended", "belongs to another job")
    tenant.member("extra", total=2, annotations=claim)
    tenant.wait_event("ExcessPodDeleted", "extra")
    parent = {"metadata": {"annotations": {marks.SUSPENDING_PARENT: "statefulset"}}}
    assert "cannot be changed" in refusal(tenant.patch, PODS, "a", parent)
    tenant.wait_pod_states(started="a b", gated="next")
    tenant.wait_counts(pending=1, admitted=1)


def test_deleting_the_workload_deletes_every_member(tenant):
    tenant.queue(cpu=2)
    start_pair(tenant)
    tenant.phase("a", "Succeeded")
    tenant.wait_used(1)
    tenant.delete(WORKLOADS, "group")
    eventually_equal(lambda: tenant.list(PODS), [])
    tenant.wait_used(0)


def test_deleting_the_namespace_leaves_nothing_terminating(tenant):
    tenant.queue(cpu=2)
    start_pair(tenant)
    tenant.phase("a", "Succeeded")
    tenant.phase("b", "Failed")
    tenant.member("incomplete", total=2, group="other")
    tenant.pod("waiting", cpu=9)
    tenant.delete(NAMESPACES, tenant.name)
    eventually(lambda: dig(tenant.get(NAMESPACES, tenant.name), "metadata") is None, timeout_s=120)
    tenant.wait_used(0)
