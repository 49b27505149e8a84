"""What one pod asks for, counted as Kubernetes will count it once the pod exists."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from tidegate.engine.model.basics.quantity import Quantity, parse_quantity
from tidegate.engine.model.config.configuration import Resources
from tidegate.engine.model.objects.cluster import LimitRange, LimitRangeItem
from tidegate.engine.model.objects.pods import PodSpec, ResourceRequirements

Requests = dict[str, Fraction]
_ZERO = Fraction(0)
_OVERCOMMITTED = "cpu", "memory"


def pod_requests(
    pod: PodSpec, limit_ranges: Sequence[LimitRange] = (), runtime_overhead: Mapping[str, Quantity] | None = None
) -> Requests:
    """The most that the pod holds at any one time, in natural units and not yet rounded."""
    total = _container_requests(pod, _items(limit_ranges, "Container"))
    if pod.resources is not None:
        # A pod's limit stands in for its request only where no container asks for the resource. Kubernetes settles
        # that before any LimitRange applies.
        asked = _container_requests(pod, ()) if pod.resources.limits else {}
        implied = {name: asked[name] for name in _OVERCOMMITTED if name in asked and name not in pod.resources.requests}
        for name, quantity in _with_defaults(pod.resources, _items(limit_ranges, "Pod")).requests.items():
            if name in _OVERCOMMITTED or name.startswith("hugepages-"):
                total[name] = implied.get(name, parse_quantity(quantity))
    _add(total, _parsed(pod.overhead or runtime_overhead or {}))
    return total


def is_no_larger(pod: PodSpec, other: PodSpec) -> bool:
    """In every resource, and in its claims of devices."""
    if Counter(pod.claim_sources) - Counter(other.claim_sources):
        return False
    allowed = pod_requests(other)
    return all(amount <= allowed.get(name, 0) for name, amount in pod_requests(pod).items())


def _container_requests(pod: PodSpec, items: Sequence[LimitRangeItem]) -> Requests:
    total: Requests = {}
    init_peak: Requests = {}
    for container in pod.init_containers:
        own = _parsed(_with_defaults(container.resources, items).requests)
        if container.restart_policy == "Always":  # a sidecar runs beside everything that starts after it
            _add(total, own)
        else:
            # What only the sidecars ask for stays in the total, so it sets no peak.
            _raise_to(init_peak, {name: amount + total.get(name, 0) for name, amount in own.items()})
    for container in pod.containers:
        _add(total, _parsed(_with_defaults(container.resources, items).requests))
    _raise_to(total, init_peak)
    return total


def adjust_requests(requests: Mapping[str, Fraction], resources: Resources) -> Requests:
    """Drop the resources that the configuration excludes, then apply its transformations in one pass."""
    given = {
        name: value for name, value in requests.items() if not name.startswith(resources.exclude_resource_prefixes)
    }
    adjusted = dict(given)
    generated: Requests = {}
    for rule in resources.transformations:
        if rule.input in given:
            scale = given[rule.input] * given.get(rule.multiply_by, 1)
            _add(generated, {name: scale * parse_quantity(factor) for name, factor in rule.outputs.items()})
            if rule.strategy == "Replace":
                del adjusted[rule.input]
    _add(adjusted, {name: max(value, _ZERO) for name, value in generated.items()})
    return adjusted


def plus(requests: Requests, more: Mapping[str, Quantity]) -> Requests:
    total = dict(requests)
    _add(total, _parsed(more))
    return total


def at_least(requests: Requests, floor: Mapping[str, Quantity]) -> Requests:
    total = dict(requests)
    _raise_to(total, _parsed(floor))
    return total


def without(requests: Requests, names: Sequence[str]) -> Requests:
    return {name: value for name, value in requests.items() if name not in names}


def limit_violation(pod: PodSpec, limit_ranges: Sequence[LimitRange] = ()) -> str | None:
    """Why the API server would refuse this pod, if it would: quota given to it would be held for nothing."""
    return next(_violations(pod, limit_ranges), None)


def _violations(pod: PodSpec, limit_ranges: Sequence[LimitRange]) -> Iterator[str]:
    container_items, pod_items = _items(limit_ranges, "Container"), _items(limit_ranges, "Pod")
    for group, containers in (("initContainers", pod.init_containers), ("containers", pod.containers)):
        for index, container in enumerate(containers):
            if container_items or container.resources.limits:
                resources = _with_defaults(container.resources, container_items)
                yield from _over_own_limit(resources, f"{group}[{index}]")
                yield from _out_of_range(_parsed(resources.requests), container_items, f"{group}[{index}] requests")
                yield from _out_of_range(_parsed(resources.limits), container_items, f"{group}[{index}] is limited to")
    if pod.resources is not None:
        yield from _over_own_limit(_with_defaults(pod.resources, pod_items), "the pod")
    if pod_items:
        yield from _out_of_range(pod_requests(pod, limit_ranges), pod_items, "the pod requests")


def _over_own_limit(resources: ResourceRequirements, who: str) -> Iterator[str]:
    for name, limit in resources.limits.items():
        if parse_quantity(request := resources.requests[name]) > parse_quantity(limit):
            yield f"{who} requests {request} of {name}, which exceeds its limit of {limit}"


def _out_of_range(values: Requests, items: Sequence[LimitRangeItem], who: str) -> Iterator[str]:
    for item in items:
        for name, value in values.items():
            if name in item.max and value > parse_quantity(item.max[name]):
                yield f"{who} more {name} than the LimitRange maximum of {item.max[name]}"
            if name in item.min and value < parse_quantity(item.min[name]):
                yield f"{who} less {name} than the LimitRange minimum of {item.min[name]}"


def _items(limit_ranges: Sequence[LimitRange], type: str) -> list[LimitRangeItem]:
    return [item for limit_range in limit_ranges for item in limit_range.spec.limits if item.type == type]


def _with_defaults(own: ResourceRequirements, items: Sequence[LimitRangeItem]) -> ResourceRequirements:
    """A missing request is first the container's own limit, and only then a LimitRange's default, as in a real pod."""
    if not items and not own.limits:
        return own
    requests, limits = own.limits | own.requests, own.limits
    for item in items:
        default_limits, default_requests = item.default, item.default_request
        if item.type == "Container":  # the API server fills these in, but a LimitRange may not have come through it
            default_limits = item.max | default_limits
            default_requests = item.min | default_limits | default_requests
        requests, limits = default_requests | requests, default_limits | limits
    return ResourceRequirements(requests=limits | requests, limits=limits)


def _parsed(quantities: Mapping[str, Quantity]) -> Requests:
    return {name: parse_quantity(quantity) for name, quantity in quantities.items()}


def _add(total: Requests, more: Requests) -> None:
    for name, value in more.items():
        total[name] = total[name] + value if name in total else value


def _raise_to(total: Requests, floor: Requests) -> None:
    for name, value in floor.items():
        total[name] = max(total.get(name, value), value)
