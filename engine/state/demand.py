"""What a line of workloads asks of its ClusterQueue, in amounts and flavors."""

from typing import NamedTuple

from tidegate.engine.model.objects.queues import ResourceFlavor
from tidegate.engine.protocol.records import PodSetAssignment
from tidegate.engine.state.quota import Usage


class FlavorOption(NamedTuple):
    name: str
    flavor: ResourceFlavor
    objection: str


class GroupDemand(NamedTuple):
    """Resources that must come from one flavor."""

    per_pod: dict[str, int]
    options: tuple[FlavorOption, ...]


class PodSetDemand(NamedTuple):
    name: str
    count: int  # type: ignore[assignment]  # it hides tuple.count
    min_count: int | None
    groups: tuple[GroupDemand, ...]


class FirstChoice(NamedTuple):
    """All the pods, on the first flavors that they may use."""

    counts: tuple[int, ...]
    chosen: dict[tuple[int, int], FlavorOption]
    """By the positions of the pod set and of its resource group."""
    usage: Usage


class Demand(NamedTuple):
    pod_sets: tuple[PodSetDemand, ...]
    objection: str
    """Why no amount of free quota would do."""
    recorded: dict[tuple[object, ...], tuple[PodSetAssignment, ...]]
    """The assignments made so far, as the log records them, by counts and flavors. Admissions share them."""
    first_choice: FirstChoice | None = None
