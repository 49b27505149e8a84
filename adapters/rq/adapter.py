"""Keeps RQ's runs in step with admissions: a job for each rank of an attempt, and a report when it has ended."""

import logging
import time
from collections.abc import Collection, Iterable
from functools import cache, partial
from itertools import islice
from typing import Any

from msgspec.structs import replace
from rq import Queue

from tidegate.adapters.rq.jobs import job_id, machine_queue, new_job, pool_queue
from tidegate.adapters.rq.leases import LeaseWatch
from tidegate.adapters.rq.machine.watch import MachineWatch
from tidegate.adapters.rq.ranks import has_ended_badly, joint_ending, machines_of, placement_fault
from tidegate.adapters.rq.reports import failed_to_start, interrupted, lost_ending, report, start_report, worker_lost
from tidegate.engine.protocol.executors import Executor
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.task import InvalidTaskError, read_task, run_ids
from tidegate.engine.store.rq.runs import STOPPED, Run, RunEnding, Runs
from tidegate.engine.store.rq.tails import TailSweeper
from tidegate.engine.store.store import Store

# How long a job may be out of RQ's queue with its run not yet acquired, before its worker counts as dead.
PUT_BACK_AFTER_S = 10.0
_ATTEMPTS_PER_TRANSACTION = 32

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
        self._pool_queue, self._machine_queue = cache(partial(pool_queue, store)), cache(partial(machine_queue, store))
        self._machines = MachineWatch(store, self.resync_interval_s)
        self._leases = LeaseWatch(self.resync_interval_s)
        self._sweeper = TailSweeper(store)
        self._put_back_after_s = put_back_after_s
        self._missing_since: dict[str, float] = {}
        self._reconnections: int | None = None
        self._renewals_after_outage: dict[str, int] = {}

    def reconcile(self, workloads: Collection[str]) -> None:
        found = self._store.views.workloads(list(workloads))
        ours = self._by_run(found.values())
        self._settle(ours, self._runs.get([name for name, workload in ours.items() if workload.attempt]))
        self._sweeper.check([key for key in workloads if key not in found or found[key].earlier_uids])

    def resync(self) -> None:
        # First, so that the engine hears of a lost machine before that machine's work queues again.
        self._machines.resync()
        for pool in (None, *self._machines.pools):
            self._runs.mark_present(pool)
        # Runs are read before the views, so a run whose attempt the views lack is certainly over, and not just new.
        runs = self._runs.all()
        self._note_outage(runs)
        for name in self._leases.lapsed(runs):
            was_unwatched = self._renewals_after_outage.get(name) == runs[name].renewals
            message = f"worker {runs[name].worker} stopped renewing its lease"
            lost = lost_ending(runs[name], message, was_unwatched=was_unwatched)
            runs[name] = replace(runs[name], ending=self._runs.end_unless_renewed(name, runs[name], lost))
        ours = self._by_run(self._store.views.workloads(self._store.views.holders(self.executor)).values())
        runs |= self._runs.get([name for name in ours if name not in runs])
        self._withdraw_stranded(ours, runs)
        self._report_starts(ours, runs)
        self._settle(ours, runs)
        self._put_back_lost_jobs(
            {name: run for name, run in runs.items() if run.state == "queued" and not run.ending and name in ours}
        )
        self._sweeper.sweep()

    def _note_outage(self, runs: dict[str, Run]) -> None:
        """This adapter's start counts as one, since Redis may have been away before it."""
        if self._reconnections != self._store.reconnections:
            self._reconnections = self._store.reconnections
            self._renewals_after_outage = {name: run.renewals for name, run in runs.items() if run.is_held}

    def _by_run(self, workloads: Iterable[Workload]) -> dict[str, Workload]:
        """A Reserved attempt is left out, because it may be admitted at any moment after it was read."""
        ours = (each for each in workloads if each.executor == self.executor and each.state != "Reserved")
        return {name: each for each in ours for name in run_ids(each)}

    def _settle(self, workloads: dict[str, Workload], runs: dict[str, Run]) -> None:
        holding = {name: workload for name, workload in workloads.items() if workload.holds_quota}
        new = iter({w.key: w for name, w in holding.items() if name not in runs and w.state == "Admitted"}.values())
        # What frees quota comes first: a full Redis refuses only the enqueueing.
        self._report((w, self._to_report(w, runs)) for w in {each.key: each for each in holding.values()}.values())
        self._runs.forget([name for name in runs if name not in holding and self._stop(name, runs[name])])
        while page := list(islice(new, _ATTEMPTS_PER_TRANSACTION)):
            self._enqueue(page)

    def _withdraw_stranded(self, workloads: dict[str, Workload], runs: dict[str, Run]) -> None:
        """Work that waits for a worker which will not take it queues again, to be placed afresh."""
        for name, run in runs.items():
            if run.state != "queued" or name not in workloads:
                continue
            if self._machines.states.get(run.machine) == "Leaving":
                why = f"the worker of machine {run.machine} is stopping"
            elif not run.machine and workloads[name].pod_sets[0].node_pool in self._machines.pools:
                why = f"it was admitted before pool {run.pool} had machines"
            else:
                continue
            runs[name] = replace(run, ending=self._runs.withdraw(name, interrupted(why)))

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

    def _to_report(self, workload: Workload, runs: dict[str, Run]) -> RunEnding | None:
        """For an attempt that holds quota: ask its ranks to stop if they must, and return its ending once all have."""
        names, is_evicted = run_ids(workload), workload.state == "Evicting"
        ranks = {name: runs[name] for name in names if name in runs}
        # A rank with no run is safe to count as stopped, even if another adapter makes the run later: a worker
        # checks the workload before it starts.
        if not is_evicted and len(ranks) < len(names):
            return None
        must_stop = is_evicted or any(map(has_ended_badly, ranks.values()))
        found = [self._stop(name, run) if must_stop else run.ending for name, run in ranks.items()]
        if len(endings := [each for each in found if each]) < len(found):
            return None
        ending = joint_ending(endings + [STOPPED] * (len(names) - len(ranks)), is_evicted=is_evicted)
        if is_evicted:
            return replace(STOPPED, used=ending.used) if ending.exit_code is None else ending
        if ending.outcome == "Stopped" and self._is_admitted(ranks[names[0]]):
            return worker_lost("it was stopped for an eviction that Redis has since lost")
        return ending

    def _stop(self, name: str, run: Run) -> RunEnding | None:
        return run.ending or self._runs.stop(name)

    def _is_admitted(self, run: Run) -> bool:
        return is_at_attempt(self._store.views.workload(run.workload), run, "Admitted")

    def _enqueue(self, workloads: list[Workload]) -> None:
        runs, refusals = {}, []
        payloads = self._store.views.payloads(dict.fromkeys(each.payload for each in workloads))
        for workload in workloads:
            try:
                pool = read_task(payloads.get(workload.payload)).pool
                if fault := placement_fault(workload):
                    raise InvalidTaskError(fault)
                machines = machines_of(workload) or [""]
                for rank, (name, machine) in enumerate(zip(run_ids(workload), machines, strict=True)):
                    runs[name] = Run(workload.key, workload.uid, workload.attempt, pool, "queued", machine, rank)
            except InvalidTaskError as error:
                refusals.append((workload, failed_to_start(str(error))))
        self._report(refusals)

        def still_admitted() -> set[str]:
            found = self._store.views.workloads([run.workload for run in runs.values()])
            return {name for name, run in runs.items() if is_at_attempt(found.get(run.workload), run, "Admitted")}

        def enqueue(name: str, pipe: Any) -> None:
            queue = self._queue_of(runs[name])
            queue.enqueue_job(new_job(queue, self._store, name, runs[name]), pipe)

        self._runs.create(runs, still_admitted, enqueue)

    def _queue_of(self, run: Run) -> Queue:
        return self._machine_queue(run.machine) if run.machine else self._pool_queue(run.pool)

    def _put_back_lost_jobs(self, queued: dict[str, Run]) -> None:
        """A worker can die between taking a job and acquiring its run. A second job is harmless: only one gets it."""
        now = time.monotonic()
        in_rq = {found for queue in set(map(self._queue_of, queued.values())) for found in queue.get_job_ids()}
        missing = (name for name in queued if job_id(self._store, name) not in in_rq)
        self._missing_since = {name: self._missing_since.get(name, now) for name in missing}
        for name, since in self._missing_since.items():
            if now - since >= self._put_back_after_s:
                log.warning("%s left RQ's queue but never started, and is put back", queued[name].workload)
                queue = self._queue_of(queued[name])
                queue.enqueue_job(new_job(queue, self._store, name, queued[name]), at_front=True)
