"""Giving a place to an assignment whose flavors are chosen."""

from collections.abc import Sequence

from tidegate.engine.scheduler.assignment import Assignment, Refusal
from tidegate.engine.scheduler.placement.search import find_place, place_of
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.nodes.gangs import Gang
from tidegate.engine.state.quota import Pair


def gangs_of(demand: Demand, assignment: Assignment) -> tuple[Gang, ...] | Refusal:
    """Those that are placed at once, in that order."""
    gangs: list[Gang] = []
    for index, pod_set in enumerate(demand.pod_sets):
        if pod_set.is_placed:
            chosen = [assignment.chosen[index, group] for group in range(len(pod_set.groups))]
            found = [gang for gang in (pod_set.gang, *(option.gang for option in chosen)) if gang]
            if (flavors := len(found) + sum(option.delayed_gang is not None for option in chosen)) != 1:
                objection = f"it needs one flavor with a topology, and its requests lead to {flavors}"
                return Refusal("eligibility", pod_set.name, "", objection=objection)
            gangs += (gang.of(assignment.counts[index]) for gang in found)
    return tuple(sorted(gangs, key=lambda gang: gang.turn))


def placed_pairs(demand: Demand, assignment: Assignment) -> list[Pair]:
    """Evicting a holder of any of these may make room."""
    return [
        (option.name, resource)
        for (index, group), option in assignment.chosen.items()
        if demand.pod_sets[index].is_placed and not option.delayed_gang
        for resource in demand.pod_sets[index].groups[group].amounts(1)
    ]


def give_place(assignment: Assignment, gangs: Sequence[Gang]) -> bool:
    """Returns whether there is one in the plan. If work that is stopping is in its way, a vacant one is preferred."""
    if (packings := find_place(gangs)) is None:
        return False
    place = place_of(packings)
    if not place.is_free("held") and (vacant := find_place(gangs, "vacant")):
        packings, place = vacant, place_of(vacant)
    assignment.packings, assignment.place = packings, place
    return True


def place_again(assignment: Assignment) -> None:
    """For one whose place an earlier head of the cycle may have taken."""
    if assignment.place and not assignment.place.is_free("planned"):
        give_place(assignment, [packing.gang for packing in assignment.packings])
