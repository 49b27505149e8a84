"""Changing the priority, queue or time limit of work that has been submitted."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from tidegate.engine.client.errors import NotFoundError, RejectedError
from tidegate.engine.client.reading.lookup import members_of
from tidegate.engine.client.session import Session
from tidegate.engine.model.basics.errors import shown
from tidegate.engine.model.objects.manifests import object_key
from tidegate.engine.protocol.arrays import Array, Work
from tidegate.engine.protocol.commands import Update
from tidegate.engine.protocol.records import Workload


class UpdateOptions(TypedDict, total=False):
    queue: str
    priority: int
    priority_class: str
    max_execution_seconds: int
    """0 removes the limit."""


class UpdateResult(NamedTuple):
    changed: int
    left_running: int
    """An array's members that hold quota keep what they had."""


def update_work(session: Session, work: Work, options: UpdateOptions) -> UpdateResult:
    """Changes a workload, or an array's waiting members. Each keeps its age, and so its place among its equals."""
    if not options or options.keys() - UpdateOptions.__annotations__.keys():
        raise TypeError(f"give one or more of {', '.join(UpdateOptions.__annotations__)}, and nothing else")
    if work.outcome:
        raise RejectedError(f"{work.name} has finished; `tidegate rerun {work.name}` runs it again")
    _require_objects(session, work.namespace, options)
    if isinstance(work, Array):
        unfinished = [each for each in members_of(session, work) if not each.outcome]
        chosen = [each for each in unfinished if not each.holds_quota]
        if not chosen:
            raise RejectedError(f"no member of array {work.name} is waiting; name one that runs to change it")
    elif work.owner:
        raise RejectedError(f"{work.name} follows its {work.owner.kind}, {work.owner.name}: change that with kubectl")
    else:
        unfinished = chosen = [work]
    updates = [Update(name=each.name, namespace=each.namespace, uid=each.uid, **options) for each in chosen]
    raise_refusals(chosen, session.send(updates), "changed")
    return UpdateResult(len(chosen), len(unfinished) - len(chosen))


def _require_objects(session: Session, namespace: str, options: UpdateOptions) -> None:
    """A misspelt name would take work out of its line, to wait for an object that never comes."""
    views, queue, priority_class = session.store.views, options.get("queue"), options.get("priority_class")
    if queue is not None and not session.call(lambda: views.object(object_key("LocalQueue", namespace, queue))):
        raise NotFoundError(f"localqueue {shown(queue)} not found in namespace {namespace}")
    if priority_class and not session.call(lambda: views.object(f"WorkloadPriorityClass/{priority_class}")):
        raise NotFoundError(f"workloadpriorityclass {shown(priority_class)} not found")


def raise_refusals(workloads: Sequence[Workload], rejections: dict[int, str], done: str) -> None:
    """Members are usually refused for one reason, so only the first is told."""
    if rejections:
        position, message = next(iter(rejections.items()))
        count = f"\n{len(workloads) - len(rejections):,} of {len(workloads):,} were {done}"
        raise RejectedError(f"workload/{workloads[position].name}: {message}{count if len(workloads) > 1 else ''}")
