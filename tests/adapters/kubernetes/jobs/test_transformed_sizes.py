"""What the cluster adds to a pod is excluded and transformed as its template's requests are."""

from tests.support.kubernetes.injector import injecting, raised_to
from tests.support.waiting import eventually_equal
from tools.kubernetes import sample_manifests as samples

GPU = "example.com/gpu"
SETTINGS = {
    "resources": {
        "excludeResourcePrefixes": ["ephemeral-"],
        "transformations": [{"input": GPU, "strategy": "Replace", "outputs": {"cpu": "2"}}],
    }
}


def gpu_job(tenant, name, **spec):
    template = samples.pod_template({"cpu": "1", GPU: "1"})
    template["spec"]["containers"][0]["resources"]["limits"] = {GPU: "1"}
    tenant.job(name, template=template, **spec)


def test_what_a_transformation_charges_is_no_room_for_a_larger_pod(tenant):
    tenant.queue(cpu=4)
    with injecting(tenant, raised_to("2")):
        gpu_job(tenant, "a")
        tenant.wait_pods("a")
    eventually_equal(tenant.used_cpu, "4")


def test_a_transformed_or_excluded_request_needs_no_review(tenant):
    tenant.queue(cpu=3)
    scratch = {"op": "add", "path": "/spec/containers/0/resources/requests/ephemeral-storage", "value": "1Gi"}
    with injecting(tenant, lambda pod: [scratch]):
        gpu_job(tenant, "a", completions=2)
        [first] = tenant.wait_pods("a")
        with tenant.outage():
            tenant.set_pod(first, "Succeeded")
            assert tenant.wait_pods("a") != [first]
