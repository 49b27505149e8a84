"""Backfill keeps its promise among cohorts and flavors, and on random stories under an independent auditor."""

import json
import random
from collections import Counter

import msgspec
import pytest

from tests.support.auditors.backfill import BackfillAuditor
from tests.support.stories.story import HOUR, MINUTE, SECOND, Story, flavor, local_queue, queue
from tests.system.simulation.safeguards import REMOVALS

BACKFILL = {"tidegate/backfill-after": "10m"}
SEEDS = range(40)


def states(story, *names):
    return [story[name].state for name in names]


def block_large(story):
    story.submit("first", cpu=2, maxExecutionSeconds=3600)
    story.submit("large", cpu=4)
    story.wait(11 * MINUTE)


def test_a_borrower_of_higher_priority_does_not_take_the_quota_as_it_comes_free():
    lender, borrower = queue("lender", cpu=2, cohortName="c"), queue("b", cpu=0, cohortName="c")
    story = Story(*queue("a", cpu=2, annotations=BACKFILL, cohortName="c"), *lender, *borrower)
    block_large(story)
    story.submit("small", queue="b", cpu=2, priority=1)
    story.finish("first")
    assert states(story, "large", "small") == ["Admitted", "Pending"]
    story.finish("large")
    assert story["small"].state == "Admitted"


def test_nor_does_a_borrower_while_a_hopeless_workload_has_the_queues_turn():
    story = Story(*queue("a", annotations=BACKFILL, cohortName="c"), *queue("b", cpu=0, cohortName="c"))
    block_large(story)
    story.submit("hopeless", cpu=9, priority=1)
    story.submit("small", queue="b", cpu=2)
    story.finish("first")
    assert states(story, "large", "small") == ["Admitted", "Pending"]


def test_nor_does_a_local_queue_that_has_used_less():
    scope = {"admissionMode": "UsageBasedAdmissionFairSharing"}
    fairness = {"admissionFairSharing": {"usageHalfLifeTime": "1h", "usageSamplingInterval": "1m"}}
    story = Story(
        *queue("a", annotations=BACKFILL, admissionScope=scope), local_queue("b", "a"), configuration=fairness
    )
    block_large(story)
    story.submit("small", queue="b", cpu=2)
    story.finish("first")
    assert states(story, "large", "small") == ["Admitted", "Pending"]


def test_of_two_queues_that_hold_the_same_quota_the_older_workload_gets_it():
    story = Story(*(each for name in "ab" for each in queue(name, cpu=2, annotations=BACKFILL, cohortName="c")))
    block_large(story)
    story.submit("younger", queue="b", cpu=4, priority=1)
    story.wait(HOUR / 2)
    story.finish("first")
    assert states(story, "large", "younger") == ["Admitted", "Pending"]


def test_nor_does_a_small_workload_while_the_last_holder_is_being_stopped():
    story = Story(*queue("a", annotations=BACKFILL))
    block_large(story)
    story.submit("small", cpu=2)
    story.wait(HOUR)
    assert states(story, "first", "small") == ["Evicting", "Pending"]
    story.release("first")
    assert states(story, "large", "small") == ["Admitted", "Pending"]


def test_a_workload_takes_another_flavor_if_the_first_is_held():
    flavors = {"default": {"cpu": 4}, "spare": {"cpu": 2}}
    story = Story(flavor("spare"), *queue("a", flavors=flavors, annotations=BACKFILL))
    block_large(story)
    story.submit("small", cpu=2)
    story.submit("another", cpu=2)
    assert story["small"].admission.pod_sets[0].flavors == {"cpu": "spare"}
    assert "backfill" in story.reason("another")


def crowded_story(seed):
    """Work of every size comes faster than it ends, and then stops coming."""
    chance, manifests = random.Random(seed), [flavor("spare")]
    names = "abc"[: chance.randint(1, 3)]
    for name in names:
        limits = chance.choice(({}, {}, {"borrowingLimit": 3}, {"lendingLimit": 1}))
        flavors = ("default", "spare")[: chance.randint(1, 2)]
        manifests += queue(
            name,
            flavors={each: {"cpu": {"nominalQuota": chance.randint(2, 5), **limits}} for each in flavors},
            annotations={"tidegate/backfill-after": "5s"} if name == "a" or chance.random() < 0.5 else {},
            cohortName="all",
            preemption={"reclaimWithinCohort": chance.choice(("Never", "Never", "Any"))},
        )
    fair = {"fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]}}
    story = Story(*manifests, configuration=fair if seed % 4 == 0 else {})
    for number in range(60):
        limit = chance.choice(({}, *({"maxExecutionSeconds": seconds} for seconds in (10, 30, 90))))
        size, priority = chance.choice((1, 1, 1, 2, 2, 4, 6)), chance.choice((0, 0, 0, 1))
        story.submit(f"w{number}", chance.choice(names), size, priority=priority, **limit)
        story.wait(chance.randint(1, 4) * SECOND)
        if chance.random() < 0.6:
            end_one(story, chance)
    while end_one(story, chance):
        pass
    return story


def end_one(story, chance):
    while stopping := [each for each in story.state.workloads.values() if each.state == "Evicting"]:
        story.release(stopping[0].name)
    running = [each.name for each in story.state.workloads.values() if each.state == "Admitted"]
    if running:
        story.finish(chance.choice(running))
    return running


def breaches(story, counts=None):
    auditor = BackfillAuditor(counts)
    plain = ((each.at, each.type, each.workload, json.loads(msgspec.json.encode(each.fact))) for each in story.events)
    return [breach for event in plain if (breach := auditor.see(*event))]


def test_random_stories_keep_the_promise_and_leave_nothing_that_fits_waiting():
    counts = Counter()
    for seed in SEEDS:
        story = crowded_story(seed)
        assert breaches(story, counts) == [], f"seed {seed}"
        waiting = [each.name for each in story.state.workloads.values() if each.active and not each.outcome]
        assert [name for name in waiting if "more than the queue can ever have" not in story.reason(name)] == []
    assert counts["backfills before a reserved start"] > 20
    assert counts["backfills beside a hold"] > 20


@pytest.mark.parametrize("rule", [name for name in REMOVALS if name.startswith("backfill-")])
def test_the_auditor_notices_a_broken_rule(rule):
    with REMOVALS[rule]():
        assert any(breaches(crowded_story(seed)) for seed in SEEDS)
