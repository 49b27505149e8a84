"""Keeps RQ's runs in step with admissions: one job for each admitted attempt, and a report for each that has ended."""

import logging
import time
from collections.abc import Collection, Iterable
from functools import cache, partial
from itertools import islice
from typing import Any

from msgspec.structs import replace

from tidegate.adapters.rq.jobs import job_id, new_job, pool_queue
from tidegate.adapters.rq.leases import LeaseWatch
from tidegate.adapters.rq.reports import failed_to_start, lost_ending, report, start_report, worker_lost
from tidegate.engine.protocol.executors import Executor
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.task import InvalidTaskError, read_task, run_id
from tidegate.engine.store.rq.runs import STOPPED, Run, RunEnding, Runs
from tidegate.engine.store.rq.tails import TailSweeper
from tidegate.engine.store.store import Store

# How long a job may be out of RQ's queue with its run not yet acquired, before its worker counts as dead.
PUT_BACK_AFTER_S = 10.0
_RUNS_PER_TRANSACTION = 32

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
        self._leases = LeaseWatch(self.resync_interval_s)
        self._sweeper = TailSweeper(store)
        self._put_back_after_s = put_back_after_s
        self._missing_since: dict[str, float] = {}

    def reconcile(self, workloads: Collection[str]) -> None:
        found = self._store.views.workloads(list(workloads))
        ours = self._by_run(found.values())
        self._settle(ours, self._runs.get([name for name, workload in ours.items() if workload.attempt]))
        self._sweeper.check([key for key in workloads if key not in found or found[key].earlier_uids])

    def resync(self) -> None:
        self._runs.mark_present()
        # Runs are read before the views, so a run whose attempt the views lack is certainly over, and not just new.
        runs = self._runs.all()
        for name in self._leases.lapsed(runs):
            lost = lost_ending(runs[name], f"worker {runs[name].worker} stopped renewing its lease")
            runs[name] = replace(runs[name], ending=self._runs.end_unless_renewed(name, runs[name], lost))
        ours = self._by_run(self._store.views.workloads(self._store.views.holders(self.executor)).values())
        runs |= self._runs.get([name for name in ours if name not in runs])
        self._report_starts(ours, runs)
        self._settle(ours, runs)
        self._put_back_lost_jobs({name: run for name, run in runs.items() if run.state == "queued" and name in ours})
        self._sweeper.sweep()

    def _by_run(self, workloads: Iterable[Workload]) -> dict[str, Workload]:
        """A Reserved attempt is left out, because it may be admitted at any moment after it was read."""
        ours = (each for each in workloads if each.executor == self.executor and each.state != "Reserved")
        return {run_id(each.key, each.uid, each.attempt): each for each in ours}

    def _settle(self, workloads: dict[str, Workload], runs: dict[str, Run]) -> None:
        holding = {name: workload for name, workload in workloads.items() if workload.holds_quota}
        new = (each for each in holding.items() if each[0] not in runs and each[1].state == "Admitted")
        # What frees quota comes first: a full Redis refuses only the enqueueing.
        self._report((w, self._to_report(name, w, runs.get(name))) for name, w in holding.items())
        self._runs.forget([name for name in runs if name not in holding and self._stop(name, runs[name])])
        while page := dict(islice(new, _RUNS_PER_TRANSACTION)):
            self._enqueue(page)

    def _report(self, endings: Iterable[tuple[Workload, RunEnding | None]]) -> None:
        if reports := [report(each.key, each.uid, each.attempt, ending) for each, ending in endings if ending]:
            self._store.inboxes.send(reports, "control")

    def _report_starts(self, workloads: dict[str, Workload], runs: dict[str, Run]) -> None:
        starts = [
            start_report(workload, run.since_ms, run.paused_ms)
            for name, workload in workloads.items()
            if (run := runs.get(name)) and run.since_ms is not None and not run.ending
            if not workload.started_at or run.paused_ms > workload.paused_ms
        ]
        if starts:
            self._store.inboxes.send(starts, "control")

    def _to_report(self, name: str, workload: Workload, run: Run | None) -> RunEnding | None:
        """For an attempt that holds quota: ask it to stop if it must, and return its ending once it has one."""
        if workload.state == "Evicting":
            # Safe even if another adapter makes the run later: a worker checks the workload before it starts.
            ending = self._stop(name, run) if run else STOPPED
            return replace(STOPPED, used=ending.used) if ending and ending.exit_code is None else ending
        if run and run.ending and run.ending.outcome == "Stopped" and self._is_admitted(run):
            return worker_lost("it was stopped for an eviction that Redis has since lost")
        return run.ending if run else None

    def _stop(self, name: str, run: Run) -> RunEnding | None:
        return run.ending or self._runs.stop(name)

    def _is_admitted(self, run: Run) -> bool:
        return is_at_attempt(self._store.views.workload(run.workload), run, "Admitted")

    def _enqueue(self, workloads: dict[str, Workload]) -> None:
        runs, refusals = {}, []
        payloads = self._store.views.payloads(dict.fromkeys(each.payload for each in workloads.values()))
        for name, workload in workloads.items():
            try:
                pool = read_task(payloads.get(workload.payload)).pool
                runs[name] = Run(workload.key, workload.uid, workload.attempt, pool, "queued")
            except InvalidTaskError as error:
                refusals.append((workload, failed_to_start(str(error))))
        self._report(refusals)

        def still_admitted() -> set[str]:
            found = self._store.views.workloads([run.workload for run in runs.values()])
            return {name for name, run in runs.items() if is_at_attempt(found.get(run.workload), run, "Admitted")}

        def enqueue(name: str, pipe: Any) -> None:
            queue = self._queue(runs[name].pool)
            queue.enqueue_job(new_job(queue, self._store, name, runs[name]), pipe)

        self._runs.create(runs, still_admitted, enqueue)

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
