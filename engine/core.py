"""The pure core. It does no I/O and reads no clock: the admitter, the simulator and the tests hand it their time."""

from collections.abc import Callable
from itertools import islice

from tidegate.engine.fold.decision import Decision
from tidegate.engine.fold.objects import refresh_trees
from tidegate.engine.handlers.dispatch import handle
from tidegate.engine.handlers.intake.arrays import arrays_due_at, gather_labelled, is_kept_for_rerun, tend_arrays
from tidegate.engine.handlers.lifecycle import expire
from tidegate.engine.handlers.objects import finish_deletions, review_unchecked
from tidegate.engine.handlers.reviews import postpone_reviews, review_due, timer_is_due
from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.rules.usage_fairness import next_sample_at
from tidegate.engine.scheduler.loop import has_work, schedule
from tidegate.engine.state.state import State

_EXPIRIES_PER_EVENT = 2000


def decide(
    state: State,
    entries: list[InboxEntry],
    now: int,
    heard_until: Callable[[list[InboxEntry]], int] | None = None,
    is_brief: bool = False,
) -> Decision:
    """The events that follow from the commands and the time. They are already folded into `state`.

    If the result is not `at_rest`, decide again without waiting, starting with its `unread` commands.
    Where more commands may wait than `entries`, `heard_until` tells up to what time those handled are all there were.
    One that `is_brief` ends early if a few commands admit a backlog, so that adapters can start on it meanwhile.
    """
    decision = Decision(state, now, counts_bytes=True)
    handled = 0
    while handled < len(entries) and not decision.full:
        handle(decision, entries[handled])
        handled += 1
    if handled < len(entries):
        decision.unread, decision.heard_until = entries[handled:], 0
    if heard_until:
        decision.heard_until = min(decision.now, heard_until(entries[:handled]))
    decision.end_commands(is_brief=is_brief)
    return conclude(decision)


def take_office(state: State, leader: str, configuration: Configuration, now: int) -> Decision:
    """A leader's first batch. It admits nothing, because the reports that came while nobody led are still unread."""
    decision = Decision(state, now)
    state.agenda.inherited_seq = state.base.seq
    decision.emit(facts.LeaderElected(leader))
    if configuration != state.configuration or state.base.seq == 1:
        decision.emit(facts.Configured(configuration))
    gather_labelled(decision)
    refresh_trees(state)
    return decision


def conclude(decision: Decision, *, with_expiry: bool = True) -> Decision:
    """Does what is due once the commands are in: timers, reviews, deletions, admission and expiry."""
    state, agenda = decision.state, decision.state.agenda
    refresh_trees(state)
    if agenda.unchecked:
        review_unchecked(state)
    if (sample_at := next_sample_at(state)) is not None and sample_at <= decision.now:
        decision.emit(facts.UsageSampled())
        agenda.woken.update(dict.fromkeys(state.queues.values()))
    while agenda.alarms and agenda.alarms.first()[0] <= decision.now:
        name = agenda.alarms.first()[-1]
        agenda.alarms.discard(name)
        if queue := state.queues.get(name):
            agenda.woken[queue] = None
            queue.tree.disturb()
    while True:
        if agenda.review or state.timers or agenda.postponed or agenda.turns:
            review_due(decision)
        if state.terminating:
            finish_deletions(decision)
        refresh_trees(state)
        if decision.full:
            break
        schedule(decision)
        if not (agenda.review or agenda.postponed or timer_is_due(decision)):
            break
    if agenda.review:
        postpone_reviews(decision)
    if with_expiry:
        if state.base.arrays or state.arrays.labelled:
            tend_arrays(decision, _retention_ms(state))
        _expire_finished(decision)
    decision.at_rest = not (decision.full or decision.unread or agenda.review or has_work(state))
    return decision


def next_due_at(state: State, *, with_expiry: bool = True) -> int | None:
    """When `decide` has something to do even if no command comes. Expiry admits nothing, so it can be left out."""
    times = list(state.agenda.paused.values())
    if state.timers:
        times.append(state.timers.first()[0])
    if state.agenda.alarms:
        times.append(state.agenda.alarms.first()[0])
    if (sample_at := next_sample_at(state)) is not None:
        times.append(sample_at)
    if with_expiry and state.finished:
        times.append(_oldest_expires_at(state))
    if with_expiry and state.base.arrays:
        times += arrays_due_at(state, _retention_ms(state))
    return min(times) if times else None


def _expire_finished(decision: Decision) -> None:
    state = decision.state
    if not state.finished:
        return
    surplus = len(state.finished) - state.base.configuration.tidegate.retention.max_finished_workloads
    if surplus <= 0 and decision.heard_until < _oldest_expires_at(state):
        return
    finished_before = decision.heard_until - _retention_ms(state)
    expired: list[str] = []
    retained: list[str] = []
    for key in islice(state.finished, _EXPIRIES_PER_EVENT):
        workload, is_surplus = state.workloads[key], len(expired) < surplus
        if not is_surplus and workload.kept_since > finished_before:
            break
        is_kept = not is_surplus and is_kept_for_rerun(decision, workload, _retention_ms(state))
        (retained if is_kept else expired).append(key)
    for key in retained:
        if not decision.full:
            decision.emit(facts.Retained(), key)
    if expired:
        expire(decision, expired)


def _oldest_expires_at(state: State) -> int:
    return state.workloads[next(iter(state.finished))].kept_since + _retention_ms(state)


def _retention_ms(state: State) -> int:
    configuration = state.base.configuration
    after_finished = configuration.object_retention_policies.workloads.after_finished
    return duration_ms(
        configuration.tidegate.retention.finished_workloads if after_finished is None else after_finished
    )
