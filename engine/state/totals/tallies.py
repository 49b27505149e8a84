"""What the log has counted so far. It is part of the folded state, so it outlives a leader and a snapshot."""

from bisect import bisect_left
from collections.abc import Iterable

from msgspec import field

from tidegate.engine.protocol.records import Record

WAIT_BOUNDS_MS = (1000, *(2500 * 2**step for step in range(15)))
SHORT_BOUNDS_MS = 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000
CREATION_BOUNDS_MS = tuple(10 * 2**step for step in range(11))

SEPARATOR = "/"
"""Between the values of a series that has several labels. Only the last value may contain it."""

Series = dict[str, list[float]]
"""By label values. A counter is one number; a histogram is a count per bucket, one for the rest, and the sum."""

Tally = dict[str, Series]
"""By what is counted."""


class Tallies(Record):
    scopes: dict[str, Tally] = field(default_factory=dict, name="nodes")
    """By the key of a ClusterQueue, LocalQueue or cohort. What happened outside any ClusterQueue has an empty name."""
    creations: Series = {}
    """By a JSON list: the owner's kind, then the LocalQueue's custom label values."""
    rejections: Series = {}
    """By inbox."""
    elections: int = 0


def count(series: Series, labels: str) -> None:
    if labels in series:
        series[labels][0] += 1
    else:
        series[labels] = [1.0]


def observe_wait(tallies: Iterable[Tally], names: tuple[str, ...], labels: str, amount_ms: int) -> None:
    """As `observe`, in several histograms at once."""
    bucket = bisect_left(WAIT_BOUNDS_MS, amount_ms)
    for tally in tallies:
        for name in names:
            try:
                buckets = tally[name][labels]
            except KeyError:
                buckets = tally.setdefault(name, {})[labels] = [0.0] * (len(WAIT_BOUNDS_MS) + 2)
            buckets[bucket] += 1
            if amount_ms > 0:
                buckets[-1] += amount_ms


def observe(
    series: Series, labels: str, amount_ms: float, bounds: tuple[int, ...] = WAIT_BOUNDS_MS, times: int = 1
) -> None:
    buckets = series.get(labels)
    if buckets is None:
        buckets = series[labels] = [0.0] * (len(bounds) + 2)
    buckets[bisect_left(bounds, amount_ms)] += times
    if amount_ms > 0:  # A cluster's clock may run ahead of Redis's.
        buckets[-1] += amount_ms * times
