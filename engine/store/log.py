"""Reading the event log."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
import redis

from tidegate.engine.events import FACTS, Event
from tidegate.engine.store.connection import Connection, StoreError, id_order
from tidegate.engine.store.keys import Keys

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
    at, seq = id_order(entry_id.decode())
    return Event(at, seq, fields.get(b"workload", b"").decode(), fact)


class Log:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._redis = connection
        self._key = keys.log

    def tail(self) -> str:
        """The ID of the last event."""
        last = self._redis.xrevrange(self._key, count=1)
        return str(last[0][0].decode()) if last else START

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

    def changed_workloads(self, group: str, block_ms: int) -> set[str] | None:
        """The workloads of the next events that no other worker of the group has been given.

        None means that the group is new, so anything may have changed. Nothing is acknowledged: workers make up for
        what they miss by resynchronising, so a dead one leaves nothing behind.
        """
        try:
            reply = self._redis.xreadgroup(group, group, {self._key: ">"}, count=PAGE, block=block_ms, noack=True)
        except redis.ResponseError as error:
            if not str(error).startswith(("NOGROUP", "UNBLOCKED")):
                raise
            self._create_group(group)
            return None
        return {fields[b"workload"].decode() for _, page in reply for _, fields in page if b"workload" in fields}

    def _create_group(self, group: str) -> None:
        try:
            self._redis.xgroup_create(self._key, group, id="$", mkstream=True)
        except redis.ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise
