"""The folded state, kept up with the log. Standbys, the dashboard and `explain` read through one."""

import gc
import logging
import threading
from collections.abc import Callable

from tidegate.engine.fold.evolve import evolve
from tidegate.engine.fold.objects import refresh_trees
from tidegate.engine.protocol.events import Event
from tidegate.engine.state.agenda import Agenda, Touched
from tidegate.engine.state.state import State
from tidegate.engine.store.history.encoding import load_snapshot
from tidegate.engine.store.log import decode_event, is_full, seq_of
from tidegate.engine.store.redis.connection import StoreError
from tidegate.engine.store.snapshots import DamagedError
from tidegate.engine.store.store import Store

NO_START = (
    "the log has lost events that no readable snapshot covers: something other than Tidegate has trimmed, deleted "
    "or evicted its keys. Restore a backup into an empty instance"
)
_LOADS = 3
_WORTH_COLLECTING = 10_000

log = logging.getLogger(__name__)


class Replica:
    """When the log was trimmed past it, went backwards or was replaced, it reloads: `state` is then a new object."""

    def __init__(self, store: Store, observer: Callable[[State, Event], None] | None = None, lookback: int = 0) -> None:
        """`observer` sees each event just before it is folded. Loading starts from the oldest snapshot that is
        within `lookback` events of the end of the log, or else from the newest.
        """
        self._store = store
        self._observer = observer
        self._lookback = lookback
        self.state = State()
        self.is_loaded = False
        """False until `state` has reached the end of the log once."""
        self.has_more = False
        """Whether the last `follow` may have stopped short of the end of the log."""
        self.lock = threading.Lock()
        """Held while `state` changes, but not while Redis is waited for."""
        self._has_start = False

    def reset(self) -> None:
        """Forgets the state, which no longer agrees with the log."""
        is_large = len(self.state.workloads) >= _WORTH_COLLECTING
        with self.lock:
            self.state, self.is_loaded, self._has_start = State(), False, False
        if is_large:
            gc.collect()  # The old state has reference cycles, and would stay in memory while the new one loads.

    def follow(self, block_ms: int | None = None) -> list[Event]:
        """Folds the next page of events, waiting up to `block_ms` for one, and returns them."""
        for _ in range(_LOADS + 1):
            if not self._has_start:
                self._load()
            entries = self._store.log.continuation(self.state.tail, block_ms=block_ms if self.is_loaded else None)
            if entries is not None:
                break
            log.warning("the log no longer goes on from event %s; reloading the state", self.state.tail)
            self.reset()
        else:
            raise StoreError(NO_START)
        try:
            events = [decode_event(entry) for entry in entries]
        except StoreError:
            self._store.check_format()
            raise
        with self.lock:
            self._fold(events)
            self.has_more = is_full(entries)
            self.is_loaded |= not self.has_more
        return events

    def catch_up(self) -> State:
        self._store.check_format()
        self.follow()
        while self.has_more:
            self.follow()
        return self.state

    def _fold(self, events: list[Event]) -> None:
        state, observer = self.state, self._observer
        for event in events:
            if observer:
                observer(state, event)
            evolve(state, event)
        refresh_trees(state)
        # Only a leader acts on these, and a new one starts by looking at everything.
        state.agenda, state.touched = Agenda(), Touched()

    def _load(self) -> None:
        """From the newest snapshot that can be read. One may be replaced while it is read, so they are listed anew."""
        self._store.check_format()
        failed = set()
        while usable := [each for each in self._store.snapshots.usable() if each not in failed]:
            earliest_seq = seq_of(self._store.log.tail()) - self._lookback
            snapshot = min((each for each in usable if each.seq >= earliest_seq), default=usable[-1])
            try:
                state = load_snapshot(self._store.snapshots, snapshot)
            except DamagedError as error:
                log.warning("%s", error)
                failed.add(snapshot)
                continue
            with self.lock:
                self.state, self._has_start = state, True
            return
        raise StoreError(NO_START)
