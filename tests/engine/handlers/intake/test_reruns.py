"""Running finished work again: its array's counts, its parents and its children, and how long failures are kept."""

import pytest

from tests.engine.handlers.intake.test_arrays import after, delete, from_snapshot, members, named, refusal
from tests.support.stories.story import DAY, HOUR, Story, queue
from tidegate.engine.answers.simulation.what_if import Proposal, replay
from tidegate.engine.state.state import State


@pytest.fixture
def story():
    return Story(*queue("a", 4))


def rerun(story, name):
    return "rerun", {"name": name, "uid": story[name].uid}


def test_a_rerun_starts_afresh_once_however_often_it_is_sent(story):
    story.submit("fit", payload={"a": 1}, user="ann", annotations={"tidegate/retries": "1"})
    assert "has not finished" in refusal(story, rerun(story, "fit"))
    story.finish("fit", "Failed")
    story.finish("fit", "Failed")
    earlier, command = story["fit"], rerun(story, "fit")
    story.send(command, command)
    new = story["fit"]
    assert (new.state, new.attempt, new.failures, new.user) == ("Admitted", 1, 0, "ann")
    assert story.state.payload_users == {earlier.payload: 1}
    story.finish("fit")
    story.send(command)
    assert story["fit"].outcome == "Succeeded"


def test_those_who_wait_for_an_array_wait_for_its_reruns(story):
    story.send(*members("fit", 2))
    story.submit("report", **after("fit"))
    story.finish("fit-0", "Failed", exitCode=3)
    story.send(rerun(story, "fit-0"))
    story.finish("fit-1")
    assert story["report"].state == "Pending"
    story.finish("fit-0")
    array = named(story, "fit")
    assert (array.outcome, array.message, array.exit_code) == ("Succeeded", "2 succeeded", None)
    assert story["report"].state == "Admitted"
    assert replay(State(), story.events, Proposal(), story.now).same_order


def test_a_chain_is_run_again_from_its_start(story):
    story.send(*members("fit", 1))
    story.submit("report", **after("fit"))
    story.finish("fit-0", "Failed")
    assert "comes after fit, which ended as Failed; rerun it first" in refusal(story, rerun(story, "report"))
    story.send(rerun(story, "fit-0"), rerun(story, "report"))
    from_snapshot(story)
    story.change_leader()
    story.wait(2 * DAY)
    assert (named(story, "fit").outcome, story["report"].state) == (None, "Pending")
    story.finish("fit-0")
    assert story["report"].state == "Admitted"


@pytest.mark.parametrize("outcome", ["Succeeded", "Failed"])
def test_a_parent_that_is_gone_counts_only_if_it_had_succeeded(story, outcome):
    story.submit("prepare")
    story.submit("fit", **after("prepare"))
    story.finish("prepare", outcome)
    story.finish("fit")
    story.send(delete("prepare"), rerun(story, "fit"), may_fail=outcome == "Failed")
    assert story["fit"].state == ("Admitted" if outcome == "Succeeded" else "Finished")


def test_a_deleted_failure_still_fails_the_array(story):
    story.send(*members("fit", 2))
    story.finish("fit-0", "Failed")
    story.finish("fit-1", "Failed")
    story.send(delete("fit-0"), rerun(story, "fit-1"))
    story.finish("fit-1")
    assert (named(story, "fit").outcome, named(story, "fit").message) == ("Failed", "1 succeeded, 1 failed")


def test_what_cannot_run_again_is_refused(story):
    story.submit("job-x", owner={"apiVersion": "batch/v1", "kind": "Job", "name": "x", "uid": "u"})
    story.finish("job-x")
    assert "runs only once" in refusal(story, rerun(story, "job-x"))

    story.submit("prepare")
    story.finish("prepare")
    story.send(*members("fit", 2, **after("prepare")))
    story.finish("fit-0", "Failed")
    story.submit("prepare", uid="new", **after("fit"))
    assert "which is waiting for its array" in refusal(story, rerun(story, "fit-0"))
    story.finish("fit-1")
    story.submit("fit")
    assert "an earlier array" in refusal(story, rerun(story, "fit-0"))


def test_a_failed_member_outlasts_its_retention_until_its_array_has_had_its_own(story):
    story.send(*members("fit", 3))
    story.finish("fit-0", "Failed")
    story.finish("fit-1")
    story.wait(3 * DAY + HOUR)
    from_snapshot(story)
    story.change_leader()
    story.finish("fit-2")
    story.wait(DAY - 1)
    assert [each.name for each in story.state.members_of(named(story, "fit"))] == ["fit-0", "fit-2"]
    story.wait(DAY)
    assert not story.state.workloads
    assert not story.state.base.arrays


def test_a_simulation_in_which_a_member_has_not_yet_failed_runs_its_rerun_beside_it(story):
    story.send(*members("fit", 2))
    story.wait(HOUR)
    story.finish("fit-0")
    story.finish("fit-1", "Failed")
    story.send(rerun(story, "fit-1"))
    story.wait(HOUR)
    story.finish("fit-1")
    smaller = Story(*queue("a", 1)).state.objects["ClusterQueue/a"]
    story.wait(3 * HOUR)
    assert replay(State(), story.events, Proposal([smaller]), story.now).after.total.still_waiting == 0
