"""Tells which workers, of runs or of machines, have gone silent, by the adapter's own monotonic clock.

A worker pauses its command before a lease has passed since it asked for its last renewal. The adapter starts counting
only once it has seen that renewal, so the command is paused or gone by the time that it counts as lost. No two clocks
are compared, so none can step wrongly. Time in which the adapter could not look is not counted, since the worker may
have been unable to renew as well.
"""

import time
from collections.abc import Mapping

from tidegate.engine.store.rq.heartbeats import Heartbeat
from tidegate.engine.store.rq.runs import Run


class LeaseWatch:
    def __init__(self, look_interval_s: float) -> None:
        self._interval_s = look_interval_s
        self._looked_at = 0.0
        self._silences: dict[str, tuple[int, float]] = {}
        """For each running run, its count of renewals and for how long that has stood still."""

    def lapsed(self, runs: Mapping[str, Run | Heartbeat]) -> list[str]:
        """Call with all runs, just after reading them."""
        now = time.monotonic()
        passed_s, self._looked_at = min(now - self._looked_at, self._interval_s), now
        before, self._silences = self._silences, {}
        for name, run in runs.items():
            if run.is_held:
                renewals, silent_s = before.get(name, (-1, 0.0))
                self._silences[name] = run.renewals, silent_s + passed_s if renewals == run.renewals else 0
        # One interval more, as that is what an outage of any length is counted as.
        return [name for name, (_, s) in self._silences.items() if s >= runs[name].lease_s + self._interval_s]
