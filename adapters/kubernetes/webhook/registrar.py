"""Keeps the API server's idea of the webhook current: its address, its certificate, and what it must be shown."""

import asyncio
import base64
import logging
import time
from collections.abc import Collection

from tidegate.adapters.kubernetes.kube.api import FIELD_MANAGER, Api
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.adapters.kubernetes.webhook.configurations import (
    MUTATING,
    VALIDATING,
    WEBHOOK_CONFIGURATION,
    Registration,
)
from tidegate.adapters.kubernetes.webhook.conversion import CONVERTED_KINDS, crd_name
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.adapters.kubernetes.webhook.hooks.jobs import DEFAULT_QUEUE_PREFIX
from tidegate.engine.model.basics.labels import NAMESPACE_NAME

log = logging.getLogger(__name__)

CRDS = Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False)

# A namespace is registered just before its `default` LocalQueue is stored, maybe by another replica.
LINGER_S = 3.0


async def own_user_name(api: Api) -> str:
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    answer = await api.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review)
    return str(answer["status"]["userInfo"]["username"])


class Registrar:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._writing = asyncio.Lock()
        self._unneeded_since: dict[str, float] = {}

    @property
    def has_lingering_namespaces(self) -> bool:
        return bool(self._unneeded_since)

    async def points_elsewhere(self, endpoint: Endpoint) -> bool:
        """Whether another process outside the cluster has registered its own URL."""
        url = await self._registered_url()
        return bool(url) and not url.startswith(f"{endpoint.url}/")

    async def points_at(self, endpoint: Endpoint) -> bool:
        return (await self._registered_url()).startswith(f"{endpoint.url}/")

    async def _registered_url(self) -> str:
        return str(dig(_first_hook(await self._live(VALIDATING)), "clientConfig", "url", default=""))

    async def register_admission(self, wanted: Registration, *, may_narrow: bool) -> None:
        """Without `may_narrow`, no namespace that is registered for its default queue is removed."""
        async with self._writing:
            mutating, validating = await self._live(MUTATING), await self._live(VALIDATING)
            needed = wanted.default_queue_namespaces
            extra = _default_queue_namespaces(mutating) - set(needed)
            wanted = wanted._replace(
                default_queue_namespaces={*needed, *(self._lingering(extra) if may_narrow else extra)},
                endpoint=_trusted(wanted.endpoint, _first_hook(validating)),
            )
            await self._write(MUTATING, mutating, wanted.mutating())
            await self._write(VALIDATING, validating, wanted.validating(dig(validating, "webhooks", default=())))

    async def register_conversion(self, endpoint: Endpoint) -> None:
        for kind in CONVERTED_KINDS:
            if crd := await self._api.get(CRDS, "", crd_name(kind)):
                conversion = _trusted(endpoint, dig(crd, "spec", "conversion", "webhook")).conversion()
                if crd["spec"].get("conversion") != conversion:
                    patch = [{"op": "add", "path": "/spec/conversion", "value": conversion}]
                    crd = await self._api.patch(CRDS, crd, patch)
                await self._disown(crd)

    async def _disown(self, crd: Json) -> None:
        """While we are on record as a field's manager, `kubectl apply --server-side` of a newer CRD is a conflict."""
        managers = dig(crd, "metadata", "managedFields", default=[])
        if (others := [each for each in managers if each.get("manager") != FIELD_MANAGER]) != managers:
            metadata = {"resourceVersion": crd["metadata"]["resourceVersion"], "managedFields": others or [{}]}
            await self._api.patch(CRDS, crd, {"metadata": metadata})

    def _lingering(self, unneeded: Collection[str]) -> set[str]:
        now = time.monotonic()
        since = {namespace: self._unneeded_since.get(namespace, now) for namespace in unneeded}
        self._unneeded_since = {namespace: at for namespace, at in since.items() if now - at < LINGER_S}
        return set(self._unneeded_since)

    async def _live(self, resource: Resource) -> Json | None:
        return await self._api.get(resource, "", WEBHOOK_CONFIGURATION)

    async def _write(self, resource: Resource, live: Json | None, wanted: Json) -> None:
        if live is None:
            await self._api.create(resource, wanted)
        elif not _has_all(live.get("webhooks", []), wanted["webhooks"]):
            await self._api.replace(resource, live | {"webhooks": wanted["webhooks"]})
        else:
            return
        log.info("registered the %s", resource.kind)


def _has_all(live: list[Json], wanted: list[Json]) -> bool:
    """A field that a later Kubernetes fills in is no reason to write."""
    return len(live) == len(wanted) and all(have | want == have for have, want in zip(live, wanted, strict=True))


def _first_hook(configuration: Json | None) -> Json | None:
    return next(iter(dig(configuration, "webhooks", default=())), None)


def _trusted(endpoint: Endpoint, live_hook: Json | None) -> Endpoint:
    """When the certificate is not ours, keep the authority that its maker has injected."""
    injected = base64.b64decode(dig(live_hook, "clientConfig", "caBundle", default=""))
    return endpoint._replace(authorities_pem=endpoint.authorities_pem or injected)


def _default_queue_namespaces(mutating: Json | None) -> set[str]:
    for hook in dig(mutating, "webhooks", default=()):
        if hook["name"].startswith(DEFAULT_QUEUE_PREFIX):
            requirements = dig(hook, "namespaceSelector", "matchExpressions", default=[])
            # Ours is the last on this key; some providers append requirements of their own.
            listed = [
                each["values"] for each in requirements if (each["key"], each["operator"]) == (NAMESPACE_NAME, "In")
            ]
            return set(listed[-1]) if listed else set()
    return set()
