"""A node of a running workload fails."""

import pytest

from tests.support.stories.gangs import BLOCK, GPU, HOST, RACK, gang, gpu_node, pod_set, racks, remove_node, where
from tests.support.stories.story import manifest

TAINT = {"key": "broken", "effect": "NoExecute"}
CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


def adopted(name, hosts, **fields):
    place = {"levels": [HOST], "domains": [{"values": [host], "count": 1} for host in hosts]}
    count = len(hosts)
    assigned = {"name": "main", "count": count, "flavors": {GPU: "racks"}, "usage": {GPU: str(4 * count)}}
    admission = {"attempt": 1, "clusterQueue": "a", "podSets": [assigned | {"topologyAssignment": place}]}
    return "adopt", gang(name, count, executor="kubernetes", admission=admission, **fields)[1]


@pytest.mark.parametrize(
    "failure",
    [remove_node("a1-1"), ("apply", gpu_node("a1-1", ready="Unknown")), ("apply", gpu_node("a1-1", taints=[TAINT]))],
)
def test_only_the_pods_of_the_failed_node_move_and_before_waiting_work_gets_the_room(failure):
    story = racks("a1-1 a1-2")
    story.send(gang("w", 2, request={"required": RACK}), gang("waits"))
    story.send(("apply", gpu_node("a1-3")), failure)
    assert [event.type for event in story.events[-2:]] == ["NodeFailed", "Moved"]
    assert (story["w"].attempt, story["w"].unhealthy_nodes, where(story, "w")) == (1, (), {"a1-2": 1, "a1-3": 1})


def test_a_cordon_or_a_smaller_node_is_no_failure():
    story = racks("a1-1 a1-2 a1-3")
    story.send(gang("w", 2))
    story.apply(gpu_node("a1-1", unschedulable=True, taints=[CORDON]), gpu_node("a1-2", 1))
    assert (story["w"].state, where(story, "w")) == ("Admitted", {"a1-1": 1, "a1-2": 1})


def test_two_failures_at_once_evict():
    story = racks("a1-1 a1-2 a1-3 a1-4")
    story.send(gang("w", 2))
    story.send(remove_node("a1-1"), remove_node("a1-2"))
    assert (story["w"].eviction.reason, story["w"].unhealthy_nodes) == ("NodeFailures", ("a1-1", "a1-2"))
    story.release("w")
    assert (story["w"].unhealthy_nodes, where(story, "w")) == ((), {"a1-3": 1, "a1-4": 1})
    assert set(story.state.nodes.rooms) == {"a1-3", "a1-4"}


@pytest.mark.parametrize(("spare", "moved"), [("a1-9", True), ("a3-9", False)])
def test_a_broken_slice_is_mended_only_inside_its_own_domain(spare, moved):
    story = racks("a1-1 a1-2 a2-1 a2-2")
    story.send(gang("w", 4, request={"required": BLOCK, "podSetSliceRequiredTopology": RACK, "podSetSliceSize": 2}))
    story.send(("apply", gpu_node("a0-9")), ("apply", gpu_node(spare)), remove_node("a1-1"))
    assert story["w"].state == ("Admitted" if moved else "Evicting")
    assert (spare in where(story, "w")) == moved


def test_an_unbroken_inner_layer_still_applies():
    layers = [{"topology": RACK, "size": 4}, {"topology": HOST, "size": 2}]
    story = racks("a1-1 a1-2")
    story.send(gang("w", 4, 2, request={"podsetSliceRequiredTopologyConstraints": layers}))
    story.apply(gpu_node("a1-3", 2), gpu_node("a1-4", 2), gpu_node("a1-5", 8), gpu_node("a2-1"))
    story.send(remove_node("a1-1"))
    assert where(story, "w") == {"a1-2": 2, "a1-5": 2}


def test_each_pod_set_moves_into_what_the_one_before_left():
    story = racks("a1-1")
    story.send(("submit", {"name": "w", "queue": "a", "podSets": [pod_set("x", 1, 2), pod_set("y", 1, 2)]}))
    story.send(("apply", gpu_node("a1-2", 2)), ("apply", gpu_node("a1-3", 2)), remove_node("a1-1"))
    assert (where(story, "w", 0), where(story, "w", 1)) == ({"a1-2": 1}, {"a1-3": 1})


def test_pods_in_a_cluster_leave_an_unwell_node_only_on_their_adapters_word():
    story = racks("a1-1 a1-2 a1-3")
    story.send(adopted("w", ["a1-1", "a1-2"]))
    story.apply(gpu_node("a1-1", ready="False"))
    assert where(story, "w") == {"a1-1": 1, "a1-2": 1}
    story.apply(gpu_node("a1-1"))
    story.send(*[("unhealthy", {"name": "w", "attempt": 1, "host": "a1-1"})] * 2)
    assert where(story, "w") == {"a1-2": 1, "a1-3": 1}


def test_adopted_work_keeps_its_place_although_its_nodes_come_later():
    story = racks("")
    story.send(("attach", {"cluster": "c", "synced": False}), adopted("w", ["a1-1"]), gang("new"))
    story.apply(gpu_node("a1-1"), gpu_node("a1-2"))
    story.send(("attach", {"cluster": "c", "synced": True}))
    assert (where(story, "w"), where(story, "new")) == ({"a1-1": 1}, {"a1-2": 1})


def test_a_lone_pod_is_never_moved():
    story = racks("a1-1 a1-2")
    story.send(adopted("w", ["a1-1"], owner={"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "u"}))
    story.send(remove_node("a1-1"))
    assert (story["w"].state, where(story, "w")) == ("Admitted", {"a1-1": 1})


def test_a_new_leader_mends_what_the_last_one_left():
    story = racks("a1-1 a1-2")
    story.send(gang("w"))
    story.send(remove_node("a1-1"))
    del story.events[-2:]
    story.change_leader()
    assert where(story, "w") == {"a1-2": 1}


def test_a_node_that_fails_during_admission_checks_is_replaced_at_the_start():
    status = {"conditions": [{"type": "Active", "status": "True"}]}
    check = manifest("AdmissionCheck", "gate", spec={"controllerName": "test"}, status=status)
    story = racks("a1-1 a1-2", check, admissionChecksStrategy={"admissionChecks": [{"name": "gate"}]})
    story.send(gang("w"))
    story.send(remove_node("a1-1"))
    story.send(("check", {"name": "w", "check": "gate", "state": "Ready"}))
    assert (story["w"].state, where(story, "w")) == ("Admitted", {"a1-2": 1})
