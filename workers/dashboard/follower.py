"""Follows the log for the dashboard, and knows how fresh its picture is."""

import logging
import threading
import time

from tidegate.engine.fold.objects import refresh_trees
from tidegate.engine.protocol.events import Deactivated, Event, Submitted
from tidegate.engine.state.state import State
from tidegate.engine.store.history.replica import Replica
from tidegate.engine.store.redis.connection import RedisError, StoreError
from tidegate.engine.store.store import Store
from tidegate.workers.dashboard.journal import Journal
from tidegate.workers.dashboard.output import OutputPolicy
from tidegate.workers.dashboard.paging import Json
from tidegate.workers.dashboard.trends import SAMPLE_MS, Trends

_PAUSE_S = 0.25
_RETRY_S = 1.0
_BEHIND_MS = 3000
_STALE_MS = 15_000
_LOOKBACK_EVENTS = 100_000

log = logging.getLogger(__name__)


class Follower:
    def __init__(self, store: Store, output_policy: OutputPolicy = "none") -> None:
        self.store = store
        self.output_policy = output_policy
        self._replica = Replica(store, observer=self._observe, lookback=_LOOKBACK_EVENTS)
        self.lock = self._replica.lock
        """Guards `state`, `journal` and `trends`."""
        self.state = self._replica.state
        self.journal = Journal()
        self.trends = Trends()
        self.problem = ""
        self._leader: str | None = None
        self._synced_at = 0
        self._behind_ms = 0
        self._clock_offset_ms = 0

    def now(self) -> int:
        """On Redis's clock, as events are."""
        return _local_ms() + self._clock_offset_ms

    def status(self) -> Json:
        """It takes no lock, so it answers even while a snapshot loads."""
        now = self.now()
        is_stuck = self._synced_at and now - self._synced_at > _STALE_MS
        return {
            "instance": self.store.instance,
            "now": now,
            "syncedAt": self._synced_at,
            "behindMs": self._behind_ms,
            "hasLeader": self._leader is not None,
            "isSyncing": not all(list(self.state.base.clusters.values())),
            "problem": self.problem or ("The dashboard is busy reading the log." if is_stuck else ""),
        }

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                if not self.step():
                    stop.wait(_PAUSE_S)
                continue
            except RedisError as error:
                self._fail("Redis cannot be read.", error)
                self.store.reconnect()
            except StoreError as error:
                self._fail(f"The log cannot be read: {error}.", error)
            except Exception as error:
                self._fail("The dashboard failed to read the log. Its own log says why.", error, unexpected=True)
                self._replica.reset()
            stop.wait(_RETRY_S)

    def step(self) -> bool:
        """Folds a page of events, and says whether more are waiting."""
        self._clock_offset_ms = self.store.now_ms() - _local_ms()
        self._leader = self.store.leader()
        events = self._replica.follow()
        has_more = self._replica.has_more
        with self.lock:
            self._adopt(self._replica.state)
            if not has_more:
                self.trends.sample(self.state)
        self._synced_at = self.now()
        behind_ms = self._synced_at - events[-1].at if has_more else 0
        self._behind_ms = behind_ms if behind_ms > _BEHIND_MS else 0
        if self.problem:
            log.info("following the log again")
            self.problem = ""
        return has_more

    def _observe(self, state: State, event: Event) -> None:
        self._adopt(state)
        if event.at // SAMPLE_MS != state.base.at // SAMPLE_MS:
            refresh_trees(state)
            self.trends.sample(state)
        self.journal.note(state, event)
        if isinstance(event.fact, Deactivated) or (isinstance(event.fact, Submitted) and not event.fact.active):
            self.trends.watch(event.workload)

    def _adopt(self, state: State) -> None:
        """The replica starts afresh when it has missed events, or when Redis has lost some."""
        if state is not self.state:
            if state.base.seq < self.state.base.seq or state.base.at < self.state.base.at:
                self.trends = Trends()
            self.state, self.journal = state, Journal()

    def _fail(self, problem: str, error: Exception, unexpected: bool = False) -> None:
        if problem != self.problem:
            log.warning("will try again: %s", error, exc_info=unexpected)
        self.problem = problem


def _local_ms() -> int:
    return time.time_ns() // 1_000_000
