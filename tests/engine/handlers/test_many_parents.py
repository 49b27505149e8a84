"""A workload that comes after many others: its log stays small, and it still learns how every parent ended."""

import gzip
import random

import msgspec
import pytest

from tests.support.stories.story import SECOND, START, Story, queue
from tests.support.work import counted_calls
from tidegate.engine.answers.explain import explain
from tidegate.engine.answers.simulation.proposal import Proposal
from tidegate.engine.answers.simulation.what_if import replay
from tidegate.engine.answers.visibility.own_work import explain_own
from tidegate.engine.core import decide, take_office
from tidegate.engine.fold import decision
from tidegate.engine.handlers import lifecycle
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.state.state import State
from tidegate.engine.store.history.encoding import read_state, state_chunks


def after_many(count, configuration=None):
    story, names = Story(*queue("a", 1), configuration=configuration), [f"p{number}" for number in range(count)]
    parent = {"queue": "a", "requests": {"cpu": "1"}, "maxExecutionSeconds": 60}
    story.send(*(("submit", {"name": name, **parent}) for name in names))
    story.submit("child", annotations={"tidegate/after": ",".join(names)})
    return story


def delete(name):
    return "delete", {"kind": "Workload", "name": name}


def job(name, uid, after=""):
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid}
    fields = {"queue": "a", "requests": {"cpu": "1"}, "annotations": {"tidegate/after": after}, "owner": owner}
    return "submit", {"name": f"job-{name}-{uid}", **fields}


def array_of_one(name, uid):
    array = {"name": name, "uid": uid, "size": 1, "index": 0}
    return "submit", {"name": f"{name}-0", "queue": "a", "requests": {"cpu": "1"}, "array": array}


def reopen(story):
    lines = gzip.decompress(b"".join(state_chunks(story.state))).splitlines()
    story.state = read_state(iter(lines), "the snapshot")
    story.events += take_office(story.state, "next", story.state.configuration, story.now).events
    story.send()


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
    at_rest = False
    while not at_rest:
        batch = decide(story.state, unread, story.now)
        assert len(batch.events) <= 60
        unread, at_rest = batch.unread, batch.at_rest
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
    reopen(story)
    for answer in (explain, explain_own):
        told = answer(story.state, "default/child", story.now)
        assert told.summary == "child is not in line yet: it comes after p1, p2, p3 and 96 more."
        assert told.estimate.starts_at
    finish(story, range(1, 100))
    assert story["child"].state == "Admitted"
    assert not (story.state.base.bindings or story.state.binding_users or story.state.dependents)
    assert replay(State(), story.events, Proposal(), story.now).same_order


def test_explain_leaves_out_the_parents_that_have_finished():
    story = after_many(100)
    finish(story, [0, 1])
    told = explain(story.state, "default/child", story.now)
    assert told.summary == "child is not in line yet: it comes after p2, p3, p4 and 95 more."
    assert told.estimate.starts_at == START + 100 * SECOND


@pytest.mark.parametrize(
    "commands",
    [
        [("finish", {"name": "p0", "outcome": "Succeeded"}), delete("p0")],
        [("finish", {"name": "p0", "outcome": "Succeeded"}), job("p0", "again")],
        [array_of_one("later", "u")],
        [("update", {"name": "job-c0-u", "priority": 1})],
    ],
    ids=["deleted", "name taken", "named early", "edited"],
)
def test_a_change_to_one_parent_or_child_costs_the_same_however_long_the_lists(commands):
    def calls(count):
        story = after_many(count)
        names = ",".join(["later", *(f"p{number}" for number in range(count))])
        story.send(*(job(f"c{number}", "u", names) for number in range(3)))
        with counted_calls(10**7) as work:
            story.send(*commands)
        return work.calls

    assert calls(2000) <= 1.2 * calls(200)


def test_a_child_that_was_cancelled_can_run_again_after_a_parent_that_succeeded_has_gone():
    story = after_many(100)
    finish(story, [0])
    story.send(delete("p0"), ("cancel", {"name": "child"}), ("rerun", {"name": "child", "uid": story["child"].uid}))
    assert len(story["child"].after) == 99


def test_a_job_made_again_may_come_after_one_that_had_waited_for_it():
    story = after_many(100)
    story.send(job("first", "one"), job("second", "one", ",".join(["first", *(f"p{number}" for number in range(100))])))
    story.send(("finish", {"name": "job-first-one", "outcome": "Succeeded"}))
    story.send(job("first", "two", "second"))
    assert story["job-first-two"].state == "Pending"
    finish(story, range(100))
    assert story["job-second-one"].after == ()


@pytest.mark.parametrize("seed", range(12))
def test_a_child_waits_for_the_work_that_first_had_each_name(seed, monkeypatch):
    """Names are used by workloads, Jobs and arrays in turn, which are deleted or expire once they have finished."""
    monkeypatch.setattr(lifecycle, "EXACT_PARENTS", 1)
    pick, names = random.Random(seed), [f"p{number}" for number in range(30)]
    story = Story(*queue("a", 1000), configuration={"tidegate": {"retention": {"finishedWorkloads": "20s"}}})
    running, ended, unmet, failed = {}, {}, {}, set()
    for step in range(500):
        name, uid, commands = pick.choice(names), f"u{step}", []
        if name in running:
            ended[name], outcome = running.pop(name), "Failed" if pick.random() < 0.01 else "Succeeded"
            commands.append(("finish", {"name": ended[name], "outcome": outcome}))
            for child, left in unmet.items():
                failed |= {child} if name in left and outcome == "Failed" else set()
                left.discard(name)
            if pick.random() < 0.3:
                commands.append(delete(ended[name]))
        else:
            plain = "submit", {"name": name, "uid": uid, "queue": "a", "requests": {"cpu": "1"}}
            commands.append(pick.choice([plain, job(name, uid), array_of_one(name, uid)]))
            commands[-1][1].setdefault("uid", uid)
            running[name] = commands[-1][1]["name"]
        story.send(*commands)
        if pick.random() < 0.06:
            listed = [
                each for each in names if not (known := story.state.named(f"default/{each}")) or not known.outcome
            ]
            story.send(child := job(f"c{step}", "u", ",".join(listed)))
            unmet[child[1]["name"]] = set(listed)
        story.wait(pick.choice([0, 0, 2000]))
        if pick.random() < 0.02:
            reopen(story)
        for child, left in list(unmet.items()):
            assert story[child].state == ("Finished" if child in failed else "Pending" if left else "Admitted")
            if story[child].state != "Pending":
                del unmet[child]
    assert any(event.type == "ParentBound" for event in story.events)
    story.send(*(("cancel", {"name": child}) for child in unmet))
    assert not (story.state.base.bindings or story.state.binding_users or story.state.dependents)


def after_an_array_and_many():
    story = after_many(100, {"tidegate": {"retention": {"finishedWorkloads": "20s"}}})
    story.send(array_of_one("sweep", "u"))
    story.submit("last", annotations={"tidegate/after": ",".join(["sweep", *(f"p{number}" for number in range(100))])})
    story.finish("sweep-0")
    return story


def test_an_array_that_succeeded_and_then_runs_again_has_still_succeeded():
    story = after_an_array_and_many()
    story.send(("rerun", {"name": "sweep-0", "uid": story["sweep-0"].uid}))
    story.finish("sweep-0", "Failed")
    finish(story, range(100))
    story.finish("child")
    assert story["last"].state == "Admitted"
    assert not (story.state.base.bindings or story.state.dependents)
    assert replay(State(), story.events, Proposal(), story.now).same_order


def test_the_uid_of_an_array_that_has_expired_is_taken_while_a_list_names_it():
    story = after_an_array_and_many()
    story.wait(30 * SECOND)
    story.send(job("early", "one", "later"))
    story.send(array_of_one("later", "u"), may_fail=True)
    assert story.events[-1].fact.message == "array.uid: is that of an earlier array, which waiting work still names"
    story.send(("cancel", {"name": "last"}), array_of_one("later", "u"))
    story.finish("later-0")
    assert story["job-early-one"].after == ()


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(("annotation", "outcome"), [("after", "Failed"), ("after-any", None)])
def test_a_child_does_not_wait_for_work_that_took_the_name_of_a_deleted_parent(count, annotation, outcome):
    story, names = Story(*queue("a", 1000)), [f"p{number}" for number in range(count)]
    story.send(*(("submit", {"name": name, "queue": "a"}) for name in names))
    story.submit("child", annotations={f"tidegate/{annotation}": ",".join(names)})
    story.send(delete("p0"), ("submit", {"name": "p0", "queue": "nowhere"}))
    story.send(*(("finish", {"name": name, "outcome": "Succeeded"}) for name in names[1:]))
    assert (story["child"].state, story["child"].outcome) == ("Finished" if outcome else "Admitted", outcome)
