"""Reads an object through the description of its kind. Both the webhook and the reconciler do."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jmespath

from tidegate.adapters.kubernetes.kinds.topology import topology_annotations
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics.base import INT32_MAX
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls, shown
from tidegate.engine.model.basics.names import check_label
from tidegate.engine.model.config.job_kinds import JobKind, PodSetDescription
from tidegate.engine.model.objects.pods import PodTemplate
from tidegate.engine.model.objects.topology_requests import Asking, topology_requests
from tidegate.engine.model.objects.workloads import MAX_POD_SETS


class Part(NamedTuple):
    """One pod set. `template` is not a copy, so changing it changes the object, unless the operator supplies it."""

    name: str
    replicas: int
    pods_per_replica: int
    template: Json
    added_requests: Json
    field: str
    template_field: str

    @property
    def pod_count(self) -> int:
        return self.replicas * self.pods_per_replica


def value_of(expression: str, obj: Any) -> Any:
    """None also if a function meets a field that is absent, as most of a status is at first."""
    try:
        return _search(expression, obj, "")
    except InvalidError:
        return None


def holds(expression: str, obj: Json) -> bool:
    """A list holds if any of its items does, so `status.roles[].active` is false for `[0, 0]`."""
    value = value_of(expression, obj)
    return any(value) if isinstance(value, list) else bool(value)


def parts_of(kind: JobKind, obj: Json) -> list[Part]:
    """Raises InvalidError if the pods cannot be counted."""
    parts = [part for each in kind.pod_sets if not each.when or holds(each.when, obj) for part in _parts(each, obj)]
    if not 0 < len(parts) <= MAX_POD_SETS:
        raise InvalidError("spec", f"has {len(parts)} kinds of pod, and must have from 1 to {MAX_POD_SETS}")
    for index, part in enumerate(parts):
        if any(earlier.name == part.name for earlier in parts[:index]):
            raise InvalidError(part.field, f"the name {shown(part.name)} is taken by other pods of this job")
    return parts


def check_job(kind: JobKind, obj: Json) -> None:
    for refusal in kind.refuse:
        if holds(refusal.when, obj):
            raise InvalidError(refusal.field, refusal.message)
    parts = parts_of(kind, obj)
    for part in parts:
        try:
            convert_without_nulls(part.template, PodTemplate).validate("template")
        except InvalidError as error:
            raise error.under(part.field) from None
    topology_requests(
        [Asking(each.pod_count, None, topology_annotations(each.template), each.template_field) for each in parts]
    )


def _parts(description: PodSetDescription, obj: Json) -> Iterator[Part]:
    at = "" if description.at == "@" else description.at
    found = _search(description.at, obj, at)
    if isinstance(found, list):
        yield from (_part(description, each, f"{at}[{index}]") for index, each in enumerate(found))
    elif found is not None:
        yield _part(description, found, at)


def _part(description: PodSetDescription, item: Any, field: str) -> Part:
    name = str(_search(description.name_from, item, field) or description.name).lower()
    check_label(name, field)
    template = dig(item, *description.template.split(".")) if description.template else {"spec": {}}
    if not isinstance(dig(template, "spec"), dict):
        raise InvalidError(f"{description.template}.spec", "required").under(field)
    replicas, pods = (_count(each, item, field) for each in (description.replicas, description.pods_per_replica))
    if replicas * pods > INT32_MAX:
        raise InvalidError(field, f"has more than {INT32_MAX} pods")
    return Part(
        name, replicas, pods, template, description.added_requests, field, f"{field}.{description.template}".strip(".")
    )


def _count(expression: str, item: Any, field: str) -> int:
    value = _search(expression, item, field)
    if value is None:
        return 1
    if type(value) is not int or value < 0:
        raise InvalidError(field, f"{expression} is {shown(value)}, which is not a number of pods")
    return value


def _search(expression: str, obj: Any, field: str) -> Any:
    try:
        return jmespath.search(expression, obj) if expression else None
    except (ValueError, TypeError):
        raise InvalidError(field, f"{expression} meets a value of the wrong type") from None
