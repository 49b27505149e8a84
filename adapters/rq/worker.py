"""An RQ worker whose horses perform our runs and nothing else, and which cleans up after a horse that dies."""

import contextlib
from collections.abc import Callable
from typing import Any

from rq import Queue, Worker
from rq.job import Job
from rq.serializers import JSONSerializer

from tidegate.adapters.rq import keeper
from tidegate.adapters.rq.attempt import AttemptRunner
from tidegate.adapters.rq.jobs import InertJob, pool_queue
from tidegate.adapters.rq.reports import worker_lost
from tidegate.adapters.rq.settings import WorkerSettings
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.store import Store

# RQ takes 15 s off this for its blocking read, and that bounds how long a silent connection goes unnoticed.
_WORKER_TTL_S = 20


class _WorkersJob(InertJob):
    attempt: AttemptRunner

    @property
    def func(self) -> Callable[..., None]:
        return lambda *_, **__: self.attempt.perform()


class RunWorker(Worker):
    max_connection_wait_time = 2.0

    def __init__(self, rq_store: Store, store: Store, settings: WorkerSettings) -> None:
        """RQ lengthens the timeouts of the connection that it is given, so it gets a store of its own."""
        super().__init__(
            [pool_queue(rq_store, settings.pool)],
            connection=rq_store.connection,
            job_class=_WorkersJob,
            serializer=JSONSerializer,
            worker_ttl=_WORKER_TTL_S,
        )
        self._store = store
        self._settings = settings

    def execute_job(self, job: Job, queue: Queue) -> None:
        assert isinstance(job, _WorkersJob)
        keeper.adopt_orphans()
        job.attempt = AttemptRunner(self._store, self._settings, job.id.rpartition("_")[2])
        try:
            super().execute_job(job, queue)
        finally:
            keeper.kill_descendants()
            job.attempt.end(worker_lost("its work horse was killed"))  # No effect if it has ended.

    def maintain_heartbeats(self, *args: Any, **kwargs: Any) -> None:
        """RQ would abandon a running job at Redis's first hiccup."""
        with contextlib.suppress(RedisError):
            super().maintain_heartbeats(*args, **kwargs)

    def subscribe(self) -> None:
        """RQ's commands are not listened for: a run is stopped through its record, which cannot be missed."""
