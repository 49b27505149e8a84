"""Why a workload's pods have no place: how what is free is split, where it comes nearest, and what is ruled out."""

from collections import Counter
from typing import NamedTuple

from tidegate.engine.answers import words
from tidegate.engine.answers.explain.explanation import Explanation, RoomFit
from tidegate.engine.answers.explain.subject import Subject
from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.protocol.records import NodeRecord
from tidegate.engine.scheduler.placement.shortfall import Shortfall, shortfall
from tidegate.engine.state.nodes.domains import Domain, NodeSet, Place
from tidegate.engine.state.nodes.gangs import Gang
from tidegate.engine.state.nodes.index import NodeIndex

_FLAVORS_TOLD = 4
_REASONS_TOLD = 6
_NAMED = 3
_IN_DATA = 20
_REASONS = {"nodeSelector": "its node selector", "affinity": "its node affinity"}


class _Spread(NamedTuple):
    """How what is free of one resource lies on the nodes that a gang may use."""

    resource: str
    per_pod: int
    needs: int
    by_leaf: dict[Domain, int]
    by_domain: Counter[Domain]
    """Those of the required level, or only the root."""

    @property
    def free(self) -> int:
        return self.by_domain.total()

    @property
    def most_in_a_domain(self) -> int:
        return max(self.by_domain.values(), default=0)

    @property
    def plenty(self) -> tuple[int, float]:
        """The least plentiful resource is the one in the way."""
        pods: Counter[Domain] = Counter()
        depth = next(iter(self.by_domain)).depth if self.by_domain else 0
        for leaf, amount in self.by_leaf.items():
            pods[leaf.ancestor(depth)] += amount // self.per_pod
        return max(pods.values(), default=0), self.free / self.needs


def closed_nodes(nodes: NodeIndex, node_set: NodeSet) -> dict[str, list[NodeRecord]]:
    """Those that would be in the set if they took pods, by the reason."""
    closed: dict[str, list[NodeRecord]] = {}
    for _, record in sorted(nodes.records.items()):
        if not record.node.takes_pods and node_set.path_of(record.node):
            closed.setdefault("cordoned" if record.node.is_ready else "not ready", []).append(record)
    return closed


def report_room(answer: Explanation, subject: Subject, *, is_idle: bool = False) -> str:
    """For each flavor on which it has no place. Returns the sentence of the one that comes nearest, if any."""
    if (first := subject.fit.without_place) is None:
        return ""
    options = (option for group in subject.fit.groups for option in group if option.lacks_room)
    others = [each.gang for each in options if each.gang and each.gang.pod_set == first.pod_set and each.gang != first]
    gangs = [first, *others][:_FLAVORS_TOLD]
    sentences = [_report(answer, subject, gang, is_idle=is_idle, is_one_of_many=len(gangs) > 1) for gang in gangs]
    return sentences[0]


def _report(answer: Explanation, subject: Subject, gang: Gang, *, is_idle: bool, is_one_of_many: bool) -> str:
    node_set, short = gang.node_set, shortfall(gang, "planned")
    barred = {reason: leaves for reason, leaves in short.excluded.items() if not reason.startswith("resource ")}
    spread = _scarcest(gang, {leaf for leaves in barred.values() for leaf in leaves})
    sentence = _sentence(gang, spread, short.pods, is_idle=is_idle)
    pod_sets = subject.workload.pod_sets
    whose = [node_set.name.replace(":", " ")] * is_one_of_many + [f"pod set {pod_sets[gang.pod_set].name}"] * (
        len(pod_sets) > 1
    )
    answer.add("Room", f"{', '.join(whose)}: {sentence}" if whose else sentence)

    nearest = short.nearest if gang.required and short.pods else _roomiest(gang, spread)
    occupants = _occupants(subject, gang, nearest, spread.resource) if nearest and not is_idle else []
    if nearest:
        answer.add("Nearest", _describe_nearest(subject, short, nearest, spread, occupants))
    ruled_out = {
        _REASONS.get(why, why): sorted(name for leaf in each for name in leaf.nodes) for why, each in barred.items()
    }
    for why, records in closed_nodes(subject.state.nodes, node_set).items():
        ruled_out[why] = [each.node.metadata.name for each in records]
    for why, names in sorted(ruled_out.items(), key=lambda each: (-len(each[1]), each[0]))[:_REASONS_TOLD]:
        cause = f"as {why}" if why in ("cordoned", "not ready") else f"by {why}"
        answer.add("Ruled out", f"{words.counted(len(names), 'node')} {cause}: {words.listed(names)}")
    figures = (format_amount(spread.resource, each) for each in (spread.needs, spread.free, spread.most_in_a_domain))
    answer.room.append(
        RoomFit(
            pod_sets[gang.pod_set].name,
            node_set.name,
            node_set.levels[gang.required - 1] if gang.required else None,
            spread.resource,
            next(figures),
            next(figures),
            next(figures),
            short.pods,
            nearest.path if nearest else None,
            [key for key, _ in occupants[:_IN_DATA]],
            {why: len(names) for why, names in ruled_out.items()},
        )
    )
    return sentence


def _scarcest(gang: Gang, barred: set[Domain]) -> _Spread:
    free, leader = gang.node_set.space("planned").free, dict(gang.leader or ())
    leaves = [leaf for leaf in gang.node_set.leaves.values() if leaf not in barred]
    spreads = []
    for resource, amount in gang.per_pod:
        by_leaf, by_domain = {leaf: free.get(leaf, {}).get(resource, 0) for leaf in leaves}, Counter[Domain]()
        for leaf, left in by_leaf.items():
            by_domain[leaf.ancestor(gang.required)] += left
        needs = max(1, amount * gang.count + leader.get(resource, 0))
        spreads.append(_Spread(resource, amount, needs, by_leaf, by_domain))
    return min(spreads, key=lambda each: each.plenty)


def _sentence(gang: Gang, spread: _Spread, pods: int, *, is_idle: bool) -> str:
    resource, levels = spread.resource, gang.node_set.levels
    if not spread.by_leaf:
        return (
            f"it may use none of the nodes of {gang.node_set.title}"
            if gang.node_set.leaves
            else f"{gang.node_set.title} has no node that takes pods"
        )

    def number(amount: int) -> str:
        return words.number(resource, amount)

    def are(amount: int) -> str:
        return "is" if number(amount) == "1" else "are"

    have = f"{number(spread.free)} {_noun(resource, spread.free)}"
    have = f"the nodes that it may use have {have}" if is_idle else f"{have} {are(spread.free)} free"
    needed, on_a_leaf = f"{number(spread.needs)} {are(spread.needs)} needed", max(spread.by_leaf.values())
    if spread.free < spread.needs:
        return f"{have}{'' if is_idle else ' on the nodes that it may use'}; {needed}"
    if on_a_leaf < spread.per_pod:
        each = f"each pod needs {number(spread.per_pod)}" if gang.count > 1 else needed
        return f"{have}, but at most {number(on_a_leaf)} {words.in_one(levels[-1])}; {each}"
    if spread.most_in_a_domain < spread.needs:
        return (
            f"{have}, but at most {number(spread.most_in_a_domain)} {words.in_one(levels[gang.required - 1])}; {needed}"
        )
    if pods >= gang.count:
        return "its pods fit by themselves, but not beside its other pod sets"
    rules = [words.in_one(levels[gang.required - 1])] if gang.required else []
    rules += [f"in slices of {size} to a {words.level(levels[depth - 1])}" for depth, size in gang.layers]
    rules += ["beside their leader"] * bool(gang.leader) + ["at one to a node"] * gang.one_per_node
    if spread.plenty[0] > pods and not (gang.layers or gang.leader or gang.one_per_node):
        wanted = words.listed([_noun(name, 2) for name, _ in gang.per_pod], 8)
        where = f"{words.in_one(levels[gang.required - 1])}, " if gang.required else ""
        if pods:
            return f"{where}only {pods:,} of its {gang.count:,} pods find enough {wanted} on the same node"
        return f"no node that it may use has enough {wanted}{'' if is_idle else ' free'} at once"
    fitting = f"{pods:,} of its {words.counted(gang.count, 'pod')} {', '.join(rules)}"
    return f"{have}, but in pieces that hold only {fitting.rstrip()}"


def _noun(resource: str, amount: int) -> str:
    """As a resource, `pods` is how many a node may run."""
    return f"pod slot{'s' * (amount != 1)}" if resource == "pods" else resource


def _roomiest(gang: Gang, spread: _Spread) -> Domain | None:
    """Where no level is required, a single node is near only if it is what is too small."""
    found = spread.by_domain if gang.required else spread.by_leaf
    if not gang.required and max(found.values(), default=0) >= spread.per_pod:
        return None
    return min(found, key=lambda each: (-found[each], each.path), default=None)


def _occupants(subject: Subject, gang: Gang, domain: Domain, resource: str) -> list[tuple[str, int]]:
    """With what each has of the resource there, the most first."""
    rooms = {leaf.room for leaf in domain.descendants(len(gang.node_set.levels)) if leaf.room}
    state, amounts = subject.state, Counter[str]()
    for key in sorted({key for room in rooms for key in room.occupants}):
        claim = state.workloads[key].claim
        for each in (claim and state.queues[claim.cluster_queue].claims[key], state.holders.get(key)):
            place = (each and each.place) or Place()
            amounts[key] += sum(taken.get(resource, 0) for room, taken in place.items() if room in rooms)
    return amounts.most_common()


def _describe_nearest(
    subject: Subject, short: Shortfall, nearest: Domain, spread: _Spread, occupants: list[tuple[str, int]]
) -> str:
    gang, resource = short.gang, spread.resource
    level = words.level(gang.node_set.levels[nearest.depth - 1])
    free = words.number(resource, spread.by_domain[nearest] if gang.required else spread.by_leaf[nearest])
    name = nearest.path[-1] if level == "node" else "/".join(nearest.path)
    there = [f"{subject.name_of(key)} ({words.number(resource, amount)})" for key, amount in occupants if amount]
    pods = f", enough for {short.pods:,} of its {gang.count:,} pods" if 0 < short.pods < gang.count else ""
    rest = f"; the rest is held by {words.listed(there, _NAMED)}" if there else ""
    return f"{level} {name}, with {free} {resource}{' free' * bool(there)}{pods}{rest}"
