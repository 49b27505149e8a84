"""Kueue's older API version, rewritten as v1beta2 before anything else looks at it.

This works on plain data and passes on what it does not understand, so that the v1beta2 types name any fault, and so
that pod templates stay whole.
"""

from typing import Any

from tidegate.engine.model.basics.labels import API_VERSION
from tidegate.engine.model.objects.workloads import PRIORITY_GROUPS

PRIORITY_SOURCES = {
    f"{group}/{kind.lower()}": {"group": group, "kind": kind} for kind, group in PRIORITY_GROUPS.items()
}


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest with its spec in v1beta2 form. The status is left as it is."""
    upgraded = manifest | {"apiVersion": API_VERSION}
    if isinstance(manifest.get("spec"), dict):
        spec = upgraded["spec"] = dict(manifest["spec"])
        match manifest.get("kind"):
            case "ClusterQueue":
                _upgrade_cluster_queue(spec)
            case "Workload":
                _upgrade_workload(spec)
            case "AdmissionCheck":
                spec.pop("retryDelayMinutes", None)
    return upgraded


def _upgrade_cluster_queue(spec: dict[str, Any]) -> None:
    if cohort := spec.pop("cohort", None):
        spec["cohortName"] = cohort
    if checks := spec.pop("admissionChecks", None):
        rules = [{"name": name} for name in checks] if isinstance(checks, list) else checks
        spec["admissionChecksStrategy"] = {"admissionChecks": rules}
    elif spec.get("admissionChecksStrategy") in ({}, {"admissionChecks": []}):
        del spec["admissionChecksStrategy"]
    if isinstance(spec.get("flavorFungibility"), dict):
        fungibility = spec["flavorFungibility"] = dict(spec["flavorFungibility"])
        for field, old_word in (("whenCanBorrow", "Borrow"), ("whenCanPreempt", "Preempt")):
            if fungibility.get(field) == old_word:
                fungibility[field] = "MayStopSearch"


def _upgrade_workload(spec: dict[str, Any]) -> None:
    name, source = spec.pop("priorityClassName", None), spec.pop("priorityClassSource", None)
    if name and source:
        spec["priorityClassRef"] = PRIORITY_SOURCES.get(str(source), {"group": source, "kind": source}) | {"name": name}
