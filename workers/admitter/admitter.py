"""The admitter: it follows the log as a standby until it gets the lease, and then reads, decides and commits."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from tidegate.engine.core import decide, next_due_at, take_office
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.state.state import State
from tidegate.engine.store.commit.batch import Batch, BatchWriter
from tidegate.engine.store.commit.upkeep import Upkeep
from tidegate.engine.store.commit.writer import COMMANDS_PER_READ, Intake, RefusedError, Writer
from tidegate.engine.store.history.replica import Replica
from tidegate.engine.store.memory import Gauge
from tidegate.engine.store.redis.connection import RedisError, StoreError
from tidegate.engine.store.store import ADMITTER, Store
from tidegate.workers.admitter.clock import Clock, monotonic_ms
from tidegate.workers.admitter.quarantine import Quarantine

T = TypeVar("T")

_BLOCK_MS = 150
_BUSY_EVENTS = 100
"""From this many events, a batch takes so long to write that the next one is decided meanwhile."""
_BATCHES_IN_A_ROW = 24
_LONGEST_ROW_MS = 500
_RETRY_S = 0.2
_FIRST_PAUSE_S = 1
_LONGEST_PAUSE_S = 30
_LONGEST_STEP_S = 60
"""The lease is renewed during a step for this long. A leader that takes longer is thought to be stuck."""

log = logging.getLogger(__name__)


class Term:
    """One leader's time in office."""

    def __init__(self, store: Store, writer: Writer, batches: BatchWriter, state: State) -> None:
        self.writer = writer
        self.batches = batches
        self.upkeep = Upkeep(store, writer, state)
        self.gauge = Gauge(store)
        self.uncommitted: Batch | None = None
        """Decided and folded, but not known to be in Redis."""
        self.following: Batch | None = None
        """Decided and folded after that one, and not sent yet."""
        self.decide_s = 0.0
        self.at_rest = False
        self.is_idle = False
        self.now = self.redis_ms = 0
        """The log's time and Redis's at the last read."""


class Admitter:
    def __init__(self, store: Store, configuration: Configuration) -> None:
        self._store = store
        self._configuration = configuration
        self._lease = store.lease(ADMITTER)
        self._term: Term | None = None
        self._quarantine = Quarantine()
        self._clock = Clock()
        self._is_ahead = self._is_standing_by = False
        self._step_began = time.monotonic()
        self._stop = threading.Event()
        self._last_pause_s = self._pause_due_s = 0
        self.replica = Replica(store)
        self.lock = self.replica.lock
        """Held from the start of a decision to the end of its commit. A thread that reads the state must hold it."""
        self.on_commit: Callable[[Batch, float, float], None] | None = None
        """Called under the lock with each batch, and the seconds that deciding and committing it took."""

    @property
    def is_leader(self) -> bool:
        return self._term is not None

    @property
    def is_ahead(self) -> bool:
        """Whether the state is not one to show, even under the lock: a commit has failed, or it is being loaded."""
        return self._is_ahead or not self.replica.is_loaded

    def run(self, stop: threading.Event) -> None:
        self._stop, ended = stop, threading.Event()
        threading.Thread(target=self._keep_lease, args=(ended,), name="lease", daemon=True).start()
        try:
            self._run(stop)
        finally:
            ended.set()
            with contextlib.suppress(RedisError):
                if self._term:
                    self._resign()

    def step(self, block_ms: int | None = _BLOCK_MS) -> None:
        """Does one bounded piece of work, waiting up to `block_ms` if there is none."""
        self._step_began = time.monotonic()
        try:
            if self._term:
                self._lead(self._term, block_ms)
            else:
                self._stand_by(block_ms)
        except RefusedError as refusal:
            log.warning("no longer leading: %s", refusal)
            if refusal.reason == "quota" and not self._quarantine.blame():
                self._back_off("the quota in Redis disagrees with the log, which `tidegate verify` can show")
            self._resign()
        except (RedisError, StoreError, MemoryError):
            raise
        except Exception:
            if not (self._term and self._is_ahead and self._quarantine.blame()):
                raise
            log.exception("a command made the admitter fail; it will be found and rejected")
            self._resign()

    def _run(self, stop: threading.Event) -> None:
        failing = False
        while not stop.is_set():
            try:
                self.step()
            except RedisError as error:
                if not failing:
                    log.warning("Redis failed, and will be tried again: %s", error)
                failing = True
                self._store.reconnect()
                stop.wait(_RETRY_S)
            except (StoreError, MemoryError):
                raise
            except Exception:
                self._back_off("the admitter failed, which is a fault in Tidegate", traceback=True)
                self._is_ahead = True  # An event may be half folded, even on a standby.
                with contextlib.suppress(RedisError):
                    self._resign()
            else:
                if failing:
                    log.info("Redis answers again")
                failing = False
            if self._pause_due_s:
                stop.wait(self._pause_due_s)
                self._pause_due_s = 0

    def _back_off(self, cause: str, traceback: bool = False) -> None:
        """Pauses before the next try, which costs a reload and, with no command to reject, may well fail again."""
        pause_s = min(2 * self._last_pause_s or _FIRST_PAUSE_S, _LONGEST_PAUSE_S)
        self._last_pause_s = self._pause_due_s = pause_s
        text = "%s. No command caused it. This admitter admits nothing for %g s, then reloads and tries again"
        log.error(text, cause, pause_s, exc_info=traceback)

    def _keep_lease(self, ended: threading.Event) -> None:
        """Renews the lease during a long step. A standby that took over would only meet the same long step."""
        interval_s = self._lease.term_ms / 1000 / 6
        while not ended.wait(interval_s):
            if interval_s < time.monotonic() - self._step_began < _LONGEST_STEP_S:
                with contextlib.suppress(RedisError):
                    self._lease.extend()

    def _resign(self) -> None:
        """The lease is given up, so that a standby need not wait while this process reloads."""
        term, self._term = self._term, None
        if term:
            term.upkeep.close()
        if self._is_ahead:
            self.replica.reset()
            self._is_ahead = False
        self._lease.release()

    def _stand_by(self, block_ms: int | None) -> None:
        self.replica.follow()
        if self.replica.has_more:
            return
        self._store.check_format()
        # The offset is read first, so that a step is seen no later than the leader's correction for it.
        offset_ms, asked_ms = self._store.clock_offset_ms(), monotonic_ms()
        self._clock.follow(self._store.redis_ms(), asked_ms, offset_ms)
        if not self._lease.hold():
            if not self._is_standing_by:
                log.info("standing by for %s", self._lease.holder())
            self._is_standing_by = True
            self.replica.follow(block_ms)
            return
        self._is_standing_by = False
        writer = Writer(self._store, self._lease)
        state = self.replica.catch_up()
        batches, asked_ms = BatchWriter(writer.stored_limits(), state.tail), monotonic_ms()
        now = self._log_time(writer, self._store.redis_ms(), asked_ms)
        with self.lock:
            self._is_ahead = True
            first = batches.batch(take_office(state, self._lease.name, self._configuration, now))
            self._term = term = Term(self._store, writer, batches, state)
            self._commit(term, first)
        log.info("leading, with %d workloads", len(state.workloads))

    def _lead(self, term: Term, block_ms: int | None) -> None:
        if term.uncommitted:
            with self.lock:
                self._commit(term, term.uncommitted)
            return
        entries = self._read(term, self._patience_ms(term, block_ms))
        with self.lock:
            batch = self._decide(term, entries)
            term.is_idle = term.at_rest and not entries and batch.is_empty
            if term.is_idle:
                self._is_ahead, term.at_rest = False, batch.at_rest
            elif len(batch.events) < _BUSY_EVENTS or self._quarantine.is_searching(term.writer.cursors):
                self._commit(term, batch)
            else:
                self._commit_in_a_row(term, batch)
        self._with_lease(lambda: term.upkeep.advance(term.now, term.redis_ms, term.is_idle, term.gauge.is_tight))
        if term.is_idle:
            self._last_pause_s = 0

    def _patience_ms(self, term: Term, block_ms: int | None) -> int | None:
        if not term.at_rest or (term.is_idle and term.upkeep.is_busy):
            return None
        if block_ms and (due_at := next_due_at(self.replica.state)) is not None:
            return max(1, min(block_ms, due_at - term.now))
        return block_ms

    def _read(self, term: Term, block_ms: int | None) -> list[InboxEntry]:
        count = 1 if self._quarantine.is_searching(term.writer.cursors) else COMMANDS_PER_READ
        return self._take_in(term, lambda: term.writer.read(block_ms, count))

    def _take_in(self, term: Term, read: Callable[[], Intake]) -> list[InboxEntry]:
        asked_ms = monotonic_ms()
        entries, term.redis_ms, ends = self._with_lease(read)
        term.now = self._log_time(term.writer, term.redis_ms, asked_ms)
        term.writer.arrivals.mark(term.now, ends)
        term.gauge.update(entries, term.now)
        if term.gauge.is_crowded:
            return [replace(entry, has_room=False) for entry in entries]
        return entries

    def _log_time(self, writer: Writer, redis_ms: int, asked_ms: float) -> int:
        state = self.replica.state
        now = self._clock.lead(redis_ms, asked_ms, state.base.at, may_jump=not (state.holders or state.timers))
        self._with_lease(lambda: writer.store_clock_offset(self._clock.offset_ms))
        return now

    def _decide(self, term: Term, entries: list[InboxEntry]) -> Batch:
        self._is_ahead, began = True, time.perf_counter()
        overlaps = term.uncommitted is not None
        self.replica.state.max_memory_bytes = term.gauge.max_bytes
        cursors = term.writer.cursors | (term.uncommitted.cursors if term.uncommitted else {})
        heard_until = partial(term.writer.arrivals.heard_until, cursors)
        watched = self._quarantine.watch(entries, overlaps=overlaps)
        is_brief = term.at_rest and not overlaps
        decision = decide(self.replica.state, watched, term.now, heard_until, is_brief)
        # In a row, the views are encoded while Redis reads the next commands.
        batch = term.batches.batch(decision, views_later=overlaps)
        batch.cursors = {entry.inbox: entry.id for entry in entries[: len(entries) - len(decision.unread)]}
        term.decide_s = time.perf_counter() - began
        return batch

    def _commit_in_a_row(self, term: Term, first: Batch) -> None:
        """Decides each next batch while Redis writes the last. Scrapes and snapshots wait for the end of the row."""

        def decide_next() -> None:
            if entries and term.following is None:
                term.following = self._decide(term, entries)

        term.uncommitted, until, left = first, term.now + _LONGEST_ROW_MS, _BATCHES_IN_A_ROW
        while term.uncommitted:
            left -= 1
            goes_on = left and term.now < until and not self._stop.is_set()
            read = partial(term.writer.read_past, term.uncommitted, COMMANDS_PER_READ)
            entries = self._take_in(term, read) if goes_on else []
            self._commit(term, term.uncommitted, decide_next)

    def _commit(self, term: Term, batch: Batch, meanwhile: Callable[[], None] | None = None) -> None:
        term.uncommitted, decide_s, began = batch, term.decide_s, time.perf_counter()
        self._with_lease(lambda: term.writer.commit(batch, meanwhile) if meanwhile else term.writer.commit(batch))
        commit_s = time.perf_counter() - began - (term.decide_s if meanwhile and term.following else 0)
        term.uncommitted, term.following, term.at_rest = term.following, None, batch.at_rest
        if term.uncommitted is None:
            self._is_ahead = False
            self._quarantine.acquit()
        if self.on_commit:
            self.on_commit(batch, decide_s, commit_s)

    def _with_lease(self, call: Callable[[], T]) -> T:
        """A lease that merely ran out is taken again. The scripts still refuse if anyone has led meanwhile."""
        try:
            return call()
        except RefusedError as refusal:
            if refusal.reason != "deposed" or not self._lease.hold():
                raise
            return call()
