"""What the recorded cases do not reach: messages, shared nodes, unplaced pods, slow victims, pools and backfill."""

import pytest

from tests.support.stories.gangs import (
    BLOCK,
    GPU,
    HOST,
    RACK,
    gang,
    gpu_node,
    gpu_queue,
    placed_flavor,
    pod_set,
    racks,
    remove_node,
    where,
)
from tests.support.stories.story import SECOND, Story
from tools.kubernetes.sample_manifests import node

IN_A_RACK = {"required": RACK}
PREEMPTS = {"withinClusterQueue": "LowerPriority"}
BACKFILLS = {"tidegate/backfill-after": "0s"}


def test_free_gpus_on_different_nodes_do_not_admit_one_large_pod():
    story = racks("a1-1 a1-2")
    story.send(gang("small", 2, 3), gang("large", 1, 2))
    assert where(story, "small") == {"a1-1": 1, "a1-2": 1}
    assert (
        story.reason("large") == 'pod set main: topology "racks" doesn\'t allow to fit 1 pod(s) until other work ends'
    )
    story.finish("small")
    assert where(story, "large") == {"a1-1": 1}


def test_a_gang_that_can_never_fit_says_how_many_do_and_what_rules_nodes_out():
    taint = {"key": "spot", "value": "yes", "effect": "NoSchedule"}
    others = gpu_node("a1-3", taints=[taint]), gpu_node("a1-4", 2), gpu_node("a1-5", labels={"disk": "none"})
    story = racks("", *(gpu_node(name, labels={"disk": "ssd"}) for name in ("a1-1", "a1-2", "a2-1")), *others)
    story.apply(gpu_node("a1-4", 2, labels={"disk": "ssd"}))
    story.send(gang("wide", 3, request=IN_A_RACK, nodeSelector={"disk": "ssd"}))
    assert story.reason("wide") == (
        'pod set main: topology "racks" allows to fit only 2 out of 3 pod(s). Total nodes: 6; '
        f'excluded: nodeSelector: 1, resource "{GPU}": 1, taint "spot=yes:NoSchedule": 1'
    )
    story.apply(gpu_node("a1-3", labels={"disk": "ssd"}))
    assert where(story, "wide") == {"a1-1": 1, "a1-2": 1, "a1-3": 1}


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"required": "rack"}, f'topologyRequest.required: topology "racks" has no level rack, only {BLOCK}, '),
        ({"required": HOST, "podSetSliceRequiredTopology": RACK, "podSetSliceSize": 1}, f"is wider than {HOST}"),
    ],
)
def test_a_request_that_the_topology_cannot_serve_names_its_field(asked, words):
    story = racks("a1-1")
    story.send(gang("odd", request=asked))
    assert words in story.reason("odd")


def test_in_a_mixed_queue_only_pods_that_ask_are_placed():
    story = racks("a1-1", flavors=("racks", "default"))
    story.send(gang("plain"), gang("asks", request={"unconstrained": True}), gang("more", request=IN_A_RACK))
    assert story["plain"].admission.pod_sets[0].flavors == {GPU: "default"}
    assert story["plain"].admission.pod_sets[0].topology_assignment is None
    assert where(story, "asks") == {"a1-1": 1}
    assert "flavor default has no topology" in story.reason("more")


def test_a_queue_is_inactive_until_its_topology_exists_which_then_outlives_its_flavor():
    topology, placed = placed_flavor()
    story = Story(placed, gpu_node("a1-1"), *gpu_queue())
    story.send(gang("waits"))
    assert story.status("ClusterQueue/a").conditions[0].reason == "TopologyNotFound"
    story.apply(topology)
    assert where(story, "waits") == {"a1-1": 1}
    kinds = ("Topology", "racks"), ("ResourceFlavor", "racks"), ("ClusterQueue", "a")
    story.send(*(("delete", {"kind": kind, "name": name}) for kind, name in kinds))
    assert "Topology/racks" in story.state.objects
    story.finish("waits")
    assert "Topology/racks" not in story.state.objects
    assert not story.state.nodes.sets


def test_unplaced_pods_take_room_until_they_end():
    story = racks("a1-1")
    story.send(("occupy", {"node": "a1-1", "requests": {GPU: 1, "pods": 1}}), gang("whole"))
    story.apply(gpu_node("a1-1", labels={"new": "label"}))
    assert where(story, "whole") is None
    story.send(("occupy", {"node": "a1-1"}))
    assert where(story, "whole") == {"a1-1": 1}


def test_what_quota_leaves_out_still_takes_room():
    story = racks("a1-1", configuration={"resources": {"excludeResourcePrefixes": ["cpu"]}})
    story.send(*(gang(name, requests={GPU: 1, "cpu": 40}) for name in ("first", "second")))
    assert (where(story, "first"), where(story, "second")) == ({"a1-1": 1}, None)


def test_affinity_may_name_a_node():
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a1-2"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    story = racks("a1-1 a1-2")
    story.send(("submit", {"name": "w", "queue": "a", "podSets": [pod_set("main", 1, 1, pod={"affinity": affinity})]}))
    assert where(story, "w") == {"a1-2": 1}


def test_two_nodes_with_one_hostname_count_once():
    story = racks("a1-1", gpu_node("a2-1", labels={HOST: "a1-1"}))
    story.send(gang("two", 2))
    assert "only 1 out of 2" in story.reason("two")


def test_trees_that_share_nodes_wake_each_other_and_the_higher_priority_goes_first():
    others = *placed_flavor("same"), *gpu_queue("b", flavors=("same",)), *gpu_queue("c")
    story = racks("a1-1", *others)
    story.send(gang("running"))
    story.send(gang("low", queue="c"), gang("next"), gang("high", queue="b", priority=1))
    story.finish("running")
    assert list(story.state.holders) == ["default/high"]
    story.finish("high")
    assert list(story.state.holders) == ["default/low"]


def test_a_preemptor_keeps_its_place_from_another_tree_while_its_victims_stop():
    story = racks("a1-1 a1-2", *gpu_queue("b"), preemption=PREEMPTS)
    story.send(gang("quick"), gang("slow"))
    story.send(gang("urgent", 2, request=IN_A_RACK, priority=1), gang("stranger", queue="b"))
    story.release("quick")
    story.wait(5 * SECOND)
    story.change_leader()
    assert list(story.state.holders) == ["default/slow"]
    story.release("slow")
    assert where(story, "urgent") == {"a1-1": 1, "a1-2": 1}


def test_a_claim_on_a_node_that_goes_is_given_up():
    story = racks("a1-1 a1-2", preemption=PREEMPTS)
    story.send(gang("victim"))
    story.send(gang("urgent", 2, priority=1))
    story.send(remove_node("a1-2"))
    story.release("victim")
    assert (story["urgent"].claim, where(story, "victim")) == (None, {"a1-1": 1})


def test_a_leader_that_requests_nothing_is_placed_with_its_workers():
    group = {**IN_A_RACK, "podSetGroupName": "g"}
    story = racks("a1-1 a2-1 a2-2")
    story.send(
        ("submit", {"name": "w", "queue": "a", "podSets": [pod_set("l", 1, 0, group), pod_set("w", 2, 4, group)]})
    )
    assert (where(story, "w", 0), where(story, "w", 1)) == ({"a2-1": 1}, {"a2-1": 1, "a2-2": 1})


def test_pods_that_are_done_leave_a_last_slice_short():
    slices = {"podSetSliceRequiredTopology": HOST, "podSetSliceSize": 2}
    story = racks("")
    story.send(gang("w", 4, 2, request=slices), ("reclaim", {"name": "w", "pods": {"main": 1}}))
    story.apply(gpu_node("a1-1"), gpu_node("a1-2"))
    assert where(story, "w") == {"a1-1": 2, "a1-2": 1}


def machine(name, **fields):
    return node(name, {GPU: 4, "pods": 100}, {"tidegate/pool": "lab"}, **fields)


def command(name, count=1, gpus=1):
    pods = pod_set("main", count, gpus, nodePool="lab", onePerNode=count > 1)
    return "submit", {"name": name, "queue": "a", "executor": "rq", "podSets": [pods]}


def test_a_pool_places_work_on_a_plain_flavor_once_it_has_nodes():
    story = Story(*gpu_queue(flavors=("default",)))
    story.send(command("before"))
    assert story["before"].admission.pod_sets[0].topology_assignment is None
    story.apply(machine("one"))
    story.send(command("pair", 2), command("idle", gpus=0))
    assert "it needs 2 machines, and only 1 of the" in story.reason("pair")
    assert where(story, "idle") == {"one": 1}
    story.apply(machine("two"))
    assert where(story, "pair") == {"one": 1, "two": 1}


def test_a_command_on_a_lost_machine_queues_again():
    story = Story(*gpu_queue(flavors=("default",)), machine("one"), machine("two"))
    story.send(command("work"))
    story.apply(machine("one", ready="False"))
    assert story["work"].eviction.reason == "NodeFailures"
    story.release("work")
    assert (story["work"].attempt, where(story, "work")) == (2, {"two": 1})


@pytest.mark.parametrize("small_queue", ["a", "b"])
@pytest.mark.parametrize("annotations", [BACKFILLS, None])
def test_small_jobs_keep_a_gang_out_for_ever_unless_backfill_holds_its_place(annotations, small_queue):
    story = racks("a1-1 a1-2", *gpu_queue("b"), annotations=annotations)
    story.send(gang("small-0", queue=small_queue), gang("small-1", queue=small_queue))
    story.send(gang("large", 2, request=IN_A_RACK))
    for number in range(2, 8):
        story.wait(SECOND)
        story.send(gang(f"small-{number}", queue=small_queue))
        if story[f"small-{number - 2}"].holds_quota:
            story.finish(f"small-{number - 2}")
    assert story["large"].holds_quota == bool(annotations)


def test_work_passes_a_held_place_if_it_ends_in_time_or_goes_elsewhere():
    story = racks("a1-1 a1-2", annotations=BACKFILLS)
    story.send(gang("running", maxExecutionSeconds=100))
    story.apply(gpu_node("a2-1", 7))
    story.send(gang("large", 2, request=IN_A_RACK))
    story.send(gang("elsewhere"), gang("long"), gang("brief", maxExecutionSeconds=50))
    assert [where(story, name) for name in ("elsewhere", "long", "brief")] == [{"a2-1": 1}, None, {"a1-2": 1}]
    assert "held by backfill" in story.reason("long")


def test_work_of_another_tree_goes_on_when_the_held_workload_is_cancelled():
    story = racks("a1-1 a1-2", *gpu_queue("b"), annotations=BACKFILLS)
    story.send(gang("running"), gang("large", 2))
    story.send(gang("small", queue="b"))
    assert where(story, "small") is None
    story.send(("cancel", {"name": "large"}))
    assert where(story, "small") == {"a1-2": 1}


def test_a_held_place_binds_another_tree_from_when_backfill_is_set_until_it_is_taken_away():
    story = racks("a1-1 a1-2", *gpu_queue("b"))
    story.send(gang("running"), gang("large", 2))
    story.apply(*gpu_queue(annotations=BACKFILLS))
    story.send(gang("held", queue="b"))
    assert where(story, "held") is None
    story.apply(*gpu_queue())
    story.send(gang("free", gpus=1, queue="b"))
    assert story["held"].holds_quota or story["free"].holds_quota
