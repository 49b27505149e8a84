"""Whose quota a side Job may run on.

There are two. One empties the Redis of a deleted, fault-tolerant cluster, and takes the place of its head. The other
submits a RayJob in an AppWrapper, whose operator adds to no template but the cluster's.

The submitter of a RayJob that uses another's cluster has no sponsor, and queues in that RayJob's place.
"""

from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.children.owners import MAX_DEPTH
from tidegate.adapters.kubernetes.kinds.described.ray import RAY_CLUSTERS, RAY_JOBS, is_redis_cleanup
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.rendered.app_wrapper import AppWrapper
from tidegate.adapters.kubernetes.kinds.reviewing.job import DEFAULT_QUEUE
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.records import workload_key


class Sponsor(NamedTuple):
    key: str
    """The workload's."""
    pod_set: str
    queue: str


class Sponsors:
    """From the informers alone, so that the webhook and the reconciler agree."""

    def __init__(self, cluster: Cluster, scope: JobScope) -> None:
        self._scope = scope
        self.ray_clusters = cluster.informer_if_any(RAY_CLUSTERS)

    def of_job(self, job: Json) -> Sponsor | None:
        """None unless it is a side Job of queued work."""
        ray_cluster = self.cluster_cleaned_by(job)
        return self.of_head(ray_cluster) if ray_cluster else self._of_submitter(job)

    def cluster_cleaned_by(self, job: Json) -> Json | None:
        owner = controller_of(job)
        if not (owner and self.ray_clusters and is_redis_cleanup(job)):
            return None
        found = self.ray_clusters.get(f"{job['metadata']['namespace']}/{owner['name']}")
        return found if dig(found, "metadata", "uid") == owner["uid"] else None

    def of_head(self, ray_cluster: Json) -> Sponsor | None:
        """A cluster outlasts its owners. Once they have gone, only its template names their workload."""
        finder = self._scope.finder_for(RAY_CLUSTERS.api_version, RAY_CLUSTERS.kind)
        metadata = ray_cluster["metadata"]
        itself = finder.job_named(metadata["namespace"], metadata["name"]) if finder else None
        line, top = [itself] if itself else [], ray_cluster
        while len(line) < MAX_DEPTH and not (line and line[-1].note) and (parent := self._scope.cached_parent(top)):
            line.append(parent)
            top = parent.obj
        marks = dig(ray_cluster, "spec", "headGroupSpec", "template", "metadata", default={})
        pod_set = dig(marks, "labels", labels.POD_SET, default="head")
        name = dig(marks, "annotations", labels.WORKLOAD)
        if name and controller_of(top) and not (line and line[-1].note):
            queue = dig(marks, "labels", labels.LOCAL_QUEUE_NAME) or dig(metadata, "labels", labels.QUEUE_NAME)
            return Sponsor(workload_key(metadata["namespace"], name), pod_set, queue or DEFAULT_QUEUE)
        queued = next(filter(self._scope.selects, reversed(line)), None)
        return _sponsored_by(queued, pod_set) if queued else None

    def labels_to_queue_with(self, job: Json) -> dict[str, str]:
        """For a Job with no sponsor. Empty unless it submits such a RayJob, which KubeRay lets nobody suspend."""
        ray_job = self._submitted_by(job)
        if not (ray_job and ray_job.is_ignored and ray_job.queue):
            return {}
        given = {labels.QUEUE_NAME: ray_job.queue, labels.PRIORITY_CLASS: ray_job.priority_class}
        return {key: value for key, value in given.items() if value}

    def _submitted_by(self, job: Json) -> GenericJob | None:
        return self._scope.cached_parent(job) if dig(controller_of(job), "kind") == RAY_JOBS.kind else None

    def _of_submitter(self, job: Json) -> Sponsor | None:
        ray_job = self._submitted_by(job)
        wrapper = self._scope.cached_parent(ray_job.obj) if ray_job and not ray_job.note else None
        if not (ray_job and isinstance(wrapper, AppWrapper) and wrapper.note):
            return None
        pod_set = wrapper.submitter_of(ray_job.metadata.name)
        return _sponsored_by(wrapper, pod_set) if pod_set else None


def _sponsored_by(job: GenericJob, pod_set: str) -> Sponsor:
    return Sponsor(job.prebuilt_key or job.key, pod_set, job.queue or DEFAULT_QUEUE)
