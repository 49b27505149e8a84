"""The kinds of Kubernetes object that the adapter reads and writes, and where the API serves them."""

from typing import Any, NamedTuple
from urllib.parse import quote

Json = dict[str, Any]


class Resource(NamedTuple):
    api_version: str
    kind: str
    plural: str
    namespaced: bool = True

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        root = f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"
        scope = ["namespaces", namespace] if namespace and self.namespaced else []
        return "/".join([root, *(quote(part, safe="") for part in (*scope, self.plural, name, subresource) if part)])

    def path_of(self, obj: Json, subresource: str = "") -> str:
        return self.path(obj["metadata"].get("namespace", ""), obj["metadata"]["name"], subresource)


def key_of(obj: Json) -> str:
    """`namespace/name`, or the name alone for a cluster-scoped object."""
    metadata = obj["metadata"]
    return f"{metadata['namespace']}/{metadata['name']}" if metadata.get("namespace") else str(metadata["name"])


def dig(obj: Any, *path: str, default: Any = None) -> Any:
    """The value at `path`, or `default` if it or anything above it is absent or null."""
    for step in path:
        if not isinstance(obj, dict):
            return default
        obj = obj.get(step)
    return default if obj is None else obj


_KUEUE = "kueue.x-k8s.io/v1beta2"

ADMISSION_CHECKS = Resource(_KUEUE, "AdmissionCheck", "admissionchecks", namespaced=False)
CLUSTER_QUEUES = Resource(_KUEUE, "ClusterQueue", "clusterqueues", namespaced=False)
COHORTS = Resource(_KUEUE, "Cohort", "cohorts", namespaced=False)
LOCAL_QUEUES = Resource(_KUEUE, "LocalQueue", "localqueues")
PROVISIONING_CONFIGS = Resource(_KUEUE, "ProvisioningRequestConfig", "provisioningrequestconfigs", namespaced=False)
RESOURCE_FLAVORS = Resource(_KUEUE, "ResourceFlavor", "resourceflavors", namespaced=False)
TOPOLOGIES = Resource(_KUEUE, "Topology", "topologies", namespaced=False)
WORKLOAD_PRIORITY_CLASSES = Resource(_KUEUE, "WorkloadPriorityClass", "workloadpriorityclasses", namespaced=False)
WORKLOADS = Resource(_KUEUE, "Workload", "workloads")

EVENTS = Resource("v1", "Event", "events")
JOBS = Resource("batch/v1", "Job", "jobs")
LIMIT_RANGES = Resource("v1", "LimitRange", "limitranges")
NAMESPACES = Resource("v1", "Namespace", "namespaces", namespaced=False)
NODES = Resource("v1", "Node", "nodes", namespaced=False)
PODS = Resource("v1", "Pod", "pods")
POD_TEMPLATES = Resource("v1", "PodTemplate", "podtemplates")
PROVISIONING_REQUESTS = Resource("autoscaling.x-k8s.io/v1", "ProvisioningRequest", "provisioningrequests")
PRIORITY_CLASSES = Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False)
SECRETS = Resource("v1", "Secret", "secrets")
DEPLOYMENTS = Resource("apps/v1", "Deployment", "deployments")
STATEFUL_SETS = Resource("apps/v1", "StatefulSet", "statefulsets")
RUNTIME_CLASSES = Resource("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", namespaced=False)
