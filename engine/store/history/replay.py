"""The past: a state from which to start and the events since, from Redis and, further back, from an archive."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.state.state import State
from tidegate.engine.store.history.archive import Archive, Position, Span, span_after
from tidegate.engine.store.history.encoding import load_snapshot
from tidegate.engine.store.history.replica import NO_START
from tidegate.engine.store.log import START, decode_event
from tidegate.engine.store.redis.connection import StoreError, id_order
from tidegate.engine.store.snapshots import ORIGIN, Snapshot
from tidegate.engine.store.store import Store


class TooEarlyError(StoreError):
    """The events of that time were trimmed, and no archive at hand has them."""


class Replay(NamedTuple):
    state: State
    events: Iterator[Event]
    """Not yet folded into the state."""


class History:
    def __init__(self, store: Store, archive: Path | None = None) -> None:
        """With no `archive`, the folder to which the leader writes is used if it is on this machine."""
        if archive and not archive.is_dir():
            raise StoreError(f"{archive} is not a folder")
        store.check_format()
        self._store = store
        if not archive and (configured := store.connection.hget(store.keys.head, "archive")):
            archive = Path(configured.decode())
        self._archive = Archive(archive) if archive else None

    def oldest_ms(self) -> int:
        """The earliest time from which every event up to the present is at hand."""
        return self._oldest(self._starts()).at

    def replay(self, at_ms: int | None = None) -> Replay:
        """The last saved state at or before a time, by default `oldest_ms`, and the events from there up to now."""
        starts = self._starts()
        start = self._oldest(starts)
        if at_ms is not None:
            first = min(starts)
            if at_ms < first.at and first.seq:
                raise TooEarlyError(
                    f"the record goes back only to {timestamp(first.at + 999)}. To keep more, raise "
                    "tidegate.retention.events or set tidegate.retention.archive"
                )
            start = max((each for each in starts if each.at <= at_ms), default=first)
        end = Position(*id_order(self._store.log.tail()))
        if snapshot := starts[start]:
            return Replay(load_snapshot(self._store.snapshots, snapshot), self._events(start, end))
        assert self._archive
        return Replay(self._archive.state(start), self._events(start, end))

    def _starts(self) -> dict[Position, Snapshot | None]:
        """None for one that is in the archive."""
        starts: dict[Position, Snapshot | None] = dict.fromkeys(self._archive.starts() if self._archive else ())
        usable = self._store.snapshots.usable()
        if not usable:
            raise StoreError(NO_START)
        for snapshot in usable:
            starts[Position(self._began_ms() if snapshot == ORIGIN else snapshot.at, snapshot.seq)] = snapshot
        return starts

    def _began_ms(self) -> int:
        first = self._store.log.entries(START, count=1)
        return id_order(first[0][0].decode())[0] if first else self._store.now_ms()

    def _spans(self) -> list[Span]:
        return self._archive.spans() if self._archive else []

    def _oldest(self, starts: dict[Position, Snapshot | None]) -> Position:
        """Walks back from Redis's oldest snapshot, for as long as the archive has no gap."""
        reached = min(start for start, snapshot in starts.items() if snapshot)
        for span in sorted(self._spans(), key=lambda span: span.last, reverse=True):
            if span.first.seq <= reached.seq <= span.last.seq and span.first.at <= reached.at:
                reached = Position(span.first.at, span.first.seq - 1)
                if not reached.seq:
                    return reached
        known = (start for start in starts if start.seq == reached.seq and start.at <= reached.at)
        return max(known, default=None) or min(start for start in starts if start >= reached)

    def _events(self, position: Position, end: Position) -> Iterator[Event]:
        spans: list[Span] = []
        while position < end:
            before = position
            at, seq = position
            for event in self._next_events(position, spans):
                if event.seq == seq + 1 and (at, seq) < end:
                    at, seq = event.at, event.seq
                    yield event
            position = Position(at, seq)
            if position == before:
                raise StoreError(f"the events after {timestamp(position.at)} are no longer in the log or an archive")

    def _next_events(self, position: Position, spans: list[Span]) -> Iterator[Event]:
        # Looked for anew only when the log cannot serve, because the leader may have archived more meanwhile.
        if position.seq == 0 or not (span := span_after(spans, position)):
            tail = f"{position.at}-{position.seq}" if position.seq else START
            entries = self._store.log.continuation(tail)
            if entries and (position.seq or position.at >= id_order(entries[0][0].decode())[0]):
                return map(decode_event, entries)
            spans[:] = self._spans()
            span = span_after(spans, position)
        return self._archive.events(span) if self._archive and span else iter(())
