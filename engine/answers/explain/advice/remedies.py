"""The advice that is given, and that for a shortage which will pass."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from tidegate.engine.answers import words
from tidegate.engine.answers.base import fork
from tidegate.engine.answers.explain.advice.misfit import asking_for_less, raising_quota, ways_to_fit, with_quota_raised
from tidegate.engine.answers.explain.advice.places import ways_to_place
from tidegate.engine.answers.explain.advice.variants import running_anywhere, within_free_quota
from tidegate.engine.answers.explain.explanation import Explanation
from tidegate.engine.answers.explain.subject import Subject, subject_in
from tidegate.engine.model.objects.queues import WorkloadPriorityClass
from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.timers import execution_ends_at
from tidegate.engine.scheduler.assignment import Victim
from tidegate.engine.scheduler.preemption.removal import Removal
from tidegate.engine.scheduler.trial import Trial
from tidegate.engine.state.increments import Increment
from tidegate.engine.state.queues import Holder
from tidegate.engine.state.state import State

_PRIORITIES_TRIED = 16


def for_a_shortage(answer: Explanation, subject: Subject) -> None:
    kinds = _wait, _priority, _other_flavors, _less, ways_to_place, _more_quota
    _offer(answer, subject.workload, [remedy for kind in kinds for remedy in kind(subject)])


def for_a_misfit(answer: Explanation, real: State, subject: Subject) -> None:
    is_growth = type(subject.workload) is Increment  # Its running pods fix its queue, flavors and requests.
    _offer(answer, subject.workload, ["ask for fewer pods"] if is_growth else list(ways_to_fit(real, subject)))


def _offer(answer: Explanation, workload: Workload, remedies: list[str]) -> None:
    answer.add("To start", *remedies[:1], *(f"or {remedy}" for remedy in remedies[1:]))
    if not (workload.owner or type(workload) is Increment):
        answer.add("To change", f"tidegate cancel {workload.name} -n {workload.namespace}, and submit it again")


def _in_the_way(subject: Subject) -> list[Holder]:
    return list({holder.key: holder for holder in (*subject.rivals(), *subject.neighbours())}.values())


def _wait(subject: Subject) -> Iterator[str]:
    def ends(holder: Holder) -> tuple[float, int]:
        workload = holder.workload
        return execution_ends_at(workload, workload.admitted_at or subject.state.now) or math.inf, workload.reserved_seq

    rivals = (Victim(holder, "") for holder in sorted(_in_the_way(subject), key=ends))
    with Trial() as trial:
        removal = Removal(trial, subject.need)
        enough = removal.needed() if any(map(removal.makes_room, rivals)) or removal.has_made_room() else []
    if names := [subject.name_of(holder.key) for holder, _ in enough]:
        yield f"wait for running work to end: {words.listed(names)} would be enough"


def _priority(subject: Subject) -> Iterator[str]:
    own = subject.workload.priority or 0
    steps = sorted({holder.priority + 1 for holder in _in_the_way(subject) if holder.priority >= own})
    for priority in (*steps[:-1][:_PRIORITIES_TRIED], *steps[-1:]):
        if victims := subject.assign(priority).victims:
            classes = (each for each in subject.state.objects.values() if isinstance(each, WorkloadPriorityClass))
            enough = min(((each.value, each.metadata.name) for each in classes if each.value >= priority), default=None)
            such_as = f" (class {enough[1]} has {enough[0]})" if enough else ""
            names = words.listed([subject.name_of(victim.holder.key) for victim in victims])
            yield f"raise its priority to {priority} or more{such_as}, which preempts {names}"
            return


def _other_flavors(subject: Subject) -> Iterator[str]:
    obstacles = [options for options in subject.fit.groups if all(each.is_obstacle for each in options)]
    if len(obstacles) == 1:
        ruled_out = (each for each in obstacles[0] if each.objection)
        anywhere = replace(subject.workload, pod_sets=tuple(map(running_anywhere, subject.workload.pod_sets)))
        relaxed = subject_in(subject.state, anywhere)
        options = (each for group in (relaxed.fit.groups if relaxed else ()) for each in group)
        is_open = {each.flavor: not each.is_obstacle for each in options if each.pod_set == obstacles[0][0].pod_set}
        roomy = [each.flavor for each in ruled_out if is_open.get(each.flavor)]
        if roomy and subject.would_start(anywhere):
            yield f"change its tolerations or node selector to suit {words.listed(roomy, last='or')}, which has room"


def _less(subject: Subject) -> Iterator[str]:
    gaps = subject.fit.gaps
    if gaps and all(gap.free for gap in gaps) and len({gap.pair[1] for gap in gaps}) == len(gaps):
        smaller = within_free_quota(subject.workload, gaps)
        if subject.would_start(smaller):
            yield asking_for_less(gaps)


def _more_quota(subject: Subject) -> Iterator[str]:
    state = subject.state
    if not subject.fit.gaps or subject.fit.without_place:
        return
    taking = (each for each in state.workloads.values() if each.holds_quota or each.claim)
    objects = state.objects | {subject.queue.key: with_quota_raised(subject)}
    richer = subject_in(fork(state, taking, state.now, objects=objects), subject.workload)
    if richer and richer.assign().feasible:
        yield raising_quota(subject)
