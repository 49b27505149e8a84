"""Runs a finished workload again: a new workload with its name, owner and payload, and its place in its array."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import lifecycle
from tidegate.engine.handlers.intake import submissions
from tidegate.engine.handlers.intake.namespace_limit import make_room, namespace_limit
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.arrays import Work
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Dependency, Workload, recast
from tidegate.engine.protocol.submit_forms import dependencies, shape_of
from tidegate.engine.state.arrays import array_parent_key
from tidegate.engine.state.state import State


def rerun(decision: Decision, earlier: Workload, source: InboxEntry) -> None:
    state, key = decision.state, earlier.key
    _check_can_run_again(state, earlier)
    spec = recast(earlier, facts.Submitted)
    spec.uid, spec.created_at, spec.active = submissions.generated_uid(source), decision.now, True
    spec.after, spec.shape = _parents(state, earlier), shape_of(spec)
    if spec.uid in state.uids:
        raise InvalidError("uid", "the one that this run would get is taken; send the command again")
    submissions.check_pending_limit(state, state.local_queues.get((spec.namespace, spec.queue)))
    if limit := namespace_limit(state):
        make_room(decision, limit, spec, earlier)
        if key not in state.workloads:
            raise InvalidError("name", f"workload {key} has expired, as its namespace is full")
    lifecycle.keep_outcomes(decision, key)
    if spec.array:
        lifecycle.keep_array_outcome(decision, spec.array.uid)
    decision.emit(spec, key)
    lifecycle.review(decision, key)


def _check_can_run_again(state: State, workload: Workload) -> None:
    if not workload.outcome:
        raise InvalidError("name", f"workload {workload.key} has not finished")
    if workload.owner or EXECUTORS[workload.executor].runs_pods:
        raise InvalidError("name", "a job in a cluster runs only once; create or submit it again")
    if workload.array and state.base.arrays[workload.array.uid].is_superseded:
        raise InvalidError("name", f"it belongs to an earlier array, whose name, {workload.array.name}, was used again")


def _parents(state: State, workload: Workload) -> tuple[Dependency, ...]:
    """It waits for whatever its parents' names now mean, so a chain can be run again from its start."""
    parents = []
    unmet = {each.name for each in workload.after}
    for named in dependencies(workload.annotations):
        dependency = submissions.bound(state, workload.namespace, named)
        parent = state.parent(workload.namespace, dependency)
        if parent is None:
            if named.name in unmet and not named.any_outcome:
                raise InvalidError("name", f"it comes after {named.name}, which no longer exists")
        elif not parent.outcome:
            _check_no_cycle(state, workload, parent)
            parents.append(dependency)
        elif parent.outcome != "Succeeded" and not named.any_outcome:
            raise InvalidError("name", f"it comes after {named.name}, which ended as {parent.outcome}; rerun it first")
    return tuple(parents)


def _check_no_cycle(state: State, workload: Workload, parent: Work) -> None:
    """Nothing waits for a finished workload, but something may wait for its array."""
    if not workload.array:
        return
    waiting = (state.workloads[key] for key in lifecycle.descendants(state, [array_parent_key(workload.array.uid)]))
    uids = {workload.array.uid}.union(*((each.uid, each.array.uid if each.array else "") for each in waiting))
    if parent.uid in uids:
        raise InvalidError("name", f"it cannot wait for {parent.name}, which is waiting for its array")
