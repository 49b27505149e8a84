"""A workload's life apart from admission: eviction, checks, timers and dependencies.

`review` looks at one workload and does whatever is due. It is safe to call at any time, so it needs no record of why.
"""

from collections.abc import Sequence

from tidegate.engine.fold.decision import Decision
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import EXACT_PARENTS, Dependency, Outcome, Used, Workload, recast
from tidegate.engine.protocol.submit_forms import shape_of
from tidegate.engine.rules.checks import required_checks, retry_at
from tidegate.engine.rules.priority import current_priority
from tidegate.engine.rules.timers import Timer, backoff_ms, next_timer
from tidegate.engine.state.arrays import array_parent_key
from tidegate.engine.state.queues import Holder
from tidegate.engine.state.state import Binding, State


def review(decision: Decision, key: str) -> None:
    state = decision.state
    workload = state.workloads.get(key)
    if workload is None or workload.state == "Finished":
        return
    if (priority := current_priority(state, workload)) is not None:
        changed = recast(workload, facts.Updated)
        changed.priority, changed.class_priority = priority, None
        update(decision, workload, changed)
    if workload.after:
        _follow_parents(decision, workload)
    if workload.is_throttled and workload.array and state.arrays.next_in_turn(workload.array) == key:
        state.agenda.turns[workload.array.uid] = workload.array
    if workload.state == "Pending":
        _follow_early_checks(decision, workload)
    if workload.state in ("Reserved", "Admitted"):
        _follow_stop_policy(decision, workload, state.holders[key])
    if workload.state in ("Reserved", "Admitted"):
        _follow_checks(decision, workload, state.holders[key])
    if workload.state == "Evicting" and not workload.admitted_at:
        # It never started, so there is nothing to wait for.
        release(decision, workload)
    if (timer := next_timer(state, workload)) and timer[0] <= decision.heard_until:
        _expire(decision, workload, timer[1])


def update(decision: Decision, workload: Workload, changed: facts.Updated) -> None:
    changed.shape = shape_of(changed, workload.reclaimable)
    if changed != recast(workload, facts.Updated):
        asks_the_same = (changed.queue, changed.pod_sets) == (workload.queue, workload.pod_sets)
        changed.keeps_claim = bool(workload.claim) and asks_the_same and not (changed.gates or changed.after)
        decision.emit(facts.as_logged(workload, changed), workload.key)


def evict(
    decision: Decision, workload: Workload, reason: str, message: str, cause: str = "", *, until: int = 0, by: str = ""
) -> None:
    fact = facts.Evicted(workload.uid, workload.attempt, reason, cause, message, requeue_at=until, cancelled_by=by)
    decision.emit(fact, workload.key)
    decision.state.agenda.review[workload.key] = None


def release(decision: Decision, workload: Workload, used: Used | None = None) -> None:
    if workload.eviction and workload.eviction.reason == "Cancelled":
        finish(decision, workload, "Cancelled", used=used)
    else:
        decision.emit(facts.Released(workload.attempt, used or unreported_use(decision, workload)), workload.key)


def unreported_use(decision: Decision, workload: Workload) -> Used | None:
    """For a worker that was lost or never had it. Without this, the wait for a worker would count as time run."""
    if not EXECUTORS[workload.executor].runs_tasks:
        return None
    return Used(max(0, decision.now - workload.started_at - workload.paused_ms) if workload.started_at else 0)


def finish(
    decision: Decision,
    workload: Workload,
    outcome: Outcome,
    reason: str = "",
    message: str = "",
    exit_code: int | None = None,
    *,
    by: str = "",
    used: Used | None = None,
) -> None:
    if workload.after and not workload.owner:  # A rerun must know which of its parents had ended well.
        _set_parents(decision, workload, decision.state.parents_left(workload))
    by = (workload.eviction and workload.eviction.cancelled_by) or by
    fact = facts.Finished(workload.uid, workload.attempt, outcome, reason, message, exit_code, by, used)
    decision.emit(fact, workload.key)


def deactivate(decision: Decision, workload: Workload, message: str, cause: str = "", *, by: str = "") -> None:
    """Running work keeps its quota until it has stopped."""
    decision.emit(facts.Deactivated(cause, by), workload.key)
    if workload.state in ("Reserved", "Admitted"):
        evict(decision, workload, "Deactivated", message, cause)


def keep_outcomes(decision: Decision, *names: str) -> None:
    """Call before finished workloads go or lose these names, so that those that wait still know how they ended."""
    state = decision.state
    for name in names:
        if name in state.dependents and (parent := state.find(name)) and parent.outcome:
            decision.emit(facts.ParentBound(name, parent.outcome))


def keep_deletion(decision: Decision, workload: Workload) -> None:
    """Call before unfinished work goes for good, so that those that wait do not take it for a job yet to come."""
    for name in (workload.key, workload.alias):
        if name in decision.state.dependents and decision.state.find(name) is workload:
            decision.emit(facts.ParentBound(name))


def keep_array_outcome(decision: Decision, uid: str) -> None:
    """Call before an array expires or a member runs again, so that those that wait still know how it ended."""
    state, name = decision.state, array_parent_key(uid)
    if name in state.dependents and (outcome := state.base.arrays[uid].outcome):
        decision.emit(facts.ParentBound(name, outcome))


def expire(decision: Decision, keys: Sequence[str]) -> None:
    for key in keys if decision.state.dependents else ():
        keep_outcomes(decision, key, decision.state.workloads[key].alias)
    decision.emit(facts.Expired(tuple(keys)))


def descendants(state: State, parent_keys: Sequence[str]) -> set[str]:
    """The workloads that wait for these keys of `State.dependents`, those that wait for them, and so on."""
    found: set[str] = set()
    visited, frontier = set(parent_keys), list(parent_keys)
    while frontier:
        for key in state.dependents.get(frontier.pop(), ()):
            child = state.workloads[key]
            found.add(key)
            names = {key, child.alias, array_parent_key(child.array.uid) if child.array else key} - visited
            visited |= names
            frontier += names
    return found


def _follow_parents(decision: Decision, workload: Workload) -> None:
    skips, unfinished = decision.state.agenda.parents_to_skip, []
    if workload.key in skips:
        return
    for dependency, parent in decision.state.parents_of(workload):
        # Jobs reach a cluster in any order, so there a parent may be yet to come.
        if (parent is None and workload.owner is None) or (isinstance(parent, Binding) and not parent.outcome):
            if dependency.any_outcome:
                continue
            finish(
                decision, workload, "Failed", "DependencyFailed", f"{dependency.name} was deleted before it finished"
            )
            return
        if parent is None or parent.outcome is None:
            unfinished.append(dependency)
        elif not dependency.is_met_by(parent.outcome):
            finish(decision, workload, "Failed", "DependencyFailed", f"{dependency.name} ended as {parent.outcome}")
            return
    surplus = len(unfinished) - max(EXACT_PARENTS, len(workload.after) * 7 // 8)
    if surplus <= 0:
        _set_parents(decision, workload, tuple(unfinished))
    elif decision.state.shortcuts:
        skips[workload.key] = surplus - 1


def _set_parents(decision: Decision, workload: Workload, parents: tuple[Dependency, ...]) -> None:
    changed = recast(workload, facts.Updated)
    changed.after = parents
    update(decision, workload, changed)


def _follow_stop_policy(decision: Decision, workload: Workload, holder: Holder) -> None:
    for definition in (holder.local_queue.object, holder.queue.object):
        policy = definition.spec.stop_policy if definition else "Hold"
        if workload.state == "Reserved" and (
            policy != "None" or (definition and definition.metadata.deletion_timestamp)
        ):
            decision.emit(facts.Unreserved(), workload.key)
        elif workload.state == "Admitted" and definition and policy == "HoldAndDrain":
            message = f"{definition.kind} {definition.metadata.name} is stopped and drained"
            evict(decision, workload, f"{definition.kind}Stopped", message)
            holder.queue.tree.stopping.add(holder.key)


def _follow_early_checks(decision: Decision, workload: Workload) -> None:
    queue = decision.state.queue_of(workload)
    if queue and queue.object:
        checks = required_checks(decision.state, queue.object, workload, None)
        if checks != workload.checks and not workload.attempt:
            decision.emit(facts.ChecksChanged(checks), workload.key)


def _follow_checks(decision: Decision, workload: Workload, holder: Holder) -> None:
    if holder.queue.object:
        checks = required_checks(decision.state, holder.queue.object, workload, workload.admission)
        if checks != workload.checks:
            decision.emit(facts.ChecksChanged(checks), workload.key)
    first = {check.state: check for check in reversed(workload.checks)}
    if check := first.get("Rejected"):
        deactivate(decision, workload, f"admission check {check.name} rejected it: {check.message}", "AdmissionCheck")
    elif check := first.get("Retry"):
        message = f"admission check {check.name} asked for a retry: {check.message}"
        evict(decision, workload, "AdmissionCheck", message, until=retry_at(workload.checks, decision.now))
    elif workload.awaits_second_pass:
        decision.state.agenda.second_pass[workload.key] = None
    elif workload.state == "Reserved" and workload.admission and "Pending" not in first:
        decision.emit(recast(workload.admission, facts.Admitted), workload.key)


def _expire(decision: Decision, workload: Workload, timer: Timer) -> None:
    if timer == "Backoff":
        decision.emit(facts.BackoffFinished(), workload.key)
    elif timer == "Retention":
        keep_deletion(decision, workload)
        decision.emit(facts.Removed(workload.uid), workload.key)
    elif timer == "Lease":
        finish(
            decision, workload, "Failed", "LeaseExpired", f"its lease was not renewed for {workload.lease_seconds} s"
        )
    elif timer == "MaximumExecutionTime":
        message = f"it ran for its maximum of {workload.max_execution_seconds} s"
        deactivate(decision, workload, message, "MaximumExecutionTimeExceeded")
    elif (wait_ms := backoff_ms(decision.state.configuration, workload.requeue_count + 1)) is None:
        deactivate(decision, workload, "its pods were not ready in time, too often", "RequeuingLimitExceeded")
    else:
        message = "its pods were not ready in time"
        evict(decision, workload, "PodsReadyTimeout", message, timer, until=decision.now + wait_ms)
