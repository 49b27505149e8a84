"""Devices on the real API server, with the real claim controller and kube-scheduler."""

import pytest

from tests.adapters.kubernetes.jobs.test_refused_starts import ALLOWED, submit
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes import devices as dra
from tests.support.kubernetes.devices import asking, claiming, device
from tests.support.kubernetes.elastic_jobs import elastic_job, scale, wait_released
from tests.support.kubernetes.job_kinds import CUSTOM, controlled_by, crd, ray_cluster, replicated_job, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.kubernetes.placed_tenant import PlacedTenant, uids
from tests.support.kubernetes.tenant import QUEUE
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.devices.component import (
    DEVICE_CLASSES,
    RESOURCE_CLAIM_TEMPLATES,
    RESOURCE_CLAIMS,
    RESOURCE_SLICES,
)
from tidegate.adapters.kubernetes.kinds.pods.pod import ROLE_HASH
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, EVENTS, JOBS, NAMESPACES, PODS, WORKLOADS, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import condition
from tools.kubernetes import sample_manifests as samples

SETTINGS = {
    "integrations": {"frameworks": ["batch/job", "pod", "jobset.x-k8s.io/jobset", "ray.io/raycluster"]},
    "resources": {"deviceClassMappings": dra.MAPPINGS},
}
GPU = "example.com/gpu"
KIND = f"device.attributes['{dra.DRIVER}'].kind"


class DeviceTenant(PlacedTenant):
    def site(self, gpus=2, hosts="a0", devices=4, **flavor):
        self.add_nodes(hosts, cpu=16)
        for host in hosts.split():
            self.publish(host, [device(f"g{n}") for n in range(devices)])
        self.create(dra.device_class("gpu", f"{KIND} == 'gpu'", extendedResourceName="vendor.io/gpu"), DEVICE_CLASSES)
        flavor |= {"nodeLabels": {"tenant": self.name}, "tolerations": [self.taint]}
        self.create(samples.kueue_object("ResourceFlavor", self.name, spec=flavor))
        self.create(samples.cluster_queue(self.name, {self.name: {"cpu": 100, GPU: gpus, "gpu.memory": "50Gi"}}))
        self.create(samples.local_queue(QUEUE, self.name, self.name))
        return self

    def publish(self, host, devices, **spec):
        self.create(dra.resource_slice(self.host(host), self.host(host), devices, **spec), RESOURCE_SLICES)

    def set_template(self, name, *requests):
        if self.get(RESOURCE_CLAIM_TEMPLATES, name):
            self.delete(RESOURCE_CLAIM_TEMPLATES, name)
        self.create(dra.claim_template(name, *requests), RESOURCE_CLAIM_TEMPLATES)

    def wait_held(self, amount, resource=GPU):
        def held():
            [flavor] = self.get(CLUSTER_QUEUES, self.name)["status"]["flavorsReservation"]
            return next(each["total"] for each in flavor["resources"] if each["name"] == resource)

        eventually(lambda: dig(self.get(CLUSTER_QUEUES, self.name), "status", "flavorsReservation"))
        eventually_equal(held, str(amount))

    def claims_of(self, pod):
        made = dig(self.get(PODS, pod), "status", "resourceClaimStatuses", default=())
        return [each["resourceClaimName"] for each in made]

    def wait_unscheduled(self, pod, reason):
        eventually(lambda: reason in str(dig(self.get(PODS, pod), "status", "conditions")))

    def wait_reason(self, job, text):
        def says_so():
            assert text in self.wait_condition(job, "QuotaReserved", "False")["message"]
            return True

        eventually(says_so)


@pytest.fixture(scope="module", autouse=True)
def scheduler(control_plane):
    control_plane.kubectl(
        "apply", "--server-side", "-f", "-", stdin=[crd(CUSTOM[each]) for each in ("JobSet", "RayCluster")]
    )
    with control_plane.scheduler():
        yield


@pytest.fixture
def tenant(installed):
    made = DeviceTenant(installed)
    yield made
    made.clear()


def test_kube_scheduler_gives_each_selector_the_devices_that_we_do(tenant):
    """With admin access, every claim can have all the devices that pass."""
    tenant.patch(NAMESPACES, tenant.name, {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}})
    tenant.add_nodes("a0")
    tenant.publish("a0", dra.CARDS)
    tenant.create(dra.device_class("any"), DEVICE_CLASSES)
    for n, expression in enumerate(dra.SELECTED):
        spec = dra.claim_spec(asking("any", 0, [expression], adminAccess=True))
        tenant.create({"metadata": {"name": f"s{n}"}, "spec": spec}, RESOURCE_CLAIMS)
        claims = [{"name": "c", "resourceClaimName": f"s{n}"}]
        pod = {"resourceClaims": claims, "tolerations": [tenant.taint], "nodeSelector": {"tenant": tenant.name}}
        tenant.pod(f"s{n}", 0, queue=None, spec=pod)

    def outcomes():
        claims, pods = ({x["metadata"]["name"]: x for x in tenant.list(kind)} for kind in (RESOURCE_CLAIMS, PODS))
        for n, expression in enumerate(dra.SELECTED):
            results = dig(claims[f"s{n}"], "status", "allocation", "devices", "results", default=())
            said = str(pods[f"s{n}"]["status"].get("conditions"))
            refusal = dra.FAILS if "CEL runtime error" in said else "" if "cannot allocate all claims" in said else said
            yield expression, "".join(sorted(each["device"] for each in results)) or refusal

    eventually_equal(lambda: {x: got for x, got in outcomes() if got != dra.SELECTED[x]}, {}, 60)


def test_claims_and_extended_resources_share_one_quota_in_every_kind(tenant):
    tenant.site(gpus=4).set_template("one", asking())
    tenant.job("claims", pod=claiming("one"))
    limits = {"containers": [{"name": "main", "image": "busybox", "resources": {"limits": {"vendor.io/gpu": "1"}}}]}
    tenant.job("extended", pod=limits)
    tenant.pod("pod", spec=claiming("one"))
    tenant.add(CUSTOM["JobSet"], "set", {"replicatedJobs": [replicated_job("x", template=template(**claiming("one")))]})
    tenant.wait_held(4)
    tenant.job("later", pod=claiming("one"))
    tenant.wait_reason("later", GPU)
    assert tenant.workload("later")["status"]["resourceRequests"][0]["resources"] == {"cpu": "1", GPU: "1"}
    tenant.wait_hosts("", "a0 a0 a0")
    tenant.finish("claims")
    tenant.wait_running("extended", "later")
    assert "Stopped" not in tenant.events("extended")


def test_a_job_that_cannot_be_charged_says_why_and_follows_its_template_class_and_slices(tenant, cli):
    tenant.site().job("job", pod=claiming("late"))
    tenant.wait_reason("job", "ResourceClaimTemplate late: it does not exist")
    assert (
        "ResourceClaimTemplate late: it does not"
        in cli.run("explain", tenant.workload_name("job"), "-n", tenant.name).stdout
    )
    place = tenant.record("job")["seq"]
    tenant.set_template("late", asking("part", 2, [f"{KIND} == 'small'"]))
    tenant.wait_reason("job", "DeviceClass part does not exist")
    tenant.create(dra.device_class("part", f"{KIND} != 'gpu'"), DEVICE_CLASSES)
    tenant.wait_reason("job", "needs 2 device(s), and 0 in the cluster match")
    tenant.add_nodes("a1")
    parts = [device("p0", "small", "10Gi"), device("p1", "small", "20Gi"), device("p2", "large", "40Gi")]
    tenant.publish("a1", parts, sharedCounters=[{"name": "card", "counters": {"memory": {"value": "80Gi"}}}])
    tenant.wait_held("40Gi", "gpu.memory")
    tenant.wait_hosts("job", "a1")
    assert tenant.record("job")["seq"] == place


def test_a_template_made_again_harms_no_running_pod_and_gets_no_more_devices(tenant):
    tenant.site().set_template("t", asking())
    tenant.job("job", pod=claiming("t") | {"terminationGracePeriodSeconds": 3600})
    tenant.job("witness", pod=claiming("u"))
    [first] = tenant.wait_hosts("job", "a0")
    tenant.set_template("t", asking(count=3))
    tenant.set_template("u", asking())
    tenant.wait_hosts("witness", "a0")  # So the adapter has seen both templates.
    assert uids(tenant.live_pods("job")) == uids([first])
    tenant.finish("witness")

    tenant.set_pod(first, "Failed")
    tenant.wait_event("Stopped", f"was refused 3 of {GPU}, and has quota for 1")
    tenant.wait_reason("job", GPU)
    tenant.wait_held(0)


def test_a_gated_pod_cannot_run_on_claims_from_a_template_that_has_since_shrunk(tenant):
    """Each of its two claims is within the charge by itself."""
    tenant.site(gpus=2).set_template("t", asking(count=2))
    tenant.pod("pod", spec=claiming("t", "t"), finalizers=["example.com/keep"])
    eventually_equal(lambda: len(tenant.get(PODS, "pod")["status"].get("resourceClaimStatuses", ())), 2)
    tenant.set_template("t", asking())
    tenant.wait_event("Stopped", f"was refused 4 of {GPU}, and has quota for 2")
    assert "nodeName" not in tenant.get(PODS, "pod")["spec"]
    tenant.unreviewed("PATCH", PODS.path(tenant.name, "pod"), {"metadata": {"finalizers": None}})


def test_an_elastic_job_is_charged_for_the_devices_of_the_pods_that_it_gains(tenant):
    tenant.site(gpus=2).set_template("t", asking())
    elastic_job(tenant, "job", 0, pod=claiming("t"))
    tenant.wait_running("job")
    scale(tenant, "job", 2)
    running = tenant.wait_hosts("job", "a0 a0")
    tenant.wait_held(2)
    scale(tenant, "job", 3)
    assert GPU in tenant.wait_condition("job", "GrowthPending")["message"]
    assert set(wait_released(tenant, "job", 2, 1)[0]) == {pod["metadata"]["name"] for pod in running}


def test_claims_cannot_be_added_to_what_has_been_admitted(tenant):
    tenant.site(gpus=0).set_template("t", asking())
    workers = tenant.add(CUSTOM["RayCluster"], "ray", ray_cluster(small=1))
    tenant.wait_field(CUSTOM["RayCluster"], "ray", "spec.suspend", False)
    path = "/spec/workerGroupSpecs/0/template/spec/resourceClaims"
    tenant.patch(CUSTOM["RayCluster"], "ray", [{"op": "add", "path": path, "value": claiming("t")["resourceClaims"]}])
    tenant.wait_field(CUSTOM["RayCluster"], "ray", "spec.suspend", True)
    eventually(lambda: GPU in tenant.wait_workload_condition(workload_of(workers), "QuotaReserved", "False")["message"])

    for name, pod in (("plain", {}), ("claiming", claiming("t"))):
        tenant.member(name, total=2, annotations={ROLE_HASH: "same"}, spec=pod, cpu=2 if name == "plain" else 1)
    eventually(lambda: any("whose requests differ" in each["message"] for each in tenant.list(EVENTS)))
    tenant.wait_pod_states(gated="plain claiming")


def test_a_job_that_waits_in_redis_is_charged_before_it_is_created(tenant, cli):
    tenant.patch(NAMESPACES, tenant.name, {"metadata": {"labels": ALLOWED}})
    tenant.site().wait_counts(pending=0, admitted=0)
    submit(cli, tenant.job_manifest("a", pod=claiming("t")))
    tenant.wait_counts(pending=1, admitted=0)
    tenant.set_template("t", asking(count=2, where=["true"]))
    tenant.wait_running("a")
    tenant.wait_held(2)


def test_placement_counts_each_nodes_devices_and_those_that_others_hold(tenant):
    tenant.create(samples.topology(tenant.name, [samples.RACK, samples.HOST]))
    tenant.site(gpus=10, hosts="a0 a1", devices=2, topologyName=tenant.name).set_template("one", asking())
    on_a0 = {"nodeSelector": {samples.HOST: tenant.host("a0")}, "tolerations": [tenant.taint]}
    tenant.pod("other", 0, queue=None, spec=claiming("one") | on_a0)
    eventually_equal(lambda: tenant.node_record("a0").get("unplaced", {}).get("vendor.io/gpu"), "1", 30)
    tenant.job("job", pod=claiming("one"), parallelism=3, completions=3, completionMode="Indexed")
    tenant.wait_hosts("job", "a0 a1 a1")
    tenant.job("next", pod=claiming("one"))
    tenant.wait_condition("next", "QuotaReserved", "False")
    tenant.phase("other", "Succeeded")
    tenant.wait_hosts("next", "a0")


def start_as_kueue_would(tenant, name, usage):
    marks = {"labels": {labels.POD_SET: "main"}}
    pods = {"metadata": marks, **template(tolerations=[tenant.taint], **claiming("one"))}
    job = tenant.unreviewed("POST", JOBS.path(tenant.name), tenant.job_manifest(name, template=pods, suspend=True))
    marks["annotations"] = {labels.WORKLOAD: tenant.workload_name(name)}
    workload = samples.kueue_object(
        "Workload", "", spec={"queueName": QUEUE, "podSets": [{"name": "main", "template": pods}]}
    )
    workload["metadata"] = {"name": tenant.workload_name(name), "ownerReferences": controlled_by(job)}
    created = tenant.unreviewed("POST", WORKLOADS.path(tenant.name), workload)
    assigned = {"name": "main", "count": 1, "flavors": dict.fromkeys(usage, tenant.name), "resourceUsage": usage}
    conditions = [condition(each, True, each, "", 1000) for each in ("QuotaReserved", "Admitted")]
    status = {"conditions": conditions, "admission": {"clusterQueue": tenant.name, "podSetAssignments": [assigned]}}
    tenant.unreviewed("PATCH", WORKLOADS.path_of(created, "status"), {"status": status})
    tenant.unreviewed("PATCH", JOBS.path_of(job), {"spec": {"suspend": False, "template": {"metadata": marks}}})


def test_running_jobs_keep_their_devices_through_an_emptied_redis_and_a_takeover(tenant, installed):
    tenant.site(gpus=3).set_template("one", asking(where=["true"]))
    tenant.set_template("gone", asking())
    tenant.job("ours", pod=claiming("gone"))
    tenant.wait_hosts("ours", "a0")
    with down_and_emptied(installed):
        tenant.unregister_checks()
        tenant.delete(RESOURCE_CLAIM_TEMPLATES, "gone")
        start_as_kueue_would(tenant, "counted", {"cpu": "1", GPU: "1"})
        start_as_kueue_would(tenant, "uncounted", {"cpu": "1"})
        before = tenant.wait_hosts("", "a0 a0 a0")
    tenant.job("next", pod=claiming("one"))
    tenant.wait_reason("next", GPU)
    tenant.wait_counts(pending=1, admitted=3)
    tenant.wait_held(3)  # Also the device that Kueue did not count.
    assert uids(tenant.live_pods()) == uids(before)
    assert tenant.record("counted")["podSets"][0]["devices"]["requests"] == {GPU: "1"}

    # It was adopted without a template, and is counted afresh once it has been evicted.
    tenant.delete(JOBS, "next")
    tenant.set_template("gone", asking())
    tenant.set_active(tenant.workload_name("ours"), False)
    tenant.set_pod(before[1], "Failed")
    tenant.wait_state("ours", "Pending")
    tenant.set_active(tenant.workload_name("ours"), True)
    tenant.wait_running("counted", "uncounted", "ours")


def test_devices_that_the_webhook_did_not_see_allocated_are_taken_back_at_once(tenant):
    tenant.site().set_template("t", asking())
    tenant.job("job", pod=claiming("t") | {"terminationGracePeriodSeconds": 600})
    [first] = tenant.wait_hosts("job", "a0")
    with tenant.outage():
        tenant.unregister_checks()
        tenant.set_template("t", asking(count=3))
        tenant.set_pod(first, "Failed")
        [second] = tenant.wait_hosts("job", "a0")
    tenant.wait_event("Stopped", f"has been allocated 3 of {GPU}, and has quota for 1")
    eventually_equal(
        lambda: tenant.get(PODS, second["metadata"]["name"])["metadata"].get("deletionGracePeriodSeconds"), 1
    )


def test_while_the_adapter_is_down_only_queued_pods_wait_for_their_devices(tenant):
    # Room for every pod at once: kube-scheduler parks one that finds none, even beside an allocation that is refused.
    tenant.site(gpus=3, devices=10).set_template("t", asking())
    tenant.job("job", pod=claiming("t"))
    [first] = tenant.wait_hosts("job", "a0")
    tenant.set_template("shrunk", asking(count=3))
    tenant.pod("late", spec=claiming("shrunk") | {"schedulingGates": [{"name": "example.com/hold"}]})
    [claim] = eventually(lambda: tenant.claims_of("late"))
    tenant.set_template("shrunk", asking())
    eventually_equal(lambda: tenant.pod_states()["late"], "started")
    tenant.let_in("alice")
    path = RESOURCE_CLAIMS.path(tenant.name, claim)
    ways_out = [
        ("DELETE", path, None),
        ("PATCH", path, {"metadata": {"labels": {names.QUEUED_CLAIM: None}}}),
        ("PATCH", path, {"metadata": {"ownerReferences": None}}),
    ]
    for way in ways_out:
        assert "goes with its Pod late" in refusal(tenant.plane.request, *way, user="alice")

    with tenant.outage():
        for way in ways_out:
            assert "failed calling webhook" in refusal(tenant.plane.request, *way, user="alice")
        tenant.unreviewed("PATCH", PODS.path(tenant.name, "late"), {"spec": {"schedulingGates": None}})
        tenant.wait_unscheduled("late", "failed calling webhook")

        tenant.set_template("t", asking(count=3))
        tenant.set_pod(first, "Failed")
        second = eventually(lambda: [each for each in tenant.live_pods("job") if uids([each]) != uids([first])])[0]
        naming = {"status": {"resourceClaimStatuses": [{"name": "c0", "resourceClaimName": "any"}]}}
        assert "failed calling webhook" in refusal(tenant.patch, PODS, second["metadata"]["name"], naming, "status")

        tenant.pod("unqueued", 0, queue=None, spec=claiming("t") | {"tolerations": [tenant.taint]})
        tenant.wait_field(PODS, "unqueued", "spec.nodeName", tenant.host("a0"))
        assert [each["metadata"]["name"] for each in tenant.live_pods() if "nodeName" in each["spec"]] == ["unqueued"]
    tenant.wait_event("Stopped", f"Its pod late was refused 3 of {GPU}, and has quota for 1")
    tenant.wait_event("Stopped", f"Its pod {second['metadata']['name']} was refused 3 of {GPU}")


def test_claims_from_before_the_webhook_was_registered_wait_for_it_too(tenant):
    def labelled():
        return {each["metadata"]["name"] for each in tenant.list(RESOURCE_CLAIMS, names.QUEUED_CLAIM)}

    tenant.site(gpus=1, devices=8).set_template("t", asking(count=3))
    held = claiming("t") | {"schedulingGates": [{"name": "example.com/hold"}]}
    for name, queue in (("unqueued", None), ("started", QUEUE), ("waiting", "nowhere")):
        tenant.pod(name, queue=queue, spec=held)
    claims = {name: eventually(lambda n=name: tenant.claims_of(n))[0] for name in ("unqueued", "started", "waiting")}
    tenant.set_template("t", asking())
    eventually_equal(lambda: tenant.pod_states()["started"], "started")
    with tenant.outage():
        for name in labelled():
            tenant.patch(RESOURCE_CLAIMS, name, {"metadata": {"labels": None}})
    eventually_equal(labelled, {claims["started"], claims["waiting"]})
    with tenant.outage():
        tenant.unreviewed("PATCH", PODS.path(tenant.name, "started"), {"spec": {"schedulingGates": None}})
        tenant.wait_unscheduled("started", "failed calling webhook")
