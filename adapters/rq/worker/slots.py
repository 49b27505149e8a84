"""Takes a job from RQ whenever a slot is free, and performs its run on a thread."""

import contextlib
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tidegate.adapters.rq.jobs import machine_queue, pool_queue, take_job
from tidegate.adapters.rq.keeper.process_tree import adopt_orphans
from tidegate.adapters.rq.machine.presence import Machine
from tidegate.adapters.rq.reports import worker_lost
from tidegate.adapters.rq.worker.attempt import AttemptRunner, Host
from tidegate.adapters.rq.worker.keepers import Keepers
from tidegate.adapters.rq.worker.process import KeptProcess
from tidegate.adapters.rq.worker.settings import WorkerSettings
from tidegate.adapters.rq.worker.shutdown import Shutdown, Stage
from tidegate.engine.store.memory import memory_of
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.rq.runs import Runs
from tidegate.engine.store.rq.tails import Tails
from tidegate.engine.store.store import Store

_BLOCK_S = 1
_CHECK_IN_EVERY_S = 2
_RETRY_S = 0.5

log = logging.getLogger(__name__)


class Slots:
    def __init__(
        self,
        store: Store,
        settings: WorkerSettings,
        shutdown: Shutdown,
        name: str,
        token_prefix: str,
        machine: Machine | None,
    ) -> None:
        self._keepers = Keepers()
        tails = Tails(store, settings.output_ttl_s, settings.output_budget_bytes)
        new_process = partial(KeptProcess, self._keepers)
        runs = Runs(store, machine.inbox if machine else "control")
        self._host = Host(name, token_prefix, settings, store, runs, tails, new_process, shutdown, machine)
        self._queue = machine_queue(store, machine.name) if machine else pool_queue(store, settings.pool)
        self._free = threading.Semaphore(settings.concurrency)
        self._check_in_at = 0.0

    def serve(self) -> None:
        """Returns once the worker is told to stop and its commands are gone."""
        adopt_orphans()
        is_failing = False
        with self._machine_present(), ThreadPoolExecutor(self._host.settings.concurrency) as threads:
            while self._host.shutdown.stage == Stage.SERVING:
                try:
                    self._check_in()
                    if job_id := self._take_job():
                        threads.submit(self._perform, job_id)
                    is_failing = False
                except RedisError as error:
                    if not is_failing:
                        log.warning("Redis failed, and will be tried again: %s", error)
                    is_failing = True
                    self._host.store.reconnect()
                    time.sleep(_RETRY_S)
        self._keepers.retire_idle(after_s=0)

    def _machine_present(self) -> contextlib.AbstractContextManager[None]:
        machine, shutdown = self._host.machine, self._host.shutdown
        if not machine:
            return contextlib.nullcontext()
        return machine.present(lambda: bool(shutdown.stage), partial(shutdown.advance, Stage.STOPPING))

    def _check_in(self) -> None:
        if time.monotonic() >= self._check_in_at:
            host = self._host
            self._keepers.retire_idle()
            host.store.check_format()
            if not host.machine:
                host.runs.mark_present(host.settings.pool)
            host.tails.fit_budget_to(memory.max_bytes if (memory := memory_of(host.store)) else 0)
            self._check_in_at = time.monotonic() + _CHECK_IN_EVERY_S

    def _take_job(self) -> str | None:
        """With a slot for it."""
        if not self._free.acquire(timeout=_BLOCK_S):
            return None
        with contextlib.ExitStack() as unless_taken:
            unless_taken.callback(self._free.release)
            shutdown = self._host.shutdown
            job_id = None if shutdown.stage else take_job([self._queue], _BLOCK_S)
            if job_id and shutdown.stage:
                self._queue.push_job_id(job_id, at_front=True)
            elif job_id:
                unless_taken.pop_all()
                return job_id
        return None

    def _perform(self, job_id: str) -> None:
        attempt = AttemptRunner(self._host, job_id)
        try:
            attempt.perform()
        except RedisError as error:
            log.warning("Redis was not told how a command ended: %s", error)
        except Exception as error:
            log.exception("an attempt failed inside the worker")
            with contextlib.suppress(RedisError):
                attempt.abandon(worker_lost(f"its worker met a {type(error).__name__}; see the worker's log"))
        finally:
            self._free.release()
