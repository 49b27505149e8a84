"""Workers' machines as Nodes. A worker owns its Node's labels, amounts and readiness, and `drain` owns its taints."""

from msgspec.structs import replace

from tidegate.engine.model.basics.labels import HOSTNAME, NODE_POOL
from tidegate.engine.model.basics.meta import ObjectMeta
from tidegate.engine.model.basics.names import check_label_value, check_labels, check_subdomain
from tidegate.engine.model.objects.nodes import Node, NodeCondition, NodeSpec, NodeStatus
from tidegate.engine.model.objects.pods import Taint
from tidegate.engine.protocol.commands import Drain, ReportMachine

GPU = "nvidia.com/gpu"
MACHINE_LOST = "MachineLost"
"""The cause of an eviction, and the reason for a failure after too many of them."""
MAX_MACHINE_LOSSES = 5

CORDONED = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
DRAINED = Taint(key="tidegate/drained", effect="NoExecute")

_READY = {"Serving": "True", "Leaving": "True", "Stopped": "False", "Lost": "Unknown"}


def is_machine(node: Node) -> bool:
    return NODE_POOL in node.metadata.labels and not node.metadata.uid


def is_lost(node: Node) -> bool:
    return any(each.status == _READY["Lost"] for each in node.status.conditions)


def check_machine(report: ReportMachine) -> None:
    check_subdomain(report.name, "name")
    check_label_value(report.name, "name")
    check_label_value(report.pool, "pool")
    check_labels(report.labels, "labels")
    machine_node(report, None).validate()


def machine_node(report: ReportMachine, old: Node | None) -> Node:
    taints = old.spec.taints if old else ()
    is_held = CORDONED in taints or DRAINED in taints
    return Node(
        metadata=ObjectMeta(name=report.name, labels=report.labels | {HOSTNAME: report.name, NODE_POOL: report.pool}),
        spec=NodeSpec(unschedulable=is_held or report.state == "Leaving", taints=taints),
        status=NodeStatus(
            allocatable=report.allocatable, conditions=(NodeCondition(type="Ready", status=_READY[report.state]),)
        ),
    )


def drained_node(node: Node, command: Drain) -> Node:
    added = {"None": (), "Hold": (CORDONED,), "HoldAndDrain": (DRAINED,)}[command.policy]
    others = tuple(taint for taint in node.spec.taints if taint not in (CORDONED, DRAINED))
    return replace(node, spec=NodeSpec(unschedulable=bool(added), taints=others + added))
