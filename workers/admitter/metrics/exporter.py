"""An admitter's `/metrics`. Only the leader reports on the instance, so a sum over replicas counts nothing twice."""

import contextlib
import platform
import sys
import threading
import time
from http import HTTPStatus
from importlib.metadata import version

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.protocol import events as facts
from tidegate.engine.state.totals.tallies import Series, observe
from tidegate.engine.store.admin.vitals import read_vitals
from tidegate.engine.store.commit.batch import Batch
from tidegate.engine.store.commit.timings import Timings
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.store import ADMITTER, Store
from tidegate.workers.admitter.admitter import Admitter
from tidegate.workers.admitter.metrics import catalogue as kueue
from tidegate.workers.admitter.metrics import own
from tidegate.workers.admitter.metrics.backlog import PendingResources
from tidegate.workers.admitter.metrics.exposition import Exposition, render_labels
from tidegate.workers.admitter.metrics.queues import QueueSeries
from tidegate.workers.admitter.metrics.reading import Reading, read_state
from tidegate.workers.admitter.metrics.server import Reply

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_WAIT_S = 8
"""Under Prometheus's usual timeout."""
_SAVE_EVERY_S = 1

_RESERVATIONS = frozenset({facts.Reserved, facts.Admitted})
_ARRIVALS = frozenset({facts.Submitted, facts.Released, facts.Retried, facts.BackoffFinished, facts.Activated})


class Exporter:
    def __init__(self, admitter: Admitter, store: Store, configuration: Configuration) -> None:
        self._admitter, self._store = admitter, store
        self._name = store.lease(ADMITTER).name
        elects = configuration.leader_election is None or configuration.leader_election.leader_elect
        self._role = render_labels([("replica_role", "leader" if elects else "standalone")])
        self._build = _build_labels()
        self._process = CollectorRegistry()
        ProcessCollector(registry=self._process)
        self._attempts = Timings(store, kueue.ATTEMPT_DURATION.bounds_ms)
        self._saved_at = time.monotonic()
        self._commits: Series = {}
        self._pending_resources = PendingResources()
        self._scraping = threading.Lock()

    def observe_commit(self, batch: Batch, decide_s: float, commit_s: float) -> None:
        """Called by the admitter."""
        observe(self._commits, "", commit_s * 1000, own.COMMIT_BOUNDS_MS)
        kinds = {type(event.fact) for event in batch.events}
        if kinds & _RESERVATIONS or kinds & _ARRIVALS:
            result = "success" if kinds & _RESERVATIONS else "inadmissible"
            self._attempts.observe(result, (decide_s + commit_s) * 1000)
        if time.monotonic() - self._saved_at >= _SAVE_EVERY_S:
            self.save_attempts()

    def save_attempts(self) -> None:
        self._saved_at = time.monotonic()
        with contextlib.suppress(RedisError):
            self._attempts.save()

    def serve(self) -> Reply:
        """One scrape at a time, so that many cannot crowd admission out."""
        if not self._scraping.acquire(timeout=_WAIT_S):
            return Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"too many scrapes at once\n")
        try:
            return Reply(HTTPStatus.OK, self.scrape(), _CONTENT_TYPE)
        finally:
            self._scraping.release()

    def scrape(self) -> bytes:
        page = Exposition()
        self._write_process(page)
        reading = self._read()
        self.save_attempts()
        try:
            vitals, attempts = read_vitals(self._store), self._attempts.saved()
            # Asked after the reading: an admitter that was paused does not know yet that another leads.
            leads = self._store.leader() == self._name
        except RedisError:
            vitals, attempts, leads = None, {}, False
        page.add(own.REDIS_UP, "", int(vitals is not None))
        page.add(own.LEADER, "", int(leads))
        if vitals:
            page.add(own.REPLICA_LAG, "", max(0, vitals.last_seq - self._admitter.replica.state.base.seq))
        if vitals and leads and reading:
            own.write_vitals(page, vitals)
            write_reading(page, reading, self._role, self._pending_resources)
            for result, (*counts, sum_ms) in attempts.items():
                page.add(kueue.ATTEMPTS, self._role, sum(counts), result)
                page.add_histogram(kueue.ATTEMPT_DURATION, self._role, counts, sum_ms, result)
        return page.encode() + generate_latest(self._process)

    def _read(self) -> Reading | None:
        admitter = self._admitter
        if not (admitter.is_leader and admitter.lock.acquire(timeout=_WAIT_S)):
            return None
        try:
            # Counts that were never committed would be taken back, which Prometheus reads as a reset.
            return read_state(admitter.replica.state) if admitter.is_leader and not admitter.is_ahead else None
        finally:
            admitter.lock.release()

    def _write_process(self, page: Exposition) -> None:
        page.add(kueue.BUILD_INFO, self._build, 1)
        for *counts, sum_ms in self._commits.copy().values():
            page.add_histogram(own.COMMIT_DURATION, "", counts, sum_ms)


def write_reading(page: Exposition, reading: Reading, role: str, pending_resources: PendingResources) -> None:
    """Every series that comes from the folded state."""
    tallies = reading.unpack_tallies()
    pending = pending_resources.by_queue(reading, reading.backlog) if reading.backlog else {}
    QueueSeries(page, reading, tallies, role).write(pending)
    own.write_state(page, reading, tallies)


def _build_labels() -> str:
    """Kueue's label names. Those that say nothing about a Python package are empty."""
    labels = {
        "git_version": f"v{version('tidegate')}",
        "compiler": f"{sys.implementation.name}{platform.python_version()}",
        "platform": f"{sys.platform}/{platform.machine()}",
    }
    return render_labels((labels | dict.fromkeys(("git_commit", "build_date", "go_version"), "")).items())
