"""Submitting as someone who comes from Slurm would, with real workers."""

import sys

import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_slurms_spellings(team):
    flags = "--cpus", 2, "--gpus", 1, "--mem", "16GB", "--time", "1-01:30:00", "--grace", "2min"
    shown = team.json("get", "wl", team.submit(*flags, "-o", "name", "true").stdout.strip().partition("/")[2])
    assert shown["spec"]["maximumExecutionTimeSeconds"] == 91_800
    assert shown["status"]["resourceRequests"][0]["resources"] == {"cpu": "2", "memory": "16Gi", "nvidia.com/gpu": "1"}


def test_the_folder_and_a_variable_are_the_submitters(team, folder, monkeypatch):
    (folder / "sub").mkdir()
    monkeypatch.setenv("MINE", "a=b")
    show = sys.executable, "-c", "import os; print(os.getcwd(), os.environ['PWD'], os.environ['MINE'])"
    for flags, meant in ((["--workdir", "."], folder), (["--workdir", "sub"], folder / "sub"), ([], folder)):
        assert team.submit(*flags, "--env", "MINE", "--wait", *show).stdout == f"{meant} {meant} a=b\n"


@pytest.mark.parametrize(
    ("content", "mode", "code", "told"),
    [
        (b"#!/bin/sh\necho got $1\n", 0o755, 0, "got x\n"),
        (b"#!/usr/bin/env sh\necho got $1\n", 0o644, 0, "got x\n"),
        (b"echo got $1\n", 0o644, 0, "got x\n"),
        (b"#!/bin/sh\r\necho got\r\n", 0o755, 127, "CRLF"),
        (b"#!/bin/sh\r\necho got\r\n", 0o644, 127, "CRLF"),
        (b"#!/usr/bin/env sh\r\necho got\r\n", 0o755, 127, "CRLF"),
        (b"\xef\xbb\xbf#!/bin/sh\necho got\n", 0o755, 126, "byte order mark"),
        (b"#!/no/such/shell\n", 0o755, 127, "its first line is '#!/no/such/shell'"),
    ],
)
def test_a_script_in_the_folder_runs_or_is_told_why_not(team, folder, content, mode, code, told):
    (folder / "script.sh").write_bytes(content)
    (folder / "script.sh").chmod(mode)
    assert told in team.submit("--wait", "script.sh", "x", code=code).stdout


def test_a_file_in_the_folder_does_not_hide_a_program(team, folder):
    (folder / "echo").write_text("#!/bin/sh\nexit 9\n")
    assert team.submit("--wait", "echo", "hello").stdout == "hello\n"


def test_waiting_for_nothing_is_an_error(team):
    assert "no workload matches team=typo" in team.cli("wait", "-l", "team=typo", code=1).stderr
    team.cli("wait", "--all", code=1)
    team.cli("wait", "-l", "team=typo", "--for", "delete")
