"""Generated scenarios, each with the states in which Kueue v0.19.2 came to rest on a real API server."""

import gc
import json
from pathlib import Path

import msgspec
import pytest

from tests.support.stories.story import Story
from tidegate.engine.fold.decision import Decision
from tidegate.engine.model.basics.quantity import parse_quantity

MAX_ROUNDS = 20


def cases(name):
    lines = (Path(__file__).parent / "recorded" / name).read_text().splitlines()
    return [pytest.param(case, id=case["name"]) for case in map(json.loads, lines)]


def play(story, namespace, step):
    """Runs one step, releasing victims until there are none. Returns why each was evicted."""
    if "submit" in step or "apply" in step:
        commands = [("submit", step["submit"]) if "submit" in step else ("apply", step["apply"])]
    elif "remove" in step:
        commands = [("delete", step["remove"])]
    elif "finish" in step:
        commands = [("finish", {"namespace": namespace, "name": step["finish"], "outcome": "Succeeded"})]
    else:
        commands = [("cancel", {"namespace": namespace, "name": step["delete"]})]
    evicted = {}
    for _ in range(MAX_ROUNDS):
        story.send(*commands)
        stopping = [workload for workload in story.state.workloads.values() if workload.state == "Evicting"]
        if not stopping:
            return evicted
        evicted |= {workload.name: workload.eviction.cause or workload.eviction.reason for workload in stopping}
        commands = [("release", {"namespace": namespace, "name": w.name, "attempt": w.attempt}) for w in stopping]
    pytest.fail(f"still evicting after {MAX_ROUNDS} rounds: {evicted}")


def exact(pod_sets):
    """A recording has one pod set, or a list of them."""
    return [
        (
            pods["count"],
            pods["flavors"],
            pods.get("topologyAssignment"),
            {name: parse_quantity(quantity) for name, quantity in pods["usage"].items()},
        )
        for pods in (pod_sets if isinstance(pod_sets, list) else [pod_sets])
    ]


@pytest.fixture(params=[True, False], ids=["shortcuts", "no-shortcuts"])
def settings(request):
    return {"tidegate": {"scheduler": {"shortcuts": request.param}}}


@pytest.mark.parametrize("case", [*cases("cases.jsonl"), *cases("placement.jsonl")])
def test_every_step_ends_as_it_did_in_kueue(case, settings):
    story = Story(*case["setup"], configuration=case["config"] | settings)
    for number, step in enumerate(case["steps"]):
        evicted = play(story, case["name"], step)
        workloads = story.state.workloads.values()
        admitted = {workload.name: workload.admission.pod_sets for workload in workloads if workload.holds_quota}
        assert {
            "running": {name: exact(json.loads(msgspec.json.encode(pods))) for name, pods in admitted.items()},
            "pending": sorted(workload.name for workload in workloads if workload.state == "Pending"),
            "evicted": evicted,
        } == step["expect"] | {"running": {name: exact(pods) for name, pods in step["expect"]["running"].items()}}, (
            f"step {number}"
        )


def test_no_decision_is_left_for_the_garbage_collector():
    """A leader collects rarely, and each decision keeps its whole batch in memory."""
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is Decision for each in gc.get_objects())
        for (case,), _, _ in [*cases("cases.jsonl"), *cases("placement.jsonl")][::3]:
            story = Story(*case["setup"], configuration=case["config"])
            for step in case["steps"]:
                play(story, case["name"], step)
        assert sum(type(each) is Decision for each in gc.get_objects()) <= before
    finally:
        gc.enable()


@pytest.mark.parametrize("case", cases("never-settles.jsonl"))
def test_cases_on_which_kueue_preempts_for_ever_come_to_rest(case, settings):
    story = Story(*case["setup"], configuration=case["config"] | settings)
    for step in case["steps"]:
        play(story, case["name"], step)
    at_rest = len(story.events)
    story.wait(60_000)
    story.send()
    assert story.events[at_rest:] == []
    assert not any(workload.claim for workload in story.state.workloads.values())
