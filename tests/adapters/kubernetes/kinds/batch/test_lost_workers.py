"""A Job without `completions` fails, and its owner with it, if and only if a stop took a pod that it had let run."""

import json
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
from tests.support.waiting import eventually_equal
from tidegate.adapters.kubernetes.kinds.batch.job import BatchJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS
from tidegate.adapters.kubernetes.kube.signer import Signer

BY_THE_TEST = {"managedBy": "example.com/test"}
DECIDED = conditions("SuccessCriteriaMet")


def job(status, annotations, suspend, **metadata):
    cluster = SimpleNamespace(signer=Signer())
    cluster.signer.use(b"key")
    obj = manifest(JOBS, "job", {"parallelism": 3, "suspend": suspend}, uid="uid", annotations=annotations, **metadata)
    return BatchJob(cluster, JOBS, obj | {"status": status}, "", count_unbound=lambda uid: 0)


def switched(status, annotations, suspend):
    """The annotations that it has after that write."""
    written = job(status, dict(annotations), suspend).obj
    job(status, annotations, not suspend).note_switch(written)
    return written["metadata"].get("annotations", {})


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
    noted = switched(before, {}, True) if before else {}
    assert job(after | DECIDED, noted, True).ending().outcome == outcome
    assert job(after | DECIDED, {}, False).ending().outcome == "Succeeded"
    if noted:
        resumed = switched(after, noted, False)
        assert job(after | DECIDED, resumed, False).ending().outcome == outcome
        assert job(after | DECIDED, switched(after, resumed, True), True).ending().outcome == outcome


def test_a_suspension_before_its_first_success_is_forgotten_when_it_is_resumed():
    assert switched({}, switched({"active": 3}, {}, True), False) == {}


@pytest.mark.parametrize(("completed_s", "outcome"), [(0, "Succeeded"), (5, "Succeeded"), (6, "Failed")])
def test_a_deletion_is_a_stop_only_if_it_came_first(completed_s, outcome):
    complete = {"type": "Complete", "status": "True", "lastTransitionTime": f"2026-01-01T00:00:0{completed_s}Z"}
    status = {"succeeded": 2, "conditions": [complete]}
    assert job(status, {}, False, deletionTimestamp="2026-01-01T00:00:05Z").ending().outcome == outcome


def test_edits_and_a_late_suspension_that_no_leader_has_followed_are_not_taken_for_a_loss(tenant):
    """Its last pod is never counted, as its `podFailurePolicy` ignores a disruption."""
    disrupted = [{"type": "DisruptionTarget", "status": "True"}]
    tenant.queue(cpu=3)
    tenant.job("job", parallelism=3, podFailurePolicy={"rules": [{"action": "Ignore", "onPodConditions": disrupted}]})
    one, other = last_workers(tenant)
    with redis_stalled(tenant):
        for parallelism in (2, 1):
            scale(tenant, "job", parallelism)
        end(tenant, [one])
        tenant.patch(PODS, other, {"status": {"phase": "Failed", "conditions": disrupted}}, "status")
        wait_job_condition(tenant, "Complete")
        tenant.patch(JOBS, "job", {"spec": {"suspend": True}})
    tenant.wait_condition("job", "Finished", reason="Succeeded")


def last_worker_and_two_gated_pods(tenant):
    """The seat of the first to succeed goes to a gated pod, which gets a node and does not get ready."""
    tenant.queue(cpu=1, preemption=PREEMPTING)
    tenant.job("job", annotations=ELASTIC, parallelism=1, pod=PATIENT)
    wait_released(tenant, "job", 1)
    scale(tenant, "job", 4)
    first, _ = wait_released(tenant, "job", 1, 3)
    end(tenant, first)
    tenant.wait_field(JOBS, "job", "status.succeeded", 1)
    last, _ = wait_released(tenant, "job", 1, 2)
    bind(tenant, *last)
    return last


def test_an_elastic_one_drains_its_released_pods_and_loses_nothing_with_its_gated_ones(tenant):
    last = last_worker_and_two_gated_pods(tenant)
    tenant.job("next", labels=tenant.priority_label(9))
    tenant.wait_event("Draining")
    with tenant.outage():
        end(tenant, last)
    tenant.wait_running("next")
    assert tenant.record("job")["outcome"] == "Succeeded"


def test_an_elastic_one_fails_with_a_released_pod(tenant):
    last = last_worker_and_two_gated_pods(tenant)
    tenant.set_active(tenant.workload_name("job"), False)
    end_when_told(tenant, last)
    assert "1 of its 2 pods" in tenant.wait_condition("job", "Finished", reason="WorkersStopped")["message"]


def test_an_elastic_one_runs_its_gated_pods_although_its_parallelism_is_lowered(tenant):
    last = last_worker_and_two_gated_pods(tenant)
    scale(tenant, "job", 1)
    tenant.wait_condition("job", "PodsReady", "False")
    tenant.phase(*last, "Running", ready=True)
    tenant.wait_condition("job", "PodsReady")
    for gated in (1, 0):
        end(tenant, last)
        last, _ = wait_released(tenant, "job", 1, gated)
    end(tenant, last)
    tenant.wait_condition("job", "Finished", reason="Succeeded")


def job_set_with_child(tenant, beside=None, order="AnyOrder", **options):
    """`beside` is a second stage, on which alone its success rests."""
    tenant.queue(cpu=4 if beside else 3, preemption=PREEMPTING)
    stage = replicated_job("a", parallelism=3)
    stage["template"]["spec"]["template"]["spec"] |= PATIENT
    spec = {"replicatedJobs": [stage]}
    if beside:
        spec = {"replicatedJobs": [stage, beside], "successPolicy": {"targetReplicatedJobs": [beside["name"]]}}
        spec["startupPolicy"] = {"startupPolicyOrder": order}
    job_set = started(tenant, "JobSet", spec)
    spec = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]
    of_the_set = {"ownerReferences": controlled_by(job_set), "labels": {"jobset.sigs.k8s.io/replicatedjob-name": "a"}}
    tenant.add(JOBS, "child", spec | options, queue=None, **of_the_set)
    return workload_of(job_set)


def report(tenant, **status):
    tenant.patch(JOBS, "child", {"status": status}, "status")


def tallied_pods(tenant, name):
    """What a suspension would note. The annotation is a signature, a space and JSON."""
    tried = tenant.plane.request("PATCH", JOBS.path(tenant.name, name) + "?dryRun=All", {"spec": {"suspend": True}})
    return json.loads(tried["metadata"]["annotations"][names.WORKERS].split(" ", 1)[1])["pods"]


def two_without_a_node(tenant, name):
    """The only pod that got a node has done all the work."""
    first, *others = (pod["metadata"]["name"] for pod in tenant.wait_pods(name, 3))
    tenant.schedule(first)
    end(tenant, [first])
    tenant.wait_field(JOBS, name, "status.succeeded", 1)
    eventually_equal(lambda: tallied_pods(tenant, name), 1)
    return others


def bind(tenant, pod):
    """It gets a node and does not start, so its Job's status stays as it is."""
    binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod}, "target": {"name": "node"}}
    tenant.plane.request("POST", PODS.path(tenant.name, pod, "binding"), binding)
    name = controller_of(tenant.get(PODS, pod))["name"]
    eventually_equal(lambda: tallied_pods(tenant, name), 2)


def test_pods_without_a_node_neither_delay_a_preemptor_nor_count_as_lost(tenant):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    tenant.job("job", parallelism=3)
    two_without_a_node(tenant, "job")
    preempt(tenant)
    tenant.wait_running("next")
    tenant.wait_condition("job", "Finished", reason="Succeeded")


def test_nor_do_those_of_a_child(tenant):
    workload = job_set_with_child(tenant)
    two_without_a_node(tenant, "child")
    preempt(tenant)
    wait_job_condition(tenant, "Complete", job="child")
    tenant.patch(JOB_SETS, "job", {"status": conditions("Completed")}, "status")
    tenant.wait_workload_condition(workload, "Finished", reason="Succeeded")


def test_a_pod_counts_from_when_it_has_a_node(tenant):
    tenant.queue(cpu=3)
    tenant.job("job", parallelism=3)
    bound, _ = two_without_a_node(tenant, "job")
    bind(tenant, bound)
    tenant.patch(JOBS, "job", {"spec": {"suspend": True}})
    end_when_told(tenant, [bound])
    assert "1 of its 2 pods" in tenant.wait_condition("job", "Finished", reason="WorkersStopped")["message"]


def test_its_owner_is_ready_while_one_of_its_last_workers_is(tenant):
    workload = job_set_with_child(tenant)
    worker, _ = two_without_a_node(tenant, "child")
    tenant.schedule(worker)
    tenant.wait_workload_condition(workload, "PodsReady")
    tenant.phase(worker, "Running", ready=False)
    tenant.wait_workload_condition(workload, "PodsReady", "False")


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
    tenant.patch(JOBS, "child", {"spec": {"suspend": True}})
    tenant.patch(JOB_SETS, "job", {"status": conditions("Completed")}, "status")
    tenant.wait_workload_condition(workload, "Finished", reason="Succeeded")


@pytest.mark.parametrize(
    ("needs", "order"),
    [({}, "AnyOrder"), ({}, "InOrder"), ({"dependsOn": [{"name": "a", "status": "Complete"}]}, "AnyOrder")],
)
def test_a_job_set_goes_on_without_a_child_on_which_neither_its_success_nor_a_stage_rests(tenant, needs, order):
    workload = job_set_with_child(tenant, replicated_job("b") | needs, order)
    workers = last_workers(tenant, "child")
    tenant.set_active(workload, False)
    end_when_told(tenant, workers)
    tenant.wait_event("WorkersLost", "1 of its 3 pods")
    if needs or order == "InOrder":
        assert_cut_short(tenant, workload)
        return
    with tenant.outage():  # The next adapter lists the child before its owner.
        pass
    tenant.set_active(workload, True)
    tenant.wait_field(JOB_SETS, "job", "spec.suspend", False)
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
