"""Queues and the other objects that admission depends on: their specs go to the engine, and their status comes back."""

import asyncio
import time
from collections.abc import Iterator

import msgspec

from tidegate.adapters.kubernetes.kube import resources
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.resources import Json, key_of
from tidegate.adapters.kubernetes.kube.work_queue import WorkQueue
from tidegate.adapters.kubernetes.mirror.content import dated
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.manifests import QueueObject, parse_manifest
from tidegate.engine.protocol.commands import AnyCommand, Delete, ManifestCommand
from tidegate.engine.protocol.kueue_view import condition
from tidegate.engine.protocol.views import QueueStatus
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.store.store import Store

# Those that others refer to come first.
SOURCES = {
    resource.kind: resource
    for resource in (
        resources.NAMESPACES,
        resources.LIMIT_RANGES,
        resources.RUNTIME_CLASSES,
        resources.PRIORITY_CLASSES,
        resources.WORKLOAD_PRIORITY_CLASSES,
        resources.TOPOLOGIES,
        resources.RESOURCE_FLAVORS,
        resources.PROVISIONING_CONFIGS,
        resources.ADMISSION_CHECKS,
        resources.COHORTS,
        resources.CLUSTER_QUEUES,
        resources.LOCAL_QUEUES,
    )
}
_WITH_STATUS = ("ClusterQueue", "LocalQueue", "Cohort")
_HELD_WHILE_IN_USE = ("ClusterQueue", "ResourceFlavor", "AdmissionCheck", "Topology")
_METADATA = ("name", "namespace", "uid", "generation", "labels", "annotations", "creationTimestamp")
_IDLE_REFRESH_S = 5


def object_key(obj: Json) -> str:
    """As the engine's views name it."""
    return f"{obj['kind']}/{key_of(obj)}"


def manifest_of(obj: Json) -> Json:
    """The object as the engine gets it. Only an AdmissionCheck keeps its status, which its controller writes."""
    metadata = {field: obj["metadata"][field] for field in _METADATA if field in obj["metadata"]}
    manifest = {**obj, "metadata": metadata}
    if obj["kind"] != "AdmissionCheck":
        manifest.pop("status", None)
    return manifest


def is_deleting(obj: Json) -> bool:
    """A terminating Namespace still has jobs, and they still have its labels."""
    return "deletionTimestamp" in obj["metadata"] and obj["kind"] != "Namespace"


def command_for(old: Json | None, new: Json | None) -> AnyCommand | None:
    """What an informer's change means for the engine."""
    if new and not is_deleting(new):
        manifest = manifest_of(new)
        return None if old and manifest_of(old) == manifest else ManifestCommand("apply", manifest)
    if new and old and is_deleting(old):
        return None
    gone = new or old or {}
    return _deletion(gone["kind"], gone["metadata"])


def _deletion(kind: str, metadata: Json) -> Delete:
    return Delete(
        kind=kind, name=metadata["name"], namespace=metadata.get("namespace") or "default", uid=metadata["uid"]
    )


def _is_known(obj: Json, known: QueueObject | None) -> bool:
    try:
        parsed = parse_manifest(manifest_of(obj))
    except InvalidError:
        return False
    if known and is_deleting(obj):
        return known.metadata.uid == parsed.metadata.uid
    return parsed == known


class QueueObjects:
    def __init__(self, cluster: Cluster, store: Store, starts: WorkQueue) -> None:
        self._cluster = cluster
        self._store = store
        self._statuses: dict[str, QueueStatus] = {}
        self._refusals: dict[str, str] = {}
        self._log_tail, self._refreshed_at = "", 0.0
        self._terminating: set[str] = set()
        self.queue = WorkQueue("the status of", self._write, workers=2, yields_to=starts)

    def _objects(self) -> Iterator[Json]:
        for resource in SOURCES.values():
            yield from self._cluster.informer(resource).objects()

    def touch(self, obj: Json) -> None:
        if obj["kind"] in _WITH_STATUS + _HELD_WHILE_IN_USE:
            self.queue.add(object_key(obj))

    def set_refusal(self, key: str, message: str | None) -> None:
        """The engine has rejected the object's present spec, which can happen where the webhook did not see it."""
        if message is None:
            self._refusals.pop(key, None)
        elif key.partition("/")[0] in ("ClusterQueue", "LocalQueue"):
            self._refusals[key] = message
            self.queue.add(key)

    async def differences(self) -> tuple[list[tuple[str, AnyCommand]], list[tuple[str, AnyCommand]]]:
        """What the engine lacks, and what it must drop. It is never told to drop what was applied with the CLI."""
        known = await asyncio.to_thread(self._store.views.objects)
        applies: list[tuple[str, AnyCommand]] = []
        deletes: list[tuple[str, AnyCommand]] = []
        for obj in self._objects():
            self.touch(obj)
            key = object_key(obj)
            before = known.pop(key, None)
            if not _is_known(obj, before):
                applies.append((key, ManifestCommand("apply", manifest_of(obj))))
            if is_deleting(obj):
                deletes.append((key, _deletion(obj["kind"], obj["metadata"])))
        left = {key: each for key, each in known.items() if each.metadata.uid}
        return applies, deletes + [(k, _deletion(v.kind, msgspec.to_builtins(v.metadata))) for k, v in left.items()]

    async def refresh(self) -> None:
        """Queues a write for each status that has changed, so each is written at most once a call."""
        for key in self._terminating:
            self.queue.add(key)
        tail = await asyncio.to_thread(self._store.log.tail)
        if tail == self._log_tail and time.monotonic() - self._refreshed_at < _IDLE_REFRESH_S:
            return
        before, self._statuses = self._statuses, await asyncio.to_thread(self._store.views.statuses)
        self._log_tail, self._refreshed_at = tail, time.monotonic()
        for key, status in self._statuses.items():
            if status != before.get(key):
                self.queue.add(key)

    async def _write(self, key: str) -> None:
        kind, _, name = key.partition("/")
        resource = SOURCES[kind]
        self._terminating.discard(key)
        obj = self._cluster.informer(resource).get(name)
        if obj and kind in _HELD_WHILE_IN_USE:
            if is_deleting(obj) and await asyncio.to_thread(self._is_dropped, key):
                await self._cluster.set_finalizer(resource, obj, labels.RESOURCE_IN_USE, present=False)
                return
            if is_deleting(obj):
                self._terminating.add(key)
            else:
                obj = await self._cluster.set_finalizer(resource, obj, labels.RESOURCE_IN_USE, present=True)
        if obj and (status := self._status_for(key, obj)) not in (None, obj.get("status", {})):
            await self._cluster.replace(resource, {**obj, "status": status}, "status")

    def _is_dropped(self, key: str) -> bool:
        views = self._store.views
        return bool(views.clusters().get(self._cluster.uid)) and views.object(key) is None

    def _status_for(self, key: str, obj: Json) -> Json | None:
        if key not in self._statuses and key not in self._refusals:
            return None
        status: Json = msgspec.json.decode(msgspec.json.encode(self._statuses.get(key, {})))
        conditions = [{**each, "lastTransitionTime": timestamp(now_ms())} for each in status.get("conditions", ())]
        if refusal := self._refusals.get(key):
            conditions = [condition("Active", False, "Invalid", refusal, now_ms())]
        return status | ({"conditions": dated(conditions, obj)} if conditions else {})
