"""What a command gets on a worker, its folder, PATH and output file, and what is recorded of its use."""

import os
import re
import sys

import pytest

from tests.support.stack import Team, running_stack
from tidegate.engine.protocol.workers.task import InvalidTaskError, read_task


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    workers = [["worker", "--allow-commands", "-c", "2"], ["worker", "--allow-commands", "--no-shared-files"]]
    workers[1] += ["--pool", "apart"]
    with running_stack(tmp_path_factory.mktemp("launch"), ["adapter", "rq"], *workers) as running:
        yield running


@pytest.fixture
def team(stack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Team(stack)


@pytest.fixture
def program(tmp_path, monkeypatch):
    """As in an activated virtual environment, it hides another of its name."""
    (tmp_path / "bin").mkdir()
    (path := tmp_path / "bin" / "uname").write_text("#!/bin/sh\necho mine\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{path.parent}:{os.environ['PATH']}")
    return path


def held_until(team, change, command, **options):
    """Submits, and lets the command start only after `change`."""
    team.cli("stop", "cq", team.name)
    work = team.client.submit_command(command, queue=team.name, **options)
    change()
    team.cli("resume", "cq", team.name)
    return work.wait(), work.logs().decode()


def test_a_command_and_its_children_follow_the_submitters_path(team, program):
    assert team.submit("--wait", "uname").stdout == "mine\n"
    assert team.submit("--wait", "sh", "-c", "uname").stdout == "mine\n"
    assert team.submit("--wait", "--env", "PATH=/usr/bin:/bin", "uname").stdout == f"{os.uname().sysname}\n"


def test_a_worker_that_lacks_the_submitters_program_runs_no_other_of_its_name(team, program):
    ended, output = held_until(team, program.unlink, ["uname"])
    assert (ended.exit_code, f"your PATH found {program}" in output) == (127, True)


def test_a_worker_that_lacks_the_folder_says_so(team, tmp_path):
    (folder := tmp_path / "project").mkdir()
    os.chdir(folder)
    ended, _ = held_until(team, lambda: (os.chdir(tmp_path), folder.rmdir()), ["true"])
    assert (ended.outcome, ended.reason) == ("Failed", "FailedToStart")
    assert re.search(rf"cannot enter the folder {folder}: No such file.*--no-shared-files", ended.message)


def test_a_worker_that_shares_no_files_uses_its_own_folder_and_path(team, program, tmp_path):
    folder, system = team.submit("--wait", "--pool", "apart", "sh", "-c", "pwd; uname").stdout.split()
    assert (folder != str(tmp_path), system) == (True, os.uname().sysname)
    assert team.submit("--wait", "--pool", "apart", "--workdir", ".", "pwd").stdout == f"{tmp_path}\n"


def test_the_output_file_has_all_that_redis_keeps_only_the_end_of(team, tmp_path):
    team.submit("--name", "big", "--wait", "-o", "name", "-o", "logs/%x.%t.100%%", "sh", "-c", "seq 400000; echo e >&2")
    printed = "".join(f"{number}\n" for number in range(1, 400_001)) + "e\n"
    assert (tmp_path / "logs/big.0.100%").read_text() == printed
    assert team.client.workload("big").logs().endswith(printed[-1_000_000:].encode())


@pytest.mark.parametrize(
    ("pattern", "files"),
    [("%x-%a", {"s-3": "3", "s-5": "5"}), ("%j.out", {"s-3.out": "3", "s-5.out": "5"}), ("%x", {"s": "35"})],
)
def test_the_members_of_an_array_lose_none_of_each_others_output(team, tmp_path, pattern, files):
    team.submit("--name", "s", "--array", "3,5", "--wait", "--output", pattern, "printenv", "TIDEGATE_ARRAY_INDEX")
    assert {path.name: "".join(sorted(path.read_text().split())) for path in tmp_path.iterdir()} == files


def test_a_new_workload_replaces_the_file_and_its_later_attempts_append(team, tmp_path):
    (tmp_path / "out").write_text("old\n")
    team.shell("echo $TIDEGATE_ATTEMPT; [ $TIDEGATE_ATTEMPT = 2 ]", output=tmp_path / "out", retries=1).wait()
    assert (tmp_path / "out").read_text() == "1\n2\n"


@pytest.mark.parametrize(("path", "why"), [("/dev/full", "not whole: No space left"), ("/", "output file /: Is a dir")])
def test_output_that_cannot_be_written_is_no_success(team, path, why):
    ended = team.shell("echo hello", output=path).wait()
    assert (ended.outcome, why in ended.message) == ("Failed", True)


def test_a_mistyped_format_or_pattern_is_refused(team):
    assert "For a file, write ./jsn" in team.submit("-o", "jsn", "true", code=2).stderr
    assert "% is followed by" in team.submit("-o", "%q.out", "true", code=1).stderr
    with pytest.raises(InvalidTaskError, match="for a command"):
        read_task({"function": "a:b", "output": "file"})


def test_inspect_and_history_show_real_use_beside_the_request(team):
    busy = "import time\ndata = b'x' * 80 * 2**20\nwhile time.process_time() < 0.2: pass"
    team.submit("--name", "a", "--cpu", 2, "--wait", "sh", "-c", '"$0" -c "$1"; true', sys.executable, busy)
    used = team.json("get", "workload", "a")["status"]["used"]
    assert used["runMs"] >= used["cpuMs"] - 20 >= 170
    assert 80 * 2**20 < used["peakMemoryBytes"] < 120 * 2**20
    assert team.json("history", "a")["items"][0]["attempts"][0]["used"] == used
    for shown in (team.cli("history", "a").stdout, team.cli("inspect", "workload", "a").stdout):
        assert re.search(r"\d+ms: \d\.\d\d CPUs of 2 asked for", shown)
        assert re.search(r"\d\d+Mi with none asked for", shown)
    # The same keeper runs the next command, which is charged nothing of this.
    used = team.shell("true").wait().used
    assert (used.cpu_ms < 100, used.peak_memory_bytes < 40 * 2**20) == (True, True)
