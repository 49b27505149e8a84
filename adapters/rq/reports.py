"""What the engine is told of a run. A worker sends it at once, and the adapter again until it is heard."""

from typing import Any

from tidegate.engine.protocol.commands import Finish, Release, Requeue, Start
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.machines import MACHINE_LOST
from tidegate.engine.store.rq.runs import Run, RunEnding

_MAX_MESSAGE = 1000


def report(workload_key: str, uid: str, attempt: int, ending: RunEnding) -> Finish | Release | Requeue:
    namespace, _, name = workload_key.partition("/")
    fields: dict[str, Any] = {"name": name, "namespace": namespace, "uid": uid, "attempt": attempt, "used": ending.used}
    if ending.outcome == "Stopped":
        return Release(**fields)
    fields |= {"reason": ending.reason, "message": ending.message[:_MAX_MESSAGE]}
    if ending.outcome == "Interrupted":
        return Requeue(**fields)
    return Finish(**fields, outcome=ending.outcome, exit_code=ending.exit_code)


def start_report(workload: Workload, since_ms: int, paused_ms: int = 0) -> Start:
    subject: dict[str, Any] = {field: getattr(workload, field) for field in ("name", "namespace", "uid", "attempt")}
    return Start(**subject, since_ms=since_ms, paused_ms=paused_ms)


def worker_lost(message: str) -> RunEnding:
    return RunEnding("Failed", "WorkerLost", message)


def interrupted(message: str) -> RunEnding:
    return RunEnding("Interrupted", "WorkerStopped", message)


def worker_stopped(worker: str) -> RunEnding:
    return interrupted(f"worker {worker} was stopped")


def lost_ending(run: Run, message: str, *, was_unwatched: bool = False) -> RunEnding:
    """For a run whose worker can no longer speak for it.

    A shutdown may cut a stopping worker short, or take Redis down before the worker can say that it stops.
    """
    if run.worker_stops:
        return worker_stopped(run.worker)
    if run.machine:
        return RunEnding("Interrupted", MACHINE_LOST, f"machine {run.machine} is lost: {message}")
    if was_unwatched:
        return RunEnding("Interrupted", MACHINE_LOST, f"{message} while Redis or the adapter was away")
    return worker_lost(message)


def failed_to_start(message: str) -> RunEnding:
    return RunEnding("Failed", "FailedToStart", message)
