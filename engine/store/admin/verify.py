"""Refolds the log and compares the result with the snapshots, usage and views that Redis holds.

It is safe while a leader commits: each page is read with the ID of the last event, and compared with the state as of
exactly that event.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec

from tidegate.engine.fold.evolve import fold
from tidegate.engine.state.agenda import Agenda, Touched
from tidegate.engine.state.state import State
from tidegate.engine.store.commit.derived import DERIVED
from tidegate.engine.store.history.encoding import load_snapshot
from tidegate.engine.store.history.replica import NO_START
from tidegate.engine.store.log import PAGE, decode_event, seq_of
from tidegate.engine.store.redis.connection import StoreError, load_script
from tidegate.engine.store.snapshots import DamagedError, Snapshot
from tidegate.engine.store.store import Store

MAX_DIFFERENCES = 100
_FIELDS_PER_READ = 1000
_SHOWN_CHARACTERS = 200


class Difference(msgspec.Struct, frozen=True):
    key: str
    """After the instance's prefix."""
    field: str
    stored: str | None
    expected: str | None


class Verification(msgspec.Struct, rename="camel"):
    events: int
    workloads: int
    last_event: str
    differences: list[Difference]
    """The first `MAX_DIFFERENCES`."""


def verify(store: Store) -> Verification:
    store.check_format()
    usable = store.snapshots.usable()
    if not usable:
        raise StoreError(NO_START)
    checker = _Checker(store, load_snapshot(store.snapshots, usable[0]))
    differences = list(islice(checker.differences(usable[1:]), MAX_DIFFERENCES))
    state = checker.state
    return Verification(state.base.seq - usable[0].seq, len(state.workloads), state.tail, differences)


class _Checker:
    def __init__(self, store: Store, state: State) -> None:
        self._store = store
        self._peek = load_script(store.connection, "peek")
        self.state = state

    def differences(self, snapshots: list[Snapshot]) -> Iterator[Difference]:
        for snapshot in snapshots:
            self._fold_to(snapshot.id)
            yield from self._of_snapshot(snapshot)
        self._fold_to(self._store.log.tail())
        for name, derived in DERIVED.items():
            key = getattr(self._store.keys, name)
            fields = set(derived.fields(self.state))
            fields.update(field.decode(errors="replace") for field, _ in self._scan(key))
            for field, stored, expected in self._compared(name, fields):
                yield Difference(name, field, *_excerpts(stored, expected))
        for key, wanted in self._store.keys.by_payload_hash(self.state.payload_users).items():
            for references, values in self._pages(key, wanted):
                for reference, stored in zip(references, values, strict=True):
                    if stored is None and reference in self.state.payload_users:
                        yield Difference("payloads", reference, None, "what a workload is to run")

    def _scan(self, key: str) -> Iterator[tuple[bytes, bytes]]:
        yield from self._store.connection.hscan_iter(key, count=_FIELDS_PER_READ)

    def _compared(self, name: str, fields: Iterable[str]) -> Iterator[tuple[str, bytes | None, bytes | None]]:
        for page, values in self._pages(getattr(self._store.keys, name), fields):
            expected = DERIVED[name].values(self.state, page)
            for field, stored in zip(page, values, strict=True):
                if not _same(stored, expected.get(field)) and not _is_leftover(name, stored, expected.get(field)):
                    yield field, stored, expected.get(field)

    def _pages(self, key: str, fields: Iterable[str]) -> Iterator[tuple[list[str], list[bytes | None]]]:
        """Each comes with the state brought to the moment at which it was read."""
        listed = sorted(fields)
        for start in range(0, len(listed), _FIELDS_PER_READ):
            page = listed[start : start + _FIELDS_PER_READ]
            tail, values = self._peek(keys=[self._store.keys.head, key], args=page)
            self._fold_to(tail.decode())
            yield page, values

    def _fold_to(self, event_id: str) -> None:
        state = self.state
        while (remaining := seq_of(event_id) - state.base.seq) > 0:
            entries = self._store.log.continuation(state.tail, count=min(remaining, PAGE))
            if not entries:
                raise StoreError(f"the log does not go on from event {state.tail}. If it was just trimmed, try again")
            fold(map(decode_event, entries), state)
            state.agenda, state.touched = Agenda(), Touched()

    def _of_snapshot(self, snapshot: Snapshot) -> Iterator[Difference]:
        try:
            saved = load_snapshot(self._store.snapshots, snapshot)
        except DamagedError as error:
            if snapshot in self._store.snapshots.listed():  # or else the leader has dropped it meanwhile
                yield Difference("snapshots", snapshot.id, str(error), "a whole snapshot")
            return
        pairs: list[tuple[str, object, object]] = [("base", saved.base, self.state.base)]
        ours, theirs = self.state.nodes.records, saved.nodes.records
        differing = (name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name))
        pairs += ((f"Node/{name}", theirs.get(name), ours.get(name)) for name in differing)
        for key in saved.workloads.keys() | self.state.workloads.keys():
            if saved.workloads.get(key) != self.state.workloads.get(key):
                pairs.append((key, saved.workloads.get(key), self.state.workloads.get(key)))
        for part, *records in pairs:
            stored, expected = (msgspec.json.encode(record) for record in records)
            if not _same(stored, expected):
                yield Difference("snapshots", f"{snapshot.id} {part}", *_excerpts(stored, expected))


def _is_leftover(name: str, stored: bytes | None, expected: bytes | None) -> bool:
    """A cell with no quota outlives its usage until its tree is next rebuilt, which differs between readers."""
    return name == "quota" and None in (stored, expected) and (stored or expected or b"").startswith(b"0 0 - ")


def _same(stored: bytes | None, expected: bytes | None) -> bool:
    """The order of an object's members does not count."""
    if stored == expected or stored is None or expected is None:
        return stored == expected
    try:
        return bool(msgspec.json.decode(stored) == msgspec.json.decode(expected))
    except ValueError:
        return False


def _excerpts(stored: bytes | None, expected: bytes | None) -> tuple[str | None, str | None]:
    """From a little before where they part."""
    parting = next((at for at, (a, b) in enumerate(zip(stored or b"", expected or b"", strict=False)) if a != b), 0)
    start = max(0, parting - _SHOWN_CHARACTERS // 4)

    def excerpt(value: bytes | None) -> str | None:
        return value[start : start + _SHOWN_CHARACTERS].decode(errors="replace") if value is not None else None

    return excerpt(stored), excerpt(expected)
