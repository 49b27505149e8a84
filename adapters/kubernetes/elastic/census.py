"""One running job's pods against its quota: how many it needs, which may be released, and which must go."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from tidegate.adapters.kubernetes.elastic.pods import ElasticPod
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.engine.protocol.records import DomainCount, PodSetAssignment


class PodSetCensus:
    def __init__(
        self,
        held: PodSetAssignment,
        wanted: int,
        pods: Sequence[ElasticPod],
        makers: Collection[str],
        promised: Collection[str],
    ) -> None:
        """`pods` are live and oldest first. One that is `promised` may yet lose its gate, by a write on its way."""
        self.held, self.wanted = held, wanted
        self._own = [pod for pod in pods if pod.maker in makers and not pod.deleting]
        self._promised = [pod for pod in self._own if pod.is_held_back and pod.uid in promised]
        self._waiting = [pod for pod in self._own if pod.is_held_back and pod.uid not in promised]
        self.released = [pod for pod in pods if not pod.is_held_back or pod.uid in promised]

    @property
    def needed(self) -> int:
        """What it should ask for. It keeps the quota of pods that have yet to go."""
        is_being_placed = any(TOPOLOGY_GATE in pod.gates for pod in self.released)  # Any of its seats may be taken.
        return max(self.wanted, self.held.count if is_being_placed else min(self.held.count, len(self.released)))

    def to_release(self, limit: int) -> list[ElasticPod]:
        return self._promised + self._waiting[: max(0, min(limit, self.wanted) - len(self.released))]

    def surplus(self) -> list[ElasticPod]:
        """Its newest pods, if more than it has quota for have lost their gate."""
        return [pod for pod in self._own if not pod.is_held_back][self.held.count :]

    def has_ready(self, count: int) -> bool:
        return sum(pod.is_ready for pod in self._own) >= count

    def occupied(self) -> tuple[DomainCount, ...]:
        levels = self.held.topology_assignment.levels if self.held.topology_assignment else ()
        leaves = Counter(tuple(pod.selector.get(level, "") for level in levels) for pod in self.released)
        return tuple(DomainCount(leaf, count) for leaf, count in leaves.items() if leaf)


def needed_counts(censuses: Mapping[str, PodSetCensus]) -> dict[str, int]:
    return {name: each.needed for name, each in censuses.items()}
