"""What the stand-ins send to the API server."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tidegate.adapters.kubernetes.kube.resources import JOBS, Resource, dig
from tools.chaos.tenants.view import Json, reference_to


class Request(NamedTuple):
    method: str
    path: str
    body: Any = None


def edit(job: Json, spec: Json) -> Request:
    version = {"resourceVersion": job["metadata"]["resourceVersion"]}
    return Request("PATCH", JOBS.path_of(job), {"metadata": version, "spec": spec})


def create(resource: Resource, owner: Json, name: str, spec: Json, **metadata: Any) -> Request:
    metadata |= {"name": name, "ownerReferences": [reference_to(owner)]}
    obj = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec}
    return Request("POST", resource.path(owner["metadata"]["namespace"]), obj)


def delete(resource: Resource, obj: Json, **options: Any) -> Request:
    options = {"preconditions": {"uid": obj["metadata"]["uid"]}, "propagationPolicy": "Background", **options}
    return Request("DELETE", resource.path_of(obj), options)


def report(resource: Resource, obj: Json, status: Json) -> Iterator[Request]:
    if any(dig(obj, "status", field) != value for field, value in status.items()):
        version = {"resourceVersion": obj["metadata"]["resourceVersion"]}
        yield Request("PATCH", resource.path_of(obj, "status"), {"metadata": version, "status": status})
