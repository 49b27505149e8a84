"""What would let a workload start. Each suggestion is tried on the copy of the state before it is made."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from tidegate.engine.answers import words
from tidegate.engine.answers.base import fork
from tidegate.engine.answers.explain.explanation import Explanation
from tidegate.engine.answers.explain.fit import Gap
from tidegate.engine.answers.explain.subject import Subject
from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.model.objects.queues import WorkloadPriorityClass
from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.timers import execution_ends_at
from tidegate.engine.scheduler.assignment import Victim
from tidegate.engine.scheduler.fit.assign import assign
from tidegate.engine.scheduler.fit.demand import barrier, demand_of, per_pod_amounts
from tidegate.engine.scheduler.preemption.victims import minimise
from tidegate.engine.scheduler.trial import Trial, fits
from tidegate.engine.state.queues import Allocation, Holder, Line
from tidegate.engine.state.state import State

_PRIORITIES_TRIED = 16
_QUEUES_TRIED = 100


def for_a_shortage(answer: Explanation, subject: Subject) -> None:
    _offer(
        answer, [*_wait(subject), *_priority(subject), *_other_flavors(subject), *_less(subject), *_more_quota(subject)]
    )


def for_a_misfit(answer: Explanation, real: State, subject: Subject) -> None:
    """`subject` was measured on an idle tree."""
    remedies = [*_cover(subject)]
    if subject.fit.ineligible:
        remedies.append("change its tolerations or node selector to suit one of these flavors")
    elif not subject.demand.objection:
        remedies += [*_other_flavors(subject), *_less(subject), *_more_quota(subject)]
    _offer(answer, [*remedies, *_other_queues(real, subject.workload, subject.state.now)])


def _offer(answer: Explanation, remedies: list[str]) -> None:
    answer.add("To start", *remedies[:1], *(f"or {remedy}" for remedy in remedies[1:]))


def _wait(subject: Subject) -> Iterator[str]:
    def ends(holder: Holder) -> tuple[float, int]:
        workload = holder.workload
        return execution_ends_at(workload, workload.admitted_at or subject.state.now) or math.inf, workload.reserved_seq

    need, gone, enough = subject.need, list[Victim](), list[Victim]()
    rivals = sorted(subject.rivals(), key=ends)
    with Trial() as trial:
        for holder in rivals:
            trial.free(holder)
            gone.append(Victim(holder, ""))
            if fits(need):
                enough = minimise(trial, need, gone)
                break
    if names := [subject.name_of(holder.key) for holder, _ in enough]:
        yield f"wait for running work to end: {words.listed(names)} would be enough"


def _priority(subject: Subject) -> Iterator[str]:
    own = subject.workload.priority or 0
    steps = sorted({holder.priority + 1 for holder in subject.rivals() if holder.priority >= own})
    for priority in (*steps[:-1][:_PRIORITIES_TRIED], *steps[-1:]):
        if victims := subject.assign(priority).victims:
            classes = (each for each in subject.state.objects.values() if isinstance(each, WorkloadPriorityClass))
            enough = min(((each.value, each.metadata.name) for each in classes if each.value >= priority), default=None)
            such_as = f" (class {enough[1]} has {enough[0]})" if enough else ""
            names = words.listed([subject.name_of(victim.holder.key) for victim in victims])
            yield f"raise its priority to {priority} or more{such_as}, which preempts {names}"
            return


def _other_flavors(subject: Subject) -> Iterator[str]:
    obstacles = [options for options in subject.fit.groups if all(each.objection or each.gaps for each in options)]
    if len(obstacles) == 1:
        ruled_out = (each for each in obstacles[0] if each.objection)
        if roomy := [each.flavor for each in ruled_out if fits(Allocation(subject.queue, each.usage))]:
            yield f"change its tolerations or node selector to suit {words.listed(roomy, last='or')}, which has room"


def _less(subject: Subject) -> Iterator[str]:
    gaps = subject.fit.gaps
    if gaps and all(gap.free for gap in gaps) and len({gap.pair[1] for gap in gaps}) == len(gaps):
        most = [f"{format_amount(gap.pair[1], gap.free)} {gap.pair[1]}" for gap in gaps]
        yield f"ask for at most {words.listed(most, 8)} in all"


def _more_quota(subject: Subject) -> Iterator[str]:
    def raised(gap: Gap) -> str:
        flavor, resource = gap.pair
        nominal = subject.queue.planned[gap.pair].nominal
        old, new = (format_amount(resource, amount) for amount in (nominal, nominal + gap.needs - gap.available))
        return f"{resource} in {flavor} from {old} to {new}"

    if subject.fit.gaps:
        yield f"raise the nominalQuota of ClusterQueue {subject.queue.name}: {', '.join(map(raised, subject.fit.gaps))}"


def _cover(subject: Subject) -> Iterator[str]:
    if not subject.demand.objection:
        return
    covered = [resource for group in subject.queue.groups for resource in group.resources]
    each_set = (per_pod_amounts(subject.state, subject.workload.namespace, each) for each in subject.workload.pod_sets)
    asked = dict.fromkeys(resource for amounts in each_set for resource, amount in amounts.items() if amount)
    if uncovered := [
        resource for resource in asked if resource not in covered and resource in subject.demand.objection
    ]:
        unasked = [resource for resource in covered if resource not in asked]
        same_kind = (each for each in unasked if each.rpartition("/")[2] == uncovered[0].rpartition("/")[2])
        close = next(same_kind, None) or words.nearest(uncovered[0], unasked, likeness=0.8)
        yield f"ask for {close} instead of {uncovered[0]}" if close else f"stop asking for {words.listed(uncovered)}"
        yield f"add {words.listed(uncovered)} to the resourceGroups of ClusterQueue {subject.queue.name}"
    else:
        yield f"bring its requests and limits within the LimitRanges of namespace {subject.workload.namespace}"


def _other_queues(real: State, workload: Workload, now: int) -> Iterator[str]:
    """Where it could fit, whether or not it would start at once."""
    nearby = [local for local in real.local_queues.values() if local.namespace == workload.namespace]
    others = {each.name: each.queue for each in nearby[:_QUEUES_TRIED] if each.queue and each.name != workload.queue}
    idle, fitting = fork(real, (), now, {queue.tree for queue in others.values()}), []
    for name in sorted(others):
        line = Line(replace(workload, queue=name), idle.local_queues[workload.namespace, name])
        queue = idle.queues[others[name].name]
        if not barrier(idle, line) and assign(idle, queue, line.sample, demand_of(idle, line, queue)).feasible:
            fitting.append(name)
    if fitting:
        yield f"submit it to LocalQueue {words.listed(fitting, last='or')}, where it can fit"
