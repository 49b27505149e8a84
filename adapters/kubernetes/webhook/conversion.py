"""Converts stored objects between v1beta1 and v1beta2, status included. It never refuses: validation comes later."""

import contextlib

import msgspec

from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.labels import API_VERSION, GROUP, OLD_API_VERSION
from tidegate.engine.model.objects import v1beta1
from tidegate.engine.model.objects.manifests import KINDS
from tidegate.engine.protocol.compact_assignments import compact, read_assignment

# The same as in Kueue, so that our CRDs apply cleanly over those that it left. The rest differ only in apiVersion.
CONVERTED_KINDS = ("ClusterQueue", "Cohort", "LocalQueue", "Workload")

MISSPELT_TIME = "accumulatedPastExexcutionTimeSeconds"
RIGHTLY_SPELT_TIME = "accumulatedPastExecutionTimeSeconds"
_RENAMED_IN_STATUS = {"LocalQueue": ("flavorUsage", "flavorsUsage"), "Workload": (MISSPELT_TIME, RIGHTLY_SPELT_TIME)}


def convert(obj: Json, api_version: str) -> Json:
    """`obj` may be changed."""
    if obj["apiVersion"] == api_version:
        return obj
    old_name, new_name = _RENAMED_IN_STATUS.get(obj["kind"], ("", ""))
    for assigned in dig(obj, "status", "admission", "podSetAssignments", default=()):
        _convert_place(assigned, api_version)
    if api_version == API_VERSION:
        _rename(obj.get("status"), old_name, new_name)
        return v1beta1.upgrade(obj)
    _rename(obj.get("status"), new_name, old_name)
    _rename(obj.get("spec"), "cohortName", "cohort")
    if reference := dig(obj, "spec", "priorityClassRef"):
        del obj["spec"]["priorityClassRef"]
        source = f"{reference['group']}/{reference['kind'].lower()}"
        obj["spec"] |= {"priorityClassName": reference["name"], "priorityClassSource": source}
    return obj | {"apiVersion": OLD_API_VERSION}


def _convert_place(assigned: Json, api_version: str) -> None:
    if assigned.get("topologyAssignment"):
        with contextlib.suppress(InvalidError, ValueError):
            place = read_assignment(assigned["topologyAssignment"])
            assigned["topologyAssignment"] = (
                compact(place) if api_version == API_VERSION else msgspec.to_builtins(place)
            )


def _rename(part: Json | None, name: str, to: str) -> None:
    if part and name in part:
        part[to] = part.pop(name)


def crd_name(kind: str) -> str:
    return f"{KINDS[kind].plural}.{GROUP}"
