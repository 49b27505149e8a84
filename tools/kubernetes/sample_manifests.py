"""Small manifests for the Kubernetes demo, benchmark and tests."""

from collections.abc import Mapping, Sequence
from typing import Any

from tidegate.engine.model.basics.labels import API_VERSION, HOSTNAME, QUEUE_NAME

Json = dict[str, Any]

BLOCK, RACK, HOST = "example.com/block", "example.com/rack", HOSTNAME


def kueue_object(kind: str, name: str, namespace: str = "", **fields: Any) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, **fields}


def namespace(name: str, labels: Mapping[str, str] | None = None) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": dict(labels or {})}}


def resource_groups(quotas: Mapping[str, Mapping[str, Any]]) -> list[Json]:
    """From flavor to resource to quota."""
    flavors = [
        {"name": flavor, "resources": [{"name": name, "nominalQuota": str(quota)} for name, quota in each.items()]}
        for flavor, each in quotas.items()
    ]
    return [{"coveredResources": list(next(iter(quotas.values()))), "flavors": flavors}]


def cluster_queue(name: str, quotas: Mapping[str, Mapping[str, Any]], **spec: Any) -> Json:
    spec = {"namespaceSelector": {}, "resourceGroups": resource_groups(quotas), **spec}
    return kueue_object("ClusterQueue", name, spec=spec)


def local_queue(name: str, in_namespace: str, of_cluster_queue: str) -> Json:
    return kueue_object("LocalQueue", name, in_namespace, spec={"clusterQueue": of_cluster_queue})


def pod_template(requests: Mapping[str, Any], **pod: Any) -> Json:
    container = {"name": "main", "image": "busybox", "resources": {"requests": dict(requests)}}
    return {"spec": {"restartPolicy": "Never", "containers": [container], **pod}}


def job(name: str, in_namespace: str, queue: str | None, requests: Mapping[str, Any], **spec: Any) -> Json:
    metadata = {"name": name, "namespace": in_namespace, "labels": {QUEUE_NAME: queue} if queue else {}}
    spec = {"template": pod_template(requests), **spec}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def role_binding(name: str, cluster_role: str, user: str) -> Json:
    group = "rbac.authorization.k8s.io"
    return {
        "metadata": {"name": name},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": cluster_role},
        "subjects": [{"apiGroup": group, "kind": "User", "name": user}],
    }


def schemaless_crd(api_version: str, kind: str, plural: str) -> Json:
    group, _, name = api_version.partition("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": name, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]}
    header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return {**header, "metadata": {"name": f"{plural}.{group}"}, "spec": spec}


def topology(name: str, levels: Sequence[str]) -> Json:
    return kueue_object("Topology", name, spec={"levels": [{"nodeLabel": level} for level in levels]})


def node(
    name: str, allocatable: Mapping[str, Any], labels: Mapping[str, str], ready: str = "True", **spec: Any
) -> Json:
    metadata = {"name": name, "labels": {HOST: name, **labels}}
    quantities = {resource: str(amount) for resource, amount in allocatable.items()}
    status = {"allocatable": quantities, "conditions": [{"type": "Ready", "status": ready}]}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}
