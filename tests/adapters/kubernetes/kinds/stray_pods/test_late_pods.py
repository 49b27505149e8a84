"""Pods that come with a job's marks after it has stopped: its own do not run, and a copy's are left alone."""

import itertools

import pytest

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import component
from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import PREEMPTING, SLOW, started, wait_terminating
from tests.adapters.kubernetes.kinds.stray_pods.test_stray_pods import APP_WRAPPERS, add_copy, pod_names, without_charge
from tests.support.kubernetes.job_kinds import controlled_by, replica_specs, replicated_pods, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.kubernetes.tenant import deleting
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.start import add_to_template
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, JOBS, PODS

BY_AN_UNKNOWN_KIND = controlled_by({"apiVersion": "other.io/v1", "kind": "Pool", "metadata": {"name": "p", "uid": "1"}})
AT_ONCE = {"gracePeriodSeconds": 0}
STOPPED = "the AppWrapper job, which has stopped"


def started_wrapper(tenant):
    """With the marks that its operator puts on its pods."""
    tenant.queue(preemption=PREEMPTING)
    wrapper = tenant.add(APP_WRAPPERS, "job", {"components": [component(DEPLOYMENTS, replicated_pods(1))]})
    return wrapper, eventually(lambda: tenant.get(APP_WRAPPERS, "job")["spec"]["components"][0]["podSetInfos"][0])


def preempt(tenant):
    tenant.job("later", queue="nowhere")  # By its condition, the adapter has had time to see the pods.
    tenant.wait_condition("later", "QuotaReserved", "False")
    tenant.job("next", labels=tenant.priority_label(9))


@pytest.mark.parametrize("is_signed", [True, False], ids=["our marks", "Kueue's marks"])
def test_a_deployment_that_its_operator_leaves_behind_gets_no_pod_until_its_job_runs_again(tenant, is_signed):
    wrapper, marks = started_wrapper(tenant)
    spec = replicated_pods(1)
    add_to_template(spec["template"], marks if is_signed else without_charge(marks))
    tenant.add(DEPLOYMENTS, "inner", spec, queue=None, ownerReferences=controlled_by(wrapper))
    eventually(lambda: pod_names(tenant, "app=web"))
    preempt(tenant)
    tenant.wait_running("next")
    assert pod_names(tenant, "app=web") == set()
    assert STOPPED in eventually(lambda: true_condition(tenant.get(DEPLOYMENTS, "inner"), "ReplicaFailure"))["message"]
    tenant.finish("next")
    tenant.wait_field(APP_WRAPPERS, "job", "spec.suspend", False)
    tenant.patch(DEPLOYMENTS, "inner", {"spec": {"minReadySeconds": 1}})  # It ends the ReplicaSet's backoff.
    eventually(lambda: pod_names(tenant, "app=web"))


def test_what_an_unknown_controller_makes_for_a_job_that_has_gone_is_refused_or_stopped(tenant):
    def add_pod(name):
        return tenant.pod(name, queue=None, ownerReferences=BY_AN_UNKNOWN_KIND, **marks)

    def add_job(name):
        pods = template() | {"metadata": marks}
        tenant.add(JOBS, name, {"template": pods}, queue=None, ownerReferences=BY_AN_UNKNOWN_KIND)

    wrapper, marks = started_wrapper(tenant)
    add_pod("early")
    add_job("early")
    tenant.wait_pods("early")
    preempt(tenant)
    tenant.wait_running("next")
    assert (tenant.get(PODS, "early"), tenant.pods("early")) == (None, [])
    assert STOPPED in refusal(add_pod, "refused")
    add_job("late")
    tenant.wait_field(JOBS, "late", "spec.suspend", True)

    tenant.delete(APP_WRAPPERS, "job")
    eventually(lambda: not tenant.record_named(workload_of(wrapper)))
    assert STOPPED in refusal(add_pod, "refused")
    with tenant.outage():
        add_pod("missed")
    eventually(lambda: tenant.get(PODS, "missed") is None)


def test_copies_of_a_wrappers_marks_are_neither_waited_for_nor_harmed(tenant):
    _, marks = started_wrapper(tenant)
    copy = add_copy(tenant, marks)
    tenant.pod("bare", queue=None, **marks)
    preempt(tenant)
    tenant.wait_running("next")
    assert pod_names(tenant, "app=web") == {copy}
    assert not deleting(tenant.get(PODS, "bare"))
    tenant.delete(PODS, copy)
    eventually(lambda: pod_names(tenant, "app=web") - {copy})


@pytest.mark.parametrize("user", ["alice", "admin"])
def test_a_preemptor_starts_although_pods_keep_coming_for_its_victim(tenant, user):
    """A tenant forges them, or an operator ignores the suspension. Each is there before the last has gone."""

    def add_pod():
        name = f"p{next(numbers)}"
        pod = template(nodeName="node", **SLOW) | {"apiVersion": "v1", "kind": "Pod"}
        tenant.create(pod | {"metadata": marks | {"name": name, "ownerReferences": controlled_by(job)}}, PODS, user)
        return name

    def hand_over():
        earlier = f"labelSelector=forged&fieldSelector=metadata.name!={add_pod()}"
        tenant.plane.request("DELETE", f"{PODS.path(tenant.name)}?{earlier}", AT_ONCE)
        return tenant.running()

    tenant.queue(preemption=PREEMPTING).let_in("alice")
    job, numbers = started(tenant, "PyTorchJob", replica_specs("pytorch", Master=1)), itertools.count()
    marks = job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["metadata"]
    marks["labels"]["forged"] = "true"
    first = add_pod()
    preempt(tenant)
    wait_terminating(tenant, first)
    eventually_equal(hand_over, {"next"})
    tenant.wait_field(PODS, add_pod(), "metadata.deletionGracePeriodSeconds", 1)
