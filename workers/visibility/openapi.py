"""The API in OpenAPI v2. The API server derives v3 from it, and logs errors for as long as it has neither."""

from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, LOCAL_QUEUES, Json, Resource
from tidegate.adapters.kubernetes.kube.visibility_api import (
    EXPLANATIONS,
    GROUP,
    HISTORIES,
    PENDING_WORKLOADS,
    SUMMARY_KIND,
    VERSIONS,
)


def path_of(version: str, resource: Resource, subresource: str) -> str:
    """With `{namespace}` and `{name}` left to fill in."""
    parts = "apis", GROUP, version, "namespaces/{namespace}" * resource.namespaced, resource.plural, "{name}"
    return "/" + "/".join(filter(None, (*parts, subresource)))


def _field(type_: str, description: str) -> Json:
    return {"type": type_, "description": description}


def _list_of(description: str, **item: object) -> Json:
    return _field("array", description) | {"items": {"type": "object", **item}}


_PENDING = {
    "metadata": _field("object", "The workload's name, namespace, creation time and owner."),
    "priority": _field("integer", "The workload's priority."),
    "localQueueName": _field("string", "The LocalQueue that it was submitted to."),
    "positionInClusterQueue": _field("integer", "How many are ahead of it in the ClusterQueue."),
    "positionInLocalQueue": _field("integer", "How many of those are in its own LocalQueue."),
}
_FIELDS = {
    SUMMARY_KIND: {"items": _list_of("Waiting workloads, in the order in which they are served.", properties=_PENDING)},
    EXPLANATIONS.kind: {"explanation": _field("object", "What `kubectl tidegate explain -o json` prints.")},
    HISTORIES.kind: {
        "now": _field("integer", "The time of the answer, in milliseconds since the epoch."),
        "lives": _list_of("One for each workload that the name has meant, oldest first."),
    },
}
_HEADER = {
    "apiVersion": _field("string", "The group and version."),
    "kind": _field("string", "The kind of reply."),
    "metadata": _field("object", "What was asked about."),
}
_PAGING = {"offset": "integer", "limit": "integer"}
_OPERATIONS = [
    (CLUSTER_QUEUES, PENDING_WORKLOADS, SUMMARY_KIND, _PAGING),
    (LOCAL_QUEUES, PENDING_WORKLOADS, SUMMARY_KIND, _PAGING),
    (EXPLANATIONS, "", EXPLANATIONS.kind, {"kind": "string"}),
    (HISTORIES, "", HISTORIES.kind, {"kind": "string"}),
]


def specification() -> Json:
    paths, definitions = {}, {}
    for version in VERSIONS:
        for resource, subresource, kind, query in _OPERATIONS:
            name, gvk = f"tidegate.visibility.{version}.{kind}", {"group": GROUP, "version": version, "kind": kind}
            fields = _HEADER | _FIELDS[kind]
            definitions[name] = {"type": "object", "properties": fields, "x-kubernetes-group-version-kind": [gvk]}
            in_path = ["namespace"] * resource.namespaced + ["name"]
            read = {
                "operationId": f"readVisibility{version.title()}{resource.kind}",
                "produces": ["application/json"],
                "parameters": [
                    *({"name": each, "in": "path", "required": True, "type": "string"} for each in in_path),
                    *({"name": each, "in": "query", "type": type_} for each, type_ in query.items()),
                ],
                "responses": {"200": {"description": "OK", "schema": {"$ref": f"#/definitions/{name}"}}},
                "x-kubernetes-action": "get",
                "x-kubernetes-group-version-kind": gvk,
            }
            paths[path_of(version, resource, subresource)] = {"get": read}
    info = {"title": "Tidegate's visibility API", "version": VERSIONS[0]}
    return {"swagger": "2.0", "info": info, "paths": paths, "definitions": definitions}
