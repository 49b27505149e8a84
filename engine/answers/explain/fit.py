"""A workload's request held against each flavor's quota and nodes. The cells say what is free; this only reads."""

from typing import NamedTuple

from tidegate.engine.answers import words
from tidegate.engine.answers.explain.explanation import Explanation, FlavorFit, Shortage
from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.scheduler.placement.search import first_without_place, has_place
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.nodes.gangs import Gang
from tidegate.engine.state.queues import QueueState
from tidegate.engine.state.quota import Pair, Usage


class Gap(NamedTuple):
    pair: Pair
    needs: int
    available: int
    """Negative where quota was lowered below usage."""
    ceiling: int

    @property
    def free(self) -> int:
        return max(0, self.available)

    @property
    def is_for_ever(self) -> bool:
        return self.needs > self.ceiling


class Option(NamedTuple):
    """One flavor for one resource group of one pod set."""

    pod_set: str
    flavor: str
    objection: str
    usage: Usage
    gaps: list[Gap]
    gang: Gang | None
    lacks_room: bool

    @property
    def is_obstacle(self) -> bool:
        return bool(self.objection or self.gaps or self.lacks_room)

    @property
    def distance(self) -> tuple[bool, bool, float, bool]:
        """Lower is nearer to fitting."""
        lacking = max(((gap.needs - gap.free) / gap.needs for gap in self.gaps), default=0)
        is_too_large = self.lacks_room and self.gang is not None and not has_place([self.gang], "empty")
        is_for_ever = is_too_large or any(gap.is_for_ever for gap in self.gaps)
        return bool(self.objection), is_for_ever, lacking, self.lacks_room


class Fit(NamedTuple):
    groups: list[list[Option]]
    usage: Usage
    """What it would take of the flavors that come nearest to fitting."""
    gaps: list[Gap]
    """What those flavors lack."""
    gangs: tuple[Gang, ...]
    """What would be placed on them."""
    without_place: Gang | None

    @property
    def ineligible(self) -> list[list[Option]]:
        return [options for options in self.groups if all(option.objection for option in options)]


def measure(queue: QueueState, demand: Demand) -> Fit:
    """For the fewest pods that would do."""
    groups, usage = [], Usage()
    gangs = [each.gang.of(each.fewest_pods) for each in demand.pod_sets if each.gang]
    for pod_set, count, group in demand.at_fewest_pods():
        options = []
        for each in group.options:
            wanted = {pair: amount for pair, amount in group.usage_on(each, count, usage).items() if amount}
            gaps = [] if each.objection else _gaps(queue, wanted)
            gang = each.gang.of(count) if each.gang and not each.objection else None
            lacks_room = gang is not None and not has_place([gang])
            options.append(Option(pod_set, each.name, each.objection, wanted, gaps, gang, lacks_room))
        groups.append(options)
        if not (nearest := min(options, key=lambda option: option.distance)).objection:
            usage |= nearest.usage
            gangs += [nearest.gang] if nearest.gang else []
    gangs.sort(key=lambda gang: gang.turn)
    return Fit(groups, usage, _gaps(queue, usage), tuple(gangs), first_without_place(gangs, "planned"))


def _gaps(queue: QueueState, usage: Usage) -> list[Gap]:
    cells = queue.planned
    return [
        Gap(pair, amount, min(cells[pair].available(), cells[pair].capacity), cells[pair].capacity)
        for pair, amount in usage.items()
        if not cells[pair].has_room(amount)
    ]


def report_flavors(answer: Explanation, fit: Fit) -> None:
    has_several = len({options[0].pod_set for options in fit.groups}) > 1
    for options in fit.groups:
        is_obstacle = all(option.is_obstacle for option in options)
        for option in options:
            shortages = [_shortage(gap) for gap in option.gaps]
            answer.flavors.append(FlavorFit(option.pod_set, option.flavor, option.objection or None, shortages))
            if is_obstacle:
                whose = f" (pod set {option.pod_set})" if has_several else ""
                objection = option.objection.replace(f" of flavor {option.flavor}", "")
                text = f"is ruled out: {objection}" if objection else "; ".join(map(_phrase, option.gaps))
                answer.add("Flavors", f"{option.flavor}{whose} {text or 'has the quota, but no room on its nodes'}")


def _shortage(gap: Gap) -> Shortage:
    resource = gap.pair[1]
    figures = gap.needs, gap.free, gap.needs - gap.free, gap.ceiling
    return Shortage(resource, *(format_amount(resource, amount) for amount in figures))


def _phrase(gap: Gap) -> str:
    resource = gap.pair[1]
    needs, free, ceiling = (words.number(resource, amount) for amount in (gap.needs, gap.free, gap.ceiling))
    if gap.is_for_ever:
        return (
            f"is too small by {words.amounts({resource: gap.needs - gap.ceiling})} (needs {needs}, at most {ceiling})"
        )
    return f"is short of {words.amounts({resource: gap.needs - gap.free})} (needs {needs}, {free} of {ceiling} free)"
