"""How full Redis is. New workloads are refused well before `maxmemory`, so that the rest can still be finished."""

from typing import NamedTuple

import redis

from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.store.store import Store

CROWDED = 0.85
"""The share of `maxmemory` from which no new workload is taken."""
_TIGHT = 0.7
"""The share from which the log and the inboxes keep no more than they must."""

_CHECK_EVERY_MS = 250
_CHECK_EVERY_BYTES = 64 * 1024
_CHECK_WITHOUT_LIMIT_BYTES = 2 * 1024 * 1024
_BYTES_PER_COMMAND = 500
"""What a command adds to the log and the views, beyond its own size."""


class Memory(NamedTuple):
    used_bytes: int
    max_bytes: int
    """0 for no limit."""

    @property
    def is_crowded(self) -> bool:
        return 0 < self.max_bytes * CROWDED <= self.used_bytes


def memory_of(store: Store) -> Memory | None:
    """None if the server does not tell, as the embedded one does not."""
    try:
        info = store.connection.info("memory")
    except redis.ResponseError:
        return None
    return Memory(info["used_memory"] - info.get("mem_not_counted_for_evict", 0), info.get("maxmemory", 0))


class Gauge:
    """Asks Redis only as often as the answer can have changed by much."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._checked_at = self._added_bytes = 0
        self._check_after_bytes = _CHECK_EVERY_BYTES
        self.is_crowded = self.is_tight = False
        self.max_bytes = 0

    def update(self, entries: list[InboxEntry], now: int) -> None:
        self._added_bytes += sum(len(each.data) for each in entries) + _BYTES_PER_COMMAND * len(entries)
        is_stale = self._added_bytes >= self._check_after_bytes or abs(now - self._checked_at) >= _CHECK_EVERY_MS
        # Before rejecting a workload, ask again: memory may have come free.
        if is_stale or (self.is_crowded and entries):
            memory = memory_of(self._store)
            self.is_crowded = memory is not None and memory.is_crowded
            self._checked_at, self._added_bytes = now, 0
            self.max_bytes = memory.max_bytes if memory else 0
            self.is_tight = memory is not None and 0 < memory.max_bytes * _TIGHT <= memory.used_bytes
            self._check_after_bytes = _CHECK_EVERY_BYTES if self.max_bytes else _CHECK_WITHOUT_LIMIT_BYTES
