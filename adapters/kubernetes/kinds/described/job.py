"""Custom resources that are queued through a description, ours or the user's, with no code of their own."""

from collections.abc import Callable
from functools import partial

from tidegate.adapters.kubernetes.kinds.base import GenericJob, JobEnding
from tidegate.adapters.kubernetes.kinds.described.fields import Part, check_job, holds, parts_of, value_of
from tidegate.adapters.kubernetes.kinds.object_finder import ObjectFinder
from tidegate.adapters.kubernetes.kinds.shrinking import ShrinkingJob
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.config.job_kinds import JobKind

ADDED_CONTAINER = "added-by-operator"

_MAX_MESSAGE = 4096


class DescribedJob(ShrinkingJob):
    def __init__(self, description: JobKind, cluster: Cluster, resource: Resource, obj: Json, key: str) -> None:
        super().__init__(cluster, resource, obj, key)
        self.description = description
        self.suspend_path = tuple(description.suspend.split("."))

    def parts_in(self, obj: Json) -> list[Part]:
        return parts_of(self.description, obj)

    def pod_sets_in(self, obj: Json) -> list[Json]:
        return [_pod_set(part, part.template) for part in self.parts_in(obj)]

    def pod_sets(self) -> list[Json]:
        check_job(self.description, self.original)
        return [self.ranked(_pod_set(part, self._as_run(part)), part) for part in self.parts_in(self.original)]

    def ranked(self, pod_set: Json, part: Part) -> Json:
        """With the labels that hold its pods' ranks, for kinds that have them."""
        return pod_set

    def _as_run(self, part: Part) -> Json:
        """The template as the operator will complete it."""
        spec = dict(part.template["spec"])
        if part.added_requests:
            added = {"name": ADDED_CONTAINER, "resources": {"requests": part.added_requests}}
            spec["containers"] = [*dig(spec, "containers", default=()), added]
        if priority_class := value_of(self.description.priority_class_name, self.obj):
            spec["priorityClassName"] = priority_class
        return {**part.template, "spec": spec}

    @property
    def is_ignored(self) -> bool:
        return not self.note and holds(self.description.ignore, self.obj)

    @property
    def reports_active(self) -> bool:
        return holds(self.description.active, self.obj)

    @property
    def ready(self) -> bool:
        return holds(self.description.ready, self.obj)

    def ending(self) -> JobEnding | None:
        succeeded = holds(self.description.succeeded, self.obj)
        if not succeeded and not holds(self.description.failed, self.obj):
            return None
        message = str(value_of(self.description.message, self.obj) or "")
        return JobEnding("Succeeded" if succeeded else "Failed", message[:_MAX_MESSAGE])

    def pods_needed(self, obj: Json) -> dict[str, int]:
        done = self._succeeded_pods()
        return {part.name: max(0, part.pod_count - done.get(part.name, 0)) for part in self.parts_in(obj)}

    @property
    def gives_back_succeeded(self) -> bool:
        return bool(self.description.succeeded_replicas) and not holds(self.description.may_restart, self.obj)

    def reclaimable(self) -> dict[str, int]:
        return self.with_surplus(self._succeeded_pods() if self.gives_back_succeeded else {})

    def _succeeded_pods(self) -> dict[str, int]:
        pairs = value_of(self.description.succeeded_replicas, self.obj)
        if not isinstance(pairs, list):
            return {}
        done = dict(filter(None, map(_name_and_count, pairs)))
        parts = (part for part in self.parts_in(self.obj) if part.name in done and part.pod_count)
        return {part.name: min(done[part.name], part.replicas) * part.pods_per_replica for part in parts}


def _name_and_count(pair: object) -> tuple[str, int] | None:
    match pair:
        case [str(name), int(count)] if count > 0:
            return name.lower(), count
    return None


def _pod_set(part: Part, template: Json) -> Json:
    return {"name": part.name, "count": part.pod_count, "template": template}


class DescribedFinder(ObjectFinder):
    """Its CRD may be installed late, or never."""

    def __init__(
        self, cluster: Cluster, resource: Resource, description: JobKind, job_type: Callable[..., DescribedJob]
    ) -> None:
        super().__init__(cluster, resource, partial(job_type, description), optional=True)

    def job(self, key: str) -> GenericJob | None:
        job = super().job(key)
        return None if _is_ignored(job) else job

    async def is_gone(self, namespace: str, name: str, uid: str) -> bool:
        return _is_ignored(self.job_named(namespace, name)) or await super().is_gone(namespace, name, uid)


def _is_ignored(job: GenericJob | None) -> bool:
    return isinstance(job, DescribedJob) and job.is_ignored
