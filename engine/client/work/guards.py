"""Requests that are refused before they are sent, because they could only mislead."""

from collections.abc import Sequence

from tidegate.engine.client.errors import NotFoundError, RejectedError
from tidegate.engine.client.session import Session
from tidegate.engine.protocol.commands import Submit
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.task import rank_count

_QUEUES_NAMED = 10


class NoQueueError(RejectedError):
    """Work names no queue, and its namespace has none called `default`."""


def require_queues(session: Session, submits: Sequence[Submit], option: str = "`queue`") -> None:
    """`option` is how the caller names a queue."""
    for namespace, name in {each.namespace: each.name for each in submits if not each.queue}.items():
        queues = session.call(lambda: session.store.views.objects("LocalQueue")).values()
        names = sorted(queue.metadata.name for queue in queues if queue.metadata.namespace == namespace)
        if "default" not in names:
            choice = ", ".join(names[:_QUEUES_NAMED]) or "none yet; see `tidegate create queue --help`"
            raise NoQueueError(f"name a queue for {name} with {option}. Namespace {namespace} has: {choice}")


def require_run_by_submitter(workload: Workload) -> None:
    """A report from anyone but its adapter would free the quota of work that still runs."""
    if not EXECUTORS[workload.executor].run_by_submitter:
        raise RejectedError(f"{workload.executor} runs {workload.name}, and reports its end; use `tidegate cancel`")


def require_evicted(workload: Workload) -> None:
    if workload.state != "Evicting":
        raise RejectedError(f"{workload.name} has not been evicted; `tidegate finish` ends work that is done")


def require_output(workload: Workload, attempt: int | None, rank: int = 0) -> None:
    if not (traits := EXECUTORS[workload.executor]).runs_tasks:
        raise NotFoundError(f"only the output of work on a worker is kept; for {workload.name}, {traits.output_advice}")
    if attempt and attempt > workload.attempt:
        raise NotFoundError(f"workload {workload.name} has no attempt {attempt}")
    if not 0 <= rank < (ranks := rank_count(workload)):
        raise NotFoundError(f"workload {workload.name} has no rank {rank}: its last is {ranks - 1}")
