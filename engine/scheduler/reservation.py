"""Giving a workload the quota that was found for it."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import PodSetAssignment, Workload
from tidegate.engine.protocol.resizing import enlarged, grown
from tidegate.engine.protocol.submit_forms import enlarged_shape, resized_shape
from tidegate.engine.rules.checks import required_checks
from tidegate.engine.scheduler.assignment import Assignment
from tidegate.engine.scheduler.placement.replacement import assignment_of
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.increments import Increment
from tidegate.engine.state.nodes.domains import Domain, NodeSet, PerPod
from tidegate.engine.state.state import State


def reserve(decision: Decision, workload: Workload, demand: Demand, assignment: Assignment) -> None:
    queue, key = assignment.queue, workload.key
    if queue.last_preemptor == key:
        queue.last_preemptor = ""
    if type(workload) is Increment:
        _grow(decision, decision.state.workloads[key], pod_set_assignments(demand, assignment))
        return
    fields = workload.attempt + 1, queue.name, pod_set_assignments(demand, assignment), workload.uid
    admitted = facts.Admitted(*fields)
    checks = required_checks(decision.state, queue.definition, workload, admitted)
    outstanding = bool(checks) and (admitted.lacks_a_place or any(check.state != "Ready" for check in checks))
    decision.emit(facts.Reserved(*fields) if outstanding else admitted, key)
    if checks != workload.checks:
        decision.emit(facts.ChecksChanged(checks), key)
    if outstanding and workload.awaits_second_pass:
        decision.state.agenda.second_pass[key] = None


def _grow(decision: Decision, workload: Workload, extra: tuple[PodSetAssignment, ...]) -> None:
    assert workload.admission is not None
    by_name, sizes = {each.name: each for each in extra}, workload.growth.real_requests if workload.growth else {}
    add = enlarged if sizes else grown
    pod_sets = tuple(
        add(each, by_name[each.name]) if each.name in by_name else each for each in workload.admission.pod_sets
    )
    shape = enlarged_shape(workload, sizes) if sizes else resized_shape(workload, pod_sets)
    decision.emit(facts.Grown(workload.attempt, pod_sets, shape, real_requests=sizes), workload.key)


def admission_is_blocked(state: State, workload: Workload | None = None) -> bool:
    """Not for larger pods, without which their workload would never be ready."""
    is_blocked = bool(state.unready) and state.configuration.wait_for_pods_ready.block_admission
    return is_blocked and not (isinstance(workload, Increment) and workload.is_enlargement)


def pod_set_assignments(demand: Demand, assignment: Assignment) -> tuple[PodSetAssignment, ...]:
    """The assignment as the log records it, with all that an executor needs to know about the flavors."""
    if demand.is_placed:
        return with_places(_with_delays(_record(demand, assignment), assignment), assignment)
    choice: tuple[object, ...] = ()
    if demand.first_choice is None or assignment.chosen is not demand.first_choice.chosen:
        choice = *assignment.counts, *[option.name for option in assignment.chosen.values()]
    if choice not in demand.recorded:
        demand.recorded[choice] = _record(demand, assignment)
    return demand.recorded[choice]


def _record(demand: Demand, assignment: Assignment) -> tuple[PodSetAssignment, ...]:
    recorded = []
    for index, (pod_set, count) in enumerate(zip(demand.pod_sets, assignment.counts, strict=True)):
        entry = PodSetAssignment(pod_set.name, count, {}, {})
        chooser = index if pod_set.workers is None else pod_set.workers
        own = {resource: each for group in pod_set.own_groups for resource, each in group.per_pod.items()}
        for group_index, group in enumerate(demand.pod_sets[chooser].groups):
            option = assignment.chosen[chooser, group_index]
            amounts = group.per_pod if chooser == index else {name: own[name] for name in group.for_leader or ()}
            if not (amounts or option.gang or option.delayed_gang):
                continue
            entry.node_selector.update(option.flavor.spec.node_labels)
            entry.tolerations += option.flavor.spec.tolerations
            for resource, per_pod in amounts.items():
                entry.flavors[resource] = option.name
                entry.usage[resource] = format_amount(resource, per_pod * count)
        recorded.append(entry)
    return tuple(recorded)


def _with_delays(recorded: tuple[PodSetAssignment, ...], assignment: Assignment) -> tuple[PodSetAssignment, ...]:
    for gang in (option.delayed_gang for option in assignment.chosen.values() if option.delayed_gang):
        for index, per_pod in ((gang.pod_set, gang.per_pod), (gang.leader_pod_set, gang.leader)):
            if per_pod:
                recorded[index].delayed_placement = "Pending"
                _set_needs(recorded[index], gang.node_set, per_pod)
    return recorded


def with_places(recorded: tuple[PodSetAssignment, ...], assignment: Assignment) -> tuple[PodSetAssignment, ...]:
    for gang, leaves, leader in assignment.packings:
        _set_place(recorded[gang.pod_set], gang.node_set, gang.per_pod, leaves)
        if leader and gang.leader:
            _set_place(recorded[gang.leader_pod_set], gang.node_set, gang.leader, [(leader, 1)])
    return recorded


def _set_place(entry: PodSetAssignment, node_set: NodeSet, per_pod: PerPod, leaves: list[tuple[Domain, int]]) -> None:
    entry.topology_assignment = assignment_of(node_set, leaves)
    _set_needs(entry, node_set, per_pod)


def _set_needs(entry: PodSetAssignment, node_set: NodeSet, per_pod: PerPod) -> None:
    entry.node_set = node_set.name
    entry.pod_requests = {name: format_amount(name, amount) for name, amount in per_pod if name != "pods"}
