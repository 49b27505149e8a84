"""docs/machines.md from top to bottom. Both machines are this host, and the test does systemd's part."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.paths import ROOT
from tests.support.stack import run_cli
from tests.support.tidegate import PROGRAM, Tidegate
from tests.support.waiting import eventually
from tidegate.engine import Client
from tidegate.engine.store.store import Store
from tools.processes import Process
from tools.redis_server import RedisServer

# Ada is played by an account that every Linux has.
PAGE = re.sub(r"\bada\b", "daemon", (ROOT / "docs" / "machines.md").read_text())
INSTALLING, *BLOCKS, MAINTENANCE = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
FROM_SLURM = re.findall(r"`(tidegate [^`]*)`", PAGE.partition("## From Slurm")[2].partition("\n## ")[0])
HARDWARE = "--cpu", "8", "--memory", "32Gi", "--gpus", "0,1,2,3"


class Host:
    def __init__(self, tidegate):
        self._tidegate, self._folder = tidegate, tidegate.folder
        self.url = ""

    def run(self, line):
        line = line.replace("/etc/", f"{self._folder}/etc/")
        line = line.replace("redis://:PASSWORD@gpu1:6379/0", self._tidegate.redis_url)
        if line.startswith("systemctl enable --now "):
            return [self._start(unit) for unit in line.split()[3:]]
        if line.startswith("export "):
            self.url = self.run(f"{line.removeprefix('export ')}; printf %s $TIDEGATE_REDIS_URL")
            return None
        env = {"PATH": f"{self._folder}:{PROGRAM.parent}:/usr/bin:/bin", "TIDEGATE_REDIS_URL": self.url}
        done = subprocess.run(["sh", "-c", line], cwd=self._folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{line}: {done.stdout}{done.stderr}"
        return done.stdout

    def _start(self, name):
        unit = dict(re.findall(r"(?m)^(\w+)=(.*)", (self._folder / f"etc/systemd/system/{name}.service").read_text()))
        env = dict([(self._folder / unit["EnvironmentFile"][1:]).read_text().strip().split("=", 1)])
        command = [*shlex.split(unit["ExecStart"]), *(HARDWARE if "worker" in name else ())]
        log = self._folder / f"{len(self._tidegate.processes)}.log"
        self._tidegate.processes.append(process := Process(command, log, env, Path("/")))
        process.wait_until(process.log, f"{name} to start")


@pytest.mark.skipif(os.getuid() != 0, reason="--as-owner needs root")
@pytest.mark.server
def test_the_page_builds_a_lab_in_which_its_commands_work(tmp_path):
    settings = re.search(r"```text\nbind .*?\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()
    options = [word for line in settings for word in f"--{line}".split()]
    with RedisServer(tmp_path, *options) as redis, tempfile.TemporaryDirectory() as shared:
        folder, admin = Path(shared), redis.url.replace("//", "//:PASSWORD@")
        folder.chmod(0o1777)
        for name in ("etc/tidegate", "etc/systemd/system"):
            (folder / name).mkdir(parents=True)
        for name in ("train.sh", "torchrun"):
            (folder / name).write_text('#!/bin/sh\necho "rank $TIDEGATE_RANK"\n')
            (folder / name).chmod(0o755)
        with Tidegate(admin, folder) as tidegate:
            host = Host(tidegate)
            printed = [host.run(line) for line in "".join(BLOCKS).splitlines()]
            assert "daemon has GPU 0\n" in printed
            eventually(lambda: len(Store.open(admin).views.nodes()) == 2)
            for command in FROM_SLURM:
                if "logs" in command:
                    host.run("tidegate wait --all --timeout 60")
                    assert host.run(command) == "rank 1\n"
                else:
                    host.run(command)
            assert {(each.login, each.outcome) for each in Client(admin).workloads()} == {("daemon", "Succeeded")}
            host.url = admin
            for line in MAINTENANCE.splitlines():
                assert host.run(line).startswith("node/gpu2 ")


def test_a_unit_keeps_its_words_whole_and_holds_no_password():
    unit = run_cli("redis://:s3cret@lab", "--instance", "x", "systemd", "dashboard", "--host", 'a "$b" 5%').stdout
    assert '--instance x dashboard --host "a \\x22$$b\\x22 5%%"\n' in unit and "s3cret" not in unit


def test_at_a_reboot_redis_outlasts_the_worker():
    unit = run_cli("redis://lab", "systemd", "worker", "--as-owner", "--allow-commands").stdout
    assert {"redis-server.service", "redis.service"} <= set(" ".join(re.findall(r"(?m)^After=(.*)", unit)).split())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("worker --allow-commands", "either --as-owner, or"),
        ("worker --as-owner", "say what the worker may run"),
        ("worker --as-owner --machin a", "--machine"),
        ("adapter", "name the adapter"),
        ("admitter --redis-url redis://lab", "anyone can read a unit"),
    ],
)
def test_a_unit_that_could_not_work_is_refused(words, message):
    assert message in run_cli("", "systemd", *words.split(), code=2).stderr
