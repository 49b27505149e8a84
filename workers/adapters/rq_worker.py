"""The `tidegate worker` process: a pool of RQ workers that is kept at its size, whatever befalls them or Redis."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from multiprocessing.process import BaseProcess

from tidegate.adapters.rq.credentials import hide_credentials
from tidegate.adapters.rq.settings import WorkerSettings
from tidegate.adapters.rq.worker import RunWorker
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.rq.runs import Runs
from tidegate.engine.store.store import Store

_CHECK_S = 0.2
_RESTART_S = 1.0

log = logging.getLogger(__name__)


def run_workers(redis_url: str, instance: str, settings: WorkerSettings, concurrency: int) -> None:
    """The first SIGTERM or Ctrl-C lets running commands finish. The second kills them, and they fail."""
    hide_credentials(redis_url)
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    _quieten_rq()
    store = Store.open(redis_url, instance)
    store.refuse_cluster("an RQ worker")
    workers: list[BaseProcess] = []
    log.info("%d workers serve pool %s", concurrency, settings.pool)
    reachable = True
    while not signals:
        workers = [worker for worker in workers if worker.is_alive()]
        if reachable := _check_in(store, settings.pool, was_reachable=reachable):
            workers += [_start(redis_url, instance, settings) for _ in range(concurrency - len(workers))]
        restart_at = time.monotonic() + _RESTART_S
        while not signals and time.monotonic() < restart_at:
            time.sleep(_CHECK_S)
    log.info("stopping once running commands have finished; signal again to kill them")
    for worker in workers:
        worker.terminate()
    while len(signals) < 2 and any(worker.is_alive() for worker in workers):
        time.sleep(_CHECK_S / 4)
    for worker in workers:
        worker.kill()


def _check_in(store: Store, pool: str, *, was_reachable: bool) -> bool:
    try:
        store.check_format()
        Runs(store).mark_present(pool)
    except RedisError as error:
        if was_reachable:
            log.warning("Redis failed, and will be tried again: %s", error)
        return False
    return True


def _start(redis_url: str, instance: str, settings: WorkerSettings) -> BaseProcess:
    process = multiprocessing.get_context("fork").Process(
        target=_work, args=(redis_url, instance, settings, os.getpid()), daemon=True
    )
    process.start()
    return process


def _work(redis_url: str, instance: str, settings: WorkerSettings, pool_pid: int) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.setpgrp()  # Ctrl-C goes to the pool alone, which passes it on once.
    threading.Thread(target=_exit_with, args=(pool_pid,), daemon=True).start()
    try:
        RunWorker(Store.open(redis_url, instance), Store.open(redis_url, instance), settings).work()
    except RedisError as error:
        log.warning("a worker lost Redis, and will be started again: %s", error)
        sys.exit(1)


def _exit_with(pool_pid: int) -> None:
    """A horse notices in turn, kills its command and reports."""
    while os.getppid() == pool_pid:
        time.sleep(_CHECK_S)
    os._exit(1)


def _quieten_rq() -> None:
    """RQ logs five lines for each job, and from each worker a traceback when Redis restarts. The pool says enough."""
    if logging.getLogger().isEnabledFor(logging.DEBUG):
        return
    for name in ("rq.worker", "rq.job"):
        logging.getLogger(name).addFilter(
            lambda record: record.levelno >= logging.WARNING and not isinstance(sys.exception(), RedisError)
        )
