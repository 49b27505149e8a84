"""Finding objects and workloads by the names that people type, and showing them as Kueue's objects."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import msgspec

from tidegate.engine.client.errors import DeniedError, NotFoundError
from tidegate.engine.client.reading.owners import OwnerFilter
from tidegate.engine.client.session import Session
from tidegate.engine.model.basics.errors import shown
from tidegate.engine.model.basics.meta import LabelSelector
from tidegate.engine.model.objects.manifests import KINDS, ObjectKind, QueueObject, object_key
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol.arrays import Array, Work, newest
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.kueue_view import workload_manifest
from tidegate.engine.protocol.records import Workload, workload_key
from tidegate.engine.protocol.views import QueueStatus
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.protocol.workers.task import InvalidTaskError, Task, read_task, run_id
from tidegate.engine.store.rq.runs import Run, Runs

Json = dict[str, Any]
Notice = Callable[[], None]
"""Called when a search has been through some 100,000 workloads, and goes on."""

_QUICK_PAGES = 50

WORKLOAD = KINDS["Workload"]
# A Job is found as its workload.
KIND_NAMES: dict[str, ObjectKind] = {"wl": WORKLOAD} | {
    name: WORKLOAD if kind.kind == "Job" else kind
    for kind in KINDS.values()
    for name in (kind.plural, kind.kind.lower(), *kind.short_names)
}


def find_kind(name: str) -> ObjectKind:
    """By its name, plural or short name, in any case, and with or without its API group."""
    word = name.lower().partition(".")[0]
    if word in KIND_NAMES:
        return KIND_NAMES[word]
    close = difflib.get_close_matches(word, KIND_NAMES, n=1)
    choices = ", ".join(dict.fromkeys(kind.plural for kind in KIND_NAMES.values()))
    raise NotFoundError(
        f"there is no kind {shown(name)}; " + (f"did you mean {close[0]}?" if close else f"use {choices}")
    )


def not_found(kind: ObjectKind, namespace: str | None, name: str) -> NotFoundError:
    place = f" in namespace {namespace}" if kind.namespaced and namespace else ""
    return NotFoundError(f"{kind.kind.lower()} {shown(name)} not found{place}")


def _search(pages: Iterable[Iterator[Workload]], if_long: Notice | None) -> Iterator[Workload]:
    for number, page in enumerate(pages):
        if number == _QUICK_PAGES and if_long:
            if_long()
        yield from page


def find_work(session: Session, namespace: str, name: str) -> Work | None:
    """The workload, Job's workload or array that was last submitted under this name."""
    views, key = session.store.views, workload_key(namespace, name)
    return session.call(lambda: newest(views.find_workload(key), views.arrays([key]).get(key)))


def named_work(session: Session, namespace: str, name: str) -> Work:
    if found := find_work(session, namespace, name):
        return found
    raise not_found(WORKLOAD, namespace, name)


def current_array(session: Session, array: Array) -> Array:
    found = session.call(lambda: session.store.views.arrays([array.key])).get(array.key)
    if not found or found.uid != array.uid:
        raise NotFoundError(f"array {array.key} has expired, or its name has been used again")
    return found


def members_of(session: Session, array: Array) -> list[Workload]:
    return session.call(lambda: session.store.views.members(array))


def workloads_in(session: Session, work: Iterable[Work]) -> list[Workload]:
    """With each array's members in its place."""
    return [found for each in work for found in (members_of(session, each) if isinstance(each, Array) else [each])]


def named_workloads(session: Session, namespace: str, name: str) -> list[Workload]:
    """The workload that the name means, or the members of its array. Finding none is an error."""
    if found := workloads_in(session, [named_work(session, namespace, name)]):
        return found
    raise NotFoundError(f"array {name} has no member left; `tidegate explain {name}` says how it ended")


def list_workloads(
    session: Session,
    namespace: str | None,
    selector: LabelSelector,
    limit: int | None = None,
    if_long: Notice | None = None,
    owner: OwnerFilter | None = None,
) -> list[Workload]:
    """Sorted by name. If there are more than `limit`, those that hold quota are the ones kept."""
    views = session.store.views

    def candidates() -> Iterator[Workload]:
        holders = [key for key in views.holders() if not namespace or key.startswith(f"{namespace}/")] if limit else []
        holding = (each for each in views.workloads(holders[:limit]).values() if selector.matches(each.labels))
        seen = set()
        for workload in chain(holding, _search(views.workload_pages(namespace, selector=selector), if_long)):
            if (key := workload.key) not in seen and (not owner or owner.matches(workload)):
                seen.add(key)
                yield workload

    return sorted(session.call(lambda: list(islice(candidates(), limit))), key=lambda w: (w.namespace, w.name))


def workload_objects(session: Session, workloads: Sequence[Workload]) -> list[Json]:
    """Kueue's Workload objects, whose status also has what only Tidegate knows."""
    waiting = session.call(lambda: session.store.views.waiting(workloads))
    objects = []
    for workload in workloads:
        shown_as = workload_manifest(workload, waiting.get(workload.key))
        ours: Json = {"state": workload.state, "executor": workload.executor, "attempt": workload.attempt}
        if workload.user:
            ours |= {"user": workload.user, "userProven": workload.user_proven}
        if workload.outcome:
            ours["outcome"] = workload.outcome
        if workload.exit_code is not None:
            ours["exitCode"] = workload.exit_code
        if workload.used:
            ours["used"] = msgspec.to_builtins(workload.used)
        shown_as["status"] = ours | shown_as["status"]
        objects.append(shown_as)
    return objects


def workload_outline(workload: Workload) -> Json:
    """As much of its object as Kueue's printer columns read, for a tenth of the work."""
    conditions = []
    if workload.admitted_at if workload.admission else workload.attempt:
        conditions.append({"type": "Admitted", "status": str(workload.admission is not None)})
    if workload.outcome:
        conditions.append({"type": "Finished", "status": "True"})
    status: Json = {"conditions": conditions}
    if workload.admission:
        status["admission"] = {"clusterQueue": workload.admission.cluster_queue}
    created = timestamp(workload.created_at)
    metadata = {"name": workload.name, "namespace": workload.namespace, "creationTimestamp": created}
    return {"kind": "Workload", "metadata": metadata, "spec": {"queueName": workload.queue}, "status": status}


def list_objects(session: Session, kind: ObjectKind, namespace: str | None, selector: LabelSelector) -> list[Json]:
    """The objects of any kind but Workload, with their status, sorted by name."""
    views = session.store.views
    objects: Mapping[str, QueueObject | Node]
    statuses: dict[str, QueueStatus] = {}
    if kind.type is Node:
        objects = {name: record.node for name, record in session.call(views.nodes).items()}
    else:
        objects, statuses = session.call(lambda: (views.objects(kind.kind), views.statuses(kind.kind)))
    listed = []
    for key, found in sorted(objects.items(), key=lambda item: item[0].split("/")):
        if found.metadata.namespace in ("", namespace or found.metadata.namespace) and selector.matches(
            found.metadata.labels
        ):
            listed.append(_with_status(found, statuses.get(key)))
    return listed


def named_object(session: Session, kind: ObjectKind, namespace: str, name: str) -> Json:
    """One of those that `list_objects` gives, read without the others."""
    views, key = session.store.views, object_key(kind.kind, namespace, name)
    if kind.type is Node and (record := session.call(lambda: views.nodes([name])).get(name)):
        return _with_status(record.node, None)
    found, status = session.call(lambda: (views.object(key), views.status(key)))
    if found is None:
        raise not_found(kind, namespace, name)
    return _with_status(found, status)


def _with_status(found: QueueObject | Node, status: QueueStatus | None) -> Json:
    shown_as = {"apiVersion": found.api_version, **msgspec.to_builtins(found)}
    return shown_as if status is None else shown_as | {"status": msgspec.to_builtins(status)}


def task_and_run(session: Session, namespace: str, name: str) -> tuple[Task | None, Run | None]:
    """For work meant for an RQ worker: what is to be run, and the current attempt's run while it has one."""
    store = session.store
    workload = session.call(lambda: store.views.workload(workload_key(namespace, name)))
    if not workload or not EXECUTORS[workload.executor].runs_tasks:
        return None, None
    current = run_id(workload.key, workload.uid, workload.attempt)
    try:
        payload, runs = session.call(lambda: (store.views.payload(workload.payload), Runs(store).get([current])))
        return read_task(payload), runs.get(current) if workload.holds_quota else None
    except (InvalidTaskError, DeniedError):  # It may be somebody else's.
        return None, None
