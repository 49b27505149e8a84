"""Sending many submissions at once, and telling their author what is still needed for them to run."""

from collections.abc import Sequence

from tidegate.engine.client.errors import RejectedError, UnavailableError
from tidegate.engine.client.reading.lookup import task_and_run
from tidegate.engine.client.session import Session
from tidegate.engine.model.basics.labels import NODE_POOL
from tidegate.engine.protocol.arrays import Work
from tidegate.engine.protocol.commands import CloseArray, Submit
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload, workload_key
from tidegate.engine.store.rq.runs import Runs

_MESSAGES_SHOWN = 5


def send_submits(session: Session, submits: Sequence[Submit]) -> list[Work]:
    """Returns the workloads, or their arrays, once the admitter has acted. A name that is taken stops all of them."""
    arrays = {each.array.uid: (each.namespace, each.array) for each in submits if each.array}.values()
    array_keys = [workload_key(namespace, array.name) for namespace, array in arrays]
    keys = [workload_key(submit.namespace, submit.name) for submit in submits]
    _require_free(session, [*array_keys, *keys])
    closes = [CloseArray(name=array.name, namespace=namespace, uid=array.uid) for namespace, array in arrays]
    try:
        rejections = session.send(submits)
    except KeyboardInterrupt:
        session.store.inboxes.send(closes)
        raise
    if rejections:
        session.send(closes)
        lines = [f"workload/{submits[position].name}: {message}" for position, message in rejections.items()]
        note = [f"{len(submits) - len(rejections)} of {len(submits)} were accepted"] if len(submits) > 1 else []
        raise RejectedError("\n".join([*lines[:_MESSAGES_SHOWN], *note]))
    views, single = session.store.views, [key for key, submit in zip(keys, submits, strict=True) if not submit.array]
    return session.call(lambda: [*views.arrays(array_keys).values(), *views.workloads(single).values()])


def _require_free(session: Session, keys: Sequence[str]) -> None:
    views = session.store.views
    workloads, arrays = session.call(lambda: (views.workloads(keys), views.arrays(keys)))
    taken = {key: "workload" for key, found in workloads.items() if not found.outcome}
    taken |= {key: "array" for key, found in arrays.items() if not found.outcome}
    for key in keys:
        if kind := taken.get(key):
            raise RejectedError(f"{kind} {key} already exists and has not finished; cancel it, or use another name")
        taken[key] = "workload"


def missing_runner(session: Session, workload: Workload) -> str | None:
    """A note for the submitter, if nothing is there to run the workload."""
    if EXECUTORS[workload.executor].run_by_submitter:
        return (
            f"Run the work yourself once it is admitted, then: tidegate finish {workload.name} -n {workload.namespace}"
        )
    try:
        task, _ = task_and_run(session, workload.namespace, workload.name)
    except UnavailableError:
        return None
    return missing_worker(session, task.pool) if task else None


def missing_worker(session: Session, pool: str, allow_option: str = "--allow-commands") -> str | None:
    try:
        has_adapter, has_worker = session.call(lambda: Runs(session.store).are_present(pool))
        has_worker = has_worker or _has_machine(session, pool)
    except UnavailableError:
        return None  # This user may not read RQ's keys. The workload is accepted all the same.
    if not has_adapter:
        return "Warning: no RQ adapter is running, so nothing will start until one is: tidegate adapter rq"
    if not has_worker:
        return f"Warning: no worker serves its pool yet. Start one: tidegate worker {allow_option} --pool {pool}"
    return None


def _has_machine(session: Session, pool: str) -> bool:
    """The adapter says so too, but only at its next look."""
    nodes = session.call(session.store.views.nodes)
    return any(each.node.metadata.labels.get(NODE_POOL) == pool for each in nodes.values())
