"""Placing what users describe or make by hand."""

from tests.support.kubernetes.job_kinds import controlled_by, crd, template
from tests.support.kubernetes.placed_tenant import IN_A_RACK
from tests.support.kubernetes.tenant import QUEUE
from tests.support.waiting import eventually_equal
from tidegate.adapters.kubernetes.kube.resources import LOCAL_QUEUES, NODES, PODS, WORKLOADS, Resource, dig
from tidegate.adapters.kubernetes.webhook.registrar import CRDS
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.sample_manifests import RACK


def test_a_kind_that_a_user_describes(tenant):
    renders = Resource("example.com/v1", "Render", "renders")
    tenant.racks("a0 b0 b1").create(crd(renders), CRDS)
    tenant.plane.kubectl("wait", "--for=condition=Established", "--timeout=120s", "crd/renders.example.com")
    tenant.add(renders, "film", {"workers": 2, "worker": {"metadata": {"annotations": IN_A_RACK}, **template()}})
    tenant.wait_field(renders, "film", "spec.paused", False)
    film = tenant.get(renders, "film")
    worker = film["spec"]["worker"]
    for name in ("x", "y"):
        tenant.add(PODS, name, worker["spec"], queue=None, ownerReferences=controlled_by(film), **worker["metadata"])
    eventually_equal(lambda: sorted(tenant.hosts().split()), ["b0", "b1"])
    tenant.delete(renders, "film")


def test_a_hand_made_workload_shows_its_place_and_the_node_that_failed_it(tenant):
    pod_set = {"name": "main", "count": 2, "template": template(), "topologyRequest": {"required": RACK}}
    manifest = samples.kueue_object("Workload", "own", tenant.name, spec={"queueName": QUEUE, "podSets": [pod_set]})
    # With an owner it keeps its admission, once evicted, until its controller gives that back.
    manifest["metadata"]["ownerReferences"] = controlled_by(tenant.racks("a0 b0 b1").get(LOCAL_QUEUES, QUEUE))
    tenant.create(manifest)
    tenant.wait_workload_condition("own", "Admitted")
    [assigned] = tenant.get(WORKLOADS, "own")["status"]["admission"]["podSetAssignments"]
    [hosts] = assigned["topologyAssignment"]["slices"][0]["valuesPerLevel"]
    assert hosts == {"individual": {"prefix": tenant.host("b"), "roots": ["0", "1"]}}

    tenant.delete(NODES, tenant.host("b1"))
    tenant.wait_workload_condition("own", "Evicted", reason="NodeFailures")
    eventually_equal(
        lambda: dig(tenant.get(WORKLOADS, "own"), "status", "unhealthyNodes"), [{"name": tenant.host("b1")}]
    )
