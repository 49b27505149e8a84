"""The cluster's ProvisioningRequests by their Workloads, the PodTemplates that they name, and the writes to both."""

import asyncio
from collections.abc import Callable, Collection

from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.informer import Informer
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import (
    POD_TEMPLATES,
    PROVISIONING_REQUESTS,
    WORKLOADS,
    Json,
    dig,
    key_of,
)
from tidegate.adapters.kubernetes.provisioning.objects import MANAGED, Order, is_untouched, owner_reference


def _workload_of(obj: Json | None) -> str:
    """The key of the Workload that controls it, if one does."""
    owner = controller_of(obj)
    if obj and owner and owner["kind"] == WORKLOADS.kind and owner["apiVersion"].startswith(f"{WORKLOADS.group}/"):
        return f"{obj['metadata']['namespace']}/{owner['name']}"
    return ""


def is_controlled_by(obj: Json, owner: Json) -> bool:
    return bool(dig(controller_of(obj), "uid") == owner["metadata"]["uid"])


class Inventory:
    def __init__(self, api: Api, changed: Callable[[str], None]) -> None:
        """`changed` gets the key of a workload."""
        self._api = api
        self._changed = changed
        self._requests = Informer(api, PROVISIONING_REQUESTS, optional=True)
        self._templates = Informer(api, POD_TEMPLATES, label_selector=f"{MANAGED}=true")
        self._requests.handlers.append(self._on_request)
        self._templates.handlers.append(self._on_template)
        self._by_workload: dict[str, set[str]] = {}
        self._deleted: set[str] = set()  # The uids of requests that the watch still shows.

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for informer in (self._requests, self._templates):
                tasks.create_task(informer.run())

    @property
    def is_listed(self) -> bool:
        return self._requests.synced.is_set() and self._templates.synced.is_set()

    @property
    def has_api(self) -> bool:
        return not self._requests.is_absent

    def workloads(self) -> Collection[str]:
        return self._by_workload.keys()

    def _on_request(self, old: Json | None, new: Json | None) -> None:
        if old and (workload := _workload_of(old)):
            self._by_workload[workload].discard(key_of(old))
            if not self._by_workload[workload]:
                del self._by_workload[workload]
            self._changed(workload)
        if new and (workload := _workload_of(new)):
            self._by_workload.setdefault(workload, set()).add(key_of(new))
            self._changed(workload)
        if old and not new:
            self._deleted.discard(old["metadata"]["uid"])

    def _on_template(self, old: Json | None, new: Json | None) -> None:
        if old and (owner := controller_of(old)):
            request = self._requests.get(f"{old['metadata']['namespace']}/{owner['name']}")
            if workload := _workload_of(old) or _workload_of(request):
                self._changed(workload)

    def requests_of(self, workload: Json) -> dict[str, Json]:
        """By name, less those that are on their way out."""
        found = filter(None, map(self._requests.get, self._by_workload.get(key_of(workload), ())))
        return {
            metadata["name"]: request
            for request in found
            if is_controlled_by(request, workload)
            and "deletionTimestamp" not in (metadata := request["metadata"])
            and metadata["uid"] not in self._deleted
        }

    def templates_of(self, request: Json) -> dict[str, Json]:
        names = (each["podTemplateRef"]["name"] for each in request["spec"]["podSets"])
        namespace = request["metadata"]["namespace"]
        return {name: found for name in names if (found := self._templates.get(f"{namespace}/{name}"))}

    async def delete(self, request: Json) -> None:
        """The garbage collector takes its templates."""
        await self._api.delete(PROVISIONING_REQUESTS, request)
        if dig(self._requests.get(key_of(request)), "metadata", "uid") == request["metadata"]["uid"]:
            self._deleted.add(request["metadata"]["uid"])

    async def create(self, order: Order) -> None:
        for template in order.templates():
            await self._provide(template, order)
        self._requests.observe(await self._api.create(PROVISIONING_REQUESTS, order.request()))

    async def _provide(self, wanted: Json, order: Order) -> None:
        """An earlier try or an earlier request of this name may have left one. Anybody else's is not touched."""
        namespace, name = wanted["metadata"]["namespace"], wanted["metadata"]["name"]
        if found := await self._api.get(POD_TEMPLATES, namespace, name):
            is_left_over = is_controlled_by(found, order.workload)
            is_watched = dig(found, "metadata", "labels", MANAGED) == "true"
            if is_left_over and is_watched and is_untouched(found, wanted["template"]):
                self._templates.observe(found)
                return
            if is_left_over or dig(controller_of(found), "name") == order.name:
                await self._api.delete(POD_TEMPLATES, found)
        created = self._templates.observe(await self._api.create(POD_TEMPLATES, wanted))
        if not is_untouched(created, wanted["template"]):
            raise ApiError(422, f"an admission webhook has changed what PodTemplate {name} asks of its nodes")

    async def hand_over(self, template: Json, request: Json) -> None:
        metadata = {"ownerReferences": [owner_reference(request)], "uid": template["metadata"]["uid"]}
        self._templates.observe(await self._api.patch(POD_TEMPLATES, template, {"metadata": metadata}))
