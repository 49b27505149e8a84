"""What would let a workload start. Each suggestion is tried on the copy of the state before it is made."""

import math
from collections.abc import Iterator

from tidegate.engine.answers import words
from tidegate.engine.answers.explain.explanation import Explanation
from tidegate.engine.answers.explain.misfit import asking_for_less, raising_quota, ways_to_fit
from tidegate.engine.answers.explain.subject import Subject
from tidegate.engine.model.objects.queues import WorkloadPriorityClass
from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.timers import execution_ends_at
from tidegate.engine.scheduler.assignment import Victim
from tidegate.engine.scheduler.preemption.victims import minimise
from tidegate.engine.scheduler.trial import Trial, fits
from tidegate.engine.state.queues import Allocation, Holder
from tidegate.engine.state.state import State

_PRIORITIES_TRIED = 16
_QUEUES_TRIED = 100


def for_a_shortage(answer: Explanation, subject: Subject) -> None:
    remedies = [*_wait(subject), *_priority(subject), *_other_flavors(subject), *_less(subject), *_more_quota(subject)]
    _offer(answer, subject.workload, remedies)


def for_a_misfit(answer: Explanation, real: State, subject: Subject) -> None:
    _offer(answer, subject.workload, list(ways_to_fit(real, subject)))


def _offer(answer: Explanation, workload: Workload, remedies: list[str]) -> None:
    answer.add("To start", *remedies[:1], *(f"or {remedy}" for remedy in remedies[1:]))
    if not workload.owner:
        answer.add("To change", f"tidegate cancel {workload.name} -n {workload.namespace}, and submit it again")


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
        yield asking_for_less(gaps)


def _more_quota(subject: Subject) -> Iterator[str]:
    if subject.fit.gaps:
        yield raising_quota(subject)
