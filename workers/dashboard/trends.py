"""Admitted and pending workloads over time, for the whole instance and for each cohort and queue."""

from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from tidegate.engine.state.state import State

EVERYTHING = ""
"""The key of the whole instance's series. The others have their objects' keys."""


class ChartPeriod(NamedTuple):
    span_ms: int
    step_ms: int


WINDOWS = {
    "5m": ChartPeriod(300_000, 1000),
    "1h": ChartPeriod(3_600_000, 15_000),
    "24h": ChartPeriod(86_400_000, 300_000),
}
SAMPLE_MS = min(window.step_ms for window in WINDOWS.values())

Counts = tuple[int, int]
"""Admitted, then pending."""


class _Points:
    """One window's points: the last change in each step. Arrays, because there may be thousands of queues."""

    __slots__ = ("admitted", "pending", "times", "window")

    def __init__(self, window: ChartPeriod) -> None:
        self.window = window
        self.times, self.admitted, self.pending = array("q"), array("i"), array("i")

    def add(self, at: int, counts: Counts) -> None:
        times, step_ms = self.times, self.window.step_ms
        replaces = len(times) > 1 and times[-1] // step_ms == at // step_ms
        outdated = self._in_force_at(at - self.window.span_ms)
        for column, value in zip((times, self.admitted, self.pending), (at, *counts), strict=True):
            if replaces:
                column.pop()
            del column[:outdated]
            column.append(value)

    def points(self, now: int) -> list[tuple[int, int, int]]:
        start = now - self.window.span_ms
        rows = list(zip(self.times, self.admitted, self.pending, strict=True))[self._in_force_at(start) :]
        return [(max(at, start), admitted, pending) for at, admitted, pending in rows]

    def _in_force_at(self, at: int) -> int:
        return max(0, bisect_right(self.times, at) - 1)


class Trends:
    def __init__(self) -> None:
        self._tracks: dict[str, dict[str, _Points]] = {}
        self._latest: dict[str, Counts] = {}
        self.sampled_seq = 0
        self._state: State | None = None
        self._deactivated: set[str] = set()

    def watch(self, key: str) -> None:
        """For a workload that may be inactive at the next sample. It saves a search of all that are out of line."""
        self._deactivated.add(key)

    def sample(self, state: State) -> None:
        """Notes what has changed, at the time of the state's last event."""
        if state.base.seq == self.sampled_seq:
            return
        self.sampled_seq = state.base.seq
        self._deactivated = deactivated_keys(state, self._deactivated if state is self._state else None)
        self._state = state
        current = dict(_counts(state, self._deactivated))
        for key in self._tracks.keys() - current.keys():
            del self._tracks[key]
        for key, counts in current.items():
            if self._latest.get(key) != counts:
                if key not in self._tracks:
                    self._tracks[key] = {name: _Points(window) for name, window in WINDOWS.items()}
                for track in self._tracks[key].values():
                    track.add(state.base.at, counts)
        self._latest = current

    def points(self, key: str, window: str, now: int) -> list[tuple[int, int, int]]:
        """Time, admitted and pending. Each point holds until the next."""
        return self._tracks[key][window].points(now) if key in self._tracks else []


def deactivated_keys(state: State, among: Iterable[str] | None = None) -> set[str]:
    """Workloads that are inactive and have not finished, those that are still stopping included."""
    keys = chain(state.sidelined, state.holders) if among is None else among
    return {key for key in keys if (each := state.workloads.get(key)) and not each.active and not each.outcome}


def total_counts(state: State, deactivated: Collection[str]) -> Counts:
    stopped = sum(key not in state.holders for key in deactivated)
    admitted = sum(queue.admitted_count for queue in state.queues.values())
    return admitted, len(state.workloads) - len(state.holders) - len(state.finished) - stopped


def _counts(state: State, deactivated: Collection[str]) -> Iterator[tuple[str, Counts]]:
    yield EVERYTHING, total_counts(state, deactivated)
    for local in state.local_queues.values():
        yield local.key, (local.admitted_count, local.pending_count)
    cohorts = {cohort.key: (0, 0) for cohort in state.cohorts.values()}
    for queue in state.queues.values():
        admitted, pending = queue.admitted_count, queue.pending_count
        yield queue.key, (admitted, pending)
        for cohort in queue.ancestors():
            so_far = cohorts[cohort.key]
            cohorts[cohort.key] = so_far[0] + admitted, so_far[1] + pending
    yield from cohorts.items()
