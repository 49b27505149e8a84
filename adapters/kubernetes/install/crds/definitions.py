"""The CustomResourceDefinitions, under Kueue's names, generated from the types that the engine itself reads."""

import copy

from tidegate.adapters.kubernetes.install.crds.schema import schema_of
from tidegate.adapters.kubernetes.install.crds.statuses import STATUSES
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.adapters.kubernetes.webhook.conversion import CONVERTED_KINDS, MISSPELT_TIME, RIGHTLY_SPELT_TIME, crd_name
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.engine.model.basics.labels import API_VERSION, GROUP, OLD_API_VERSION
from tidegate.engine.model.objects.manifests import KINDS, ObjectKind
from tidegate.engine.model.objects.v1beta1 import PRIORITY_SOURCES

KUEUE_KINDS = [kind for kind in KINDS.values() if kind.api_version == API_VERSION]

# Each is a name, a type, a path, and 1 if only `-o wide` shows it.
_COLUMNS = {
    "ClusterQueue": [
        ("Cohort", "string", ".spec.cohortName", 0),
        ("Strategy", "string", ".spec.queueingStrategy", 1),
        ("Pending Workloads", "integer", ".status.pendingWorkloads", 0),
        ("Admitted Workloads", "integer", ".status.admittedWorkloads", 1),
    ],
    "LocalQueue": [
        ("ClusterQueue", "string", ".spec.clusterQueue", 0),
        ("Pending Workloads", "integer", ".status.pendingWorkloads", 0),
        ("Admitted Workloads", "integer", ".status.admittedWorkloads", 0),
    ],
    "WorkloadPriorityClass": [("Value", "integer", ".value", 0)],
    "Workload": [
        ("Queue", "string", ".spec.queueName", 0),
        ("Reserved in", "string", ".status.admission.clusterQueue", 0),
        ("Admitted", "string", ".status.conditions[?(@.type=='Admitted')].status", 0),
        ("Finished", "string", ".status.conditions[?(@.type=='Finished')].status", 0),
        ("Age", "date", ".metadata.creationTimestamp", 0),
    ],
}


def crds(endpoint: Endpoint | None = None) -> list[Json]:
    """`endpoint` is the webhook that converts v1beta1. Until it answers, v1beta1 is refused, never half understood."""
    return [_crd(kind, endpoint or Endpoint()) for kind in KUEUE_KINDS]


def _crd(kind: ObjectKind, endpoint: Endpoint) -> Json:
    names = {
        "kind": kind.kind,
        "listKind": f"{kind.kind}List",
        "plural": kind.plural,
        "singular": kind.kind.lower(),
        "shortNames": list(kind.short_names),
    }
    current = _version(kind)
    spec: Json = {
        "group": GROUP,
        "names": names,
        "scope": "Namespaced" if kind.namespaced else "Cluster",
        "versions": [_old_version(kind.kind, current), current],
    }
    if kind.kind in CONVERTED_KINDS:
        conversion = spec["conversion"] = endpoint.conversion()
        # An adapter outside the cluster puts its URL here. Applied over that, this clears it, and it is put back.
        conversion["webhook"]["clientConfig"]["url"] = None
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", crd_name(kind.kind), "", "api", spec=spec)


def _version(kind: ObjectKind) -> Json:
    schema: Json = {"description": kind.type.__doc__} | schema_of(kind.type)
    properties = schema["properties"]
    properties |= {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}
    if "spec" in properties:
        del properties["spec"]["default"]
    version: Json = {"name": "v1beta2", "served": True, "storage": True}
    if kind.kind in STATUSES:
        properties["status"] = schema_of(STATUSES[kind.kind])
        version["subresources"] = {"status": {}}
    if kind.kind in _COLUMNS:
        version["additionalPrinterColumns"] = [
            {"name": name, "type": type, "jsonPath": path} | ({"priority": wide} if wide else {})
            for name, type, path, wide in _COLUMNS[kind.kind]
        ]
    if kind.kind == "Workload":
        version["selectableFields"] = [{"jsonPath": ".status.admission.clusterQueue"}]
    return version | {"schema": {"openAPIV3Schema": schema}}


def _old_version(kind: str, current: Json) -> Json:
    """Fields that v1beta1 never had are left in, so that a client of that version cannot drop them by an update."""
    version: Json = copy.deepcopy(current) | {"name": "v1beta1", "storage": False, "deprecated": True}
    version["deprecationWarning"] = f"{OLD_API_VERSION} is deprecated: use {API_VERSION}"
    version.pop("selectableFields", None)
    properties = version["schema"]["openAPIV3Schema"]["properties"]
    spec, status = (properties.get(part, {}).get("properties", {}) for part in ("spec", "status"))
    match kind:
        case "ClusterQueue":
            spec["cohort"] = spec.pop("cohortName")
            spec["admissionChecks"] = {"type": "array", "items": {"type": "string"}}
            spec["flavorFungibility"]["properties"]["whenCanBorrow"]["enum"].append("Borrow")
            spec["flavorFungibility"]["properties"]["whenCanPreempt"]["enum"].append("Preempt")
            version["additionalPrinterColumns"][0]["jsonPath"] = ".spec.cohort"
        case "LocalQueue":
            status["flavorUsage"] = status.pop("flavorsUsage")
        case "AdmissionCheck":
            spec["retryDelayMinutes"] = {"type": "integer", "format": "int64"}
        case "Workload":
            del spec["priorityClassRef"]
            spec["priorityClassName"] = {"type": "string"}
            spec["priorityClassSource"] = {"type": "string", "enum": ["", *PRIORITY_SOURCES], "default": ""}
            status[MISSPELT_TIME] = status.pop(RIGHTLY_SPELT_TIME)
    return version
