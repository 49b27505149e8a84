"""A signal stops a process, whatever it interrupts."""

import subprocess
import sys

import pytest

# The signal comes while the main thread holds the event's lock, as it does on its way into `wait`.
INTERRUPTED = """
import signal
from tidegate.workers.signals import stop_on_signal

stop = stop_on_signal()
assert not stop.is_set()
with stop._cond:
    for _ in range(3):
        signal.raise_signal(signal.{name})
stop.wait()
"""


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_signals_that_interrupt_the_wait_for_them_stop_the_process(name):
    script = INTERRUPTED.format(name=name)
    ended = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, "")
