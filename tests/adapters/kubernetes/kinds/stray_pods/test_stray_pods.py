"""Pods that have left their job, or only look like its own: none runs uncharged, and none holds quota for ever."""

import pytest

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import component
from tests.adapters.kubernetes.kinds.operators.test_ray_guests import add_default_queue
from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import PREEMPTING, SLOW, started
from tests.adapters.kubernetes.kinds.test_children import job_under, keep
from tests.support.kubernetes import kuberay
from tests.support.kubernetes.elastic_jobs import ELASTIC
from tests.support.kubernetes.job_kinds import (
    CUSTOM,
    controlled_by,
    manifest,
    ray_job,
    replicated_job,
    replicated_pods,
    template,
)
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.kubernetes.tenant import QUEUE, deleting
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import FRAMEWORK
from tidegate.adapters.kubernetes.kinds.pods.pod import SUSPENDING_PARENT
from tidegate.adapters.kubernetes.kinds.topology import JOB_INDEX
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, JOBS, PODS, STATEFUL_SETS
from tidegate.engine.model.basics import labels

JOB_SETS, APP_WRAPPERS = CUSTOM["JobSet"], CUSTOM["AppWrapper"]
NOT_DEBUGGED = {"key": "debug", "operator": "DoesNotExist"}


def selecting(*expressions):
    selector = {"matchLabels": {"app": "a"}, "matchExpressions": list(expressions)}
    pods = template() | {"metadata": {"labels": {"app": "a", JOB_INDEX: "x"}}}
    return {"manualSelector": True, "selector": selector, "template": pods}


def pod_names(tenant, selector):
    return {pod["metadata"]["name"] for pod in tenant.list(PODS, selector) if not deleting(pod)}


def test_a_selector_that_an_added_label_would_break_is_refused(tenant):
    tenant.queue(cpu=0)
    unsafe = [
        NOT_DEBUGGED,
        {"key": "debug", "operator": "NotIn", "values": ["1"]},
        {"key": JOB_INDEX, "operator": "In", "values": ["x"]},
    ]
    for spec in map(selecting, unsafe):
        job_set = {"replicatedJobs": [replicated_job("a", **spec)]}
        assert "spec.selector: cannot use" in refusal(tenant.add, JOBS, "a", spec)
        assert "spec.replicatedJobs[0].template.spec.selector" in refusal(tenant.add, JOB_SETS, "a", job_set)
        for wrapped in (component(JOBS, spec), component(JOB_SETS, job_set)):
            assert "selector: cannot use" in refusal(tenant.add, APP_WRAPPERS, "a", {"components": [wrapped]})
    tenant.add(JOBS, "unqueued", selecting(NOT_DEBUGGED) | {"suspend": True}, queue=None)
    joining = {"metadata": {"labels": {labels.QUEUE_NAME: QUEUE}}}
    assert "spec.selector: cannot use" in refusal(tenant.patch, JOBS, "unqueued", joining)
    tenant.add(JOBS, "positive", selecting({"key": "app", "operator": "Exists"}))
    counted_by_pod = replicated_pods(0)
    counted_by_pod["selector"]["matchExpressions"] = [NOT_DEBUGGED]
    tenant.add(DEPLOYMENTS, "web", counted_by_pod)


def test_a_pod_that_its_job_has_let_go_of_and_replaced_is_deleted(tenant):
    tenant.queue(cpu=1)
    tenant.unreviewed("POST", JOBS.path(tenant.name), manifest(JOBS, "a", selecting(NOT_DEBUGGED) | {"suspend": True}))
    [first] = eventually(lambda: pod_names(tenant, "app=a"))
    tenant.patch(JOBS, "a", {"metadata": {"labels": {"team": "a"}}})  # It can still be edited.
    tenant.schedule(first)
    tenant.patch(PODS, first, {"metadata": {"labels": {"debug": "1"}}})
    tenant.wait_field(PODS, first, "metadata.deletionGracePeriodSeconds", 1)
    assert len(pod_names(tenant, "app=a")) == 1
    tenant.wait_event("ExcessPodDeleted", first)


def test_an_orphan_cannot_be_passed_off_as_a_copy(tenant):
    tenant.queue(cpu=1).job("a")
    name = tenant.wait_pods("a")[0]["metadata"]["name"]
    tenant.delete(JOBS, "a", "Orphan")
    eventually(lambda: tenant.get(JOBS, "a") is None)
    for kind in ("ReplicaSet", "DaemonSet"):
        owners = controlled_by({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "heir", "uid": "1"}})
        assert "runs on its job's quota" in refusal(tenant.patch, PODS, name, {"metadata": {"ownerReferences": owners}})


@pytest.mark.parametrize("was_started", [True, False])
def test_a_child_that_a_second_owner_keeps_from_the_garbage_collector_queues(tenant, was_started):
    add_default_queue(tenant.queue(cpu=int(was_started)))
    spec = {"replicatedJobs": [replicated_job("a")]}
    job_set = started(tenant, "JobSet", spec) if was_started else tenant.add(JOB_SETS, "job", spec)
    pods = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]
    child = job_under(tenant, "child", job_set, queue=None, template=pods, suspend=not was_started)
    anchor = tenant.job("anchor", queue="nowhere")
    tenant.create(keep(tenant, child))
    tenant.delete(JOB_SETS, "job")
    # As the garbage collector does, once it has discovered the kind.
    remaining = [controlled_by(anchor)[0] | {"controller": False}]
    tenant.patch(JOBS, "child", {"metadata": {"ownerReferences": remaining}})
    queue = eventually(lambda: tenant.workload("child")["spec"]["queueName"])
    assert queue == QUEUE or not was_started


def test_a_child_that_queues_as_an_elastic_job_does_not_take_its_old_pod_off_its_owners_quota(tenant):
    tenant.queue(cpu=1)
    job_set = started(tenant, "JobSet", {"replicatedJobs": [replicated_job("a", template=template(**SLOW))]})
    spec = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]
    tenant.add(JOBS, "child", spec, queue=None, ownerReferences=controlled_by(job_set), annotations=ELASTIC)
    pod = tenant.wait_pods("child")[0]["metadata"]["name"]
    tenant.schedule(pod)
    tenant.patch(JOBS, "child", {"metadata": {"ownerReferences": None}, "spec": {"parallelism": 0}})
    tenant.delete(JOB_SETS, "job")
    tenant.wait_condition("child", "PodsReady")
    tenant.job("next")
    tenant.wait_condition("next", "QuotaReserved", "False")
    assert tenant.get(PODS, pod)["metadata"]["annotations"][labels.WORKLOAD] == workload_of(job_set)
    tenant.kill(pod)
    tenant.wait_running("child", "next")


def test_a_stateful_set_with_the_mark_of_a_group_cannot_be_given_to_a_wrapper(tenant):
    tenant.queue().let_in("alice")
    wrapper = tenant.add(APP_WRAPPERS, "job", {"components": [component(JOBS, {"template": template()})]})
    spec, owned = replicated_pods(0), {"ownerReferences": controlled_by(wrapper)}
    spec["template"]["metadata"]["annotations"] = {SUSPENDING_PARENT: FRAMEWORK}
    tenant.add(STATEFUL_SETS, "given", spec)
    given = tenant.patch(STATEFUL_SETS, "given", {"metadata": owned}, user="alice")
    made = tenant.create(manifest(STATEFUL_SETS, "made", spec, **owned), STATEFUL_SETS, "alice")
    assert [each["metadata"]["ownerReferences"][0]["controller"] for each in (given, made)] == [False, False]


def without_charge(marks):
    """As Kueue writes them."""
    return marks | {"annotations": {labels.WORKLOAD: marks["annotations"][labels.WORKLOAD]}}


def add_copy(tenant, marks, **pod):
    """A Deployment that is not queued. Returns the name of its pod."""
    spec = replicated_pods(1)
    spec["template"]["metadata"]["labels"] |= {key: value for key, value in marks["labels"].items() if "kueue" in key}
    spec["template"]["metadata"]["annotations"] = marks["annotations"]
    spec["template"]["spec"] |= pod
    tenant.add(DEPLOYMENTS, "copy", spec, queue=None)
    [name] = eventually(lambda: pod_names(tenant, "app=web"))
    return name


@pytest.mark.parametrize("cause", ["preempted", "deleted"])
def test_a_deployment_that_copies_a_jobs_marks_is_neither_waited_for_nor_harmed(tenant, cause):
    tenant.queue(preemption=PREEMPTING).job("first")
    copy = add_copy(tenant, without_charge(tenant.wait_pods("first")[0]["metadata"]))
    tenant.job("next", labels=tenant.priority_label(9) if cause == "preempted" else {})
    if cause == "deleted":
        tenant.delete(JOBS, "first")
    tenant.wait_running("next")
    assert pod_names(tenant, "app=web") == {copy}


def test_a_submitter_that_outlasts_its_ray_job_is_suspended(tenant):
    tenant.queue(cpu=4)
    job = started(tenant, "RayJob", ray_job(submitterPodTemplate=template()))
    tenant.create(kuberay.submitter_job(job))
    tenant.wait_pods("job")
    tenant.job("next")
    tenant.wait_condition("next", "QuotaReserved", "False")
    tenant.patch(CUSTOM["RayJob"], "job", {"status": {"jobDeploymentStatus": "Failed"}}, "status")
    tenant.wait_running("next")
    tenant.wait_workload_condition(workload_of(job), "Finished", reason="Failed")


def test_the_gated_pods_of_an_orphaned_job_are_deleted_and_the_others_run_on(tenant):
    tenant.queue(cpu=1).job("elastic", annotations={labels.ELASTIC_JOB: "true"}, parallelism=1, completions=9)
    [running] = eventually(lambda: [pod for pod in tenant.pods("elastic") if not pod["spec"].get("schedulingGates")])
    tenant.patch(JOBS, "elastic", {"spec": {"parallelism": 2}})
    tenant.wait_pods("elastic", 2)
    tenant.delete(JOBS, "elastic", "Orphan")
    tenant.job("next")
    eventually(lambda: [pod["metadata"]["uid"] for pod in tenant.pods("elastic")] == [running["metadata"]["uid"]])
    assert "next" not in tenant.running()
    tenant.set_pod(running, "Succeeded")
    tenant.wait_running("next")
