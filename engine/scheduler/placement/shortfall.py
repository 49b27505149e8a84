"""Why a gang has no place, in figures. This reads every node of its set, so it is for messages alone."""

from collections import Counter
from typing import NamedTuple

from tidegate.engine.scheduler.placement.counting import Count, Counts
from tidegate.engine.state.nodes.domains import Basis, Domain
from tidegate.engine.state.nodes.gangs import Gang
from tidegate.engine.state.nodes.index import POOL_PREFIX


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
        if gang.node_set.name.startswith(POOL_PREFIX) and self.pods < gang.count:
            return self._of_machines()
        wanted = f"{gang.count} pod(s){' and their leader' * bool(gang.leader)}"
        if self.pods >= max(1, gang.count):
            return f"{gang.node_set.title} doesn't allow to fit {wanted} beside the workload's other pod sets"
        fit = f"allows to fit only {self.pods} out of" if self.pods else "doesn't allow to fit any of"
        nodes = Counter({reason: sum(len(leaf.nodes) for leaf in each) for reason, each in self.excluded.items()})
        excluded = ", ".join(f"{reason}: {count}" for reason, count in sorted(nodes.items()))
        text = f"{gang.node_set.title} {fit} {wanted}. Total nodes: {gang.node_set.node_count}"
        return f"{text}; excluded: {excluded}" if excluded else text

    def _of_machines(self) -> str:
        pool, count = self.gang.node_set, self.gang.count
        if not pool.node_count:
            return f"{pool.title} has no machine in service; plain workers get its work only once its nodes are deleted"
        if count > 1 and self.gang.one_per_node:
            text = f"it needs {count} machines, and only {self.pods} of the {pool.node_count} in service in"
        else:
            text = f"none of the {pool.node_count} machine(s) in service in"
        unfit = (f"{len(each)} {_unfit(reason)}" for reason, each in sorted(self.excluded.items()))
        return "; ".join((f"{text} {pool.title} can hold it", *unfit))


def _unfit(reason: str) -> str:
    kind, _, name = reason.partition(" ")
    return "with too little " + name.strip('"') if kind == "resource" else f"ruled out by {reason}"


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
    if gang.node_set.name.startswith(POOL_PREFIX):
        machines = f"{gang.count} machines" if gang.one_per_node and gang.count > 1 else "a machine"
        return f"it waits for room on {machines} of {gang.node_set.title}"
    where = f" in one {gang.node_set.levels[gang.required - 1]}" if gang.required else ""
    return f"{gang.node_set.title} doesn't allow to fit {gang.count} pod(s){where} until other work ends"
