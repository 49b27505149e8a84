"""Under a provisioning check, quota comes first and the place after the nodes."""

import json
import random

import msgspec
import pytest

from tests.support.auditors.nodes import NodeAuditor
from tests.support.stories.gangs import (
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
from tests.support.stories.story import manifest
from tidegate.engine.answers.explain.stages import explain
from tidegate.engine.model.basics.labels import PROVISIONING_CONTROLLER
from tidegate.engine.protocol.kueue_view import workload_status

ACTIVE = {"conditions": [{"type": "Active", "status": "True"}]}
CHECK = manifest("AdmissionCheck", "nodes", spec={"controllerName": PROVISIONING_CONTROLLER}, status=ACTIVE)
IN_A_RACK = {"required": RACK}


def provisioned(nodes="", *others, rule=None, **spec):
    strategy = {"admissionChecks": [{"name": "nodes", **(rule or {})}]}
    return racks(nodes, CHECK, *others, admissionChecksStrategy=strategy, **spec)


def job(name, count=1, **fields):
    return gang(name, count, request=IN_A_RACK, executor="kubernetes", **fields)


def ready(name, **fields):
    return "check", {"name": name, "check": "nodes", "state": "Ready", **fields}


def delays(story, name):
    assignments = workload_status(story[name])["admission"]["podSetAssignments"]
    return [each.get("delayedTopologyRequest") for each in assignments]


def explained(story, name):
    return repr(explain(story.state, f"default/{name}", story.now))


def test_quota_is_reserved_without_nodes_and_the_place_follows_the_check():
    story = provisioned()
    story.send(job("w", 2))
    assert (story["w"].state, story["w"].hosts, delays(story, "w")) == ("Reserved", [], ["Pending"])
    story.apply(gpu_node("a1-1"), gpu_node("a2-1"), gpu_node("a2-2"))
    assert story["w"].state == "Reserved" and "placed after that" in explained(story, "w")
    story.send(ready("w"))
    assert (story["w"].state, story["w"].attempt, delays(story, "w")) == ("Admitted", 1, ["Ready"])
    story.change_leader()
    assert where(story, "w") == {"a2-1": 1, "a2-2": 1}
    auditor = NodeAuditor()
    assert not any(auditor.see(e.type, e.workload, json.loads(msgspec.json.encode(e.fact))) for e in story.events)


def test_without_a_place_it_keeps_its_quota_and_gets_new_room_before_waiting_work():
    story = provisioned("a1-1", *gpu_queue("b"))
    story.send(job("w", 2), job("low", 2, priority=-1))
    story.send(ready("low"), ready("w"), gang("other", 2, queue="b", priority=9))
    story.change_leader()
    assert story["w"].state == "Reserved"
    assert "allows to fit only 1 out of 2 pod(s)" in explained(story, "w")
    story.apply(gpu_node("a1-2"))
    assert [story[name].state for name in ("w", "low", "other")] == ["Admitted", "Reserved", "Pending"]
    story.finish("w")
    assert [story[name].state for name in ("low", "other")] == ["Admitted", "Pending"]


def test_the_checks_selectors_bind_the_place_and_a_replacement():
    story = provisioned("a1-1 a1-2")
    story.send(job("w"))
    story.apply(*(gpu_node(name, labels={"booking": "7"}) for name in ("a2-1", "a3-1")))
    story.send(ready("w", podSetUpdates=[{"name": "main", "nodeSelector": {"booking": "7"}}]))
    assert where(story, "w") == {"a2-1": 1}
    story.send(remove_node("a2-1"))
    assert where(story, "w") == {"a3-1": 1}


def test_a_leader_is_placed_with_its_workers():
    story, request = provisioned(), {**IN_A_RACK, "podSetGroupName": "g"}
    pod_sets = [pod_set("leader", 1, 4, request), pod_set("workers", 2, 4, request)]
    story.send(("submit", {"name": "w", "queue": "a", "executor": "kubernetes", "podSets": pod_sets}))
    assert delays(story, "w") == ["Pending", "Pending"]
    story.apply(*map(gpu_node, ("a1-1", "a1-2", "a2-1", "a2-2", "a2-3")))
    story.send(ready("w"))
    assert sorted(story["w"].hosts) == ["a2-1", "a2-2", "a2-3"]


def test_only_the_flavors_of_the_check_are_delayed():
    story = provisioned(
        "a1-1", *placed_flavor("cloud", pool="cloud"), rule={"onFlavors": ["cloud"]}, flavors=("racks", "cloud")
    )
    story.send(job("fixed"))
    story.send(job("burst", 2))
    assert (story["fixed"].state, delays(story, "fixed")) == ("Admitted", [None])
    assert (story["burst"].state, story["burst"].admission.pod_sets[0].node_set) == ("Reserved", "cloud")


def test_a_preemptor_needs_only_quota_from_its_victims():
    story = provisioned(gpus=4, preemption={"withinClusterQueue": "LowerPriority"})
    story.send(job("low"))
    story.send(ready("low"))
    story.send(job("high", priority=1))
    assert (story["low"].state, story["high"].state) == ("Pending", "Reserved")
    assert not story.state.agenda.awaiting_room


def test_work_that_runs_no_pods_has_no_such_check():
    story = provisioned("a1-1")
    story.send(gang("w", executor="external"))
    assert (story["w"].state, story["w"].checks, where(story, "w")) == ("Admitted", (), {"a1-1": 1})


def random_log(seed, *, shortcuts):
    """Provisioned and plain queues of one cohort share nodes that come and go."""
    spec = {"cohortName": "all", "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}}
    settings = {"tidegate": {"scheduler": {"shortcuts": shortcuts}}}
    story = provisioned("", *gpu_queue("b", 16, **spec), gpus=16, configuration=settings, **spec)
    rng = random.Random(seed)
    for step in range(80):
        name, host = f"w{rng.randint(max(0, step - 15), step)}", f"a{rng.randint(1, 2)}-{rng.randint(1, 3)}"
        new = job(f"w{step}", rng.randint(1, 3), queue=rng.choice("aab"), priority=rng.randint(0, 2))
        finish = "finish", {"name": name, "outcome": "Succeeded"}
        others = (
            ready(name),
            ready(name),
            finish,
            ("apply", gpu_node(host)),
            ("apply", gpu_node(host)),
            remove_node(host),
        )
        story.send(new, *rng.sample(others, 3), may_fail=True)
        for each in [each for each in story.state.workloads.values() if each.state == "Evicting"]:
            story.release(each.name)
        for each in story.state.workloads.values():
            assert each.state != "Admitted" or each.hosts
            assert not each.awaits_second_pass or "there is some now" not in explained(story, each.name)
    return [
        (e.type, e.workload, json.loads(msgspec.json.encode(e.fact))) for e in story.events if e.type != "Configured"
    ]


@pytest.mark.parametrize("seed", range(3))
def test_no_node_is_overfilled_and_no_place_is_missed(seed):
    log, auditor = random_log(seed, shortcuts=True), NodeAuditor()
    assert [breach for event in log if (breach := auditor.see(*event))] == []
    assert log == random_log(seed, shortcuts=False)
