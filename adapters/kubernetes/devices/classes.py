"""The cluster's DeviceClasses, and the names under which their devices are counted."""

from collections.abc import Iterable, Sequence

from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.config.device_mappings import DeviceClassMapping

_IMPLICIT_PREFIX = "deviceclass.resource.kubernetes.io/"


def implicit_name(device_class: str) -> str:
    """The extended resource that Kubernetes gives every class."""
    return _IMPLICIT_PREFIX + device_class


def measure_of(device_class: str, mapping: DeviceClassMapping) -> str:
    """What the mapping counts of this class, whatever it is named."""
    return "/".join([device_class, *sorted({each.name for each in mapping.counters})])


def expressions_in(owner: Json) -> tuple[str, ...]:
    return tuple(each["cel"]["expression"] for each in dig(owner, "selectors", default=()) if "cel" in each)


class Classes:
    def __init__(self, mappings: Sequence[DeviceClassMapping], objects: Iterable[Json]) -> None:
        self.mappings: dict[str, list[DeviceClassMapping]] = {}
        """By class. There are several only if each has counters."""
        for mapping in mappings:
            for name in mapping.device_class_names:
                self.mappings.setdefault(name, []).append(mapping)
        self.selectors: dict[str, tuple[str, ...]] = {}
        self.by_resource: dict[str, str] = {}
        """The class that serves each extended resource: of several the newest, and then the first by name."""
        by_name = sorted(objects, key=lambda each: each["metadata"]["name"], reverse=True)
        for each in sorted(by_name, key=lambda each: each["metadata"]["creationTimestamp"]):
            name = each["metadata"]["name"]
            self.selectors[name] = expressions_in(each["spec"])
            self.by_resource[implicit_name(name)] = name
            if resource := each["spec"].get("extendedResourceName"):
                self.by_resource[resource] = name

    def resources_of(self, device_class: str) -> list[str]:
        return [resource for resource, name in self.by_resource.items() if name == device_class]
