"""A folder of events that were trimmed from the log, with a state now and then from which to fold them.

`events_<first ID>_<last ID>.jsonl.gz` holds a header and then one event a line; `state_<ID>.jsonl.gz` is a snapshot.
"""

import gzip
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tidegate.engine.protocol.events import Event
from tidegate.engine.state.state import State
from tidegate.engine.store.history.encoding import (
    check_version,
    chunk_of,
    events_chunk,
    read_entry,
    read_state,
    reading,
)
from tidegate.engine.store.log import decode_event, seq_of
from tidegate.engine.store.redis.connection import StoreError, id_order
from tidegate.engine.store.redis.keys import FORMAT
from tidegate.engine.store.snapshots import ORIGIN, Snapshot
from tidegate.engine.store.store import Store

EVENTS_PER_STATE = 500_000
_EVENTS_PER_CHUNK = 500
_SUFFIX = ".jsonl.gz"
_ID = "[0-9]*-[0-9]*"


class Position(NamedTuple):
    at: int
    seq: int


class Span(NamedTuple):
    first: Position
    last: Position
    path: Path


def write_file(path: Path, chunks: Iterable[bytes], mode: int = 0o666) -> Iterator[None]:
    """Yields after each chunk. The file gets its name only once it is whole and on disk."""
    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with os.fdopen(descriptor, "wb") as file:
            for chunk in chunks:
                file.write(chunk)
                yield
            file.flush()
            os.fsync(descriptor)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def event_chunks(store: Store, after: str, last: str) -> Iterator[bytes]:
    while remaining := seq_of(last) - seq_of(after):
        entries = store.log.continuation(after, count=min(remaining, _EVENTS_PER_CHUNK))
        if not entries:
            raise StoreError(f"the events after {after} were trimmed while they were being read")
        yield events_chunk(entries)
        after = entries[-1][0].decode()


class Archive:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, store: Store, start: Snapshot, end: Snapshot) -> Iterator[None]:
        """Writes the events between two snapshots, yielding between small steps."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if start != ORIGIN and self._needs_state(Position(start.at, start.seq)):
            yield from write_file(self.folder / f"state_{start.id}{_SUFFIX}", store.snapshots.chunks(start))

        def chunks() -> Iterator[bytes]:
            yield chunk_of([{"format": FORMAT}])
            yield from event_chunks(store, start.id, end.id)

        first = store.log.entries(start.id, count=1)[0][0].decode()
        yield from write_file(self.folder / f"events_{first}_{end.id}{_SUFFIX}", chunks())

    def starts(self) -> list[Position]:
        """From where events can be folded, oldest first. Number 0 is the empty state before a log's first event."""
        states = [_positions(path)[0] for path in self.folder.glob(f"state_{_ID}{_SUFFIX}")]
        return sorted({*states, *(Position(span.first.at, 0) for span in self.spans() if span.first.seq == 1)})

    def spans(self) -> list[Span]:
        found = ((_positions(path), path) for path in self.folder.glob(f"events_{_ID}_{_ID}{_SUFFIX}"))
        return sorted(Span(first, last, path) for (first, last), path in found)

    def state(self, start: Position) -> State:
        if not start.seq:
            return State()
        path = self.folder / f"state_{start.at}-{start.seq}{_SUFFIX}"
        with gzip.open(path) as lines:
            return read_state(lines, str(path))

    def events(self, span: Span) -> Iterator[Event]:
        with reading(str(span.path)), gzip.open(span.path) as lines:
            check_version(next(lines, b""), str(span.path))
            for line in lines:
                yield decode_event(read_entry(line))

    def _needs_state(self, start: Position) -> bool:
        if all(span.last != start for span in self.spans()):
            return True
        return start.seq - max(self.starts(), default=Position(0, 0)).seq >= EVENTS_PER_STATE


def span_after(spans: Iterable[Span], position: Position) -> Span | None:
    """The first file that has the next event. Times tell apart the logs of a Redis that was emptied in between."""
    following = (span for span in spans if span.first.seq <= position.seq + 1 <= span.last.seq)
    return next((span for span in following if span.last.at >= position.at), None)


def _positions(path: Path) -> list[Position]:
    return [Position(*id_order(part)) for part in path.name.removesuffix(_SUFFIX).split("_")[1:]]
