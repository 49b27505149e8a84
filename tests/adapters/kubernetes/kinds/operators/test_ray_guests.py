"""A RayJob with a `clusterSelector` is never suspended, as KubeRay would fail it. Its submitter needs quota, though."""

import pytest

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import component
from tests.adapters.kubernetes.kinds.operators.test_side_jobs import FLAVOR, assert_runs_for, started
from tests.support.kubernetes import kuberay
from tests.support.kubernetes.job_kinds import CUSTOM, manifest, ray_job, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.kubernetes.tenant import QUEUE
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS
from tidegate.engine.model.basics import labels
from tools.kubernetes import sample_manifests as samples

RAY_JOBS = CUSTOM["RayJob"]
GUEST = {"clusterSelector": {"ray.io/cluster": "shared"}, "submitterPodTemplate": template(8)}


def add_default_queue(tenant):
    tenant.create(samples.local_queue("default", tenant.name, tenant.name))
    dry_run = "POST", f"{JOBS.path(tenant.name)}?dryRun=All", tenant.job_manifest("x", queue=None)
    eventually(lambda: tenant.plane.request(*dry_run)["spec"]["suspend"])


@pytest.mark.parametrize(("queue", "reviewed"), [(QUEUE, True), (QUEUE, False), (None, True)])
def test_its_submitter_queues_in_its_place(tenant, queue, reviewed):
    tenant.queue(cpu=0)
    if queue is None:
        add_default_queue(tenant)
    guest = tenant.add(RAY_JOBS, "guest", GUEST, queue=queue, labels=tenant.priority_label(7))
    if reviewed:
        kuberay.create_as_reviewed(tenant, kuberay.submitter_job(guest))
    else:
        tenant.unreviewed("POST", JOBS.path(tenant.name), kuberay.submitter_job(guest))
    tenant.wait_condition("guest", "QuotaReserved", "False")
    asked = tenant.workload("guest")["spec"]
    assert (tenant.running(), asked["queueName"], asked["priority"]) == (set(), queue or "default", 7)
    tenant.set_quota(8)
    tenant.wait_running("guest")
    tenant.wait_used(8)
    assert tenant.get(RAY_JOBS, "guest")["spec"] == GUEST


def test_dropping_the_selector_is_no_way_round_the_default_queue(tenant):
    add_default_queue(tenant.queue(cpu=0))
    tenant.add(RAY_JOBS, "guest", ray_job(**GUEST), queue=None)
    edited = tenant.patch(RAY_JOBS, "guest", {"metadata": {"labels": {labels.QUEUE_NAME: None}}})
    assert edited["metadata"]["labels"] == {labels.QUEUE_NAME: "default"}
    assert "suspend the job first" in refusal(tenant.patch, RAY_JOBS, "guest", {"spec": {"clusterSelector": None}})


def test_an_app_wrapper_is_charged_for_the_submitter_of_one_that_it_holds(tenant):
    tenant.queue(cpu=9, flavor_spec=FLAVOR)
    tenant.let_in("alice")
    pod = {"template": manifest(PODS, "pod", template()["spec"], queue=None)}
    wrapper = started(tenant, "AppWrapper", {"components": [component(RAY_JOBS, GUEST), pod]})
    tenant.wait_used(9)
    guest = kuberay.unwrap(tenant, wrapper)
    larger = {"spec": {"submitterPodTemplate": template(80)}}
    assert "runs on the quota of its" in refusal(tenant.patch, RAY_JOBS, "inner", larger, user="alice")
    kuberay.create_as_reviewed(tenant, kuberay.submitter_job(guest))
    assert_runs_for(tenant, "inner", workload_of(wrapper), "job-1")
    tenant.wait_counts(pending=0, admitted=1)
