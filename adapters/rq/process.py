"""A running command as its work horse sees it: started under a keeper, with its output and its use of the machine."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from tidegate.adapters.rq import keeper

_READ_BYTES = 64 * 1024


class KeptProcess:
    """Starts `argv`, never through a shell. It is killed at `deadline`, on the monotonic clock, unless extended."""

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], folder: str | None, deadline: float, max_output_bytes: int
    ) -> None:
        keeper.adopt_orphans()
        keepers_end, lifeline = os.pipe()
        self._lifeline = os.fdopen(lifeline, "wb", buffering=0)
        try:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", keeper.__file__, str(keepers_end), str(deadline), *argv],
                env={**env, "PWD": str(Path(folder or ".").absolute())},
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[keepers_end],
                start_new_session=True,  # RQ kills a horse's whole process group.
            )
        finally:
            os.close(keepers_end)
        self._max_output_bytes = max_output_bytes
        self._output_lock = threading.Lock()
        self._output = bytearray()
        self._output_bytes = 0
        self._cpu_sample = (time.monotonic(), 0.0)
        # On a thread, so that a slow Redis never blocks the command on a full pipe.
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()

    def extend(self, deadline: float) -> None:
        self._tell(deadline)

    def terminate(self) -> None:
        """Send SIGTERM to the command's process group."""
        self._tell(keeper.TERMINATE)

    def kill(self) -> None:
        self._lifeline.close()

    def wait(self, timeout_s: float) -> int | None:
        """The exit code, once the command and all that it started are gone."""
        self._reader.join(timeout_s)
        try:
            return_code = self._keeper.wait(0 if self._reader.is_alive() else timeout_s)
        except subprocess.TimeoutExpired:
            return None
        keeper.kill_descendants()  # Processes are left over only if the keeper itself was killed.
        self._reader.join(timeout_s)
        return keeper.shell_exit_code(return_code)

    def output_after(self, offset: int) -> tuple[bytes, int]:
        """What is still kept of the output after `offset` bytes, and the offset of its end."""
        with self._output_lock:
            start = max(0, len(self._output) - (self._output_bytes - offset))
            return bytes(self._output[start:]), self._output_bytes

    def measure(self) -> tuple[int, int]:
        """The process tree's millicores since the last call, and its resident bytes."""
        cpu_s, memory_bytes = 0.0, 0
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(self._keeper.pid)
            cpu_s += sum(root.cpu_times()[2:4])  # Of the orphans that the keeper has reaped.
            for process in root.children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    cpu_s += sum(process.cpu_times()[:4])
                    memory_bytes += process.memory_info().rss
        (then, cpu_then_s), now = self._cpu_sample, time.monotonic()
        self._cpu_sample = (now, cpu_s)
        return max(0, round(1000 * (cpu_s - cpu_then_s) / (now - then))), memory_bytes

    def _tell(self, message: float) -> None:
        if not self._lifeline.closed:
            with contextlib.suppress(BrokenPipeError):
                self._lifeline.write(keeper.MESSAGE.pack(message))

    def _read_output(self) -> None:
        assert self._keeper.stdout
        while chunk := os.read(self._keeper.stdout.fileno(), _READ_BYTES):
            with self._output_lock:
                self._output += chunk
                self._output_bytes += len(chunk)
                del self._output[: -self._max_output_bytes]
