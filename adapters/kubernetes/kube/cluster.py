"""The cluster as this process sees it: one API client, and one shared informer for each kind."""

import asyncio
from typing import Any

from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.informer import Informer
from tidegate.adapters.kubernetes.kube.patches import guarded_patch, stop_patch
from tidegate.adapters.kubernetes.kube.resources import NAMESPACES, WORKLOADS, Json, Resource, dig, key_of
from tidegate.adapters.kubernetes.kube.signer import Signer
from tidegate.engine.model.config.configuration import Configuration


class Cluster:
    def __init__(self, api: Api, config: Configuration) -> None:
        self.api = api
        self.config = config
        self.signer = Signer()
        self._informers: dict[Resource, Informer] = {}
        self.namespaces = self.informer(NAMESPACES)
        self.namespaces.handlers.append(self._on_namespace)
        self._managed_namespaces: set[str] = set()
        self.workloads = self.informer(WORKLOADS)

    def informer(self, resource: Resource, **options: Any) -> Informer:
        """The first call for a kind gives its options, and must come before `run`."""
        if resource not in self._informers:
            self._informers[resource] = Informer(self.api, resource, **options)
        return self._informers[resource]

    def informer_if_any(self, resource: Resource) -> Informer | None:
        """For a kind that is watched only if some kind of job needs it."""
        return self._informers.get(resource)

    async def run(self) -> None:
        await self.signer.load(self.api, self.config.namespace)
        async with asyncio.TaskGroup() as tasks:
            for informer in self._informers.values():
                tasks.create_task(informer.run())

    async def wait_until_synced(self) -> None:
        for informer in self._informers.values():
            await informer.synced.wait()

    @property
    def uid(self) -> str:
        """Clusters have no identity of their own, so by convention that of kube-system serves."""
        return str(dig(self.namespaces.get("kube-system"), "metadata", "uid", default="cluster"))

    def manages_namespace(self, name: str) -> bool:
        return name in self._managed_namespaces

    def _on_namespace(self, old: Json | None, new: Json | None) -> None:
        if new and self.config.managed_namespaces.matches(dig(new, "metadata", "labels", default={})):
            self._managed_namespaces.add(key_of(new))
        else:
            self._managed_namespaces.discard(key_of(new or old or {}))

    async def create(self, resource: Resource, obj: Json) -> Json:
        return self.informer(resource).observe(await self.api.create(resource, obj))

    async def replace(self, resource: Resource, obj: Json, subresource: str = "") -> Json:
        return self.informer(resource).observe(await self.api.replace(resource, obj, subresource))

    async def change(self, resource: Resource, old: Json, new: Json, subresource: str = "") -> Json:
        """Writes the difference, unless the spec or labels have changed since `old` was read."""
        answer = await self.api.patch(resource, old, guarded_patch(old, new), subresource)
        return self.informer(resource).observe(answer)

    async def suspend(self, resource: Resource, old: Json, new: Json) -> Json:
        """As `change`, for the write that stops a job. No edit by its tenant can make it fail."""
        try:
            answer = await self.api.patch(resource, old, stop_patch(old, new))
        except ApiError as error:
            if error.status != 422:
                raise
            # The tenant may have left no room for our annotations.
            answer = await self.api.patch(resource, old, stop_patch(old, {**new, "metadata": old["metadata"]}))
        return self.informer(resource).observe(answer)

    async def change_at_rest(self, resource: Resource, old: Json, new: Json) -> Json:
        """As `change`, for an object that nobody is likely to be writing, so an update rarely conflicts.

        An update is cheaper for the API server, which must encode and decode the object to apply a patch.
        """
        metadata = {**new["metadata"], "resourceVersion": old["metadata"]["resourceVersion"]}
        try:
            return await self.replace(resource, {**new, "metadata": metadata})
        except ApiError as error:
            if error.status != 409:
                raise
        return await self.change(resource, old, new)

    async def merge(self, resource: Resource, obj: Json, patch: Json, subresource: str = "") -> Json:
        """Sends a merge patch, unless anything at all has changed since `obj` was read."""
        metadata = {**patch.get("metadata", {}), "resourceVersion": obj["metadata"]["resourceVersion"]}
        answer = await self.api.patch(resource, obj, {**patch, "metadata": metadata}, subresource)
        return self.informer(resource).observe(answer)

    async def set_finalizer(self, resource: Resource, obj: Json, finalizer: str, present: bool) -> Json:
        finalizers = obj["metadata"].get("finalizers", [])
        if (finalizer in finalizers) == present:
            return obj
        wanted = [*finalizers, finalizer] if present else [other for other in finalizers if other != finalizer]
        return await self.merge(resource, obj, {"metadata": {"finalizers": wanted}})
