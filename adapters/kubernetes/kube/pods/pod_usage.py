"""What the pods of each workload really use, from the resource metrics API that metrics-server provides."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, NamedTuple

from tidegate.adapters.kubernetes.kube.resources import PODS, Json, Resource, dig, key_of
from tidegate.engine.errors import TidegateError
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.quantity import parse_quantity, to_amount
from tidegate.engine.protocol.records import workload_key

# The API client takes a quarter of a second to import, which `top` is spared where no workload runs in a cluster.
if TYPE_CHECKING:
    from tidegate.adapters.kubernetes.kube.api import Api

POD_METRICS = Resource("metrics.k8s.io/v1beta1", "PodMetrics", "pods")
MEASURED_RESOURCES = "cpu", "memory"

_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
_TIMEOUT_S = 15


class NoMetricsError(TidegateError):
    """The cluster does not say what its pods use."""


class Measurement(NamedTuple):
    amounts: dict[str, int]
    is_whole: bool = True
    """False while some of the workload's pods have not been measured."""


async def pod_usage(api: Api, namespace: str = "") -> dict[str, Measurement]:
    """By workload. The metrics lack a pod's annotations, which name its workload, so the pods are listed too."""
    started = {"labelSelector": labels.POD_SET}
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            metrics = await _list_metrics(api, namespace, started)
            query = {**started, "fieldSelector": _UNFINISHED, "resourceVersion": "0"}
            pods = await api.request("GET", PODS.path(namespace), params=query, accept=_METADATA_ONLY)
    except TimeoutError:
        raise NoMetricsError(f"the cluster did not answer within {_TIMEOUT_S} s") from None
    containers = {key_of(each): dig(each, "containers", default=[]) for each in dig(metrics, "items", default=[])}
    by_workload: dict[str, list[list[Json]]] = {}
    for pod in dig(pods, "items", default=[]):
        name = dig(pod, "metadata", "annotations", labels.WORKLOAD, default="")
        by_workload.setdefault(workload_key(pod["metadata"]["namespace"], name), []).append(
            containers.get(key_of(pod), [])
        )
    return {key: Measurement(_total(each), all(each)) for key, each in by_workload.items() if any(each)}


async def _list_metrics(api: Api, namespace: str, query: dict[str, str]) -> Json:
    from tidegate.adapters.kubernetes.kube.api import ApiError

    try:
        return await api.request("GET", POD_METRICS.path(namespace), params=query)
    except ApiError as error:
        if error.status == 404:
            raise NoMetricsError("the cluster has no metrics.k8s.io API; install metrics-server") from None
        if error.status == 503:
            raise NoMetricsError("metrics-server, which serves metrics.k8s.io, is not answering") from None
        raise


def _total(pods: list[list[Json]]) -> dict[str, int]:
    usages = [dig(container, "usage", default={}) for containers in pods for container in containers]
    return {
        resource: to_amount(
            resource, sum((parse_quantity(usage.get(resource, 0)) for usage in usages), parse_quantity(0))
        )
        for resource in MEASURED_RESOURCES
    }
