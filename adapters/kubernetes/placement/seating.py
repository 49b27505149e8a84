"""One pod set's pods against its place: which are where they belong, and where the gated ones go."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.topology import INDEX_OFFSET
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.adapters.kubernetes.placement.pods import Member, is_index
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol.records import TopologyAssignment

Leaf = tuple[str, ...]


class Ranking(NamedTuple):
    """How a pod's labels give its rank."""

    index_label: str = ""
    offset: int = 0
    group_label: str = ""
    group_size: int = 0

    @classmethod
    def of(cls, pod_set: Json) -> "Ranking":
        request = dig(pod_set, "topologyRequest", default={})
        offset = dig(pod_set, "template", "metadata", "annotations", INDEX_OFFSET, default="")
        return cls(
            request.get("podIndexLabel", ""),
            int(offset) if is_index(offset) else 0,
            request.get("subGroupIndexLabel", ""),
            pod_set.get("count", 1) // (request.get("subGroupCount") or 1),
        )

    def rank(self, pod: Member) -> int:
        """Negative if it has none."""
        index = pod.indexes.get(self.index_label, -1) - self.offset
        if not self.group_label or index < 0:
            return index
        return pod.indexes.get(self.group_label, -1) * self.group_size + index if index < self.group_size else -1


class Seating:
    """A leaf seats as many pods as its count. A pod that has lost its gate and has no seat is a stray."""

    def __init__(self, place: TopologyAssignment, pods: Sequence[Member], nodes: Mapping[str, Node]) -> None:
        self.levels = place.levels
        self.counts = {domain.values: domain.count for domain in place.domains}
        self.waiting = [pod for pod in pods if pod.awaits_its_leaf]
        self.ungated = [(pod, self._leaf_of(pod, nodes)) for pod in pods if not pod.is_gated]
        self.ungated.sort(key=lambda each: (not each[0].node, each[0].deleting, each[0].name))

    def _leaf_of(self, pod: Member, nodes: Mapping[str, Node]) -> Leaf:
        """Once it is bound its node counts, as a tenant can give a pod both a node and a selector for another."""
        values = nodes[pod.node].metadata.labels if pod.node in nodes else pod.selector
        return tuple(values.get(level, "") for level in self.levels)

    def seated(self) -> set[str]:
        """Their uids."""
        free, uids = Counter(self.counts), set()
        for pod, leaf in self.ungated:
            if free[leaf] > 0:
                free[leaf] -= 1
                uids.add(pod.uid)
        return uids

    def deal(
        self, ranking: Ranking, promised: Mapping[str, Leaf], closed: Collection[str], now: float
    ) -> Iterator[tuple[Member, Leaf]]:
        """The leaves of the waiting pods for which there is a free seat, and not on a `closed` host.

        A pod that was `promised` a leaf gets no other, as the write that sends it there may yet succeed.
        """
        live = [(pod, leaf) for pod, leaf in self.ungated if pod.grace_ends_at is None or pod.grace_ends_at > now]
        sent = [(pod, promised[pod.uid]) for pod in self.waiting if promised.get(pod.uid) in self.counts]
        yield from ((pod, leaf) for pod, leaf in sent if leaf[-1] not in closed)
        free = Counter({leaf: count for leaf, count in self.counts.items() if leaf[-1] not in closed})
        free.subtract(leaf for _, leaf in live + sent)
        waiting = [pod for pod in self.waiting if promised.get(pod.uid) not in self.counts]
        waiting.sort(key=lambda pod: (ranking.rank(pod), pod.name))
        seats = list(Counter(self.counts).elements())
        if _ranks_hold(ranking, seats, waiting, live + sent):
            dealt = [(pod, seats[ranking.rank(pod)]) for pod in waiting]
            yield from ((pod, leaf) for pod, leaf in dealt if leaf[-1] not in closed and self._may_go(pod, leaf))
            return
        open_seats = list(free.elements())[::-1]
        for pod in waiting:
            if open_seats and self._may_go(pod, open_seats[-1]):
                yield pod, open_seats.pop()

    def _may_go(self, pod: Member, leaf: Leaf) -> bool:
        """Kubernetes lets a gated pod's selector grow, but not change."""
        return all(pod.selector.get(level, value) == value for level, value in zip(self.levels, leaf, strict=True))


def _ranks_hold(ranking: Ranking, seats: list[Leaf], waiting: list[Member], taken: list[tuple[Member, Leaf]]) -> bool:
    ranks = [ranking.rank(pod) for pod in (*waiting, *(pod for pod, _ in taken))]
    if len(set(ranks)) < len(ranks) or not all(0 <= rank < len(seats) for rank in ranks):
        return False
    return all(seats[ranking.rank(pod)] == leaf for pod, leaf in taken)
