"""A Job without `completions` fails, and its owner with it, if and only if a stop took a pod that it had let run."""

from types import SimpleNamespace

import pytest

from tests.adapters.kubernetes.kinds.batch.test_decided_jobs import redis_stalled, wait_job_condition
from tests.adapters.kubernetes.kinds.batch.test_work_queues import (
    JOB_SETS,
    PATIENT,
    assert_cut_short,
    end,
    end_when_told,
    last_workers,
    preempt,
)
from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import component
from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import PREEMPTING, assert_holds_quota, started
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes.elastic_jobs import ELASTIC, scale, wait_released
from tests.support.kubernetes.job_kinds import CUSTOM, conditions, controlled_by, manifest, replicated_job, template
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.batch.job import BatchJob
from tidegate.adapters.kubernetes.kinds.batch.workers import Workers
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import JOBS, dig
from tidegate.adapters.kubernetes.kube.signer import Signer

BY_THE_TEST = {"managedBy": "example.com/test"}
DECIDED = conditions("SuccessCriteriaMet")


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ({"succeeded": 1, "active": 2}, {"succeeded": 1}, "Failed"),
        ({"succeeded": 1, "active": 2}, {"succeeded": 2, "uncountedTerminatedPods": {"succeeded": ["a"]}}, "Succeeded"),
        ({"succeeded": 1, "active": 2}, {"succeeded": 2, "failed": 1}, "Succeeded"),
        ({"succeeded": 1, "failed": 4, "active": 2}, {"succeeded": 2, "failed": 4}, "Failed"),
        ({"succeeded": 1, "active": 1}, {"succeeded": 2}, "Succeeded"),  # One pod was never made.
        ({"succeeded": 3, "active": 2}, {"succeeded": 4}, "Failed"),  # Its parallelism was lowered.
        ({"succeeded": 1, "active": 1, "terminating": 1}, {"succeeded": 1, "failed": 1}, "Failed"),
        ({"active": 1}, {"succeeded": 1}, "Failed"),  # Its status may be behind.
        ({"active": 3}, {"succeeded": 2, "failed": 1}, "Succeeded"),
        (None, {"succeeded": 2, "failed": 1}, "Failed"),
        (None, {"succeeded": 3}, "Succeeded"),
    ],
)
def test_the_outcome_after_a_suspension(before, after, outcome):
    cluster = SimpleNamespace(signer=Signer())
    cluster.signer.use(b"key")

    def job(status, generation, annotations, suspend, **metadata):
        spec = {"parallelism": 3, "suspend": suspend}
        obj = manifest(JOBS, "job", spec, uid="uid", generation=generation, annotations=annotations, **metadata)
        return BatchJob(cluster, JOBS, obj | {"status": status}, "")

    noted = {names.WORKERS: Workers(job(before, 1, {}, False)).tally()} if before else {}
    assert job(after | DECIDED, 2, noted, True).ending().outcome == outcome
    assert job(after | DECIDED, 1, noted, False).ending().outcome == "Succeeded"
    assert job(after | DECIDED, 2, noted, False, deletionTimestamp="2026-01-01T00:00:00Z").ending().outcome == outcome
    if noted:  # Resumed since.
        assert job(after | DECIDED, 3, noted, False).ending().outcome == outcome


def last_worker_and_two_gated_pods(tenant):
    """The seat of the first to succeed goes to a gated pod, which does not get ready."""
    tenant.queue(cpu=1, preemption=PREEMPTING)
    tenant.job("job", annotations=ELASTIC, parallelism=1, pod=PATIENT)
    wait_released(tenant, "job", 1)
    scale(tenant, "job", 4)
    first, _ = wait_released(tenant, "job", 1, 3)
    end(tenant, first)
    tenant.wait_field(JOBS, "job", "status.succeeded", 1)
    return wait_released(tenant, "job", 1, 2)[0]


def test_an_elastic_one_drains_its_released_pods_and_loses_nothing_with_its_gated_ones(tenant):
    last = last_worker_and_two_gated_pods(tenant)
    tenant.job("next", labels=tenant.priority_label(9))
    tenant.wait_event("Draining")
    with tenant.outage():
        end(tenant, last)
    tenant.wait_running("next")
    assert tenant.record("job")["outcome"] == "Succeeded"


def test_an_elastic_one_fails_with_a_released_pod(tenant):
    last_worker_and_two_gated_pods(tenant)
    tenant.set_active(tenant.workload_name("job"), False)
    assert "1 of its 2 pods" in tenant.wait_condition("job", "Finished", reason="WorkersStopped")["message"]


def test_an_elastic_one_runs_its_gated_pods_although_its_parallelism_is_lowered(tenant):
    last = last_worker_and_two_gated_pods(tenant)
    scale(tenant, "job", 1)
    for gated in (1, 0):
        tenant.wait_condition("job", "PodsReady", status="False")
        tenant.schedule(*last)
        tenant.wait_condition("job", "PodsReady")
        end(tenant, last)
        last, _ = wait_released(tenant, "job", 1, gated)
    end(tenant, last)
    tenant.wait_condition("job", "Finished", reason="Succeeded")


def job_set_with_child(tenant, **options):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    stage = replicated_job("a", parallelism=3)
    stage["template"]["spec"]["template"]["spec"] |= PATIENT
    job_set = started(tenant, "JobSet", {"replicatedJobs": [stage]})
    spec = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]
    tenant.add(JOBS, "child", spec | options, queue=None, ownerReferences=controlled_by(job_set))
    return workload_of(job_set)


def report(tenant, **status):
    tenant.patch(JOBS, "child", {"status": status}, "status")


def wait_tallied(tenant):
    eventually(lambda: dig(tenant.get(JOBS, "child"), "metadata", "annotations", names.WORKERS))


def test_its_owner_is_stopped_for_good_and_holds_quota_for_its_pods_also_in_an_emptied_redis(tenant):
    workload = job_set_with_child(tenant)
    workers = last_workers(tenant, "child")
    tenant.job("next", cpu=3)
    tenant.patch(JOBS, "child", {"spec": {"suspend": True}})
    tenant.wait_event("WorkersStopped", "1 of its 3 pods")
    assert tenant.get(JOB_SETS, "job")["spec"]["suspend"]
    tenant.delete(JOBS, "child")
    with down_and_emptied(tenant.installed):
        pass
    assert_holds_quota(tenant, workload)
    end_when_told(tenant, workers)
    tenant.wait_running("next")
    assert_cut_short(tenant, workload)


@pytest.mark.parametrize("succeeded", [1, 3])
def test_its_owner_does_not_start_again_before_its_status_shows_what_the_stop_did(tenant, succeeded):
    workload = job_set_with_child(tenant, **BY_THE_TEST)
    report(tenant, active=3)
    preempt(tenant)
    tenant.wait_field(JOBS, "child", "spec.suspend", True)
    tenant.finish("next")
    eventually_equal(
        lambda: [tenant.record_named(workload).get(each) for each in ("state", "attempt")], ["Admitted", 2]
    )
    tenant.job("later", queue="nowhere")
    tenant.wait_condition("later", "QuotaReserved", "False")
    assert tenant.get(JOB_SETS, "job")["spec"]["suspend"]
    report(tenant, active=0, succeeded=succeeded, **DECIDED)
    if succeeded == 1:
        assert_cut_short(tenant, workload)
    tenant.wait_field(JOB_SETS, "job", "spec.suspend", succeeded == 1)


def test_its_owner_fails_although_the_family_is_deleted_before_the_next_step(tenant):
    workload = job_set_with_child(tenant, **BY_THE_TEST)
    report(tenant, active=2, succeeded=1)
    wait_tallied(tenant)
    tenant.job("sequel", annotations={"tidegate/after": workload})
    tenant.wait_state("sequel", "Pending")
    with redis_stalled(tenant):
        tenant.patch(JOBS, "child", {"spec": {"suspend": True}})
        report(tenant, active=0, **DECIDED)
        tenant.patch(JOB_SETS, "job", {"status": conditions("Completed")}, "status")
        tenant.delete(JOB_SETS, "job")
    tenant.wait_event("DependencyFailed")
    assert tenant.record_named(workload).get("outcome") != "Succeeded"


def test_a_late_suspension_does_not_fail_one_whose_last_worker_had_failed(tenant):
    workload = job_set_with_child(tenant)
    failing, other = last_workers(tenant, "child")
    tenant.phase(failing, "Failed")
    tenant.phase(other, "Succeeded")
    wait_job_condition(tenant, "Complete", job="child")
    wait_tallied(tenant)
    tenant.patch(JOBS, "child", {"spec": {"suspend": True}})
    tenant.patch(JOB_SETS, "job", {"status": conditions("Completed")}, "status")
    tenant.wait_workload_condition(workload, "Finished", reason="Succeeded")


def test_an_app_wrapper_runs_again_once_its_operator_has_deleted_such_a_child(tenant):
    tenant.queue(cpu=3)
    spec, wrappers = {"parallelism": 3, "template": template(), **BY_THE_TEST}, CUSTOM["AppWrapper"]
    wrapper = tenant.add(wrappers, "job", {"components": [component(JOBS, spec)]})
    tenant.wait_field(wrappers, "job", "spec.suspend", False)
    tenant.add(JOBS, "child", spec, queue=None, ownerReferences=controlled_by(wrapper))
    report(tenant, active=2, succeeded=1)
    tenant.set_active(workload_of(wrapper), False)
    tenant.wait_field(JOBS, "child", "spec.suspend", True)
    report(tenant, active=0, **DECIDED)
    tenant.set_active(workload_of(wrapper), True)
    tenant.delete(JOBS, "child")
    tenant.wait_field(wrappers, "job", "spec.suspend", False)
