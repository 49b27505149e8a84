"""Reading the event log."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import msgspec
import redis

from tidegate.engine.protocol.events import FACTS, Event
from tidegate.engine.store.redis.connection import Connection, StoreError, id_order
from tidegate.engine.store.redis.keys import Keys

START = "0-0"
PAGE = 2000
PAGE_BYTES = 8 * 1024 * 1024
"""A page of the log ends at this many events, or once it has this many bytes."""
_EVENTS_PER_STEP = 250

Entry = tuple[bytes, dict[bytes, bytes]]


@cache
def _decoder(fact_type: bytes) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(FACTS[fact_type.decode()])


def decode_event(entry: Entry) -> Event:
    entry_id, fields = entry
    try:
        fact = _decoder(fields[b"type"]).decode(fields[b"data"])
    except (KeyError, msgspec.DecodeError) as error:
        raise StoreError(f"event {entry_id.decode()} is not one that this release can read: {error}") from None
    at, seq = entry_id.split(b"-")
    return Event(int(at), int(seq), fields.get(b"workload", b"").decode(), fact)


def seq_of(event_id: str) -> int:
    return id_order(event_id)[1]


def is_full(page: list[Entry]) -> bool:
    """Whether more may follow it."""
    return len(page) >= PAGE or sum(_sizes(page)) >= PAGE_BYTES


def _sizes(entries: list[Entry]) -> list[int]:
    return [len(fields.get(b"data", b"")) for _, fields in entries]


class _GapError(Exception):
    pass


class Log:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._redis = connection
        self._key = keys.log
        self._head = keys.head
        self._last_given: dict[str, str] = {}
        """For each consumer group, the last event that this process was given."""
        self._events_per_page = 32

    def tail(self) -> str:
        """The ID of the last event."""
        last = self._redis.xrevrange(self._key, count=1)
        return str(last[0][0].decode()) if last else START

    def first_seq(self) -> int | None:
        """The number of the oldest event that is kept, 1 for a new log, and None for one that was deleted."""
        had_events = self._redis.hexists(self._head, "tail")
        first = self._redis.xrange(self._key, count=1)
        return seq_of(first[0][0].decode()) if first else None if had_events else 1

    def continuation(self, tail: str, *, block_ms: int | None = None, count: int = PAGE) -> list[Entry] | None:
        """The entries that follow `tail` without a gap. None if it was trimmed, or is not of this log at all."""

        def step(after: str, most: int) -> list[Entry]:
            pipe = self._redis.pipeline(transaction=False)
            pipe.xread({self._key: after}, count=most, block=block_ms if after == tail else None)
            pipe.xrange(self._key, after, after)
            reply, found = pipe.execute()
            entries: list[Entry] = reply[0][1] if reply else []
            has_gap = entries and seq_of(entries[-1][0].decode()) != seq_of(after) + len(entries)
            if has_gap or not (found or after == START):
                raise _GapError
            return entries

        try:
            return self._page(step, tail, count)
        except _GapError:
            return None

    def entries(self, after: str, *, block_ms: int | None = None, count: int = PAGE) -> list[Entry]:
        """Like `read`, for a reader that decodes only some."""

        def step(last: str, most: int) -> list[Entry]:
            reply = self._redis.xread({self._key: last}, count=most, block=block_ms if last == after else None)
            return list(reply[0][1]) if reply else []

        return self._page(step, after, count)

    def entries_before(self, event_id: str) -> list[Entry]:
        """A page, newest first."""
        return self._page(lambda last, most: self._redis.xrevrange(self._key, f"({last}", count=most), event_id, PAGE)

    def _page(self, step: Callable[[str, int], list[Entry]], last: str, count: int) -> list[Entry]:
        """Redis limits a reply only by its number of entries, so a page is read in steps that follow their size."""
        page: list[Entry] = []
        page_bytes = 0
        while len(page) < count and page_bytes < PAGE_BYTES:
            most = min(count - len(page), self._events_per_page, _EVENTS_PER_STEP)
            page += (entries := step(last, most))
            page_bytes += self._measure(entries)
            if len(entries) < most:
                break
            last = entries[-1][0].decode()
        return page

    def _measure(self, entries: list[Entry]) -> int:
        """Returns their bytes, and expects the next to be like the largest of them."""
        if sizes := _sizes(entries):
            self._events_per_page = min(PAGE, 4 * self._events_per_page, 1 + PAGE_BYTES // max(1, *sizes))
        return sum(sizes)

    def read(self, after: str, *, block_ms: int | None = None, count: int = PAGE) -> list[Event]:
        """The next events, waiting up to `block_ms` (under the socket's timeout) for the first."""
        return [decode_event(entry) for entry in self.entries(after, block_ms=block_ms, count=count)]

    def scan(self, after: str = START) -> Iterator[Event]:
        """Every event that is kept after the given one."""
        while events := self.read(after):
            yield from events
            after = events[-1].id

    def changed_workloads(self, group: str, block_ms: int, *, is_alone: bool = False) -> set[str] | None:
        """The workloads of the next events that no other worker of the group has been given.

        None means that anything may have changed: this is the first call, or the log was trimmed past this worker,
        went backwards or was replaced. Nothing is acknowledged, so a dead worker leaves nothing behind.
        A worker that `is_alone` also gets None if another, such as a former leader, was given any event.
        """
        last = self._last_given.pop(group, None)
        if last is None:
            self._create_group(group)
            self._last_given[group] = self.tail()
            return None
        pipe = self._redis.pipeline(transaction=False)
        pipe.xreadgroup(group, group, {self._key: ">"}, count=self._events_per_page, block=block_ms, noack=True)
        pipe.xrange(self._key, last, last)
        pipe.hget(self._head, "tail")
        try:
            reply, found, tail = pipe.execute()
        except redis.ResponseError as error:
            if not re.search("NOGROUP|UNBLOCKED|requires the key to exist", str(error)):
                raise
            return self.changed_workloads(group, block_ms)
        entries = reply[0][1] if reply else []
        self._measure(entries)
        if not (found or (last == START and self.first_seq() == 1)):
            return self.changed_workloads(group, block_ms)
        if is_alone and tail:
            last_skipped = seq_of(entries[0][0].decode()) - 1 if entries else seq_of(tail.decode())
            if last_skipped > seq_of(last):
                return self.changed_workloads(group, block_ms)
        self._last_given[group] = entries[-1][0].decode() if entries else last
        return {fields[b"workload"].decode() for _, fields in entries if b"workload" in fields}

    def _create_group(self, group: str) -> None:
        # Asked first, because a full Redis refuses to create even a group that exists.
        if self._redis.exists(self._key) and any(
            each["name"] == group.encode() for each in self._redis.xinfo_groups(self._key)
        ):
            return
        try:
            self._redis.xgroup_create(self._key, group, id="$", mkstream=True)
        except redis.ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise
