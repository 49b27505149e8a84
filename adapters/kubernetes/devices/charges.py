"""What one claim, or one pod's extended resources, are charged. Nothing here waits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from tidegate.adapters.kubernetes.devices.classes import Classes, expressions_in, implicit_name, measure_of
from tidegate.adapters.kubernetes.devices.slices import Published, Selection
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.config.device_mappings import DeviceClassMapping
from tidegate.engine.model.requests import Requests


class UncountableError(Exception):
    """Its text says why, and what would help."""


class _TooFewError(UncountableError):
    pass


class Charge(NamedTuple):
    quota: Requests
    on_node: Requests
    """Devices by class, for placement."""
    counted_as: dict[str, str]

    @classmethod
    def combined(cls, charges: Sequence["Charge"]) -> "Charge":
        quota, on_node = [each.quota for each in charges], [each.on_node for each in charges]
        return cls(_merged(sum, quota), _merged(sum, on_node), _counted_as(charges))


class DeviceRequest(NamedTuple):
    name: str
    device_class: str
    number: int
    selectors: tuple[str, ...]


class ClaimSpec:
    """The spec of a ResourceClaim. Raises UncountableError."""

    def __init__(self, spec: Json, classes: Classes) -> None:
        self._classes = classes
        self._requests = [
            [
                self._read(each, request["name"])
                for each in request.get("firstAvailable") or [request.get("exactly", {})]
            ]
            for request in dig(spec, "devices", "requests", default=())
        ]
        """Each is a list of alternatives."""

    def _read(self, request: Json, parent: str) -> DeviceRequest:
        name = f"{parent}/{request['name']}" if "name" in request else parent
        if request.get("allocationMode") != "ExactCount":
            raise UncountableError(f"request {name} has no exact count, so its devices cannot be counted in advance")
        if request.get("adminAccess"):
            raise UncountableError(f"request {name} asks for adminAccess, which quota cannot cover")
        read = DeviceRequest(name, request["deviceClassName"], request["count"], expressions_in(request))
        if any("capacity" in source for each in self._mappings(read) for source in each.sources):
            raise UncountableError(f"DeviceClass {read.device_class} is mapped by capacity, which is not supported")
        if self._depends_on_devices(read) and read.device_class not in self._classes.selectors:
            raise UncountableError(f"DeviceClass {read.device_class} does not exist")
        return read

    def _mappings(self, request: DeviceRequest) -> list[DeviceClassMapping]:
        if request.device_class not in self._classes.mappings:
            raise UncountableError(f"DeviceClass {request.device_class} is not in resources.deviceClassMappings")
        return self._classes.mappings[request.device_class]

    def _depends_on_devices(self, request: DeviceRequest) -> bool:
        return bool(request.selectors) or any(each.sources for each in self._mappings(request))

    def expressions(self) -> set[str]:
        """The selectors whose results `charge` needs."""
        needed: set[str] = set()
        for request in filter(self._depends_on_devices, (each for either in self._requests for each in either)):
            needed.update(request.selectors, self._classes.selectors[request.device_class])
            needed.update(source.expression for each in self._mappings(request) for source in each.counters)
        return needed

    def charge(self, published: Published, selections: Mapping[str, Selection]) -> Charge:
        charges, candidates, wanted = [], 0, 0
        for alternatives in self._requests:
            possible, shortage = [], None
            for request in alternatives:
                try:
                    matching = self._matching(request, published, selections)
                except _TooFewError as error:
                    shortage = shortage or error
                    continue
                on_node = {implicit_name(request.device_class): Fraction(request.number)}
                counted_as = {measure_of(request.device_class, each): each.name for each in self._mappings(request)}
                possible.append(Charge(self._quota(request, matching, published, selections), on_node, counted_as))
                if len(alternatives) == 1 and matching:
                    candidates, wanted = candidates | matching, wanted + request.number
            if shortage and not possible:
                raise shortage
            charges.append(_whichever(possible))
        if wanted > candidates.bit_count():
            raise UncountableError(f"its requests need {wanted} different devices, and {candidates.bit_count()} match")
        return Charge.combined(charges)

    def _matching(self, request: DeviceRequest, published: Published, selections: Mapping[str, Selection]) -> int:
        """No devices if its charge does not depend on them."""
        if not self._depends_on_devices(request):
            return 0
        of_class = self._classes.selectors[request.device_class]
        matching = _narrowed(published.everything, of_class, selections, f"DeviceClass {request.device_class}")
        matching = _narrowed(matching, request.selectors, selections, f"request {request.name}")
        if (found := matching.bit_count()) < request.number:
            raise _TooFewError(
                f"request {request.name} needs {request.number} device(s), and {found} in the cluster match"
            )
        return matching

    def _quota(
        self, request: DeviceRequest, matching: int, published: Published, selections: Mapping[str, Selection]
    ) -> Requests:
        quota: Requests = {}
        for mapping in self._mappings(request):
            largest = [] if mapping.counters else [Fraction(1)]
            for source in mapping.counters:
                by_amount = published.consuming(source.driver, source.name)
                consumers = matching & sum(by_amount.values())
                counted = _narrowed(consumers, [source.expression], selections, f"the mapping {mapping.name}")
                if counted:
                    largest.append(max(amount for amount, devices in by_amount.items() if devices & counted))
            if not largest:
                counters = " or ".join(source.name for source in mapping.counters)
                raise UncountableError(f"no device that matches request {request.name} consumes the counter {counters}")
            quota[mapping.name] = request.number * sum(largest, Fraction(0))
        return quota


def extended_charge(requests: Requests, classes: Classes) -> Charge:
    """For those of a pod's requests that classes serve. Raises UncountableError."""
    charges = []
    for resource, amount in requests.items():
        mappings = classes.mappings.get(device_class := classes.by_resource[resource], [])
        if amount.denominator != 1:
            raise UncountableError(f"{resource} must be a whole number")
        if any(each.sources for each in mappings):
            raise UncountableError(f"{resource} is served by DeviceClass {device_class}, which needs a claim template")
        name = mappings[0].name if mappings else resource
        charges.append(Charge({name: amount}, {}, {device_class: name}))
    return Charge.combined(charges)


def _narrowed(devices: int, expressions: Iterable[str], selections: Mapping[str, Selection], owner: str) -> int:
    """As in kube-scheduler, a selector must not fail on any device that has passed those before it."""
    for expression in expressions:
        selection = selections[expression]
        if selection.failed & devices:
            raise UncountableError(f"a selector of {owner} fails: {selection.failure}")
        devices &= selection.passed
    return devices


def _whichever(alternatives: Sequence[Charge]) -> Charge:
    """Quota must cover whichever kube-scheduler picks, and a node must have what all of them need."""
    quota, on_node = _merged(max, [each.quota for each in alternatives]), [each.on_node for each in alternatives]
    needed = {name: amount for name, amount in _merged(min, on_node).items() if amount}
    return Charge(quota, needed, _counted_as(alternatives))


def _counted_as(charges: Sequence[Charge]) -> dict[str, str]:
    return dict(sorted(entry for each in charges for entry in each.counted_as.items()))


def _merged(merge: Callable[[list[Fraction]], Fraction | int], parts: Sequence[Requests]) -> Requests:
    names = sorted({name for each in parts for name in each})
    return {name: Fraction(merge([each.get(name, Fraction(0)) for each in parts])) for name in names}
