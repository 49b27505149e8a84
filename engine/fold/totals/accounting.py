"""Keeps the ledger. The fold makes an entry for most events, so the common cases do very little."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import Admission, Record, Workload
from tidegate.engine.protocol.submit_forms import shape_of
from tidegate.engine.state.grants import account_of, grant_of, usage_of
from tidegate.engine.state.queues import Holder
from tidegate.engine.state.quota import Usage
from tidegate.engine.state.state import State
from tidegate.engine.state.totals.ledger import Ledger, Period, RunTimes, Totals, add_amount, wait_bin

MAX_SHAPES = 1000
RUNS_KEPT = 9


def first_shape(workload: Workload) -> str:
    """Its shape before any pod was done."""
    return shape_of(workload) if workload.reclaimable else workload.shape


@lru_cache(maxsize=1024)
def is_counted(label: str) -> bool:
    """Labels that Kubernetes, Kueue and Tidegate set would crowd out those that people chose."""
    domain = label.rpartition("/")[0]
    is_system = domain == "tidegate" or f".{domain}".endswith((".kubernetes.io", ".k8s.io", ".x-k8s.io"))
    return domain == "app.kubernetes.io" or not (is_system or label in ("job-name", "controller-uid"))


def charge(period: Period, workload: Workload, usage: Usage, length_ms: int, *, lost: bool = False) -> None:
    """For a workload that holds quota."""
    assert workload.admission is not None
    _charge(_totals_for(period, workload, account_of(workload, workload.admission)), usage, length_ms, lost)


def _charge(accounts: list[Totals], usage: Usage, length_ms: int, lost: bool) -> None:
    for pair, amount in usage.items():
        name = " ".join(pair)
        for totals in accounts:
            add_amount(totals.held, name, amount * length_ms)
            if lost:
                add_amount(totals.lost, name, amount * length_ms)


def _totals_for(period: Period, workload: Workload, account: str) -> list[Totals]:
    found = [period.account(account)]
    if workload.user:
        found.append(period.user(f"{workload.namespace} {workload.user_label}"))
    if workload.labels:
        found += [period.labelled(*label) for label in sorted(workload.labels.items()) if is_counted(label[0])]
    return found


def _admitted(state: State, event: Event, workload: Workload, fact: Admission) -> None:
    wait_ms = max(0, event.at - workload.queued_at)
    number = wait_bin(wait_ms)
    grant = grant_of(state.local_queues[workload.namespace, workload.queue].grants, workload, fact)
    for totals in _totals_for(state.base.ledger.current(event.at), workload, grant.account):
        totals.waits[number] = totals.waits.get(number, 0) + 1
        if wait_ms > totals.longest_wait_ms:
            totals.longest_wait_ms = wait_ms


def _took_quota(state: State, event: Event, workload: Workload, fact: Admission) -> None:
    """Opens the period to which its end will charge this moment."""
    state.base.ledger.current(event.at)


def _evicted(state: State, event: Event, workload: Workload, fact: facts.Evicted) -> None:
    if fact.reason == "Preempted" and workload.admission:
        period = state.base.ledger.current(event.at)
        for totals in _totals_for(period, workload, account_of(workload, workload.admission)):
            totals.preemptions += 1


def _reclaimed(state: State, event: Event, workload: Workload, fact: facts.Reclaimed) -> None:
    """The pods that are done are charged now, and the rest when they end."""
    if workload.admission:
        left = usage_of(replace(workload, reclaimable=fact.pods), workload.admission)
        holder = state.holders[event.workload]
        done = {pair: amount - left.get(pair, 0) for pair, amount in holder.usage.items()}
        _charge_since_reservation(state.base.ledger, holder, done, event.at, lost=False)


def _let_go(state: State, event: Event, workload: Workload, fact: Record) -> None:
    if holder := state.holders.get(event.workload):
        was_preempted = workload.eviction is not None and workload.eviction.reason == "Preempted"
        lost = was_preempted and isinstance(fact, facts.Released) and bool(workload.admitted_at)
        _charge_since_reservation(state.base.ledger, holder, holder.usage, event.at, lost=lost)
        if lost and workload.held_before_resize:
            _lose_earlier_sizes(state.base.ledger, workload, workload.held_before_resize)


def _lose_earlier_sizes(ledger: Ledger, workload: Workload, held: dict[str, float]) -> None:
    """Only their sum is kept, so it is spread over their periods in proportion to what the account held in each."""
    assert workload.admission is not None
    since, until, account = workload.reserved_at, workload.resized_at, account_of(workload, workload.admission)
    periods = (each for each in ledger.periods if each.start < until and each.end > since)
    for through_time in zip(*(_totals_for(each, workload, account) for each in periods), strict=False):
        for name, amount in held.items():
            kept = [totals.held.get(name, 0) - totals.lost.get(name, 0) for totals in through_time]
            share = amount / max(sum(kept), amount, 1)
            for totals, part in zip(through_time, kept, strict=True):
                add_amount(totals.lost, name, part * share)


def _finished(state: State, event: Event, workload: Workload, fact: facts.Finished) -> None:
    _let_go(state, event, workload, fact)
    if fact.outcome != "Succeeded" or not workload.admitted_at:
        return
    run_times, shape = state.base.ledger.run_times, first_shape(workload)
    if (known := run_times.get(shape)) is None:
        if len(run_times) >= MAX_SHAPES:
            for _, stale in sorted((times.seen_at, key) for key, times in run_times.items())[: MAX_SHAPES // 2]:
                del run_times[stale]
        known = run_times[shape] = RunTimes(0, [])
    known.seen_at = event.at
    known.latest_ms.append(event.at - workload.admitted_at)
    del known.latest_ms[:-RUNS_KEPT]


def _charge_since_reservation(ledger: Ledger, holder: Holder, usage: Usage, now: int, *, lost: bool) -> None:
    workload, account, current = holder.workload, holder.account, ledger.current(now)
    since = workload.sized_at
    if current.start <= since:
        _charge(_totals_for(current, workload, account), usage, now - since, lost)
        return
    for period in reversed(ledger.periods):
        _charge(_totals_for(period, workload, account), usage, min(now, period.end) - max(since, period.start), lost)
        if period.start <= since:
            break


LEDGER_ENTRIES: dict[type[Record], Callable[[State, Event, Workload, Any], None]] = {
    facts.Admitted: _admitted,
    facts.Reserved: _took_quota,
    facts.Adopted: _took_quota,
    facts.Evicted: _evicted,
    facts.Reclaimed: _reclaimed,
    facts.Finished: _finished,
    **dict.fromkeys((facts.Grown, facts.Shrunk), _let_go),  # What it has held so far is charged now.
    **dict.fromkeys((facts.Released, facts.Retried, facts.Unreserved, facts.Removed), _let_go),
}
"""Each is given the workload as it was before the event."""
