"""The objects in the tenants' namespaces, as a controller's cache has them: a moment behind."""

from collections.abc import Iterator
from typing import Any

from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.informer import Informer
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, JOBS, PODS, STATEFUL_SETS, WORKLOADS, Resource, dig

Json = dict[str, Any]

JOB_SETS = Resource("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")
MPI_JOBS = Resource("kubeflow.org/v2beta1", "MPIJob", "mpijobs")
PYTORCH_JOBS = Resource("kubeflow.org/v1", "PyTorchJob", "pytorchjobs")
RAY_CLUSTERS = Resource("ray.io/v1", "RayCluster", "rayclusters")
RAY_JOBS = Resource("ray.io/v1", "RayJob", "rayjobs")
RAY_SERVICES = Resource("ray.io/v1", "RayService", "rayservices")
REPLICA_SETS = Resource("apps/v1", "ReplicaSet", "replicasets")
APP_WRAPPERS = Resource("workload.codeflare.dev/v1beta2", "AppWrapper", "appwrappers")
LEADER_WORKER_SETS = Resource("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets")
CUSTOM = (APP_WRAPPERS, JOB_SETS, LEADER_WORKER_SETS, MPI_JOBS, PYTORCH_JOBS, RAY_CLUSTERS, RAY_JOBS, RAY_SERVICES)
TENANTS_KINDS = (*CUSTOM, DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS, JOBS, PODS)


class View:
    def __init__(self, api: Api, namespaces: list[str]) -> None:
        self.informers = {resource: Informer(api, resource) for resource in (*TENANTS_KINDS, WORKLOADS)}
        self.namespaces = namespaces

    def all(self, resource: Resource) -> list[Json]:
        return [obj for obj in self.informers[resource].objects() if obj["metadata"]["namespace"] in self.namespaces]

    def with_children(self, resource: Resource, child_resource: Resource) -> Iterator[tuple[Json, list[Json]]]:
        """Operators leave alone an object that is being deleted."""
        children = self.all(child_resource)
        for obj in self.all(resource):
            if not is_deleting(obj):
                yield obj, [each for each in children if controller_uid(each) == obj["metadata"]["uid"]]


def controller_uid(obj: Json) -> str | None:
    references = obj["metadata"].get("ownerReferences", ())
    return next((each["uid"] for each in references if each.get("controller")), None)


def reference_to(owner: Json) -> Json:
    metadata = owner["metadata"]
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    return reference | {"name": metadata["name"], "uid": metadata["uid"]}


def is_deleting(obj: Json) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def has_ended(pod: Json) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def has_condition(obj: Json, *types: str) -> bool:
    conditions = dig(obj, "status", "conditions", default=())
    return any(each["type"] in types and each["status"] == "True" for each in conditions)
