"""A workload that comes after many others: its log stays small, and it still learns how every parent ended."""

import random

import msgspec
import pytest

from tests.support.stories.story import SECOND, START, Story, queue
from tidegate.engine.answers.explain import explain
from tidegate.engine.answers.simulation.proposal import Proposal
from tidegate.engine.answers.simulation.what_if import replay
from tidegate.engine.core import decide
from tidegate.engine.fold import decision
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.state.state import State


def after_many(count, configuration=None):
    story, names = Story(*queue("a", 1), configuration=configuration), [f"p{number}" for number in range(count)]
    parent = {"queue": "a", "requests": {"cpu": "1"}, "maxExecutionSeconds": 60}
    story.send(*(("submit", {"name": name, **parent}) for name in names))
    story.submit("child", annotations={"tidegate/after": ",".join(names)})
    return story


def finish(story, numbers):
    for number in numbers:
        assert story["child"].state == "Pending"
        story.wait(1000)
        story.finish(f"p{number}")


def test_the_log_does_not_repeat_the_list_for_every_parent():
    story = after_many(600)
    finish(story, range(600))
    assert story["child"].state == "Admitted"
    assert sum(len(msgspec.json.encode(event.fact)) for event in story.events if event.type == "Updated") < 500_000


def test_a_parents_end_does_not_read_the_whole_list(monkeypatch):
    story, lookups, parent = after_many(600), [], State.parent
    monkeypatch.setattr(State, "parent", lambda *args: lookups.append(None) or parent(*args))
    finish(story, range(600))
    assert story["child"].state == "Admitted"
    assert len(lookups) < 20 * 600


@pytest.mark.parametrize("seed", range(6))
def test_lists_that_go_unread_change_no_decision(seed):
    def play(shortcuts):
        pick, story = random.Random(seed), after_many(120, {"tidegate": {"scheduler": {"shortcuts": shortcuts}}})
        names = [f"p{number}" for number in range(120)]
        for number in range(6):
            listed, strict = pick.sample(names, 110), pick.choice([0, 3, 110])
            after = {"tidegate/after": ",".join(listed[:strict]), "tidegate/after-any": ",".join(listed[strict:])}
            story.submit(f"c{number}", annotations=after)
        for name in pick.sample(names, 120):
            story.finish(name, "Failed" if pick.random() < 0.03 else "Succeeded")
            if pick.random() < 0.03:
                rerun = {"name": name, "uid": story[name].uid}
                story.send(pick.choice([("delete", {"kind": "Workload", "name": name}), ("rerun", rerun)]))
        return [event for event in story.events if event.type != "Configured"]

    assert play(True) == play(False)


def test_deleting_a_parent_of_many_fills_no_batch_beyond_its_budget(monkeypatch):
    story = Story(*queue("a", 1))
    story.submit("parent")
    waiting = {"queue": "a", "requests": {"cpu": "2"}, "annotations": {"tidegate/after": "parent"}}
    story.send(*(("submit", {"name": f"c{number}", **waiting}) for number in range(300)))
    monkeypatch.setattr(decision, "EVENT_BUDGET", 50)
    monkeypatch.setattr(decision, "_EVENTS_AFTER_COMMANDS", 10)
    commands = (
        ("finish", b'{"name":"parent","outcome":"Succeeded"}'),
        ("delete", b'{"kind":"Workload","name":"parent"}'),
    )
    unread = [InboxEntry("control", f"{number}-1", *each) for number, each in enumerate(commands)]
    while unread:
        batch = decide(story.state, unread, story.now)
        assert len(batch.events) <= 60
        unread = batch.unread
    assert "default/parent" not in story.state.workloads
    assert [(each.state, each.after) for each in story.state.workloads.values()] == [("Pending", ())] * 300


def test_one_failure_among_many_fails_the_child_at_once():
    story = after_many(100)
    story.finish("p0", "Failed")
    assert story["child"].message == "p0 ended as Failed"


@pytest.mark.parametrize(
    "forget",
    [
        lambda story: story.send(("delete", {"kind": "Workload", "name": "p0"})),
        lambda story: story.submit("p0", "nowhere", uid="again"),
        lambda story: story.wait(30_000),
    ],
    ids=["deleted", "replaced", "expired"],
)
def test_a_parent_that_succeeded_and_is_then_forgotten_has_still_succeeded(forget):
    story = after_many(100, {"tidegate": {"retention": {"finishedWorkloads": "20s"}}})
    finish(story, [0])
    story.change_leader()
    forget(story)
    finish(story, range(1, 100))
    assert story["child"].state == "Admitted"
    assert replay(State(), story.events, Proposal(), story.now).same_order


def test_explain_leaves_out_the_parents_that_have_finished():
    story = after_many(100)
    finish(story, [0, 1])
    told = explain(story.state, "default/child", story.now)
    assert told.summary == "child is not in line yet: it comes after p2, p3, p4 and 95 more."
    assert told.estimate.starts_at == START + 100 * SECOND
