import sys

import psutil

from tests.support.waiting import eventually
from tools.processes import Process

PARENT = """
import pathlib, sys, time
from tools.processes import Process
child = Process([sys.executable, "-c", "import time; time.sleep(600)"], pathlib.Path(sys.argv[1]))
print(child.pid, flush=True)
time.sleep(600)
"""


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_child_does_not_outlive_a_killed_parent(tmp_path, pytestconfig):
    command = [sys.executable, "-c", PARENT, tmp_path / "child.log"]
    with Process(command, tmp_path / "parent.log", cwd=pytestconfig.rootpath) as parent:
        child_pid = int(eventually(parent.log))
        assert not has_ended(child_pid)
        parent.kill()
        eventually(lambda: has_ended(child_pid))
