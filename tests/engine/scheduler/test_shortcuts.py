"""The scheduler's shortcuts save work, and change no decision."""

import random

import pytest

from tests.support.instance import facts_of
from tests.support.story import Story, flavor, manifest, queue
from tidegate.engine.fold.evolve import fold
from tidegate.engine.scheduler import cycle, lines
from tidegate.engine.scheduler.fit import demand
from tidegate.engine.state import grants

RECLAIMING = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
FAIR = {"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}}


def random_queue(pick, name):
    limits = {}, {}, {"borrowingLimit": 3}, {"lendingLimit": 1}
    cohort = pick.choice(["c", "c", "c", "d", ""])
    quotas = {
        each: {"cpu": {"nominalQuota": pick.randint(1, 8), **(pick.choice(limits) if cohort else {})}, "memory": 40}
        for each in ["default", "spot"][: pick.randint(1, 2)]
    }
    return queue(
        name,
        flavors=quotas,
        cohortName=cohort,
        preemption=pick.choice([{}, RECLAIMING, RECLAIMING, {"withinClusterQueue": "LowerOrNewerEqualPriority"}]),
        queueingStrategy=pick.choice(["BestEffortFIFO"] * 4 + ["StrictFIFO"]),
        flavorFungibility={"whenCanBorrow": pick.choice(["MayStopSearch", "TryNextFlavor"])},
    )


def play(seed):
    pick, names = random.Random(seed), "abcd"
    queues = [each for name in names for each in random_queue(pick, name)]
    cohorts = [manifest("Cohort", name, spec={"parentName": "root"}) for name in "cd"] * (seed % 4 == 1)
    story = Story(flavor("spot"), *cohorts, *queues, configuration=FAIR if seed % 4 == 2 else None)
    for number in range(60):
        requests = {"cpu": pick.choice([1, 2, 5]), "memory": pick.choice([0, 15])}
        fields = {"queue": pick.choice(names), "requests": requests, "priority": pick.choice([0, 0, 1])}
        batch = [("submit", {"name": f"w{number}-{each}", **fields}) for each in range(pick.choice([1, 1, 4]))]
        ending = pick.sample(list(story.state.holders.values()), min(len(story.state.holders), pick.randint(0, 3)))
        story.send(*batch, *(("finish", {"name": each.workload.name, "outcome": "Succeeded"}) for each in ending))
        while victims := [each.workload for each in story.state.holders.values() if each.workload.state == "Evicting"]:
            story.send(*(("release", {"name": each.name, "attempt": each.attempt}) for each in victims))
        story.wait(1)
    return story


@pytest.mark.parametrize("seed", range(12))
def test_the_log_and_the_state_are_the_same_without_them(seed, monkeypatch):
    with_shortcuts = play(seed)
    monkeypatch.setattr(lines, "worth_waking", lambda state, tree: list(tree.with_parked))
    monkeypatch.setattr(cycle, "is_still_short", lambda *_: False)
    monkeypatch.setattr(demand, "_first_choice", lambda _: None)
    monkeypatch.setattr(grants, "_GRANTS_KEPT", 0)
    assert play(seed).events == with_shortcuts.events
    assert facts_of(fold(with_shortcuts.events)) == facts_of(with_shortcuts.state)


@pytest.fixture
def tried(monkeypatch):
    names, attempt = [], cycle.assign
    monkeypatch.setattr(cycle, "assign", lambda *arguments: names.append(arguments[2].name) or attempt(*arguments))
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


def test_an_array_takes_one_cycle_however_many_fit(tried):
    story = Story(*queue("a", cpu=50))
    story.send(*(("submit", {"name": f"w{number}", "queue": "a", "requests": {"cpu": 1}}) for number in range(60)))
    assert tried == ["w0", "w50"]
    assert list(story.state.holders) == [f"default/w{number}" for number in range(50)]


def test_a_line_that_loses_a_contest_says_again_what_it_lacks():
    story = Story(*(each for name in "ab" for each in queue(name, 1, cohortName="c", preemption=RECLAIMING)))
    for name in ("running", "older"):
        story.submit(name, "a", 2)
    story.submit("younger", "b", 2)
    story.finish("running")
    assert story["older"].state == "Admitted"
    assert story.reason("younger") == "pod set main: insufficient unused quota for cpu in flavor default (needs 2)"
