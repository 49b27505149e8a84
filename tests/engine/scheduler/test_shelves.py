"""Shelves save attempts, and change no decision."""

import random

import pytest

from tests.support.story import Story, flavor, queue
from tidegate.engine.scheduler import cycle
from tidegate.engine.scheduler.shortcuts import shelves

QUOTAS = {"default": {"cpu": 12, "memory": 900}, "spot": {"cpu": 7, "memory": 2000}}


def release_victims(story):
    while stopping := [
        holder.workload for holder in story.state.holders.values() if holder.workload.state == "Evicting"
    ]:
        story.send(*(("release", {"name": each.name, "attempt": each.attempt}) for each in stopping))


def play(seed, spec):
    pick = random.Random(seed)
    story = Story(flavor("spot"), *queue("a", flavors=QUOTAS, **spec), *queue("idle", cpu=3, cohortName="c"))
    for number in range(200):
        requests = {"cpu": pick.randint(1, 6), "memory": pick.randint(1, 400)}
        fields = {"requests": requests, "priority": pick.randint(0, 2), "count": pick.randint(1, 2), "minCount": 1}
        story.send(("submit", {"name": f"w{number}", "queue": "a", **fields}))
        release_victims(story)
        if pick.random() < 0.6:
            story.finish(pick.choice(list(story.state.holders.values())).workload.name)
            release_victims(story)
    return story.events


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"preemption": {"withinClusterQueue": "LowerOrNewerEqualPriority"}},
        {"cohortName": "c", "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}},
    ],
)
def test_the_log_is_the_same_without_them(spec, monkeypatch):
    monkeypatch.setattr(shelves, "_PARKED_IN_A_COHORT", 0)
    with_shelves = play(1, spec)
    monkeypatch.setattr(cycle, "note_shortfall", lambda *_: None)
    assert with_shelves == play(1, spec)


def test_a_finish_tries_a_few_lines_of_thousands(monkeypatch):
    story = Story(*queue("a", flavors={"default": {"cpu": 4, "memory": "1Ti"}}))
    sizes = ({"cpu": 1 + number % 4, "memory": number + 1} for number in range(2000))
    story.send(*(("submit", {"name": f"w{n}", "queue": "a", "requests": size}) for n, size in enumerate(sizes)))
    tried, attempt = [], cycle.assign
    monkeypatch.setattr(cycle, "assign", lambda *arguments: tried.append(arguments[2].name) or attempt(*arguments))
    story.finish("w1")
    assert tried == ["w5"]
