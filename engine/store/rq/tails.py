"""Storing what attempts print and return, and freeing it again. `output.py` reads it.

Tails share one budget. Results are outside it, as losing one loses work. Both go with their workload.
"""

import contextlib
from collections.abc import Collection, Sequence

import redis

from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.task import run_id
from tidegate.engine.store.redis.connection import load_script
from tidegate.engine.store.rq.output import MAX_OUTPUT_BYTES, Outputs
from tidegate.engine.store.store import Store

_MOST_OF_MAXMEMORY = 1 / 8
_CHUNK_BYTES = 8000  # With its header, it fills one of the allocator's 8 KiB blocks.
_CHUNKS_PER_CALL = 32
_ENTRIES_PER_CALL = 200


def _index_keys(store: Store) -> list[str]:
    """As `tail_index.lua` describes them."""
    return [f"{store.keys.prefix}rq:tails:{name}" for name in ("names", "sizes", "ages", "totals")]


class Tails:
    """A worker's side."""

    def __init__(self, store: Store, ttl_s: int, budget_bytes: int) -> None:
        self._store, self._ttl_s = store, ttl_s
        self._most_bytes = self._budget_bytes = budget_bytes
        self._index = _index_keys(store)
        self._append = load_script(store.connection, "rq/tail_append")

    def fit_budget_to(self, maxmemory_bytes: int) -> None:
        """0 means that Redis has no limit."""
        self._budget_bytes = min(self._most_bytes, int(maxmemory_bytes * _MOST_OF_MAXMEMORY) or self._most_bytes)

    def append(self, workload: Workload, data: bytes, end: int, rank: int = 0) -> None:
        """Store the bytes of its present attempt that end at offset `end`. A Redis that is full drops them."""
        key = Outputs(self._store, workload.login).key(_present_run(workload, rank))
        head = f"{workload.key} {key}", self._ttl_s, self._budget_bytes, max(0, end - MAX_OUTPUT_BYTES + 1)
        chunks: list[int | bytes] = []
        for start in range(0, len(data), _CHUNK_BYTES):
            chunk = data[start : start + _CHUNK_BYTES]
            chunks += end - len(data) + start + len(chunk), chunk
        with contextlib.suppress(redis.exceptions.OutOfMemoryError):
            for start in range(0, max(1, len(chunks)), 2 * _CHUNKS_PER_CALL):
                self._append(keys=[*self._index, key], args=[*head, *chunks[start : start + 2 * _CHUNKS_PER_CALL]])

    def save_result(self, workload: Workload, result: bytes) -> bool:
        """False if Redis has no room for it."""
        key = Outputs(self._store, workload.login).result_key(_present_run(workload))
        pipe = self._store.connection.pipeline(transaction=False)
        try:
            pipe.set(key, result, ex=self._ttl_s).zadd(self._index[0], {f"{workload.key} {key}": 0}).execute()
        except redis.exceptions.OutOfMemoryError:
            return False
        return True


class TailSweeper:
    """The adapter's side: it frees what belongs to no workload any more."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._index = _index_keys(store)
        self._free = load_script(store.connection, "rq/tail_free")
        self._swept_to = "-"

    def check(self, workload_keys: Collection[str]) -> None:
        """For workloads that may have been deleted, or replaced by another of their name."""
        pipe = self._store.connection.pipeline(transaction=False)
        for key in workload_keys:
            pipe.zrangebylex(self._index[0], f"[{key} ", f"({key}!")
        entries = [entry.decode() for found in pipe.execute() for entry in found]
        for start in range(0, len(entries), _ENTRIES_PER_CALL):
            self._free_unused(entries[start : start + _ENTRIES_PER_CALL])

    def sweep(self) -> None:
        """One step of an endless round, which finds what has expired and what `check` was not told of."""
        page = self._store.connection.zrangebylex(self._index[0], self._swept_to, "+", 0, _ENTRIES_PER_CALL)
        self._free_unused([entry.decode() for entry in page])
        self._swept_to = f"({page[-1].decode()}" if len(page) == _ENTRIES_PER_CALL else "-"

    def _free_unused(self, entries: Sequence[str]) -> None:
        pairs = [entry.split(" ", 1) for entry in entries]
        workloads = self._store.views.workloads([workload_key for workload_key, _ in pairs])
        pipe = self._store.connection.pipeline(transaction=False)
        for _, key in pairs:
            pipe.exists(key)
        unused = [
            entry
            for entry, (workload_key, key), exists in zip(entries, pairs, pipe.execute(), strict=True)
            if not (exists and _is_of(workloads.get(workload_key), key))
        ]
        if unused:
            self._free(keys=self._index, args=unused)


def _present_run(workload: Workload, rank: int = 0) -> str:
    return run_id(workload.key, workload.uid, workload.attempt, rank)


def _is_of(workload: Workload | None, key: str) -> bool:
    """Of any attempt or rank."""
    return bool(workload and key.rpartition(":")[2].startswith(_present_run(workload).partition("-")[0]))
