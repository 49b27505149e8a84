"""What ties the extra pods of a growing workload to those that run: their flavors, and their required domain."""

from msgspec.structs import replace

from tidegate.engine.protocol.records import Admission, PodSet, PodSetAssignment
from tidegate.engine.protocol.resizing import per_pod
from tidegate.engine.scheduler.fit.pods import created_pod, per_pod_amounts
from tidegate.engine.state.demand import GroupDemand, PodSetDemand
from tidegate.engine.state.increments import Increment
from tidegate.engine.state.state import State


def lacking_per_pod(state: State, namespace: str, pod_set: PodSet, held: Admission) -> dict[str, int]:
    """What each of its pods needs beyond the quota that is held for it."""
    assigned = next(each for each in held.pod_sets if each.name == pod_set.name)
    has = per_pod(assigned.usage, assigned.count)
    needs = per_pod_amounts(state, namespace, pod_set)
    return {name: max(0, amount - has.get(name, 0)) if assigned.count else 0 for name, amount in needs.items()}


def on_held_flavors(increment: Increment, demands: list[PodSetDemand]) -> list[PodSetDemand]:
    held = {each.name: each.flavors for each in increment.held.pod_sets}
    return [each._replace(groups=tuple(_only(group, held[each.name]) for group in each.groups)) for each in demands]


def _only(group: GroupDemand, flavors: dict[str, str]) -> GroupDemand:
    names = sorted({flavors[resource] for resource in group.per_pod if resource in flavors})
    if not names:
        return group
    if len(names) > 1:  # It was adopted so, or two groups have become one.
        problem = f"its pods run on flavors {' and '.join(names)}, which are in one resource group"
    elif own := tuple(each for each in group.options if each.name == names[0]):
        return group._replace(options=own)
    else:
        problem = f"its pods run on flavor {names[0]}, which the queue no longer has"
    return group._replace(options=tuple(each._replace(objection=problem) for each in group.options[:1]))


def beside_its_pods(state: State, increment: Increment) -> tuple[Increment, list[str]]:
    """The same, confined to the domains that it requires, and why it cannot be placed there, if so."""
    pod_sets, objections = [], []
    for pod_set in increment.pod_sets:
        request = pod_set.topology_request
        if request and request.layers and pod_set.count % (size := request.layers[0].size):
            objections.append(f"pod set {pod_set.name} can grow only by whole slices of {size} pods")
        held = next(each for each in increment.held.pod_sets if each.name == pod_set.name)
        selector = _required_domain(state, pod_set, held)
        if selector is None:
            objections.append(f"pod set {pod_set.name}: the nodes of its running pods are not known")
        pod, _ = created_pod(state, pod_set)
        confined = replace(pod, node_selector=pod.node_selector | (selector or {}))
        pod_sets.append(replace(pod_set, pod=confined) if selector else pod_set)
    return replace(increment, pod_sets=tuple(pod_sets)), objections


def _required_domain(state: State, pod_set: PodSet, held: PodSetAssignment) -> dict[str, str] | None:
    """As a node selector, which is empty if any domain will do."""
    level = pod_set.topology_request.required if pod_set.topology_request else ""
    place, node_set = held.topology_assignment, state.nodes.sets.get(held.node_set)
    if not (place and place.domains and node_set and level in node_set.levels):
        return {}
    labels = dict(zip(place.levels, place.domains[0].values, strict=True))
    for node in filter(None, map(state.nodes.node_of, held.hosts[:1])):
        labels |= node.metadata.labels
    levels = node_set.levels[: node_set.levels.index(level) + 1]
    return {each: labels[each] for each in levels} if labels.keys() >= set(levels) else None
