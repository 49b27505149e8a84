"""When to take a snapshot and which to keep. The log is kept from the oldest on, so all of it can be refolded."""

from typing import NamedTuple

from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.model.config.settings import Retention
from tidegate.engine.store.snapshots import Snapshot

DEFAULT_MS = 10 * 60 * 1000
DEFAULT_EVENTS = 100_000

_BUSY_EVENTS = 100_000
_SHORT_REPLAY_EVENTS = 250_000
_IDLE_EVENTS = 20_000
_SHORTEST_GAP_MS = 1000


class Window(NamedTuple):
    """How much of the log is kept at the least: this long, and this many events."""

    ms: int
    events: int

    @classmethod
    def of(cls, retention: Retention, is_tight: bool) -> "Window":
        if retention.events is None:
            return cls(DEFAULT_MS, 0 if is_tight else DEFAULT_EVENTS)
        return cls(duration_ms(retention.events), 0)

    def are_apart(self, earlier: Snapshot, later: Snapshot) -> bool:
        """Snapshots half a window apart keep the log within one and a half windows."""
        enough_events = later.seq - earlier.seq >= max(1, self.events // 2)
        return enough_events and later.at - earlier.at >= max(_SHORTEST_GAP_MS, self.ms // 2)


def is_snapshot_due(window: Window, newest: Snapshot, present: Snapshot, workloads: int, is_idle: bool) -> bool:
    """A snapshot costs in proportion to the workloads, and saves a cold start in proportion to the events."""
    worthwhile = max(_IDLE_EVENTS, workloads // 20) if is_idle else _worthwhile_when_busy(workloads)
    return present.seq - newest.seq >= worthwhile or window.are_apart(newest, present)


def _worthwhile_when_busy(workloads: int) -> int:
    """Four events for each workload keep snapshots to a few percent of the time, while the replay stays short."""
    return max(_BUSY_EVENTS, min(4 * workloads, _SHORT_REPLAY_EVENTS), workloads // 2)


def to_keep(window: Window, usable: list[Snapshot], present: Snapshot) -> list[Snapshot]:
    """The last one before the window, those that will take its place, and the newest."""
    before = [each for each in usable if present.at - each.at >= window.ms and present.seq - each.seq >= window.events]
    kept = [before[-1] if before else usable[0]]
    for snapshot in usable:
        if snapshot > kept[-1] and (snapshot == usable[-1] or window.are_apart(kept[-1], snapshot)):
            kept.append(snapshot)
    return kept
