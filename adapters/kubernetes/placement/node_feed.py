"""Keeps the engine's Nodes, and the load of unplaced pods on each, the same as the cluster's."""

from collections.abc import Iterator, Mapping

import msgspec

from tidegate.adapters.kubernetes.kube.resources import NODES
from tidegate.adapters.kubernetes.placement.inventory import Inventory
from tidegate.engine.model.basics.quantity import CEILING, format_amount
from tidegate.engine.protocol.commands import AnyCommand, Delete, ManifestCommand, Occupy
from tidegate.engine.protocol.records import NodeRecord


class NodeFeed:
    """Without an inventory the cluster has no nodes to offer. Those that came from elsewhere are left alone."""

    def __init__(self, inventory: Inventory | None, known: Mapping[str, NodeRecord]) -> None:
        self._inventory = inventory
        self._told = {name: record for name, record in known.items() if record.node.metadata.uid}
        self._changed = dict.fromkeys([*self._told, *(inventory.nodes if inventory else ())])
        self.is_first_load = bool(self._changed) and not self._told

    def touch(self, name: str) -> None:
        self._changed[name] = None

    def commands(self) -> list[tuple[str, AnyCommand]]:
        """For what has changed since the last call."""
        names, self._changed = self._changed, {}
        return [(f"{NODES.kind}/{name}", command) for name in names for command in self._commands_for(name)]

    def _commands_for(self, name: str) -> Iterator[AnyCommand]:
        inventory, told = self._inventory, self._told.pop(name, None)
        if inventory is None or (node := inventory.nodes.get(name)) is None:
            if told:
                yield Delete(kind=NODES.kind, name=name, uid=told.node.metadata.uid)
            return
        node = inventory.devices.added_to(node)
        if told is None or told.node != node:
            yield ManifestCommand("apply", {**msgspec.to_builtins(node), "kind": NODES.kind})
        # A pod that names its node is bound whatever it requests, and must not make the engine refuse the sum.
        load = {each: amount for each, amount in inventory.unplaced(name).items() if each in node.status.allocatable}
        unplaced = {each: format_amount(each, min(amount, CEILING)) for each, amount in load.items()}
        if unplaced != (told.unplaced if told else {}):
            yield Occupy(node=name, requests={**unplaced})
        self._told[name] = NodeRecord(node, unplaced)
