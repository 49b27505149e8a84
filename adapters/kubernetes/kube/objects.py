"""Reads what objects of every kind have: conditions, a controller, and times."""

import time
from datetime import datetime

from tidegate.adapters.kubernetes.kube.resources import Json, dig


def true_condition(obj: Json | None, *types: str) -> Json | None:
    """The first of the object's conditions that is true and of one of these types."""
    conditions = dig(obj, "status", "conditions", default=())
    return next((each for each in conditions if each.get("type") in types and each.get("status") == "True"), None)


def controller_of(obj: Json | None) -> Json | None:
    return next((each for each in dig(obj, "metadata", "ownerReferences", default=()) if each.get("controller")), None)


def time_ms(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp() * 1000)


def deletion_ms(obj: Json) -> int | None:
    """When its deletion was asked for. A Pod's `deletionTimestamp` is the end of its grace period."""
    metadata = obj["metadata"]
    if "deletionTimestamp" not in metadata:
        return None
    return time_ms(metadata["deletionTimestamp"]) - 1000 * int(metadata.get("deletionGracePeriodSeconds", 0))


def now_ms() -> int:
    return time.time_ns() // 10**6
