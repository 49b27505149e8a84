"""Nodes, and the Topologies that arrange them into blocks, racks and hosts."""

from typing import Annotated, ClassVar

from msgspec import Meta

from tidegate.engine.model.basics.base import Lenient, Strict, filled
from tidegate.engine.model.basics.errors import InvalidError, check_distinct
from tidegate.engine.model.basics.labels import HOSTNAME
from tidegate.engine.model.basics.meta import Object, ObjectMeta
from tidegate.engine.model.basics.names import check_label_key, check_label_value
from tidegate.engine.model.basics.quantity import Quantity, check_resources
from tidegate.engine.model.objects.pods import Taint
from tidegate.engine.model.objects.queues import KueueObject

MAX_LEVELS = 16
MAX_NODES = 100_000
MAX_NODE_LABELS = 1000
MAX_NODE_RESOURCES = 256


class TopologyLevel(Strict, frozen=True, kw_only=True):
    node_label: Annotated[str, Meta(min_length=1, max_length=316)]


class TopologySpec(Strict, frozen=True, kw_only=True):
    levels: Annotated[tuple[TopologyLevel, ...], Meta(max_length=MAX_LEVELS, extra={"required": True})] = ()


class Topology(KueueObject, frozen=True, kw_only=True):
    """The node labels that say how close two nodes are, from the widest level to the narrowest."""

    kind: ClassVar[str] = "Topology"
    spec: TopologySpec = filled(TopologySpec())

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(level.node_label for level in self.spec.levels)

    def validate(self) -> None:
        levels = self.levels
        if not levels:
            raise InvalidError("spec.levels", "at least one is required")
        check_distinct(levels, "spec.levels[{}].nodeLabel")
        for index, label in enumerate(levels):
            check_label_key(label, f"spec.levels[{index}].nodeLabel")
            if label == HOSTNAME and index < len(levels) - 1:
                raise InvalidError(f"spec.levels[{index}].nodeLabel", f"{HOSTNAME} can only be the last level")


class NodeSpec(Lenient, frozen=True, kw_only=True):
    unschedulable: bool = False
    taints: Annotated[tuple[Taint, ...], Meta(max_length=256)] = ()


class NodeCondition(Lenient, frozen=True, kw_only=True):
    type: str
    status: str


class NodeStatus(Lenient, frozen=True, kw_only=True):
    allocatable: Annotated[dict[str, Quantity], Meta(max_length=MAX_NODE_RESOURCES)] = {}
    conditions: tuple[NodeCondition, ...] = ()


class Node(Object, frozen=True, kw_only=True):
    kind: ClassVar[str] = "Node"
    api_version: str = filled("v1")
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()

    @property
    def host(self) -> str:
        """How an assignment names it. This is usually its name, but need not be."""
        return self.metadata.labels.get(HOSTNAME, "")

    @property
    def is_ready(self) -> bool:
        return any(each.type == "Ready" and each.status == "True" for each in self.status.conditions)

    @property
    def takes_pods(self) -> bool:
        return self.is_ready and not self.spec.unschedulable

    def validate(self) -> None:
        if not self.status.allocatable:
            raise InvalidError("status.allocatable", "required: it says what the node holds, such as cpu and pods")
        check_resources(self.status.allocatable, "status.allocatable")
        if len(self.metadata.labels) > MAX_NODE_LABELS:
            raise InvalidError("metadata.labels", f"a Node may have at most {MAX_NODE_LABELS}")
        for index, taint in enumerate(self.spec.taints):
            check_label_key(taint.key, f"spec.taints[{index}].key")
            check_label_value(taint.value, f"spec.taints[{index}].value")

    def essentials(self) -> "Node":
        """Only what placement reads, so that a heartbeat changes nothing."""
        given = self.metadata
        taints = (Taint(key=each.key, value=each.value, effect=each.effect) for each in self.spec.taints)
        ready = tuple(each for each in self.status.conditions if each.type == "Ready")
        return Node(
            metadata=ObjectMeta(
                name=given.name, uid=given.uid, labels=given.labels, creation_timestamp=given.creation_timestamp
            ),
            spec=NodeSpec(
                unschedulable=self.spec.unschedulable,
                taints=tuple(each for each in taints if each.effect != "PreferNoSchedule"),
            ),
            status=NodeStatus(allocatable=self.status.allocatable, conditions=ready[:1]),
        )
