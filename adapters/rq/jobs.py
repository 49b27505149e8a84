"""Our RQ queues and jobs. A job carries only the name of a run: what to run is read from the workload."""

from collections.abc import Sequence

from rq import Queue
from rq.exceptions import DequeueTimeout
from rq.job import Job
from rq.serializers import JSONSerializer

from tidegate.engine.store.rq.runs import Run
from tidegate.engine.store.store import Store

_KEEP_JOB_S = 600
_NO_TIMEOUT = -1


def needs_tidegate_worker(*_: object) -> None:
    """What a plain `rq worker` finds in our jobs. Nobody acquires the run, and the adapter puts the job back."""
    raise RuntimeError("this queue is served by `tidegate worker`")


def pool_queue(store: Store, pool: str) -> Queue:
    return Queue(f"{store.instance}.{pool}", store.connection, serializer=JSONSerializer)


def machine_queue(store: Store, machine: str) -> Queue:
    return Queue(store.keys.machine_queue(machine), store.connection, serializer=JSONSerializer)


def new_job(queue: Queue, store: Store, run_id: str, run: Run) -> Job:
    return queue.create_job(
        needs_tidegate_worker,
        args=(run_id,),
        job_id=job_id(store, run_id),
        description=f"{run.workload}, attempt {run.attempt}",
        timeout=_NO_TIMEOUT,
        failure_ttl=_KEEP_JOB_S,
    )


def take_job(queues: Sequence[Queue], block_s: int) -> str | None:
    """Only its ID. The job itself is never loaded, so no name that it holds can be imported or called."""
    try:
        _, found = Queue.lpop([queue.key for queue in queues], block_s, queues[0].connection)
    except DequeueTimeout:
        return None
    return str(found.decode(errors="replace"))


def job_id(store: Store, run_id: str) -> str:
    return store.keys.job_prefix + run_id


def run_id_of(job_id: str) -> str:
    return job_id.rpartition("_")[2]


def job_key(job_id: str) -> str:
    return Job.redis_job_namespace_prefix + job_id
