"""One batch in the making: the events decided so far, each already folded into the state."""

from typing import Literal

import msgspec

from tidegate.engine.fold.evolve import evolve
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.protocol.events import Adopted, Event, Grown, Submitted
from tidegate.engine.protocol.records import Record
from tidegate.engine.state.nodes.domains import Place, Resources, add_to
from tidegate.engine.state.queues import Holder
from tidegate.engine.state.quota import Pair
from tidegate.engine.state.state import State

EVENT_BUDGET = 2500
BYTE_BUDGET = 4 * 1024 * 1024
"""A batch is full at this many events, or bytes of events and workload records, so that no commit holds Redis long."""

_EVENTS_AFTER_COMMANDS = 500
_BRIEF_EVENTS = 100
_SMALL_EVENT_BYTES = 1024
"""A record that is made of events no larger than this is not measured, since `EVENT_BUDGET` bounds those."""
_encode = msgspec.json.Encoder().encode

STEP_BUDGET = 50_000
"""The scheduler stops after this many steps, of a few microseconds each, so that commands never wait long for it."""

_STEPS_WHILE_PLACING, _ROOMS_TO_HAND_OVER = 2000, 128
"""Placing is slow, so a decision that has placed this much ends early, and adapters start that work meanwhile."""

QuotaChange = tuple[Literal["reserve", "add"], str, Pair, int]
"""For a ClusterQueue's key and a pair: an amount to take only if it is available, or one to add whatever its sign."""

PlaceChange = tuple[Literal["place", "shift"], str, Resources]
"""For the name of a leaf's room: amounts to take only if they are free, or ones to add whatever their sign."""


class Decision:
    def __init__(self, state: State, now: int, *, counts_bytes: bool = False) -> None:
        """A decision that is never written to Redis need not count bytes."""
        self.state = state
        self.now = state.now = max(now, state.base.at)
        """Time in the log never runs backwards, even if Redis's clock does."""
        self.heard_until = self.now
        """Every command that arrived by this time is handled. A timer that is due later waits for the rest."""
        self.unread: list[InboxEntry] = []
        """The commands for which the batch had no room."""
        self.events: list[Event] = []
        self.encoded_facts: list[bytes] = []
        """One for each event, if bytes are counted."""
        self.quota_changes: list[QuotaChange] = []
        self.place_changes: list[PlaceChange] = []
        self.payloads: dict[str, bytes] = {}
        self.steps = state.nodes.meter.steps = 0
        self.at_rest = False
        """Whether nothing more follows from the commands so far."""
        self.full = False
        self._counts_bytes = counts_bytes
        self._counted_records: set[str] = set()
        self._bytes_left = BYTE_BUDGET
        self._most_events = EVENT_BUDGET

    def end_commands(self, *, is_brief: bool) -> None:
        """Makes room for timers and admissions, so that a flood of commands cannot starve them."""
        is_brief = is_brief and len(self.events) < _BRIEF_EVENTS // 2
        self._most_events = _BRIEF_EVENTS if is_brief else max(EVENT_BUDGET, len(self.events) + _EVENTS_AFTER_COMMANDS)
        self._bytes_left, self.full = BYTE_BUDGET, False

    @property
    def all_steps(self) -> int:
        return self.steps + self.state.nodes.meter.steps

    @property
    def is_out_of_steps(self) -> bool:
        steps = self.all_steps
        return steps >= STEP_BUDGET or (
            steps >= _STEPS_WHILE_PLACING and len(self.place_changes) >= _ROOMS_TO_HAND_OVER
        )

    def emit(self, fact: Record, workload: str = "") -> None:
        state, events = self.state, self.events
        if self._counts_bytes:
            self.encoded_facts.append(data := _encode(fact))
            self._bytes_left -= len(data)
            record = state.workloads.get(workload)
            if len(data) > _SMALL_EVENT_BYTES or (
                record and (record.seq <= state.agenda.inherited_seq or record.uid in state.agenda.bulky)
            ):
                self._count_record(fact, workload, len(data))
        events.append(event := Event(self.now, state.base.seq + 1, workload, fact))
        if len(events) >= self._most_events or self._bytes_left <= 0:
            self.full = True
        before = state.holders.get(workload)
        evolve(state, event)
        after = state.holders.get(workload)
        if before and after:
            self._note_change(before, after, fact)
        elif before:
            for pair, amount in before.usage.items():
                self.quota_changes.append(("add", before.queue.key, pair, -amount))
            if before.place:
                self._note_move(before.place, None, fact)
        elif after:
            how: Literal["reserve", "add"] = "add" if type(fact) is Adopted else "reserve"
            for pair, amount in after.usage.items():
                self.quota_changes.append((how, after.queue.key, pair, amount))
            if after.place:
                self._note_move(None, after.place, fact)

    def _note_change(self, before: Holder, after: Holder, fact: Record) -> None:
        how: Literal["reserve", "add"] = "reserve" if type(fact) is Grown and not fact.is_adopted else "add"
        for pair in before.usage | after.usage if type(fact) is Grown else before.usage:
            if change := after.usage.get(pair, 0) - before.usage.get(pair, 0):
                self.quota_changes.append((how, before.queue.key, pair, change))
        if before.place is not after.place:
            self._note_move(before.place, after.place, fact)

    def _note_move(self, before: Place | None, after: Place | None, fact: Record) -> None:
        changes = {room.name: dict(amounts) for room, amounts in (after or {}).items()}
        for room, amounts in (before or {}).items():
            add_to(changes.setdefault(room.name, {}), amounts, -1)
        is_adopted = type(fact) is Adopted or (type(fact) is Grown and fact.is_adopted)
        how: Literal["place", "shift"] = "place" if after and not is_adopted else "shift"
        self.place_changes += ((how, name, amounts) for name, amounts in changes.items() if amounts)

    def _count_record(self, fact: Record, key: str, event_bytes: int) -> None:
        """Even a small event has its workload's whole record written again, once in the batch."""
        if not key:
            return
        record = fact if type(fact) is Submitted else self.state.workloads[key]
        if event_bytes > _SMALL_EVENT_BYTES:
            self.state.agenda.bulky.add(record.uid)
        if key not in self._counted_records:
            self._counted_records.add(key)
            self._bytes_left -= event_bytes if record is fact else len(_encode(record))
