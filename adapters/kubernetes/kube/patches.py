"""Differences between two versions of an object: to send as a patch, and to remember so that it can be undone."""

import contextlib
import re
from typing import Any

import msgspec

from tidegate.adapters.kubernetes.kube.names import EVICTED
from tidegate.adapters.kubernetes.kube.resources import Json

Changes = dict[str, Any]
"""JSON pointer to new value, or to None for a removal. No pointer ends at an index of a list."""

_EVICTION_MARK = re.compile("[0-9]+@[0-9]+")


def copy_of(obj: Json) -> Json:
    return msgspec.json.decode(msgspec.json.encode(obj), type=dict)


def changes_between(old: Json, new: Json, at: str = "") -> Changes:
    changes: Changes = {}
    for name in old | new:
        before, after = old.get(name), new.get(name)
        if before == after:
            continue
        pointer = f"{at}/{name.replace('~', '~0').replace('/', '~1')}"
        if isinstance(before, dict) and isinstance(after, dict):
            changes |= changes_between(before, after, pointer)
        elif _are_parallel_lists(before, after):
            for index, pair in enumerate(zip(old[name], new[name], strict=True)):
                changes |= changes_between(pair[0], pair[1], f"{pointer}/{index}")
        else:
            changes[pointer] = after
    return changes


def _are_parallel_lists(one: Any, other: Any) -> bool:
    are_lists = isinstance(one, list) and isinstance(other, list)
    return are_lists and len(one) == len(other) and all(isinstance(item, dict) for item in one + other)


def with_changes(obj: Json, changes: Changes) -> Json:
    """A changed copy. A change whose place has since gone is left out."""
    result = copy_of(obj)
    for pointer, value in changes.items():
        with contextlib.suppress(LookupError, TypeError, ValueError):
            parent, name = _place_of(result, pointer)
            if value is None:
                del parent[name]
            else:
                parent[name] = value
    return result


def value_at(obj: Json, pointer: str) -> Any:
    with contextlib.suppress(LookupError, TypeError, ValueError):
        parent, name = _place_of(obj, pointer)
        return parent[name]
    return None


def _place_of(obj: Any, pointer: str) -> tuple[Any, str]:
    *steps, name = (step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:] or [""])
    for step in steps:
        obj = obj[int(step) if isinstance(obj, list) else step]
    return obj, name


def guarded_patch(old: Json, new: Json) -> list[Json]:
    """A JSON patch that fails if the object's spec or labels have changed since `old`, or it has been evicted.

    Testing the resourceVersion would often fail, as a job's controller writes its status just as we start it.
    """
    eviction = _eviction_test(old)
    version = "generation" if eviction and "generation" in old["metadata"] else "resourceVersion"
    return [*_tests(old, "uid", "labels", version), *eviction, *_operations(old, new)]


def stop_patch(old: Json, new: Json) -> list[Json]:
    """It tests nothing that a tenant can change. A late copy fails all the same, if the job was evicted meanwhile."""
    return [*_tests(old, "uid"), *_eviction_test(old), *_operations(old, new)]


def _tests(obj: Json, *fields: str) -> list[Json]:
    return [{"op": "test", "path": f"/metadata/{field}", "value": obj["metadata"].get(field)} for field in fields]


def _eviction_test(obj: Json) -> list[Json]:
    """Empty for a mark that is not ours: the API server's `test` never matches some text, such as `a&b`."""
    if "annotations" not in obj["metadata"]:
        return _tests(obj, "annotations")
    mark = obj["metadata"]["annotations"].get(EVICTED)
    if mark is not None and not _EVICTION_MARK.fullmatch(mark):
        return []
    return [{"op": "test", "path": f"/metadata/annotations/{EVICTED.replace('/', '~1')}", "value": mark}]


def _operations(old: Json, new: Json) -> list[Json]:
    return [
        {"op": "remove", "path": pointer} if value is None else {"op": "add", "path": pointer, "value": value}
        for pointer, value in changes_between(old, new).items()
    ]


def child(parent: Json, *path: str) -> Json:
    """The dictionary at `path`, made if it is absent."""
    for name in path:
        if parent.get(name) is None:
            parent[name] = {}
        parent = parent[name]
    return parent
