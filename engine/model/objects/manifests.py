"""The one door through which a manifest becomes a typed object, whether it came from a file, Redis or a cluster."""

from typing import Any, NamedTuple, TypeVar, cast

from msgspec.structs import replace

from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls, shown
from tidegate.engine.model.basics.labels import API_VERSION, LAST_APPLIED, NAMESPACE_NAME, OLD_API_VERSION
from tidegate.engine.model.basics.meta import ObjectMeta
from tidegate.engine.model.basics.names import check_annotations, check_label, check_labels, check_subdomain
from tidegate.engine.model.objects import v1beta1
from tidegate.engine.model.objects.cluster import LimitRange, Namespace, PriorityClass, RuntimeClass
from tidegate.engine.model.objects.nodes import Node, Topology
from tidegate.engine.model.objects.pods import Toleration
from tidegate.engine.model.objects.provisioning import ProvisioningRequestConfig
from tidegate.engine.model.objects.queues import (
    AdmissionCheck,
    ClusterQueue,
    Cohort,
    LocalQueue,
    ResourceFlavor,
    WorkloadPriorityClass,
)
from tidegate.engine.model.objects.workloads import Job, WorkloadManifest, admission_gates

QueueObject = (
    ResourceFlavor
    | ClusterQueue
    | LocalQueue
    | Cohort
    | WorkloadPriorityClass
    | AdmissionCheck
    | ProvisioningRequestConfig
    | Topology
    | Namespace
    | PriorityClass
    | LimitRange
    | RuntimeClass
)
Manifest = QueueObject | Node | Job | WorkloadManifest
M = TypeVar("M", bound=Manifest)

_FEATURE_OF_KIND = {
    "MultiKueueConfig": "MultiKueue",
    "MultiKueueCluster": "MultiKueue",
}


class ObjectKind(NamedTuple):
    kind: str
    plural: str
    short_names: tuple[str, ...]
    namespaced: bool
    api_version: str
    type: type[Manifest]


KINDS = {
    type.kind: ObjectKind(type.kind, plural, short_names, namespaced, api_version, type)
    for type, plural, short_names, namespaced, api_version in cast(
        "list[tuple[type[Manifest], str, tuple[str, ...], bool, str]]",
        [
            (ResourceFlavor, "resourceflavors", ("flavor", "flavors", "rf"), False, API_VERSION),
            (ClusterQueue, "clusterqueues", ("cq",), False, API_VERSION),
            (LocalQueue, "localqueues", ("queue", "queues", "lq"), True, API_VERSION),
            (Cohort, "cohorts", ("co",), False, API_VERSION),
            (WorkloadPriorityClass, "workloadpriorityclasses", ("wpc",), False, API_VERSION),
            (AdmissionCheck, "admissionchecks", ("ac",), False, API_VERSION),
            (ProvisioningRequestConfig, "provisioningrequestconfigs", ("prc",), False, API_VERSION),
            (Topology, "topologies", ("topo",), False, API_VERSION),
            (WorkloadManifest, "workloads", ("kwl", "kueueworkload", "kueueworkloads"), True, API_VERSION),
            (Namespace, "namespaces", ("ns",), False, "v1"),
            (PriorityClass, "priorityclasses", ("pc",), False, "scheduling.k8s.io/v1"),
            (LimitRange, "limitranges", ("limits",), True, "v1"),
            (RuntimeClass, "runtimeclasses", (), False, "node.k8s.io/v1"),
            (Node, "nodes", ("no",), False, "v1"),
            (Job, "jobs", (), True, "batch/v1"),
        ],
    )
}


def object_key(kind: str, namespace: str, name: str) -> str:
    """`ClusterQueue/x` or `LocalQueue/team/x`."""
    return f"{kind}/{namespace}/{name}" if kind in KINDS and KINDS[kind].namespaced else f"{kind}/{name}"


def key_of(manifest: Manifest) -> str:
    return object_key(manifest.kind, manifest.metadata.namespace, manifest.metadata.name)


def parse_manifest(data: object) -> Manifest:
    """Plain data as a valid v1beta2 object with its defaults filled in. `data` is not changed."""
    if not isinstance(data, dict):
        raise InvalidError("", "a manifest must be an object with apiVersion, kind and metadata")
    kind = _kind_of(data)
    if kind.api_version == API_VERSION and data["apiVersion"] == OLD_API_VERSION:
        data = v1beta1.upgrade(data)
    manifest = convert_without_nulls(data, kind.type)
    if kind.api_version == API_VERSION:
        _refuse_skipped_fields(data, manifest)
    metadata = _checked_metadata(manifest.metadata, kind)
    if metadata is not manifest.metadata:
        manifest = replace(manifest, metadata=metadata)
    manifest.validate()
    return manifest.essentials() if isinstance(manifest, Node) else manifest


def _kind_of(data: dict[str, Any]) -> ObjectKind:
    name, version = data.get("kind"), data.get("apiVersion")
    if name is None:
        raise InvalidError("kind", "required")
    if isinstance(name, str) and name in _FEATURE_OF_KIND:
        raise InvalidError("kind", f"a {name} is for {_FEATURE_OF_KIND[name]}, which is not supported")
    if not isinstance(name, str) or name not in KINDS:
        raise InvalidError("kind", f"{shown(name)} is not one of {', '.join(KINDS)}")
    kind = KINDS[name]
    if version != kind.api_version and (kind.api_version, version) != (API_VERSION, OLD_API_VERSION):
        given = "required" if version is None else f"{shown(version)} is not supported"
        raise InvalidError("apiVersion", f"{given}: a {name} has {kind.api_version}")
    return kind


def _refuse_skipped_fields(data: dict[str, Any], manifest: Manifest) -> None:
    """Cover the two places in Kueue's kinds whose types skip what they do not know."""
    for field, value in data.items():
        if value is not None and field not in ("kind", "status", *manifest.__struct_encode_fields__):
            raise InvalidError(shown(field).strip("'"), "unknown field")
    if isinstance(manifest, ResourceFlavor) and manifest.spec.tolerations:
        for index, toleration in enumerate(data["spec"]["tolerations"]):
            for field in toleration:
                if field not in Toleration.__struct_encode_fields__:
                    raise InvalidError(f"spec.tolerations[{index}]", f"unknown field {shown(field)}")


def _checked_metadata(metadata: ObjectMeta, kind: ObjectKind) -> ObjectMeta:
    if kind.type is Namespace:
        check_label(metadata.name, "metadata.name")
        metadata = replace(metadata, labels=metadata.labels | {NAMESPACE_NAME: metadata.name})
    elif metadata.generate_name and not metadata.name and kind.type in (Job, WorkloadManifest):
        check_subdomain(metadata.generate_name.rstrip("-.") or metadata.generate_name, "metadata.generateName")
    else:
        check_subdomain(metadata.name, "metadata.name")
    namespace = (metadata.namespace or "default") if kind.namespaced else ""
    if namespace:
        check_label(namespace, "metadata.namespace")
    if namespace != metadata.namespace:
        metadata = replace(metadata, namespace=namespace)
    if LAST_APPLIED in metadata.annotations:
        metadata = replace(metadata, annotations={k: v for k, v in metadata.annotations.items() if k != LAST_APPLIED})
    check_labels(metadata.labels, "metadata.labels")
    check_annotations(metadata.annotations, "metadata.annotations")
    return metadata


def with_status_kept(old: Manifest | None, new: M) -> M:
    """As with kubectl, applying a check's manifest again leaves alone what its controller has said."""
    if not isinstance(new, AdmissionCheck) or new.status.conditions or new.metadata.uid:
        return new
    return replace(new, status=old.status) if isinstance(old, AdmissionCheck) else new


def check_update(old: Manifest, new: Manifest) -> None:
    """Refuse a change to a field that can never change. Another UID is another object, and free of the old one."""
    if old.metadata.uid and new.metadata.uid and old.metadata.uid != new.metadata.uid:
        return
    after = _fixed_fields(new)
    for field, value in _fixed_fields(old).items():
        if after.get(field) != value:
            raise InvalidError(field, f"cannot be changed: delete the {old.kind} and create it again")
    if isinstance(old, Job | WorkloadManifest):
        check_gates_update(old.metadata, new.metadata)


def check_gates_update(old: ObjectMeta, new: ObjectMeta) -> None:
    if not set(admission_gates(new)) <= set(admission_gates(old)):
        field = "metadata.annotations[kueue.x-k8s.io/admission-gated-by]"
        raise InvalidError(field, "entries can be removed after creation, but not added")


def _fixed_fields(manifest: Manifest) -> dict[str, object]:
    match manifest:
        case ResourceFlavor(spec=spec) if spec.topology_name:
            return {
                "spec.topologyName": spec.topology_name,
                "spec.nodeLabels": spec.node_labels,
                "spec.tolerations": spec.tolerations,
            }
        case ClusterQueue():
            return {"spec.concurrentAdmissionPolicy": manifest.spec.concurrent_admission_policy}
        case Topology():
            return {"spec.levels": manifest.spec.levels}
        case LocalQueue():
            return {"spec.clusterQueue": manifest.spec.cluster_queue}
        case AdmissionCheck():
            return {"spec.controllerName": manifest.spec.controller_name}
    return {}
