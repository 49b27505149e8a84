"""When one command makes something due for a whole backlog, order holds and other queues do not wait."""

import json

import pytest

from tests.support.stories.story import Story, manifest, queue
from tests.support.work import counted_calls
from tidegate.engine.core import decide
from tidegate.engine.fold import decision
from tidegate.engine.protocol.commands import InboxEntry

PARENT_ENDS = "finish", {"name": "parent", "outcome": "Succeeded"}
AFTER_PARENT = {"annotations": {"tidegate/after": "parent"}}


def waiting(name, queue="a", **fields):
    return "submit", {"name": name, "queue": queue, "requests": {"cpu": "1"}, **fields}


def decide_once(story, *commands):
    entries = [InboxEntry("control", f"9-{n}", op, json.dumps(data).encode()) for n, (op, data) in enumerate(commands)]
    return decide(story.state, entries, story.now)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(decision, "EVENT_BUDGET", 100)
    monkeypatch.setattr(decision, "_EVENTS_AFTER_COMMANDS", 80)


def started(story):
    return [key.removeprefix("default/") for key in story.state.queues["a"].holders if key != "default/parent"]


def check_that_another_queue_goes_on(story, change):
    decide_once(story, change)
    assert not decide_once(story, waiting("unrelated", "b")).at_rest
    assert (story["unrelated"].state, started(story)) == ("Admitted", [])
    story.send()


@pytest.mark.parametrize("urgent", [1, 300, 599])
def test_a_parent_of_many_ends(small_batches, urgent):
    story = Story(*queue("a", 2), *queue("b"))
    story.submit("parent")
    story.send(*(waiting(f"c{number}", priority=int(number == urgent), **AFTER_PARENT) for number in range(600)))
    check_that_another_queue_goes_on(story, PARENT_ENDS)
    assert started(story) == [f"c{urgent}", "c0"]


def test_the_priority_class_of_many_appears(small_batches):
    story = Story(*queue("a", 2), *queue("b"))
    story.send(*(waiting(f"c{number}", priorityClass="late") for number in range(600)))
    check_that_another_queue_goes_on(story, ("apply", manifest("WorkloadPriorityClass", "late", value=5)))
    assert started(story) == ["c0", "c1"]


@pytest.mark.parametrize("size", [10, 600])
def test_members_that_become_ready_together_take_their_turns_in_order(small_batches, size):
    story, array = Story(*queue("a", 100)), {"name": "s", "uid": "u", "size": size, "maxRunning": 3}
    story.submit("parent")
    story.send(*(waiting(f"s-{index}", array=array | {"index": index}, **AFTER_PARENT) for index in range(size)))
    story.send(("update", {"name": "s-7", "priority": 1}))
    story.send(PARENT_ENDS)
    assert started(story) == ["s-7", "s-0", "s-1"]


def test_the_turns_of_many_arrays_that_wait_for_one_parent_cost_in_proportion(small_batches):
    def calls(count):
        story, alone = Story(*queue("a", 2)), {"size": 1, "index": 0, "maxRunning": 1}
        story.submit("parent")
        arrays = ({"name": f"s{number}", "uid": f"u{number}", **alone} for number in range(count))
        story.send(*(waiting(f"{array['name']}-0", array=array, **AFTER_PARENT) for array in arrays))
        with counted_calls() as work:
            story.send(PARENT_ENDS)
        assert started(story) == ["s0-0", "s1-0"]
        return work.calls

    assert calls(2000) <= 4.4 * calls(500)
