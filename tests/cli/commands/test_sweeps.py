"""A sweep from start to end: its limit, its row of counts, progress, `update` and `rerun`."""

import os
import pty
import subprocess
import threading

import pytest

from tests.support.stories.story import manifest
from tests.support.tidegate import PROGRAM
from tidegate.cli.shared import wait_meter
from tidegate.engine import RejectedError, TidegateError


def row(team, *args):
    headers, cells = map(str.split, team.cli("get", "arrays", *args).stdout.splitlines())
    return dict(zip(headers, cells, strict=False))


def test_a_limited_array_never_overlaps_on_real_workers(team, tmp_path):
    alone = 'mkdir "$0" && sleep 0.05 && rmdir "$0"'
    team.submit("--name", "fit", "--array", "0-3%1", "--wait", "sh", "-c", alone, tmp_path / "lock")
    assert team.json("get", "array/fit")["succeeded"] == 4
    for wrong in ("0-3%", "0-3%0", "0-3%x", "%2", "0-3%1%2"):
        team.submit("--array", wrong, "true", code=2)
    with pytest.raises(TidegateError, match="max_running"):
        team.client.submit_array(["true"], range(2), max_running=0, queue=team.name)


def test_get_shows_an_array_as_one_row(team):
    team.submit("--name", "fit", "--array", "0-5%1")
    team.cli("finish", "fit-0", "--outcome", "failed")
    team.cli("finish", "fit-1")
    counts = {"SIZE": "6", "WAITING": "3", "RUNNING": "1", "SUCCEEDED": "1", "FAILED": "1", "LIMIT": "1"}
    assert row(team).items() >= {"NAME": "fit", "STATE": "Running", **counts}.items()
    assert row(team, "fit", "--at", "0s", "--mine").items() >= counts.items()
    assert "array fit runs at most 1 at a time" in team.cli("get", "wl", "fit-5", "-o", "wide").stdout
    assert "No arrays found" in team.cli("get", "arrays", "--user", "nobody").stderr
    assert "not found" in team.cli("get", "arrays", "fat", code=1).stderr
    team.cli("cancel", team.cli("get", "arrays", "-o", "name").stdout.strip())
    assert [each.attempt for each in team.client.workloads()] == [1, 1, 1, 0, 0, 0]


def test_an_array_is_inspected_and_deleted_by_its_kind(team):
    team.submit("--name", "fit", "--array", "0-2%1")
    team.submit("--name", "lone")
    assert {"Size: 3", "Limit: 1"} <= {
        " ".join(line.split()) for line in team.cli("inspect", "array", "fit").stdout.splitlines()
    }
    assert team.json("inspect", "array/fit")["size"] == 3
    assert "not found" in team.cli("delete", "array", "fit", "lone", code=1).stderr
    team.cli("delete", "arrays", "--all", code=2)
    for index in range(3):
        team.cli("finish", f"fit-{index}")
    team.cli("delete", "array", "fit", "lone", "--ignore-not-found")
    assert [each.name for each in team.client.workloads()] == ["lone"]


def test_wait_tells_its_progress_in_plain_lines_when_piped(team, monkeypatch):
    team.submit("--name", "fit", "--array", "0-2%1")
    team.cli("finish", "fit-0")
    told, echo = threading.Event(), wait_meter.echo
    monkeypatch.setattr(wait_meter, "PLAIN_LINE_S", 0.02)
    monkeypatch.setattr(wait_meter, "echo", lambda text, err: echo(text, err=err) or (err and told.set()))
    threading.Thread(target=lambda: told.wait(30) and team.client.array("fit").cancel()).start()
    printed = team.cli("wait", "fit", code=1)
    assert printed.stderr.startswith("1 of 3 finished: 1 succeeded, 1 running, 1 waiting\n")
    assert len(printed.stdout.splitlines()) == 3


def test_wait_draws_a_bar_on_a_terminal(team):
    team.submit("--name", "fit", "--array", "0-2")
    team.cli("finish", "fit-0")
    screen, terminal = pty.openpty()
    env = {**os.environ, **team.stack.env, "TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen([PROGRAM, "wait", "fit", "-n", team.name], stdout=terminal, stderr=terminal, env=env) as wait:
        os.close(terminal)
        seen = b""
        while b"1 succeeded, 2 running" not in seen:
            seen += os.read(screen, 4096)
        team.cli("finish", "fit-1", "fit-2", "--outcome", "failed")
        while b"array fit failed" not in seen:
            seen += os.read(screen, 4096)
    os.close(screen)
    assert (wait.returncode, b"fit-1 failed" in seen, b"fit-0 succeeded" in seen) == (1, True, False)


def test_update_changes_what_waits(team):
    team.client.apply(manifest("LocalQueue", "other", team.name, spec={"clusterQueue": team.name}))
    team.submit("--name", "fit", "--array", "0-3", "--max-time", "1h")
    team.submit("--name", "last")
    printed = team.cli("update", "fit", "-q", "other", "--max-time", "2h").stdout
    assert printed == "array fit updated: 2 waiting; 2 running left as before\n"
    limits = [(each.queue, each.max_execution_seconds) for each in team.client.workloads()]
    assert limits[1:3] == [(team.name, 3600), ("other", 7200)]
    team.cli("update", "last", "--priority", "5")
    team.cli("finish", "fit-0")
    assert team.states()["last"] == "Admitted"

    team.client.workload("fit-1").update(max_execution_seconds=0)
    assert team.client.workload("fit-1").status().max_execution_seconds is None
    assert "holds quota" in team.cli("update", "fit-1", "-q", "other", code=1).stderr
    assert "has finished" in team.cli("update", "fit-0", "--priority", "1", code=1).stderr
    assert "not found" in team.cli("update", "fit", "-q", "othre", code=1).stderr
    assert "not found" in team.cli("update", "fit", "--priority-class", "none", code=1).stderr
    team.cli("update", "fit", code=2)


def test_rerun_mends_an_array_and_then_what_came_after_it(team, tmp_path):
    script = ["sh", "-c", '[ $TIDEGATE_ARRAY_INDEX = 0 ] || [ -e "$0" ]', tmp_path / "mended"]
    team.submit("--name", "fit", "--array", "0-2%2", *script)
    team.submit("--name", "report", "--after", "fit", "--wait", "true", code=1)
    first = team.client.workload("fit-0").uid
    (tmp_path / "mended").touch()
    printed = team.cli("rerun", "fit", "--failed")
    assert printed.stdout == "array fit: 2 queued again\n"
    assert f"tidegate rerun report -n {team.name}" in printed.stderr
    team.cli("rerun", "report")
    team.cli("wait", "fit", "report")
    assert team.client.workload("fit-0").uid == first
    assert "Nothing to run again" in team.cli("rerun", "fit", "report", "--failed").stderr
    assert team.client.workload("report").rerun().wait().outcome == "Succeeded"
    assert len(team.json("history", "report")["items"]) == 3


def test_rerun_says_what_it_cannot_run(team):
    team.submit("--name", "fit", "--array", "0-2")
    team.cli("finish", "fit-0", "fit-1", "--outcome", "failed")
    with pytest.raises(RejectedError, match="has not finished"):
        team.client.array("fit").rerun()
    team.cli("delete", "wl", "fit-0")
    assert "1 more were deleted or have expired" in team.cli("rerun", "fit", "--failed", code=1).stderr
    assert "submit them again" in team.cli("rerun", "fit", "--failed", code=1).stderr
    team.cli("finish", "fit-1", "fit-2")
    team.cli("wait", "fit", code=1)
    assert team.client.array("fit").rerun() == (2, 1)
