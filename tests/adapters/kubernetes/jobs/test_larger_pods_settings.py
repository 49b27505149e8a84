"""Larger pods in jobs of several parts, under settings that the other tests of those kinds do not have."""

import json

import pytest

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import component
from tests.adapters.kubernetes.kinds.operators.test_side_jobs import RAY_JOBS, started
from tests.adapters.kubernetes.kinds.pods.test_larger_pods import in_two_stages, make_child, report_ready
from tests.adapters.kubernetes.kinds.test_children import JOB_SETS
from tests.support.kubernetes import kuberay
from tests.support.kubernetes.injector import injecting, sidecar
from tests.support.kubernetes.job_kinds import CUSTOM, crd, ray_job
from tests.support.kubernetes.kinds_tenant import KindsTenant, workload_of
from tidegate.adapters.kubernetes.kube import names
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.local_tidegate import LocalTidegate

FRAMEWORKS = ["jobset.x-k8s.io/jobset", "ray.io/rayjob", "ray.io/raycluster", "workload.codeflare.dev/appwrapper"]
SETTINGS = {
    "integrations": {"frameworks": ["batch/job", *FRAMEWORKS]},
    "waitForPodsReady": {"recoveryTimeout": "1s"},
    "resources": {"transformations": [{"input": "ephemeral-storage", "strategy": "Replace", "outputs": {"cpu": "1"}}]},
}


@pytest.fixture(scope="module")
def installed(control_plane, tmp_path_factory):
    kinds = [crd(CUSTOM[each]) for each in ("JobSet", "RayJob", "RayCluster", "AppWrapper")]
    control_plane.kubectl("apply", "--server-side", "-f", "-", stdin=kinds)
    with LocalTidegate(control_plane, tmp_path_factory.mktemp("larger"), SETTINGS) as running:
        yield running


@pytest.fixture
def tenant(installed):
    made = KindsTenant(installed)
    yield made
    made.clear()


def test_a_job_at_work_waits_for_a_whole_pod_set_only_until_the_recovery_timeout(tenant):
    tenant.queue(cpu=2)
    with injecting(tenant, sidecar()):
        workload = workload_of(tenant.add(JOB_SETS, "set", {"replicatedJobs": in_two_stages()}))
        tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
        make_child(tenant, "set", 0)
        tenant.wait_pods("plain")
        report_ready(tenant, "set", "plain")
        tenant.wait_workload_condition(workload, "PodsReady")
        make_child(tenant, "set", 1)
        tenant.wait_event("LargerPods", "so it queues again")
        tenant.wait_field(JOB_SETS, "set", "spec.suspend", True)


def test_what_a_transformation_charges_is_no_room_for_a_larger_submitter(tenant):
    tenant.queue(cpu=20)
    submitter = samples.pod_template({"cpu": "1", "ephemeral-storage": "2"})
    wrapper = started(
        tenant, "AppWrapper", {"components": [component(RAY_JOBS, ray_job(submitterPodTemplate=submitter))]}
    )
    kuberay.create_as_reviewed(tenant, kuberay.submitter_job(kuberay.unwrap(tenant, wrapper)))
    [pod] = tenant.wait_pods("inner")
    charge = json.loads(pod["metadata"]["annotations"][names.CHARGE].partition(" ")[2])
    assert (charge["amounts"]["cpu"], charge["allowed"]["cpu"]) == (3000, 1000)
