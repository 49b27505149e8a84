"""Which jobs are ours to queue. One that is part of another managed job runs on that job's quota instead."""

from collections.abc import Sequence
from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.base import GenericJob, JobFinder, controller_of
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics import labels

_MAX_DEPTH = 10
_REPLICA_SETS = Resource("apps/v1", "ReplicaSet", "replicasets")


class Ancestry(NamedTuple):
    managed: bool = False
    top: GenericJob | None = None
    """The highest managed ancestor, unless it belongs to an external framework."""
    complete: bool = True
    """False if an owner has not been seen yet."""


class JobScope:
    def __init__(self, cluster: Cluster, finders: Sequence[JobFinder]) -> None:
        self.finders = finders
        self._cluster = cluster
        frameworks = (text.split(".", 2) for text in cluster.config.integrations.external_frameworks)
        self._external = {(f"{group}/{version}", kind) for kind, version, group in frameworks}

    def finder_for(self, api_version: str, kind: str) -> JobFinder | None:
        return next((each for each in self.finders if each.describes(api_version, kind)), None)

    def owned_by_external_framework(self, obj: Json) -> bool:
        owner = controller_of(obj)
        return owner is not None and (owner["apiVersion"], owner["kind"]) in self._external

    def owned_by_enabled_kind(self, obj: Json) -> bool:
        return self._owner_finder(obj) is not None or self.owned_by_external_framework(obj)

    def asks_to_be_queued(self, obj: Json) -> bool:
        has_queue = dig(obj, "metadata", "labels", labels.QUEUE_NAME)
        return bool(has_queue) or self._cluster.config.manage_jobs_without_queue_name

    def selects(self, job: GenericJob) -> bool:
        """Whether it is managed, its ancestors aside."""
        if job.always_managed or job.note:
            return True
        return self.asks_to_be_queued(job.obj) and self._cluster.manages_namespace(job.metadata.namespace)

    def ancestry(self, job: GenericJob) -> Ancestry:
        """From the informers alone."""
        found, obj = Ancestry(), job.obj
        for _ in range(0 if job.always_managed else _MAX_DEPTH):
            if self.owned_by_external_framework(obj):
                return Ancestry(managed=True)
            if (finder := self._owner_finder(obj)) is None:
                break
            if (parent := self._cached_owner(obj)) is None:
                return found._replace(complete=not finder.sees_all)
            if self.selects(parent):
                found = Ancestry(managed=True, top=parent)
            obj = parent.obj
        return found

    async def has_managed_ancestor(self, obj: Json) -> bool:
        """For the webhook, which meets an object so soon after its owner was made that the informers may lack it."""
        for _ in range(_MAX_DEPTH):
            if self.owned_by_external_framework(obj):
                return True
            is_enabled = self._owner_finder(obj) is not None
            if (parent := await self._owner(obj)) is None:
                break
            if is_enabled and self.asks_to_be_queued(parent):
                return True
            obj = parent
        return False

    def _owner_finder(self, obj: Json) -> JobFinder | None:
        owner = controller_of(obj)
        return self.finder_for(owner["apiVersion"], owner["kind"]) if owner else None

    def _cached_owner(self, obj: Json) -> GenericJob | None:
        owner, finder = controller_of(obj), self._owner_finder(obj)
        parent = finder.job_named(obj["metadata"]["namespace"], owner["name"]) if owner and finder else None
        return parent if parent and parent.metadata.uid == dig(owner, "uid") else None

    async def _owner(self, obj: Json) -> Json | None:
        if cached := self._cached_owner(obj):
            return cached.obj
        owner, finder = controller_of(obj), self._owner_finder(obj)
        if owner is None or not (finder or (owner["apiVersion"], owner["kind"]) == _REPLICA_SETS[:2]):
            return None
        resource = finder.resource if finder else _REPLICA_SETS
        return await self._cluster.api.get(resource, obj["metadata"]["namespace"], owner["name"])
