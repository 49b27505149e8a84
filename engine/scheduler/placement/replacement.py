"""A new place for the pods of one host, beside those that survive it."""

from collections import Counter

from msgspec.structs import replace

from tidegate.engine.protocol.records import DomainCount, TopologyAssignment
from tidegate.engine.state.nodes.domains import Domain, NodeSet
from tidegate.engine.state.nodes.gangs import Gang


def assignment_of(node_set: NodeSet, leaves: list[tuple[Domain, int]]) -> TopologyAssignment:
    """For leaves in the order of their paths. A host is named by itself."""
    named = slice(-1 if node_set.has_hosts else 0, None)
    domains = tuple([DomainCount(leaf.path[named], pods) for leaf, pods in leaves])
    return TopologyAssignment(node_set.levels[named], domains)


def survivors(node_set: NodeSet, assignment: TopologyAssignment, host: str) -> Counter[Domain] | None:
    """The pods on each other host, or None if one of those is no longer in the node set."""
    found: Counter[Domain] = Counter()
    for domain in assignment.domains:
        if domain.values[-1] != host:
            if (leaf := node_set.leaves.get(domain.values[-1])) is None:
                return None
            found[leaf] += domain.count
    return found


def replacing(gang: Gang, surviving: Counter[Domain]) -> Gang:
    """`gang` is the lost pods, with their pod set's request. A broken slice is mended inside its own domain."""
    lost = gang.count
    within = next(iter(surviving)).ancestor(gang.required) if gang.required and surviving else None
    broken = [(depth, size) for depth, size in gang.layers if lost % size]
    if not broken:
        return replace(gang, within=within)
    depth, size = broken[-1]
    pods: Counter[Domain] = Counter()
    for leaf, count in surviving.items():
        pods[leaf.ancestor(depth)] += count
    within = next((domain for domain, count in pods.items() if (count + lost) % size == 0), within)
    return replace(gang, within=within, layers=() if broken[-1] == gang.layers[-1] else gang.layers[-1:])
