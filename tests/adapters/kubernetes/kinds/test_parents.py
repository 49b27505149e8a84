"""A job that comes after another gets that very job's true end, however it is deleted."""

import time

import pytest

from tests.adapters.kubernetes.kinds.batch.test_decided_jobs import redis_stalled, run_pods, wait_job_condition
from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import (
    MPI_JOBS,
    SLOW,
    run_pod,
    started,
    wait_terminating,
)
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes.job_kinds import conditions, replica_specs, template
from tests.support.kubernetes.tenant import QUEUE, deleting
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods.pod import RETRIABLE
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import time_ms
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, WORKLOADS, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import condition

STARTED, WAITS = "started", "waits"
LONG_AGO = "2020-01-01T00:00:00Z"


def follow(tenant, parent, name=None, annotation="tidegate/after"):
    name = name or f"after-{parent}"
    tenant.job(name, cpu=0, annotations={annotation: parent})
    eventually(lambda: tenant.record(name))
    return name


def fate(tenant, name):
    return STARTED if name in tenant.running() else tenant.record(name).get("message", WAITS)


def wait_fates(tenant, expected):
    eventually_equal(lambda: {name: fate(tenant, name) for name in expected}, expected)


def deleted(parent):
    return f"{parent} was deleted before it finished"


def wait_kept(tenant, resource, name, is_kept=True):
    tenant.wait_field(resource, name, "metadata.finalizers", [names.OUTCOME_FINALIZER] if is_kept else None)


def hand_made(tenant, name):
    spec = {"queueName": QUEUE, "podSets": [{"name": "main", "count": 1, "template": template()}]}
    tenant.add(WORKLOADS, name, spec, queue=None)
    tenant.wait_workload_condition(name, "Admitted")


def wait_past(timestamp):
    """Kubernetes' times are in whole seconds."""
    eventually(lambda: 1000 * time.time() > time_ms(timestamp) + 1000)


def test_deleting_a_parent_of_any_kind_fails_its_dependents_and_starts_those_that_take_any_end(tenant):
    tenant.queue(cpu=9)
    for name, queue in {"waiting": "none", "running": QUEUE, "foreground": QUEUE, "unlabelled": "none"}.items():
        tenant.job(name, queue=queue)
    tenant.pod("pod")
    tenant.member("member", total=1)
    hand_made(tenant, "made")
    parents = "waiting", "running", "foreground", "unlabelled", "pod", "group", "made"
    expected = {follow(tenant, each): deleted(each) for each in parents}
    expected[follow(tenant, ",".join(parents), "cleanup", "tidegate/after-any")] = STARTED
    tenant.wait_pods("running")
    for resource, name in ((JOBS, "waiting"), (JOBS, "running"), (PODS, "pod"), (PODS, "member"), (WORKLOADS, "made")):
        tenant.delete(resource, name)
    tenant.delete(JOBS, "foreground", "Foreground")
    tenant.patch(JOBS, "unlabelled", {"metadata": {"labels": {labels.QUEUE_NAME: None}}})
    wait_fates(tenant, expected)
    wait_kept(tenant, JOBS, "unlabelled", False)
    tenant.wait_event("DependencyFailed", deleted("running"))
    assert not any(map(deleting, tenant.list(JOBS) + tenant.list(WORKLOADS)))


def test_a_waiting_group_whose_pods_are_deleted_one_by_one_has_been_deleted(tenant):
    tenant.queue()
    for name in "ab":
        tenant.member(name, total=2)
    eventually(lambda: tenant.record_named("group"))
    child = follow(tenant, "group")
    tenant.delete(PODS, "b")
    eventually_equal(lambda: tenant.record_named("group"), {})
    assert fate(tenant, child) == WAITS, "the Pod may be replaced"
    tenant.delete(PODS, "a")
    wait_fates(tenant, {child: deleted("group")})


def test_a_job_that_is_made_after_its_parents_deletion_waits_for_the_next_of_that_name(tenant):
    tenant.queue(cpu=2)
    tenant.job("job", pod=SLOW)
    [pod] = run_pods(tenant, 1)
    follow(tenant, "job", "early")
    follow(tenant, "job", "cleanup", "tidegate/after-any")
    tenant.delete(JOBS, "job")
    eventually(lambda: deleting(tenant.get(PODS, pod)))
    tenant.job("late", cpu=0, annotations={"tidegate/after": "job"})
    tenant.wait_event("Pending", "waiting for a new job")
    assert fate(tenant, "cleanup") == WAITS, "the parent's pod still runs"
    tenant.kill(pod)
    wait_fates(tenant, {"early": deleted("job"), "cleanup": STARTED})
    tenant.wait_state("late", "Pending")
    tenant.job("job")
    tenant.finish("job")
    wait_fates(tenant, {"late": STARTED})


def test_a_job_that_replaces_a_parent_does_not_take_over_its_dependents(tenant):
    tenant.queue(cpu=2)
    tenant.job("job", pod=SLOW)
    [pod] = run_pods(tenant, 1)
    child, cleanup = follow(tenant, "job"), follow(tenant, "job", "cleanup", "tidegate/after-any")
    tenant.delete(JOBS, "job")
    wait_terminating(tenant, pod)
    tenant.job("job")
    tenant.wait_event("Pending", "waiting for the pods of the last job")
    tenant.kill(pod)
    wait_fates(tenant, {child: deleted("job"), cleanup: STARTED, "job": STARTED})


def test_a_job_that_is_held_back_gets_the_end_of_another_parent_that_goes_meanwhile(tenant):
    tenant.queue(cpu=3)
    tenant.job("prepare")
    tenant.job("job", pod=SLOW)
    [pod] = run_pods(tenant, 1)
    follow(tenant, "job", "cleanup", "tidegate/after-any")
    tenant.delete(JOBS, "job")
    wait_terminating(tenant, pod)
    held = tenant.job("job", annotations={"tidegate/after": "prepare"})
    tenant.wait_event("Pending", "waiting for the pods of the last job")
    wait_past(held["metadata"]["creationTimestamp"])
    tenant.finish("prepare")
    tenant.wait_state("prepare", "Finished")
    tenant.delete(JOBS, "prepare")
    eventually_equal(lambda: tenant.get(JOBS, "prepare"), None)
    tenant.kill(pod)
    wait_fates(tenant, {"job": STARTED})
    eventually_equal(lambda: tenant.record_named("prepare"), {})


def test_a_pipeline_that_is_made_again_does_not_wait_for_the_old_pods(tenant):
    tenant.queue(cpu=2)
    tenant.job("job", pod=SLOW)
    [pod] = run_pods(tenant, 1)
    tenant.delete(JOBS, "job")
    wait_terminating(tenant, pod)
    tenant.job("sequel", cpu=0, annotations={"tidegate/after": "job"})
    tenant.wait_event("Pending", "waiting for a new job")
    tenant.job("job")
    wait_fates(tenant, {"job": STARTED})
    tenant.wait_state("sequel", "Pending")
    tenant.kill(pod)


def exit_with(tenant, pod, code, at="2100-01-01T00:00:00Z"):
    exited = {"name": "main", "state": {"terminated": {"exitCode": code, "finishedAt": at}}}
    status = {"phase": "Failed" if code else "Succeeded", "containerStatuses": [exited]}
    tenant.patch(PODS, pod, {"status": status}, "status")


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_group_that_may_not_be_retried_fails_its_dependents_unless_all_its_pods_succeeded(tenant, is_deleted):
    tenant.queue(cpu=2)
    for name in "ab":
        tenant.member(name, total=2, annotations={RETRIABLE: "false"}, spec=SLOW)
    tenant.wait_pod_states(started="a b")
    child = follow(tenant, "group")
    tenant.schedule("b")
    exit_with(tenant, "a", 0, LONG_AGO)
    with tenant.outage():
        for name in "ba" if is_deleted else "":
            tenant.delete(PODS, name)
        exit_with(tenant, "b", 143)
    wait_fates(tenant, {child: deleted("group") if is_deleted else "group ended as Failed"})


def test_a_group_that_has_outlasted_its_record_and_some_of_its_pods_is_not_taken_for_failed(tenant):
    tenant.queue(cpu=4)
    for name, group in zip("abcd", ("group", "group", "bad", "bad"), strict=True):
        tenant.member(name, total=2, group=group, annotations={RETRIABLE: "false"})
    tenant.wait_pod_states(started="a b c d")
    tenant.wait_workload_condition("bad", "Admitted")
    for name in "ab":
        exit_with(tenant, name, 0, LONG_AGO)
    tenant.wait_field(PODS, "b", "metadata.finalizers", None)
    tenant.delete(PODS, "b")
    with down_and_emptied(tenant.installed):
        exit_with(tenant, "c", 0, LONG_AGO)
        exit_with(tenant, "d", 1, LONG_AGO)
    tenant.wait_workload_condition("bad", "Finished", reason="Succeeded")  # As in Kueue.
    wait_fates(tenant, {follow(tenant, "group"): WAITS, follow(tenant, "bad"): "bad ended as Failed"})


def test_a_pod_that_exits_after_its_deletion_has_not_ended_by_itself(tenant):
    tenant.queue()
    tenant.pod("pod", spec=SLOW)
    tenant.wait_pod_states(started="pod")
    tenant.schedule("pod")
    child = follow(tenant, "pod")
    tenant.delete(PODS, "pod")
    tenant.wait_field(PODS, "pod", "metadata.finalizers", None)
    exit_with(tenant, "pod", 0)
    wait_fates(tenant, {child: deleted("pod")})


def test_an_edit_of_a_waiting_jobs_parents_counts_and_keeps_its_place_and_what_has_been_met(tenant):
    tenant.queue(cpu=9)
    for name in ("gone", "prepare"):
        tenant.job(name)
    follow(tenant, "gone,prepaer", "fixed")
    follow(tenant, "prepaer", "removed")
    tenant.job("added", queue="later")
    tenant.pod("pod", annotations={"tidegate/after": "prepaer"})
    sequel = follow(tenant, "fixed")
    seq = tenant.record("fixed")["seq"]
    tenant.finish("gone")
    wait_job_condition(tenant, "Complete", job="gone")
    tenant.delete(JOBS, "gone")
    eventually(lambda: len(tenant.record("fixed")["after"]) == 1)
    for resource, name, parents in (
        (JOBS, "fixed", "gone, prepare"),
        (JOBS, "removed", None),
        (JOBS, "added", "prepare"),
        (PODS, "pod", "prepare"),
    ):
        tenant.patch(resource, name, {"metadata": {"annotations": {"tidegate/after": parents}}})
    tenant.patch(JOBS, "added", {"metadata": {"labels": {labels.QUEUE_NAME: QUEUE}}})
    for name in ("fixed", "added"):
        eventually_equal(lambda name=name: tenant.record(name).get("after"), [{"name": "prepare"}])
    wait_fates(tenant, {"fixed": WAITS, "removed": STARTED, "added": WAITS})
    assert tenant.record("fixed")["seq"] == seq
    eventually_equal(
        lambda: dig(tenant.workload("fixed"), "metadata", "annotations", "tidegate/after"), "gone, prepare"
    )
    tenant.finish("prepare")
    wait_fates(tenant, {"fixed": STARTED, "added": STARTED, sequel: WAITS})
    tenant.wait_field(PODS, "pod", "spec.schedulingGates", None)


@pytest.mark.parametrize("loses_redis", [False, True])
def test_parents_that_go_while_no_adapter_runs_have_their_true_ends(tenant, loses_redis):
    tenant.queue(cpu=9)
    jobs = "good", "bad", "stopped", "dropped"
    for name in (*jobs, "alone"):
        tenant.job(name, backoffLimit=0, pod=SLOW, podReplacementPolicy="Failed")
    hand_made(tenant, "made")
    tenant.pod("pod")
    mpi_job = started(tenant, "MPIJob", replica_specs("mpi", Launcher=1, Worker=1))
    run_pod(tenant, mpi_job)
    for name in (*jobs, "made", "pod", "job"):
        follow(tenant, name)
    for resource, name in (*((JOBS, each) for each in jobs), (WORKLOADS, "made"), (MPI_JOBS, "job")):
        wait_kept(tenant, resource, name)
    wait_kept(tenant, JOBS, "alone", False)
    [stopped] = run_pods(tenant, 1, "stopped")
    tenant.wait_field(PODS, "pod", "spec.schedulingGates", None)
    with down_and_emptied(tenant.installed) if loses_redis else tenant.outage():
        tenant.delete(JOBS, "stopped", "Foreground")
        tenant.delete(JOBS, "dropped")
        for name, phase in (("good", "Succeeded"), ("bad", "Failed")):
            tenant.finish(name, phase=phase)
            wait_job_condition(tenant, "Complete", "Failed", job=name)
            tenant.delete(JOBS, name, "Foreground")  # As the TTL controller does.
        finished = condition("Finished", True, "Succeeded", "", 0)
        shown = tenant.get(WORKLOADS, "made")["status"]["conditions"]
        tenant.patch(WORKLOADS, "made", {"status": {"conditions": [*shown, finished]}}, "status")
        exit_with(tenant, "pod", 0, LONG_AGO)
        tenant.patch(MPI_JOBS, "job", {"status": conditions("Succeeded")}, "status")
        for resource, name in ((WORKLOADS, "made"), (PODS, "pod"), (MPI_JOBS, "job")):
            tenant.delete(resource, name)
        eventually(lambda: deleting(pod := tenant.get(PODS, stopped)) and "finalizers" not in pod["metadata"])
        tenant.phase(stopped, "Succeeded")  # As many programs do on SIGTERM.
        tenant.kill(stopped)
    eventually_equal(lambda: tenant.get(MPI_JOBS, "job"), None)
    with tenant.outage():  # Its worker outlasts the adapter that saw it end.
        eventually(lambda: deleting(tenant.get(PODS, "worker")))
        tenant.kill("worker")
    ends = {"bad": "bad ended as Failed", "stopped": deleted("stopped"), "dropped": deleted("dropped")}
    ends |= dict.fromkeys(("good", "made", "pod", "job"), STARTED)
    wait_fates(tenant, {f"after-{name}": end for name, end in ends.items()})
    eventually(lambda: not any(map(deleting, tenant.list(JOBS) + tenant.list(WORKLOADS) + tenant.list(PODS))))


def test_a_job_that_the_engine_has_yet_to_hear_of_gets_the_end_of_a_parent_that_goes_meanwhile(tenant):
    tenant.queue()
    tenant.job("job")
    tenant.wait_pods("job")
    with redis_stalled(tenant):
        sequel = tenant.job("sequel", annotations={"tidegate/after": "job"})
        wait_past(sequel["metadata"]["creationTimestamp"])
        tenant.finish("job")
        wait_job_condition(tenant, "Complete")
        tenant.delete(JOBS, "job")
    wait_fates(tenant, {"sequel": STARTED})


def test_a_new_log_does_not_give_a_deleted_parents_end_to_a_later_job(tenant):
    tenant.queue(cpu=2)
    tenant.job("job")
    follow(tenant, "job", "old")
    wait_kept(tenant, JOBS, "job")
    tenant.wait_pods("job")
    with redis_stalled(tenant):
        tenant.finish("job")
        wait_job_condition(tenant, "Complete")
        for name in ("old", "job"):
            tenant.delete(JOBS, name)
        wait_past(tenant.get(JOBS, "job")["metadata"]["deletionTimestamp"])
        tenant.job("new", annotations={"tidegate/after": "job"})
        tenant.installed.adapter.kill()
    with down_and_emptied(tenant.installed):
        pass
    eventually_equal(lambda: tenant.get(JOBS, "job"), None)
    tenant.job("job", backoffLimit=0)
    tenant.finish("job", phase="Failed")
    wait_fates(tenant, {"new": "job ended as Failed"})


def test_ends_outlast_the_records_of_both_parent_and_dependent(tenant):
    tenant.queue(cpu=2)
    for name in ("gone", "stays"):
        tenant.job(name)
    tenant.job("held", queue="later", annotations={"tidegate/after": "gone"})
    tenant.wait_state("held", "Pending")
    for name in ("gone", "stays"):
        tenant.finish(name)
        tenant.wait_state(name, "Finished")
    eventually(lambda: dig(tenant.get(JOBS, "held"), "metadata", "annotations", names.PARENTS_MET))
    tenant.delete(JOBS, "gone")
    with down_and_emptied(tenant.installed):
        pass
    tenant.patch(JOBS, "held", {"metadata": {"labels": {labels.QUEUE_NAME: QUEUE}}})
    wait_fates(tenant, {"held": STARTED, follow(tenant, "stays"): STARTED})


@pytest.mark.parametrize("is_prebuilt", [False, True])
def test_a_parent_is_kept_only_while_a_job_waits_for_it(tenant, is_prebuilt):
    tenant.queue()
    if is_prebuilt:
        hand_made(tenant, "parent")
    child = follow(tenant, "parent")
    if is_prebuilt:
        wait_kept(tenant, WORKLOADS, "parent")
        tenant.job("job", labels={labels.PREBUILT_WORKLOAD_NAME: "parent"})
        wait_kept(tenant, WORKLOADS, "parent", False)
    else:
        tenant.job("parent")
        seq = eventually(lambda: tenant.workload("parent") and tenant.record("parent")["seq"])
        tenant.delete(WORKLOADS, tenant.workload_name("parent"))
        eventually(lambda: tenant.record("parent").get("seq", 0) > seq)
    wait_kept(tenant, JOBS, job := "job" if is_prebuilt else "parent")
    assert fate(tenant, child) == WAITS
    tenant.delete(JOBS, child)
    wait_kept(tenant, JOBS, job, False)
