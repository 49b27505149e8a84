"""All the nodes, and the node sets that they are in. A change to one node touches only its own leaves."""

from collections.abc import Iterable

from tidegate.engine.model.basics.labels import HOSTNAME, NODE_POOL
from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol.records import Admission, NodeRecord, PodSetAssignment
from tidegate.engine.state.nodes.domains import Meter, NodeSet, Place, Resources, Room, add_to

POOL_PREFIX = "pool:"
"""No flavor's name has a colon."""


def pool_set_name(pool: str) -> str:
    return POOL_PREFIX + pool


def leaf_name(node_set: str, levels: tuple[str, ...], values: tuple[str, ...]) -> str:
    """The name of a leaf's room. Only one that is no host has a slash in it."""
    return values[-1] if levels[-1] == HOSTNAME else "/".join((node_set, *values))


def per_pod_of(assigned: PodSetAssignment) -> Resources:
    requests = {name: amount for name, text in assigned.pod_requests.items() if (amount := amount_of(name, text))}
    return requests | {"pods": 1}


def capacity_of(record: NodeRecord) -> Resources:
    """What placed pods can have of the node. It is negative where unplaced pods have more than there is."""
    capacity: Resources = {}
    for quantities, sign in ((record.node.status.allocatable, 1), (record.unplaced, -1)):
        add_to(capacity, {name: amount_of(name, quantity) for name, quantity in quantities.items()}, sign)
    return capacity


class NodeIndex:
    """The methods that change capacity return the names of the rooms that they touched."""

    def __init__(self) -> None:
        self.records: dict[str, NodeRecord] = {}
        self.hosts: dict[str, dict[str, None]] = {}
        """For each value of the hostname label, the nodes that have it. There is seldom more than one."""
        self.sets: dict[str, NodeSet] = {}
        self.rooms: dict[str, Room] = {}
        self.meter = Meter()
        self.stopping = 0
        """How many workloads that have a place are being evicted."""
        self._pool_sizes: dict[str, int] = {}

    def idle_copy(self) -> "NodeIndex":
        """The same nodes with no work on them. This is far quicker than setting each again."""
        copied = NodeIndex()
        copied.records, copied._pool_sizes = dict(self.records), dict(self._pool_sizes)
        copied.hosts = {host: dict(names) for host, names in self.hosts.items()}
        for name, room in self.rooms.items():
            if room.capacity or room.leaves:
                copied.room(name).capacity = dict(room.capacity)
        copied.sets = {name: each.idle_copy(copied.rooms, copied.meter) for name, each in self.sets.items()}
        return copied

    def node_of(self, host: str) -> Node | None:
        """Of several with one hostname, such as an old Node and its successor, one that takes pods stands for all."""
        nodes = (self.records[name].node for name in self.hosts.get(host, ()))
        return min(nodes, key=lambda node: (not node.takes_pods, node.metadata.name), default=None)

    def set_node(self, name: str, new: NodeRecord | None) -> set[str]:
        old, touched = self.records.get(name), set[str]()
        hosts = {record.node.host for record in (old, new) if record} - {""}
        names = {name, *(other for host in hosts for other in self.hosts.get(host, ()))}
        self._count_all(names, -1, touched)
        if old:
            del self.records[name]
            self._register(old.node, -1)
        if new:
            self.records[name] = new
            self._register(new.node, 1)
        self._count_all(names, 1, touched)
        for pool in {record.node.metadata.labels.get(NODE_POOL, "") for record in (old, new) if record} - {""}:
            self._follow_pool(pool, names)
        self._drop_unused(touched)
        return touched

    def define_set(self, name: str, title: str, labels: dict[str, str], levels: tuple[str, ...]) -> set[str]:
        """With no levels, there is no such set any more."""
        old, touched = self.sets.get(name), set[str]()
        if (old and (old.title, old.labels, old.levels) == (title, labels, levels)) or not (old or levels):
            return touched
        if old:
            for record in self.records.values():
                self._count_in(old, record, -1, touched)
            del self.sets[name]
        if levels:
            new = self.sets[name] = NodeSet(name, title, labels, levels, self.meter)
            for record in self.records.values():
                self._count_in(new, record, 1, touched)
        self._drop_unused(touched)
        return touched

    def room(self, name: str) -> Room:
        """One may have no nodes: work is adopted before its nodes are known, and outlives them while it stops."""
        return self.rooms.get(name) or self.rooms.setdefault(name, Room(name))

    def occupy(self, key: str, admission: Admission) -> Place | None:
        """Notes the workload in the rooms of its admission or claim, and returns what it takes of them."""
        place = None
        for assigned in admission.pod_sets:
            if assignment := assigned.topology_assignment:
                place, per_pod = place or Place(), per_pod_of(assigned)
                for domain in assignment.domains:
                    room = self.room(leaf_name(assigned.node_set, assignment.levels, domain.values))
                    if room not in place:  # A growing workload may be here twice: as a holder, and with a claim.
                        add_to(room.occupants, {key: 1}, 1)
                    place.include(room, per_pod, domain.count)
        return place or None

    def leave(self, key: str, place: Place) -> None:
        for room in place:
            add_to(room.occupants, {key: 1}, -1)
        self._drop_unused(room.name for room in place if not room.capacity)

    def _register(self, node: Node, sign: int) -> None:
        if node.host and sign > 0:
            self.hosts.setdefault(node.host, {})[node.metadata.name] = None
        elif node.host:
            del self.hosts[node.host][node.metadata.name]
            if not self.hosts[node.host]:
                del self.hosts[node.host]
        if pool := node.metadata.labels.get(NODE_POOL):
            add_to(self._pool_sizes, {pool: 1}, sign)

    def _follow_pool(self, pool: str, changed: set[str]) -> None:
        """A pool is a node set for as long as any node has its label, whether or not that node takes pods."""
        name = pool_set_name(pool)
        if pool not in self._pool_sizes:
            del self.sets[name]
        elif name not in self.sets:
            new = self.sets[name] = NodeSet(name, f'pool "{pool}"', {NODE_POOL: pool}, (HOSTNAME,), self.meter)
            for each in changed & self.records.keys():
                self._count_in(new, self.records[each], 1, set())

    def _counts(self, node: Node, *, as_host: bool) -> bool:
        return node.takes_pods and (not as_host or self.node_of(node.host) is node)

    def _count_all(self, names: set[str], sign: int, touched: set[str]) -> None:
        for record in (self.records[name] for name in sorted(names) if name in self.records):
            if self._counts(record.node, as_host=True):
                room = self.room(record.node.host)
                room.add(room.capacity, capacity_of(record), sign)
                touched.add(room.name)
            for node_set in self.sets.values():
                self._count_in(node_set, record, sign, touched)

    def _count_in(self, node_set: NodeSet, record: NodeRecord, sign: int, touched: set[str]) -> None:
        node = record.node
        path = node_set.path_of(node)
        if path is None or not self._counts(node, as_host=node_set.has_hosts):
            return
        room = self.room(leaf_name(node_set.name, node_set.levels, path))
        if sign > 0:
            node_set.add_node(node, path, room)
        else:
            node_set.remove_node(node, room)
        if not node_set.has_hosts:
            room.add(room.capacity, capacity_of(record), sign)
            touched.add(room.name)

    def _drop_unused(self, names: Iterable[str]) -> None:
        for name in names:
            room = self.rooms[name]
            if not (room.capacity or room.leaves or room.occupants):
                del self.rooms[name]
