"""One instance in one file, taken while it runs, and put back into an empty one.

The file is gzipped JSON lines: a header with the logins, the unread commands, the oldest snapshot,
the events since, the payloads, and `null` to mark the end. Usage and views are not in it,
as they follow from the rest.
"""

import gzip
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

import msgspec

from tidegate.engine.fold.evolve import fold
from tidegate.engine.protocol.commands import MAX_COMMAND_BYTES
from tidegate.engine.protocol.records import Inbox
from tidegate.engine.protocol.users import Login, user_inbox
from tidegate.engine.state.state import State
from tidegate.engine.store.commit.derived import DERIVED
from tidegate.engine.store.commit.writer import INBOXES
from tidegate.engine.store.history.archive import event_chunks, write_file
from tidegate.engine.store.history.encoding import (
    check_version,
    chunk_of,
    events_chunk,
    read_entry,
    read_state,
    reading,
    state_chunks,
)
from tidegate.engine.store.history.replica import NO_START
from tidegate.engine.store.log import START, Entry, decode_event, seq_of
from tidegate.engine.store.redis.connection import StoreError, id_order
from tidegate.engine.store.redis.keys import FORMAT
from tidegate.engine.store.snapshots import ORIGIN, DamagedError
from tidegate.engine.store.store import Store

T = TypeVar("T")

_PAGE = 500


class Summary(NamedTuple):
    last_event: str
    events: int
    commands: int


class _Header(msgspec.Struct, rename="camel"):
    format: int
    last_event: str
    cursors: dict[Inbox, str]
    commands: int
    logins: list[Login] = []


class _Command(msgspec.Struct):
    inbox: Inbox
    id: str
    op: bytes
    data: bytes


class _Payload(msgspec.Struct):
    digest: str
    payload: msgspec.Raw


def back_up(store: Store, destination: Path | BinaryIO) -> Summary:
    if isinstance(destination, Path) and destination.exists() and not destination.is_file():
        raise StoreError(f"{destination} is not a regular file; give - for standard output")
    store.check_format()
    redis, keys = store.connection, store.keys
    usable = store.snapshots.usable()
    if not usable:
        raise StoreError(NO_START)
    start = usable[0]
    # Payloads and commands may go while they are read, but only by a commit that the later head covers.
    payloads = dict(_payloads(store))
    waiting = [command for inbox, cursor in _head(store)[1].items() for command in _unread(store, inbox, cursor)]
    tail, cursors = _head(store)
    commands = [command for command in waiting if id_order(command.id) > id_order(cursors[command.inbox])]
    header = _Header(FORMAT, tail, cursors, len(commands), store.logins.all())
    payloads.update(_payloads(store))
    if tail == START and not commands:
        raise StoreError(f"there is nothing to back up: instance {store.instance} is empty")
    chunks = chain(
        map(chunk_of, _pages([header, *commands])),
        state_chunks(State()) if start == ORIGIN else store.snapshots.chunks(start),
        [events_chunk(redis.xrange(keys.log, start.id, start.id))],
        event_chunks(store, start.id, tail),
        map(chunk_of, _pages(_Payload(digest.decode(), msgspec.Raw(data)) for digest, data in payloads.items())),
        [chunk_of([None])],
    )
    if isinstance(destination, Path):
        for _ in write_file(destination, chunks, mode=0o600):  # payloads may hold secrets
            pass
    else:
        destination.writelines(chunks)
    return Summary(tail, seq_of(tail) - start.seq, len(commands))


def _head(store: Store) -> tuple[str, dict[Inbox, str]]:
    inboxes = [*INBOXES, *(user_inbox(login.name) for login in store.logins.all())]
    stored = store.connection.hmget(store.keys.head, "tail", *inboxes)
    tail, *cursors = (value.decode() if value else START for value in stored)
    return tail, dict(zip(inboxes, cursors, strict=True))


def _payloads(store: Store) -> Iterator[tuple[bytes, bytes]]:
    for login in ("", *(each.name for each in store.logins.all())):
        yield from store.connection.hscan_iter(store.keys.payloads_of(login), count=_PAGE)


def _unread(store: Store, inbox: Inbox, after: str) -> Iterator[_Command]:
    """Ends at the first page that is not full, so it ends even while commands keep coming."""
    while True:
        reply = store.connection.xread({store.keys.inbox(inbox): after}, count=_PAGE)
        entries = reply[0][1] if reply else []
        for entry_id, fields in entries:
            after = entry_id.decode()
            yield _Command(inbox, after, fields.get(b"op", b""), fields.get(b"data", b"")[: MAX_COMMAND_BYTES + 1])
        if len(entries) < _PAGE:
            return


class _Reader:
    """A backup's parts, which must be taken in their order."""

    def __init__(self, lines: Iterator[bytes], where: str) -> None:
        self._lines, self._where = lines, where
        first = next(lines, b"")
        check_version(first, where)
        self.header = msgspec.json.decode(first, type=_Header)
        self.commands = [msgspec.json.decode(line, type=_Command) for line in islice(lines, self.header.commands)]
        self.state = read_state(lines, where)

    def entries(self) -> Iterator[Entry]:
        """From the state's own last event on, by which readers find their place in the log."""
        for seq in range(max(1, self.state.base.seq), seq_of(self.header.last_event) + 1):
            entry = read_entry(next(self._lines, b""))
            if seq_of(entry[0].decode()) != seq:
                raise DamagedError(f"{self._where} is damaged: it lacks event number {seq}")
            yield entry

    def payloads(self) -> Iterator[_Payload]:
        while payload := msgspec.json.decode(next(self._lines, b""), type=_Payload | None):
            yield payload
        next(self._lines, None)  # has gzip check the last of the file


def restore(store: Store, path: Path) -> Summary:
    """The whole file is checked before anything is written, and no admitter leads until everything has been."""
    redis, keys = store.connection, store.keys
    _require_empty(store)
    with reading(f"the backup {path}"), gzip.open(path) as lines:
        backup = _Reader(lines, str(path))
        first_seq = backup.state.base.seq
        snapshot_id, snapshot = backup.state.tail, list(state_chunks(backup.state))
        state = fold((event for event in map(decode_event, backup.entries()) if event.seq > first_seq), backup.state)
        payloads = {
            each.digest: bytes(each.payload) for each in backup.payloads() if each.digest in state.payload_users
        }

    _require_empty(store)
    redis.hset(keys.head, "restoring", 1)
    logins = backup.header.logins
    own_keys = [key for each in logins for key in (keys.inbox(user_inbox(each.name)), keys.payloads_of(each.name))]
    redis.unlink(*keys.of_engine, *own_keys)
    if first_seq:
        _store_snapshot(store, snapshot_id, snapshot)
    with gzip.open(path) as lines:
        _append(store, keys.log, _Reader(lines, str(path)).entries())
    _store_derived(store, state)
    for key, references in keys.by_payload_hash(payloads).items():
        for page in _pages(references):
            redis.hset(key, mapping={reference: payloads[reference] for reference in page})
    if logins:
        store.logins.store(logins)
    _store_inboxes(store, backup.header.cursors, backup.commands)
    redis.hset(keys.head, mapping={"format": FORMAT, **({"tail": state.tail} if state.base.seq else {})})
    redis.hdel(keys.head, "restoring")
    return Summary(state.tail, state.base.seq - first_seq, len(backup.commands))


def _require_empty(store: Store) -> None:
    redis, keys = store.connection, store.keys
    if redis.hexists(keys.head, "restoring"):
        return
    # An adapter that is waiting has made an empty log.
    if store.leader() or redis.xlen(keys.log) or redis.exists(keys.head, *(set(keys.of_engine) - {keys.log})):
        raise StoreError(
            f"instance {store.instance} is in use or holds data, and a restore overwrites nothing. "
            "Use an empty Redis or another --instance, and start the admitters afterwards"
        )


def _store_snapshot(store: Store, name: str, chunks: list[bytes]) -> None:
    for number, chunk in enumerate(chunks):
        store.connection.hset(store.keys.chunks, f"{name}:{number}", chunk)
    store.connection.hset(store.keys.snapshots, name, len(chunks))


def _store_derived(store: Store, state: State) -> None:
    for name, derived in DERIVED.items():
        for fields in _pages(derived.fields(state)):
            if values := {field: value for field, value in derived.values(state, fields).items() if value is not None}:
                store.connection.hset(getattr(store.keys, name), mapping=values)


def _store_inboxes(store: Store, cursors: dict[Inbox, str], commands: list[_Command]) -> None:
    for inbox, cursor in cursors.items():
        # An entry at the cursor puts new ones after it, even if this Redis's clock is behind.
        entries: list[Entry] = [] if cursor == START else [(cursor.encode(), {b"op": b""})]
        entries += (
            (each.id.encode(), {b"op": each.op, b"data": each.data}) for each in commands if each.inbox == inbox
        )
        _append(store, store.keys.inbox(inbox), entries)
        store.connection.hset(store.keys.head, inbox, cursor)


def _append(store: Store, stream: str, entries: Iterable[Entry]) -> None:
    for page in _pages(entries):
        pipe = store.connection.pipeline(transaction=False)
        for entry_id, fields in page:
            pipe.xadd(stream, fields, id=entry_id)
        pipe.execute()


def _pages(values: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(values)
    while page := list(islice(remaining, _PAGE)):
        yield page
