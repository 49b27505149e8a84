"""The hashes that follow from the state alone, field by field, for `verify` to compare and `restore` to write."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import msgspec

from tidegate.engine.state.agenda import Touched
from tidegate.engine.state.nodes.domains import Resources
from tidegate.engine.state.state import State
from tidegate.engine.store.commit.batch import ViewChanges, capacity_at, cell_name, quota_limits, view_changes


class Derived(NamedTuple):
    fields: Callable[[State], Collection[str]]
    values: Callable[[State, list[str]], ViewChanges]
    """A field that should not be there is left out, or None."""


def _view(name: str, fields: Callable[[State], Collection[str]]) -> Derived:
    """Encoded by the code that commits it."""

    def values(state: State, wanted: list[str]) -> ViewChanges:
        touched = Touched()
        if name == "statuses":
            touched.queues = {scope for key in wanted if (scope := state.scope(key))}
        else:
            setattr(touched, name, set(wanted))
        return view_changes(state, touched)[name]

    return Derived(fields, values)


def _whole(contents: Callable[[State], dict[str, str]]) -> Derived:
    def values(state: State, wanted: list[str]) -> ViewChanges:
        found = contents(state)
        return {field: found[field].encode() for field in wanted if field in found}

    return Derived(contents, values)


def _usage(state: State) -> dict[str, str]:
    scopes = (*state.cohorts.values(), *state.queues.values())
    return {
        cell_name(scope.key, pair): str(cell.used) for scope in scopes for pair, cell in scope.held.items() if cell.used
    }


def _by_leaf(amounts_at: Callable[[State, str], Resources]) -> Derived:
    def values(state: State, wanted: list[str]) -> ViewChanges:
        return {leaf: msgspec.json.encode(amounts) for leaf in wanted if (amounts := amounts_at(state, leaf))}

    return Derived(lambda state: state.nodes.rooms, values)


def _placed_at(state: State, leaf: str) -> Resources:
    return state.nodes.rooms[leaf].held if leaf in state.nodes.rooms else {}


DERIVED = {
    "usage": _whole(_usage),
    "quota": _whole(quota_limits),
    "capacity": _by_leaf(capacity_at),
    "placed": _by_leaf(_placed_at),
    "nodes": _view("nodes", lambda state: state.nodes.records),
    "workloads": _view("workloads", lambda state: state.workloads),
    "holders": _view("holders", lambda state: state.holders),
    "aliases": _view("aliases", lambda state: state.aliases),
    "arrays": _view("arrays", lambda state: state.arrays.named),
    "members": _view("members", lambda state: state.arrays.members),
    "objects": _view("objects", lambda state: state.objects),
    "statuses": _view("statuses", lambda state: state.objects),
    "clusters": _view("clusters", lambda state: state.base.clusters),
}
"""By their attribute of `Keys`. Not among them: `payloads`, which the log only names, and the leader's `waiting`."""
