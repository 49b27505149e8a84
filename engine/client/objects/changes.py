"""Applying manifests: every one is checked, alone and against what is stored, before the first is sent."""

from collections.abc import Container, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from tidegate.engine.client.errors import RejectedError
from tidegate.engine.client.session import Session
from tidegate.engine.client.work.amounts import read_amount
from tidegate.engine.client.work.submissions import WORK_KINDS, SubmitOptions, in_namespace, manifest_submit
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.labels import API_VERSION, QUEUE_NAME
from tidegate.engine.model.files import Document, FileError
from tidegate.engine.model.objects.manifests import KINDS, Manifest, check_update, key_of, object_key, with_status_kept
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol.commands import AnyCommand, ManifestCommand, Submit


class Change(NamedTuple):
    kind: str
    namespace: str
    name: str
    result: Literal["created", "configured", "unchanged"]
    source: str
    command: AnyCommand


def parse_in_namespace(document: Document, namespace: str | None) -> Manifest:
    """The namespace applies only to kinds that have one."""
    kind = KINDS.get(str(document.data.get("kind")))
    try:
        data = in_namespace(document.data, namespace if kind and kind.namespaced else None)
    except InvalidError as error:
        raise FileError(document.source, error.field, error.problem) from None
    manifest = Document(data, document.source).parse()
    if isinstance(manifest, Node):
        # As `kubectl get nodes` prints it, it has a uid, which would make it a cluster's and not the user's to change.
        return replace(manifest, metadata=replace(manifest.metadata, uid="", creation_timestamp=None))
    return manifest


def plan_changes(session: Session, documents: Sequence[Document], namespace: str | None) -> list[Change]:
    """What applying would do. It changes nothing, and needs Redis only once the documents are valid in themselves."""
    manifests = [parse_in_namespace(document, namespace) for document in documents]
    stored: dict[str, Manifest] = dict(session.call(session.store.views.objects))
    if names := [manifest.metadata.name for manifest in manifests if isinstance(manifest, Node)]:
        records = session.call(lambda: session.store.views.nodes(names))
        stored.update((key_of(record.node), record.node) for record in records.values())
    changes = []
    for document, manifest in zip(documents, manifests, strict=True):
        if manifest.kind in WORK_KINDS:
            changes.append(_plan_work(session, document, namespace))
        else:
            changes.append(_plan_object(document, manifest, stored.get(key_of(manifest))))
            stored[key_of(manifest)] = manifest
    _check_new_work(changes, stored)
    return changes


def _check_new_work(changes: Sequence[Change], objects: Container[str]) -> None:
    """The admitter would refuse these too, but only once the queue objects beside them had been applied."""
    seen = set()
    for change in changes:
        if isinstance(change.command, Submit) and change.result == "created":
            if (change.namespace, change.name) in seen:
                raise FileError(change.source, "metadata.name", f"another workload here is called {change.name}")
            seen.add((change.namespace, change.name))
            if not change.command.queue and object_key("LocalQueue", change.namespace, "default") not in objects:
                field = f"metadata.labels[{QUEUE_NAME}]" if change.kind == "Job" else "spec.queueName"
                problem = f"required, as namespace {change.namespace} has no LocalQueue named default"
                raise FileError(change.source, field, problem)


def send_changes(session: Session, changes: Sequence[Change]) -> None:
    """Queue objects go first, so that work in the same file finds its queue."""
    objects = [change for change in changes if change.kind not in WORK_KINDS]
    work = [change for change in changes if change.kind in WORK_KINDS]
    session.require_admitter()
    for batch in (objects, work):
        wanted = [change for change in batch if change.result != "unchanged"]
        inbox = "submissions" if batch is work else session.inbox_for_objects
        rejections = session.send([change.command for change in wanted], inbox)
        if rejections:
            lines = [f"{wanted[position].source}: {message}" for position, message in rejections.items()]
            taken = len(wanted) - len(rejections)
            raise RejectedError("\n".join([*lines, f"{taken} others were applied"] if taken else lines))


def _plan_object(document: Document, manifest: Manifest, old: Manifest | None) -> Change:
    metadata = manifest.metadata
    command = ManifestCommand("apply", msgspec.json.decode(msgspec.json.encode(manifest)))
    change = Change(manifest.kind, metadata.namespace, metadata.name, "created", document.source, command)
    if old is None:
        return change
    if old.metadata.uid:
        raise FileError(document.source, "", "this object belongs to a cluster: change it with `kubectl apply -f`")
    try:
        check_update(old, manifest)
    except InvalidError as error:
        raise FileError(document.source, error.field, error.problem) from None
    return change._replace(result="unchanged" if old == with_status_kept(old, manifest) else "configured")


def _plan_work(session: Session, document: Document, namespace: str | None) -> Change:
    """As in Kubernetes, applying a Job that exists does not run it again."""
    options: SubmitOptions = {"namespace": namespace} if namespace else {}
    submit = manifest_submit(document, options)
    known = session.call(lambda: session.store.views.workload(f"{submit.namespace}/{submit.name}"))
    if known and submit.payload != session.call(lambda: session.store.views.payload(known.payload)):
        problem = f"differs from the workload of this name: delete that with `tidegate delete workload {submit.name}`"
        raise FileError(document.source, "", problem)
    result: Literal["created", "unchanged"] = "unchanged" if known else "created"
    return Change(document.data["kind"], submit.namespace, submit.name, result, document.source, submit)


def simple_queue(name: str, namespace: str, quotas: Mapping[str, str]) -> list[Document]:
    """A flavor, and a ClusterQueue and LocalQueue that use it."""
    resources = [{"name": each, "nominalQuota": read_amount(each, quota, each)} for each, quota in quotas.items()]
    group = {"coveredResources": list(quotas), "flavors": [{"name": "default", "resources": resources}]}
    bodies: dict[str, dict[str, object]] = {
        "ResourceFlavor": {"metadata": {"name": "default"}},
        "ClusterQueue": {"metadata": {"name": name}, "spec": {"namespaceSelector": {}, "resourceGroups": [group]}},
        "LocalQueue": {"metadata": {"name": name, "namespace": namespace}, "spec": {"clusterQueue": name}},
    }
    documents = [Document({"apiVersion": API_VERSION, "kind": kind, **body}, kind) for kind, body in bodies.items()]
    for document in documents:
        document.parse()
    return documents


def create_objects(session: Session, documents: Sequence[Document], namespace: str | None) -> list[Change]:
    """Like applying, but it is an error if one exists."""
    changes = plan_changes(session, documents, namespace)
    if taken := next((change for change in changes if change.result != "created"), None):
        raise RejectedError(f"{taken.kind} {taken.name} already exists; change it with `tidegate apply`")
    send_changes(session, changes)
    return changes
