"""An array's name on the command line and in Python, with real workers."""

import pytest

from tidegate.engine import NotFoundError, RejectedError, TidegateError
from tidegate.engine.client.reading.lookup import named_work
from tidegate.engine.client.reading.waiting import wait_for
from tidegate.engine.client.session import Session
from tidegate.engine.store.views import Views

SECOND_FAILS = ["sh", "-c", "[ $TIDEGATE_ARRAY_INDEX != 1 ] || exit 7"]


def test_a_name_means_its_newest_submission(team):
    team.submit("--name", "fit", "--wait", "true")
    team.submit("--name", "fit", "--array", "0-1")
    for again in (["true"], ["--array", "5", "true"]):
        assert "array" in team.submit("--name", "fit", *again, code=1).stderr
    team.cli("finish", "fit-0", "--outcome", "failed")
    assert team.cli("cancel", "fit").stdout == "workload/fit-1 cancelled\n"
    assert team.cli("wait", "fit", code=1).stderr == "array fit failed: 1 failed, 1 cancelled\n"
    assert "fit ended as Failed" in team.submit("--after", "fit", "--wait", "true", code=1).stderr
    with pytest.raises(NotFoundError, match="is an array"):
        team.client.workload("fit")
    team.submit("--name", "fit", "--wait", "true")
    assert team.cli("wait", "fit").stdout == "workload/fit succeeded\n"
    assert {life["name"] for life in team.json("history", "fit")["items"]} == {"fit"}


def test_a_deleted_member_still_failed_and_a_smaller_array_starts_afresh(team, monkeypatch):
    monkeypatch.setattr(Views, "workload_pages", None)  # an array is found without a search
    team.submit("--name", "ex", "--array", "0-2", "--wait", *SECOND_FAILS, code=7)
    assert "ex is an array of 3 that ended as Failed: 2 succeeded, 1 failed." in team.cli("explain", "ex").stdout
    assert team.json("explain", "ex")["array"]["failed"] == 1
    team.cli("delete", "wl", "ex-1")
    team.cli("wait", "ex", code=7)
    assert "cannot meet" in team.cli("wait", "ex", "--for", "succeeded", code=1).stderr
    assert "the first to fail was ex-1" in team.cli("explain", "ex").stdout
    team.submit("--after", "ex", "--wait", "true", code=1)

    team.submit("--name", "ex", "--array", "0", "--wait", *SECOND_FAILS)
    assert team.cli("wait", "ex", "--for", "succeeded").stdout == "workload/ex-0 condition met\n"
    assert team.cli("get", "wl", "ex", "-o", "name").stdout == "workload/ex-0\n"
    assert team.cli("get", "wl", "ex", "-o", "name", "--at", "0s").stdout == "workload/ex-0\n"
    assert [life["name"] for life in team.json("history", "ex")["items"]] == ["ex-0"]
    told = [event["type"] for event in team.json("events", "--for", "ex")["items"]]
    assert told == ["ArraySubmitted", "Submitted", "Admitted", "Finished"]
    assert len(team.json("events", "--type", "ArraySubmitted,Applied")["items"]) == 3  # with its LocalQueue
    team.cli("delete", "wl", "ex")
    assert "no member left" in team.cli("get", "wl", "ex", code=1).stderr
    team.cli("wait", "ex", "--for", "delete")


def test_python_submits_arrays_and_waits_for_them(team):
    sweep = team.client.submit_array(SECOND_FAILS, range(3), name="sweep", queue=team.name)
    needs, cleans = team.shell("true", after=["sweep"]), team.shell("true", after_any=["sweep"])
    ended = sweep.wait()
    assert (ended.outcome, ended.succeeded, ended.exit_code) == ("Failed", 2, 7)
    assert [each.name for each in team.client.array("sweep").members()] == ["sweep-0", "sweep-1", "sweep-2"]
    assert (needs.wait().outcome, cleans.wait().outcome) == ("Failed", "Succeeded")
    for indexes in ([], [-1], range(10**9)):
        with pytest.raises(TidegateError, match="indexes"):
            team.client.submit_array(["true"], indexes, queue=team.name)


def test_cancelling_an_array_starts_none_of_its_waiting_members(team):
    team.submit("--name", "many", "--array", "0-5")
    team.client.array("many").cancel()
    assert [each.attempt for each in team.client.workloads()] == [1, 1, 0, 0, 0, 0]
    assert team.client.array("many").status().cancelled == 6


def test_python_cannot_free_the_quota_of_a_command_that_runs(team):
    running = team.shell("sleep 60")
    running.wait_admitted()
    with pytest.raises(RejectedError, match="rq runs"):
        running.finish()
    running.cancel()


def test_an_array_that_has_ended_may_be_replaced_while_other_work_is_waited_for(team):
    team.submit("--name", "quick", "--array", "0")
    slow, session = team.client.submit(name="slow", queue=team.name), Session(team.stack.redis_url, "tidegate")
    ends = wait_for(session, [named_work(session, team.name, name) for name in ("quick", "slow")], "finished", 30)
    team.cli("finish", "quick", "--outcome", "failed")
    assert next(ends).name == "quick-0"
    team.submit("--name", "quick", "--array", "0")
    slow.finish()
    assert [(each.name, each.outcome) for each in ends] == [("slow", "Succeeded"), ("quick", "Failed")]
