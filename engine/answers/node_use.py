"""What a node has, what is taken of it, and by whom."""

from collections.abc import Iterable, Mapping

from tidegate.engine.answers.base import Answer
from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.protocol.records import NodeRecord, Workload
from tidegate.engine.state.nodes.domains import Resources, add_to
from tidegate.engine.state.nodes.index import NodeIndex, leaf_name, per_pod_of


class Occupant(Answer):
    workload: str
    user: str
    state: str
    since: int
    amounts: Resources
    """What its pods take there, with their number as `pods`."""


class ResourceUse(Answer):
    name: str
    allocatable: int
    placed: int
    unplaced: int
    """By pods that Tidegate did not place, such as a DaemonSet's."""
    free: int
    """Nothing is free on a node that takes no pods."""


class NodeUse(Answer):
    name: str
    status: str
    paths: dict[str, tuple[str, ...]]
    """Where it stands in each node set that it is in."""
    resources: list[ResourceUse]
    occupants: list[Occupant]
    neighbours: list[Occupant]
    """Under a Topology that stops short of hosts: the work in its leaf, which may or may not be on this node."""


def occupants_by_room(workloads: Iterable[Workload]) -> dict[str, list[Occupant]]:
    """Of those that hold quota, the earliest first."""
    rooms: dict[str, dict[str, Occupant]] = {}
    for workload in sorted(workloads, key=lambda each: each.reserved_seq):
        for assigned in workload.admission.pod_sets if workload.admission and workload.holds_quota else ():
            if place := assigned.topology_assignment:
                per_pod = per_pod_of(assigned)
                for domain in place.domains:
                    room = rooms.setdefault(leaf_name(assigned.node_set, place.levels, domain.values), {})
                    new = Occupant(workload.key, workload.user, workload.state, workload.reserved_at, {})
                    add_to(room.setdefault(workload.key, new).amounts, per_pod, domain.count)
    return {name: list(room.values()) for name, room in rooms.items()}


def node_use(nodes: NodeIndex, record: NodeRecord, occupants: Mapping[str, list[Occupant]]) -> NodeUse:
    node = record.node
    paths = {each: path for each in nodes.sets.values() if (path := each.path_of(node))}
    wide_leaves = (leaf_name(each.name, each.levels, path) for each, path in paths.items() if not each.has_hosts)
    own = occupants.get(node.host, []) if nodes.node_of(node.host) is node else []
    resources = []
    for name in by_importance(node.status.allocatable):
        allocatable, unplaced = (
            amount_of(name, each.get(name, 0)) for each in (node.status.allocatable, record.unplaced)
        )
        placed = sum(each.amounts.get(name, 0) for each in own)
        free = max(0, allocatable - placed - unplaced) if node.takes_pods else 0
        resources.append(ResourceUse(name, allocatable, placed, unplaced, free))
    return NodeUse(
        node.metadata.name,
        ("Ready" if node.is_ready else "NotReady") + ",SchedulingDisabled" * node.spec.unschedulable,
        {each.name: path for each, path in paths.items()},
        resources,
        own,
        [each for leaf in wide_leaves for each in occupants.get(leaf, ())],
    )


def by_importance(resources: Iterable[str]) -> list[str]:
    """GPUs, CPUs and memory come first, and then other devices."""
    return sorted(
        resources, key=lambda name: (not name.endswith("/gpu"), name not in ("cpu", "memory"), "/" not in name, name)
    )
