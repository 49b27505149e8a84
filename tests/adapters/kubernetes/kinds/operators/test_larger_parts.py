"""Jobs whose running pods are of no use while a larger one waits for quota."""

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import component
from tests.adapters.kubernetes.kinds.operators.test_side_jobs import RAY_JOBS, started
from tests.support.kubernetes.injector import injecting, sidecar, with_proxy
from tests.support.kubernetes.job_kinds import CUSTOM, controlled_by, manifest, ray_job, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tidegate.adapters.kubernetes.kube.resources import PODS


def pod_for(job, name, marks, pod_template):
    annotations = marks["annotations"] | pod_template.get("metadata", {}).get("annotations", {})
    metadata = {"labels": marks["labels"], "annotations": annotations, "ownerReferences": controlled_by(job)}
    return manifest(PODS, name, pod_template["spec"], None, **metadata)


def assert_queues_again_for(tenant, job, larger_pod):
    tenant.wait_workload_condition(workload_of(job), "PodsReady")
    with injecting(tenant, sidecar()):
        assert "once its job has quota" in refusal(tenant.create, larger_pod)
    tenant.wait_event("LargerPods", "so it queues again")


def test_an_app_wrapper_does_not_use_up_its_retries_on_a_pod_that_is_refused(tenant):
    tenant.queue(cpu=2)
    job = started(tenant, "AppWrapper", {"components": [component(PODS, template()["spec"])] * 2})
    first, second = (each["podSetInfos"][0] for each in job["spec"]["components"])
    tenant.create(pod_for(job, "first", first, template()))
    status = {"conditions": [{"type": "PodsReady", "status": "True"}]}
    tenant.patch(CUSTOM["AppWrapper"], "job", {"status": status}, "status")
    assert_queues_again_for(tenant, job, pod_for(job, "second", second, with_proxy("1")))


def test_a_ray_cluster_does_not_idle_on_quota_while_its_submitter_has_none(tenant):
    tenant.queue(cpu=9)
    job = started(tenant, "RayJob", ray_job(submitterPodTemplate=template()))
    head = job["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]
    tenant.create(pod_for(job, "head", head["metadata"], head))
    tenant.patch(RAY_JOBS, "job", {"status": {"rayClusterStatus": {"state": "ready"}}}, "status")
    marks = job["spec"]["submitterPodTemplate"]["metadata"]
    assert_queues_again_for(tenant, job, pod_for(job, "submitter", marks, with_proxy("9")))
