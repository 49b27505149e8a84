"""Hands out a machine's GPUs, each to one command at a time.

A GPU is held by binding a socket in Linux's abstract namespace. The command inherits it, so the kernel keeps the GPU
taken for as long as the command lives, whatever becomes of its worker. Unlike a lock file, it needs no folder that
every user may write, and no cleaner of /tmp can remove it.
"""

import errno
import hashlib
import socket
import threading
from collections.abc import Sequence

from tidegate.adapters.rq.machine.gpus import Gpu

Taken = dict[Gpu, socket.socket]


class Devices:
    """Safe to share between threads. GPUs that NVML does not know are told apart by `scope` and their number."""

    def __init__(self, gpus: Sequence[Gpu], scope: str) -> None:
        self._gpus, self._scope = gpus, scope
        self._lock = threading.Lock()
        self._ours: set[Gpu] = set()

    def take(self, count: int) -> Taken | None:
        """That many, or none."""
        with self._lock:
            taken = self._bind_free(count)
            if len(taken) < count:
                _close(taken)
                return None
            self._ours.update(taken)
            return taken

    def give_back(self, taken: Taken) -> None:
        with self._lock:
            _close(taken)
            self._ours.difference_update(taken)

    def usable(self) -> int:
        """All but those that another worker, or what a killed one left running, has."""
        with self._lock:
            _close(free := self._bind_free(len(self._gpus)))
            return len(free) + len(self._ours)

    def _bind_free(self, most: int) -> Taken:
        taken: Taken = {}
        for gpu in self._gpus:
            if len(taken) < most and gpu not in self._ours and (lock := self._bind(gpu)):
                taken[gpu] = lock
        return taken

    def _bind(self, gpu: Gpu) -> socket.socket | None:
        # A socket's name has at most 107 bytes.
        name = gpu.uuid or hashlib.sha256(f"{self._scope}/{gpu.visible_as}".encode()).hexdigest()
        lock = socket.socket(socket.AF_UNIX)
        try:
            lock.bind(f"\0tidegate/{name}")
        except OSError as error:
            lock.close()
            if error.errno != errno.EADDRINUSE:
                raise
            return None
        return lock


def _close(taken: Taken) -> None:
    for lock in taken.values():
        lock.close()
