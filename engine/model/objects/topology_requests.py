"""How close together a pod set wants its pods: as a field of a Workload, or as annotations on a pod template."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.base import Int32, Positive, Strict
from tidegate.engine.model.basics.errors import InvalidError, check_distinct, decode, shown
from tidegate.engine.model.basics.flags import flag, positive
from tidegate.engine.model.basics.names import check_label_key

MAX_PLACED_PODS = 100_000
"""In one pod set."""

_Level = Annotated[str, Meta(max_length=317)]


class SliceConstraint(Strict, frozen=True, kw_only=True):
    topology: Annotated[str, Meta(min_length=1, max_length=317)]
    size: Positive


_Constraints = Annotated[tuple[SliceConstraint, ...], Meta(max_length=3)]


class TopologyRequest(Strict, frozen=True, kw_only=True):
    required: _Level = ""
    preferred: _Level = ""
    unconstrained: bool | None = None
    pod_index_label: _Level = ""
    sub_group_index_label: _Level = ""
    sub_group_count: Int32 | None = None
    pod_set_group_name: Annotated[str, Meta(max_length=256)] = ""
    pod_set_slice_required_topology: _Level = ""
    pod_set_slice_size: Positive | None = None
    podset_slice_required_topology_constraints: _Constraints = ()

    @property
    def asks_for_placement(self) -> bool:
        """Every Job's Workload names an index label here, which asks for nothing."""
        return bool(self.required or self.preferred or self.unconstrained or self.layers)

    @property
    def layers(self) -> tuple[SliceConstraint, ...]:
        """Its slices, the outermost first, in whichever form they were given."""
        if self.pod_set_slice_required_topology and self.pod_set_slice_size:
            return (SliceConstraint(topology=self.pod_set_slice_required_topology, size=self.pod_set_slice_size),)
        return self.podset_slice_required_topology_constraints


_ANNOTATIONS = {
    "required": labels.REQUIRED_TOPOLOGY,
    "preferred": labels.PREFERRED_TOPOLOGY,
    "unconstrained": labels.UNCONSTRAINED_TOPOLOGY,
    "podSetGroupName": labels.POD_SET_GROUP_NAME,
    "podSetSliceRequiredTopology": labels.SLICE_TOPOLOGY,
    "podSetSliceSize": labels.SLICE_SIZE,
    "podsetSliceRequiredTopologyConstraints": labels.SLICE_CONSTRAINTS,
}
_ATTRIBUTES = dict(zip(TopologyRequest.__struct_encode_fields__, TopologyRequest.__struct_fields__, strict=True))


class Asking(NamedTuple):
    """A pod set, as far as its request goes. The last two say where its parts are, for errors."""

    pods: int
    request: TopologyRequest | None
    annotations: Mapping[str, str]
    template_field: str
    request_field: str = ""


def topology_requests(pod_sets: Sequence[Asking]) -> list[TopologyRequest | None]:
    """Each pod set's request, checked. The annotations count unless the request asks for placement by itself."""
    found = [_checked(each) for each in pod_sets]
    groups: dict[str, list[int]] = {}
    for index, (request, _) in enumerate(found):
        if request and request.pod_set_group_name:
            groups.setdefault(request.pod_set_group_name, []).append(index)
    for name, members in groups.items():
        field = found[members[-1]][1]("podSetGroupName")
        if len(members) != 2:
            raise InvalidError(field, f"group {shown(name)} has {len(members)} pod set(s), and needs exactly 2")
        if all(pod_sets[index].pods != 1 for index in members):
            raise InvalidError(field, f"group {shown(name)} needs a leader: a pod set with a count of 1")
        if len({(each.required, each.preferred) for index in members if (each := found[index][0])}) > 1:
            raise InvalidError(field, f"both pod sets of group {shown(name)} must ask for the same level")
    return [request for request, _ in found]


def _checked(pod_set: Asking) -> tuple[TopologyRequest | None, Callable[[str], str]]:
    request = pod_set.request
    is_annotated = not (request and request.asks_for_placement) and any(
        key in pod_set.annotations for key in _ANNOTATIONS.values()
    )

    def field(name: str) -> str:
        if is_annotated:
            return f"{pod_set.template_field}.metadata.annotations[{_ANNOTATIONS[name]}]"
        return f"{pod_set.request_field}.{name}"

    if is_annotated:
        request = replace(request or TopologyRequest(), **_read(pod_set.annotations, field))
    if request:
        _check_levels(request, pod_set.pods, field)
        _check_slices(request, pod_set.pods, field)
        _check_group(request, field)
    return request, field


def _read(annotations: Mapping[str, str], field: Callable[[str], str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, key in _ANNOTATIONS.items():
        if (text := annotations.get(key)) is None:
            continue
        value: object = text
        if key == labels.UNCONSTRAINED_TOPOLOGY:
            value = flag(text, field(name))
        elif key == labels.SLICE_SIZE:
            value = positive(text, field(name))
        elif key == labels.SLICE_CONSTRAINTS:
            value = _constraints(text, field(name))
        elif not 0 < len(text) <= 256:
            raise InvalidError(field(name), "must have 1 to 256 characters")
        values[_ATTRIBUTES[name]] = value
    return values


def _constraints(text: str, field: str) -> tuple[SliceConstraint, ...]:
    try:
        layers = decode(text, tuple[SliceConstraint, ...])
    except InvalidError as error:
        raise error.under(field) from None
    if not 1 <= len(layers) <= 3:
        raise InvalidError(field, "must be a list of 1 to 3 objects, each with a topology and a size")
    return layers


def _check_levels(request: TopologyRequest, count: int, field: Callable[[str], str]) -> None:
    given = [name for name in ("required", "preferred", "unconstrained") if getattr(request, name)]
    if len(given) > 1:
        raise InvalidError(field(given[1]), f"cannot be given together with a topology that is {given[0]}")
    for name in ("required", "preferred", "podSetSliceRequiredTopology"):
        if level := getattr(request, _ATTRIBUTES[name]):
            check_label_key(level, field(name))
    if count > MAX_PLACED_PODS and request.asks_for_placement:
        raise InvalidError(field([*given, "podSetSliceSize"][0]), f"at most {MAX_PLACED_PODS} pods can be placed")


def _check_slices(request: TopologyRequest, count: int, field: Callable[[str], str]) -> None:
    if bool(request.pod_set_slice_required_topology) != (request.pod_set_slice_size is not None):
        raise InvalidError(field("podSetSliceSize"), "a slice needs both its size and its required topology")
    at = field("podSetSliceSize")
    if constraints := request.podset_slice_required_topology_constraints:
        where = field("podsetSliceRequiredTopologyConstraints")
        if request.pod_set_slice_required_topology:
            raise InvalidError(where, "cannot be given together with a plain slice topology and size")
        check_distinct((layer.topology for layer in constraints), where + "[{}].topology")
        for index, layer in enumerate(constraints):
            check_label_key(layer.topology, f"{where}[{index}].topology")
        for index, (outer, inner) in enumerate(pairwise(constraints), start=1):
            if outer.size % inner.size:
                raise InvalidError(f"{where}[{index}].size", f"{inner.size} does not divide {outer.size}")
        at = f"{where}[0].size"
    if request.layers and count % (size := request.layers[0].size):
        raise InvalidError(at, f"{size} does not divide the count of {count} pods")


def _check_group(request: TopologyRequest, field: Callable[[str], str]) -> None:
    if name := request.pod_set_group_name:
        if re.fullmatch(r"[0-9]+", name):
            raise InvalidError(field("podSetGroupName"), "must not be a number")
        if request.layers:
            raise InvalidError(field("podSetGroupName"), "cannot be given together with slices")
        if not (request.required or request.preferred):
            raise InvalidError(field("podSetGroupName"), "needs a required or preferred topology")
