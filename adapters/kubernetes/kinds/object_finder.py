"""Finds the jobs of a kind by their workloads' keys, from one informer."""

from collections.abc import Callable, Iterable

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kinds.start import created_for
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig, key_of
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.records import workload_key


class ObjectFinder(JobFinder):
    """A kind with one workload for each object. `optional` is for a CRD that may not be installed."""

    def __init__(
        self,
        cluster: Cluster,
        resource: Resource,
        make_job: Callable[[Cluster, Resource, Json, str], GenericJob],
        *,
        optional: bool = False,
    ) -> None:
        super().__init__(cluster, resource)
        self._make_job = make_job
        self._informer = cluster.informer(resource, optional=optional)
        self._object_keys: dict[str, str] = {}
        self._candidates: set[str] = set()
        self._claimants: dict[str, set[str]] = {}  # By the key of a prebuilt Workload, the jobs that name it.
        self._informer.handlers.append(self._on_object)
        cluster.workloads.handlers.append(self._on_workload)

    def keys(self) -> Iterable[str]:
        return self._candidates

    def job(self, key: str) -> GenericJob | None:
        if key in self._object_keys:
            return self._job_at(self._object_keys[key], key)
        if key in self._claimants:
            owner_uid = dig(controller_of(self.cluster.workloads.get(key)), "uid")
            claimants = (self._job_at(self._object_keys[own_key], key) for own_key in self._claimants[key])
            return next((job for job in claimants if job and job.metadata.uid == owner_uid), None)
        return None

    def job_named(self, namespace: str, name: str) -> GenericJob | None:
        obj = self._informer.get(f"{namespace}/{name}")
        return self._job_at(key_of(obj), self._own_key(obj)) if obj else None

    def job_of(self, obj: Json) -> GenericJob:
        return self._make_job(self.cluster, self.resource, obj, self._own_key(obj))

    def _job_at(self, object_key: str, key: str) -> GenericJob | None:
        obj = self._informer.get(object_key)
        if obj is None:
            return None
        job = self._make_job(self.cluster, self.resource, obj, key)
        job.prebuilt_key = _prebuilt_key(obj)
        return job

    def _own_key(self, obj: Json) -> str:
        metadata = obj["metadata"]
        if created_for(obj, self.cluster.signer):
            return key_of(obj)
        return workload_key(
            metadata["namespace"], names.workload_name(self.resource, metadata["name"], metadata["uid"])
        )

    def _may_be_managed(self, obj: Json) -> bool:
        metadata = obj["metadata"]
        return (
            labels.QUEUE_NAME in metadata.get("labels", ())
            or names.ADMISSION in metadata.get("annotations", ())
            or names.OUTCOME_FINALIZER in metadata.get("finalizers", ())
            or self.cluster.config.manage_jobs_without_queue_name
            or controller_of(obj) is not None
        )

    def _on_object(self, old: Json | None, new: Json | None) -> None:
        if old:
            self._index(old, present=False)
        if new:
            self._index(new, present=True)
        elif old:
            job = self.job_of(old)
            ending = (job.marked_ending or job.ending()) if self._may_be_managed(old) else None
            self.saw_deleted(old, ending)

    def _index(self, obj: Json, *, present: bool) -> None:
        key, prebuilt_key = self._own_key(obj), _prebuilt_key(obj)
        if present:
            self._object_keys[key] = key_of(obj)
        else:
            self._object_keys.pop(key, None)
        if self._may_be_managed(obj):
            (self._candidates.add if present else self._candidates.discard)(key)
            self.changed(key)
        if prebuilt_key:
            claimants = self._claimants.setdefault(prebuilt_key, set())
            (claimants.add if present else claimants.discard)(key)
            if not claimants:
                del self._claimants[prebuilt_key]
            self.changed(prebuilt_key)

    def _on_workload(self, old: Json | None, new: Json | None) -> None:
        for key in self._claimants.get(key_of(new or old or {}), ()):
            self.changed(key)


def _prebuilt_key(obj: Json) -> str:
    metadata, key = obj["metadata"], labels.PREBUILT_WORKLOAD_NAME
    name = dig(metadata, "annotations", key) or dig(metadata, "labels", key)
    return workload_key(metadata["namespace"], name) if name else ""
