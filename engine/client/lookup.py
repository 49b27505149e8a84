"""Finding objects and workloads by the names that people type, and showing them as Kueue's objects."""

import difflib
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import msgspec

from tidegate.engine.client.errors import NotFoundError
from tidegate.engine.client.session import Session
from tidegate.engine.kueue_view import workload_manifest
from tidegate.engine.model.errors import shown
from tidegate.engine.model.manifests import KINDS, Kind
from tidegate.engine.model.meta import LabelSelector
from tidegate.engine.store.runs import Run, Runs
from tidegate.engine.task import ARRAY_LABEL, InvalidTaskError, Task, read_task, run_id
from tidegate.engine.workload import Workload, workload_key

Json = dict[str, Any]

WORKLOAD = KINDS["Workload"]
# A Job is found as its workload.
KIND_NAMES: dict[str, Kind] = {"wl": WORKLOAD} | {
    name: WORKLOAD if kind.kind == "Job" else kind
    for kind in KINDS.values()
    for name in (kind.plural, kind.kind.lower(), *kind.short_names)
}


def find_kind(name: str) -> Kind:
    """By its name, plural or short name, in any case, and with or without its API group."""
    word = name.lower().partition(".")[0]
    if word in KIND_NAMES:
        return KIND_NAMES[word]
    close = difflib.get_close_matches(word, KIND_NAMES, n=1)
    choices = ", ".join(dict.fromkeys(kind.plural for kind in KIND_NAMES.values()))
    raise NotFoundError(
        f"there is no kind {shown(name)}; " + (f"did you mean {close[0]}?" if close else f"use {choices}")
    )


def not_found(kind: Kind, namespace: str | None, name: str) -> NotFoundError:
    place = f" in namespace {namespace}" if kind.namespaced and namespace else ""
    return NotFoundError(f"{kind.kind.lower()} {shown(name)} not found{place}")


def workloads_called(session: Session, namespace: str, name: str) -> list[Workload]:
    """The workload of this name, or that of the Job of this name, or else the members of this array."""
    views = session.store.views
    if found := session.call(lambda: views.find_workload(workload_key(namespace, name))):
        return [found]
    candidates = session.call(lambda: {each.key: each for each in views.scan_workloads(namespace, f"{name}-")})
    members = [each for each in candidates.values() if each.labels.get(ARRAY_LABEL) == name]
    return sorted(members, key=lambda member: member.seq)


def named_workloads(session: Session, namespace: str, name: str) -> list[Workload]:
    """Like `workloads_called`, but finding none is an error."""
    if found := workloads_called(session, namespace, name):
        return found
    raise not_found(WORKLOAD, namespace, name)


def list_workloads(
    session: Session, namespace: str | None, selector: LabelSelector, limit: int | None = None
) -> list[Workload]:
    """Sorted by name. If there are more than `limit`, those that hold quota are the ones kept."""
    views = session.store.views

    def candidates() -> Iterator[Workload]:
        holders = [key for key in views.holders() if not namespace or key.startswith(f"{namespace}/")] if limit else []
        seen = set()
        for workload in chain(views.workloads(holders[:limit]).values(), views.scan_workloads(namespace)):
            if workload.key not in seen and selector.matches(workload.labels):
                seen.add(workload.key)
                yield workload

    return sorted(session.call(lambda: list(islice(candidates(), limit))), key=lambda w: (w.namespace, w.name))


def workload_objects(session: Session, workloads: Sequence[Workload]) -> list[Json]:
    """Kueue's Workload objects, whose status also has what only Tidegate knows."""
    waiting = session.call(lambda: session.store.views.waiting(workloads))
    objects = []
    for workload in workloads:
        shown_as = workload_manifest(workload, waiting.get(workload.key))
        ours = {name: getattr(workload, name) for name in ("state", "executor", "attempt", "outcome")}
        ours["exitCode"] = workload.exit_code
        shown_as["status"] = {name: value for name, value in ours.items() if value is not None} | shown_as["status"]
        objects.append(shown_as)
    return objects


def list_objects(session: Session, kind: Kind, namespace: str | None, selector: LabelSelector) -> list[Json]:
    """The objects of any kind but Workload, with their status, sorted by name."""
    views = session.store.views
    objects, statuses = session.call(lambda: (views.objects(kind.kind), views.statuses(kind.kind)))
    listed = []
    for key, found in sorted(objects.items(), key=lambda item: item[0].split("/")):
        if found.metadata.namespace in ("", namespace or found.metadata.namespace) and selector.matches(
            found.metadata.labels
        ):
            status = {"status": msgspec.to_builtins(statuses[key])} if key in statuses else {}
            listed.append({"apiVersion": found.api_version, **msgspec.to_builtins(found), **status})
    return listed


def task_and_run(session: Session, namespace: str, name: str) -> tuple[Task | None, Run | None]:
    """For work meant for an RQ worker: what is to be run, and the current attempt's run while it has one."""
    store = session.store
    workload = session.call(lambda: store.views.workload(workload_key(namespace, name)))
    if not workload or workload.executor != "rq":
        return None, None
    current = run_id(workload.key, workload.uid, workload.attempt)
    payload, runs = session.call(lambda: (store.views.payload(workload.payload), Runs(store).get([current])))
    try:
        return read_task(payload), runs.get(current) if workload.holds_quota else None
    except InvalidTaskError:
        return None, None
