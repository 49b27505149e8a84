"""Why a gang has no place, in figures. This reads every node of its set, so it is for messages alone."""

from collections import Counter
from typing import NamedTuple

from tidegate.engine.scheduler.placement.counting import Count, Counts
from tidegate.engine.state.nodes.domains import Basis, Domain
from tidegate.engine.state.nodes.gangs import Gang


class Shortfall(NamedTuple):
    gang: Gang
    pods: int
    """The most that fit: in whole slices, and beside the leader if there is one."""
    nearest: Domain | None
    """The domain of the required level that holds those, or the root if no level is required."""
    excluded: dict[str, list[Domain]]
    """The leaves that hold no pod, by the reason."""

    @property
    def message(self) -> str:
        gang = self.gang
        wanted = f"{gang.count} pod(s){' and their leader' * bool(gang.leader)}"
        if self.pods >= max(1, gang.count):
            return f"{gang.node_set.title} doesn't allow to fit {wanted} beside the workload's other pod sets"
        fit = f"allows to fit only {self.pods} out of" if self.pods else "doesn't allow to fit any of"
        nodes = Counter({reason: sum(len(leaf.nodes) for leaf in each) for reason, each in self.excluded.items()})
        excluded = ", ".join(f"{reason}: {count}" for reason, count in sorted(nodes.items()))
        text = f"{gang.node_set.title} {fit} {wanted}. Total nodes: {gang.node_set.node_count}"
        return f"{text}; excluded: {excluded}" if excluded else text


def shortfall(gang: Gang, basis: Basis) -> Shortfall:
    node_set, space = gang.node_set, gang.node_set.space(basis)
    counts = Counts(gang, space)

    def pods(count: Count) -> int:
        return max(0, count.beside_leader) if gang.leader else count.slices * counts.slice_size

    domains = counts.at(gang.required) if gang.required else [counts.of(node_set.root)]
    nearest = min(domains, key=lambda each: (-pods(each), -each.pods, each.path), default=None)
    excluded: dict[str, list[Domain]] = {}
    node_filter = gang.node_filter if node_set.has_hosts else None
    node_set.meter.steps += len(node_set.leaves)
    for leaf in node_set.leaves.values():
        free = space.free.get(leaf, {})
        reason = node_filter.objection(next(iter(leaf.nodes.values()))) if node_filter else ""
        if reason := reason or next((f'resource "{name}"' for name, x in gang.per_pod if free.get(name, 0) < x), ""):
            excluded.setdefault(reason, []).append(leaf)
    return Shortfall(gang, pods(nearest) if nearest else 0, nearest.domain if nearest else None, excluded)


def lacks_room_for_good(gang: Gang) -> str:
    """For a gang that has no place even with all placed work gone."""
    messages = gang.node_set.space("empty").messages
    if gang not in messages or not gang.shortcuts:
        messages[gang] = shortfall(gang, "empty").message
    return messages[gang]


def lacks_room_now(gang: Gang) -> str:
    """A reason for waiting that holds no figure which moves with usage."""
    where = f" in one {gang.node_set.levels[gang.required - 1]}" if gang.required else ""
    return f"{gang.node_set.title} doesn't allow to fit {gang.count} pod(s){where} until other work ends"
