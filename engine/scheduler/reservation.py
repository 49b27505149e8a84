"""Giving a workload the quota that was found for it."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import PodSetAssignment, Workload
from tidegate.engine.rules.checks import required_checks
from tidegate.engine.scheduler.assignment import Assignment
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.state import State


def reserve(decision: Decision, workload: Workload, demand: Demand, assignment: Assignment) -> None:
    queue, key = assignment.queue, workload.key
    fields = workload.attempt + 1, queue.name, pod_set_assignments(demand, assignment), workload.uid
    admitted = facts.Admitted(*fields)
    checks = required_checks(queue.definition, admitted, workload.checks, decision.now)
    if queue.last_preemptor == key:
        queue.last_preemptor = ""
    outstanding = bool(checks) and any(check.state != "Ready" for check in checks)
    decision.emit(facts.Reserved(*fields) if outstanding else admitted, key)
    if checks != workload.checks:
        decision.emit(facts.ChecksChanged(checks), key)


def admission_is_blocked(state: State) -> bool:
    return bool(state.unready) and state.configuration.wait_for_pods_ready.block_admission


def pod_set_assignments(demand: Demand, assignment: Assignment) -> tuple[PodSetAssignment, ...]:
    """The assignment as the log records it, with all that an executor needs to know about the flavors."""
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
        for group_index, group in enumerate(pod_set.groups):
            option = assignment.chosen[index, group_index]
            entry.node_selector.update(option.flavor.spec.node_labels)
            entry.tolerations += option.flavor.spec.tolerations
            for resource, per_pod in group.per_pod.items():
                entry.flavors[resource] = option.name
                entry.usage[resource] = format_amount(resource, per_pod * count)
        recorded.append(entry)
    return tuple(recorded)
