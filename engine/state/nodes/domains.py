"""A set of nodes as a tree of domains, with the free capacity summed up that tree.

Capacity is counted twice, like quota: `held` is what workloads have now, as in Redis, and `planned` is what they will
have once the evicted have stopped and their preemptors have started.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Literal

from tidegate.engine.model.basics.labels import HOSTNAME
from tidegate.engine.model.basics.quantity import CEILING
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.model.objects.pods import Taint

Resources = dict[str, int]
"""Amounts by resource, with no zeros."""

PerPod = tuple[tuple[str, int], ...]
"""What one pod takes of its node, one `pods` included, with no zeros."""

Basis = Literal["planned", "vacant", "empty"]
"""What counts as free: what will be, what both is and will be, or all that placed work could ever get."""

_MOST_DEVICES = 16
"""Requests for devices take few different amounts, so a count for each amount serves many."""


def add_to(total: Resources, amounts: Resources, sign: int) -> None:
    for resource, amount in amounts.items():
        if after := total.get(resource, 0) + sign * amount:
            total[resource] = after
        else:
            total.pop(resource, None)


def pods_in(free: Resources, per_pod: PerPod) -> int:
    return min([free.get(resource, 0) // amount for resource, amount in per_pod])


class Room:
    """The capacity of a leaf, and what is taken of it. All the leaves that are one host share one."""

    __slots__ = ("capacity", "held", "leaves", "name", "occupants", "planned", "tentative")

    def __init__(self, name: str) -> None:
        self.name = name
        """A host's, or else the node set's and the leaf's path, with slashes between."""
        self.capacity: Resources = {}
        """What its nodes that take pods can allocate, less what unplaced pods use there."""
        self.planned: Resources = {}
        self.held: Resources = {}
        self.tentative: Resources = {}
        """Taken by the earlier pod sets of a workload that is being placed."""
        self.leaves: dict[NodeSet, Domain] = {}
        self.occupants: dict[str, int] = {}
        """The workloads that hold or claim some of it."""

    def free(self, basis: Basis) -> Resources:
        planned, held, tentative = self.planned, self.held, self.tentative
        free = {}
        for resource, amount in self.capacity.items():
            left = min(amount, CEILING) - tentative.get(resource, 0)
            if basis == "planned":
                left -= planned.get(resource, 0)
            elif basis == "vacant":
                left -= max(planned.get(resource, 0), held.get(resource, 0))
            if left > 0:
                free[resource] = left
        return free

    def add(self, book: Resources, amounts: Resources, sign: int) -> None:
        """`book` is one of its own four."""
        add_to(book, amounts, sign)
        for node_set, leaf in self.leaves.items():
            for space in node_set.spaces.values():
                space.stale[leaf] = None


class Place(dict[Room, Resources]):
    """What some pods take of each leaf."""

    __slots__ = ()

    def include(self, room: Room, amounts: Resources, times: int = 1) -> None:
        add_to(self.setdefault(room, {}), amounts, times)

    def plan(self, sign: int) -> None:
        for room, amounts in self.items():
            room.add(room.planned, amounts, sign)

    def hold(self, sign: int) -> None:
        for room, amounts in self.items():
            room.add(room.held, amounts, sign)

    def is_free(self, book: Literal["planned", "held"]) -> bool:
        for room, amounts in self.items():
            taken = room.planned if book == "planned" else room.held
            if any(taken.get(resource, 0) + x > room.capacity.get(resource, 0) for resource, x in amounts.items()):
                return False
        return True

    def node_sets(self) -> dict[NodeSet, None]:
        return {node_set: None for room in self for node_set in room.leaves}


class Domain:
    """The root of a node set, or a block, rack, host or the like in it."""

    __slots__ = ("children", "depth", "nodes", "parent", "path", "room", "taints")

    def __init__(self, parent: Domain | None = None, value: str = "") -> None:
        self.parent = parent
        self.path: tuple[str, ...] = (*parent.path, value) if parent else ()
        self.depth = len(self.path)
        """0 for the root, and 1 for the widest level."""
        self.children: dict[str, Domain] = {}
        self.nodes: dict[str, Node] = {}
        """A leaf's. A host has one."""
        self.room: Room | None = None
        """A leaf's."""
        self.taints: dict[tuple[Taint, ...], int] = {}
        """Where its children are hosts: how many have each list of taints."""

    def ancestor(self, depth: int) -> Domain:
        return self.parent.ancestor(depth) if self.parent and self.depth > depth else self

    def descendants(self, depth: int) -> Iterator[Domain]:
        if self.depth == depth:
            yield self
        else:
            for child in self.children.values():
                yield from child.descendants(depth)


class Meter:
    """Counts the work of placement towards a decision's steps."""

    __slots__ = ("steps",)

    def __init__(self) -> None:
        self.steps = 0


class NodeSet:
    """The nodes that carry some labels, arranged by some levels: those of a flavor with a topology, or of a pool."""

    def __init__(self, name: str, title: str, labels: dict[str, str], levels: tuple[str, ...], meter: Meter) -> None:
        self.name = name
        """The flavor's, or `pool:` and the pool's."""
        self.title = title
        """What messages call it."""
        self.labels, self.levels, self.meter = labels, levels, meter
        self.has_hosts = levels[-1] == HOSTNAME
        """Whether its leaves are hosts. Wider leaves pool the capacity of their nodes."""
        self.root = Domain()
        self.leaves: dict[str, Domain] = {}
        """By the name of their room."""
        self.node_count = 0
        self.spaces: dict[Basis, FreeSpace] = {}
        """Each is made when first asked for, so a process that places nothing sums nothing."""

    def space(self, basis: Basis) -> FreeSpace:
        """Up to date, until something is taken or given back."""
        space = self.spaces.get(basis) or self.spaces.setdefault(basis, FreeSpace(self, basis))
        if space.stale:
            space.refresh()
        return space

    def idle_copy(self, rooms: dict[str, Room], meter: Meter) -> NodeSet:
        """The same tree over other rooms, which have the names of its own."""
        copied = NodeSet(self.name, self.title, self.labels, self.levels, meter)
        for name, leaf in self.leaves.items():
            for node in leaf.nodes.values():
                copied.add_node(node, leaf.path, rooms[name])
        return copied

    def path_of(self, node: Node) -> tuple[str, ...] | None:
        """None if the node lacks one of the labels."""
        labels = node.metadata.labels
        if not self.labels.items() <= labels.items() or not all(level in labels for level in self.levels):
            return None
        return None if self.has_hosts and not node.host else tuple(labels[level] for level in self.levels)

    def add_node(self, node: Node, path: tuple[str, ...], room: Room) -> None:
        leaf = self.root
        for value in path:
            leaf = leaf.children.get(value) or leaf.children.setdefault(value, Domain(leaf, value))
        leaf.nodes[node.metadata.name], leaf.room = node, room
        self.leaves[room.name] = room.leaves[self] = leaf
        self._count(leaf, node, 1)

    def remove_node(self, node: Node, room: Room) -> None:
        domain = room.leaves[self]
        del domain.nodes[node.metadata.name]
        self._count(domain, node, -1)
        if domain.nodes:
            return
        del self.leaves[room.name], room.leaves[self]
        while domain.parent and not domain.children:
            for space in self.spaces.values():
                space.forget(domain)
            del domain.parent.children[domain.path[-1]]
            domain = domain.parent

    def _count(self, leaf: Domain, node: Node, sign: int) -> None:
        self.node_count += sign
        for space in self.spaces.values():
            space.stale[leaf] = None
        if self.has_hosts and leaf.parent and (taints := node.spec.taints):
            counts = leaf.parent.taints
            counts[taints] = counts.get(taints, 0) + sign
            if not counts[taints]:
                del counts[taints]


class _WholePods(dict[Domain, int]):
    """For one amount of one resource: how many times it fits into the leaves of each rack, or the like."""

    def __init__(self, columns: dict[Domain, dict[str, dict[Domain, int]]], resource: str, amount: int) -> None:
        self._columns, self._resource, self._amount = columns, resource, amount

    def __missing__(self, domain: Domain) -> int:
        self[domain] = sum([free // self._amount for free in self._columns[domain][self._resource].values()])
        return self[domain]


class FreeSpace:
    """What is free in each domain of a node set, on one basis. It knows no request, so it serves all of them.

    A change only marks its leaf. The sums follow when they are next read, at a cost of one step for each level.
    """

    def __init__(self, node_set: NodeSet, basis: Basis) -> None:
        self._basis, self._meter, self._leaf_depth = basis, node_set.meter, len(node_set.levels)
        self.stale: dict[Domain, None] = dict.fromkeys(node_set.leaves.values())
        self.free: dict[Domain, Resources] = {}
        self._columns: dict[Domain, dict[str, dict[Domain, int]]] = {}
        """For each domain and resource, the children that have some free, and how much."""
        self._patterns: dict[Domain, Hashable] = {}
        self._whole_pods: dict[tuple[str, int], _WholePods] = {}
        self.clock = 0
        self._gains: list[dict[Domain, int]] = [{} for _ in range(len(node_set.levels) + 1)]
        """For each depth, when each domain last gained anything, the latest last."""
        self.failures: dict[Hashable, tuple[int, int]] = {}
        """For the shortcuts: when a request last had no place, and the most of its pods that fitted."""
        self.messages: dict[Hashable, str] = {}
        """For the shortcuts: why a request has no place, until anything changes."""

    def refresh(self) -> None:
        stale, self.stale = self.stale, {}
        self._meter.steps += len(stale)
        for leaf in stale:
            assert leaf.room is not None
            self._set(leaf, leaf.room.free(self._basis))

    def forget(self, domain: Domain) -> None:
        """For a leaf that has lost its last node, or a domain that has lost its last child."""
        self._set(domain, {})
        for kept in (self.stale, self.free, self._columns, self._patterns, self._gains[domain.depth]):
            kept.pop(domain, None)

    def at_most(self, domain: Domain, per_pod: PerPod, least: int = 1) -> dict[Domain, int]:
        """The children whose free amounts add up to `least` pods or more, and to how many. For leaves it is exact."""
        columns = self._columns.get(domain, {})
        wanted = [(columns.get(resource, {}), amount) for resource, amount in per_pod]
        wanted.sort(key=lambda each: len(each[0]))
        column, amount = wanted[0]
        self._meter.steps += 1 + len(column) // 8
        enough = amount * least
        pods = {child: free // amount for child, free in column.items() if free >= enough}
        for column, amount in wanted[1:]:
            if pods:
                pods = {
                    child: most if most < more else more
                    for child, most in pods.items()
                    if (more := column.get(child, 0) // amount) >= least
                }
        if domain.depth + 2 == self._leaf_depth:
            # Odd GPUs on many nodes add up to pods that fit none of them.
            for resource, amount in per_pod:
                if pods and 1 < amount <= _MOST_DEVICES and "/" in resource:
                    whole = self._counted_whole(resource, amount)
                    pods = {child: most for child, most in pods.items() if whole[child] >= least}
        return pods

    def _counted_whole(self, resource: str, amount: int) -> _WholePods:
        if (resource, amount) not in self._whole_pods:
            self._whole_pods[resource, amount] = _WholePods(self._columns, resource, amount)
        return self._whole_pods[resource, amount]

    def bound(self, domain: Domain, per_pod: PerPod) -> int:
        """The pods that its free amounts add up to. For a leaf it is exact."""
        return pods_in(self.free.get(domain, {}), per_pod)

    def pattern(self, domain: Domain) -> Hashable:
        """Equal for domains whose children have the same amounts free, such as idle racks."""
        if domain not in self._patterns:
            amounts = (frozenset(self.free.get(child, {}).items()) for child in domain.children.values())
            self._patterns[domain] = frozenset(Counter(amounts).items())
        return self._patterns[domain]

    def gained_since(self, clock: int, depth: int) -> Iterator[Domain]:
        for domain, when in reversed(self._gains[depth].items()):
            if when <= clock:
                return
            yield domain

    def _set(self, leaf: Domain, free: Resources) -> None:
        change = dict(free)
        add_to(change, self.free.get(leaf, {}), -1)
        if not change:
            return
        self.messages.clear()
        assert leaf.parent is not None
        for whole in self._whole_pods.values():
            whole.pop(leaf.parent, None)
        has_gained = max(change.values()) > 0
        self.clock += has_gained
        domain: Domain | None = leaf
        while domain:
            totals = self.free.setdefault(domain, {})
            add_to(totals, change, 1)
            if has_gained:
                self._gains[domain.depth].pop(domain, None)
                self._gains[domain.depth][domain] = self.clock
            if domain.parent:
                self._patterns.pop(domain.parent, None)
                columns = self._columns.setdefault(domain.parent, {})
                for resource in change:
                    if resource in totals:
                        columns.setdefault(resource, {})[domain] = totals[resource]
                    else:
                        del columns[resource][domain]
            domain = domain.parent
