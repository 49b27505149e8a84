"""Whether the devices that a pod has really got are within what its admission was charged.

A template can be deleted and made again with other requests, so the charge alone does not bind the claims made later.
"""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from tidegate.adapters.kubernetes.devices.allocations import Allocation
from tidegate.adapters.kubernetes.devices.catalog import Catalog
from tidegate.adapters.kubernetes.devices.classes import implicit_name, measure_of
from tidegate.adapters.kubernetes.devices.slices import DeviceId, Published
from tidegate.engine.model.basics.quantity import amount_of, format_amount, to_amount
from tidegate.engine.protocol.records import DeviceCharge, Workload


class Allowance(NamedTuple):
    amounts: dict[str, int]
    """What one pod may hold."""
    charge: DeviceCharge


class Usage:
    def __init__(self, catalog: Catalog, *, ignores_undeclared: bool) -> None:
        self._catalog = catalog
        self._ignores_undeclared = ignores_undeclared
        self.counters: dict[tuple[str, DeviceId], Fraction] = {}
        """What a device counts as under a mapping with counters."""
        self._read_from: Published | None = None

    async def read_counters(self) -> None:
        if (published := self._catalog.published) is self._read_from:
            return
        sources = [(mapping.name, source) for mapping in self._catalog.mappings for source in mapping.counters]
        selections = await self._catalog.select((source.expression for _, source in sources), published)
        counters: dict[tuple[str, DeviceId], Fraction] = {}
        for name, source in sources:
            for amount, consumers in published.consuming(source.driver, source.name).items():
                for device in published.members(consumers & selections[source.expression].passed):
                    counters[name, device.id] = counters.get((name, device.id), 0) + amount
        if self._read_from is not self._catalog.published:  # Or a later call has overtaken this one.
            self.counters, self._read_from = counters, published

    def allowance(self, record: Workload, pod_set: str) -> Allowance | None:
        """None if Kueue admitted it without counting devices, and they cannot be counted."""
        assigned = next((x for x in (record.admission.pod_sets if record.admission else ()) if x.name == pod_set), None)
        asked = next((each for each in record.pod_sets if each.name == pod_set), None)
        if assigned is None or asked is None or not assigned.count:
            return None
        charge = asked.devices or DeviceCharge()
        names = {*(each.name for each in self._catalog.mappings), *self._catalog.classes.by_resource, *charge.requests}
        was_charged = not names.isdisjoint(assigned.usage)
        if charge.problem and not was_charged:
            return None
        # After an adoption the charge is that of today's templates, so it counts only where the admission is silent.
        unlisted = charge.requests if self._ignores_undeclared or not was_charged else {}
        held = {name: amount_of(name, total) // assigned.count for name, total in assigned.usage.items()}
        return Allowance({name: amount_of(name, each) for name, each in unlisted.items()} | held, charge)

    def excess(self, allocations: Iterable[Allocation], allowance: Allowance) -> str:
        """In words, or empty if there is none."""
        classes, (amounts, charge) = self._catalog.classes, allowance
        limits = {name: amount_of(name, number) for name, number in charge.on_node.items()} | amounts
        used: defaultdict[str, Fraction] = defaultdict(Fraction)
        for device, device_class in (each for allocation in allocations for each in allocation.devices):
            # Extended resources are charged under their own names if the class had no mapping, or did not serve them.
            own = [name for name in classes.resources_of(device_class) if amounts.get(name, 0) > used[name]]
            if own and not any(each.name in amounts for each in classes.mappings.get(device_class, [])):
                used[own[0]] += 1
                continue
            if (counted := self._counted(device, device_class, charge)) is None:
                return f"a device of the class {device_class}, for which it has no quota"
            for name, value in counted.items():
                used[name] += value
        for name, value in used.items():
            if (amount := to_amount(name, value)) > (allowed := limits.get(name, 0)):
                return f"{format_amount(name, amount)} of {name}, and has quota for {format_amount(name, allowed)}"
        return ""

    def _counted(self, device: DeviceId, device_class: str, charge: DeviceCharge) -> dict[str, Fraction] | None:
        """What a device comes to, under the names of the charge if that had its class. None if nothing counts it."""
        mappings = self._catalog.classes.mappings.get(device_class, [])
        measures = {device_class: Fraction(1)}
        for each in (each for each in mappings if each.counters):
            measures[measure_of(device_class, each)] = self.counters.get((each.name, device), Fraction(0))
        names = {key: name for key, name in charge.counted_as.items() if key.partition("/")[0] == device_class}
        if not (names := names or {measure_of(device_class, each): each.name for each in mappings}):
            return None
        if counted := {name: measures[key] for key, name in names.items() if key in measures}:
            return counted
        # Its counters are in no mapping any more, so only the number of its devices can be compared.
        return {name: Fraction(1) for name in charge.on_node if name == implicit_name(device_class)}
