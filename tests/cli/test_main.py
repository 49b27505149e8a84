"""What every command has in common: help, completion, quick start-up, safe output and errors without tracebacks."""

import json
import socket
import subprocess
import sys

import click
import pytest
import yaml

from tests.support.stack import run_cli
from tidegate.cli.main import main
from tidegate.cli.shared.output import Table, format_age, print_data, safe_text
from tidegate.engine.client import session
from tools.processes import free_port
from tools.redis_server import RedisServer

OURS = "submit get inspect logs wait cancel finish apply create delete stop resume events worker dev completion"
NEED_REDIS = ["get lq", "inspect cq a", "submit -q a -- true", "logs a", "wait a", "cancel a", "stop cq a", "events"]


@pytest.mark.parametrize("command", [*OURS.split(), "adapter rq", "create queue", "drain", "systemd"])
def test_help_has_examples(command):
    assert f"  tidegate {command}" in run_cli("", *command.split(), "--help").stdout


def test_a_misspelt_command_is_corrected():
    assert "Did you mean 'submit'?" in run_cli("", "sumbit", code=2).stderr


@pytest.mark.parametrize("command", NEED_REDIS)
def test_with_no_redis_it_says_what_to_do_and_hides_the_password(command):
    port = free_port()
    error = run_cli(f"redis://me:hunter2@127.0.0.1:{port}/0", *command.split(), code=1).stderr
    assert f"cannot reach Redis at redis://127.0.0.1:{port}/0" in error
    assert "tidegate dev" in error
    assert "hunter2" not in error


def test_a_server_that_never_answers_does_not_hang_it():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"redis://127.0.0.1:{mute.getsockname()[1]}/0?socket_timeout=0.2"
        assert "cannot reach Redis" in run_cli(url, "get", "lq", code=1).stderr


@pytest.mark.server
def test_a_wrong_password_is_named_as_such(tmp_path):
    with RedisServer(tmp_path, "--requirepass", "right") as server:
        assert "refused the login" in run_cli(server.url, "get", "lq", code=1).stderr


def test_with_no_admitter_nothing_is_sent(redis_server, redis_url, monkeypatch):
    monkeypatch.setattr(session, "_TAKEOVER_S", 0)
    assert "tidegate admitter" in run_cli(redis_url, "submit", "-q", "a", "--", "true", code=1).stderr
    assert "no admitter is running" in run_cli(redis_url, "get", "lq").stderr
    assert redis_server.client.keys() == []


def test_global_options_go_before_or_after_the_command(team):
    url, nowhere = team.stack.redis_url, f"redis://127.0.0.1:{free_port()}"
    before = run_cli(nowhere, "--redis-url", url, "-n", team.name, "get", "lq").stdout
    assert team.name in before
    assert run_cli(nowhere, "get", "lq", "--redis-url", url, "-n", team.name).stdout == before
    assert run_cli(url, "get", "lq", "-A", "--instance", "other").stdout == ""


@pytest.mark.parametrize(
    ("verb", "unwanted"),
    [("get", {"aiohttp", "tidegate.engine.scheduler"}), ("top", {"aiohttp"})],
)
def test_a_listing_loads_nothing_heavy(team, verb, unwanted):
    script = (
        "import sys; from tidegate.cli.main import main; main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, "--redis-url", team.stack.redis_url, verb, "localqueues", "-A"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert team.name in loaded
    assert not loaded & {"rich", "yaml", "rq", "psutil", "fakeredis", *unwanted}


def test_json_and_yaml_are_plain_ascii_that_reads_back(capsys):
    data = {
        "é": ["\x1b[2J\x7f\x9b\u202e😀", 'a "b" \\', "no", "1"],
        "empty": [{}, [], ""],
        "n": [None, True, 1.5, 2**70],
    }
    print_data(data, "json")
    assert capsys.readouterr().out == json.dumps(data, indent=4) + "\n"
    print_data(data, "yaml")
    written = capsys.readouterr().out
    assert written.isascii()
    assert list(yaml.safe_load(written).items()) == list(data.items())


@pytest.mark.parametrize(
    ("words", "offered"),
    [("su", "submit"), ("get localq", "localqueues"), ("get lq -n {0} te", "{0}"), ("-n {0} logs tr", "train")],
)
def test_completion(team, words, offered):
    team.client.submit(queue=team.name, name="train")
    line = f"tidegate {words.format(team.name)}"
    env = {"_TIDEGATE_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    env["TIDEGATE_REDIS_URL"] = team.stack.redis_url
    result = click.testing.CliRunner().invoke(main, env=env)
    assert result.stdout.split() == [f"plain,{offered.format(team.name)}"]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_scripts(shell):
    assert f"_TIDEGATE_COMPLETE={shell}_complete" in run_cli("", "completion", shell).stdout


def test_users_text_cannot_steer_a_terminal_or_forge_a_row():
    assert safe_text("\x1b]0;x\x07é\u202e\x9b") == r"\x1b]0;x\x07é\u202e\x9b"
    assert Table(["a", "b"]).lines([["x\ny", None]]) == ["A      B", r"x\ny"]


def test_ages_read_as_in_kubectl():
    seconds = [-1, 119, 120, 188, 600, 10_799, 11_400, 30_000, 180_000, 900_000]
    assert [format_age(each) for each in seconds] == [
        "0s",
        "119s",
        "2m",
        "3m8s",
        "10m",
        "179m",
        "3h10m",
        "8h",
        "2d2h",
        "10d",
    ]
