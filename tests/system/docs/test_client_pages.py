"""The examples in the protocol's and the client's pages run, and their tables name all that there is."""

import os
import re
import shlex
import subprocess
from functools import partial

import pytest

from tests.support.paths import ROOT
from tests.support.stack import running_stack
from tests.support.tidegate import PROGRAM
from tests.support.waiting import eventually
from tidegate.engine import Client
from tidegate.engine.client.work.submissions import SubmitOptions
from tidegate.engine.protocol import commands
from tidegate.engine.protocol.events import FACTS
from tools.servers import binary

PROTOCOL = (ROOT / "docs" / "protocol.md").read_text()
PYTHON = (ROOT / "docs" / "python.md").read_text()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def prints(command, expected):
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    pattern = ".*".join(map(re.escape, expected.split("..."))) if expected else r"\d+-\d+"
    assert re.fullmatch(pattern, printed, re.DOTALL), f"{command} printed {printed}"
    return True


@pytest.mark.server
def test_the_redis_cli_examples(tmp_path):
    examples = re.findall(r"^\$ redis-cli (.*)\n((?:[^$].*\n)*)", "".join(blocks(PROTOCOL, "console")), re.MULTILINE)
    assert len(examples) == PROTOCOL.count("$ redis-cli")
    with running_stack(tmp_path) as stack:
        for arguments, expected in examples:
            command = [binary("redis-cli"), "-p", str(stack.redis.port), *shlex.split(arguments)]
            assert eventually(partial(prints, command, expected.strip()))
        assert [event.type for event in stack.store.log.scan()].count("Rejected") == 1


@pytest.mark.server
def test_the_python_examples(tmp_path, monkeypatch):
    worker = ["worker", "--allow-commands", "--allow-module", "statistics", "-c", "1"]
    with running_stack(tmp_path, ["adapter", "rq"], worker) as stack:
        monkeypatch.setenv("TIDEGATE_REDIS_URL", stack.redis_url)
        Client().apply(ROOT / "examples" / "queues.yaml")
        exec("\n".join(blocks(PYTHON, "python")), {})
        assert sorted(workload.outcome for workload in Client().workloads()) == ["Failed"] + ["Succeeded"] * 10


@pytest.mark.server
def test_the_sweep_on_the_command_line(tmp_path):
    section = (ROOT / "docs" / "cli.md").read_text().partition("## A sweep")[2]
    with running_stack(tmp_path, ["adapter", "rq"], ["worker", "--allow-commands", "-c", "2"]) as stack:
        Client(stack.redis_url).apply(ROOT / "examples" / "queues.yaml")
        env = {**os.environ, **stack.env, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
        printed = subprocess.check_output(["sh", "-ec", blocks(section, "sh")[0]], cwd=tmp_path, env=env, text=True)
        assert "array sweep: 1 queued again" in printed
        assert [workload.outcome for workload in Client(stack.redis_url).workloads()] == ["Succeeded"] * 5


COMMANDS = [
    kind for kind in vars(commands).values() if isinstance(kind, type) and isinstance(getattr(kind, "op", 0), str)
]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        (PROTOCOL, list(FACTS)),
        (PROTOCOL, [name for kind in COMMANDS for name in (kind.op, *kind.__struct_encode_fields__)]),
        (PYTHON, list(SubmitOptions.__annotations__)),
    ],
    ids=["events", "commands", "options"],
)
def test_every_public_name_is_documented(page, names):
    assert [name for name in names if f"`{name}`" not in page] == []
