"""For a workload that is in line: whether it can ever fit, where it stands, and what is in its way."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from tidegate.engine.answers import words
from tidegate.engine.answers.explain.advice import remedies
from tidegate.engine.answers.explain.advice.places import awaits_machines
from tidegate.engine.answers.explain.explanation import Explanation, Place
from tidegate.engine.answers.explain.fit import measure, report_flavors
from tidegate.engine.answers.explain.rivals import report_borrowing, report_holders, report_preemption
from tidegate.engine.answers.explain.room import report_room
from tidegate.engine.answers.explain.subject import Subject
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.rules.budgets import Balance, spent_budget
from tidegate.engine.rules.ordering import line_rank
from tidegate.engine.rules.usage_fairness import local_queue_usage, ranks_by_usage
from tidegate.engine.scheduler.assignment import FIT, Assignment
from tidegate.engine.scheduler.backfill import Hold, Holds
from tidegate.engine.scheduler.fit.demand import barrier
from tidegate.engine.scheduler.fit.pods import per_pod_amounts
from tidegate.engine.scheduler.lines import file_changed_lines
from tidegate.engine.scheduler.reservation import admission_is_blocked
from tidegate.engine.scheduler.trial import Trial
from tidegate.engine.state.queues import Line, QueueState
from tidegate.engine.state.state import State


class Backlog(NamedTuple):
    """What a state that has only some of the waiting workloads cannot tell by itself."""

    place: Place | None = None
    is_whole: bool = True


def explain_in_line(answer: Explanation, real: State, state: State, workload: Workload, place: Place | None) -> None:
    """`state` is a copy of the part of `real` that matters, and `workload` is the copy's. `place` may be known."""
    file_changed_lines(state)
    line = state.lines[workload.shape]
    assert line.filed is not None and line.demand is not None
    queue = line.filed[0]
    subject = Subject(state, workload, queue, line.demand, measure(queue, line.demand))
    answer.add("Asks for", _request(state, workload))
    if _never_fits(subject):
        explain_never(answer, real, subject)
        return

    answer.place = place = place or place_in_line(real, real.queues[queue.name], workload)
    behind = f", which starts with {words.seen_from(workload.namespace, place.behind)}" if place.behind else ""
    waited = words.span(state.now - workload.queued_at)
    stands = f"{words.ordinal(place.position)} of {place.of:,} in the line of ClusterQueue {queue.name}{behind}"
    answer.add("Place", f"{stands}; waiting for {waited}")
    report_flavors(answer, subject.fit)
    assignment = Holds(state).avoiding(workload, line.demand, subject.assign())
    if not assignment.feasible:
        lacking = words.listed(list(dict.fromkeys(gap.pair[1] for gap in subject.fit.gaps))) or "quota"
        if (no_room := report_room(answer, subject)) and not subject.fit.gaps:
            answer.conclude("NotYet", f"has quota in ClusterQueue {queue.name}, but no room yet: {no_room}")
        else:
            nor = ", nor is there room on the nodes" if no_room else ""
            answer.conclude("NotYet", f"fits ClusterQueue {queue.name}, but not yet: too little {lacking} is free{nor}")
        report_holders(answer, subject)
        report_borrowing(answer, subject)
        report_preemption(answer, subject)
        _report_own_hold(answer, subject)
    if _held_back(answer, subject, line, assignment, place):
        return
    if assignment.feasible:
        _explain_turn(answer, subject, assignment, place)
    else:
        remedies.for_a_shortage(answer, subject)


@contextmanager
def _all_gone(subject: Subject) -> Iterator[None]:
    """The work of other trees may be on the same nodes."""
    sharing = subject.state.queues.values() if subject.state.nodes.sets else [subject.queue]
    with Trial() as trial:
        for tree in dict.fromkeys(queue.tree for queue in sharing):
            trial.vacate(tree)
        if growing := subject.state.holders.get(subject.workload.key):
            trial.take(growing)
        yield


def _never_fits(subject: Subject) -> bool:
    with _all_gone(subject):
        return not subject.assign().feasible


def explain_never(answer: Explanation, real: State, subject: Subject) -> None:
    why = "it asks for more than the queue can ever have"
    if subject.demand.objection:
        why = subject.demand.objection.replace(f"ClusterQueue {subject.queue.name} ", "the queue ")
    elif subject.fit.ineligible:
        why = "its pods may not run on any of the queue's flavors"
    with _all_gone(subject):
        idle = subject._replace(fit=measure(subject.queue, subject.demand))
        report_flavors(answer, idle.fit)
        no_room = report_room(answer, idle, is_idle=True)
        if no_room and not (subject.demand.objection or idle.fit.ineligible or idle.fit.gaps):
            why = no_room
        if awaits_machines(idle):
            answer.conclude("Blocked", f"waits for a machine that is drained or down: {why}")
        else:
            answer.conclude("NeverFits", f"will never fit ClusterQueue {subject.queue.name} as it is: {why}")
        report_borrowing(answer, idle)
        remedies.for_a_misfit(answer, real, idle)
    if subject.queue.is_strict:
        answer.add("Note", "under StrictFIFO it holds up every workload behind it, until it is changed or cancelled")


def _held_back(answer: Explanation, subject: Subject, line: Line, assignment: Assignment, place: Place) -> bool:
    """What would keep it waiting even if its quota were free."""
    state, queue = subject.state, subject.queue
    if unsynced := [name for name, synced in state.base.clusters.items() if not synced]:
        answer.conclude("NotYet", f"waits, as all do, until the adapter has read cluster {words.listed(unsynced)}")
        answer.add("To start", "if that lasts, see `tidegate doctor`; `tidegate detach` gives the cluster up")
    elif balance := spent_budget(state, queue, line):
        _explain_budget(answer, balance, state.now)
    elif queue.is_strict and place.behind:
        _explain_strict_order(answer, subject, assignment, place.behind)
    elif assignment.mode is FIT and (hold := Holds(state).against(subject.workload, assignment)):
        _explain_hold(answer, subject, hold)
    elif assignment.mode is FIT and admission_is_blocked(state, subject.workload):
        unready = words.listed([subject.name_of(key) for key in sorted(state.unready)])
        answer.conclude("NotYet", f"fits now, but blockAdmission holds it until the pods of {unready} are ready")
    else:
        return False
    return True


def _explain_hold(answer: Explanation, subject: Subject, hold: Hold) -> None:
    now, older = subject.state.now, subject.name_of(hold.workload.key)
    what = "quota or room" if subject.demand.is_placed else "quota"
    answer.conclude("NotYet", f"fits now, but backfill holds that {what} for {older}, which it could delay")
    waited = f"{older} has waited {words.span(now - hold.workload.queued_at)}"
    if hold.starts_by is None:
        answer.add("Backfill", f"{waited}, for work that has no maximum execution time, so nothing can slip in")
    elif hold.starts_by <= now:
        answer.add("Backfill", f"{waited}, and starts as soon as the work that is being stopped has gone")
    else:
        answer.add("Backfill", f"{waited}, and is due to start {_within(hold.starts_by, now)}")
    can_slip_in = hold.starts_by is not None and hold.starts_by > now
    sooner = f", or give a maximum execution time under {words.span((hold.starts_by or now) - now)}"
    answer.add("To start", f"wait for {older} to start{sooner if can_slip_in else ''}")


def _report_own_hold(answer: Explanation, subject: Subject) -> None:
    if hold := Holds(subject.state).of(subject.queue, subject.workload):
        held = "quota and a place are held for it" if subject.demand.is_placed else "quota is held for it"
        if hold.starts_by is None:
            answer.add("Backfill", f"{held} as {'they come' if subject.demand.is_placed else 'it comes'} free")
        else:
            answer.add("Backfill", f"{held}, to start {_within(hold.starts_by, subject.state.now)}")


def _within(at: int, now: int) -> str:
    return f"within {words.span(at - now)} ({timestamp(at)})"


def _explain_budget(answer: Explanation, balance: Balance, now: int) -> None:
    kind, *_, name = balance.queue.split("/")
    resource = balance.resource
    spent, allowed = (words.number(resource, round(amount)) for amount in (balance.spent, balance.allowed))
    answer.conclude(
        "NotYet" if balance.allowed else "Blocked", f"is held: {kind} {name} has spent its {resource} budget"
    )
    renewal = f"renews in {words.span(balance.renews_at - now)} ({timestamp(balance.renews_at)})"
    answer.add("Budget", f"{spent} of {allowed} {resource}-hours are spent; it {renewal}")
    answer.add("To start", f"{'wait for that, or ' if balance.allowed else ''}raise tidegate/budget on {kind} {name}")


def _explain_strict_order(answer: Explanation, subject: Subject, assignment: Assignment, first_key: str) -> None:
    first, name = subject.state.waiter(first_key), subject.name_of(first_key)
    if assignment.feasible:
        answer.conclude("NotYet", f"fits now, but StrictFIFO lets nothing pass {name}, which is first in line")
    else:
        answer.add("Order", f"StrictFIFO: it also waits until {name} and the others ahead of it have started")
    demand = subject.state.lines[first.shape].demand
    if demand and _never_fits(subject._replace(workload=first, demand=demand)):
        answer.conclude("Blocked", f"is stuck behind {name}, which will never fit, and StrictFIFO lets nothing pass it")
        own_way = f"cancel {name}, or see `tidegate explain {first.name} -n {first.namespace}`"
        answer.add("To start", f"ask an administrator to cancel {name}" if words.is_withheld(first_key) else own_way)
    elif assignment.feasible:
        answer.add("To start", f"wait for those ahead of it, or give it a priority above {first.priority}")


def _explain_turn(answer: Explanation, subject: Subject, assignment: Assignment, place: Place) -> None:
    """Its quota can be had, and yet it has not been given."""
    if assignment.victims:
        victims = words.listed([subject.name_of(victim.holder.key) for victim in assignment.victims])
        answer.conclude("NotYet", f"can make room by preempting {victims}, when its turn comes")
    elif assignment.mode is not FIT:
        answer.conclude("NotYet", "fits once the workloads that are being evicted have stopped")
    elif subject.queue.parent and len(subject.queue.tree.with_ready) > 1:
        answer.conclude(
            "NotYet", "fits now, but the free quota goes first to workloads that are ahead of it in the cohort"
        )
    else:
        answer.conclude("NotYet", "fits now, and waits for its turn" if place.behind else "fits now, and is next")


def _request(state: State, workload: Workload) -> str:
    parts = []
    for pod_set in workload.pod_sets:
        each = words.amounts(per_pod_amounts(state, workload.namespace, pod_set))
        count = pod_set.count - (workload.reclaimable or {}).get(pod_set.name, 0)
        fewest = f" (at least {pod_set.min_count})" if pod_set.min_count else ""
        level = pod_set.topology_request.required if pod_set.topology_request and count > 1 else ""
        close = level and f" {words.in_one(level)}"
        parts.append(each if count == 1 else f"{words.counted(count, 'pod')}{fewest} of {each}{close}")
    by_class = f" ({workload.priority_class})" if workload.priority_class else ""
    return f"{'; '.join(parts)}, at priority {workload.priority}{by_class}"


def place_in_line(state: State, queue: QueueState, workload: Workload) -> Place:
    def standing(line: Line) -> tuple[Any, ...]:
        """What orders lines before the age of their members does."""
        return local_queue_usage(state, line.local_queue) if ranks_by_usage(state, queue) else 0, line_rank(line)[0]

    own_line = state.lines[workload.shape]
    own_standing, own_entry = standing(own_line), own_line.members[workload.key]
    lines = [line for local in queue.local_queues.values() for line in local.lines.values() if not barrier(state, line)]
    standings = {line: standing(line) for line in lines}
    ahead = 0
    for line, its_standing in standings.items():
        if its_standing == own_standing:
            ahead += sum(map(own_entry.__gt__, line.members.values()))
        elif its_standing < own_standing:
            ahead += len(line.members)
    first = min((standings[line], line.members.first()) for line in lines)[1][-1]
    return Place(ahead + 1, sum(len(line.members) for line in lines), first if ahead else None)
