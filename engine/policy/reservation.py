"""Giving a workload the quota that was found for it."""

from tidegate.engine import events as facts
from tidegate.engine.decision import Decision
from tidegate.engine.policy.attempt import pod_set_assignments
from tidegate.engine.policy.checks import required_checks
from tidegate.engine.policy.demand import Demand
from tidegate.engine.policy.flavors import Assignment
from tidegate.engine.state.nodes import QueueNode
from tidegate.engine.state.state import State
from tidegate.engine.workload import Workload


def reserve(decision: Decision, queue: QueueNode, workload: Workload, demand: Demand, assignment: Assignment) -> None:
    key = workload.key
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
