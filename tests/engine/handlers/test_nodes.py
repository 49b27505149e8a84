"""What is kept of a Node, and what is refused about nodes, Topologies and requests for a place."""

import pytest

from tests.support.stories.gangs import GPU, HOST, RACK, gang, gpu_node, pod_set, racks, remove_node
from tidegate.engine.handlers import nodes
from tools.kubernetes.sample_manifests import job, topology

PREFIX = "kueue.x-k8s.io/podset-"
ANNOTATION = f"spec.template.metadata.annotations[{PREFIX}"


def rejection(command, story=None):
    story = story or racks("a1-1")
    story.send(command, may_fail=True)
    assert story.events[-1].type == "Rejected"
    return story.events[-1].fact.message


def as_kubectl_prints(beat):
    printed = gpu_node("a1-1", podCIDR="10.0.0.0/24", taints=[{"key": "k", "effect": "NoExecute", "timeAdded": beat}])
    printed["metadata"] |= {"uid": "u", "resourceVersion": beat, "annotations": {"beat": beat}}
    printed["status"]["conditions"] = [
        {"type": "DiskPressure", "status": "True" if beat == "1" else "False"},
        {"type": "Ready", "status": "True", "lastHeartbeatTime": beat},
    ]
    printed["status"]["images"] = [{"names": [beat]}]
    return printed


def test_a_heartbeat_writes_no_event():
    story = racks("", as_kubectl_prints("1"))
    before = len(story.events)
    story.send(("apply", as_kubectl_prints("2")), ("occupy", {"node": "a1-1"}), ("occupy", {"node": "gone"}))
    assert story.events[before:] == []


def test_a_node_belongs_to_its_cluster_while_that_is_attached():
    story = racks("", as_kubectl_prints("1"))
    story.send(("attach", {"cluster": "c", "synced": True}))
    assert "kubectl delete node a1-1" in rejection(remove_node("a1-1"), story)
    assert "kubectl edit node a1-1" in rejection(("apply", gpu_node("a1-1", 8)), story)
    story.send(("detach", {"cluster": "c"}), remove_node("a1-1"))
    assert not story.state.nodes.records


def test_there_is_a_limit_on_nodes(monkeypatch):
    monkeypatch.setattr(nodes, "MAX_NODES", 1)
    story = racks("a1-1")
    story.apply(gpu_node("a1-1", 8))
    assert "the limit" in rejection(("apply", gpu_node("a1-2")), story)


@pytest.mark.parametrize(
    ("manifest", "field"),
    [
        (gpu_node("a1-2") | {"status": {}}, "status.allocatable: required"),
        (gpu_node("a1-2", "four"), f"status.allocatable[{GPU}]: "),
        (topology("t", ()), "spec.levels: "),
        (topology("t", (RACK, RACK)), "spec.levels[1].nodeLabel: "),
        (topology("t", (HOST, RACK)), "spec.levels[0].nodeLabel: "),
        (topology("t", [f"l{number}" for number in range(17)]), "spec.levels: "),
        (topology("racks", (RACK,)), "spec.levels: cannot be changed"),
    ],
)
def test_a_bad_object_is_refused_by_its_field(manifest, field):
    assert rejection(("apply", manifest)).startswith(field)


@pytest.mark.parametrize(
    ("annotations", "start"),
    [
        ({"required-topology": RACK, "preferred-topology": RACK}, "preferred-topology]: cannot be given together"),
        ({"required-topology": "no label"}, "required-topology]: "),
        ({"unconstrained-topology": "yes"}, "unconstrained-topology]: "),
        ({"slice-size": "2"}, "slice-size]: a slice needs both"),
        ({"slice-required-topology": RACK}, "slice-size]: a slice needs both"),
        ({"slice-required-topology": RACK, "slice-size": "0"}, "slice-size]: "),
        ({"slice-required-topology": RACK, "slice-size": "4"}, "slice-size]: 4 does not divide the count of 6"),
        ({"slice-required-topology-constraints": "{"}, "slice-required-topology-constraints]"),
        ({"slice-required-topology-constraints": "[]"}, "slice-required-topology-constraints]: must be a list"),
        (
            {"slice-required-topology-constraints": '[{"topology": "a", "size": 3}, {"topology": "b", "size": 2}]'},
            "slice-required-topology-constraints][1].size: 2 does not divide 3",
        ),
        ({"group-name": "g"}, "group-name]: needs a required or preferred"),
        ({"group-name": "7", "required-topology": RACK}, "group-name]: must not be a number"),
        ({"group-name": "g", "required-topology": RACK}, "group-name]: group 'g' has 1 pod set(s)"),
    ],
)
def test_a_bad_annotation_is_refused_by_its_name(annotations, start):
    manifest = job("j", "default", "a", {GPU: 1}, parallelism=6)
    manifest["spec"]["template"]["metadata"] = {
        "annotations": {PREFIX + key: value for key, value in annotations.items()}
    }
    assert rejection(("submit", manifest)).startswith(ANNOTATION + start)


@pytest.mark.parametrize(
    ("counts", "levels", "words"), [((2, 2), (RACK, RACK), "needs a leader"), ((1, 2), (RACK, HOST), "the same level")]
)
def test_a_group_is_a_leader_and_workers_that_ask_for_the_same(counts, levels, words):
    pod_sets = [pod_set(f"s{n}", counts[n], 1, {"required": levels[n], "podSetGroupName": "g"}) for n in range(2)]
    message = rejection(("submit", {"name": "w", "queue": "a", "podSets": pod_sets}))
    assert message.startswith("podSets[1].topologyRequest.podSetGroupName: ")
    assert words in message


def test_there_is_a_limit_on_the_pods_of_one_place():
    assert "at most 100000 pods" in rejection(gang("w", 100_001, request={"required": RACK}))
    story = racks("a1-1")
    story.send(gang("implied", 100_001, 0))
    assert "at most 100000 pods" in story.reason("implied")


def test_annotations_are_added_to_the_labels_of_ranks():
    pods = pod_set("main", 1, 1, {"podIndexLabel": "index"})
    pods["template"]["metadata"] = {"annotations": {PREFIX + "required-topology": RACK}}
    story = racks("a1-1")
    story.send(("submit", {"name": "w", "queue": "a", "podSets": [pods]}))
    request = story["w"].pod_sets[0].topology_request
    assert (request.required, request.pod_index_label) == (RACK, "index")


@pytest.mark.parametrize(
    ("place", "field"),
    [
        ({"levels": [], "domains": []}, "levels"),
        ({"levels": [HOST], "domains": [{"values": ["a", "b"], "count": 1}]}, "domains[0].values"),
        ({"levels": [HOST], "domains": [{"values": ["a"], "count": -1}]}, "domains[0].count"),
    ],
)
def test_a_bad_adopted_place_is_refused(place, field):
    assigned = {"name": "main", "count": 1, "flavors": {}, "usage": {}, "topologyAssignment": place}
    data = gang("w", admission={"attempt": 1, "clusterQueue": "a", "podSets": [assigned]})[1]
    assert rejection(("adopt", data)).startswith(f"admission.podSets[0].topologyAssignment.{field}: ")
