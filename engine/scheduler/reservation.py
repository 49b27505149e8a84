"""Giving a workload the quota that was found for it."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.checks import required_checks
from tidegate.engine.scheduler.assignment import Assignment
from tidegate.engine.scheduler.fit.assign import pod_set_assignments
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
