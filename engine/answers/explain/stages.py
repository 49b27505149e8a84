"""Finds out at which stage a workload is, and explains those that come before and after the wait for quota."""

from tidegate.engine.answers import words
from tidegate.engine.answers.base import fork
from tidegate.engine.answers.explain.barriers import explain_barrier
from tidegate.engine.answers.explain.explanation import Explanation
from tidegate.engine.answers.explain.forecast import Forecast, run_time
from tidegate.engine.answers.explain.growth import explain_growth
from tidegate.engine.answers.explain.in_line import Backlog, explain_in_line, explain_never
from tidegate.engine.answers.explain.parents import explain_parents
from tidegate.engine.answers.explain.subject import Subject, subject_in
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.labels import MAX_EXEC_TIME
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.waiting import own_reason, timestamp
from tidegate.engine.rules.timers import awaits_pods, time_limit_at
from tidegate.engine.scheduler.fit.demand import barrier
from tidegate.engine.scheduler.fit.gangs import delayed_gangs
from tidegate.engine.scheduler.placement.search import first_without_place
from tidegate.engine.scheduler.placement.shortfall import shortfall
from tidegate.engine.scheduler.preemption.victims import protected_until
from tidegate.engine.state.queues import Line
from tidegate.engine.state.state import State

_DEACTIVATIONS = {
    "": "somebody deactivated it",
    "MaximumExecutionTimeExceeded": "it ran for its maximum execution time",
    "RequeuingLimitExceeded": "its pods were not ready in time, too often",
    "AdmissionCheck": "an admission check rejected it",
}


_ALL_THERE = Backlog()


def explain(state: State, key: str, now: int, backlog: Backlog = _ALL_THERE) -> Explanation:
    """`key` must be in `state.workloads`. The state is only read: everything is tried on a copy."""
    workload, now = state.workloads[key], max(now, state.base.at)
    queue = state.queue_of(workload)
    answer = Explanation(workload.namespace, workload.name, workload.state, eviction=workload.eviction)
    answer.cluster_queue = queue.name if queue else None
    if workload.eviction and not workload.outcome:
        why = words.why_evicted(workload.namespace, workload.eviction)
        answer.add("Evicted", f"{words.ago(now - workload.evicted_at)}: {why}")
    if workload.outcome:
        explain_finished(answer, workload, now)
    elif workload.holds_quota:
        _holding(answer, state, workload, now, backlog)
    else:
        _pending(answer, state, workload, now, backlog)
    return answer


def _pending(answer: Explanation, state: State, workload: Workload, now: int, backlog: Backlog) -> None:
    if workload.failures and workload.requeued_reason == "Retried":
        why = f": {workload.message}" if workload.message else ""
        answer.add("Retry", f"{workload.failures} of {workload.retries}, as attempt {workload.attempt} failed{why}")
    line = Line(workload, state.local_queues[workload.namespace, workload.queue])
    if not workload.active:
        why = _DEACTIVATIONS.get(workload.deactivation_cause, workload.deactivation_cause)
        answer.conclude("Blocked", f"is deactivated: {why if workload.deactivated_at else 'it was submitted so'}")
        answer.add("To start", _activation(workload))
    elif reason := barrier(state, line):
        explain_barrier(answer, state, line, reason)
    elif (workload.after or workload.is_throttled) and (misfit := _as_misfit(state, workload, now)):
        explain_never(answer, state, misfit)
    else:
        forecast = Forecast(state, workload, now, is_whole=backlog.is_whole)
        if own_reason(workload):
            _sidelined(answer, state, workload, now)
        else:
            explain_in_line(answer, state, forecast.state, forecast.workload, backlog.place)
        if answer.verdict == "NotYet":
            forecast.add_estimate(answer)


def _as_misfit(state: State, workload: Workload, now: int) -> Subject | None:
    queue = state.queue_of(workload)
    subject = queue and subject_in(fork(state, (), now, [queue.tree]), workload)
    return None if not subject or subject.assign().feasible else subject


def _where(workload: Workload) -> str:
    return f"{workload.name} -n {workload.namespace}"


def _activation(workload: Workload) -> str:
    """Work starts again from the top, so under the same time limit it would be stopped again."""
    is_overrun = workload.deactivation_cause == "MaximumExecutionTimeExceeded"
    longer_s = 2 * (workload.max_execution_seconds or 0) if is_overrun else 0
    if not workload.owner:
        more_time = f" --max-time {words.span(1000 * longer_s)}" if longer_s else ""
        return f"tidegate resume workload {_where(workload)}{more_time}"
    spec, steps = '"active":true', []
    if longer_s and workload.owner.kind == "Workload":
        spec += f',"maximumExecutionTimeSeconds":{longer_s}'
    elif longer_s:
        job = f"{workload.owner.kind.lower()} {workload.owner.name} -n {workload.namespace}"
        steps.append(f"kubectl label {job} {MAX_EXEC_TIME}={longer_s} --overwrite")
    steps.append(f"""kubectl patch workload {_where(workload)} --type merge -p '{{"spec":{{{spec}}}}}'""")
    return " && ".join(steps)


def _sidelined(answer: Explanation, state: State, workload: Workload, now: int) -> None:
    if workload.gates:
        answer.conclude("Blocked", f"is not in line yet: its admission is gated by {words.listed(workload.gates)}")
        answer.add("To start", "whoever set a gate must remove it")
    elif workload.after:
        explain_parents(answer, state, workload, now, lambda key: explain(state, key, now))
    elif workload.is_throttled and (member := workload.array):
        limit = f"array {member.name} runs at most {member.max_running:,} at a time"
        answer.conclude("NotYet", f"is not in line yet: {limit}")
        running, taken = state.base.arrays[member.uid].running, state.arrays.turns_taken[member.uid]
        others = state.arrays.awaiting_turn[member.uid]
        ahead = sum(each < others[workload.key] for each in others.values())
        answer.add("Array", f"{running:,} running, {taken - running:,} in line for quota, {ahead:,} more ahead of it")
    elif workload.requeue_at:
        left = words.span(workload.requeue_at - now)
        answer.conclude("NotYet", f"is backing off: it rejoins the line in {left}, at {timestamp(workload.requeue_at)}")
    elif workload.claim:
        answer.conclude("Starting", "starts as soon as the workloads that were preempted for it have stopped")
        answer.add("Quota", f"kept for it in {words.granted(workload.claim)}")
        queues = state.queues[workload.claim.cluster_queue].tree.queues
        stopping = [h.key for queue in queues for h in queue.holders.values() if h.workload.state == "Evicting"]
        answer.add("Stopping", words.listed([words.seen_from(workload.namespace, key) for key in stopping]))
    elif reason := own_reason(workload):
        answer.conclude("Blocked", f"is not in line: {reason.message}")


def _holding(answer: Explanation, state: State, workload: Workload, now: int, backlog: Backlog) -> None:
    assert workload.admission is not None
    quota = f"{words.granted(workload.admission)} (attempt {workload.attempt})"
    if workload.state == "Evicting":
        ends = workload.eviction and workload.eviction.reason == "Cancelled"
        then = "is finished" if ends else "waits again" if workload.active else "stays deactivated"
        answer.conclude("Stopping", f"has been evicted: it keeps its quota until it has stopped, and then {then}")
        if EXECUTORS[workload.executor].run_by_submitter:
            answer.add("To go on", f"whoever runs it must stop it, then: tidegate release {_where(workload)}")
    elif workload.awaits_second_pass:
        answer.conclude("NotYet", "has its quota and has passed its admission checks, and waits for room on nodes")
        holders = (each.workload for each in state.holders.values())
        answer.add("Room", _lack_of_room(fork(state, holders, now), workload))
    elif workload.state == "Reserved":
        pending = [check for check in workload.checks if check.state != "Ready"]
        answer.conclude("NotYet", f"has its quota, and waits for {words.counted(len(pending), 'admission check')}")
        for check in pending:
            said = f": {check.message}" if check.message else ""
            answer.add("Check", f"{check.name} has been {check.state} for {words.span(now - check.changed_at)}{said}")
        if workload.admission.lacks_a_place:
            answer.add("Room", "its pods are placed after that, on the nodes that there are by then")
    else:
        waited = words.span(workload.admitted_at - workload.queued_at)
        answer.conclude("Running", f"was admitted {words.ago(now - workload.admitted_at)}, after waiting {waited}")
        _running(answer, state, workload, now)
    answer.add("Quota", quota)
    if workload.growth:
        explain_growth(answer, state, workload, now, backlog)


def _lack_of_room(state: State, workload: Workload) -> str:
    try:
        gang = first_without_place(delayed_gangs(state, workload), "vacant")
    except InvalidError as error:
        return str(error)
    return shortfall(gang, "vacant").message if gang else "there is some now"


def _running(answer: Explanation, state: State, workload: Workload, now: int) -> None:
    if awaits_pods(state, workload):
        answer.add("Pods", "not all are ready. That is up to the cluster now: see `kubectl describe pods`")
    if workload.resized_at > workload.admitted_at:
        for check in (each for each in workload.checks if each.state != "Ready"):
            answer.add("Check", f"{check.name} is {check.state}, so the pods of its last growth are still held back")
    expected = run_time(state, workload, now)
    if expected and expected.basis == "history":
        left = words.span(workload.admitted_at + expected.length_ms - now)
        answer.add("Ends", f"in about {left}, going by earlier runs of its shape")
    if ends_at := time_limit_at(workload):
        answer.add("Ends", f"in {words.span(ends_at - now)} at the latest, by its maximum execution time")
    if (until := protected_until(state.holders[workload.key])) > now:
        answer.add(
            "Protected", f"from preemption for another {words.span(until - now)}, by its queue's minimum run time"
        )


def explain_finished(answer: Explanation, workload: Workload, now: int) -> None:
    answer.conclude("Finished", f"finished {words.ago(now - workload.finished_at)}: {workload.outcome}")
    code = f"exit code {workload.exit_code}" if workload.exit_code else ""
    message = words.besides_exit_code(workload.message or workload.reason, workload.exit_code)
    answer.add("Because", ": ".join(filter(None, (code, message))))
    if workload.admission and workload.admitted_at:
        ran = words.span(workload.finished_at - workload.admitted_at)
        answer.add("Ran", f"for {ran} in {words.granted(workload.admission)} (attempt {workload.attempt})")
    elif not workload.attempt:
        answer.add("Ran", "never")
