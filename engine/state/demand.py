"""What a line of workloads asks of its ClusterQueue, in amounts and flavors."""

from collections.abc import Iterator
from typing import NamedTuple

from tidegate.engine.model.objects.queues import ResourceFlavor
from tidegate.engine.protocol.records import PodSetAssignment
from tidegate.engine.state.nodes.gangs import Gang
from tidegate.engine.state.quota import Usage

Slot = tuple[int, int]
"""The positions of a pod set, and of one of its resource groups."""


class FlavorOption(NamedTuple):
    name: str
    flavor: ResourceFlavor
    objection: str
    gang: Gang | None = None
    """What is to be placed if this flavor is chosen."""
    delayed_gang: Gang | None = None
    """In place of `gang`, if the flavor's nodes are provisioned after quota is reserved."""


class GroupDemand(NamedTuple):
    """Resources that must come from one flavor."""

    per_pod: dict[str, int]
    options: tuple[FlavorOption, ...]
    for_leader: dict[str, int] | None = None
    """A leader shares its workers' flavors, so what it needs is asked for with theirs."""

    def amounts(self, count: int) -> dict[str, int]:
        amounts = {resource: amount * count for resource, amount in self.per_pod.items()}
        for resource, amount in self.for_leader.items() if self.for_leader else ():
            amounts[resource] = amounts.get(resource, 0) + amount
        return amounts

    def usage_on(self, option: FlavorOption, count: int, earlier: Usage) -> Usage:
        """What so many pods take of the flavor, together with what earlier pod sets take of it."""
        name = option.name
        if not self.for_leader:
            return {(name, each): x * count + earlier.get((name, each), 0) for each, x in self.per_pod.items()}
        return {(name, each): x + earlier.get((name, each), 0) for each, x in self.amounts(count).items()}


class PodSetDemand(NamedTuple):
    name: str
    count: int  # type: ignore[assignment]  # it hides tuple.count
    min_count: int | None
    groups: tuple[GroupDemand, ...]
    is_placed: bool = False
    gang: Gang | None = None
    """For pods that are placed although they need no flavor."""
    workers: int | None = None
    """A leader's: the position of the pod set that chooses flavors and is placed for both. It has no `groups` then."""
    own_groups: tuple[GroupDemand, ...] = ()
    """A leader's, as they would be if it were alone."""

    @property
    def fewest_pods(self) -> int:
        return min(self.count, self.min_count or self.count)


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
    is_placed: bool = False
    """Whether any of its pod sets is."""

    def at_fewest_pods(self) -> Iterator[tuple[str, int, GroupDemand]]:
        """Each resource group, with its pod set's name and the fewest pods that would do."""
        for pod_set in self.pod_sets:
            for group in pod_set.groups:
                yield pod_set.name, pod_set.fewest_pods, group
