"""Keeps RQ's runs in step with admissions: one job for each admitted attempt, and a report for each that has ended."""

import logging
import time
from collections.abc import Collection, Iterable
from functools import cache, partial

from tidegate.adapters.rq.jobs import job_id, new_job, pool_queue
from tidegate.adapters.rq.reports import failed_to_start, report, worker_lost
from tidegate.engine.protocol.executors import Executor
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.task import InvalidTaskError, read_task, run_id
from tidegate.engine.store.rq.runs import STOPPED, Run, RunEnding, Runs
from tidegate.engine.store.store import Store

# How long a job may be out of RQ's queue with its run not yet acquired, before its worker counts as dead.
PUT_BACK_AFTER_S = 10.0

log = logging.getLogger(__name__)


def is_at_attempt(workload: Workload | None, run: Run, *states: str) -> bool:
    return bool(workload and (workload.uid, workload.attempt) == (run.uid, run.attempt) and workload.state in states)


class RQAdapter:
    """Any number may run at once, and any may die between two steps."""

    executor: Executor = "rq"
    resync_interval_s = 2.0

    def __init__(self, store: Store, put_back_after_s: float = PUT_BACK_AFTER_S) -> None:
        self._store = store
        self._runs = Runs(store)
        self._queue = cache(partial(pool_queue, store))
        self._put_back_after_s = put_back_after_s
        self._missing_since: dict[str, float] = {}

    def reconcile(self, workloads: Collection[str]) -> None:
        # A Reserved attempt is left out, because it may be admitted at any moment after this read.
        found = self._store.views.workloads(list(workloads)).values()
        ours = {
            run_id(w.key, w.uid, w.attempt): w for w in found if w.executor == self.executor and w.state != "Reserved"
        }
        self._settle(ours, self._runs.get([name for name, workload in ours.items() if workload.attempt]))

    def resync(self) -> None:
        self._runs.mark_present()
        # Runs are read before the views, so a run whose attempt the views lack is certainly over, and not just new.
        runs = self._runs.all()
        holders = self._store.views.workloads(self._store.views.holders(self.executor)).values()
        ours = {run_id(w.key, w.uid, w.attempt): w for w in holders if w.state != "Reserved"}
        runs |= self._runs.get([name for name in ours if name not in runs])
        self._settle(ours, runs)
        self._put_back_lost_jobs({name: run for name, run in runs.items() if run.state == "queued" and name in ours})

    def _settle(self, workloads: dict[str, Workload], runs: dict[str, Run]) -> None:
        holding = {name: workload for name, workload in workloads.items() if workload.holds_quota}
        now_ms = self._store.redis_ms() if runs else 0
        new = {name: holding[name] for name in holding if name not in runs and holding[name].state == "Admitted"}
        # What frees quota comes first: a full Redis refuses only the enqueueing.
        self._report((w, self._to_report(name, w, runs.get(name), now_ms)) for name, w in holding.items())
        for name in runs.keys() - holding.keys():
            if self._ending(name, runs[name], now_ms, stop=True):
                self._runs.forget(name)
        self._report((workload, self._enqueue(name, workload)) for name, workload in new.items())

    def _report(self, endings: Iterable[tuple[Workload, RunEnding | None]]) -> None:
        if reports := [report(each.key, each.uid, each.attempt, ending) for each, ending in endings if ending]:
            self._store.inboxes.send(reports, "control")

    def _to_report(self, name: str, workload: Workload, run: Run | None, now_ms: int) -> RunEnding | None:
        """For an attempt that holds quota: ask it to stop if it must, and return its ending once it has one."""
        if workload.state == "Evicting":
            # Safe even if another adapter makes the run later: a worker checks the workload before it starts.
            ending = self._ending(name, run, now_ms, stop=True) if run else STOPPED
            return STOPPED if ending and ending.exit_code is None else ending
        ending = self._ending(name, run, now_ms, stop=False) if run else None
        if run and ending == STOPPED and self._is_admitted(run):
            return worker_lost("it was stopped for an eviction that Redis has since lost")
        return ending

    def _ending(self, name: str, run: Run, now_ms: int, *, stop: bool) -> RunEnding | None:
        if run.state == "running" and run.deadline_ms <= now_ms:
            return self._runs.end_if_lapsed(name, worker_lost(f"worker {run.worker} stopped renewing its lease"))
        return run.ending or (self._runs.stop(name) if stop else None)

    def _is_admitted(self, run: Run) -> bool:
        return is_at_attempt(self._store.views.workload(run.workload), run, "Admitted")

    def _enqueue(self, name: str, workload: Workload) -> RunEnding | None:
        """Returns an ending if there is nothing that a worker could run."""
        try:
            task = read_task(self._store.views.payload(workload.payload))
        except InvalidTaskError as error:
            return failed_to_start(str(error))
        run = Run(workload.key, workload.uid, workload.attempt, task.pool, "queued")
        queue = self._queue(task.pool)
        job = new_job(queue, self._store, name, run)
        self._runs.create(name, run, lambda: self._is_admitted(run), lambda pipe: queue.enqueue_job(job, pipe))
        return None

    def _put_back_lost_jobs(self, queued: dict[str, Run]) -> None:
        """A worker can die between taking a job and acquiring its run. A second job is harmless: only one gets it."""
        now = time.monotonic()
        in_rq = {found for pool in {run.pool for run in queued.values()} for found in self._queue(pool).get_job_ids()}
        missing = (name for name in queued if job_id(self._store, name) not in in_rq)
        self._missing_since = {name: self._missing_since.get(name, now) for name in missing}
        for name, since in self._missing_since.items():
            if now - since >= self._put_back_after_s:
                log.warning("%s left RQ's queue but never started, and is put back", queued[name].workload)
                queue = self._queue(queued[name].pool)
                queue.enqueue_job(new_job(queue, self._store, name, queued[name]), at_front=True)
