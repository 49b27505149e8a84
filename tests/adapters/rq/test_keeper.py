"""A keeper's command, with the lease's clock in the test's hands."""

import select
import subprocess
import sys
import time
from pathlib import Path

from tidegate.adapters.rq.keeper.alarm import Alarm
from tidegate.adapters.rq.keeper.channel import lease_clock

# In a process of its own, as a keeper reaps and signals all of its children.
SUSPENDED = """
import psutil, time
from tidegate.adapters.rq.keeper import channel, command

slept_s = 0
command.lease_clock = lambda: channel.lease_clock() + slept_s
deadline = channel.lease_clock() + 600
running = command.Command(channel.Launch(["/bin/sleep", "600"], {}, None, 0, deadline), 2)
try:
    assert running.advance() and running.seconds_until_due() <= 0.5
    slept_s = 3600
    assert running.seconds_until_due() == 0 and running.advance()
    while psutil.Process(running.group).status() != psutil.STATUS_STOPPED:
        time.sleep(0.01)
    assert not running.extend(deadline + 1), "a renewal from before the suspension resumed it"
    assert running.extend(command.lease_clock() + 600)
finally:
    running.finish()
"""


def test_time_for_which_the_machine_was_suspended_counts_against_the_lease():
    ended = subprocess.run([sys.executable, "-P", "-c", SUSPENDED], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_the_alarm_rings_at_the_deadline_on_the_clock_that_runs_through_a_suspension():
    alarm = Alarm()

    def rings(within_s):
        return bool(select.select([alarm.descriptor], [], [], within_s)[0])

    assert f"clockid: {time.CLOCK_BOOTTIME}\n" in Path(f"/proc/self/fdinfo/{alarm.descriptor}").read_text()
    alarm.set(deadline := lease_clock() + 0.05)
    assert rings(60)
    assert lease_clock() >= deadline - 1e-6
    for later in (lease_clock() + 600, 0):
        alarm.set(later)
        assert not rings(0)
