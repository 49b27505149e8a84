"""Pods that are placed together, and what they ask of the nodes."""

from collections.abc import Iterable

import msgspec

from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.model.objects.pods import NodeSelector, Taint, Tolerance, Toleration
from tidegate.engine.state.nodes.domains import Domain, NodeSet, PerPod

_TAINT_LISTS_KEPT = 64


class NodeFilter:
    """Which hosts some pods may run on."""

    __slots__ = ("_affinity", "_barred", "_selector", "_tolerance", "_tolerated", "_tolerations", "is_selective")

    def __init__(
        self, selector: dict[str, str], affinity: NodeSelector | None, tolerations: tuple[Toleration, ...]
    ) -> None:
        self._selector, self._affinity, self._tolerations = selector, affinity, tolerations
        self._tolerance: Tolerance | None = None
        self._barred: frozenset[str] = frozenset()
        self._tolerated: dict[tuple[Taint, ...], Taint | None] = {}
        self.is_selective = bool(selector or affinity)
        """Whether anything but a taint can rule a node out."""

    def bar(self, hosts: Iterable[str]) -> None:
        self._barred, self.is_selective = frozenset(hosts), True

    def objection(self, node: Node) -> str:
        """What rules the node out, as the waiting message names it, or nothing."""
        if node.spec.taints and (taint := self.untolerated(node.spec.taints)):
            return f'taint "{taint.key}{"=" * bool(taint.value)}{taint.value}:{taint.effect}"'
        labels = node.metadata.labels
        if not self._selector.items() <= labels.items():
            return "nodeSelector"
        if self._affinity and not self._affinity.terms.select(node.metadata.name, labels):
            return "affinity"
        return "unhealthy" if self._barred and node.host in self._barred else ""

    def untolerated(self, taints: tuple[Taint, ...]) -> Taint | None:
        if taints not in self._tolerated:
            if len(self._tolerated) >= _TAINT_LISTS_KEPT:
                self._tolerated.clear()
            self._tolerance = tolerance = self._tolerance or Tolerance(self._tolerations)
            self._tolerated[taints] = next((taint for taint in taints if not tolerance.covers(taint)), None)
        return self._tolerated[taints]


class Gang(msgspec.Struct, frozen=True):
    """A pod set, or a leader and its workers. A level is given by its depth: 1 is the widest, and 0 the whole set."""

    node_set: NodeSet
    per_pod: PerPod
    count: int
    required: int = 0
    preferred: int = 0
    layers: tuple[tuple[int, int], ...] = ()
    """The depth and size of its slices, the outermost first."""
    leader: PerPod | None = None
    node_filter: NodeFilter | None = None
    one_per_node: bool = False
    within: Domain | None = None
    """The only domain that counts, for pods that replace others."""
    pod_set: int = 0
    leader_pod_set: int = 0
    """Positions among the workload's pod sets."""
    shortcuts: bool = False

    def of(self, count: int) -> "Gang":
        return self if count == self.count else msgspec.structs.replace(self, count=count)

    @property
    def turn(self) -> int:
        """Gangs are placed in the order of their pod sets."""
        return min(self.pod_set, self.leader_pod_set) if self.leader else self.pod_set
