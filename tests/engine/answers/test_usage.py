"""The ledger's totals, and that they stay small."""

import random

import msgspec
import pytest

from tests.support.stories.random_story import random_steps
from tests.support.stories.story import DAY, HOUR, MINUTE, SECOND, START, Story, flavor, local_queue, queue
from tidegate.engine.answers.history import history
from tidegate.engine.answers.usage import usage
from tidegate.engine.errors import TidegateError
from tidegate.engine.fold.evolve import fold, restore
from tidegate.engine.fold.totals import accounting
from tidegate.engine.state.state import Base
from tidegate.engine.state.totals import ledger


def rows(story, by="clusterqueue", since=None, until=None, namespace=None):
    return {row.name: row for row in usage(story.state, by, since, until, story.now, namespace).rows}


def cpu_hours(story, *args, **options):
    return {name: row.hours.get("cpu", 0) for name, row in rows(story, *args, **options).items()}


def test_every_grouping_counts_finished_and_running_work():
    quotas = {"cpu": 2, "memory": "64Gi"}
    story = Story(flavor("spot"), *queue("a", flavors={"default": quotas, "spot": quotas}), local_queue("b", "a", "ml"))
    story.submit("x", requests={"cpu": 2, "memory": "4Gi"}, labels={"team": "red"})
    story.submit("y", "b", 0.5, namespace="ml")
    story.wait(HOUR)
    story.finish("x")
    story.wait(HOUR)
    assert rows(story)["a"].hours == {"cpu": 3, "memory": 4}
    assert cpu_hours(story, "localqueue") == {"default/a": 2, "ml/b": 1}
    assert cpu_hours(story, "namespace") == {"default": 2, "ml": 1}
    assert cpu_hours(story, "flavor") == {"default": 2, "spot": 1}
    assert cpu_hours(story, "label:team") == {"red": 2, "(none)": 1}
    assert cpu_hours(story, namespace="ml") == {"a": 1}


@pytest.mark.parametrize("finished", [True, False])
def test_a_long_run_is_spread_over_the_periods_that_it_spanned(finished):
    story = Story(*queue("a"))
    story.submit("x")
    story.wait(120 * DAY)
    if finished:
        story.finish("x")
    assert cpu_hours(story) == {"a": 120 * 24}
    assert cpu_hours(story, since=START + 31 * DAY, until=START + 60 * DAY) == {"a": 29 * 24}
    assert cpu_hours(story, since=story.now - 10 * MINUTE) == {"a": pytest.approx(1 / 6)}
    assert cpu_hours(story, until=START - DAY) == {}


def test_a_period_is_widened_to_what_is_kept_and_says_so():
    story = Story(*queue("a"))
    story.submit("x")
    story.wait(10 * DAY)
    story.finish("x")
    report = usage(story.state, "clusterqueue", START + 30 * HOUR, START + 31 * HOUR, story.now)
    assert (report.since, report.until, report.total.hours) == (START + DAY, START + 2 * DAY, {"cpu": 24})


def test_work_lost_to_preemption_leaves_out_the_pods_that_were_done():
    story = Story(*queue("a", preemption={"withinClusterQueue": "LowerPriority"}))
    story.submit("x", count=4)
    story.wait(HOUR)
    story.send(("reclaim", {"name": "x", "pods": {"main": 3}}))
    story.wait(HOUR)
    story.submit("urgent", cpu=4, priority=1)
    story.release("x")
    row = rows(story)["a"]
    assert (row.hours, row.lost_hours, row.preemptions, row.admissions) == ({"cpu": 5}, {"cpu": 2}, 1, 2)


def test_percentiles_are_within_a_tenth():
    story = Story(*queue("a", 1))
    for number in range(200):
        story.submit(f"w{number}")
    for number in range(200):
        story.wait(SECOND)
        story.finish(f"w{number}")
    waits = rows(story)["a"].waits
    assert [waits.p50_ms, waits.p90_ms, waits.p99_ms] == pytest.approx([99_000, 179_000, 197_000], rel=0.1)
    assert waits.max_ms == 199_000


@pytest.mark.parametrize("seed", range(6))
def test_totals_agree_with_the_attempts_and_survive_a_snapshot(seed):
    *_, story = random_steps(seed)
    half = fold(story.events[: len(story.events) // 2])
    base = msgspec.json.decode(msgspec.json.encode(half.base, order="sorted"), type=Base)
    resumed = fold(story.events[len(story.events) // 2 :], restore(base, half.workloads.values()))
    assert resumed.base.ledger == story.state.base.ledger

    keys = {event.workload for event in story.events if event.workload}
    attempts = [each for key in keys for life in history(key, story.events) for each in life.attempts]
    total = usage(resumed, "clusterqueue", None, None, story.now).total
    assert total.admissions == sum(bool(attempt.admitted_at) for attempt in attempts)
    assert total.waits.max_ms == max(each.admitted_at - each.queued_at for each in attempts if each.admitted_at)


def test_the_ledger_stays_small_and_loses_nothing(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_FIGURES", 1500)
    monkeypatch.setattr(ledger, "MAX_ACCOUNTS", 10)
    monkeypatch.setattr(ledger, "MAX_LABEL_VALUES", 4)
    monkeypatch.setattr(accounting, "MAX_SHAPES", 20)
    story, chance = Story(*queue("a"), *(local_queue(f"q{number}", "a") for number in range(30))), random.Random(1)
    for number in range(300):
        labels = {"id": str(number), f"key{number}": "x"}
        story.submit(f"w{number}", f"q{number % 30}", priority=number, labels=labels)
        story.wait(MINUTE)
        story.finish(f"w{number}")
        story.wait(chance.choice((0, 0, 0, HOUR, 30 * DAY)))
    kept = story.state.base.ledger
    assert sum(period.figures() for period in kept.periods[:-1]) <= 1600
    assert len(kept.periods) <= 257
    assert len(kept.run_times) <= 20
    for by in ("localqueue", "label:id"):
        assert sum(cpu_hours(story, by).values()) == pytest.approx(5)
        assert usage(story.state, by, None, None, story.now).notes


@pytest.mark.parametrize(
    ("by", "namespace", "message"),
    [
        ("team", None, "or label:KEY"),
        ("label:", None, "or label:KEY"),
        ("label:batch.kubernetes.io/job-name", None, "not counted"),
        ("label:team", "ml", "all namespaces"),
    ],
)
def test_what_cannot_be_answered_is_refused(by, namespace, message):
    with pytest.raises(TidegateError, match=message):
        rows(Story(), by, namespace=namespace)
