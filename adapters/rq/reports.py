"""What the engine is told when a run has ended. A worker sends it at once, and the adapter again until it is heard."""

from tidegate.engine.protocol.commands import Finish, Release
from tidegate.engine.store.rq.runs import RunEnding


def report(workload_key: str, uid: str, attempt: int, ending: RunEnding) -> Finish | Release:
    namespace, _, name = workload_key.partition("/")
    if ending.outcome == "Stopped":
        return Release(name=name, namespace=namespace, uid=uid, attempt=attempt)
    return Finish(
        name=name,
        namespace=namespace,
        uid=uid,
        attempt=attempt,
        outcome=ending.outcome,
        reason=ending.reason,
        message=ending.message[:1000],
        exit_code=ending.exit_code,
    )


def worker_lost(message: str) -> RunEnding:
    return RunEnding("Failed", "WorkerLost", message)


def failed_to_start(message: str) -> RunEnding:
    return RunEnding("Failed", "FailedToStart", message)
