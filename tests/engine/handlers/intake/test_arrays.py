"""Arrays in the core: their counts, their names, those that wait for them, and what a member's end costs."""

import gzip
import sys

import pytest

from tests.support.stores.instance import facts_of
from tests.support.stories.story import DAY, MINUTE, Story, queue
from tidegate.engine.answers.arrays import explain_array
from tidegate.engine.answers.explain import explain
from tidegate.engine.answers.simulation.proposal import Proposal
from tidegate.engine.answers.simulation.what_if import replay
from tidegate.engine.state.state import State
from tidegate.engine.store.history.encoding import read_state, state_chunks


def member(name, index, size, uid="one", **fields):
    array = {"name": name, "uid": f"{name}-{uid}", "size": size, "index": index}
    return "submit", {"name": f"{name}-{index}", "queue": "a", "requests": {"cpu": "1"}, "array": array, **fields}


def members(name, size, **fields):
    return [member(name, index, size, **fields) for index in range(size)]


def after(name, how="after"):
    return {"annotations": {f"tidegate/{how}": name}}


def named(story, name):
    return story.state.named(f"default/{name}")


def refusal(story, command):
    story.send(command, may_fail=True)
    assert story.events[-1].type == "Rejected"
    return story.events[-1].fact.message


def delete(name):
    return "delete", {"kind": "Workload", "name": name}


def from_snapshot(story):
    saved = read_state(iter(gzip.decompress(b"".join(state_chunks(story.state))).splitlines()), "snapshot")
    assert facts_of(saved) == facts_of(story.state)
    assert vars(saved.arrays) == vars(story.state.arrays)
    story.state = saved


def cost_of_end(story, name):
    """In calls and returns, with the events that follow."""
    steps, before = [], len(story.events)
    sys.setprofile(lambda *_: steps.append(None))
    try:
        story.finish(name)
    finally:
        sys.setprofile(None)
    return len(steps), [event.type for event in story.events[before:]]


@pytest.fixture
def story():
    return Story(*queue("a", 4), configuration={"tidegate": {"retention": {"finishedWorkloads": "1m"}}})


@pytest.mark.parametrize(
    "forget",
    [
        lambda story: story.send(delete("fit-0")),
        lambda story: story.wait(2 * MINUTE),
        lambda story: story.submit("fit-0", uid="again"),
    ],
    ids=["deleted", "expired", "replaced"],
)
def test_a_failed_member_that_is_forgotten_still_failed(story, forget):
    story.send(*members("fit", 2))
    story.submit("early", **after("fit"))
    story.finish("fit-0", "Failed", exitCode=3)
    forget(story)
    story.change_leader()
    from_snapshot(story)
    story.finish("fit-1")
    story.submit("late", **after("fit"))
    story.submit("anyway", **after("fit", "after-any"))
    array = named(story, "fit")
    assert (array.outcome, array.first_failure, array.exit_code) == ("Failed", "fit-0", 3)
    assert story["early"].message == story["late"].message == "fit ended as Failed"
    assert story["anyway"].state == "Admitted"
    assert replay(State(), story.events, Proposal(), story.now).same_order


def test_a_member_that_is_deleted_while_it_runs_counts_as_cancelled(story):
    story.send(*members("fit", 1))
    story.send(("delete", {"kind": "Workload", "name": "fit-0", "uid": story["fit-0"].uid}))
    assert (named(story, "fit").outcome, named(story, "fit").message) == ("Cancelled", "1 cancelled")


def test_a_name_means_its_newest_submission_and_is_held_while_that_is_live(story):
    story.submit("fit")
    assert "workload default/fit exists" in refusal(story, member("fit", 0, 1))
    story.finish("fit")
    story.send(*members("fit", 1))
    assert "array default/fit exists" in refusal(story, ("submit", {"name": "fit", "queue": "a"}))
    assert "array default/fit exists" in refusal(story, member("fit", 7, 1, uid="two"))
    story.finish("fit-0", "Failed")
    story.submit("child", **after("fit"))
    assert story["child"].outcome == "Failed"

    story.submit("fit")
    assert named(story, "fit") is story["fit"]
    story.send(delete("fit"))
    from_snapshot(story)
    assert named(story, "fit") is None


def test_the_members_of_an_earlier_array_do_not_count(story):
    story.send(*members("fit", 3))
    story.send(*(("finish", {"name": f"fit-{index}", "outcome": "Failed"}) for index in range(3)))
    story.send(*members("fit", 1, uid="two"))
    story.finish("fit-0")
    assert named(story, "fit").outcome == "Succeeded"
    assert story.state.members_of(named(story, "fit")) == [story["fit-0"]]


def test_a_dependent_stays_with_the_array_that_it_named(story):
    story.send(*members("fit", 1))
    story.submit("child", **after("fit"))
    story.send(("finish", {"name": "fit-0", "outcome": "Failed"}), *members("fit", 1, uid="two"))
    assert story["child"].outcome == "Failed"


def test_members_that_are_sent_twice_count_once(story):
    story.send(*members("fit", 2), *members("fit", 2))
    assert named(story, "fit").submitted == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (member("fit", 0, 3), "array.index: must be above 1"),
        (member("fit", 2, 4), "array.uid: belongs to"),
        (("submit", member("fit", 2, 3)[1] | {"name": "other"}), "name: must be fit-2"),
        (member("fit", 2, 3, **after("fit")), "cannot wait for itself"),
        (member("fit", 2, 3, **after("child")), "newer than its array"),
        (member("big", 0, 100_001), "array.size"),
    ],
)
def test_a_member_that_does_not_belong_is_refused(story, command, message):
    story.send(member("fit", 1, 3))
    story.submit("child", **after("fit"))
    assert message in refusal(story, command)
    assert [array.submitted for array in story.state.base.arrays.values()] == [1]


@pytest.mark.parametrize("give_up", [lambda s: s.send(("close", {"name": "fit"})), lambda s: s.wait(5 * MINUTE)])
def test_an_array_whose_members_never_all_come_has_not_succeeded(story, give_up):
    story.send(member("fit", 0, 3))
    story.submit("child", **after("fit"))
    story.finish("fit-0")
    assert story["child"].state == "Pending"
    give_up(story)
    assert (named(story, "fit").message, story["child"].outcome) == ("1 succeeded, 2 cancelled", "Failed")
    assert "takes no more members" in refusal(story, member("fit", 1, 3))
    assert replay(State(), story.events, Proposal(), story.now).same_order


def test_nothing_is_left_of_arrays_once_their_members_have_expired(story):
    for uid, size in (("one", 2), ("two", 1)):
        story.send(*members("fit", size, uid=uid))
        story.send(*(("cancel", {"name": f"fit-{index}"}) for index in range(size)))
    story.wait(DAY)
    assert not story.state.base.arrays
    assert not any(vars(story.state.arrays).values())


def test_emptied_arrays_are_bounded_in_number():
    story = Story(*queue("a"), configuration={"tidegate": {"retention": {"maxFinishedWorkloads": 3}}})
    for number in range(10):
        story.send(*members(f"a{number}", 1), delete(f"a{number}-0"))
    assert len(story.state.base.arrays) == 3


def test_a_members_end_costs_the_same_however_large_its_array_and_however_many_wait():
    def cost(size):
        story = Story(*queue("a", 1))
        story.send(*members("first", size), *members("second", size, **after("first", "after-any")))
        assert len(story["second-0"].after) == 1
        story.finish("first-0")
        return cost_of_end(story, "first-1")

    (few, events), (many, same_events) = cost(5), cost(500)
    assert events == same_events == ["Finished", "Admitted"]
    assert many <= few * 1.05


def test_the_migration_of_a_large_array_is_spread_over_batches():
    story = Story(*queue("a", 1))
    label = {"queue": "a", "requests": {"cpu": "1"}, "labels": {"tidegate/array": "old"}}
    story.send(*(("submit", {"name": f"old-{index}", **label}) for index in range(3000)))
    assert (named(story, "old").size, named(story, "old").submitted) == (3000, 3000)
    assert replay(State(), story.events, Proposal(), story.now).same_order


def test_explain_covers_the_whole_array_and_what_waits_for_it():
    story = Story(*queue("a", 1))
    story.send(*members("ex", 4, maxExecutionSeconds=60))
    story.submit("child", **after("ex", "after-any"))
    story.finish("ex-0")
    story.finish("ex-1", "Failed", message="out of disk")
    told = explain_array(story.state, named(story, "ex"), story.now)
    assert told.summary == "ex is an array of 4: 1 running, 1 waiting, 1 succeeded, 1 failed."
    assert (told.verdict, told.member, told.findings[1].text) == ("NotYet", "ex-3", "ex-1: out of disk")

    child = explain(story.state, "default/child", story.now)
    assert child.findings[0].text == "ex, which must end, is an array of 4: 1 succeeded, 1 failed, 2 unfinished"
    assert (child.verdict, child.estimate.starts_at) == ("NotYet", story.now + 2 * MINUTE)

    story.finish("ex-2")
    story.finish("ex-3")
    told = explain_array(story.state, named(story, "ex"), story.now)
    assert told.summary == "ex is an array of 4 that ended as Failed: 3 succeeded, 1 failed."


def test_a_job_in_a_cluster_may_name_an_array_before_it_exists():
    story = Story(*queue("a"))
    story.submit("job-x", owner={"apiVersion": "batch/v1", "kind": "Job", "name": "x", "uid": "u"}, **after("fit"))
    assert "which is waiting for it" in refusal(story, member("fit", 0, 1, **after("x")))
    story.send(*members("fit", 2))
    story.finish("fit-0")
    assert story["job-x"].state == "Pending"
    story.finish("fit-1")
    assert story["job-x"].state == "Admitted"


def test_a_cycle_through_an_array_is_found():
    story = Story(*queue("a"))
    owners = [{"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": name} for name in "xy"]
    story.submit("job-x", owner=owners[0], **after("y"))
    story.send(*members("fit", 1, **after("x")))
    story.submit("job-y", owner=owners[1], **after("fit"))
    assert story["job-y"].reason == "DependencyCycle"
