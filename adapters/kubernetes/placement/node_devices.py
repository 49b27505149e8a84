"""The devices of dynamic resource allocation as resources of nodes, which Kubernetes does not list among a Node's own.

They are counted by class, so placement knows how many a node has free, but not which pass a claim's selectors.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from tidegate.adapters.kubernetes.devices.allocations import Allocation
from tidegate.adapters.kubernetes.devices.component import Devices
from tidegate.adapters.kubernetes.devices.slices import DeviceId
from tidegate.engine.model.basics.names import is_label_key
from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.model.objects.nodes import Node


class NodeDevices:
    def __init__(self, devices: Devices) -> None:
        self.counted = asyncio.Event()
        self._catalog = devices.catalog
        self._allocations = devices.allocations
        self._counts: dict[str, Counter[str]] = {}
        """By node. Those that several nodes can reach are under the empty name, and count for every node."""
        self._local: dict[DeviceId, tuple[str, list[str]]] = {}
        """A device's node, and the resources that it is one of."""
        self._by_node: dict[str, list[Allocation]] | None = None

    async def run(self, nodes_changed: Callable[[Iterable[str] | None], None]) -> None:
        """`nodes_changed` gets their names, or None for all."""

        def on_allocation(allocation: Allocation) -> None:
            self._by_node = None
            nodes_changed(self._nodes_of(allocation))

        self._allocations.handlers.append(on_allocation)
        try:
            async for _ in self._catalog.changes():
                before = self._counts, self._local
                await self._count()
                self.counted.set()
                if before != (self._counts, self._local):
                    nodes_changed(None)
        finally:
            self._allocations.handlers.remove(on_allocation)

    async def _count(self) -> None:
        classes, published = self._catalog.classes, self._catalog.published
        selections = await self._catalog.select({x for each in classes.selectors.values() for x in each}, published)
        self._counts, self._local, self._by_node = {}, {}, None
        for name, expressions in classes.selectors.items():
            members, resources = published.everything, list(filter(is_label_key, classes.resources_of(name)))
            for expression in expressions:
                members &= selections[expression].passed
            for device in published.members(members):
                self._counts.setdefault(device.node, Counter()).update(resources)
                if device.node:
                    self._local.setdefault(device.id, (device.node, []))[1].extend(resources)

    def added_to(self, node: Node) -> Node:
        """An extended resource that a device plugin serves on this node stays as it is."""
        counts = self._counts.get(node.metadata.name, Counter()) + self._counts.get("", Counter())
        own = node.status.allocatable
        added = {name: str(count) for name, count in counts.items() if not amount_of(name, own.get(name, 0))}
        return replace(node, status=replace(node.status, allocatable=own | added)) if added else node

    def held_by(self, pod_uid: str) -> Counter[str]:
        return Counter(name for each in self._allocations.of_pod(pod_uid) for _, name in self._resources(each))

    def held_on(self, node: str, is_counted: Callable[[str], bool]) -> Counter[str]:
        """But for the devices of the pods whose keys `is_counted` accepts."""
        if self._by_node is None:
            self._by_node = {}
            for allocation in self._allocations.by_claim.values():
                for name in self._nodes_of(allocation):
                    self._by_node.setdefault(name, []).append(allocation)
        others = (each for each in self._by_node.get(node, ()) if not any(map(is_counted, each.pods.values())))
        return Counter(name for each in others for place, name in self._resources(each) if place == node)

    def _nodes_of(self, allocation: Allocation) -> set[str]:
        return {node for node, _ in self._resources(allocation)}

    def _resources(self, allocation: Allocation) -> Iterator[tuple[str, str]]:
        for node, resources in (self._local[device] for device, _ in allocation.devices if device in self._local):
            yield from ((node, name) for name in resources)
