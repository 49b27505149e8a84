"""Reads the three forms of `submit` into one, and checks it. Clients use this too, to refuse before they send."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, check_distinct, convert, did_you_mean, shown
from tidegate.engine.model.basics.names import (
    check_annotations,
    check_label,
    check_label_value,
    check_labels,
    check_subdomain,
)
from tidegate.engine.model.basics.quantity import Quantity, check_resources, format_amount, parse_quantity, to_amount
from tidegate.engine.model.objects.known_fields import check_known_fields
from tidegate.engine.model.objects.manifests import parse_manifest
from tidegate.engine.model.objects.nodes import MAX_NODE_LABELS
from tidegate.engine.model.objects.pods import Container, PodSpec, ResourceRequirements
from tidegate.engine.model.objects.topology_requests import Asking, topology_requests
from tidegate.engine.model.objects.workloads import (
    Job,
    WorkloadManifest,
    admission_gates,
    max_execution_seconds,
)
from tidegate.engine.model.requests import plus, pod_requests, without
from tidegate.engine.protocol.arrays import ARRAY_INDEX_ANNOTATION
from tidegate.engine.protocol.commands import (
    MAX_CONTAINERS,
    MAX_RESOURCES,
    MAX_TOLERATIONS,
    Adopt,
    PodSetRequest,
    Submit,
)
from tidegate.engine.protocol.executors import DEFAULT_EXECUTOR, EXECUTORS, Executor
from tidegate.engine.protocol.records import (
    Dependency,
    DeviceCharge,
    PodSet,
    PodSetAssignment,
    PodSizes,
    Workload,
    WorkloadSpec,
)
from tidegate.engine.protocol.resizing import with_counts, with_real_requests

AFTER = "tidegate/after"
AFTER_ANY = "tidegate/after-any"
RETRIES = "tidegate/retries"
MAX_DEPENDENCIES = 10_000

_OUR_PREFIX = "tidegate/"
_FOR_USERS = (AFTER, AFTER_ANY, RETRIES)
_FOR_THE_ADAPTER = (
    "admission",
    "charge",
    "created-for",
    "creation-signature",
    "ended",
    "evicted",
    "excess",
    "job-uid",
    "larger-pods",
    "last-size",
    "mirrored",
    "parents-met",
    "place",
    "pods",
    "queued-as",
    "reminded",
    "workers",
)
_WRITTEN_BY_US = {ARRAY_INDEX_ANNOTATION, *(_OUR_PREFIX + name for name in _FOR_THE_ADAPTER)}
_KUEUE_LABELS = (labels.QUEUE_NAME, labels.PRIORITY_CLASS, labels.MAX_EXEC_TIME)
_KUEUE_ANNOTATIONS = (labels.MIN_PARALLELISM, labels.COMPLETIONS_EQUAL_PARALLELISM, labels.ADMISSION_GATED_BY)

_SHORT_BYTES = 1024
_encode = msgspec.json.Encoder().encode


class _Envelope(msgspec.Struct):
    """What a submitted manifest may carry beside its own fields."""

    uid: str = ""
    executor: Executor = DEFAULT_EXECUTOR


def submit_from_manifest(data: dict[str, Any], entropy: str = "") -> Submit:
    """A Job or Workload in the long form. `entropy` completes a `generateName` where there is no uid to do it."""
    envelope = convert(data, _Envelope)
    document = {field: value for field, value in data.items() if field not in _Envelope.__struct_fields__}
    if document.get("kind") in ("Job", "Workload"):
        check_known_fields(document, document["kind"])
    manifest = parse_manifest(document)
    if not isinstance(manifest, Job | WorkloadManifest):
        raise InvalidError("kind", f"a {manifest.kind} is applied, not submitted")
    metadata = manifest.metadata
    _check_kueue_keys(metadata.labels, _KUEUE_LABELS, "metadata.labels")
    _check_kueue_keys(metadata.annotations, _KUEUE_ANNOTATIONS, "metadata.annotations")
    uid = envelope.uid or metadata.uid
    suffix = hashlib.sha256((uid or entropy).encode()).hexdigest()[:8]
    # Without its name, so that a thousand Jobs made from one template share one payload.
    shared_metadata = {"labels": metadata.labels, "annotations": metadata.annotations}
    submit = Submit(
        name=metadata.name or metadata.generate_name[:55] + suffix,
        namespace=metadata.namespace,
        uid=uid,
        queue="",
        executor=envelope.executor,
        labels=metadata.labels,
        annotations=metadata.annotations,
        gates=admission_gates(metadata),
        payload={**{field: document[field] for field in ("apiVersion", "kind", "spec")}, "metadata": shared_metadata},
    )
    if isinstance(manifest, Job):
        _read_job(submit, manifest)
    else:
        _read_workload(submit, manifest)
    return submit


def _check_kueue_keys(given: Mapping[str, str], known: tuple[str, ...], field: str) -> None:
    """Kueue has many keys that mean nothing here, so only a near miss of one that does is refused."""
    prefix = f"{labels.GROUP}/"
    for key in given:
        if key.startswith(prefix) and key not in known:
            names = [name.removeprefix(prefix) for name in known]
            if hint := did_you_mean(key.removeprefix(prefix), names, 0.85):
                raise InvalidError(f"{field}[{key}]", f"unknown{hint}")


def _read_job(submit: Submit, job: Job) -> None:
    submit.queue = job.metadata.labels.get(labels.QUEUE_NAME, "")
    submit.priority_class = job.metadata.labels.get(labels.PRIORITY_CLASS, "")
    submit.max_execution_seconds = max_execution_seconds(job.metadata)
    unsupported = "MultiKueue" if job.spec.managed_by == labels.MULTIKUEUE else ""
    submit.pod_sets = (
        PodSetRequest(
            count=job.pod_count, min_count=job.min_count, template=job.spec.template, unsupported=unsupported
        ),
    )


def _read_workload(submit: Submit, workload: WorkloadManifest) -> None:
    spec, reference = workload.spec, workload.spec.priority_class_ref
    submit.queue, submit.active, submit.priority = spec.queue_name, spec.active, spec.priority or 0
    submit.max_execution_seconds = spec.maximum_execution_time_seconds
    if reference and reference.kind == "WorkloadPriorityClass":
        submit.priority_class = reference.name
    elif reference:
        submit.pod_priority_class = reference.name
    submit.pod_sets = tuple(
        PodSetRequest(
            name=pod_set.name,
            count=pod_set.count,
            min_count=pod_set.min_count,
            template=pod_set.template,
            topology_request=pod_set.topology_request,
        )
        for pod_set in spec.pod_sets
    )


def check_submit(submit: Submit) -> tuple[PodSet, ...]:
    """Refuses what is wrong whatever the state. Returns the pod sets as the engine keeps them."""
    check_subdomain(submit.name, "name")
    _check_destination(submit.namespace, submit.queue)
    # A job in a cluster has no caller left to refuse, so it waits and says that there is no such class.
    if submit.priority_class and not submit.owner:
        check_subdomain(submit.priority_class, "priorityClass")
    if submit.labels:
        check_labels(submit.labels, "labels")
    if submit.annotations:
        check_annotations(submit.annotations, "annotations")
        dependencies(submit.annotations)
        retries(submit.annotations)
    # Work that exists already cannot be refused. In a cluster, the webhook has made this check.
    if (submit.annotations or submit.labels) and not (submit.owner or isinstance(submit, Adopt)):
        check_our_annotations(submit.annotations, submit.labels, submit.executor)
    if submit.lease_seconds and not EXECUTORS[submit.executor].run_by_submitter:
        raise InvalidError("leaseSeconds", "only an external workload has a lease")
    if submit.nodes:
        return _on_each_node(submit, submit.nodes)
    if submit.pod_sets is None:
        return _short_form(submit)
    if submit.requests or submit.count != 1 or submit.min_count or submit.node_selector or submit.tolerations:
        raise InvalidError("podSets", "cannot be given with requests, count, minCount, nodeSelector or tolerations")
    if submit.topology_request:
        raise InvalidError("topologyRequest", "belongs in each of the podSets")
    return pod_sets_of(submit.pod_sets, submit.executor, is_running=isinstance(submit, Adopt))


def check_our_annotations(
    annotations: Mapping[str, str], given_labels: Mapping[str, str], executor: Executor, parent_field: str = ""
) -> None:
    """Refuses a `tidegate/` annotation on work that would be silently ignored.

    For an edit, give only the entries that have changed: earlier releases stored any annotation.
    """
    for key in _FOR_USERS:
        if key in given_labels:
            raise InvalidError(f"labels[{key}]", "is an annotation, not a label").under(parent_field)
    for key in annotations:
        domain, _, name = key.lower().rpartition("/")
        if key in _FOR_USERS or key in _WRITTEN_BY_US or domain.partition(".")[0] != _OUR_PREFIX[:-1]:
            continue
        close = did_you_mean(_OUR_PREFIX + name, _FOR_USERS, 0.8)
        if close or "." not in domain:  # tidegate.example.com may be anybody's
            problem = f"unknown{close or '; work takes ' + ', '.join(_FOR_USERS)}"
            raise InvalidError(f"annotations[{key}]", problem).under(parent_field)
    if EXECUTORS[executor].runs_pods and annotations.get(RETRIES, "0") != "0":
        problem = "does not apply in a cluster, where a Job retries its own pods: set spec.backoffLimit"
        raise InvalidError(f"annotations[{RETRIES}]", problem).under(parent_field)


@lru_cache(maxsize=4096)
def _check_destination(namespace: str, queue: str) -> None:
    check_label(namespace, "namespace")
    if queue:
        check_subdomain(queue, "queue")


def _on_each_node(submit: Submit, nodes: int) -> tuple[PodSet, ...]:
    if not EXECUTORS[submit.executor].runs_tasks:
        raise InvalidError("nodes", "is only for a command or function that workers run")
    if submit.pod_sets or submit.count != 1 or submit.min_count:
        raise InvalidError("nodes", "cannot be given with podSets, count or minCount")
    return (msgspec.structs.replace(_short_form(submit)[0], count=nodes, one_per_node=True),)


def _short_form(submit: Submit) -> tuple[PodSet, ...]:
    if submit.min_count and submit.min_count > submit.count:
        raise InvalidError("minCount", "must not exceed count")
    plain = _plain_pod_set(tuple(submit.requests.items()), submit.count, submit.min_count)
    if submit.topology_request:
        topology_requests([Asking(submit.count, submit.topology_request, {}, "", "topologyRequest")])
        plain = (msgspec.structs.replace(plain[0], topology_request=submit.topology_request),)
    if not submit.node_selector and not submit.tolerations:
        return plain
    check_labels(submit.node_selector, "nodeSelector")
    if not isinstance(submit, Adopt):
        _check_selector_size(submit.node_selector, "nodeSelector")
    for index, toleration in enumerate(submit.tolerations):
        toleration.validate(f"tolerations[{index}]")
    container = Container(resources=ResourceRequirements(requests=submit.requests))
    pod = PodSpec(containers=(container,), node_selector=submit.node_selector, tolerations=submit.tolerations)
    return (msgspec.structs.replace(plain[0], pod=pod),)


@lru_cache(maxsize=1024)
def _plain_pod_set(requests: tuple[tuple[str, Quantity], ...], count: int, min_count: int | None) -> tuple[PodSet, ...]:
    check_resources(dict(requests), "requests")
    if "pods" in dict(requests):
        raise InvalidError("requests[pods]", "cannot be requested: pods are counted for you")
    amounts = {name: to_amount(name, parse_quantity(quantity)) for name, quantity in sorted(requests)}
    return (PodSet("main", count, {name: format_amount(name, amount) for name, amount in amounts.items()}, min_count),)


def pod_sets_of(
    requests: tuple[PodSetRequest, ...], executor: Executor, *, is_running: bool = False
) -> tuple[PodSet, ...]:
    check_distinct((request.name for request in requests), "podSets[{}].name")
    if sum(request.min_count is not None for request in requests) > 1:
        raise InvalidError("podSets", "at most one may have a minCount")
    _check_size([request.template.spec for request in requests])
    pod_sets, topologies = [], topology_requests([_asking(each, index) for index, each in enumerate(requests)])
    for index, request in enumerate(requests):
        check_label(request.name, f"podSets[{index}].name")
        request.template.validate(f"podSets[{index}].template")
        if request.min_count and request.min_count > request.count:
            raise InvalidError(f"podSets[{index}].minCount", "must not exceed count")
        pod = request.template.spec
        if not is_running:
            _check_selector_size(pod.node_selector, f"podSets[{index}].template.spec.nodeSelector")
        asked = pod_requests(pod)
        if devices := request.devices:
            _check_devices(devices, executor, f"podSets[{index}].devices")
            asked = plus(without(asked, devices.replaces), devices.requests)
        per_pod = {name: format_amount(name, to_amount(name, value)) for name, value in asked.items()}
        check_label_value(request.node_pool, f"podSets[{index}].nodePool")
        placement = topologies[index], request.node_pool, request.one_per_node
        sizes = request.count, per_pod, request.min_count
        if real := request.real_requests:
            check_real_requests(real, executor, f"podSets[{index}].realRequests")
        pod_sets.append(PodSet(request.name, *sizes, pod, request.unsupported, *placement, devices, real))
    return tuple(pod_sets)


def _check_selector_size(selector: Mapping[str, str], field: str) -> None:
    """It is gone through for each flavor."""
    if len(selector) > MAX_NODE_LABELS:
        raise InvalidError(field, f"may have at most {MAX_NODE_LABELS} labels, as a Node may")


def check_real_requests(requests: Mapping[str, str], executor: Executor, field: str) -> None:
    if not EXECUTORS[executor].runs_pods:
        raise InvalidError(field, "is only for pods in a cluster")
    if len(requests) > MAX_RESOURCES:
        raise InvalidError(field, f"may name at most {MAX_RESOURCES} different resources")
    check_resources(requests, field)
    if "pods" in requests:
        raise InvalidError(field, f"{shown('pods')} cannot be requested: pods are counted for you")


def _check_devices(devices: DeviceCharge, executor: Executor, field: str) -> None:
    if not EXECUTORS[executor].runs_pods:
        raise InvalidError(field, "is only for pods in a cluster, whose adapter checks it")
    if max(map(len, (devices.requests, devices.replaces, devices.on_node, devices.counted_as))) > MAX_RESOURCES:
        raise InvalidError(field, f"may name at most {MAX_RESOURCES} different resources")
    for part, amounts in (("requests", devices.requests), ("onNode", devices.on_node)):
        check_resources(amounts, f"{field}.{part}")


def _asking(request: PodSetRequest, index: int) -> Asking:
    fields = f"podSets[{index}].template", f"podSets[{index}].topologyRequest"
    return Asking(request.count, request.topology_request, request.template.metadata.annotations, *fields)


def _check_size(pods: list[PodSpec]) -> None:
    """Adding up a pod's requests takes time in proportion to its containers times its resources."""
    if sum(len(pod.containers) + len(pod.init_containers) for pod in pods) > MAX_CONTAINERS:
        raise InvalidError("podSets", f"their templates may have at most {MAX_CONTAINERS} containers in all")
    for index, pod in enumerate(pods):
        names = set(pod.overhead)
        for container in (*pod.containers, *pod.init_containers):
            names.update(container.resources.requests, container.resources.limits)
        if len(names) > MAX_RESOURCES:
            raise InvalidError(f"podSets[{index}].template", f"may ask for at most {MAX_RESOURCES} different resources")
        if len(pod.tolerations) > MAX_TOLERATIONS:
            raise InvalidError(f"podSets[{index}].template", f"may have at most {MAX_TOLERATIONS} tolerations")


def dependencies(annotations: Mapping[str, str]) -> tuple[Dependency, ...]:
    found: dict[str, Dependency] = {}
    # A name that is in both must succeed.
    for annotation in (AFTER_ANY, AFTER):
        for name in filter(None, map(str.strip, annotations.get(annotation, "").split(","))):
            check_subdomain(name, f"annotations[{annotation}]")
            found[name] = Dependency(name, annotation == AFTER_ANY)
    if len(found) > MAX_DEPENDENCIES:
        raise InvalidError(f"annotations[{AFTER}]", f"at most {MAX_DEPENDENCIES} workloads can be waited for")
    return tuple(found.values())


def retries(annotations: Mapping[str, str]) -> int:
    text = annotations.get(RETRIES, "0")
    if not re.fullmatch(r"[0-9]{1,3}", text):
        raise InvalidError(f"annotations[{RETRIES}]", f"{shown(text)} is not a whole number from 0 to 999")
    return int(text)


def shape_of(spec: WorkloadSpec, reclaimable: dict[str, int] | None = None) -> str:
    """A digest of everything that admission reads from a workload, but for its age."""
    priority = spec.priority, spec.priority_kind, spec.priority_class, spec.class_priority
    text = _encode((spec.namespace, spec.queue, priority, spec.pod_sets, reclaimable, spec.max_execution_seconds))
    return _short_digest(text) if len(text) <= _SHORT_BYTES else digest(text)


def resized_shape(spec: WorkloadSpec, assignments: tuple[PodSetAssignment, ...]) -> str:
    pod_sets = with_counts(spec.pod_sets, {each.name: each.count for each in assignments})
    return shape_of(msgspec.structs.replace(spec, pod_sets=pod_sets))


def enlarged_shape(workload: Workload, sizes: PodSizes) -> str:
    pod_sets = with_real_requests(workload.pod_sets, sizes)
    return shape_of(msgspec.structs.replace(workload, pod_sets=pod_sets), workload.reclaimable)


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


_short_digest = lru_cache(maxsize=1024)(digest)
