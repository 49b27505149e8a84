"""Whether the devices that a pod has really got are within what its admission was charged.

A template can be deleted and made again with other requests, so the charge alone does not bind the claims made later.
"""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction

from tidegate.adapters.kubernetes.devices.allocations import Allocation
from tidegate.adapters.kubernetes.devices.catalog import Catalog
from tidegate.adapters.kubernetes.devices.slices import DeviceId
from tidegate.engine.model.basics.quantity import amount_of, format_amount, to_amount
from tidegate.engine.protocol.records import DeviceCharge, Workload

Allowance = dict[str, int]
"""The amounts that one pod may hold."""


class Usage:
    def __init__(self, catalog: Catalog, *, ignores_undeclared: bool) -> None:
        self._catalog = catalog
        self._ignores_undeclared = ignores_undeclared
        self._counters: dict[tuple[str, DeviceId], Fraction] = {}
        """What a device counts as under a mapping with counters."""

    async def read_counters(self) -> bool:
        """True if they have changed."""
        published = self._catalog.published
        sources = [(mapping.name, source) for mapping in self._catalog.mappings for source in mapping.counters]
        selections = await self._catalog.select((source.expression for _, source in sources), published)
        counters: dict[tuple[str, DeviceId], Fraction] = {}
        for name, source in sources:
            for amount, consumers in published.consuming(source.driver, source.name).items():
                for device in published.members(consumers & selections[source.expression].passed):
                    counters[name, device.id] = counters.get((name, device.id), 0) + amount
        before, self._counters = self._counters, counters
        return before != counters

    def allowance(self, record: Workload, pod_set: str) -> Allowance | None:
        """None if it was admitted under other rules: by Kueue without counting devices, or under other mappings."""
        assigned = next((x for x in (record.admission.pod_sets if record.admission else ()) if x.name == pod_set), None)
        asked = next((each for each in record.pod_sets if each.name == pod_set), None)
        if assigned is None or asked is None or not assigned.count:
            return None
        charge = asked.devices or DeviceCharge()
        names = {*(each.name for each in self._catalog.mappings), *self._catalog.classes.by_resource}
        was_charged = not names.isdisjoint(assigned.usage)
        if not names.issuperset(charge.requests) or (charge.problem and not was_charged):
            return None
        # After an adoption the charge is that of today's templates, so it counts only where the admission is silent.
        unlisted = charge.requests if self._ignores_undeclared or not was_charged else {}
        held = {name: amount_of(name, total) // assigned.count for name, total in assigned.usage.items()}
        return {name: amount_of(name, each) for name, each in unlisted.items()} | held

    def excess(self, allocations: Iterable[Allocation], allowance: Allowance) -> str:
        """In words, or empty if there is none."""
        classes = self._catalog.classes
        used: defaultdict[str, Fraction] = defaultdict(Fraction)
        for device, device_class in (each for allocation in allocations for each in allocation.devices):
            # Extended resources are charged under their own names if the class had no mapping, or did not serve them.
            own = [name for name in classes.resources_of(device_class) if allowance.get(name, 0) > used[name]]
            mappings = classes.mappings.get(device_class, [])
            if own and not any(each.name in allowance for each in mappings):
                used[own[0]] += 1
                continue
            if not mappings:
                return f"a device of the class {device_class}, for which it has no quota"
            for each in mappings:
                used[each.name] += self._counters.get((each.name, device), 0) if each.sources else 1
        for name, value in used.items():
            if (amount := to_amount(name, value)) > (allowed := allowance.get(name, 0)):
                return f"{format_amount(name, amount)} of {name}, and has quota for {format_amount(name, allowed)}"
        return ""
