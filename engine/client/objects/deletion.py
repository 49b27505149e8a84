"""Deleting: everything named is found first, so a misspelt name deletes nothing."""

import contextlib
from collections.abc import Iterator, Sequence

from tidegate.engine.client.errors import NotFoundError, RejectedError, WaitTimeoutError
from tidegate.engine.client.objects.changes import parse_in_namespace
from tidegate.engine.client.reading.lookup import Json, find_kind
from tidegate.engine.client.reading.query import Query
from tidegate.engine.client.reading.waiting import as_they_meet
from tidegate.engine.client.session import Session
from tidegate.engine.model.basics.meta import LabelSelector
from tidegate.engine.model.files import Document, FileError
from tidegate.engine.model.objects.manifests import object_key
from tidegate.engine.protocol.commands import Delete
from tidegate.engine.protocol.records import Inbox, workload_key

_STOP_TIMEOUT_S = 45


def queries_for_documents(documents: Sequence[Document], namespace: str | None) -> list[Query]:
    queries = []
    for document in documents:
        manifest = parse_in_namespace(document, namespace)
        if not (name := manifest.metadata.name):
            raise FileError(document.source, "metadata.name", "required: a generated name cannot be guessed")
        queries.append(Query(find_kind(manifest.kind), [name], manifest.metadata.namespace, LabelSelector()))
    return queries


def plan_deletions(session: Session, queries: Sequence[Query], *, ignore_not_found: bool) -> list[Delete]:
    commands: list[Delete] = []
    for query in queries:
        with contextlib.suppress(*[NotFoundError] * ignore_not_found):
            found = query.fetch(session).objects
            # The waiting ones first, or the quota that the running ones free would start them.
            commands += map(_command, sorted(found, key=lambda each: "admission" in each.get("status", ())))
    return commands


def delete_objects(session: Session, commands: Sequence[Delete]) -> Iterator[str]:
    """Yields a line for each object, saying what became of it. Raises at the end if some were refused."""
    workloads = [command for command in commands if command.kind == "Workload"]
    others = [command for command in commands if command.kind != "Workload"]
    refusals: list[str] = []
    yield from _delete_workloads(session, _accepted(session, workloads, "submissions", refusals))
    deleted = _accepted(session, others, session.inbox_for_objects, refusals)
    left = session.call(session.store.views.objects) if deleted else {}
    for command in deleted:
        is_left = object_key(command.kind, command.namespace, command.name) in left
        yield f"{_label(command)} {'will be deleted once nothing uses it' if is_left else 'deleted'}"
    if refusals:
        raise RejectedError("\n".join(refusals))


def _accepted(session: Session, commands: list[Delete], inbox: Inbox, refusals: list[str]) -> list[Delete]:
    rejections = session.send(commands, inbox)
    refusals += [f"{_label(commands[position])}: {message}" for position, message in rejections.items()]
    return [command for position, command in enumerate(commands) if position not in rejections]


def _delete_workloads(session: Session, sent: Sequence[Delete]) -> Iterator[str]:
    """Deleting running work only cancels it, as its quota is held until it has stopped. Then it is deleted again."""
    by_key = {workload_key(command.namespace, command.name): command for command in sent}
    running = session.call(lambda: session.store.views.workloads(list(by_key)))
    with contextlib.suppress(WaitTimeoutError, NotFoundError):
        for stopped in as_they_meet(session, list(running.values()), "finished", _STOP_TIMEOUT_S):
            session.send([by_key[stopped.key]])
    left = session.call(lambda: session.store.views.workloads(list(running)))
    for key, command in by_key.items():
        yield f"{_label(command)} {'is still stopping; delete it again later' if key in left else 'deleted'}"


def _command(found: Json) -> Delete:
    """With no uid for a queue object: only the adapter of the cluster that owns the object may give one."""
    metadata = found["metadata"]
    uid = metadata["uid"] if found["kind"] == "Workload" else ""
    return Delete(kind=found["kind"], name=metadata["name"], namespace=metadata.get("namespace", "default"), uid=uid)


def _label(command: Delete) -> str:
    return f"{command.kind.lower()}/{command.name}"
