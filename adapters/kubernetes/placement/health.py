"""The hosts that have failed a workload in a way that only its pods can show. The engine sees a deleted one itself."""

from collections.abc import Mapping, Sequence

from tidegate.adapters.kubernetes.placement.pods import Member
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.model.objects.pods import Toleration
from tidegate.engine.protocol.records import Workload

_CORDON_TAINT = "node.kubernetes.io/unschedulable"


def failed_hosts(record: Workload, pods: Sequence[Member], hosts: Mapping[str, Node]) -> list[str]:
    """Those that are unready or tainted, and where none of its pods is live, unless the engine knows."""
    in_use = {pod.node for pod in pods if not pod.deleting}
    failed: dict[str, None] = {}
    for assigned in record.admission.pod_sets if record.admission else ():
        lasting = [each for each in _tolerations(record, assigned.name) if each.toleration_seconds is None]
        lasting += (each for each in assigned.tolerations if each.toleration_seconds is None)
        for node in filter(None, map(hosts.get, assigned.hosts)):
            if node.metadata.name not in in_use and not _can_host(node, lasting):
                failed[node.host] = None
    return [host for host in failed if host not in record.unhealthy_nodes]


def _tolerations(record: Workload, pod_set: str) -> list[Toleration]:
    own = [each.pod.tolerations for each in record.pod_sets if each.name == pod_set and each.pod]
    added = [each.tolerations for check in record.checks for each in check.pod_set_updates if each.name == pod_set]
    return [toleration for tolerations in own + added for toleration in tolerations]


def _can_host(node: Node, tolerations: Sequence[Toleration]) -> bool:
    taints = (taint for taint in node.spec.taints if taint.key != _CORDON_TAINT)
    return node.is_ready and all(any(each.tolerates(taint) for each in tolerations) for taint in taints)
