"""What KubeRay's kinds need beyond their descriptions."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.children.owned import Owned
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN, SUBMITTER_REQUESTS, WORKER_REPLICAS
from tidegate.adapters.kubernetes.kinds.described.fields import Part, parts_of, value_of
from tidegate.adapters.kubernetes.kinds.described.job import ADDED_CONTAINER, DescribedFinder, DescribedJob
from tidegate.adapters.kubernetes.kinds.elasticity import holds_pods_back
from tidegate.adapters.kubernetes.kinds.writes import deletion, together
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.patches import child, copy_of
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics.quantity import parse_quantity
from tidegate.engine.model.config.job_kinds import JobKind
from tidegate.engine.protocol.records import Admission, Workload

RAY_CLUSTERS = Resource("ray.io/v1", "RayCluster", "rayclusters")
RAY_JOBS = Resource("ray.io/v1", "RayJob", "rayjobs")
REDIS_FINALIZER = "ray.io/gcs-ft-redis-cleanup-finalizer"
CLEANUP_TIMEOUT_S = 300
"""KubeRay's default."""

_AUTOSCALER_REQUESTS = {"cpu": "500m", "memory": "512Mi"}
_REDIS_CLEANUP_REQUESTS = {"cpu": "200m", "memory": "256Mi"}
_SCALING_FIELDS = frozenset(("replicas", "minReplicas", "maxReplicas", "scaleStrategy"))


def awaits_cleanup(cluster: Json) -> bool:
    """KubeRay keeps a deleted, fault-tolerant cluster until a Job has emptied its Redis, or has failed to."""
    return "deletionTimestamp" in cluster["metadata"] and REDIS_FINALIZER in cluster["metadata"].get("finalizers", ())


def is_redis_cleanup(job: Json) -> bool:
    return bool(dig(job, "metadata", "labels", "ray.io/node-type") == "redis-cleanup")


def cleanup_timeout_s(cluster: Json) -> int:
    asked = dig(cluster, "metadata", "annotations", "ray.io/gcs-ft-deletion-timeout", default="")
    return (int(asked[:9]) if asked.isdecimal() else 0) or CLEANUP_TIMEOUT_S


class RayCluster(DescribedJob):
    can_be_elastic = True

    @property
    def can_shrink(self) -> bool:
        """KubeRay does not pass a lower count from a RayJob or a RayService on to its cluster."""
        return self.resource == RAY_CLUSTERS

    def is_cleaned_up_by(self, child: Json) -> bool:
        return self.resource == RAY_CLUSTERS and awaits_cleanup(self.obj) and is_redis_cleanup(child)

    def pod_sets_shown(self) -> list[Json]:
        """Kueue raises a fault-tolerant head to the requests of that Job."""
        pod_sets = [copy_of(each) for each in self.pod_sets()]
        has_options = value_of("spec.[@, rayClusterSpec, rayClusterConfig][].gcsFaultToleranceOptions", self.obj)
        if has_options or self.metadata.annotations.get("ray.io/ft-enabled", "").lower() == "true":
            for head in dig(pod_sets[0], "template", "spec", "containers", default=[])[:1]:
                requests = child(head, "resources", "requests")
                for name, least in _REDIS_CLEANUP_REQUESTS.items():
                    requests[name] = max(requests.get(name, 0), least, key=parse_quantity)
        return pod_sets

    def _as_run(self, part: Part) -> Json:
        """KubeRay adds the autoscaler to the head's pod. `autoscalerOptions.resources` replaces all of its defaults."""
        cluster = value_of(part.field.removesuffix(".headGroupSpec"), self.obj) if part.name == "head" else None
        if dig(cluster, "enableInTreeAutoscaling"):
            defaults = {"requests": _AUTOSCALER_REQUESTS, "limits": _AUTOSCALER_REQUESTS}
            sidecar = {
                "name": "autoscaler",
                "resources": dig(cluster, "autoscalerOptions", "resources", default=defaults),
            }
            spec = part.template["spec"] | {
                "containers": [*dig(part.template, "spec", "containers", default=()), sidecar]
            }
            part = part._replace(template=part.template | {"spec": spec})
        return super()._as_run(part)

    def corrected(self, admission: Admission) -> Admission:
        """They charged `replicas` as written. An elastic job's further pods are gated, and take nothing."""
        pod_sets = tuple(
            replace(each, replicas="replicas") if each.replicas == WORKER_REPLICAS else each
            for each in self.description.pod_sets
        )
        as_written = _counts(parts_of(replace(self.description, pod_sets=pod_sets), self.obj))
        if self.is_elastic or as_written != admission.counts:
            return admission
        real = _counts(self.parts_in(self.obj))
        return replace(admission, pod_sets=tuple(replace(each, count=real[each.name]) for each in admission.pod_sets))


def _counts(parts: list[Part]) -> dict[str, int]:
    return {part.name: part.pod_count for part in parts}


class RayClusterOwner(RayCluster):
    """A kind whose pods belong to a RayCluster. Ray's autoscaler resizes that cluster, and not its owner."""

    is_resized_in_its_spec = False

    def __init__(self, clusters: Owned, *args: Any) -> None:
        super().__init__(*args)
        self._clusters = clusters

    def _live_parts(self) -> list[Part]:
        clusters = self._clusters.of(self.obj) if self.running else ()
        started = (each for each in clusters if not dig(each, "spec", "suspend"))
        return [part for each in started for part in parts_of(BUILT_IN["ray.io/raycluster"], each)]

    def wanted_counts(self) -> dict[str, int]:
        own, live = super().wanted_counts(), _counts(sorted(self._live_parts(), key=lambda part: part.pod_count))
        return {name: live.get(name, count) for name, count in own.items()}

    def pod_sets_made(self) -> list[Json]:
        """Without the rules for queueing it, which do not hold for one in an AppWrapper."""
        counts = self.wanted_counts() if self.is_elastic else {}
        return [
            {"name": part.name, "count": counts.get(part.name, part.pod_count), "template": self._as_run(part)}
            for part in self.parts_in(self.original)
        ]

    def gated_templates(self, obj: Json) -> dict[str, Json]:
        return {part.name: part.template for part in self.parts_in(obj) if "GroupSpec" in part.field}

    def pod_makers(self) -> set[str]:
        return {each["metadata"]["uid"] for each in self._clusters.of(self.obj)}

    @property
    def holds_pods_back(self) -> bool:
        """Kueue gates only the cluster's templates."""
        return all(holds_pods_back(part.template, part.name) for part in self._live_parts())

    def is_resize_of_child(self, old: Json, new: Json) -> bool:
        return self.is_elastic and new["kind"] == RAY_CLUSTERS.kind and _unscaled(old) == _unscaled(new)


def _unscaled(cluster: Json) -> Json:
    spec = dig(cluster, "spec", default={})
    groups = dig(spec, "workerGroupSpecs", default=())
    unscaled = [{key: value for key, value in each.items() if key not in _SCALING_FIELDS} for each in groups]
    return {**spec, "workerGroupSpecs": unscaled}


class RayClusterOwnerFinder(DescribedFinder):
    def __init__(
        self, cluster: Cluster, resource: Resource, description: JobKind, job_type: type[RayClusterOwner]
    ) -> None:
        super().__init__(cluster, resource, description, lambda *args: job_type(self._clusters, *args))
        self._clusters: Owned = Owned(self, RAY_CLUSTERS, lambda each: each["metadata"].get("generation"))


class RayJob(RayClusterOwner):
    works_below_its_spec = False  # KubeRay submits it only once its cluster is whole.

    def complete_templates(self, obj: Json) -> None:
        """The submitter that KubeRay would make, with the head's image, so that it can be sent to its flavor."""
        spec = obj["spec"]
        if (spec.get("submissionMode") or "K8sJobMode") != "K8sJobMode" or spec.get("submitterPodTemplate"):
            return
        spec["submitterPodTemplate"] = {"spec": {"containers": [self._submitter()], "restartPolicy": "Never"}}

    def pod_sets_shown(self) -> list[Json]:
        pod_sets = super().pod_sets_shown()
        for pod_set in pod_sets:
            containers = pod_set["template"]["spec"]["containers"]
            if containers[-1]["name"] == ADDED_CONTAINER:
                containers[-1] = self._submitter()
                if len(containers) > 1:  # Kueue gives a sidecar no image.
                    del containers[-1]["image"]
        return pod_sets

    def _submitter(self) -> Json:
        return {
            "name": "ray-job-submitter",
            "image": value_of("spec.rayClusterSpec.headGroupSpec.template.spec.containers[0].image", self.obj) or "",
            "resources": {"requests": dict(SUBMITTER_REQUESTS), "limits": {"cpu": "1", "memory": "1Gi"}},
        }

    def start(self, workload: Workload) -> Write | None:
        """Its cluster was suspended with it, and KubeRay resumes none: it makes another once that has gone."""
        return self._take_down() if self.note and self.active else super().start(workload)

    def stop(self, reason: str, message: str) -> Write | None:
        return self._take_down() or super().stop(reason, message)

    @property
    def why_not_to_suspend(self) -> str:
        """KubeRay waits for the submitter before it ends the job, and a suspension makes it forget the outcome."""
        status = dig(self.obj, "status", default={})
        has_exited = status.get("jobStatus") in ("SUCCEEDED", "FAILED", "STOPPED")
        return "its program has ended" if has_exited and status.get("jobDeploymentStatus") == "Running" else ""

    def can_wait_for(self, pod_sets: Collection[str]) -> bool:
        """Its cluster is ready, and yet does nothing until the job has been submitted."""
        return "submitter" not in pod_sets or bool(dig(self.obj, "status", "jobStatus"))

    def _take_down(self) -> Write | None:
        """KubeRay ignores the switch while an interactive job is `Waiting`, but takes it down from `Suspending`."""
        if self.running or dig(self.obj, "status", "jobDeploymentStatus") != "Waiting":
            return None
        status = {"status": {"jobDeploymentStatus": "Suspending"}}
        return partial(self.cluster.merge, self.resource, self.obj, status, "status")

    @property
    def keeps_pods_s(self) -> int:
        return int(dig(self.obj, "spec", "ttlSecondsAfterFinished", default=0))

    def removal_of(self, pods: Sequence[StartedPod]) -> Write | None:
        """Its cluster would replace deleted pods, so that goes instead."""
        controllers = (pod.controller for pod in pods if pod.controller)
        clusters = {each.uid: each.name for each in controllers if each.kind == RAY_CLUSTERS.kind}
        namespace = self.metadata.namespace
        deletions = (deletion(self.cluster, RAY_CLUSTERS, namespace, name, uid) for uid, name in clusters.items())
        return together(deletions) or super().removal_of(pods)
