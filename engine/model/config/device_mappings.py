"""`resources.deviceClassMappings`: the names under which devices of dynamic resource allocation count against quota."""

from collections.abc import Sequence
from typing import Any, Literal

from tidegate.engine.model.basics.errors import InvalidError, check_distinct, convert, shown
from tidegate.engine.model.basics.names import check_label, check_label_key, check_resource_name, check_subdomain
from tidegate.engine.model.config.settings import Section

_MAX_MAPPINGS = 16
_MAX_CLASSES = 8


class Cel(Section, frozen=True, kw_only=True):
    expression: str


class DeviceSelector(Section, frozen=True, kw_only=True):
    cel: Cel


class CounterSource(Section, frozen=True, kw_only=True):
    name: str
    driver: str
    device_selector: DeviceSelector

    @property
    def expression(self) -> str:
        """The Kubernetes adapter checks it, as only that has a CEL library at hand."""
        return self.device_selector.cel.expression


class DeviceClassMapping(Section, frozen=True, kw_only=True):
    name: str
    device_class_names: tuple[str, ...] = ()
    sources: tuple[dict[Literal["counter", "capacity"], Any], ...] = ()
    """Stored logs may hold anything here."""

    @property
    def counters(self) -> list[CounterSource]:
        return [convert(each["counter"], CounterSource) for each in self.sources if "counter" in each]

    def validate(self, field: str) -> None:
        check_resource_name(self.name, f"{field}.name")
        if self.name == "pods":
            raise InvalidError(f"{field}.name", "cannot be pods, which are counted for you")
        if not 1 <= len(self.device_class_names) <= _MAX_CLASSES:
            raise InvalidError(f"{field}.deviceClassNames", f"must have 1 to {_MAX_CLASSES} names")
        check_distinct(self.device_class_names, field + ".deviceClassNames[{}]")
        for index, name in enumerate(self.device_class_names):
            check_label_key(name, f"{field}.deviceClassNames[{index}]")
        for index, source in enumerate(self.sources):
            if len(source) != 1:
                raise InvalidError(f"{field}.sources", "each must have either counter or capacity")
            try:
                if "counter" in source:
                    counter = convert(source["counter"], CounterSource)
                    check_label(counter.name, "name")
                    check_subdomain(counter.driver, "driver")
            except InvalidError as error:
                raise error.under(f"{field}.sources[{index}].counter") from None


def check_device_mappings(mappings: Sequence[DeviceClassMapping]) -> None:
    field = "resources.deviceClassMappings"
    if len(mappings) > _MAX_MAPPINGS:
        raise InvalidError(field, f"may have at most {_MAX_MAPPINGS} entries")
    check_distinct((each.name for each in mappings), field + "[{}].name")
    for index, mapping in enumerate(mappings):
        mapping.validate(f"{field}[{index}]")
        for earlier in mappings[:index]:
            shared = [name for name in mapping.device_class_names if name in earlier.device_class_names]
            if shared and not _count_different_things(mapping, earlier):
                problem = f"{shown(shared[0])} is mapped to {earlier.name} too, which needs a different counter in each"
                raise InvalidError(f"{field}[{index}].deviceClassNames", problem)


def _count_different_things(one: DeviceClassMapping, other: DeviceClassMapping) -> bool:
    ours, theirs = ({each.name for each in mapping.counters} for mapping in (one, other))
    return bool(one.sources and other.sources) and ours.isdisjoint(theirs)
