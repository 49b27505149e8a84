"""Writes to the objects that a job has made."""

import asyncio
from collections.abc import Iterable, Mapping
from functools import partial

from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import PODS, Resource

_WRITES_AT_ONCE = 16


def deletion(cluster: Cluster, resource: Resource, namespace: str, name: str, uid: str) -> Write:
    return partial(cluster.api.delete, resource, {"metadata": {"namespace": namespace, "name": name, "uid": uid}})


def failing(api: Api, metadata: Mapping[str, str], message: str) -> Write:
    """Marks a pod as Failed. `metadata` has its version, so that a kubelet's report of success is not overwritten."""
    patch = {"metadata": dict(metadata), "status": {"phase": "Failed", "message": message}}
    return partial(api.patch, PODS, patch, patch, "status")


def together(writes: Iterable[Write]) -> Write | None:
    """Combines writes into one, or None if there are none. If one fails, the others are still made."""
    listed = list(writes)
    return partial(_write_all, listed) if listed else None


async def _write_all(writes: list[Write]) -> None:
    slots = asyncio.Semaphore(_WRITES_AT_ONCE)
    refusals: list[ApiError] = []

    async def attempt(write: Write) -> None:
        try:
            async with slots:
                await write()
        except ApiError as error:
            if error.status != 404:  # A Pod that has gone needs nothing more.
                refusals.append(error)

    await asyncio.gather(*map(attempt, writes))
    if refusals:
        raise refusals[0]
