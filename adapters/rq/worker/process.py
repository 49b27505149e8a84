"""A running command as its worker sees it, through its keeper."""

import contextlib
import time
from collections.abc import Sequence

import psutil

from tidegate.adapters.rq.keeper.channel import Exited, Extend, Late, Launch, Message, Refused, Resumed, Started, Stop
from tidegate.adapters.rq.worker.keepers import Keepers
from tidegate.adapters.rq.worker.output_reader import OutputReader


class KeeperLostError(Exception):
    """The keeper died or froze."""


class KeptProcess:
    """Use it as a context manager, which leaves nothing of the command running."""

    output: OutputReader
    """From its start."""

    def __init__(self, keepers: Keepers) -> None:
        self._keepers = keepers
        self._keeper = keepers.take()
        self._is_keeper_free = True
        self._exited: Exited | None = None
        self._cpu_sample = (time.monotonic(), 0.0)
        self._earlier_cpu_s = 0.0
        self._peak_memory_bytes = 0
        self.paused_ms = 0

    def __enter__(self) -> "KeptProcess":
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_keeper_free:
            self._keepers.give_back(self._keeper)
        else:
            self._keepers.destroy(self._keeper)
            if hasattr(self, "output"):
                self.output.finish(0)

    def start(self, launch: Launch) -> Refused | Late | None:
        self._is_keeper_free = False
        self._send(launch, launch.locks)
        answer = self._receive(None)
        if isinstance(answer, Refused | Late):
            self._is_keeper_free = True
            return answer
        assert isinstance(answer, Started)
        files, self._keeper.channel.files = self._keeper.channel.files, []
        self.output = OutputReader(self._keeper.reader_thread, *files)
        self._earlier_cpu_s = answer.earlier_cpu_s
        return None

    def extend(self, deadline: float) -> None:
        """The command may run until then, and goes on if it was paused."""
        self._send(Extend(deadline))

    def stop(self, *, at_once: bool = False) -> None:
        self._send(Stop(at_once))

    def wait(self, timeout_s: float) -> Exited | None:
        """Its end, once the command and all that it started are gone and its output has been read."""
        message = None if self._exited else self._receive(timeout_s)
        if isinstance(message, Resumed):
            self.paused_ms = message.paused_ms
        elif isinstance(message, Exited):
            self._exited = message._replace(peak_memory_bytes=max(message.peak_memory_bytes, self._peak_memory_bytes))
            self._is_keeper_free = not message.machine_stops
        return self._exited if self._exited and self.output.finish(timeout_s) else None

    def measure(self) -> tuple[int, int]:
        """The process tree's millicores since the last call, and its resident bytes."""
        cpu_s, memory_bytes = 0.0, 0
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(self._keeper.process.pid)
            cpu_s += sum(root.cpu_times()[2:4]) - self._earlier_cpu_s  # Of the orphans that it has reaped.
            for process in root.children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    cpu_s += sum(process.cpu_times()[:4])
                    memory_bytes += process.memory_info().rss
        (then, cpu_then_s), now = self._cpu_sample, time.monotonic()
        self._cpu_sample = (now, cpu_s)
        self._peak_memory_bytes = max(self._peak_memory_bytes, memory_bytes)
        return max(0, round(1000 * (cpu_s - cpu_then_s) / (now - then))), memory_bytes

    def _send(self, message: Message, files: Sequence[int] = ()) -> None:
        try:
            if not self._exited:
                self._keeper.channel.send(message, files)
        except ConnectionError:
            pass  # The next read tells, after any last message.
        except TimeoutError:
            raise KeeperLostError from None

    def _receive(self, timeout_s: float | None) -> Message | None:
        try:
            return self._keeper.channel.receive(timeout_s)
        except ConnectionError:
            raise KeeperLostError from None
