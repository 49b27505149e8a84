"""Turns one submission and a list of indexes into the members of an array."""

import re
import uuid
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.basics.names import check_labels
from tidegate.engine.protocol.arrays import (
    ARRAY_INDEX_VARIABLE,
    ARRAY_LABEL,
    MAX_ARRAY_INDEX,
    MAX_ARRAY_SIZE,
    member_name,
)
from tidegate.engine.protocol.commands import ArrayMember, Submit
from tidegate.engine.protocol.executors import EXECUTORS


class ArrayRequest(NamedTuple):
    indexes: Iterable[int]
    max_running: int | None = None


def array_members(submit: Submit, request: ArrayRequest) -> list[Submit]:
    """One workload for each index, named `NAME-INDEX`. The submission's uid becomes the array's."""
    check_labels({ARRAY_LABEL: submit.name}, "name")
    indexes, max_running = request
    if max_running is not None and not (type(max_running) is int and max_running >= 1):
        raise InvalidError("max_running", "must be a whole number, 1 or more")
    limit = min(max_running or 0, MAX_ARRAY_SIZE)
    ordered = sorted(set(islice(indexes, MAX_ARRAY_SIZE + 1)))
    if not 0 < len(ordered) <= MAX_ARRAY_SIZE:
        raise InvalidError("indexes", f"an array has from 1 to {MAX_ARRAY_SIZE} members")
    if not all(type(index) is int and 0 <= index <= MAX_ARRAY_INDEX for index in ordered):
        raise InvalidError("indexes", f"must be whole numbers from 0 to {MAX_ARRAY_INDEX}")
    runs_pods = EXECUTORS[submit.executor].runs_pods
    return [
        replace(
            submit,
            name=member_name(submit.name, index),
            uid=str(uuid.uuid4()),
            array=ArrayMember(name=submit.name, uid=submit.uid, size=len(ordered), index=index, max_running=limit),
            payload=_with_index(submit.payload or {}, index) if runs_pods else submit.payload,
        )
        for index in ordered
    ]


def parse_array(text: str) -> ArrayRequest:
    """`0-999`, `1,5,9` or `0-99:10`, and then `%8` to run at most 8 at a time."""
    indexes, has_limit, limit = text.partition("%")
    if has_limit and not re.fullmatch(r"0*[1-9][0-9]{0,8}", limit.strip()):
        raise InvalidError("", f"{shown(limit)} after % is not how many may run at a time, as in 0-999%8")
    return ArrayRequest(_parse_indexes(indexes), int(limit) if has_limit else None)


def _parse_indexes(text: str) -> list[int]:
    indexes: set[int] = set()
    for part in text.split(","):
        found = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?", part.strip())
        span = range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)) if found else range(0)
        if not span:
            raise InvalidError("", f"{shown(part)} is not an index or a rising range, as in 7, 0-999 or 0-99:10")
        if len(indexes) + len(span) > MAX_ARRAY_SIZE:
            raise InvalidError("", f"an array has at most {MAX_ARRAY_SIZE} members")
        indexes.update(span)
    return sorted(indexes)


def _with_index(job: dict[str, Any], index: int) -> dict[str, Any]:
    copy = msgspec.json.decode(msgspec.json.encode(job), type=dict[str, Any])
    pod = copy["spec"]["template"]["spec"]
    for container in (*pod["containers"], *(pod.get("initContainers") or ())):
        container["env"] = [{"name": ARRAY_INDEX_VARIABLE, "value": str(index)}, *(container.get("env") or ())]
    return copy
