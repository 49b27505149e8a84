"""Turns a decision into what `commit.lua` writes: quota operations, events, and the views that they changed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

import msgspec

from tidegate.engine.fold.decision import Decision, QuotaChange
from tidegate.engine.fold.statuses import status_of
from tidegate.engine.model.basics.quantity import CEILING
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import Inbox
from tidegate.engine.state.agenda import Touched
from tidegate.engine.state.nodes.domains import Resources
from tidegate.engine.state.queues import QuotaScope
from tidegate.engine.state.quota import Pair
from tidegate.engine.state.state import State

ViewChanges = dict[str, bytes | None]
"""None deletes a field."""

T = TypeVar("T")
_encode = msgspec.json.Encoder().encode


@dataclass
class Batch:
    expected_tail: str
    events: list[Event] = field(default_factory=list)
    quota: list[tuple[str, str, str | int]] = field(default_factory=list)
    """Operations (`limits`, `reserve` or `add`), each with a cell and a value."""
    views: dict[str, ViewChanges] = field(default_factory=dict)
    """By their attribute of `Keys`."""
    cursors: dict[Inbox, str] = field(default_factory=dict)
    at_rest: bool = False
    later_views: Callable[[], dict[str, ViewChanges]] | None = None
    encoded_facts: list[bytes] = field(default_factory=list)
    """The events' data, if the decision has encoded it already."""
    places: list[tuple[str, str, bytes]] = field(default_factory=list)
    """Operations (`capacity`, `place` or `shift`), each with a leaf and amounts in JSON."""

    def complete(self) -> None:
        if self.later_views:
            self.views, self.later_views = self.later_views(), None

    @property
    def is_empty(self) -> bool:
        return not (self.events or self.quota or self.places or self.later_views or any(self.views.values()))


def cell_name(scope_key: str, pair: Pair) -> str:
    return f"{scope_key}|{pair[0]}|{pair[1]}"


def quota_limits(state: State) -> dict[str, str]:
    """Every cell's limits, as the script reads them."""
    scopes = (*state.cohorts.values(), *state.queues.values())
    return {name: text for scope in scopes for name, text in _limits_of(scope).items()}


def _limits_of(scope: QuotaScope) -> dict[str, str]:
    limits = {}
    for pair, cell in scope.held.items():
        borrowing_limit = "-" if cell.borrowing_limit is None else cell.borrowing_limit
        parent = cell_name(scope.parent.key, pair) if scope.parent else "-"
        limits[cell_name(scope.key, pair)] = f"{cell.subtree} {cell.guaranteed} {borrowing_limit} {parent}"
    return limits


def capacity_at(state: State, leaf: str) -> Resources:
    """As the script reads it."""
    room = state.nodes.rooms.get(leaf)
    return {resource: min(amount, CEILING) for resource, amount in room.capacity.items() if amount > 0} if room else {}


class BatchWriter:
    """Serves one term of one leader. It remembers the limits that Redis has, to send only what differs."""

    def __init__(self, stored_limits: dict[str, str], tail: str) -> None:
        self._limits: dict[str, dict[str, str]] = {}
        """By the key of their ClusterQueue or cohort."""
        for name, text in stored_limits.items():
            self._limits.setdefault(name.partition("|")[0], {})[name] = text
        self._is_first = True
        self._tail = tail

    def batch(self, decision: Decision, *, views_later: bool = False) -> Batch:
        """With `views_later`, call `complete` on the batch, or commit it, before the state changes again."""

        def views() -> dict[str, ViewChanges]:
            changes = view_changes(state, touched)
            changes["payloads"].update(each for each in decision.payloads.items() if each[0] in state.payload_users)
            return changes

        state = decision.state
        touched, state.touched = state.touched, Touched()
        batch = Batch(self._tail, decision.events, at_rest=decision.at_rest, later_views=views)
        batch.encoded_facts = decision.encoded_facts
        if not views_later:
            batch.complete()
        if self._is_first:
            self._is_first = False
            touched.limits.update(
                self._limits, (each.key for each in (*state.cohorts.values(), *state.queues.values()))
            )
        if touched.limits:
            batch.quota += (("limits", *change) for change in self._changed_limits(state, touched.limits))
        batch.quota += _quota_operations(decision.quota_changes)
        if touched.capacity or decision.place_changes:
            batch.places += (("capacity", name, _encode(capacity_at(state, name))) for name in sorted(touched.capacity))
            batch.places += ((how, name, _encode(amounts)) for how, name, amounts in decision.place_changes)
        self._tail = state.tail
        return batch

    def _changed_limits(self, state: State, keys: set[str]) -> Iterator[tuple[str, str]]:
        """Parents come first and removals last, so that no step makes a cycle in Redis."""
        before = {name: text for key in sorted(keys) for name, text in self._limits.pop(key, {}).items()}
        scopes = [scope for key in keys if isinstance(scope := state.scope(key), QuotaScope)]
        for scope in sorted(scopes, key=lambda scope: (len(scope.ancestors()), scope.key)):
            limits = self._limits[scope.key] = _limits_of(scope)
            yield from ((name, text) for name, text in limits.items() if before.pop(name, None) != text)
        yield from ((name, "") for name in before)


def _quota_operations(changes: list[QuotaChange]) -> Iterator[tuple[str, str, int]]:
    """A queue's reservations in a row all fit if their sum does, so the script is given that."""
    for (how, queue), run in groupby(changes, key=itemgetter(0, 1)):
        sums: dict[Pair, int] = {}
        for _, _, pair, amount in run:
            sums[pair] = sums.get(pair, 0) + amount
        for pair, amount in sums.items():
            yield how, cell_name(queue, pair), amount


def view_changes(state: State, touched: Touched) -> dict[str, ViewChanges]:
    return {
        "workloads": _each(touched.workloads, state.workloads, _encode),
        "holders": _each(touched.holders, state.holders, lambda holder: holder.workload.executor.encode()),
        "aliases": _each(touched.aliases, state.aliases, str.encode),
        "arrays": _each(touched.arrays, state.arrays.named, _encode),
        "members": _each(touched.members, state.arrays.members, str.encode),
        "payloads": dict.fromkeys(digest for digest in touched.payloads if digest not in state.payload_users),
        "objects": _each(touched.objects, state.objects, _encode),
        "nodes": _each(touched.nodes, state.nodes.records, _encode),
        "statuses": _statuses(state, touched),
        "waiting": _each(touched.shapes, state.lines, lambda line: _encode(line.verdict) if line.verdict else None),
        "clusters": _each(touched.clusters, state.base.clusters, lambda synced: b"synced" if synced else b"syncing"),
    }


def _each(keys: Iterable[str], source: Mapping[str, T], encode: Callable[[T], bytes | None]) -> ViewChanges:
    return {key: encode(source[key]) if key in source else None for key in keys}


def _statuses(state: State, touched: Touched) -> ViewChanges:
    keys = {scope.key for scope in touched.queues}
    if state.configuration.fair_sharing:
        keys.update(
            cohort.key for scope in touched.queues if isinstance(scope, QuotaScope) for cohort in scope.ancestors()
        )
    statuses: ViewChanges = dict.fromkeys(key for key in touched.objects if key not in state.objects)
    statuses.update((key, None) for key in touched.limits if state.scope(key) is None)  # Such as a Cohort in a cycle.
    for key in keys:
        if key in state.objects and (scope := state.scope(key)):
            statuses[key] = _encode(status_of(state, scope))
    return statuses
