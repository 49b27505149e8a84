"""What KubeRay's kinds need beyond their descriptions."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.described.built_in import SUBMITTER_REQUESTS, WORKER_REPLICAS
from tidegate.adapters.kubernetes.kinds.described.fields import Part, parts_of, value_of
from tidegate.adapters.kubernetes.kinds.described.job import ADDED_CONTAINER, DescribedJob
from tidegate.adapters.kubernetes.kinds.writes import deletion, together
from tidegate.adapters.kubernetes.kube.patches import copy_of
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig

RAY_CLUSTERS = Resource("ray.io/v1", "RayCluster", "rayclusters")


class RayCluster(DescribedJob):
    def parts_in(self, obj: Json) -> list[Part]:
        """Kueue charges `replicas` as written. What was started on that charge keeps it until it stops.

        No edit can make use of this, as the webhook suspends a job whose size changes.
        """
        parts = super().parts_in(obj)
        if not (self.running and self.note):
            return parts
        admitted = {each.name: each.count for each in self.note.admission.pod_sets}
        if admitted == _counts(parts):
            return parts
        pod_sets = tuple(
            replace(each, replicas="replicas") if each.replicas == WORKER_REPLICAS else each
            for each in self.description.pod_sets
        )
        as_written = parts_of(replace(self.description, pod_sets=pod_sets), obj)
        return as_written if admitted == _counts(as_written) else parts


def _counts(parts: list[Part]) -> dict[str, int]:
    return {part.name: part.pod_count for part in parts}


class RayJob(RayCluster):
    def complete_templates(self, obj: Json) -> None:
        """The submitter that KubeRay would make, with the head's image, so that it can be sent to its flavor."""
        spec = obj["spec"]
        if (spec.get("submissionMode") or "K8sJobMode") != "K8sJobMode" or spec.get("submitterPodTemplate"):
            return
        spec["submitterPodTemplate"] = {"spec": {"containers": [self._submitter()], "restartPolicy": "Never"}}

    def pod_sets_shown(self) -> list[Json]:
        pod_sets = [copy_of(each) for each in self.pod_sets()]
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

    def stop(self, reason: str, message: str) -> Write | None:
        """KubeRay ignores the switch while an interactive job is `Waiting`, but takes it down from `Suspending`."""
        if self.running or dig(self.obj, "status", "jobDeploymentStatus") != "Waiting":
            return super().stop(reason, message)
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
