"""A command finds the worker's password nowhere in its own environment, or in the processes above it."""

import os
import sys

import pytest

from tests.support.stack import run_cli
from tests.support.tidegate import PROGRAM, Tidegate
from tools.processes import Process
from tools.redis_server import RedisServer

pytestmark = pytest.mark.server

PASSWORD = "pass/word-of-the-worker"
LOOK = """
import os, psutil, sys
print(os.environ)
for parent in psutil.Process().parents():
    if parent.pid == int(sys.argv[1]):
        break
    print(parent.cmdline())
    try:
        print(parent.environ())
    except psutil.AccessDenied:
        print("denied")
"""


def test_a_command_does_not_get_the_workers_password(tmp_path):
    with RedisServer(tmp_path, "--requirepass", PASSWORD) as server:
        url = server.url.replace("//", f"//:{PASSWORD.replace('/', '%2F')}@")
        env = {"COPY": url, "BARE": PASSWORD, "TIDEGATE_REDIS_URL": url, "KEPT": "innocent"}
        # Root can read any process, unless it has given up its capabilities.
        as_user = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
        worker = [*as_user, PROGRAM, "--redis-url", url, "worker", "--allow-commands", "-c", "1"]
        with Tidegate(url, tmp_path) as tidegate, Process(worker, tmp_path / "worker.log", env):
            tidegate.start("adapter", "rq")
            admitter = tidegate.start("admitter")
            admitter.wait_until(lambda: "leading" in admitter.log(), "the admitter to lead")
            run_cli(url, "create", "queue", "default", "--cpu", 1)
            seen = run_cli(url, "submit", "--wait", "--", sys.executable, "-c", LOOK, os.getpid()).stdout
    assert "word-of-the-worker" not in seen
    assert ("innocent" in seen, "--allow-commands" in seen, seen.splitlines().count("denied")) == (True, True, 3)
