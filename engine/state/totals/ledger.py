"""Totals over time. They are part of every snapshot, which is how they outlive the events that they count.

So they must stay small whatever is submitted: old periods are merged into longer ones, and names beyond a limit are
counted together.
"""

import math
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise

from tidegate.engine.protocol.records import Record

OTHER = "(other)"
MAX_ACCOUNTS = 1000
MAX_LABELS = 12
MAX_LABEL_VALUES = 40
MAX_PAIRS = 32
MAX_FIGURES = 100_000
"""Over all periods but the current one."""

_STEP_MS = 300_000
_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS
_MERGED_AFTER_MS = 2 * _HOUR_MS, 2 * _DAY_MS, 62 * _DAY_MS
"""The ages at which steps become hours, hours days, and days months."""
_MAX_PERIODS = 256
_BINS_PER_DOUBLING = 4
_OTHER_ACCOUNT = " ".join([OTHER] * 4)


class Totals(Record):
    held: dict[str, float] = {}
    """Amount times milliseconds, by `flavor resource`."""
    lost: dict[str, float] = {}
    """The part of `held` that went to attempts which were preempted."""
    waits: dict[str, int] = {}
    """Admissions, by the `wait_bin` of the time that they waited."""
    longest_wait_ms: int = 0
    preemptions: int = 0

    def add(self, other: "Totals") -> None:
        for ours, theirs in ((self.held, other.held), (self.lost, other.lost)):
            for pair in sorted(theirs):
                add_amount(ours, pair, theirs[pair])
        for wait, count in other.waits.items():
            self.waits[wait] = self.waits.get(wait, 0) + count
        self.longest_wait_ms = max(self.longest_wait_ms, other.longest_wait_ms)
        self.preemptions += other.preemptions


class Period(Record):
    start: int
    end: int
    accounts: dict[str, Totals] = {}
    """By `clusterQueue namespace localQueue flavor+flavor`."""
    labels: dict[str, dict[str, Totals]] = {}
    """By label, then value."""
    lacks_labels: bool = False
    """Whether some label was left out for lack of room."""
    users: dict[str, Totals] = {}
    """By `namespace user`, for the work that has an owner."""

    def account(self, name: str) -> Totals:
        return self.accounts.get(name) or _open(self.accounts, name, MAX_ACCOUNTS, _OTHER_ACCOUNT)

    def user(self, name: str) -> Totals:
        return self.users.get(name) or _open(self.users, name, MAX_ACCOUNTS, f"{OTHER} {OTHER}")

    def labelled(self, label: str, value: str) -> Totals:
        values = self.labels.get(label)
        if values is None:
            if len(self.labels) >= MAX_LABELS:
                self.lacks_labels = True
                return Totals()
            values = self.labels[label] = {}
        return values.get(value) or _open(values, value, MAX_LABEL_VALUES, OTHER)

    def absorb(self, later: "Period") -> None:
        self.end = later.end
        self.lacks_labels |= later.lacks_labels
        # Sorted, so that what overflows does not depend on how a snapshot ordered its keys.
        for name in sorted(later.accounts):
            self.account(name).add(later.accounts[name])
        for name in sorted(later.users):
            self.user(name).add(later.users[name])
        for label in sorted(later.labels):
            for value in sorted(later.labels[label]):
                self.labelled(label, value).add(later.labels[label][value])

    def figures(self) -> int:
        groups = self.accounts, self.users, *self.labels.values()
        return sum(4 + len(each.held) + len(each.lost) + len(each.waits) for group in groups for each in group.values())


class RunTimes(Record):
    seen_at: int
    latest_ms: list[int]


class Ledger(Record):
    periods: list[Period] = []
    """Oldest first, with no gaps."""
    run_times: dict[str, RunTimes] = {}
    """Of the latest workloads that succeeded, by shape."""

    def current(self, now: int) -> Period:
        periods = self.periods
        if periods and now < periods[-1].end:
            return periods[-1]
        start = now - now % _STEP_MS
        # Work that is running will be charged to the quiet time too.
        edge = periods[-1].end if periods else start
        while edge < start:
            periods.append(Period(edge, _next_edge(edge, start)))
            edge = periods[-1].end
        _coarsen(periods, now)
        periods.append(Period(start, start + _STEP_MS))
        return periods[-1]


def add_amount(amounts: dict[str, float], pair: str, amount: float) -> None:
    if pair in amounts:
        amounts[pair] += amount
        return
    if len(amounts) >= MAX_PAIRS:
        pair = f"{OTHER} {OTHER}"
    amounts[pair] = amounts.get(pair, 0.0) + amount


@lru_cache(maxsize=256)  # a batch admits many that came together
def wait_bin(wait_ms: int) -> str:
    return str(round(_BINS_PER_DOUBLING * math.log2(wait_ms + 1)))


def wait_of_bin(number: str) -> int:
    """Within 10% of every wait in the bin."""
    return round(math.pow(2, int(number) / _BINS_PER_DOUBLING)) - 1


def _open(group: dict[str, Totals], name: str, limit: int, overflow: str) -> Totals:
    return group.setdefault(name if len(group) < limit else overflow, Totals())


def _month(at: int) -> int:
    day = datetime.fromtimestamp(at // 1000, UTC)
    return 12 * day.year + day.month - 1


def _next_edge(edge: int, now: int) -> int:
    """The end of a period that is as long as its age allows."""
    year, month = divmod(_month(edge) + 1, 12)
    next_month = 1000 * int(datetime(year, month + 1, 1, tzinfo=UTC).timestamp())
    step, hour, day = (edge - edge % length + length for length in (_STEP_MS, _HOUR_MS, _DAY_MS))
    ends = zip((hour, day, next_month), _MERGED_AFTER_MS, strict=True)
    return max((end for end, age in ends if end <= now - age), default=step)


def _coarsen(periods: list[Period], now: int) -> None:
    """The more there is to keep, the sooner periods are merged. In the end the oldest months are."""
    for haste in (1, 2, 4, 16, 64, 2**40):
        hours, days, months = (now - age // haste for age in _MERGED_AFTER_MS)
        for index, (earlier, later) in reversed(list(enumerate(pairwise(periods)))):
            first, last = earlier.start, later.end - 1
            if (
                (last < hours and first // _HOUR_MS == last // _HOUR_MS)
                or (last < days and first // _DAY_MS == last // _DAY_MS)
                or (last < months and _month(first) == _month(last))
            ):
                earlier.absorb(periods.pop(index + 1))
        if _is_small(periods):
            break
    while len(periods) > _MAX_PERIODS or (len(periods) > 1 and not _is_small(periods)):
        periods[0].absorb(periods.pop(1))


def _is_small(periods: list[Period]) -> bool:
    return sum(period.figures() for period in periods) <= MAX_FIGURES
