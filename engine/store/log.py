"""Reading the event log."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
import redis

from tidegate.engine.protocol.events import FACTS, Event
from tidegate.engine.store.redis.connection import Connection, StoreError, id_order
from tidegate.engine.store.redis.keys import Keys

START = "0-0"
PAGE = 2000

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


class Log:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._redis = connection
        self._key = keys.log
        self._head = keys.head
        self._last_given: dict[str, str] = {}
        """For each consumer group, the last event that this process was given."""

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
        pipe = self._redis.pipeline(transaction=False)
        pipe.xread({self._key: tail}, count=count, block=block_ms)
        pipe.xrange(self._key, tail, tail)
        reply, found = pipe.execute()
        entries = list(reply[0][1]) if reply else []
        if entries and seq_of(entries[-1][0].decode()) != seq_of(tail) + len(entries):
            return None
        return entries if found or tail == START else None

    def entries(self, after: str, *, block_ms: int | None = None, count: int = PAGE) -> list[Entry]:
        """Like `read`, for a reader that decodes only some."""
        reply = self._redis.xread({self._key: after}, count=count, block=block_ms)
        return list(reply[0][1]) if reply else []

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
        pipe.xreadgroup(group, group, {self._key: ">"}, count=PAGE, block=block_ms, noack=True)
        pipe.xrange(self._key, last, last)
        pipe.hget(self._head, "tail")
        try:
            reply, found, tail = pipe.execute()
        except redis.ResponseError as error:
            if not re.search("NOGROUP|UNBLOCKED|requires the key to exist", str(error)):
                raise
            return self.changed_workloads(group, block_ms)
        entries = reply[0][1] if reply else []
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
