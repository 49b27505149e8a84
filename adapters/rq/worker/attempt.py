"""One attempt on a worker: acquire the run, start the command, renew the lease, and report the end."""

import contextlib
import logging
import secrets
import signal
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from tidegate.adapters.rq import call
from tidegate.adapters.rq.adapter import is_at_attempt
from tidegate.adapters.rq.jobs import job_key, run_id_of
from tidegate.adapters.rq.keeper.channel import Exited, Late, Launch, lease_clock
from tidegate.adapters.rq.machine.presence import Machine
from tidegate.adapters.rq.machine.share import Share
from tidegate.adapters.rq.reports import failed_to_start, lost_ending, report, start_report, worker_lost, worker_stopped
from tidegate.adapters.rq.worker.launch import command_launch, function_launch, left_by_function
from tidegate.adapters.rq.worker.process import KeeperLostError, KeptProcess
from tidegate.adapters.rq.worker.settings import WorkerSettings
from tidegate.adapters.rq.worker.shutdown import Shutdown, Stage
from tidegate.engine.protocol.records import Used, Workload
from tidegate.engine.protocol.workers.task import InvalidTaskError, rank_count, read_task, run_ids
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.rq.runs import STOPPED, Run, RunEnding, Runs
from tidegate.engine.store.rq.tails import Tails
from tidegate.engine.store.store import Store

T = TypeVar("T")

_TICK_S = 0.25
_READY_POLL_S = 0.05
_MEASURE_EVERY_S = 1.0
_LAST_REPORT_PATIENCE_S = 2.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Host:
    """What the attempts on one worker share."""

    name: str
    token_prefix: str
    """By which its runs are found if it dies."""
    settings: WorkerSettings
    store: Store
    runs: Runs
    tails: Tails
    new_process: Callable[[], KeptProcess]
    shutdown: Shutdown
    machine: Machine | None = None


class AttemptRunner:
    _workload: Workload
    _acquired: Run

    def __init__(self, host: Host, job_id: str) -> None:
        self._host = host
        self._store = host.store
        self._run_id, self._job_key = run_id_of(job_id), job_key(job_id)
        self._token = host.token_prefix + secrets.token_hex(8)
        self._deadline = 0.0
        self._imposed: RunEnding | None = None
        """How it ends, if it was stopped from outside."""
        self._output_sent, self._output_sent_at = 0, 0.0
        self._is_start_reported = False

    def perform(self) -> None:
        """Does nothing if another worker or thread has, or has had, this run."""
        # A replica that has the run has its admission too, so no failover can start this attempt again.
        if not (run := self._replicated(self._hold)):
            return
        # Read after acquiring the run: from here on, quota is released only when this run has ended.
        workload = self._insist(lambda: self._store.views.workload(run.workload))
        ending = STOPPED
        if workload and not run.stop and is_at_attempt(workload, run, "Admitted") and self._is_for_here(workload, run):
            self._workload, self._acquired = workload, run
            log.info("%s: attempt %d starts", workload.key, workload.attempt)
            ending = self._outcome()
            log.info("%s: %s", workload.key, ending.message or ending.outcome.lower())
        if self._host.machine and self._host.shutdown.stage:  # Or the workload might be placed here again.
            self._host.machine.announce("Leaving")
        # Only the adapter reports for several ranks, once all have ended.
        is_alone = workload and rank_count(workload) == 1
        news = report(run.workload, run.uid, run.attempt, ending) if is_alone else None
        self._replicated(lambda: self._host.runs.end(self._run_id, self._token, ending, news))

    def _is_for_here(self, workload: Workload, run: Run) -> bool:
        """Any machine's login can write a run, but only the engine can place a workload."""
        if not (machine := self._host.machine):
            return True
        placed = enumerate(zip(run_ids(workload), workload.hosts, strict=False))
        return (run.rank, (self._run_id, machine.name)) in placed

    def abandon(self, ending: RunEnding) -> None:
        """After `perform` has raised, which leaves no command running. The adapter reports it."""
        self._host.runs.end(self._run_id, self._token, ending)

    def _outcome(self) -> RunEnding:
        """Returns only when the command is gone."""
        workload, settings = self._workload, self._host.settings
        try:
            task = read_task(self._insist(lambda: self._store.views.payload(workload.payload)))
            if refusal := settings.refusal(task):
                return failed_to_start(refusal)
            if task.command:
                return self._run(command_launch(task, workload, settings, self._acquired.rank))
            with tempfile.TemporaryDirectory(prefix="tidegate-") as scratch:
                ending = self._run(launch := function_launch(task, workload, settings, Path(scratch)))
                return ending if self._acquired.rank else self._save_result(Path(scratch), launch.uid, ending)
        except (InvalidTaskError, OSError) as error:
            return failed_to_start(str(error))
        except KeeperLostError:
            return self._imposed or worker_lost("its keeper was killed")

    def _run(self, launch: Launch) -> RunEnding:
        if not self._host.machine:
            return self._run_command(launch)
        with Share(self._host.machine, self._workload, self._acquired.rank) as share:
            for step in share.prepare(launch, lambda names: self._insist(lambda: self._host.runs.get(names))):
                if ending := step if isinstance(step, RunEnding) else self._wait_a_moment(step):
                    return ending
            return self._run_command(share.applied_to(launch))

    def _wait_a_moment(self, fields: dict[str, int | str]) -> RunEnding | None:
        """Before the command has started. Returns an ending if it is not to."""
        if self._host.shutdown.stage >= Stage.STOPPING:
            return worker_stopped(self._host.name)
        if not (run := self._insist(lambda: self._hold(**fields))) or run.stop:
            return STOPPED
        time.sleep(_READY_POLL_S)
        return None

    def _run_command(self, launch: Launch) -> RunEnding:
        if self._host.shutdown.stage >= Stage.STOPPING:
            return worker_stopped(self._host.name)
        with self._host.new_process() as process:
            while isinstance(failure := process.start(launch._replace(deadline=self._deadline)), Late):
                if not (run := self._replicated(self._hold)) or run.stop:
                    return STOPPED
            if failure:
                return failed_to_start(failure.message)
            exited = self._supervise(process)
        self._insist(lambda: self._send_output(process, is_last=True))
        used = Used(exited.run_ms, exited.cpu_ms, exited.peak_memory_bytes or None)
        return replace(self._ending(exited, process.output.file_error), used=used)

    def _ending(self, exited: Exited, file_error: str) -> RunEnding:
        if exited.was_stopped or exited.machine_stops:
            return self._imposed or worker_stopped(self._host.name)
        if code := exited.exit_code:
            cause = f" ({signal.strsignal(code - 128)})" if 128 < code <= 128 + signal.SIGSYS else ""
            return RunEnding("Failed", message=f"exit code {code}{cause}", exit_code=code)
        if file_error:
            return RunEnding("Failed", message=f"the command succeeded, but its output file is not whole: {file_error}")
        return RunEnding("Succeeded", exit_code=0)

    def _supervise(self, process: KeptProcess) -> Exited:
        started_at = measured_at = time.monotonic()
        if self._workload.max_execution_seconds:
            with contextlib.suppress(RedisError):
                self._report_start(0)
        while (exited := process.wait(_TICK_S)) is None:
            now, stage = time.monotonic(), self._host.shutdown.stage
            if stage == Stage.KILLED:
                self._impose(process, lost_ending(self._acquired, "its worker was killed"), at_once=True)
            elif stage == Stage.STOPPING:
                self._impose(process, worker_stopped(self._host.name))
            fields = {"since_ms": round(1000 * (now - started_at)), "paused_ms": process.paused_ms}
            fields["worker_stops"] = int(stage == Stage.STOPPING)
            if now - measured_at >= _MEASURE_EVERY_S:
                measured_at = now
                fields["millicores"], fields["memory_bytes"] = process.measure()
            # While Redis is away, the keeper pauses the command at its deadline.
            with contextlib.suppress(RedisError):
                self._renew(process, fields)
        return exited

    def _renew(self, process: KeptProcess, fields: dict[str, int]) -> None:
        if not (run := self._hold(**fields)):
            self._impose(process, worker_lost("Redis no longer knows it as this worker's"), at_once=True)
            return
        process.extend(self._deadline)
        if run.stop:
            self._impose(process, STOPPED)
        self._report_start(fields["since_ms"])
        self._send_output(process)

    def _impose(self, process: KeptProcess, ending: RunEnding, *, at_once: bool = False) -> None:
        if at_once or not self._imposed:
            process.stop(at_once=at_once)
        self._imposed = self._imposed or ending

    def _hold(self, **fields: int | str) -> Run | None:
        host, asked_at = self._host, lease_clock()
        run = host.runs.hold(self._run_id, self._job_key, self._token, host.name, host.settings.lease_s, **fields)
        if run:
            self._deadline = asked_at + host.settings.silence_s
        return run

    def _report_start(self, since_ms: int) -> None:
        """A command with no time limit that ends within a tick is spared this: its end says when it began."""
        if not self._is_start_reported:
            self._store.inboxes.send([start_report(self._workload, since_ms)], self._host.runs.inbox)
            self._is_start_reported = True

    def _send_output(self, process: KeptProcess, *, is_last: bool = False) -> None:
        data, end = process.output.after(self._output_sent)
        now, tails = time.monotonic(), self._host.tails
        # Sending nothing renews the tail's time to live.
        if data or (end and (is_last or now - self._output_sent_at > self._host.settings.output_ttl_s / 4)):
            tails.append(self._workload, data, end, self._acquired.rank)
            self._output_sent, self._output_sent_at = end, now

    def _save_result(self, scratch: Path, uid: int | None, ending: RunEnding) -> RunEnding:
        if ending.outcome == "Failed" and (raised := left_by_function(scratch / call.EXCEPTION_FILE, uid)):
            self._insist(lambda: self._host.tails.save_result(self._workload, raised))
        if ending.outcome != "Succeeded":
            return ending
        result = left_by_function(scratch / call.RESULT_FILE, uid) or b"null"  # It may have called sys.exit(0).
        if self._insist(lambda: self._host.tails.save_result(self._workload, result)):
            return ending
        return RunEnding("Failed", message="Redis has no room for the function's result", used=ending.used)

    def _replicated(self, step: Callable[[], T]) -> T:
        def confirmed() -> T:
            with self._store.replicas.confirming():
                return step()

        return self._insist(confirmed)

    def _insist(self, step: Callable[[], T]) -> T:
        """Repeat a step until Redis answers. A worker that must go gives up soon, and the run's lease then lapses."""
        give_up_at = time.monotonic() + _LAST_REPORT_PATIENCE_S
        while True:
            try:
                return step()
            except RedisError:
                if self._host.shutdown.stage >= Stage.STOPPING and time.monotonic() > give_up_at:
                    raise
                time.sleep(_TICK_S)
