"""An array that limits how many of its members run at once."""

import random

import pytest

from tests.engine.handlers.intake.test_arrays import after, cost_of_end, delete, from_snapshot, member, named, refusal
from tests.support.stories.story import MINUTE, Story, queue
from tidegate.engine.answers.arrays import explain_array
from tidegate.engine.answers.explain import explain
from tidegate.engine.answers.simulation.what_if import Proposal, replay
from tidegate.engine.state.state import State


def limited(name, size, limit, **fields):
    commands = [member(name, index, size, **fields) for index in range(size)]
    for _, data in commands:
        data["array"]["maxRunning"] = limit
    return commands


def running(story):
    return sorted(holder.workload.name for holder in story.state.holders.values())


def test_members_run_in_order_and_leave_the_rest_of_the_quota_to_others():
    story = Story(*queue("a", 4, queueingStrategy="StrictFIFO"))
    story.send(*limited("fit", 5, 2))
    story.submit("other")
    assert running(story) == ["fit-0", "fit-1", "other"]
    story.finish("fit-1")
    assert running(story) == ["fit-0", "fit-2", "other"]
    assert (named(story, "fit").running, named(story, "fit").waiting) == (2, 2)
    assert story.reason("fit-4") == "array fit runs at most 2 at a time"
    story.send(("update", {"name": "fit-4", "priority": 1}))
    story.finish("fit-0")
    assert running(story) == ["fit-2", "fit-4", "other"]
    assert replay(State(), story.events, Proposal(), story.now).same_order


def test_a_member_keeps_its_turn_through_a_retry_and_a_preemption():
    story = Story(*queue("a", 2, preemption={"withinClusterQueue": "LowerPriority"}))
    story.send(*limited("fit", 3, 1, annotations={"tidegate/retries": "1"}))
    story.finish("fit-0", "Failed")
    assert (running(story), story["fit-0"].attempt) == (["fit-0"], 2)
    story.submit("urgent", cpu=2, priority=9)
    story.release("fit-0")
    story.change_leader()
    story.finish("urgent")
    assert (running(story), story["fit-0"].attempt) == (["fit-0"], 3)


def test_a_member_that_ran_out_of_time_gives_up_its_turn_once_it_has_stopped():
    story = Story(*queue("a"))
    story.send(*limited("fit", 3, 1, maxExecutionSeconds=60))
    story.wait(MINUTE)
    assert running(story) == ["fit-0"]
    story.release("fit-0")
    story.send(("update", {"name": "fit-0", "active": True}))
    assert running(story) == ["fit-1"]
    story.finish("fit-1")
    assert running(story) == ["fit-0"]


def test_explain_says_why_a_member_waits_and_for_how_long():
    story = Story(*queue("a"))
    story.send(*limited("fit", 5, 2, maxExecutionSeconds=60), *limited("big", 2, 1, requests={"cpu": "9"}))
    told = explain(story.state, "default/fit-4", story.now)
    assert told.summary == "fit-4 is not in line yet: array fit runs at most 2 at a time."
    assert told.findings[0].text == "2 running, 0 in line for quota, 2 more ahead of it"
    assert told.estimate.starts_at == story.now + 2 * MINUTE
    assert explain_array(story.state, named(story, "fit"), story.now).findings[0].text == "at most 2 run at a time"
    assert explain(story.state, "default/big-1", story.now).verdict == "NeverFits"


def test_a_member_cannot_bring_another_limit():
    story = Story(*queue("a"))
    story.send(limited("fit", 2, 1)[0])
    assert "another name, size, limit" in refusal(story, member("fit", 1, 2))


@pytest.mark.parametrize("seed", range(8))
def test_the_limit_is_kept_and_used_whatever_happens(seed):
    chance, story = random.Random(seed), Story(*queue("a", 8))
    story.submit("first", cpu=0)
    story.send(*limited("fit", 12, 3, annotations={"tidegate/retries": "1", **after("first")["annotations"]}))
    assert running(story) == ["first"]
    story.finish("first")
    for _ in range(120):
        if not (members := story.state.members_of(named(story, "fit"))):
            break
        one = chance.choice(members)
        commands = [
            ("finish", {"name": one.name, "outcome": chance.choice(("Succeeded", "Failed"))}),
            ("release", {"name": one.name, "attempt": one.attempt}),
            ("update", {"name": one.name, "active": chance.random() < 0.6}),
            ("update", {"name": one.name, "gates": chance.choice(([], [], ["a.b/c"]))}),
            ("rerun", {"name": one.name, "uid": one.uid}),
            delete(one.name) if chance.random() < 0.1 else ("cancel", {"name": one.name}),
        ]
        story.send(*chance.sample(commands, 2), may_fail=True)
        if chance.random() < 0.1:
            from_snapshot(story)
            story.change_leader()
        array = named(story, "fit")
        members = story.state.members_of(array)
        able = [each for each in members if each.holds_quota or (not each.outcome and each.active and not each.gates)]
        assert array.running == len(running(story)) == min(3, len(able))
        assert array.unfinished == sum(not each.outcome for each in members)
        assert bool(array.outcome) == (array.unfinished == 0)


def test_a_members_end_costs_the_same_however_many_wait_for_a_turn():
    def cost(size):
        story = Story(*queue("a", 4))
        story.send(*limited("fit", size, 2))
        story.finish("fit-0")
        return cost_of_end(story, "fit-1")

    (few, events), (many, same_events) = cost(6), cost(1000)
    assert events == same_events == ["Finished", "Unthrottled", "Admitted"]
    assert many <= few * 1.05
