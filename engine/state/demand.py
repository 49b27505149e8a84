"""What a line of workloads asks of its ClusterQueue, in amounts and flavors."""

from collections.abc import Iterator
from typing import NamedTuple

from tidegate.engine.model.objects.queues import ResourceFlavor
from tidegate.engine.protocol.records import PodSetAssignment
from tidegate.engine.state.quota import Usage

Slot = tuple[int, int]
"""The positions of a pod set, and of one of its resource groups."""


class FlavorOption(NamedTuple):
    name: str
    flavor: ResourceFlavor
    objection: str


class GroupDemand(NamedTuple):
    """Resources that must come from one flavor."""

    per_pod: dict[str, int]
    options: tuple[FlavorOption, ...]

    def usage_on(self, option: FlavorOption, count: int, earlier: Usage) -> Usage:
        """What so many pods take of the flavor, together with what earlier pod sets take of it."""
        pairs = (((option.name, resource), amount) for resource, amount in self.per_pod.items())
        return {pair: amount * count + earlier.get(pair, 0) for pair, amount in pairs}


class PodSetDemand(NamedTuple):
    name: str
    count: int  # type: ignore[assignment]  # it hides tuple.count
    min_count: int | None
    groups: tuple[GroupDemand, ...]


class FirstChoice(NamedTuple):
    """All the pods, on the first flavors that they may use."""

    counts: tuple[int, ...]
    chosen: dict[Slot, FlavorOption]
    usage: Usage


class Demand(NamedTuple):
    pod_sets: tuple[PodSetDemand, ...]
    objection: str
    """Why no amount of free quota would do."""
    recorded: dict[tuple[object, ...], tuple[PodSetAssignment, ...]]
    """The assignments made so far, as the log records them, by counts and flavors. Admissions share them."""
    first_choice: FirstChoice | None = None

    def at_fewest_pods(self) -> Iterator[tuple[str, int, GroupDemand]]:
        """Each resource group, with its pod set's name and the fewest pods that would do."""
        for pod_set in self.pod_sets:
            for group in pod_set.groups:
                yield pod_set.name, min(pod_set.count, pod_set.min_count or pod_set.count), group
