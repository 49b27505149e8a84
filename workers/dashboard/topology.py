"""What the page is told about nodes: a node set's leaves, packed small enough to draw 10,000, and one node in full."""

from itertools import groupby
from typing import NamedTuple

from tidegate.engine.answers import words
from tidegate.engine.answers.node_use import Occupant, node_use, occupants_by_room
from tidegate.engine.answers.topology_use import topology_use
from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.state.nodes.domains import NodeSet, Room
from tidegate.engine.state.nodes.index import leaf_name
from tidegate.engine.state.state import State
from tidegate.workers.dashboard.paging import Json, NoSuchPageError, Search, Text, page_of

MOST_DRAWN = 20_000
MOST_GROUPS = 2000
MOST_NAMED = 1000
"""With more leaves than this, they are drawn without their names."""
_OCCUPANTS = 8

Path = tuple[str, ...]


class TopologySearch(Search, frozen=True):
    node_set: Text = ""
    within: Text = ""
    """The path of a domain, with slashes between."""
    resource: Text = ""
    workload: Text = ""


class _Leaf(NamedTuple):
    path: Path
    room: Room | None
    nodes: list[str]
    is_open: bool


def topology(state: State, search: TopologySearch) -> Json:
    sets = state.nodes.sets
    if not sets:
        return {"nodeSets": [], "nodeCount": len(state.nodes.records)}
    marked = _rooms_of(state, search.workload)
    likeliest = next((each.name for room in marked for each in room.leaves), min(sets))
    if (node_set := sets.get(search.node_set or likeliest)) is None:
        raise NoSuchPageError(f"No flavor with a topology, and no pool, is called {search.node_set}.")
    use, within = topology_use(node_set), tuple(search.within.split("/")) if search.within else ()
    resource = search.resource if search.resource in use.capacity else next(iter(use.capacity), "cpu")
    leaves = [each for each in _leaves(state, node_set) if each.path[: len(within)] == within]
    found = (
        [each for each in leaves if search.finds("/".join((*each.path, *each.nodes)).lower())] if search.q else leaves
    )
    listed = [each for each in found if each.room in marked] if marked else found
    return {
        "nodeSets": sorted(sets),
        "use": use,
        "levels": list(map(words.level, node_set.levels)),
        "resource": resource,
        "closed": sum(not each.is_open for each in leaves),
        "marked": sum(node_set in room.leaves for room in marked),
        **_drawing(state, found, resource, marked),
        "leaves": page_of(listed, search, lambda leaf: _row(state, node_set, leaf, resource)),
    }


def _rooms_of(state: State, key: str) -> dict[Room, dict[str, int]]:
    workload = state.find(key) if key else None
    holder = state.holders.get(workload.key) if workload else None
    return holder.place if holder and holder.place else {}


def _leaves(state: State, node_set: NodeSet) -> list[_Leaf]:
    """With those whose nodes take no pods, which are in no domain."""
    leaves = {each.path: _Leaf(each.path, each.room, list(each.nodes), True) for each in node_set.leaves.values()}
    known = {name for each in leaves.values() for name in each.nodes}
    for name in sorted(state.nodes.records.keys() - known):
        if (path := node_set.path_of(state.nodes.records[name].node)) and path not in leaves:
            leaves[path] = _Leaf(
                path, state.nodes.rooms.get(leaf_name(node_set.name, node_set.levels, path)), [name], False
            )
    # The shorter first, so that rack 9 comes before rack 10.
    return sorted(leaves.values(), key=lambda leaf: [(len(value), value) for value in leaf.path])


def _figures(state: State, leaf: _Leaf, resource: str) -> tuple[int, int]:
    """What is taken, and the capacity."""
    room = leaf.room
    taken = max(room.held.get(resource, 0), room.planned.get(resource, 0)) if room else 0
    if leaf.is_open and room:
        return taken, max(0, room.capacity.get(resource, 0))
    return taken, amount_of(resource, state.nodes.records[leaf.nodes[0]].node.status.allocatable.get(resource, 0))


def _drawing(state: State, leaves: list[_Leaf], resource: str, marked: dict[Room, dict[str, int]]) -> Json:
    """The leaves of each parent, as what is taken, the capacity, the marked workload's part, and 1 if it takes pods."""
    groups: list[Json] = []
    for path, members in groupby(leaves[:MOST_DRAWN], lambda leaf: leaf.path[:-1]):
        if len(groups) == MOST_GROUPS:
            break
        cells, names = [], []
        for leaf in members:
            own = marked[leaf.room] if leaf.room and leaf.room in marked else {}
            cells.append((*_figures(state, leaf, resource), own.get(resource, 0), int(leaf.is_open)))
            names.append(leaf.path[-1])
        groups.append({"path": path, "cells": cells, "names": names if len(leaves) <= MOST_NAMED else None})
    return {"groups": groups, "undrawn": len(leaves) - sum(len(each["cells"]) for each in groups)}


def _occupants(state: State, rooms: list[Room | None]) -> dict[str, list[Occupant]]:
    keys = {key for room in rooms if room for key in room.occupants}
    return occupants_by_room(state.workloads[key] for key in keys)


def _row(state: State, node_set: NodeSet, leaf: _Leaf, resource: str) -> Json:
    taken, capacity = _figures(state, leaf, resource)
    keys = list(leaf.room.occupants) if leaf.room else []
    nodes = [state.nodes.records[name].node for name in leaf.nodes]
    return {
        "key": "/".join(leaf.path),
        "path": leaf.path,
        "node": leaf.nodes[0] if node_set.has_hosts else None,
        "nodeCount": len(nodes),
        "problem": "" if leaf.is_open else "cordoned" if nodes[0].is_ready else "not ready",
        "isTainted": any(each.spec.taints for each in nodes),
        "taken": taken,
        "capacity": capacity,
        "workloads": [{"key": key, "user": state.workloads[key].user} for key in keys[:_OCCUPANTS]],
        "moreWorkloads": len(keys[_OCCUPANTS:]),
    }


def node_detail(state: State, name: str) -> Json:
    nodes = state.nodes
    if (record := nodes.records.get(name)) is None:
        raise NoSuchPageError(f"There is no node {name}.")
    node = record.node
    leaves = [leaf_name(each.name, each.levels, path) for each in nodes.sets.values() if (path := each.path_of(node))]
    return {
        "use": node_use(nodes, record, _occupants(state, [nodes.rooms.get(each) for each in (node.host, *leaves)])),
        "labels": node.metadata.labels,
        "taints": [f"{each.key}{'=' * bool(each.value)}{each.value}:{each.effect}" for each in node.spec.taints],
    }
