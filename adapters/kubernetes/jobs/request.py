"""What a job asks of the engine, and whether that is still what the engine was told."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from tidegate.adapters.kubernetes.devices.component import devices_of
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.hand_made import HandMade
from tidegate.adapters.kubernetes.kinds.topology import requests_of
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import convert_without_nulls
from tidegate.engine.model.basics.quantity import parse_quantity, to_amount
from tidegate.engine.model.objects.pods import PodSpec, PodTemplate
from tidegate.engine.model.objects.topology_requests import TopologyRequest
from tidegate.engine.model.requests import pod_requests
from tidegate.engine.protocol.commands import PodSetRequest, Update
from tidegate.engine.protocol.records import PodSet, PodSizes, Workload
from tidegate.engine.protocol.resizing import with_counts
from tidegate.engine.protocol.submit_forms import AFTER, AFTER_ANY

_COPIED_PREFIXES = ("provreq.kueue.x-k8s.io/", names.PREFIX)


Size = list[tuple[str, int, dict[str, int]]]


@dataclass
class Request:
    job: GenericJob
    pod_sets: tuple[PodSetRequest, ...]
    gates: tuple[str, ...]
    max_execution_seconds: int | None

    @classmethod
    def of(cls, job: GenericJob) -> "Request | None":
        """None while the job cannot tell its pod sets. Raises InvalidError."""
        pod_sets = job.pod_sets()
        if pod_sets is None:
            return None
        pod_sets = job.as_admitted(pod_sets)
        if job.is_elastic:
            counts = job.counts_to_queue()
            pod_sets = [each | {"count": counts[each["name"]]} for each in pod_sets]
        asked = tuple(_pod_set(job, *each) for each in zip(pod_sets, requests_of(pod_sets), strict=True))
        return cls(job, asked, job.gates, job.max_execution_seconds)

    @cached_property
    def digest(self) -> str:
        """Two hashes joined by a dot: of the quota needed, and of the whole pod sets.

        For a running job only the first is compared, as other controllers may add to its pod templates.
        An elastic job's counts are in neither.
        """
        pod_sets = tuple(replace(each, count=0) for each in self.pod_sets) if self.job.is_elastic else self.pod_sets
        pods = [(each, each.template.spec) for each in pod_sets]
        sizes = [(each.name, each.count, pod.containers, pod.init_containers, pod.resources) for each, pod in pods]
        return f"{_digest(sizes)}.{_digest(pod_sets)}"

    def size(self) -> Size:
        return [(each.name, each.count, _pod_size(each.template.spec)) for each in self.pod_sets]

    def sized(self, sizes: PodSizes) -> tuple[PodSetRequest, ...]:
        """Its pod sets, with what their pods really request. That is in no digest, as it changes while they run."""
        return tuple(
            replace(each, real_requests=sizes[each.name]) if each.name in sizes else each for each in self.pod_sets
        )

    @cached_property
    def wanted(self) -> tuple[PodSetRequest, ...]:
        return self.sized(self.job.wanted_sizes)

    def fields(self) -> dict[str, Any]:
        """For a `submit` or an `adopt`."""
        job = self.job
        namespace, _, name = job.key.partition("/")
        label_keys, annotation_keys = _keys_to_copy(job)
        annotations = {
            key: value
            for key, value in job.metadata.annotations.items()
            if key in annotation_keys or (key.startswith(_COPIED_PREFIXES) and key not in names.ADAPTER_ANNOTATIONS)
        }
        return {
            "name": name,
            "namespace": namespace,
            "uid": job.uid,
            "executor": names.EXECUTOR,
            "owner": job.owner,
            "queue": job.queue,
            "pod_sets": self.wanted,
            "priority_class": job.priority_class,
            "gates": self.gates,
            "max_execution_seconds": self.max_execution_seconds,
            "labels": {key: value for key, value in job.metadata.labels.items() if key in label_keys},
            "annotations": annotations | self._parent_lists({}) | {names.PODS_DIGEST: self.digest},
            **(job.priority_fields() if isinstance(job, HandMade) else {}),
        }

    def _parent_lists(self, told: Mapping[str, str]) -> dict[str, str]:
        """Without the parents that were met before the engine was `told`, as they may have gone since."""
        own = self.job.metadata.annotations
        lists = {key: own.get(key, "") for key in (AFTER, AFTER_ANY) if key in own or key in told}
        if lists and (met := set(own.get(names.PARENTS_MET, "").split())):
            met -= {each.strip() for key in lists for each in told.get(key, "").split(",")}
            return {key: ",".join(each for each in lists[key].split(",") if each.strip() not in met) for key in lists}
        return lists

    def is_covered_by(self, record: Workload, *, running: bool) -> bool:
        """Whether quota that was given for `record` is right for this request."""
        told = record.annotations.get(names.PODS_DIGEST, "")
        running = running or self._is_being_counted
        same_pods = told.partition(".")[0] == self.digest.partition(".")[0] if running else told == self.digest
        if record.owner is None:  # A Redis client may edit its record, and not the digest.
            same_pods = same_pods and self._is_as_large_as(record)
        same_devices = self._claims_no_more_than(record) if running else self._has_devices_of(record)
        return same_pods and same_devices and self._names_queue_of(record) and not self.gates

    def _claims_no_more_than(self, record: Workload) -> bool:
        """A running job's claims are compared by name, as their charge may change through no act of its own."""
        held = {each.name: each.pod.claim_sources for each in record.pod_sets if each.pod and not each.unsupported}
        asked = ((each.name, each.template.spec.claim_sources) for each in self.pod_sets)
        return not any(sources and Counter(sources) - Counter(held.get(name, sources)) for name, sources in asked)

    def _has_devices_of(self, record: Workload) -> bool:
        """An adopted record has the digest of its start, and the charge of its adoption."""
        return [each.devices for each in self.pod_sets] == [each.devices for each in record.pod_sets]

    def _is_as_large_as(self, record: Workload) -> bool:
        counts = {each.name: each.count for each in self.pod_sets} if self.job.is_elastic else {}
        return self.size() == size_of(with_counts(record.pod_sets, counts))

    def resizes(self, record: Workload) -> bool:
        """Whether it is of an elastic job that wants other counts than the record has."""
        return self.job.is_elastic and [each.count for each in self.pod_sets] != [
            each.count for each in record.pod_sets
        ]

    @property
    def _is_being_counted(self) -> bool:
        """Selectors take a moment, as after a restart. What the engine was told of its devices stands meanwhile."""
        has_problem = any(each.devices and each.devices.problem for each in self.pod_sets)
        return has_problem and devices_of(self.job.cluster).meter.is_evaluating(self.job.key)

    def _names_queue_of(self, record: Workload) -> bool:
        """The engine gives a job that names no queue its namespace's default one."""
        return record.queue in (self.job.queue, self.job.queue or "default")

    def update_for(self, record: Workload) -> Update | None:
        """The edits that can be made without losing its place or its quota."""
        changes: dict[str, Any] = {}
        if not record.holds_quota:
            if not self._names_queue_of(record):
                changes["queue"] = self.job.queue
            if record.gates != self.gates:
                changes["gates"] = self.gates
            if not self._is_being_counted:
                changes |= self._changes_to_pods(record)
            if record.max_execution_seconds != self.max_execution_seconds:
                changes["max_execution_seconds"] = self.max_execution_seconds or 0
            lists = {} if record.attempt else self._parent_lists(record.annotations)
            if not lists.items() <= record.annotations.items():
                changes["annotations"] = changes.get("annotations", record.annotations) | lists
        current_class = record.priority_class if record.priority_kind == "WorkloadPriorityClass" else ""
        if self.job.priority_class not in ("", current_class) and (current_class or not record.holds_quota):
            changes["priority_class"] = self.job.priority_class
        return Update(**naming(record), **changes) if changes else None

    def _changes_to_pods(self, record: Workload) -> dict[str, Any]:
        if record.annotations.get(names.PODS_DIGEST) != self.digest:
            return {"pod_sets": self.wanted, "annotations": record.annotations | {names.PODS_DIGEST: self.digest}}
        same_sizes = [each.real_requests for each in self.wanted] == [each.real_requests for each in record.pod_sets]
        is_current = same_sizes and self._has_devices_of(record) and not self.resizes(record)
        return {} if is_current else {"pod_sets": self.wanted}


def naming(record: Workload) -> dict[str, Any]:
    """The fields with which a command names this workload, and no later one of its name."""
    return {"name": record.name, "namespace": record.namespace, "uid": record.uid}


def size_of(pod_sets: Sequence[PodSet]) -> Size:
    """Comparable with `Request.size`, however the quantities were spelled."""
    return [(each.name, each.count, _pod_size(each.pod) if each.pod else _plain_size(each)) for each in pod_sets]


def _pod_size(pod: PodSpec) -> dict[str, int]:
    return _amounts(pod_requests(pod)) | Counter(f"claims of {source}" for source in pod.claim_sources)


def _plain_size(pod_set: PodSet) -> dict[str, int]:
    return _amounts({name: parse_quantity(value) for name, value in pod_set.requests.items()})


def _amounts(requests: Mapping[str, Fraction]) -> dict[str, int]:
    return {name: to_amount(name, value) for name, value in requests.items() if value}


def _digest(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value, order="deterministic"), digest_size=8).hexdigest()


def _keys_to_copy(job: GenericJob) -> tuple[set[str], set[str]]:
    config = job.cluster.config
    custom = [each for each in config.metrics.custom_labels if each.source_kind == "Workload"]
    label_keys = {each.source_label_key or each.name for each in custom if not each.source_annotation_key}
    label_keys.update(job.metadata.labels if isinstance(job, HandMade) else config.integrations.label_keys_to_copy)
    return label_keys, {each.source_annotation_key for each in custom}


def _is_for_multikueue(obj: Json) -> bool:
    return labels.MULTIKUEUE in (dig(obj, "spec", "managedBy"), dig(obj, "spec", "runPolicy", "managedBy"))


def _pod_set(job: GenericJob, pod_set: Json, topology: TopologyRequest | None) -> PodSetRequest:
    """The engine has no use for the labels of ranks alone."""
    pod = convert_without_nulls(dig(pod_set, "template", "spec", default={}), PodSpec)
    may_have_devices = pod.resource_claims or job.cluster.config.resources.device_class_mappings
    return PodSetRequest(
        name=pod_set.get("name", "main"),
        count=pod_set.get("count", 1),
        min_count=pod_set.get("minCount"),
        template=PodTemplate(spec=pod),
        unsupported="MultiKueue" if _is_for_multikueue(job.obj) else "",
        topology_request=topology if topology and topology.asks_for_placement else None,
        devices=devices_of(job.cluster).meter.charge(job.key, pod) if may_have_devices else None,
    )
