"""Repeats users' and executors' recorded actions on a simulated state, which may differ from the recorded one."""

from contextlib import suppress
from copy import copy
from typing import Any

from msgspec.structs import replace

from tidegate.engine.answers.simulation.script import Script
from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import edits, lifecycle, nodes, reports, resizing
from tidegate.engine.handlers.intake import arrays, submissions
from tidegate.engine.handlers.parent_edits import update_with_parents
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.manifests import object_key
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.commands import (
    Finish,
    InboxEntry,
    Ready,
    Reclaim,
    Release,
    Requeue,
    Resize,
    SetCheck,
    Start,
    Submit,
    Unhealthy,
)
from tidegate.engine.protocol.records import Record, Workload, recast
from tidegate.engine.protocol.submit_forms import shape_of
from tidegate.engine.rules.priority import set_priority
from tidegate.engine.state.arrays import parent_key

ALL_CHECKS_READY = facts.ChecksChanged(())
_FIXED_WHILE_HOLDING = "queue", "pod_sets", "gates"


class Edit(Record):
    """The fields of a workload that a user changed."""

    fields: dict[str, Any]


class Cancellation(Record):
    pass


class Arriving(Record):
    """A workload of a trace."""

    command: Submit
    number: int


class Tick(Record):
    """The leader made a decision that no command asked for."""


def enact_change(decision: Decision, fact: Record) -> None:
    """For a fact that is about no workload."""
    if (
        isinstance(fact, facts.Deleted)
        and object_key(fact.kind, fact.namespace, fact.name) not in decision.state.objects
    ):
        return
    if isinstance(fact, facts.ArrayClosed) and not decision.state.base.arrays[fact.uid].is_open:
        return
    if isinstance(fact, facts.NodeDeleted | facts.NodeOccupied) and fact.name not in decision.state.nodes.records:
        return
    if isinstance(fact, facts.ArraySubmitted):
        arrays.submit_array(decision, fact)
    elif isinstance(fact, facts.ParentBound):
        if (parent := decision.state.find(fact.parent)) and not parent.outcome:
            lifecycle.keep_deletion(decision, parent)
    elif not isinstance(fact, Tick):
        decision.emit(fact)


def enact_arrival(decision: Decision, arriving: Arriving) -> None:
    command = replace(arriving.command, uid=f"trace-{arriving.number}", lease_seconds=None, created_at=None)
    try:
        submissions.submit(decision, command, InboxEntry("control", "", "submit", b""))
    except InvalidError as error:
        raise InvalidError(error.field, f"{error.problem} (for {command.name} of the trace)") from None


def enact_submission(decision: Decision, recorded: facts.Submitted, renamed: dict[str, str]) -> str:
    """Returns its key, which is a new one if the last workload of its name has not finished this time."""
    state, spec = decision.state, copy(recorded)
    spec.lease_seconds, key = None, recorded.key
    renamed.pop(key, None)
    if (earlier := state.workloads.get(key)) and not earlier.outcome:
        spec.name = renamed[key] = f"{spec.name}~{state.base.seq}"
        key = spec.key
    is_rerun = spec.array and spec.array.position < state.base.arrays[spec.array.uid].submitted
    if is_rerun and not (earlier and earlier.outcome and earlier.array == spec.array):
        spec.array = None  # This time, the member that it ran again has not left it its place.
    if state.dependents:
        lifecycle.keep_outcomes(decision, key, spec.alias)
        if spec.array:
            lifecycle.keep_array_outcome(decision, spec.array.uid)
    if spec.after:
        keys = {parent.name: parent_key(spec.namespace, parent) for parent in spec.after}
        known = (parent for parent in spec.after if spec.owner or state.parent(spec.namespace, parent))
        spec.after = tuple(replace(parent, name=renamed.get(keys[parent.name], parent.name)) for parent in known)
    if spec.priority_class:
        explicit = None if spec.class_priority is None else spec.priority
        is_pods = spec.priority_kind == "PriorityClass"
        set_priority(state, spec, explicit, "" if is_pods else spec.priority_class, spec.priority_class * is_pods)
        if spec.priority is None:
            spec.priority, spec.class_priority = recorded.priority, recorded.class_priority
        spec.shape = shape_of(spec)
    decision.emit(spec, key)
    queue = state.queue_of(state.workloads[key])
    if spec.after or (queue and queue.object and queue.object.spec.admission_checks_strategy):
        lifecycle.review(decision, key)
    return key


def enact(decision: Decision, workload: Workload, fact: Record, script: Script) -> None:
    if type(fact) is facts.Removed:
        # If the recorded workload was deleted only after it had finished, the simulated one runs to its end.
        if workload.outcome or not script.ended_by_itself:
            lifecycle.keep_outcomes(decision, workload.key, workload.alias)
            decision.emit(facts.Removed(workload.uid), workload.key)
    elif type(fact) is facts.Joined:
        decision.emit(fact, workload.key)
    elif type(fact) is facts.Finished and not workload.outcome:
        lifecycle.finish(decision, workload, fact.outcome, fact.reason)
    elif not workload.outcome:
        # A report may no longer make sense, such as that of a check which the changed queue does not have.
        with suppress(InvalidError):
            _report(decision, workload, fact)


def _is_sound(node: Node | None) -> bool:
    """A node that failed in the log need not have in the simulation."""
    return node is not None and node.is_ready and not node.spec.taints


def _report(decision: Decision, workload: Workload, fact: Record) -> None:
    name = workload.name
    match fact:
        case facts.Retried():
            reports.finish(decision, workload, Finish(name=name, outcome="Failed"))
        case facts.Released():
            reports.release(decision, workload, Release(name=name, attempt=workload.attempt))
        case facts.Evicted():
            reports.requeue(decision, workload, Requeue(name=name, attempt=workload.attempt, reason="WorkerStopped"))
        case facts.Started():
            reports.start(decision, workload, Start(name=name, attempt=workload.attempt, since_ms=fact.since_ms))
        case facts.Resumed():
            reports.start(decision, workload, Start(name=name, attempt=workload.attempt, paused_ms=fact.paused_ms))
        case facts.ReadinessChanged():
            asked_at = decision.now if fact.is_next_turn else None
            reports.ready(decision, workload, Ready(name=name, ready=fact.ready, asked_at=asked_at))
        case facts.ResizeAsked():
            asked = Resize(name=name, attempt=workload.attempt, pods=fact.pods, real_requests=fact.real_requests)
            resizing.resize(decision, workload, asked)
        case facts.Reclaimed():
            reports.reclaim(decision, workload, Reclaim(name=name, pods=fact.pods))
        case facts.ChecksChanged():
            pending = (replace(check, state="Ready") for check in workload.checks if check.state == "Pending")
            for check in fact.checks or tuple(pending):
                answer = SetCheck(
                    name=name, check=check.name, state=check.state, requeue_after_seconds=check.requeue_after_seconds
                )
                reports.set_check(decision, workload, answer)
        case facts.Deactivated() if workload.active:
            lifecycle.deactivate(decision, workload, "the workload is deactivated")
        case facts.Activated() if not workload.active:
            decision.emit(fact, workload.key)
        case facts.Adopted() if workload.state == "Pending":
            decision.emit(replace(fact, attempt=max(fact.attempt, workload.attempt + 1)), workload.key)
            decision.state.agenda.review[workload.key] = None
        case facts.NodeFailed() if not _is_sound(decision.state.nodes.node_of(fact.host)):
            nodes.unhealthy(decision, workload, Unhealthy(name=name, attempt=workload.attempt, host=fact.host))
        case Cancellation():
            edits.cancel(decision, workload)
        case Edit():
            fixed = _FIXED_WHILE_HOLDING if workload.holds_quota else ()
            changes = {field: value for field, value in fact.fields.items() if field not in fixed}
            update_with_parents(decision, workload, replace(recast(workload, facts.Updated), **changes))
