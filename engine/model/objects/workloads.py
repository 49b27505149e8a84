"""The two manifests in which work is submitted: Kueue's Workload, and the part of a Job that admission reads."""

import re
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.base import Count, Int32, Lenient, Positive, Strict, filled
from tidegate.engine.model.basics.errors import InvalidError, check_distinct, shown
from tidegate.engine.model.basics.flags import TRUE, flag, positive
from tidegate.engine.model.basics.meta import Object, ObjectMeta
from tidegate.engine.model.basics.names import Label, Name, OptionalName, check_subdomain
from tidegate.engine.model.objects.pods import PodTemplate
from tidegate.engine.model.objects.queues import KueueObject
from tidegate.engine.model.objects.topology_requests import Asking, TopologyRequest, topology_requests

MAX_POD_SETS = 18
PRIORITY_GROUPS = {"WorkloadPriorityClass": labels.GROUP, "PriorityClass": "scheduling.k8s.io"}

_ShortName = Annotated[str, Meta(min_length=1, max_length=63)]


class PodSetManifest(Strict, frozen=True, kw_only=True):
    name: Label = filled("main")
    template: PodTemplate
    count: Count = filled(1)
    min_count: Positive | None = None
    topology_request: TopologyRequest | None = None

    def asking(self, field: str) -> Asking:
        annotations = self.template.metadata.annotations
        return Asking(self.count, self.topology_request, annotations, f"{field}.template", f"{field}.topologyRequest")

    def validate(self, field: str) -> None:
        self.template.validate(f"{field}.template")
        if self.min_count is not None and self.min_count > self.count:
            raise InvalidError(f"{field}.minCount", "must not exceed count")


class PriorityClassRef(Strict, frozen=True, kw_only=True):
    group: Literal["kueue.x-k8s.io", "scheduling.k8s.io"]
    kind: Literal["WorkloadPriorityClass", "PriorityClass"]
    name: Name


class PreemptionGate(Strict, frozen=True, kw_only=True):
    name: _ShortName


class WorkloadManifestSpec(Strict, frozen=True, kw_only=True):
    pod_sets: Annotated[tuple[PodSetManifest, ...], Meta(max_length=MAX_POD_SETS, extra={"keys": ["name"]})] = ()
    queue_name: OptionalName = ""
    active: bool = filled(True)
    priority: Int32 | None = None
    priority_class_ref: PriorityClassRef | None = None
    maximum_execution_time_seconds: Positive | None = None
    preemption_gates: Annotated[tuple[PreemptionGate, ...], Meta(max_length=8, extra={"keys": ["name"]})] = ()


class WorkloadManifest(KueueObject, frozen=True, kw_only=True, tag="Workload"):
    """Pods that start together, and the queue in which they wait for quota."""

    kind: ClassVar[str] = "Workload"
    spec: WorkloadManifestSpec = filled(WorkloadManifestSpec())

    def validate(self) -> None:
        spec = self.spec
        if not spec.pod_sets:
            raise InvalidError("spec.podSets", "at least one is required")
        check_distinct((pod_set.name for pod_set in spec.pod_sets), "spec.podSets[{}].name")
        check_distinct((gate.name for gate in spec.preemption_gates), "spec.preemptionGates[{}].name")
        for index, pod_set in enumerate(spec.pod_sets):
            pod_set.validate(f"spec.podSets[{index}]")
        topology_requests([pod_set.asking(f"spec.podSets[{index}]") for index, pod_set in enumerate(spec.pod_sets)])
        if sum(pod_set.min_count is not None for pod_set in spec.pod_sets) > 1:
            raise InvalidError("spec.podSets", "at most one may have a minCount")
        if reference := spec.priority_class_ref:
            if spec.priority is None:
                raise InvalidError("spec.priority", "required when priorityClassRef is set")
            if reference.group != PRIORITY_GROUPS[reference.kind]:
                problem = f"must be {PRIORITY_GROUPS[reference.kind]} for a {reference.kind}"
                raise InvalidError("spec.priorityClassRef.group", problem)
        admission_gates(self.metadata)


class JobSpec(Lenient, frozen=True, kw_only=True):
    parallelism: Count = 1
    completions: Count | None = None
    completion_mode: Literal["NonIndexed", "Indexed"] = "NonIndexed"
    suspend: bool = False
    managed_by: str = ""
    template: PodTemplate = PodTemplate()


class Job(Object, frozen=True, kw_only=True):
    kind: ClassVar[str] = "Job"
    api_version: str = filled("batch/v1")
    spec: JobSpec = filled(JobSpec())

    @property
    def pod_count(self) -> int:
        spec = self.spec
        return spec.parallelism if spec.completions is None else min(spec.parallelism, spec.completions)

    @property
    def min_count(self) -> int | None:
        """The fewest pods with which it may start, if it allows partial admission."""
        text = self.metadata.annotations.get(labels.MIN_PARALLELISM)
        return None if text is None else positive(text, f"metadata.annotations[{labels.MIN_PARALLELISM}]")

    @property
    def completions_follow_parallelism(self) -> bool:
        return self.metadata.annotations.get(labels.COMPLETIONS_EQUAL_PARALLELISM) in TRUE

    def validate(self) -> None:
        self.validate_as_started()
        topology_requests([Asking(self.pod_count, None, self.spec.template.metadata.annotations, "spec.template")])
        if (minimum := self.min_count) is not None and minimum >= self.pod_count:
            problem = f"must be less than the Job's {self.pod_count} pods"
            raise InvalidError(f"metadata.annotations[{labels.MIN_PARALLELISM}]", problem)

    def validate_as_started(self) -> None:
        """All that does not depend on its count, as a partly admitted Job has been scaled down."""
        spec = self.spec
        if not spec.template.spec.containers:
            raise InvalidError("spec.template.spec.containers", "at least one is required")
        spec.template.validate("spec.template")
        check_job_metadata(self.metadata)
        if (text := self.metadata.annotations.get(labels.COMPLETIONS_EQUAL_PARALLELISM)) is None:
            return
        field = f"metadata.annotations[{labels.COMPLETIONS_EQUAL_PARALLELISM}]"
        if not flag(text, field):
            return
        if spec.completion_mode != "Indexed":
            raise InvalidError(field, "needs spec.completionMode to be Indexed")
        if spec.completions != spec.parallelism:
            raise InvalidError("spec.completions", f"must equal parallelism while {field} is true")


def check_job_metadata(metadata: ObjectMeta) -> None:
    """The labels and annotations that mean the same on every kind of job."""
    if queue := metadata.labels.get(labels.QUEUE_NAME):
        check_subdomain(queue, f"metadata.labels[{labels.QUEUE_NAME}]")
    if prebuilt := prebuilt_workload_name(metadata):
        part = "annotations" if metadata.annotations.get(labels.PREBUILT_WORKLOAD_NAME) else "labels"
        check_subdomain(prebuilt, f"metadata.{part}[{labels.PREBUILT_WORKLOAD_NAME}]")
    max_execution_seconds(metadata)
    admission_gates(metadata)


def prebuilt_workload_name(metadata: ObjectMeta) -> str:
    key = labels.PREBUILT_WORKLOAD_NAME
    return metadata.annotations.get(key) or metadata.labels.get(key, "")


def max_execution_seconds(metadata: ObjectMeta) -> int | None:
    text = metadata.labels.get(labels.MAX_EXEC_TIME)
    return None if text is None else positive(text, f"metadata.labels[{labels.MAX_EXEC_TIME}]")


def admission_gates(metadata: ObjectMeta) -> tuple[str, ...]:
    """The controllers that must each remove their name before the workload may queue."""
    text = metadata.annotations.get(labels.ADMISSION_GATED_BY, "")
    if not text.strip():
        return ()
    field = f"metadata.annotations[{labels.ADMISSION_GATED_BY}]"
    gates = tuple(gate.strip() for gate in text.split(","))
    check_distinct(gates, field)
    for gate in gates:
        domain, _, path = gate.partition("/")
        if len(gate) > 63 or not domain or not re.fullmatch(r"[A-Za-z0-9/\-._~%!$&'()*+;=:]+", path):
            raise InvalidError(field, f"{shown(gate)} is not of the form example.com/name, in at most 63 characters")
        check_subdomain(domain, field)
    return gates
