"""Requests on a real API server. The tests play the autoscaler, and the first one installs its API."""

import json

import pytest

from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes.elastic_jobs import ELASTIC, elastic_job, scale
from tests.support.kubernetes.job_kinds import CUSTOM, crd, ray_cluster
from tests.support.kubernetes.placed_tenant import PlacedTenant
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.resources import (
    ADMISSION_CHECKS,
    JOBS,
    POD_TEMPLATES,
    PROVISIONING_REQUESTS,
    WORKLOADS,
    dig,
)
from tidegate.adapters.kubernetes.provisioning.answers import CONSUMES
from tidegate.adapters.kubernetes.provisioning.inventory import is_controlled_by
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import condition
from tools.kubernetes import sample_manifests as samples

SETTINGS = {
    "integrations": {"frameworks": ["batch/job", "ray.io/raycluster"]},
    "tidegate": {"kubernetes": {"mirrorWorkloads": False}},  # A request's owner is made all the same.
}


class Provisioned(PlacedTenant):
    """Its AdmissionCheck and that check's config have its name too."""

    def add_check(self):
        parameters = {"apiGroup": labels.GROUP, "kind": "ProvisioningRequestConfig", "name": self.name}
        spec = {"controllerName": labels.PROVISIONING_CONTROLLER, "parameters": parameters}
        self.create(samples.kueue_object("AdmissionCheck", self.name, spec=spec))
        return {"admissionChecksStrategy": {"admissionChecks": [{"name": self.name}]}}

    def add_config(self, **spec):
        spec = {"provisioningClassName": "fast", "retryStrategy": {"backoffBaseSeconds": 0}, **spec}
        self.create(samples.kueue_object("ProvisioningRequestConfig", self.name, spec=spec))

    def install_api(self):
        crd = samples.schemaless_crd(*PROVISIONING_REQUESTS[:3])
        self.plane.kubectl("apply", "--server-side", "-f", "-", stdin=[crd])

    def check(self, **config):
        self.install_api()
        self.add_config(**config)
        strategy = self.add_check()
        self.wait_activity("Active")
        return strategy

    def wait_activity(self, reason, name=None):
        def reasons():
            check = self.get(ADMISSION_CHECKS, name or self.name)
            return [each["reason"] for each in dig(check, "status", "conditions", default=[])]

        eventually_equal(reasons, [reason])

    def request_name(self, job, number=1):
        return f"{self.workload_name(job)}-{self.name}-{number}"

    def request(self, job, number=1):
        name = self.request_name(job, number)
        return eventually(lambda: self.get(PROVISIONING_REQUESTS, name))

    def answer(self, request, *types, **status):
        status["conditions"] = [condition(each, True, each, f"it is {each}", 1000) for each in types]
        self.patch(PROVISIONING_REQUESTS, request["metadata"]["name"], {"status": status}, "status")

    def wait_replaced(self, job, old):
        return eventually(lambda: (new := self.request(job))["metadata"]["uid"] != old["metadata"]["uid"] and new)

    def wait_message(self, job, text):
        eventually(lambda: text in self.record(job).get("checks", [{}])[0].get("message", ""))

    def wait_no_requests(self):
        eventually_equal(lambda: self.list(PROVISIONING_REQUESTS), [])


@pytest.fixture
def tenant(installed):
    made = Provisioned(installed)
    yield made
    made.clear()


def test_a_check_says_what_it_lacks_and_the_api_may_come_late(tenant):
    tenant.plane.kubectl("delete", "crd", "provisioningrequests.autoscaling.x-k8s.io", "--ignore-not-found")
    tenant.queue(**tenant.add_check()).job("a")
    tenant.wait_activity("BadParametersRef")
    tenant.add_config()
    tenant.wait_activity("APINotFound")
    tenant.install_api()
    far = f"{tenant.name}-far"
    tenant.create(samples.kueue_object("AdmissionCheck", far, spec={"controllerName": labels.MULTIKUEUE}))
    tenant.wait_activity("Unsupported", far)
    tenant.answer(tenant.request("a"), "Provisioned")
    tenant.wait_running("a")


def test_a_job_starts_on_what_was_provisioned_and_leaves_nothing(tenant, cli):
    updates = {"nodeSelector": [{"key": "booking", "valueFromProvisioningClassDetail": "Booking"}]}
    strategy = tenant.check(parameters={"time": "60", "kept": "1"}, podSetUpdates=updates, managedResources=["cpu"])
    tenant.queue(2, {"nodeLabels": {"pool": "x"}}, **strategy)
    tenant.job("a", annotations={"provreq.kueue.x-k8s.io/time": "600"}, parallelism=2, completions=2)
    request, name = tenant.request("a"), tenant.request_name("a")
    assert request["spec"] == {
        "provisioningClassName": "fast",
        "parameters": {"time": "600", "kept": "1"},
        "podSets": [{"podTemplateRef": {"name": f"ppt-{name}-main"}, "count": 2}],
    }
    assert tenant.get(POD_TEMPLATES, f"ppt-{name}-main")["template"]["spec"]["nodeSelector"] == {"pool": "x"}
    tenant.answer(request, "Accepted")
    tenant.wait_message("a", "waits for capacity")
    assert f"ProvisioningRequest {name} waits" in " ".join(cli.run("explain", "a", "-n", tenant.name).stdout.split())

    tenant.answer(request, "Provisioned", provisioningClassDetails={"Booking": "7"})
    pod, _ = tenant.wait_pods("a", 2)
    assert (pod["spec"]["nodeSelector"], pod["metadata"]["annotations"][CONSUMES]) == (
        {"pool": "x", "booking": "7"},
        name,
    )
    assert tenant.request("a")["metadata"]["uid"] == request["metadata"]["uid"]
    eventually(lambda: is_controlled_by(tenant.get(POD_TEMPLATES, f"ppt-{name}-main"), request))
    tenant.finish("a", 2)
    tenant.wait_no_requests()

    tenant.job("free", template=samples.pod_template({}))
    tenant.wait_message("free", "not needed")


def test_failures_are_retried_up_to_the_limit_and_revoked_capacity_stops_a_job(tenant):
    tenant.queue(2, **tenant.check(retryStrategy={"backoffLimitCount": 2, "backoffBaseSeconds": 0}))
    tenant.job("a"), tenant.job("b")
    for number, setback in enumerate(("Failed", "BookingExpired", "Failed"), start=1):
        tenant.answer(tenant.request("a", number), setback)
    tenant.answer(tenant.request("b"), "Provisioned")
    tenant.wait_running("b")
    tenant.answer(tenant.request("b"), "Provisioned", "CapacityRevoked")
    for job in "ab":
        tenant.wait_condition(job, "Evicted", reason="DeactivatedDueToAdmissionCheck")
    tenant.wait_running()
    tenant.wait_no_requests()


def test_nothing_but_a_request_for_its_pods_makes_the_check_ready(tenant):
    tenant.queue(**tenant.check()).job("a")
    request = tenant.request("a")
    tenant.wait_message("a", "waits")
    forged = {"name": tenant.name, "state": "Ready", "message": "forged", "lastTransitionTime": "2099-01-01T00:00:00Z"}
    tenant.patch(WORKLOADS, tenant.workload_name("a"), {"status": {"admissionChecks": [forged]}}, "status")
    eventually_equal(lambda: tenant.workload("a")["status"]["admissionChecks"][0]["state"], "Pending")

    smaller = {"template": samples.pod_template({"cpu": "1m"})}
    tenant.patch(POD_TEMPLATES, request["spec"]["podSets"][0]["podTemplateRef"]["name"], smaller)
    tenant.wait_replaced("a", request)
    assert tenant.record("a")["state"] == "Reserved"


def test_a_refused_creation_is_told_and_tried_again(tenant):
    tenant.queue(**tenant.check())
    tenant.job("first")
    tenant.request("first")
    tenant.job("a")
    name = f"ppt-{tenant.request_name('a')}-main"
    tenant.create({"kind": "PodTemplate", "metadata": {"name": name}, "template": samples.pod_template({})})
    tenant.delete(JOBS, "first")
    tenant.wait_message("a", "already exists")
    tenant.delete(POD_TEMPLATES, name)
    tenant.request("a")


def test_requests_in_flight_and_in_use_outlive_an_emptied_redis(tenant, installed):
    tenant.queue(2, **tenant.check())
    tenant.job("runs"), tenant.job("waits")
    tenant.answer(tenant.request("runs"), "Provisioned")
    tenant.answer(tenant.request("waits"), "Failed")
    requests = tenant.request("runs"), tenant.request("waits", 2)
    [pod] = tenant.wait_pods("runs")
    with down_and_emptied(installed):
        tenant.answer(requests[0], "Provisioned", "BookingExpired")
    tenant.wait_message("runs", "it is Provisioned")
    tenant.wait_message("waits", tenant.request_name("waits", 2))
    assert tenant.record("waits")["checks"][0]["retryCount"] == 1
    assert {each["metadata"]["uid"] for each in tenant.list(PROVISIONING_REQUESTS)} == {
        each["metadata"]["uid"] for each in requests
    }
    tenant.answer(requests[1], "Provisioned")
    tenant.wait_running("runs", "waits")
    assert tenant.pods("runs")[0]["metadata"]["uid"] == pod["metadata"]["uid"]


def test_pods_are_placed_on_the_nodes_that_come(tenant):
    def assigned():
        return dig(tenant.workload("a"), "status", "admission", "podSetAssignments", default=[{}])[0]

    tenant.racks("", **tenant.check()).gang("a", 2)
    tenant.answer(tenant.request("a"), "Provisioned")
    eventually(lambda: "SecondPassFailed" in tenant.events("a"))
    eventually_equal(lambda: assigned().get("delayedTopologyRequest"), "Pending")
    assert tenant.running() == set()
    tenant.add_nodes("a0 b0 b1")
    tenant.wait_running("a")
    assert tenant.place("a") == "b0 b1"
    assert tenant.installed.redis.client.hexists("{tidegate}:placed", tenant.host("b0"))
    eventually_equal(lambda: assigned().get("delayedTopologyRequest"), "Ready")


def test_a_job_that_waits_in_redis_is_created_for_its_request(tenant, cli):
    tenant.plane.kubectl("label", "namespace", tenant.name, "tidegate/allow-submit=true")
    tenant.queue(**tenant.check()).wait_counts(pending=0, admitted=0)
    cli.run("submit", "-f", "-", "--executor", "kubernetes", stdin=json.dumps(tenant.job_manifest("a")))
    [request] = eventually(lambda: tenant.list(PROVISIONING_REQUESTS))
    assert tenant.running() == set()
    tenant.answer(request, "Provisioned")
    tenant.wait_running("a")


def test_each_growth_of_an_elastic_job_asks_for_its_extra_pods(tenant, installed):
    def bookings():
        return sorted(dig(pod, "spec", "nodeSelector", "booking", default="-") for pod in tenant.live_pods("a"))

    def booking_for_a_replacement():
        return tenant.record("a")["checks"][0]["podSetUpdates"][0]["nodeSelector"]["booking"]

    def growths():
        return [each for each in tenant.list(PROVISIONING_REQUESTS) if "-more-" in each["metadata"]["name"]]

    def growth_by(count):
        def waiting():
            return [each for each in growths() if each["spec"]["podSets"][0]["count"] == count and "status" not in each]

        return eventually(waiting)[0]

    updates = {"nodeSelector": [{"key": "booking", "valueFromProvisioningClassDetail": "Booking"}]}
    tenant.queue(4, **tenant.check(podSetUpdates=updates))
    elastic_job(tenant, "a", 1)
    tenant.answer(tenant.request("a"), "Provisioned", provisioningClassDetails={"Booking": "first"})
    eventually_equal(bookings, ["first"])
    scale(tenant, "a", 3)
    second = growth_by(2)
    eventually_equal(bookings, ["-", "-", "first"])
    assert booking_for_a_replacement() == "first"
    with down_and_emptied(installed):
        pass
    tenant.wait_message("a", f"{second['metadata']['name']} waits")
    assert (growths(), bookings()) == ([second], ["-", "-", "first"])
    assert booking_for_a_replacement() == "first"
    tenant.answer(second, "Provisioned", provisioningClassDetails={"Booking": "second"})
    eventually_equal(bookings, ["first", "second", "second"])

    scale(tenant, "a", 0)
    eventually_equal(lambda: tenant.record("a")["podSets"][0]["count"], 0)
    scale(tenant, "a", 1)
    tenant.answer(growth_by(1), "Provisioned", provisioningClassDetails={"Booking": "third"})
    eventually_equal(bookings, ["third"])
    eventually_equal(lambda: len(growths()), 1)


def test_pods_that_their_operator_completes_can_be_asked_for(tenant):
    tenant.plane.kubectl("apply", "--server-side", "-f", "-", stdin=[crd(CUSTOM["RayCluster"])])
    eventually(lambda: tenant.plane.try_kubectl("get", "--raw", CUSTOM["RayCluster"].path()).returncode == 0)
    tenant.queue(9, **tenant.check())
    autoscaler = {"resources": {"requests": {"cpu": "500m"}}}
    spec = ray_cluster(small=1) | {"enableInTreeAutoscaling": True, "autoscalerOptions": autoscaler}
    [worker] = spec["workerGroupSpecs"][0]["template"]["spec"]["containers"]
    worker["volumeMounts"] = [{"name": "shared-mem", "mountPath": "/dev/shm"}]
    tenant.add(CUSTOM["RayCluster"], "ray", spec, annotations=ELASTIC)
    [request] = eventually(lambda: tenant.list(PROVISIONING_REQUESTS))
    head = tenant.get(POD_TEMPLATES, request["spec"]["podSets"][0]["podTemplateRef"]["name"])
    assert head["template"]["spec"]["containers"][-1]["resources"] == autoscaler["resources"]
