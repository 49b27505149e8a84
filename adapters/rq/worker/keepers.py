"""A worker's keepers. Starting Python costs thirty times what starting a command does, so each is used again."""

import socket
import subprocess
import sys
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from tidegate.adapters.rq import keeper
from tidegate.adapters.rq.keeper.channel import Channel
from tidegate.adapters.rq.keeper.process_tree import kill_descendants

_KEEP_IDLE_S = 60
_SEND_TIMEOUT_S = 2


class Keeper:
    def __init__(self) -> None:
        ours, its = socket.socketpair()
        ours.settimeout(_SEND_TIMEOUT_S)  # A frozen keeper must not keep its worker from renewing a lease.
        with its:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", keeper.__name__],
                stdin=its.fileno(),
                start_new_session=True,
            )
        self.channel = Channel(ours)
        self.reader_thread = ThreadPoolExecutor(1)
        self.idle_since = 0.0


class Keepers:
    """Safe to share between threads. The keepers must be this process's only children."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pids: set[int] = set()
        self._idle: deque[Keeper] = deque()

    def take(self) -> Keeper:
        with self._lock:
            while self._idle:
                if (found := self._idle.pop()).process.poll() is None:
                    return found
                self._end(found)
            self._pids.add((made := Keeper()).process.pid)
            return made

    def give_back(self, idle: Keeper) -> None:
        idle.idle_since = time.monotonic()
        with self._lock:
            self._idle.append(idle)

    def destroy(self, failed: Keeper) -> None:
        """Returns once its command is gone too: what a dead keeper leaves becomes this process's child."""
        with self._lock:
            self._end(failed)
            kill_descendants(spared=self._pids)

    def retire_idle(self, after_s: float = _KEEP_IDLE_S) -> None:
        with self._lock:
            while self._idle and time.monotonic() - self._idle[0].idle_since >= after_s:
                self._end(self._idle.popleft())

    def _end(self, ending: Keeper) -> None:
        ending.process.kill()
        ending.process.wait()
        ending.channel.close()
        ending.reader_thread.shutdown(wait=False)
        self._pids.remove(ending.process.pid)
