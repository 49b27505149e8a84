"""One attempt, as a work horse lives it: acquire the run, start the command, renew the lease, and report the end."""

import contextlib
import json
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from tidegate.adapters.rq import call
from tidegate.adapters.rq.adapter import is_at_attempt
from tidegate.adapters.rq.process import KeptProcess
from tidegate.adapters.rq.reports import failed_to_start, report, worker_lost
from tidegate.adapters.rq.settings import WorkerSettings
from tidegate.engine.protocol.arrays import ARRAY_INDEX_ANNOTATION, ARRAY_INDEX_VARIABLE
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.task import InvalidTaskError, Task, read_task
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.rq.output import MAX_OUTPUT_BYTES, Outputs
from tidegate.engine.store.rq.runs import STOPPED, RunEnding, Runs, Verdict
from tidegate.engine.store.store import Store

T = TypeVar("T")

_TICK_S = 0.25
_MEASURE_EVERY_S = 1.0
_ORPHAN_PATIENCE_S = 2.0

log = logging.getLogger(__name__)


class AttemptRunner:
    """Made in the worker before it forks, so that the worker can end the run of a horse that dies."""

    def __init__(self, store: Store, settings: WorkerSettings, run_id: str) -> None:
        self._store = store
        self._settings = settings
        self._run_id = run_id
        self._runs = Runs(store)
        self._login = ""
        self._token = secrets.token_hex(16)
        self._worker_pid = os.getpid()
        self._output_sent = 0
        self._deadline = 0.0

    def perform(self) -> None:
        """Runs in the horse. Does nothing if another horse has, or has had, this run."""
        worker = f"{socket.gethostname()}:{self._worker_pid}"
        if self._insist(lambda: self._hold(worker=worker)) == "refused":
            return
        run = self._insist(lambda: self._runs.get([self._run_id])).get(self._run_id)
        # Read after acquiring the run: from here on, quota is released only when this run has ended.
        workload = run and self._insist(lambda: self._store.views.workload(run.workload))
        if not (run and workload and is_at_attempt(workload, run, "Admitted")):
            self.end(STOPPED)
            return
        self._login = workload.login
        log.info("%s: attempt %d starts", workload.key, workload.attempt)
        with tempfile.TemporaryDirectory(prefix="tidegate-") as scratch:
            ending = self._run(workload, Path(scratch))
        log.info("%s: %s", workload.key, ending.message or ending.outcome.lower())
        self.end(ending)

    def end(self, ending: RunEnding) -> None:
        """Call only when the command is gone."""
        if self._replicated(lambda: self._runs.end(self._run_id, self._token, ending)) != ending:
            return
        with contextlib.suppress(RedisError):  # The adapter reports it too, a little later.
            if run := self._runs.get([self._run_id]).get(self._run_id):
                self._store.inboxes.send([report(run.workload, run.uid, run.attempt, ending)], "control")

    def _run(self, workload: Workload, scratch: Path) -> RunEnding:
        try:
            task = read_task(self._insist(lambda: self._store.views.payload(workload.payload)))
            if refusal := self._settings.refusal(task):
                return failed_to_start(refusal)
            # A replica that has the run has its admission too, so no failover can start this attempt again.
            if self._replicated(self._hold) != "run":
                return STOPPED
            process = self._start(task, workload, scratch)
        except (InvalidTaskError, OSError, UnicodeError) as error:
            return failed_to_start(str(error))
        ending = self._supervise(process, task.grace_seconds)
        self._insist(lambda: self._send_output(process))
        return self._save_result(scratch, ending) if task.function and ending.outcome == "Succeeded" else ending

    def _start(self, task: Task, workload: Workload, scratch: Path) -> KeptProcess:
        argv, folder = task.command, task.working_dir
        if not folder and task.submit_dir and os.access(task.submit_dir, os.X_OK):
            folder = task.submit_dir
        if task.function:
            request: dict[str, object] = {"function": task.function, "args": task.args, "kwargs": task.kwargs}
            request["allowedModules"] = self._settings.allowed_modules
            (scratch / call.CALL_FILE).write_text(json.dumps(request))
            argv = [sys.executable, "-m", call.__name__, str(scratch)]
        return KeptProcess(argv, _environment(task, workload), folder, self._deadline, MAX_OUTPUT_BYTES)

    def _supervise(self, process: KeptProcess, grace_s: float) -> RunEnding:
        measured_at = time.monotonic()
        kill_at: float | None = None
        imposed: RunEnding | None = None
        while (exit_code := process.wait(_TICK_S)) is None:
            now, usage = time.monotonic(), {}
            if now - measured_at >= _MEASURE_EVERY_S:
                measured_at, usage = now, dict(zip(("millicores", "memory_bytes"), process.measure(), strict=True))
            verdict = self._renew(process, usage)
            if verdict == "stop" and not imposed:
                imposed, kill_at = STOPPED, now + grace_s
                process.terminate()
            if verdict == "refused":
                imposed, kill_at = imposed or worker_lost("Redis no longer knows it as this worker's"), now
            if os.getppid() != self._worker_pid:
                imposed, kill_at = imposed or worker_lost("its worker was killed"), now
            if kill_at is not None and now >= kill_at:
                process.kill()
        if exit_code == 128 + signal.SIGKILL and time.monotonic() >= self._deadline:
            return imposed or worker_lost("its worker could not reach Redis to renew its lease")
        return imposed or _exited(exit_code)

    def _renew(self, process: KeptProcess, usage: dict[str, int]) -> Verdict | None:
        """None while Redis is away. The keeper kills the command if that lasts past its deadline."""
        verdict = None
        with contextlib.suppress(RedisError):
            verdict = self._hold(**usage)
            if verdict != "refused":
                process.extend(self._deadline)
                self._send_output(process)
        return verdict

    def _hold(self, **fields: str | int) -> Verdict:
        settings, asked_at = self._settings, time.monotonic()
        verdict = self._runs.hold(
            self._run_id, self._token, settings.lease_s, settings.output_ttl_s, self._login, **fields
        )
        if verdict != "refused":
            self._deadline = asked_at + settings.silence_s
        return verdict

    def _send_output(self, process: KeptProcess) -> None:
        data, end = process.output_after(self._output_sent)
        if data:
            Outputs(self._store, self._login).append(self._run_id, data, end, self._settings.output_ttl_s)
            self._output_sent = end

    def _save_result(self, scratch: Path, ending: RunEnding) -> RunEnding:
        path = scratch / call.RESULT_FILE
        result = path.read_bytes() if path.exists() else b"null"  # The function may have called sys.exit(0).
        outputs = Outputs(self._store, self._login)
        if self._insist(lambda: outputs.save_result(self._run_id, result, self._settings.output_ttl_s)):
            return ending
        return RunEnding("Failed", message="Redis has no room for the function's result")

    def _replicated(self, step: Callable[[], T]) -> T:
        def confirmed() -> T:
            with self._store.replicas.confirming():
                return step()

        return self._insist(confirmed)

    def _insist(self, step: Callable[[], T]) -> T:
        """Repeat a step until Redis answers. If the worker has died, give up soon: the run's lease will expire."""
        give_up_at = time.monotonic() + _ORPHAN_PATIENCE_S
        while True:
            try:
                return step()
            except RedisError:
                if self._worker_pid not in (os.getpid(), os.getppid()) and time.monotonic() > give_up_at:
                    raise
                time.sleep(_TICK_S)


def _exited(exit_code: int) -> RunEnding:
    if exit_code == 0:
        return RunEnding("Succeeded", exit_code=0)
    cause = f" ({signal.strsignal(exit_code - 128)})" if 128 < exit_code <= 128 + signal.SIGSYS else ""
    return RunEnding("Failed", message=f"exit code {exit_code}{cause}", exit_code=exit_code)


def _environment(task: Task, workload: Workload) -> dict[str, str]:
    """The worker's own has been through `hide_credentials`."""
    ours = {
        "TIDEGATE_WORKLOAD": workload.name,
        "TIDEGATE_NAMESPACE": workload.namespace,
        "TIDEGATE_ATTEMPT": str(workload.attempt),
    }
    if (index := workload.annotations.get(ARRAY_INDEX_ANNOTATION, "")).isdecimal():
        ours[ARRAY_INDEX_VARIABLE] = index
    return {"PYTHONUNBUFFERED": "1", **os.environ, **task.env, **ours}
