"""How long a workload will run, where anything says so."""

from collections.abc import Iterable
from statistics import median_high
from typing import Literal, NamedTuple

from tidegate.engine.protocol.records import WorkloadSpec


class RunTime(NamedTuple):
    length_ms: int
    basis: Literal["history", "declared"]


def expected_run_time(
    spec: WorkloadSpec, earlier_ms: Iterable[int], elapsed_ms: int = 0, spent_ms: int = 0
) -> RunTime | None:
    """The median of the earlier runs that lasted longer than it has so far, or else its maximum execution time.

    `spent_ms` is what its earlier attempts took of that maximum.
    """
    known = []
    if longer := [length for length in earlier_ms if length > elapsed_ms]:
        known.append(RunTime(median_high(longer), "history"))
    if spec.max_execution_seconds:
        known.append(RunTime(max(0, 1000 * spec.max_execution_seconds - spent_ms), "declared"))
    return min(known, default=None)
