"""Follows the log in a thread of its own, through outages, and knows how fresh its picture is."""

import logging
import threading
import time

from tidegate.engine.protocol.events import Event
from tidegate.engine.state.state import State
from tidegate.engine.store.history.replica import Replica
from tidegate.engine.store.redis.connection import RedisError, StoreError
from tidegate.engine.store.store import Store
from tidegate.workers.following.journal import Journal

_PAUSE_S = 0.25
_RETRY_S = 1.0
_BEHIND_MS = 3000
_STALE_MS = 15_000
_LOOKBACK_EVENTS = 100_000

log = logging.getLogger(__name__)


class LogFollower:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._replica = Replica(store, observer=self._observe, lookback=_LOOKBACK_EVENTS)
        self.lock = self._replica.lock
        """Guards `state` and `journal`."""
        self.state = self._replica.state
        self.journal = Journal()
        self.problem = ""
        self.synced_at = 0
        self.behind_ms = 0
        self._clock_offset_ms = 0

    @property
    def is_loaded(self) -> bool:
        return self._replica.is_loaded and self.state is self._replica.state

    @property
    def is_stuck(self) -> bool:
        return bool(self.synced_at) and self.now() - self.synced_at > _STALE_MS

    def now(self) -> int:
        """On Redis's clock, as events are."""
        return _local_ms() + self._clock_offset_ms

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
                self._fail("This server failed to read the log. Its own log says why.", error, unexpected=True)
                self._replica.reset()
            stop.wait(_RETRY_S)

    def step(self) -> bool:
        """Folds a page of events, and says whether more are waiting."""
        self._clock_offset_ms = self.store.now_ms() - _local_ms()
        events = self._replica.follow()
        has_more = self._replica.has_more
        with self.lock:
            self._adopt(self._replica.state)
            if not has_more:
                self._caught_up()
        self.synced_at = self.now()
        behind_ms = self.synced_at - events[-1].at if has_more else 0
        self.behind_ms = behind_ms if behind_ms > _BEHIND_MS else 0
        if self.problem:
            log.info("following the log again")
            self.problem = ""
        return has_more

    def _caught_up(self) -> None:
        """Called with the lock held, whenever the end of the log is reached."""

    def _observe(self, state: State, event: Event) -> None:
        self._adopt(state)
        self.journal.note(state, event)

    def _adopt(self, state: State) -> None:
        """The replica starts afresh when it has missed events, or when Redis has lost some."""
        if state is not self.state:
            self.state, self.journal = state, Journal()

    def _fail(self, problem: str, error: Exception, unexpected: bool = False) -> None:
        if problem != self.problem:
            log.warning("will try again: %s", error, exc_info=unexpected)
        self.problem = problem


def _local_ms() -> int:
    return time.time_ns() // 1_000_000
