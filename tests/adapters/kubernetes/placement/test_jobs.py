"""Jobs from their creation to the nodes that kube-scheduler binds their pods to."""

from tests.support.kubernetes.injector import injecting, raised_to
from tests.support.kubernetes.job_kinds import template
from tests.support.kubernetes.kinds_tenant import refusal
from tests.support.kubernetes.placed_tenant import IN_A_RACK, uids
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods.pod import gate_names
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kube.resources import JOBS, NODES, PODS, RESOURCE_FLAVORS, TOPOLOGIES, WORKLOADS, dig
from tidegate.engine.model.basics import labels
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.sample_manifests import HOST, RACK


def node_watches(plane):
    lines = plane.request("GET", "/metrics").splitlines()
    gauges = (line for line in lines if line.startswith("apiserver_longrunning_requests{") and '"nodes"' in line)
    return sum(int(line.split()[-1]) for line in gauges)


def test_nodes_are_followed_only_while_a_topology_is_in_use(tenant):
    tenant.add_nodes("a0")
    tenant.create(samples.topology(tenant.name, [HOST]))
    eventually(lambda: tenant.get(TOPOLOGIES, tenant.name)["metadata"].get("finalizers"))
    assert not tenant.node_record("a0")
    flavor = {"nodeLabels": {"tenant": tenant.name}, "topologyName": tenant.name}
    tenant.create(samples.kueue_object("ResourceFlavor", tenant.name, spec=flavor))
    eventually(lambda: tenant.node_record("a0"))
    watches = node_watches(tenant.plane)

    tenant.delete(TOPOLOGIES, tenant.name)
    assert tenant.get(TOPOLOGIES, tenant.name)
    tenant.delete(RESOURCE_FLAVORS, tenant.name)
    eventually(lambda: tenant.get(TOPOLOGIES, tenant.name) is None and not tenant.node_record("a0"))
    eventually(lambda: node_watches(tenant.plane) < watches)


def test_pods_go_to_one_rack_by_rank_and_a_replacement_takes_the_same_place(tenant):
    tenant.racks("a0 a1 b0 b1 b2").gang("job", 3)
    pods = tenant.wait_hosts("job", "b0 b1 b2")
    tenant.gang("next", 3)
    assert f"3 pod(s) in one {RACK}" in tenant.wait_condition("next", "QuotaReserved", "False")["message"]
    tenant.set_pod(pods[1], "Failed")
    assert uids(tenant.wait_hosts("job", "b0 b1 b2"))[::2] == uids(pods)[::2]

    tenant.wait_condition("job", "Admitted")
    workload = tenant.workload("job")
    assert workload["spec"]["podSets"][0]["topologyRequest"]["required"] == RACK
    hosts = {"individual": {"prefix": tenant.host("b"), "roots": ["0", "1", "2"]}}
    only_slice = {"domainCount": 3, "valuesPerLevel": [hosts], "podCounts": {"universal": 1}}
    assert place_in(workload) == {"levels": [HOST], "slices": [only_slice]}
    old = tenant.get(WORKLOADS._replace(api_version=labels.OLD_API_VERSION), workload["metadata"]["name"])
    domains = [{"values": [tenant.host(each)], "count": 1} for each in ("b0", "b1", "b2")]
    assert place_in(old) == {"levels": [HOST], "domains": domains}

    tenant.set_active(workload["metadata"]["name"], False)
    for pod in tenant.list(PODS):
        tenant.set_pod(pod, "Failed")
    tenant.wait_hosts("next", "b0 b1 b2")
    restored = tenant.get(JOBS, "job")["spec"]["template"]
    assert (gate_names(restored), restored["metadata"]["annotations"]) == ([], IN_A_RACK)


def place_in(workload):
    return workload["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]


def test_a_job_that_asks_nothing_is_placed_and_leaves_may_be_racks(tenant):
    tenant.racks("a0 b0 b1", levels=[RACK]).gang("job", 2, asks={})
    eventually_equal(lambda: sorted(tenant.hosts().split()), ["b0", "b1"])
    for pod in tenant.live_pods():
        assert pod["spec"]["nodeSelector"] == {"tenant": tenant.name, RACK: "b"}
        assert pod["metadata"]["annotations"][labels.UNCONSTRAINED_TOPOLOGY] == "true"


def test_other_pods_take_room_until_they_end(tenant):
    daemon = tenant.unqueued_pod("daemon", "a1", cpu="100m")
    tenant.racks("a0 a1").gang("job", 2)
    tenant.wait_unplaced("a1", {"cpu": "100m", "pods": "1"})
    tenant.wait_condition("job", "QuotaReserved", "False")
    tenant.set_pod(daemon, "Succeeded")
    tenant.wait_hosts("job", "a0 a1")
    tenant.wait_unplaced("a1", {})


def test_a_lost_nodes_pods_move_within_their_rack_and_the_others_run_on(tenant):
    tenant.racks("a0 a1 a2 a3 b0").gang("job", 2)
    first, second = tenant.wait_hosts("job", "a0 a1")
    tenant.set_ready("a1", "Unknown")
    eventually(lambda: tenant.node_record("a1")["node"]["status"]["conditions"][0]["status"] == "Unknown")
    assert tenant.place("job") == "a0 a1"
    tenant.set_pod(second, "Failed")
    _, second = tenant.wait_hosts("job", "a0 a2")

    tenant.delete(NODES, tenant.host("a2"))
    tenant.set_pod(second, "Failed")  # as the garbage collector of pods would
    assert uids(tenant.wait_hosts("job", "a0 a3"))[0] == first["metadata"]["uid"]
    eventually(
        lambda: (
            dig(place_in(tenant.workload("job"))["slices"][0]["valuesPerLevel"][0], "individual", "roots") == ["0", "3"]
        )
    )
    assert tenant.record("job")["attempt"] == 1


def test_a_pod_that_was_sent_to_a_node_and_never_bound_is_failed_when_the_node_is_tainted(tenant):
    tenant.racks("a0 a1").job("job", pod={"schedulerName": "nobody"})
    eventually_equal(
        lambda: [dig(pod, "spec", "nodeSelector", HOST) for pod in tenant.live_pods()], [tenant.host("a0")]
    )
    tenant.patch(NODES, tenant.host("a0"), {"spec": {"taints": [{"key": "broken", "effect": "NoExecute"}]}})
    eventually_equal(
        lambda: [dig(pod, "spec", "nodeSelector", HOST) for pod in tenant.live_pods()], [tenant.host("a1")]
    )


def test_a_pod_outside_its_place_takes_room_and_is_reported(tenant):
    tenant.racks("a0 a1 b0", cpu=1).gang("job", 2)
    pod = tenant.wait_hosts("job", "a0 a1")[0]
    marks = {"labels": {labels.POD_SET: "main"}, "annotations": {labels.WORKLOAD: tenant.workload_name("job")}}
    selector = {"nodeSelector": {HOST: tenant.host("a0")}, "nodeName": tenant.host("b0")}
    gated = {"schedulingGates": [{"name": TOPOLOGY_GATE}], "tolerations": [tenant.taint]}
    with tenant.outage():  # or the webhook would drop their marks
        tenant.unregister_checks()
        tenant.pod("stray", queue=None, spec=selector, **marks)
        tenant.unqueued_pod("twin", "a1", **marks)
        tenant.pod("extra", cpu=0, queue=None, spec=gated, **marks)
    tenant.unqueued_pod("of-nothing", "a0", labels=marks["labels"], annotations={labels.WORKLOAD: "nothing"})
    for host in ("a0", "a1", "b0"):
        tenant.wait_unplaced(host, {"cpu": "1", "pods": "1"})
    tenant.wait_event("MisplacedPods", "stray")

    tenant.kill("of-nothing")
    tenant.wait_unplaced("a0", {})
    assert "is sent to its node" in refusal(tenant.patch, PODS, "extra", {"spec": {"schedulingGates": None}})
    assert gate_names(tenant.get(PODS, "extra")) == [TOPOLOGY_GATE]
    assert tenant.get(PODS, pod["metadata"]["name"])["spec"]["nodeName"] == tenant.host("a0")


def test_bad_requests_are_refused_with_their_field(tenant):
    slices = {labels.SLICE_TOPOLOGY: RACK, labels.SLICE_SIZE: "2"}
    assert f"spec.template.metadata.annotations[{labels.SLICE_SIZE}]" in refusal(tenant.gang, "job", 3, slices)
    both = {**IN_A_RACK, labels.PREFERRED_TOPOLOGY: RACK}
    assert f" metadata.annotations[{labels.PREFERRED_TOPOLOGY}]" in refusal(tenant.pod, "pod", annotations=both)
    assert "spec.levels[0].nodeLabel" in refusal(tenant.create, samples.topology(tenant.name, [HOST, RACK]))
    tenant.racks("a0")
    assert "spec.levels" in refusal(tenant.patch, TOPOLOGIES, tenant.name, samples.topology(tenant.name, [HOST]))

    def applied(level, *options):
        asking = {"metadata": {"annotations": {labels.REQUIRED_TOPOLOGY: level}}, **template()}
        return tenant.plane.try_kubectl("apply", "-f", "-", *options, stdin=tenant.job_manifest("job", template=asking))

    warning = f"Warning: it will not start: queue main has no topology level 'row', only {RACK}, {HOST}\n"
    eventually_equal(lambda: applied("row", "--dry-run=server").stderr, warning)
    assert applied(RACK, "--dry-run=server").stderr == ""
    applied("row")
    assert "has no level row" in tenant.wait_condition("job", "QuotaReserved", "False")["message"]
    tenant.pod("big", cpu=2)
    ungate = {"spec": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}}
    assert "spec.schedulingGates" in refusal(tenant.patch, PODS, "big", ungate)


def test_a_pod_that_the_cluster_makes_larger_is_placed_where_it_fits(tenant):
    tenant.racks("a0")
    tenant.add_nodes("b0", cpu=2)
    tenant.wait_unplaced("b0", {})
    with injecting(tenant, raised_to("2")):
        tenant.gang("job", 1)
        tenant.wait_hosts("job", "b0")
    assert tenant.record("job")["attempt"] == 2


def test_a_later_pod_that_outgrows_its_node_is_reported_and_then_placed_anew(tenant):
    tenant.racks("a0 a1")
    tenant.gang("job", 2, completions=3)
    first, second = tenant.wait_hosts("job", "a0 a1")
    tenant.add_nodes("b0 b1", cpu=2)
    with injecting(tenant, raised_to("2")):
        tenant.set_pod(second, "Succeeded")
        tenant.wait_event("LargerPods", "do not fit in its place: job-2")
        assert tenant.hosts("job") == "a0 -"
        tenant.set_pod(first, "Succeeded")
        tenant.wait_hosts("job", "b0")


def test_what_a_later_pod_takes_beyond_its_share_counts_against_its_node(tenant):
    tenant.racks("a0", cpu=4)
    tenant.gang("job", 2, completions=3)
    first, _ = tenant.wait_hosts("job", "a0 a0")
    with injecting(tenant, raised_to("2")):
        tenant.set_pod(first, "Succeeded")
        tenant.wait_unplaced("a0", {"cpu": "1"})
    assert tenant.record("job")["attempt"] == 1
