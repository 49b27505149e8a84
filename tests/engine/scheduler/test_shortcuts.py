"""The scheduler's shortcuts save work, and change no decision."""

import os
import random

import msgspec
import pytest

from tests.support.auditors.nodes import NodeAuditor
from tests.support.stores.instance import facts_of
from tests.support.stories.mixed_story import STRATEGIES, mixed_story
from tests.support.stories.story import Story, manifest, queue
from tidegate.engine.fold.evolve import fold
from tidegate.engine.scheduler import backfill, heads
from tidegate.engine.state import backlog

RECLAIMING = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
FAIR = {"fairSharing": {"preemptionStrategies": STRATEGIES}}


def decisions(story):
    return [event for event in story.events if event.type != "Configured"]


@pytest.mark.parametrize("nodes", [False, True], ids=["quota", "nodes"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("PROPERTY_EXAMPLES", 24))))
def test_the_log_and_the_state_are_the_same_without_them(seed, nodes, monkeypatch):
    # With small limits, a short story reaches the paths of a long backlog.
    monkeypatch.setattr(heads, "TURNS", (32, 3, 1, 32, 3)[seed % 5])
    monkeypatch.setattr(backfill, "_LINES_TRIED_ANYWAY", 0)
    monkeypatch.setattr(backlog, "_FAN_OUT", 4)
    monkeypatch.setattr(backlog, "_NEEDS_KEPT", 3)
    on, off = (mixed_story(seed, {"scheduler": {"shortcuts": each}}, length=30, nodes=nodes) for each in (True, False))
    assert decisions(on) == decisions(off)
    assert facts_of(fold(on.events)) == facts_of(on.state)
    auditor = NodeAuditor()
    for event in on.events if nodes else ():
        assert not auditor.see(event.type, event.workload, msgspec.json.decode(msgspec.json.encode(event.fact)))


def busy_tree(n, configuration, seed=0, cpus=lambda pick: pick.randint(1, 8), memory=84_000, priorities=1):
    """Nine queues under three cohorts. Four are busy, with about n running and n waiting, no two alike."""
    pick, quota = random.Random(seed), {"default": {"cpu": n // 2, "memory": memory * n // 9}}
    queues = [queue(f"q{k}", flavors=quota, cohortName=f"c{k // 3}", preemption=RECLAIMING) for k in range(9)]
    cohorts = [manifest("Cohort", f"c{k}", spec={"parentName": "root"}) for k in range(3)]
    story = Story(*cohorts, *(each for pair in queues for each in pair), configuration=configuration)

    def submit(number):
        requests = {"cpu": cpus(pick), "memory": pick.randint(1, 16_000)}
        fields = {"queue": pick.choice(["q0", "q1", "q3", "q6"]), "priority": pick.randrange(priorities)}
        return "submit", {"name": f"w{number}", "requests": requests, **fields}

    story.send(*map(submit, range(2 * n)))
    release_victims(story)
    return story


def release_victims(story):
    while victims := [each.workload for each in story.state.holders.values() if each.workload.state == "Evicting"]:
        story.send(*(("release", {"name": each.name, "attempt": each.attempt}) for each in victims))


def finish_some(story, how_many):
    for _ in range(how_many):
        story.finish(min(story.state.holders).partition("/")[2])
        release_victims(story)
    return story


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROPERTY_EXAMPLES", 24)) // 4))
def test_a_crowded_tree_under_fair_sharing_fares_the_same_without_them(seed):
    cpus = (lambda pick: pick.randint(1, 8)) if seed % 2 else (lambda pick: f"{pick.randint(500, 8000)}m")
    settings = [{**FAIR, "tidegate": {"scheduler": {"shortcuts": each}}} for each in (True, False)]
    stories = (busy_tree(16, each, seed, cpus, (84_000, 8400, 12_000)[seed % 3], 2) for each in settings)
    on, off = (decisions(finish_some(story, 3)) for story in stories)
    assert on == off


@pytest.fixture
def tried(monkeypatch):
    names, assign = [], heads.assign

    def noted(state, queue, workload, demand, search):
        names.append(workload.name)
        return assign(state, queue, workload, demand, search)

    monkeypatch.setattr(heads, "assign", noted)
    return names


@pytest.mark.parametrize("configuration", [None, FAIR])
def test_a_finish_in_a_full_cohort_tries_only_what_has_a_chance(configuration, tried):
    story = Story(*(each for name in "ab" for each in queue(name, cohortName="c")), configuration=configuration)
    for number in range(8):
        story.submit(f"running-{number}", "ab"[number % 2])
    for cpu in range(3, 9):
        story.submit(f"a-{cpu}", "a", cpu)
        story.submit(f"b-{cpu}", "b", cpu)
    tried.clear()
    story.finish("running-0")
    story.finish("running-2")
    assert tried == []
    story.finish("running-4")
    assert tried == ["a-3", "b-3"]
    assert story["a-3"].state == "Admitted"


def test_an_array_is_tried_only_once_it_no_longer_fits(tried):
    story = Story(*queue("a", cpu=50))
    story.send(*(("submit", {"name": f"w{number}", "queue": "a", "requests": {"cpu": 1}}) for number in range(60)))
    assert tried == ["w50"]
    assert list(story.state.holders) == [f"default/w{number}" for number in range(50)]


def test_a_line_that_loses_a_contest_says_again_what_it_lacks():
    story = Story(*(each for name in "ab" for each in queue(name, 1, cohortName="c", preemption=RECLAIMING)))
    for name in ("running", "older"):
        story.submit(name, "a", 2)
    story.submit("younger", "b", 2)
    story.finish("running")
    assert story["older"].state == "Admitted"
    assert story.reason("younger") == "pod set main: insufficient unused quota for cpu in flavor default (needs 2)"


def test_a_finish_tries_one_line_of_thousands(tried):
    story = Story(*queue("a", flavors={"default": {"cpu": 4, "memory": "1Ti"}}))
    sizes = ({"cpu": 1 + number % 4, "memory": number + 1} for number in range(2000))
    story.send(*(("submit", {"name": f"w{n}", "queue": "a", "requests": size}) for n, size in enumerate(sizes)))
    tried.clear()
    story.finish("w1")
    assert tried == ["w5"]


@pytest.mark.parametrize("configuration", [None, FAIR])
def test_a_finish_in_a_busy_tree_tries_few_of_the_lines(configuration, tried):
    story = busy_tree(200, configuration)
    tried.clear()
    finish_some(story, 5)
    assert len(tried) / 5 < len(story.state.lines) / 8


def test_backfill_tries_only_the_lines_that_are_short_enough(tried):
    story = Story(*queue("a", cpu=10, annotations={"tidegate/backfill-after": "0s"}))
    story.submit("long", cpu=8, maxExecutionSeconds=1000)
    story.submit("brief", cpu=2, maxExecutionSeconds=10)
    story.submit("wide", cpu=10)
    limits = [*range(2000, 2300), 500, 600, 700]
    fields = {"queue": "a", "requests": {"cpu": 1}}
    story.send(*(("submit", {"name": f"for-{each}", "maxExecutionSeconds": each, **fields}) for each in limits))
    tried.clear()
    story.finish("brief")
    assert tried == ["for-500", "for-600"]
    assert sorted(story.state.holders) == ["default/for-500", "default/for-600", "default/long"]
