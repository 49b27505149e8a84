"""Sending many submissions at once, and telling their author what is still needed for them to run."""

from collections.abc import Sequence

from msgspec.structs import replace

from tidegate.engine.client.errors import RejectedError, UnavailableError
from tidegate.engine.client.reading.lookup import task_and_run, workloads_called
from tidegate.engine.client.session import Session
from tidegate.engine.protocol.commands import Submit
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload, workload_key
from tidegate.engine.protocol.submit_forms import AFTER, AFTER_ANY
from tidegate.engine.store.rq.runs import Runs

_MESSAGES_SHOWN = 5


def with_arrays_as_parents(session: Session, submit: Submit) -> Submit:
    """To come after an array is to come after each of its members."""
    annotations = dict(submit.annotations)
    for annotation in annotations.keys() & {AFTER, AFTER_ANY}:
        names = [name.strip() for name in annotations[annotation].split(",")]
        annotations[annotation] = ",".join(each for name in names for each in _members(session, submit.namespace, name))
    return replace(submit, annotations=annotations)


def _members(session: Session, namespace: str, name: str) -> list[str]:
    """An unknown name stays: it may come earlier in the same batch, and if not, the admitter says so."""
    return [workload.name for workload in workloads_called(session, namespace, name)] or [name]


def send_submits(session: Session, submits: Sequence[Submit]) -> list[Workload]:
    """Returns the workloads as they stand once the admitter has acted. A name that is taken stops all of them."""
    views = session.store.views
    keys = [workload_key(submit.namespace, submit.name) for submit in submits]
    taken = {key for key, found in session.call(lambda: views.workloads(keys)).items() if not found.outcome}
    for key in keys:
        if key in taken:
            raise RejectedError(f"workload {key} already exists and has not finished; cancel it, or use another name")
        taken.add(key)
    if rejections := session.send(submits):
        lines = [f"workload/{submits[position].name}: {message}" for position, message in rejections.items()]
        note = [f"{len(submits) - len(rejections)} of {len(submits)} were accepted"] if len(submits) > 1 else []
        raise RejectedError("\n".join([*lines[:_MESSAGES_SHOWN], *note]))
    return list(session.call(lambda: views.workloads(keys)).values())


def missing_runner(session: Session, workload: Workload) -> str | None:
    """A note for the submitter, if nothing is there to run the workload."""
    if EXECUTORS[workload.executor].run_by_submitter:
        return (
            f"Run the work yourself once it is admitted, then: tidegate finish {workload.name} -n {workload.namespace}"
        )
    try:
        task, _ = task_and_run(session, workload.namespace, workload.name)
        if not task:
            return None
        has_adapter, has_worker = session.call(lambda: Runs(session.store).are_present(task.pool))
    except UnavailableError:
        return None  # This user may not read RQ's keys. The workload is accepted all the same.
    if not has_adapter:
        return "Warning: no RQ adapter is running, so nothing will start until one is: tidegate adapter rq"
    if not has_worker:
        return f"Warning: no worker serves its pool yet. Start one: tidegate worker --allow-commands --pool {task.pool}"
    return None
