"""Our RQ queues and jobs. A job carries only the name of a run: what to run is read from the workload."""

from typing import Any

from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer

from tidegate.engine.store.rq.runs import Run
from tidegate.engine.store.store import Store

_KEEP_JOB_S = 600
_NO_TIMEOUT = -1


class InertJob(Job):
    """RQ imports and calls any name that a job holds, as function or callback. Ours never does."""

    success_callback = failure_callback = stopped_callback = None

    @property
    def func(self) -> Any:
        return needs_tidegate_worker

    def send_webhooks(self, *args: Any, **kwargs: Any) -> None:
        """Our worker never calls an address that a job holds."""


def needs_tidegate_worker(*_: object) -> None:
    """What a plain `rq worker` finds in our jobs. Nobody acquires the run, and the adapter puts the job back."""
    raise RuntimeError("this queue is served by `tidegate worker`")


def pool_queue(store: Store, pool: str) -> Queue:
    return Queue(f"{store.instance}.{pool}", store.connection, job_class=InertJob, serializer=JSONSerializer)


def new_job(queue: Queue, store: Store, run_id: str, run: Run) -> Job:
    return queue.create_job(
        needs_tidegate_worker,
        args=(run_id,),
        job_id=job_id(store, run_id),
        description=f"{run.workload}, attempt {run.attempt}",
        timeout=_NO_TIMEOUT,
        result_ttl=_KEEP_JOB_S,
        failure_ttl=_KEEP_JOB_S,
    )


def job_id(store: Store, run_id: str) -> str:
    """RQ's job keys are shared by every instance on a server."""
    return f"{store.instance.replace('.', '_')}_{run_id}"
