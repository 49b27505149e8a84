"""Resource-hours, waits and work lost to preemption over a period, from the ledger and the work that still runs."""

from collections.abc import Iterator
from itertools import accumulate

from msgspec.structs import replace

from tidegate.engine.answers.base import Answer
from tidegate.engine.errors import TidegateError
from tidegate.engine.fold.totals.accounting import charge, is_counted
from tidegate.engine.model.basics.errors import shown
from tidegate.engine.model.basics.quantity import is_bytes
from tidegate.engine.state.state import State
from tidegate.engine.state.totals.ledger import MAX_LABELS, OTHER, Period, Totals, wait_of_bin

GROUPINGS = ("clusterqueue", "localqueue", "namespace", "flavor", "user")
LABEL_PREFIX = "label:"
NO_VALUE = "(none)"

_HOUR_MS = 3_600_000


class Waits(Answer):
    p50_ms: int
    p90_ms: int
    p99_ms: int
    max_ms: int


class UsageRow(Answer):
    name: str
    hours: dict[str, float]
    """Per resource: core-hours, GiB-hours for memory and storage, and unit-hours for the rest."""
    lost_hours: dict[str, float]
    """The part of `hours` that went to attempts which were preempted."""
    admissions: int
    preemptions: int
    waits: Waits | None


class UsageReport(Answer):
    by: str
    since: int
    until: int
    """The period that the figures cover: the one asked for, widened to the ledger's own."""
    rows: list[UsageRow]
    total: UsageRow
    notes: list[str]


def usage(
    state: State, by: str, since: int | None, until: int | None, now: int, namespace: str | None = None
) -> UsageReport:
    """`by` is one of `GROUPINGS`, or `label:KEY`. Without `since` and `until` it covers all time."""
    _check(by, namespace)
    periods, start, end = _covering(state.base.ledger.periods, since, until, max(now, state.base.at))
    periods.append(_unfinished_work(state, start, end))

    groups: dict[str, Totals] = {}
    total = Totals()
    for period in periods:
        for account, totals in period.accounts.items():
            if namespace in (None, account.split(" ")[1]):
                total.add(totals)
                for name, part in _parts(by, account, totals):
                    groups.setdefault(name, Totals()).add(part)
        if by.startswith(LABEL_PREFIX):
            for value, totals in period.labels.get(by.removeprefix(LABEL_PREFIX), {}).items():
                groups.setdefault(value, Totals()).add(totals)
        for account, totals in period.users.items() if by == "user" else ():
            its_namespace, _, user = account.partition(" ")
            if namespace in (None, its_namespace):
                groups.setdefault(user, Totals()).add(totals)
    if by == "user" or by.startswith(LABEL_PREFIX):
        groups[NO_VALUE] = _remainder(total, list(groups.values()))
    rows = [row for name in sorted(groups) if (row := _row(name, groups[name])).hours or row.admissions]
    return UsageReport(by, start, end, rows, _row("total", total), _notes(by, rows, periods))


def unit_hours(resource: str, amount_ms: float) -> float:
    return amount_ms / _HOUR_MS / (1000 if resource == "cpu" else 2**30 if is_bytes(resource) else 1)


def _check(by: str, namespace: str | None) -> None:
    label = by.removeprefix(LABEL_PREFIX)
    if by not in GROUPINGS and label in (by, ""):
        raise TidegateError(f"usage is by {', '.join(GROUPINGS)} or {LABEL_PREFIX}KEY, not by {shown(by)}")
    if label != by and not is_counted(label):
        raise TidegateError(f"{shown(label)} is set by Kubernetes, Kueue or Tidegate, and such labels are not counted")
    if label != by and namespace:
        raise TidegateError("usage by label is kept for all namespaces together, so it cannot be narrowed to one")


def _covering(periods: list[Period], since: int | None, until: int | None, now: int) -> tuple[list[Period], int, int]:
    """The periods that overlap the time asked for, and that time widened to their edges."""
    start = min(now, max(since or 0, periods[0].start if periods else now))
    end = now if until is None else min(now, until)
    chosen = [period for period in periods if period.end > start and (until is None or period.start < until)]
    if not chosen:
        return [], min(start, end), end
    return chosen, chosen[0].start, min(now, max(end, chosen[-1].end))


def _unfinished_work(state: State, start: int, end: int) -> Period:
    """The ledger charges an attempt only when it ends."""
    period = Period(start, end)
    for holder in state.holders.values():
        if (length_ms := end - max(start, holder.workload.sized_at)) > 0:
            charge(period, holder.workload, holder.usage, length_ms)
    return period


def _parts(by: str, account: str, totals: Totals) -> Iterator[tuple[str, Totals]]:
    cluster_queue, namespace, local_queue, flavors = account.split(" ")
    if by == "flavor":
        yield from _by_flavor(flavors.split("+"), totals)
    elif by == "localqueue":
        yield OTHER if namespace == OTHER else f"{namespace}/{local_queue}", totals
    elif by in ("clusterqueue", "namespace"):
        yield cluster_queue if by == "clusterqueue" else namespace, totals


def _by_flavor(flavors: list[str], totals: Totals) -> Iterator[tuple[str, Totals]]:
    """A workload with several flavors waited for each of them."""
    for flavor in flavors:
        yield flavor or NO_VALUE, replace(totals, held={}, lost={})
    for pair, amount_ms in totals.held.items():
        yield pair.split(" ")[0], Totals({pair: amount_ms}, {pair: totals.lost.get(pair, 0)})


def _remainder(total: Totals, parts: list[Totals]) -> Totals:
    known = Totals()
    for part in parts:
        known.add(part)
    # Sums taken in another order differ in their last digits.
    held, lost = (
        {pair: rest for pair, amount in whole.items() if (rest := amount - part.get(pair, 0)) > amount * 1e-9}
        for whole, part in ((total.held, known.held), (total.lost, known.lost))
    )
    waits = {wait: rest for wait, count in total.waits.items() if (rest := count - known.waits.get(wait, 0)) > 0}
    longest_ms = min(total.longest_wait_ms, max(map(wait_of_bin, waits), default=0))
    if total.longest_wait_ms > known.longest_wait_ms:
        longest_ms = total.longest_wait_ms
    return Totals(held, lost, waits, longest_ms, total.preemptions - known.preemptions)


def _row(name: str, totals: Totals) -> UsageRow:
    admissions = sum(totals.waits.values())
    waits = _percentiles(totals, admissions) if admissions else None
    return UsageRow(name, _hours(totals.held), _hours(totals.lost), admissions, totals.preemptions, waits)


def _hours(by_pair: dict[str, float]) -> dict[str, float]:
    by_resource: dict[str, float] = {}
    for pair, amount_ms in by_pair.items():
        resource = pair.split(" ")[1]
        by_resource[resource] = by_resource.get(resource, 0) + amount_ms
    return {name: round(unit_hours(name, by_resource[name]), 9) for name in sorted(by_resource) if by_resource[name]}


def _percentiles(totals: Totals, count: int) -> Waits:
    bins = sorted(totals.waits, key=int)
    reached = list(zip(bins, accumulate(totals.waits[number] for number in bins), strict=True))

    def percentile(rank: int) -> int:
        number = next(number for number, so_far in reached if 100 * so_far >= rank * count)
        is_last = 100 * (count - 1) < rank * count
        return totals.longest_wait_ms if is_last else min(totals.longest_wait_ms, wait_of_bin(number))

    return Waits(percentile(50), percentile(90), percentile(99), totals.longest_wait_ms)


def _notes(by: str, rows: list[UsageRow], periods: list[Period]) -> list[str]:
    notes = []
    if any(row.name == OTHER or OTHER in row.hours for row in rows):
        notes.append(f"{OTHER} holds the names beyond the number that one period keeps apart.")
    label = by.removeprefix(LABEL_PREFIX)
    if label != by and any(period.lacks_labels for period in periods):
        notes.append(f"More than {MAX_LABELS} labels were in use, so some labelled work may be under {NO_VALUE}.")
    return notes
