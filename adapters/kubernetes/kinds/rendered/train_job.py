"""TrainJobs. Their pods are those of a JobSet, and a start is the last of their runtime patches."""

import contextlib
from functools import cached_property, partial
from typing import Any

from tidegate.adapters.kubernetes.kinds.base import JobEnding, Write
from tidegate.adapters.kubernetes.kinds.children.owned import Owned
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN
from tidegate.adapters.kubernetes.kinds.described.job_set import JobSet
from tidegate.adapters.kubernetes.kinds.described.replicated_jobs import suspended_jobs, with_jobs_restored
from tidegate.adapters.kubernetes.kinds.object_finder import ObjectFinder
from tidegate.adapters.kubernetes.kinds.rendered.review import review_rendered
from tidegate.adapters.kubernetes.kinds.rendered.runtimes import job_set_spec
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kinds.start import START_MAPS, StartNote, additions
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.patches import child, copy_of
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.basics.labels import GROUP
from tidegate.engine.model.basics.quantity import Quantity, check_signed_quantity, format_amount, format_quantity
from tidegate.engine.protocol.records import Workload

_API_VERSION = "trainer.kubeflow.org/v1alpha1"
TRAIN_JOBS = Resource(_API_VERSION, "TrainJob", "trainjobs")
RUNTIMES = Resource(_API_VERSION, "TrainingRuntime", "trainingruntimes")
CLUSTER_RUNTIMES = Resource(_API_VERSION, "ClusterTrainingRuntime", "clustertrainingruntimes", namespaced=False)
JOB_SETS = Resource("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")

_MANAGER = f"{GROUP}/manager"


class _NoRuntimeError(InvalidError):
    """It may come later, as from the same file."""


class TrainJob(SuspendableJob):
    def __init__(self, job_sets: Owned, *args: Any) -> None:
        super().__init__(*args)
        self._job_sets = job_sets

    @cached_property
    def _made(self) -> Json | None:
        return next(iter(self._job_sets.of(self.obj)), None)

    @cached_property
    def _runtime(self) -> Json | None:
        reference = dig(self.obj, "spec", "runtimeRef", default={})
        if reference.get("kind") == RUNTIMES.kind:
            return self.cluster.informer(RUNTIMES).get(f"{self.metadata.namespace}/{reference.get('name')}")
        return self.cluster.informer(CLUSTER_RUNTIMES).get(str(reference.get("name")))

    def _as_job_set(self, obj: Json) -> JobSet:
        if not (self._made or self._runtime):
            name = shown(dig(obj, "spec", "runtimeRef", "name"))
            raise _NoRuntimeError("spec.runtimeRef", f"the runtime {name} does not exist")
        status = {"replicatedJobsStatus": dig(obj, "status", "jobsStatus", default=[])}
        job_set = {"metadata": {}, "spec": job_set_spec(obj, self._runtime, self._made), "status": status}
        return JobSet(BUILT_IN["jobset.x-k8s.io/jobset"], self.cluster, JOB_SETS, job_set, self.key)

    @cached_property
    def _asked(self) -> JobSet:
        return self._as_job_set(self.original)

    @cached_property
    def original(self) -> Json:
        """Our patch is found by its manager, as others may come and go around it."""
        obj = copy_of(self.obj)
        if dig(_our_patch(obj), "trainingRuntimeSpec", "template", "spec", "replicatedJobs"):
            _put_patch(obj, _patch())
        return obj

    def pod_sets(self) -> list[Json]:
        return self._asked.pod_sets()

    def pod_sets_in(self, obj: Json) -> list[Json]:
        job_set = self._as_job_set(obj)
        return job_set.pod_sets_in(job_set.obj)

    def store_templates(self, obj: Json, pod_sets: list[Json]) -> None:
        """Each field is whole, since tolerations replace the runtime's."""
        stages = []
        for pod_set in pod_sets:
            pod: Json = {}
            for field, value in additions({}, pod_set["template"]).items():
                child(pod, "metadata" if ("metadata", field) in START_MAPS else "spec")[field] = value
            for toleration in dig(pod, "spec", "tolerations", default=()):
                for field in [field for field, value in toleration.items() if value == ""]:
                    del toleration[field]  # Trainer would, and the patch would then never look finished.
            stages.append({"name": pod_set["name"], "template": {"spec": {"template": pod}}})
        _put_patch(obj, _patch(replicatedJobs=stages))

    def follow_edit(self, edited: Json) -> None:
        if self.running and not edited["spec"].get("suspend") and (patch := _our_patch(self.obj)):
            _put_patch(edited, patch)

    def inherit(self, note: StartNote, pod_sets: list[Json]) -> None:
        self.note = note

    def start(self, workload: Workload) -> Write | None:
        """Trainer refuses a change of patches while any Job is active."""
        return None if self.reports_active else super().start(workload)

    def rewrite(self, new: Json) -> Write | None:
        """A start takes two steps: Trainer 2.2 lets patches change only in a write that leaves the job suspended."""
        patches = new["spec"].get("runtimePatches")
        if not new["spec"]["suspend"] and patches != self.obj["spec"].get("runtimePatches"):
            new = {**self.obj, "spec": {**self.obj["spec"], "runtimePatches": patches}}
        return super().rewrite(new)

    def stop(self, reason: str, message: str) -> Write | None:
        is_half_started = not (self.running or self.note or self.active) and self.original != self.obj
        if is_half_started:
            return self.rewrite(self.original)
        kept_jobs = partial(suspended_jobs, self.cluster.api, self._made)
        return with_jobs_restored(self, kept_jobs, super().stop(reason, message))

    def pods_needed(self, obj: Json) -> dict[str, int]:
        return self._asked.pods_needed(self._asked.obj)

    @cached_property
    def has_fail_job_rule(self) -> bool:
        return self._asked.has_fail_job_rule

    @property
    def gives_back_succeeded(self) -> bool:
        return bool(self._made) and self._asked.gives_back_succeeded

    def reclaimable(self) -> dict[str, int]:
        return self._asked.reclaimable()

    @property
    def reports_active(self) -> bool:
        return any(each.get("active") for each in dig(self.obj, "status", "jobsStatus", default=()))

    @property
    def ready(self) -> bool:
        return self._asked.ready

    def ending(self) -> JobEnding | None:
        condition = true_condition(self.obj, "Complete", "Failed")
        if condition is None:
            return None
        return JobEnding("Succeeded" if condition["type"] == "Complete" else "Failed", condition.get("message", ""))


def _patch(**spec: Any) -> Json:
    return {"manager": _MANAGER, "trainingRuntimeSpec": {"template": {"spec": spec}}}


def _our_patch(obj: Json) -> Json | None:
    return next((each for each in dig(obj, "spec", "runtimePatches", default=()) if each["manager"] == _MANAGER), None)


def _put_patch(obj: Json, patch: Json) -> None:
    """Last, so that no other overrides it."""
    others = [each for each in dig(obj, "spec", "runtimePatches", default=()) if each["manager"] != _MANAGER]
    child(obj, "spec")["runtimePatches"] = [*others, (_our_patch(obj) or {}) | patch]


class TrainJobFinder(ObjectFinder):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster, TRAIN_JOBS, lambda *args: TrainJob(self._job_sets, *args), optional=True)
        self._job_sets: Owned = Owned(self, JOB_SETS, lambda obj: obj["metadata"].get("generation"))
        for resource in (RUNTIMES, CLUSTER_RUNTIMES):
            cluster.informer(resource, optional=True).handlers.append(self._on_runtime)

    def _on_runtime(self, old: Json | None, new: Json | None) -> None:
        if dig(old, "spec") != dig(new, "spec"):
            namespace = dig(new or old, "metadata", "namespace")
            for key in self._candidates:
                if namespace in (None, key.partition("/")[0]):
                    self.changed(key)


async def review_train_job(context: ReviewContext, review: Review) -> None:
    """Kueue can start only a job that was given its patch at creation."""
    with contextlib.suppress(_NoRuntimeError):
        await review_rendered(context, review)
    if review.old is None and context.scope.asks_to_be_queued(review.obj):
        _put_patch(review.obj, _patch())
    if _our_patch(review.old or review.obj):
        _spell_for_trainer(review)


def _spell_for_trainer(review: Review) -> None:
    """Trainer's webhook respells the whole job when its patches change, as at a start, and `1` becomes `"1"`.

    The schema takes that for an edit of an immutable field, so those are stored in a spelling that Trainer keeps.
    """
    spec = review.obj["spec"]
    for field in spec.keys() & {"trainer", "initializer"}:
        spelled, had = _respelled(spec[field], f"spec.{field}"), dig(review.old, "spec", field)
        spec[field] = had if spelled == _respelled(had, f"spec.{field}") else spelled


def _respelled(value: Any, field: str) -> Any:
    if isinstance(value, list):
        return [_respelled(each, f"{field}[{index}]") for index, each in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if field.endswith((".requests", ".limits")):
        return {name: _canonical(each, f"{field}[{name}]") for name, each in value.items()}
    if field.endswith(".resourceFieldRef"):
        return value | {"divisor": _canonical(dig(value, "divisor", default=0), f"{field}.divisor")}
    return {name: _respelled(each, f"{field}.{name}") for name, each in value.items()}


def _canonical(quantity: Quantity, field: str) -> str:
    value = check_signed_quantity(quantity, field)
    is_binary = str(quantity).endswith("i") and value.denominator == 1
    return format_amount("memory", int(value)) if is_binary else format_quantity(value)
