"""Commands about nodes, and the places of adopted work."""

from msgspec.structs import replace

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers.objects import is_older, refuse_if_from_cluster
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.basics.labels import HOSTNAME
from tidegate.engine.model.basics.names import check_label_key, check_label_value
from tidegate.engine.model.basics.quantity import CEILING, amount_of, check_resources, format_amount
from tidegate.engine.model.objects.nodes import MAX_LEVELS, MAX_NODES, Node
from tidegate.engine.model.objects.queues import ResourceFlavor
from tidegate.engine.model.objects.topology_requests import MAX_PLACED_PODS
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.commands import Delete, Drain, Occupy, ReportMachine, Unhealthy
from tidegate.engine.protocol.records import (
    Admission,
    DomainCount,
    PodSet,
    PodSetAssignment,
    TopologyAssignment,
    Workload,
)
from tidegate.engine.protocol.workers.machines import check_machine, drained_node, is_machine, machine_node
from tidegate.engine.scheduler.fit.pods import node_requests
from tidegate.engine.state.nodes.index import leaf_name, per_pod_of
from tidegate.engine.state.state import State


def apply(decision: Decision, new: Node) -> None:
    state = decision.state
    old = state.nodes.records.get(new.metadata.name)
    if old is None and len(state.nodes.records) >= MAX_NODES:
        raise InvalidError("metadata.name", f"there are {MAX_NODES} Nodes already, which is the limit")
    if old and (old.node == new or is_older(new, old.node)):
        return
    # With no cluster attached, a uid only shows that the manifest came from `kubectl get`.
    if old and not new.metadata.uid and state.base.clusters:
        refuse_if_from_cluster(old.node, "edit")
    decision.emit(facts.NodeApplied(new))


def delete(decision: Decision, command: Delete) -> None:
    old = decision.state.nodes.records.get(command.name)
    if old is None or (command.uid and command.uid != old.node.metadata.uid):
        return
    if not command.uid and decision.state.base.clusters:
        refuse_if_from_cluster(old.node, "delete")
    decision.emit(facts.NodeDeleted(command.name))


def report_machine(decision: Decision, report: ReportMachine) -> None:
    check_machine(report)
    old = decision.state.nodes.records.get(report.name)
    if old and not is_machine(old.node):
        raise InvalidError("name", f"Node {report.name} is no worker's machine")
    apply(decision, machine_node(report, old.node if old else None))


def drain(decision: Decision, command: Drain) -> None:
    old = decision.state.nodes.records.get(command.name)
    if old:
        refuse_if_from_cluster(old.node, "drain")
    if not (old and is_machine(old.node)):
        raise InvalidError("name", f"there is no machine {shown(command.name)}; see `tidegate get nodes`")
    apply(decision, drained_node(old.node, command))


def occupy(decision: Decision, command: Occupy) -> None:
    """For a node that is gone, it comes too late."""
    check_resources(command.requests, "requests")
    amounts = {name: amount_of(name, quantity) for name, quantity in sorted(command.requests.items())}
    requests = {name: format_amount(name, amount) for name, amount in amounts.items() if amount}
    known = decision.state.nodes.records.get(command.node)
    if known and known.unplaced != requests:
        decision.emit(facts.NodeOccupied(command.node, requests))


def unhealthy(decision: Decision, workload: Workload, report: Unhealthy) -> None:
    if workload.state == "Admitted" and report.host in workload.hosts and report.host not in workload.unhealthy_nodes:
        decision.emit(facts.NodeFailed(workload.attempt, report.host), workload.key)


def adopted_pod_sets(
    state: State, namespace: str, pod_sets: tuple[PodSet, ...], admission: Admission
) -> tuple[PodSetAssignment, ...]:
    """Checks each place, and fills in what Kueue does not record about one."""
    completed = []
    for index, assigned in enumerate(admission.pod_sets):
        field = f"admission.podSets[{index}]"
        if assigned.topology_assignment:
            asked = next((each for each in pod_sets if each.name == assigned.name), None)
            if asked is None:
                raise InvalidError(f"{field}.name", f"the workload has no pod set {shown(assigned.name)}")
            check_resources(dict(assigned.pod_requests), f"{field}.podRequests")
            amounts = node_requests(state, namespace, asked)
            assigned = replace(
                assigned,
                topology_assignment=_checked(assigned.topology_assignment, f"{field}.topologyAssignment"),
                node_set=assigned.node_set or _placed_flavor(state, assigned, admission),
                pod_requests=assigned.pod_requests or {name: format_amount(name, x) for name, x in amounts.items()},
            )
            _check_countable(state, assigned, field)
        completed.append(assigned)
    return tuple(completed)


def _checked(assignment: TopologyAssignment, field: str) -> TopologyAssignment:
    levels = assignment.levels
    if not 1 <= len(levels) <= MAX_LEVELS:
        raise InvalidError(f"{field}.levels", f"must have 1 to {MAX_LEVELS} entries")
    for index, level in enumerate(levels):
        check_label_key(level, f"{field}.levels[{index}]")
    for index, domain in enumerate(assignment.domains):
        at = f"{field}.domains[{index}]"
        if len(domain.values) != len(levels) or (levels[-1] == HOSTNAME and not domain.values[-1]):
            raise InvalidError(f"{at}.values", "must have one for each level")
        for value in domain.values:
            check_label_value(value, f"{at}.values")
        if domain.count < 1:
            raise InvalidError(f"{at}.count", "must be at least 1")
    if sum(domain.count for domain in assignment.domains) > MAX_PLACED_PODS:
        raise InvalidError(f"{field}.domains", f"at most {MAX_PLACED_PODS} pods can be placed")
    if levels[-1] != HOSTNAME:
        return assignment
    return TopologyAssignment(levels[-1:], tuple(DomainCount(d.values[-1:], d.count) for d in assignment.domains))


def _placed_flavor(state: State, assigned: PodSetAssignment, admission: Admission) -> str:
    """A leader that requests nothing has no flavor of its own."""
    names = [name for each in (assigned, *admission.pod_sets) for name in each.flavors.values()]
    for name in names:
        flavor = state.objects.get(f"ResourceFlavor/{name}")
        if isinstance(flavor, ResourceFlavor) and flavor.spec.topology_name:
            return name
    return names[0] if names else ""


def _check_countable(state: State, assigned: PodSetAssignment, field: str) -> None:
    assignment, per_pod = assigned.topology_assignment, per_pod_of(assigned)
    assert assignment is not None
    pods = sum(domain.count for domain in assignment.domains)
    for domain in assignment.domains:
        room = state.nodes.rooms.get(leaf_name(assigned.node_set, assignment.levels, domain.values))
        for resource, amount in per_pod.items():
            if amount * pods + (room.held.get(resource, 0) if room else 0) > CEILING:
                raise InvalidError(f"{field}.podRequests[{resource}]", "is more than can be counted")
