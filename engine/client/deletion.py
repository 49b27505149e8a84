"""Deleting: everything named is found first, so a misspelt name deletes nothing."""

import contextlib
from collections.abc import Iterator, Sequence

from tidegate.engine.client.changes import parse_in_namespace
from tidegate.engine.client.errors import NotFoundError, RejectedError, WaitTimeoutError
from tidegate.engine.client.lookup import Json, find_kind
from tidegate.engine.client.query import Query
from tidegate.engine.client.session import Session
from tidegate.engine.client.waiting import as_they_meet
from tidegate.engine.commands import Delete
from tidegate.engine.model.files import Document, FileError
from tidegate.engine.model.manifests import object_key
from tidegate.engine.model.meta import LabelSelector
from tidegate.engine.workload import workload_key

_STOP_TIMEOUT_S = 45


def queries_for_documents(documents: Sequence[Document], namespace: str | None) -> list[Query]:
    queries = []
    for document in documents:
        manifest = parse_in_namespace(document, namespace)
        if not (name := manifest.metadata.name):
            raise FileError(document.source, "metadata.name", "required: a generated name cannot be guessed")
        queries.append(Query(find_kind(manifest.kind), [name], manifest.metadata.namespace, LabelSelector()))
    return queries


def delete_objects(session: Session, queries: Sequence[Query], *, ignore_not_found: bool) -> Iterator[str]:
    """Yields a line for each object, saying what became of it. Raises at the end if some were refused."""
    commands = []
    for query in queries:
        with contextlib.suppress(*[NotFoundError] * ignore_not_found):
            commands += [_command(found) for found in query.fetch(session).objects]
    refusals = []
    for inbox in ("submissions", "control"):
        batch = [command for command in commands if (command.kind == "Workload") == (inbox == "submissions")]
        rejections = session.send(batch, inbox)
        refusals += [f"{_label(batch[position])}: {message}" for position, message in rejections.items()]
        done = [command for position, command in enumerate(batch) if position not in rejections]
        if inbox == "submissions":
            _delete_once_stopped(session, done)
        yield from (f"{_label(command)} {_result(session, command)}" for command in done)
    if refusals:
        raise RejectedError("\n".join(refusals))


def _delete_once_stopped(session: Session, commands: Sequence[Delete]) -> None:
    """Deleting running work only cancels it, as its quota must be held until it has stopped."""
    by_key = {workload_key(command.namespace, command.name): command for command in commands}
    remaining = session.call(lambda: session.store.views.workloads(list(by_key)))
    with contextlib.suppress(WaitTimeoutError, NotFoundError):
        for stopped in as_they_meet(session, list(remaining.values()), "finished", _STOP_TIMEOUT_S):
            session.send([by_key[stopped.key]])


def _command(found: Json) -> Delete:
    """With no uid for a queue object: giving one would claim to speak for the cluster that owns it."""
    metadata = found["metadata"]
    uid = metadata["uid"] if found["kind"] == "Workload" else ""
    return Delete(kind=found["kind"], name=metadata["name"], namespace=metadata.get("namespace", "default"), uid=uid)


def _label(command: Delete) -> str:
    return f"{command.kind.lower()}/{command.name}"


def _result(session: Session, command: Delete) -> str:
    views = session.store.views
    if command.kind == "Workload":
        remains = session.call(lambda: views.workload(workload_key(command.namespace, command.name)))
        return "is still being stopped; delete it again once it has finished" if remains else "deleted"
    key = object_key(command.kind, command.namespace, command.name)
    return "will be deleted once nothing uses it" if session.call(lambda: views.object(key)) else "deleted"
