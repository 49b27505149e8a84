"""The admitter: it follows the log as a standby until it gets the lease, and then reads, decides and commits."""

import logging
import threading
import time

from tidegate.engine.core import decide, next_due_at, take_office
from tidegate.engine.model.configuration import Configuration
from tidegate.engine.store.batch import Batch, BatchWriter
from tidegate.engine.store.connection import RedisError
from tidegate.engine.store.replica import Replica
from tidegate.engine.store.store import ADMITTER, Store
from tidegate.engine.store.writer import RefusedError, Writer

_BLOCK_MS = 200
_RETRY_S = 0.2

log = logging.getLogger(__name__)


class Term:
    """One leader's time in office."""

    def __init__(self, writer: Writer, tail: str) -> None:
        self.writer = writer
        self.batches = BatchWriter(writer.stored_limits(), tail)
        self.uncommitted: Batch | None = None
        """Decided and folded, but not known to be in Redis."""
        self.at_rest = False
        self.now = 0


class Admitter:
    def __init__(self, store: Store, configuration: Configuration) -> None:
        self._store = store
        self._configuration = configuration
        self._lease = store.lease(ADMITTER)
        self._term: Term | None = None
        self.replica = Replica(store)
        self.lock = threading.Lock()
        """Held while the state changes or is ahead of the log. Another thread that reads it must hold this too."""

    @property
    def is_leader(self) -> bool:
        return self._term is not None

    def run(self, stop: threading.Event) -> None:
        failing = False
        while not stop.is_set():
            try:
                self.step()
                failing = False
            except RedisError as error:
                if not failing:
                    log.warning("Redis failed, and will be tried again: %s", error)
                failing = True
                time.sleep(_RETRY_S)
        if self._term and not failing:
            self._lease.release()

    def step(self, block_ms: int | None = _BLOCK_MS) -> None:
        """Does one bounded piece of work, waiting up to `block_ms` if there is none."""
        if self._term is None:
            self._stand_by(block_ms)
            return
        try:
            self._lead(self._term, block_ms)
        except RefusedError as refusal:
            log.warning("%s; reloading the state", refusal)
            with self.lock:
                self._term = None
                self.replica.reset()

    def _stand_by(self, block_ms: int | None) -> None:
        with self.lock:
            state = self.replica.catch_up()
            if self._lease.hold():
                writer = Writer(self._store, self._lease)
                state = self.replica.catch_up()
                term, now = Term(writer, state.tail), self._store.now_ms()
                term.uncommitted = term.batches.batch(take_office(state, self._lease.name, self._configuration, now))
                self._term = term
                log.info("leading, with %d workloads", len(state.workloads))
                return
        self._store.log.entries(state.tail, block_ms=block_ms, count=1)

    def _lead(self, term: Term, block_ms: int | None) -> None:
        if term.uncommitted:
            self._commit(term, term.uncommitted)
            return
        state = self.replica.state
        if block_ms and (due_at := next_due_at(state)) is not None:
            block_ms = max(1, min(block_ms, due_at - term.now))
        submissions, term.now = term.writer.read(block_ms if term.at_rest else None)
        with self.lock:
            batch = term.batches.batch(decide(state, submissions, term.now))
        batch.cursors = {submission.inbox: submission.id for submission in submissions}
        if submissions or not batch.is_empty or not term.at_rest:
            self._commit(term, batch)
        elif not self._lease.hold():
            log.info("another admitter leads")
            self._term = None

    def _commit(self, term: Term, batch: Batch) -> None:
        term.uncommitted = batch
        try:
            term.writer.commit(batch)
        except RefusedError as refusal:
            # A lease that merely ran out can be taken again. The script still refuses if anyone led meanwhile.
            if refusal.reason != "deposed" or not self._lease.hold():
                raise
            term.writer.commit(batch)
        term.uncommitted, term.at_rest = None, batch.at_rest
