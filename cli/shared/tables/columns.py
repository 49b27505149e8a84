"""The columns of `get`: Kueue's printer columns, and in `-o wide` a few of our own."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from tidegate.cli.shared.output import format_age
from tidegate.cli.shared.tables import nodes

Json = dict[str, Any]


class Column(NamedTuple):
    header: str
    read: Callable[[Json], object]
    wide: bool = False


def _at(path: str, default: object = None) -> Callable[[Json], Any]:
    steps = path.split(".")

    def read(found: Any) -> object:
        for step in steps:
            found = found.get(step) if isinstance(found, dict) else None
        return default if found is None else found

    return read


def _condition(type_: str, field: str = "status") -> Callable[[Json], Any]:
    conditions = _at("status.conditions", ())

    def read(found: Json) -> object:
        for each in conditions(found):
            if each["type"] == type_:
                return each[field]
        return None

    return read


def _age(found: Json, now_s: float | None = None) -> str:
    created = found["metadata"].get("creationTimestamp")
    return format_age((now_s or time.time()) - datetime.fromisoformat(created).timestamp()) if created else "<unknown>"


def state(workload: Json) -> str:
    """The outcome, once it has one."""
    status = workload["status"]
    return str(status.get("outcome") or status["state"])


_MESSAGES = {
    "Pending": _condition("QuotaReserved", "message"),
    "Evicting": _condition("Evicted", "message"),
    "Finished": _condition("Finished", "message"),
}


def message(workload: Json) -> str:
    """Why it waits, is being stopped, or failed."""
    read = _MESSAGES.get(workload["status"]["state"])
    return str(read(workload) or "") if read else ""


def _user(workload: Json) -> str:
    from tidegate.engine.protocol.records import user_label

    status = workload["status"]
    return user_label(status.get("user", ""), is_proven=status.get("userProven", False)) or "<none>"


def _requests(workload: Json) -> str:
    status = workload["status"]
    pod_sets = status["admission"]["podSetAssignments"] if "admission" in status else status["resourceRequests"]
    amounts = (each.get("resourceUsage") or each.get("resources") or {} for each in pod_sets)
    return " + ".join(",".join(f"{name}={amount}" for name, amount in each.items()) for each in amounts)


def _quota(queue: Json) -> str:
    reserved = {
        (flavor["name"], resource["name"]): resource["total"]
        for flavor in _at("status.flavorsReservation", ())(queue)
        for resource in flavor["resources"]
    }
    return ", ".join(
        f"{flavor['name']} {each['name']} {reserved.get((flavor['name'], each['name']), 0)}/{each['nominalQuota']}"
        for group in _at("spec.resourceGroups", ())(queue)
        for flavor in group["flavors"]
        for each in flavor["resources"]
    )


def _loans(field: str) -> Callable[[Json], str]:
    def read(queue: Json) -> str:
        loans = _at("status.loans", ())(queue)
        return ", ".join(f"{each['flavor']} {each['name']} {each[field]}" for each in loans if field in each)

    return read


NAMESPACE = Column("Namespace", _at("metadata.namespace"))
NAME = Column("Name", _at("metadata.name"))
AGE = Column("Age", _age)
_PENDING = Column("Pending Workloads", _at("status.pendingWorkloads", 0))
_ADMITTED = Column("Admitted Workloads", _at("status.admittedWorkloads", 0))
_STATUS = Column("Status", _condition("Active", "reason"), wide=True)
_VALUE = Column("Value", _at("value"))
_LOANS = Column("Borrowed", _loans("borrowed"), wide=True), Column("Lent", _loans("lent"), wide=True)

COLUMNS: dict[str, list[Column]] = {
    "ClusterQueue": [
        Column("Cohort", _at("spec.cohortName")),
        Column("Strategy", _at("spec.queueingStrategy"), wide=True),
        _PENDING,
        _ADMITTED._replace(wide=True),
        _STATUS,
        Column("Reserved/Quota", _quota, wide=True),
        *_LOANS,
    ],
    "LocalQueue": [Column("ClusterQueue", _at("spec.clusterQueue")), _PENDING, _ADMITTED, _STATUS],
    "Cohort": [
        Column("Parent", _at("spec.parentName")),
        *_LOANS,
        Column("Own Lent", _loans("lentOfItsOwn"), wide=True),
    ],
    "Node": [
        Column("Status", nodes.status),
        Column("CPU", nodes.used("cpu")),
        Column("Memory", nodes.used("memory")),
        Column("GPU", nodes.used("gpu")),
        Column("Users", nodes.users),
        Column("Workloads", nodes.workloads),
        Column("Pods", nodes.used("pods"), wide=True),
        Column("Part of", nodes.places, wide=True),
        Column("Taints", nodes.taints, wide=True),
    ],
    "Topology": [
        Column("Flavors", nodes.flavors),
        Column("Nodes", nodes.node_counts),
        Column("Free", nodes.free),
        Column("Most free in one", nodes.most_free),
        Column("Levels", nodes.levels, wide=True),
    ],
    "WorkloadPriorityClass": [_VALUE],
    "PriorityClass": [_VALUE],
    "Workload": [
        Column("Queue", _at("spec.queueName")),
        Column("Reserved in", _at("status.admission.clusterQueue")),
        Column("Admitted", _condition("Admitted")),
        Column("Finished", _condition("Finished")),
        AGE,
        Column("State", state, wide=True),
        Column("User", _user, wide=True),
        Column("Priority", _at("spec.priority"), wide=True),
        Column("Requests", _requests, wide=True),
        Column("Message", message, wide=True),
    ],
}


def columns_of(kind: str, *, wide: bool, with_namespace: bool, at_ms: int | None = None) -> list[Column]:
    chosen = [column for column in COLUMNS.get(kind, []) if wide or not column.wide]
    if at_ms:
        chosen = [AGE._replace(read=partial(_age, now_s=at_ms / 1000)) if each is AGE else each for each in chosen]
    return [NAMESPACE, NAME, *chosen] if with_namespace else [NAME, *chosen]
