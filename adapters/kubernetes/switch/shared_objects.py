"""The objects that only one of the two can have in place: CRDs, roles of Kueue's names, APIServices and webhooks.

The one that steps back keeps a copy of its own in its namespace, from which they are put back when it returns.
"""

import base64
import gzip
import json

import msgspec

from tidegate.adapters.kubernetes.kube.api import FIELD_MANAGER
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.patches import copy_of
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.adapters.kubernetes.switch.administrator import Administrator, is_ours, named
from tidegate.adapters.kubernetes.switch.installations import CLUSTER_ROLES, CONFIG_MAPS
from tidegate.adapters.kubernetes.webhook.configurations import MUTATING, VALIDATING
from tidegate.adapters.kubernetes.webhook.hooks.pods import UNCHARGED_PODS
from tidegate.adapters.kubernetes.webhook.registrar import CRDS, own_user_name
from tidegate.engine.model.basics.labels import GROUP

API_SERVICES = Resource("apiregistration.k8s.io/v1", "APIService", "apiservices", False)
SAVED = "tidegate-switch"

_SAVED_KEY = "objects.json.gz"
_EXEMPTION = "not-during-tidegate-switch"
_KUEUES_HOOKS = {"mworkload.kb.io", "vworkload.kb.io"}
_KEPT_METADATA = ("name", "labels", "annotations", "managedFields")


def is_webhook(obj: Json) -> bool:
    return obj["kind"] in (MUTATING.kind, VALIDATING.kind)


def is_shared(obj: Json) -> bool:
    name: str = obj["metadata"]["name"]
    if is_webhook(obj):
        return is_ours(obj) or any(hook["name"] in _KUEUES_HOOKS for hook in obj.get("webhooks", ()))
    if obj["kind"] == API_SERVICES.kind:  # One without a Service is the API server's own, for the CRDs.
        return bool(dig(obj, "spec", "service")) and (is_ours(obj) or name.endswith(f".{GROUP}"))
    if obj["kind"] == CLUSTER_ROLES.kind:
        return name.startswith("kueue-")
    return bool(obj["kind"] == CRDS.kind and name.endswith(f".{GROUP}"))


class SharedObjects:
    """Those of Tidegate if `ours`, and else those of Kueue. `namespace` is that installation's."""

    def __init__(self, admin: Administrator, namespace: str, *, ours: bool) -> None:
        self._admin = admin
        self._namespace = namespace
        self._ours = ours

    async def in_place(self, *resources: Resource) -> list[Json]:
        found: list[Json | None] = []
        for resource in resources or (CRDS, CLUSTER_ROLES, API_SERVICES, MUTATING, VALIDATING):
            if resource == CRDS:  # Other operators' are large.
                listed = await self._admin.all_of(CRDS, metadata_only=True)
                found += [await self._admin.live(each) for each in listed if is_shared(each)]
            else:
                found += await self._admin.all_of(resource)
        return [each for each in found if each and is_shared(each) and is_ours(each) == self._ours]

    async def saved(self) -> list[Json]:
        packed = dig(await self._admin.api.get(CONFIG_MAPS, self._namespace, SAVED), "binaryData", _SAVED_KEY)
        return msgspec.json.decode(gzip.decompress(base64.b64decode(packed)), type=list[Json]) if packed else []

    async def save(self) -> None:
        """Adds to the copy, as an interrupted switch may have replaced some of the objects already."""
        objects = {named(each): each for each in (*await self.saved(), *map(_to_keep, await self.in_place()))}
        packed = base64.b64encode(gzip.compress(msgspec.json.encode(list(objects.values())), mtime=0)).decode()
        await self._admin.apply(
            manifest("v1", CONFIG_MAPS.kind, SAVED, self._namespace, "switch", binaryData={_SAVED_KEY: packed})
        )

    async def drop_saved(self) -> None:
        if copy := await self._admin.api.get(CONFIG_MAPS, self._namespace, SAVED):
            await self._admin.delete(copy)

    async def put_in_place(self, objects: list[Json]) -> None:
        """Those that never left their place are not touched."""
        for obj in objects:
            live = await self._admin.live(obj)
            is_saved = "managedFields" in obj["metadata"]
            if not (is_saved and live and _to_keep(live) == obj and not any(map(_has_exemption, _hooks(live)))):
                await self._admin.overwrite(obj)

    async def remove(self, *resources: Resource) -> None:
        for obj in await self.in_place(*resources):
            await self._admin.delete(obj)

    async def exempt_from_webhooks(self, other_namespace: str) -> None:
        """Lets the switch's own writes pass, and the other installation's pods, even if nothing answers."""
        user, namespace = json.dumps(await own_user_name(self._admin.api)), json.dumps(other_namespace)
        expression = (
            f"!(has(request.namespace) && request.namespace == {namespace}) && !(request.userInfo.username == {user}"
            f" && has(request.options.fieldManager) && request.options.fieldManager == '{FIELD_MANAGER}')"
        )

        def with_exemption(obj: Json) -> Json:
            exemption = {"name": _EXEMPTION, "expression": expression}
            hooks = [hook | {"matchConditions": [*_other_conditions(hook), exemption]} for hook in _hooks(obj)]
            return {"webhooks": hooks}

        for obj in await self.in_place(MUTATING, VALIDATING):
            await self._admin.edit(obj, with_exemption)

    async def let_kueues_pods_pass(self) -> None:
        """Until the adapter starts, which takes this back and charges them as it does all that Kueue has started."""

        def relaxed(hook: Json) -> Json:
            return hook | {"failurePolicy": "Ignore"} if hook["name"].startswith(f"{UNCHARGED_PODS}.") else hook

        for obj in await self.in_place(VALIDATING):
            await self._admin.edit(obj, lambda live: {"webhooks": list(map(relaxed, _hooks(live)))})


def _hooks(obj: Json) -> list[Json]:
    return list(obj.get("webhooks", ()))


def _other_conditions(hook: Json) -> list[Json]:
    return [each for each in hook.get("matchConditions", ()) if each["name"] != _EXEMPTION]


def _has_exemption(hook: Json) -> bool:
    return any(each["name"] == _EXEMPTION for each in hook.get("matchConditions", ()))


def _to_keep(live: Json) -> Json:
    obj = copy_of({key: value for key, value in live.items() if key != "status"})
    metadata = obj["metadata"] = {key: obj["metadata"][key] for key in _KEPT_METADATA if key in obj["metadata"]}
    metadata["managedFields"] = [
        each for each in metadata.get("managedFields", ()) if each["manager"] != FIELD_MANAGER
    ] or [{}]
    for hook in _hooks(obj):
        hook["matchConditions"] = _other_conditions(hook)
    return obj
