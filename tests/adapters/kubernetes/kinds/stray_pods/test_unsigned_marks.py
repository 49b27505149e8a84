"""The pods of a job that Kueue started have no signed charge. Quota follows them all the same."""

import contextlib

import pytest

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import component
from tests.adapters.kubernetes.kinds.stray_pods.test_late_pods import (
    BY_AN_UNKNOWN_KIND,
    STOPPED,
    preempt,
    started_wrapper,
)
from tests.adapters.kubernetes.kinds.stray_pods.test_stray_pods import APP_WRAPPERS, add_copy, pod_names, without_charge
from tests.adapters.kubernetes.kinds.test_lost_log import note_on
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied, leave_workload
from tests.support.kubernetes.elastic_jobs import ELASTIC
from tests.support.kubernetes.injector import injecting, sidecar
from tests.support.kubernetes.job_kinds import controlled_by, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.kubernetes.tenant import deleting
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.elasticity import ELASTIC_GATE, SLICE_NAME
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import JOBS, LIMIT_RANGES, PODS
from tidegate.engine.model.basics import labels
from tools.kubernetes.installation import install, uninstall


@contextlib.contextmanager
def under_kueue(tenant):
    with down_and_emptied(tenant.installed):
        uninstall(tenant.plane)
        yield
        install(tenant.plane, tenant.installed.config_path)


def start_as_kueue_does(tenant, *, is_elastic=False, pod=None):
    """The Job `a`, of one pod at a time. Returns that pod."""
    job = tenant.job("a", pod=pod, completions=3, suspend=True, annotations=ELASTIC if is_elastic else {})
    workload, sliced = ("slice", {SLICE_NAME: "slice"}) if is_elastic else (workload_of(job), {})
    leave_workload(tenant, workload, controlled_by(job), {"main": 1}, ELASTIC | sliced if is_elastic else {})
    marks = {"labels": {labels.POD_SET: "main"}, "annotations": {labels.WORKLOAD: workload} | sliced}
    gates = {"schedulingGates": [{"name": ELASTIC_GATE}] if is_elastic else None}
    tenant.patch(JOBS, "a", {"spec": {"suspend": False, "template": {"metadata": marks, "spec": gates}}})
    [pod] = tenant.wait_pods("a")
    tenant.patch(PODS, pod["metadata"]["name"], {"spec": {"schedulingGates": None}})
    tenant.schedule(pod["metadata"]["name"])
    return pod


def wait_until_adopted(tenant):
    eventually(lambda: names.ADMISSION in tenant.get(JOBS, "a")["metadata"].get("annotations", {}))


def wait_for_the_next(tenant, pod):
    uid = pod["metadata"]["uid"]
    return eventually(lambda: [each for each in tenant.pods("a") if each["metadata"]["uid"] != uid])[0]


@pytest.mark.parametrize("is_elastic", [False, True])
def test_a_later_pod_that_is_larger_is_created_only_with_quota(tenant, is_elastic):
    tenant.queue(cpu=2)
    with under_kueue(tenant):
        first = start_as_kueue_does(tenant, is_elastic=is_elastic)
    wait_until_adopted(tenant)
    proxy_cpu = "1"
    with injecting(tenant, lambda pod: sidecar(proxy_cpu)(pod)):
        tenant.set_pod(first, "Succeeded")
        second = wait_for_the_next(tenant, first)
        assert "realRequests" in note_on(tenant, JOBS, "a")
        tenant.wait_used(2)
        proxy_cpu = "2"
        tenant.set_pod(second, "Succeeded")
        tenant.wait_event("LargerPods", "so it queues again")
        tenant.wait_used(0)
        assert tenant.pods("a") == []


def test_the_sidecar_of_an_elastic_job_is_charged_when_it_is_adopted(tenant):
    tenant.queue(cpu=2)
    with injecting(tenant, sidecar("1")), under_kueue(tenant):
        start_as_kueue_does(tenant, is_elastic=True)
    tenant.wait_used(2)


def test_its_pods_come_in_a_queue_that_is_over_its_quota_but_wait_while_the_adapter_is_down(tenant):
    """A LimitRange makes them larger than their template, and no larger than their charge."""
    tenant.queue(cpu=0)
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "1"}}]}
    tenant.add(LIMIT_RANGES, "defaults", defaults, queue=None)
    with under_kueue(tenant):
        first = start_as_kueue_does(tenant, pod={"containers": [{"name": "main", "image": "image"}]})
    wait_until_adopted(tenant)
    tenant.set_pod(first, "Succeeded")
    second = wait_for_the_next(tenant, first)
    assert names.LARGER_PODS not in tenant.get(JOBS, "a")["metadata"]["annotations"]
    with tenant.outage():
        tenant.set_pod(second, "Succeeded")
        tenant.wait_event("FailedCreate", "uncharged-pods")
    wait_for_the_next(tenant, second)
    assert (tenant.record("a")["state"], tenant.record("a")["attempt"]) == ("Admitted", 1)


def test_what_an_unknown_controller_makes_after_the_stop_is_refused_or_deleted(tenant):
    def add_pod(name):
        return tenant.pod(name, queue=None, ownerReferences=BY_AN_UNKNOWN_KIND, **without_charge(marks))

    _, marks = started_wrapper(tenant)
    preempt(tenant)
    tenant.wait_running("next")
    assert STOPPED in refusal(add_pod, "refused")
    with tenant.outage():
        tenant.unregister_checks()
        add_pod("missed")
    eventually(lambda: tenant.get(PODS, "missed") is None)


@pytest.mark.parametrize("is_reviewed", [True, False])
def test_a_copy_is_neither_waited_for_nor_harmed(tenant, is_reviewed):
    _, marks = started_wrapper(tenant)
    with contextlib.nullcontext() if is_reviewed else tenant.outage():
        if not is_reviewed:
            tenant.unregister_checks()
        copy = add_copy(tenant, without_charge(marks))
    preempt(tenant)
    tenant.wait_running("next")
    assert not deleting(tenant.get(PODS, copy))
    tenant.delete(PODS, copy)
    eventually(lambda: pod_names(tenant, "app=web") - {copy})


def test_a_job_that_finished_under_kueue_keeps_getting_its_pods(tenant):
    tenant.queue(cpu=0)
    with under_kueue(tenant):
        wrapper = tenant.add(APP_WRAPPERS, "job", {"components": [component(JOBS, {"template": template()})]})
        tenant.patch(APP_WRAPPERS, "job", {"status": {"phase": "Succeeded"}}, "status")
    marks = {"labels": {labels.POD_SET: "job-0"}, "annotations": {labels.WORKLOAD: workload_of(wrapper)}}
    tenant.pod("kept", queue=None, ownerReferences=BY_AN_UNKNOWN_KIND, **marks)
    tenant.job("later", queue="nowhere")  # By its condition, the adapter has had time to see the pod.
    tenant.wait_condition("later", "QuotaReserved", "False")
    assert not deleting(tenant.get(PODS, "kept"))
