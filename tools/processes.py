"""Child processes for tests, demos and benchmarks: each has a log, and none outlives its parent."""

import contextlib
import functools
import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self, TypeVar

T = TypeVar("T")

# Below the range from which the kernel picks for outgoing connections, which could take a port before we bind it.
_PORTS = range(10_000, 32_000)
_ports_given: set[int] = set()

# Its input closes when the parent ends, even by SIGKILL, and it then kills the process groups still listed.
_REAPER = """
import contextlib, os, signal, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
"""


def free_port() -> int:
    """A loopback port that nothing listens on and that this process has not handed out before."""
    while True:
        port = random.SystemRandom().choice(_PORTS)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _ports_given:
                _ports_given.add(port)
                return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], T | None], what: str = "the condition", timeout_s: float = 60) -> T:
    """Polls until `condition` returns something true, and returns that. A failed `assert` inside means "not yet"."""
    deadline = time.monotonic() + timeout_s
    pause_s = 0.01
    while True:
        failure = None
        try:
            if result := condition():
                return result
        except AssertionError as error:
            failure = error
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s:g} s for {what}" + (f": {failure}" if failure else "")) from failure
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, 0.25)


@functools.cache
def _reaper() -> subprocess.Popen[str]:
    command = [sys.executable, "-I", "-S", "-c", _REAPER]
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    )


def _toggle_reaping(pid: int) -> None:
    pipe: IO[str] | None = _reaper().stdin
    print(pid, file=pipe, flush=True)


class Process:
    """A running program, in a process group of its own, with its output in `log_path`."""

    def __init__(
        self, command: Sequence[Any], log_path: Path, env: Mapping[str, str] | None = None, cwd: Path | None = None
    ) -> None:
        self.command = [str(part) for part in command]
        self.log_path = log_path
        self._env = {**os.environ, **(env or {})}
        self._cwd = cwd
        self.start()

    def start(self) -> None:
        """Starts it again after `stop` or `kill`, appending to the same log."""
        with self.log_path.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._env,
                cwd=self._cwd,
                start_new_session=True,
            )
        self._stopped = False
        _toggle_reaping(self.pid)

    @property
    def pid(self) -> int:
        return self.popen.pid

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def send_signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait_until(self, condition: Callable[[], T | None], what: str, timeout_s: float = 120) -> T:
        """Like the function, but gives up at once, with the log, if the process ends first."""

        def while_running() -> T | None:
            if not self.running:
                raise RuntimeError(f"{self.command[0]} ended with code {self.popen.returncode}:\n{self.log()[-4000:]}")
            return condition()

        return wait_until(while_running, what, timeout_s)

    def stop(self, grace_s: float = 15) -> int:
        """Sends SIGTERM, then kills whatever is left of its group. Returns the exit code."""
        self.popen.terminate()
        self.popen.send_signal(signal.SIGCONT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(grace_s)
        return self.kill()

    def kill(self) -> int:
        """Kills it and its children at once, as a power cut would."""
        if not self._stopped:
            self._stopped = True
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
            _toggle_reaping(self.pid)
        return self.popen.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
