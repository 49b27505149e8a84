"""What the switch does to objects of any kind, with an administrator's rights."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from tidegate.adapters.kubernetes.kube.api import APPLY_PATCH, Api, ApiError
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig, key_of
from tidegate.engine.errors import TidegateError

OUR_LABEL = "app.kubernetes.io/name"
OURS = f"{OUR_LABEL}=tidegate"

# The manager of `kubectl apply --server-side`, so that an upgrade by that command meets no conflict.
_INSTALLER = "kubectl"
_POLL_S = 0.25
_CONCURRENT_WRITES = 16
_PAGE_SIZE = "500"
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


class SwitchError(TidegateError):
    """The switch or the removal cannot go on."""


def is_ours(obj: Json) -> bool:
    return bool(dig(obj, "metadata", "labels", OUR_LABEL) == "tidegate")


def named(obj: Json) -> str:
    return f"{obj['kind']} {key_of(obj)}"


async def for_all(writes: Iterable[Awaitable[object]]) -> None:
    remaining = iter(writes)

    async def work() -> None:
        for write in remaining:
            await write

    await asyncio.gather(*(work() for _ in range(_CONCURRENT_WRITES)))


class Administrator:
    """`say` gets a line for each step. `timeout_s` bounds each wait."""

    def __init__(self, api: Api, say: Callable[[str], None], timeout_s: float) -> None:
        self.api = api
        self.say = say
        self.timeout_s = timeout_s
        self._served: dict[str, list[Resource]] = {}

    async def require_all_rights(self) -> None:
        attributes = {"verb": "*", "group": "*", "resource": "*"}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        answer = await self.api.request("POST", path, {"spec": {"resourceAttributes": attributes}})
        if not answer["status"]["allowed"]:
            raise SwitchError("this needs the role cluster-admin, as it changes CRDs, roles and webhooks")

    async def wait(self, obstacle: Callable[[], Awaitable[str]]) -> None:
        """Until `obstacle` names none. A webhook that is starting, or a busy API server, counts as one."""
        give_up_at = time.monotonic() + self.timeout_s
        while True:
            try:
                found = await obstacle()
            except ApiError as error:
                if 0 < error.status < 500 and error.status not in (404, 409, 429):
                    raise
                found = str(error)
            if not found:
                return
            if time.monotonic() > give_up_at:
                raise SwitchError(f"after {self.timeout_s:g} s, {found}")
            await asyncio.sleep(_POLL_S)

    async def served(self, api_version: str) -> list[Resource]:
        """The kinds of this version that can be listed and deleted."""
        if api_version not in self._served:
            root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
            self._served[api_version] = [
                Resource(api_version, each["kind"], each["name"], each["namespaced"])
                for each in (await self.api.request("GET", root))["resources"]
                if {"list", "delete"} <= set(each["verbs"])
            ]
        return self._served[api_version]

    async def resource_of(self, obj: Json) -> Resource:
        with contextlib.suppress(StopIteration):
            return next(each for each in await self.served(obj["apiVersion"]) if each.kind == obj["kind"])
        raise SwitchError(f"the cluster does not serve the kind of {named(obj)}")

    async def all_of(
        self, resource: Resource, namespace: str = "", selector: str = "", *, metadata_only: bool = False
    ) -> list[Json]:
        """Empty if the kind is not installed."""
        params, found = {"limit": _PAGE_SIZE, "labelSelector": selector}, list[Json]()
        header = {"apiVersion": resource.api_version, "kind": resource.kind}
        accept = _METADATA_ONLY if metadata_only else "application/json"
        while True:
            try:
                page = await self.api.request("GET", resource.path(namespace), params=params, accept=accept)
            except ApiError as error:
                if error.status == 404:
                    return []
                raise
            found += (each | header for each in page.get("items") or ())
            if not page["metadata"].get("continue"):
                return found
            params["continue"] = page["metadata"]["continue"]

    async def live(self, obj: Json) -> Json | None:
        metadata = obj["metadata"]
        return await self.api.get(await self.resource_of(obj), metadata.get("namespace", ""), metadata["name"])

    async def edit(self, obj: Json, patch_for: Callable[[Json], Json | None], subresource: str = "") -> None:
        """Sends the merge patch that `patch_for` makes from the object, and makes it anew after a conflict."""
        current: Json | None = obj
        while current and (patch := patch_for(current)):
            metadata = {**patch.get("metadata", {}), "resourceVersion": current["metadata"]["resourceVersion"]}
            try:
                await self.api.patch(await self.resource_of(obj), obj, {**patch, "metadata": metadata}, subresource)
                return
            except ApiError as error:
                if error.status not in (404, 409):
                    raise ApiError(error.status, f"{named(obj)}: {error}") from None
            current = await self.live(obj)

    async def apply(self, obj: Json) -> Json:
        path, params = (await self.resource_of(obj)).path_of(obj), {"force": "true", "fieldManager": _INSTALLER}
        return await self.api.request("PATCH", path, obj, params, APPLY_PATCH)

    async def overwrite(self, obj: Json) -> None:
        """Leaves nothing of another installation's object of this name, such as the authority that it trusted.

        The managers of its fields become those that `obj` was saved with, or else that of an installation by kubectl.
        """
        resource = await self.resource_of(obj)

        async def replace() -> str:
            if live := await self.live(obj):
                aggregated = {"rules": live.get("rules")} if "aggregationRule" in obj else {}
                metadata = {**obj["metadata"], "resourceVersion": live["metadata"]["resourceVersion"]}
                await self.api.replace(resource, obj | aggregated | {"metadata": metadata})
            elif "managedFields" in obj["metadata"]:
                await self.api.create(resource, obj)
            return ""

        await self.wait(replace)
        managers: list[Any] = obj["metadata"].get("managedFields") or [
            each for each in (await self.apply(obj))["metadata"]["managedFields"] if each["operation"] == "Apply"
        ]
        await self.api.patch(resource, obj, {"metadata": {"managedFields": managers}})

    async def delete(self, obj: Json) -> None:
        await self.api.delete(await self.resource_of(obj), obj)
