"""A Job without `completions` cannot be resumed once a pod has succeeded, so a preemption waits for its other pods."""

import pytest

from tests.adapters.kubernetes.kinds.batch.test_decided_jobs import run_pods, wait_job_condition
from tests.adapters.kubernetes.kinds.operators.test_spark import APPLICATIONS, start_with_two_executors
from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import (
    PREEMPTING,
    SLOW,
    assert_holds_quota,
    started,
    wait_terminating,
)
from tests.support.kubernetes.job_kinds import CUSTOM, conditions, controlled_by, ray_job, replicated_job
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually_equal
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, EVENTS, JOBS, LOCAL_QUEUES, PODS
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.waiting import timestamp

JOB_SETS, RAY_JOBS = CUSTOM["JobSet"], CUSTOM["RayJob"]
PATIENT = {"terminationGracePeriodSeconds": 600}


def last_workers(tenant, job="job"):
    """Of three, one has found no more work."""
    first, *others = run_pods(tenant, 3, job)
    tenant.phase(first, "Succeeded")
    tenant.wait_field(JOBS, job, "status.succeeded", 1)
    return others


def preempt(tenant):
    tenant.job("next", cpu=3, labels=tenant.priority_label(9))


def draining(tenant, **options):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    tenant.job("job", parallelism=3, pod=PATIENT, **options)
    workers = last_workers(tenant)
    preempt(tenant)
    tenant.wait_event("Draining", "preempted by")
    return workers


def end(tenant, pods, phase="Succeeded"):
    for pod in pods:
        tenant.phase(pod, phase)


def end_when_told(tenant, pods):
    """They exit with 0, as many programs do on SIGTERM."""
    for pod in pods:
        wait_terminating(tenant, pod)
    end(tenant, pods)


def assert_cut_short(tenant, workload):
    finished = tenant.wait_workload_condition(workload, "Finished", reason="WorkersStopped")
    assert "1 of its 3 pods had succeeded" in finished["message"]
    assert tenant.record_named(workload)["outcome"] == "Failed"
    return finished["message"]


def test_a_preempted_one_drains_through_a_restart_of_the_adapter(tenant):
    workers = draining(tenant)
    assert_holds_quota(tenant, tenant.workload_name("job"))
    assert [each["reason"] for each in tenant.list(EVENTS)].count("Draining") == 1
    with tenant.outage():
        pass
    assert_holds_quota(tenant, tenant.workload_name("job"))
    assert {pod["metadata"]["name"] for pod in tenant.pods("job")} == set(workers)
    end(tenant, workers)
    tenant.wait_running("next")
    assert tenant.record("job")["outcome"] == "Succeeded"


@pytest.mark.parametrize("left_s", [0, 2])
def test_its_grace_period_counts_against_the_wait_and_what_needs_its_success_never_starts(tenant, left_s):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    tenant.job("job", parallelism=3, pod={"terminationGracePeriodSeconds": 3600 - left_s})
    workers = last_workers(tenant)
    tenant.job("sequel", cpu=3, annotations={"tidegate/after": "job"})
    tenant.wait_state("sequel", "Pending")
    preempt(tenant)
    end_when_told(tenant, workers)
    assert "preempted by" in assert_cut_short(tenant, tenant.workload_name("job"))
    tenant.wait_event("DependencyFailed")
    tenant.wait_running("next")


@pytest.mark.parametrize("stop", ["deactivation", "cancel", LOCAL_QUEUES.kind, CLUSTER_QUEUES.kind])
def test_a_stop_that_a_person_asks_for_ends_the_wait(tenant, cli, stop):
    workers, drain = draining(tenant), {"spec": {"stopPolicy": "HoldAndDrain"}}
    if stop == "deactivation":
        tenant.set_active(tenant.workload_name("job"), False)
    elif stop == "cancel":
        cli.run("cancel", "job", "-n", tenant.name)
    else:
        tenant.patch(*((LOCAL_QUEUES, "main") if stop == LOCAL_QUEUES.kind else (CLUSTER_QUEUES, tenant.name)), drain)
    end_when_told(tenant, workers)
    eventually_equal(lambda: tenant.record("job").get("outcome"), "Cancelled" if stop == "cancel" else "Failed")


@pytest.mark.parametrize("by", ["deactivation", "its own switch"])
def test_a_stop_that_is_no_preemption_does_not_wait(tenant, by):
    tenant.queue(cpu=3)
    tenant.job("job", parallelism=3, pod=PATIENT)
    workers = last_workers(tenant)
    if by == "deactivation":
        tenant.set_active(tenant.workload_name("job"), False)
    else:
        tenant.patch(JOBS, "job", {"spec": {"suspend": True}})
    end_when_told(tenant, workers)
    assert_cut_short(tenant, tenant.workload_name("job"))


def test_workers_that_exit_with_0_when_they_are_stopped_run_again(tenant):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    tenant.job("job", parallelism=3, pod=PATIENT, podReplacementPolicy="Failed")
    workers = run_pods(tenant, 3)
    preempt(tenant)
    end_when_told(tenant, workers)
    tenant.finish("next")
    tenant.wait_pods("job", 3)


def test_a_first_success_that_is_counted_after_the_suspension_fails_it(tenant):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    tenant.job("job", parallelism=3, pod=SLOW, podReplacementPolicy="Failed")
    first, *others = run_pods(tenant, 3)
    tenant.delete(PODS, first)  # Its Job goes on counting a pod that it has not deleted itself.
    tenant.wait_pods("job", 2)
    preempt(tenant)
    end_when_told(tenant, others)
    end(tenant, [first])
    assert_cut_short(tenant, tenant.workload_name("job"))
    wait_job_condition(tenant, "Complete")


def test_it_is_ready_while_any_of_its_last_workers_is(tenant):
    tenant.queue(cpu=3)
    tenant.job("job", parallelism=3)
    one, other = last_workers(tenant)
    for pod in (one, other):
        tenant.phase(pod, "Running", ready=False)
    tenant.wait_condition("job", "PodsReady", "False")
    tenant.phase(one, "Running", ready=True)
    tenant.wait_condition("job", "PodsReady")


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_job_set_waits_for_such_a_child_and_fails_with_it(tenant, is_stopped):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    stage = replicated_job("a", parallelism=3)
    stage["template"]["spec"]["template"]["spec"] |= PATIENT
    job_set = started(tenant, "JobSet", {"replicatedJobs": [stage]})
    spec, workload = job_set["spec"]["replicatedJobs"][0]["template"]["spec"], workload_of(job_set)
    tenant.add(JOBS, "child", spec, queue=None, ownerReferences=controlled_by(job_set))
    workers = last_workers(tenant, "child")
    preempt(tenant)
    tenant.wait_event("Draining")
    if is_stopped:
        tenant.set_active(workload, False)
    (end_when_told if is_stopped else end)(tenant, workers)
    wait_job_condition(tenant, "Complete", job="child")
    tenant.patch(JOB_SETS, "job", {"status": conditions("Completed")}, "status")
    tenant.wait_running("next")
    if is_stopped:
        assert_cut_short(tenant, workload)
    else:
        eventually_equal(lambda: tenant.record_named(workload).get("outcome"), "Succeeded")


def test_a_time_limit_comes_before_the_end_of_the_wait(tenant):
    draining(tenant, labels={labels.MAX_EXEC_TIME: "900"})
    assert f"until {timestamp(tenant.record('job')['admittedAt'] + 900_000)}" in tenant.events("job")["Draining"]


def test_a_ray_job_whose_program_has_ended_is_not_run_again(tenant):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    workload = workload_of(started(tenant, "RayJob", ray_job(submissionMode="HTTPMode")))
    status = {"jobDeploymentStatus": "Running", "jobStatus": "SUCCEEDED", "rayClusterStatus": {"state": "ready"}}
    tenant.patch(RAY_JOBS, "job", {"status": status}, "status")
    tenant.wait_workload_condition(workload, "PodsReady")
    preempt(tenant)
    tenant.wait_event("Draining")
    assert not tenant.get(RAY_JOBS, "job")["spec"]["suspend"]
    tenant.patch(RAY_JOBS, "job", {"status": {"jobDeploymentStatus": "Complete"}}, "status")
    tenant.wait_running("next")
    assert tenant.record_named(workload)["outcome"] == "Succeeded"


def test_nor_is_a_spark_application_whose_driver_has_ended(tenant):
    workload = workload_of(start_with_two_executors(tenant)[0])
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"preemption": PREEMPTING}})
    tenant.patch(APPLICATIONS, "pi", {"status": {"executorState": dict.fromkeys("ab", "RUNNING")}}, "status")
    tenant.wait_workload_condition(workload, "PodsReady")
    tenant.patch(APPLICATIONS, "pi", {"status": {"applicationState": {"state": "SUCCEEDING"}}}, "status")
    tenant.wait_workload_condition(workload, "PodsReady", "False")
    preempt(tenant)
    tenant.wait_event("Draining", "its driver has ended")
    assert not tenant.get(APPLICATIONS, "pi")["spec"]["suspend"]
