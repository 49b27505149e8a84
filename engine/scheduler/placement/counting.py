"""How many of a gang's pods and slices each domain holds. A domain is counted only when asked for."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from tidegate.engine.state.nodes.domains import Domain, FreeSpace, PerPod, Resources, pods_in
from tidegate.engine.state.nodes.gangs import Gang

CANNOT_LEAD = -1


class Count(NamedTuple):
    """Counts sort from the tightest to the roomiest."""

    slices: int
    """Below the level of the slices, it is the pods."""
    pods: int
    path: tuple[str, ...]
    domain: Domain
    beside_leader: int = CANNOT_LEAD
    """How many workers it holds if it also takes the leader."""


class Counts:
    """Serves one gang, while nothing is taken or given back."""

    def __init__(self, gang: Gang, space: FreeSpace) -> None:
        self.gang, self._space = gang, space
        self.leaf_depth = len(gang.node_set.levels)
        self.slice_depth, self.slice_size = gang.layers[0] if gang.layers else (self.leaf_depth, 1)
        self.needed = -(-gang.count // self.slice_size)
        """In slices. A last one that is not full, as after some pods are done, needs the room of a whole one."""
        self.units = {
            depth: size for (outer, _), (inner, size) in pairwise(gang.layers) for depth in range(outer + 1, inner + 1)
        }
        """The depths at which an inner layer applies, and its size."""
        self._filter = gang.node_filter if gang.node_set.has_hosts else None
        self._known: dict[Domain, Count] = {}
        self._alike: dict[Hashable, tuple[int, int]] = {}

    def holds(self, count: Count) -> bool:
        return (count.beside_leader if self.gang.leader else count.slices) >= self.needed

    def first_depths(self) -> Sequence[int]:
        """The levels at which one domain is sought for the whole gang, in turn."""
        gang = self.gang
        if gang.preferred and not gang.required:
            return range(gang.preferred, 0, -1)
        return [gang.required or (1 if gang.layers else self.leaf_depth)]

    def best_fit(self, depth: int, hopeful: Iterable[Domain] | None) -> Count | None:
        """The tightest domain of a level that holds the gang."""
        is_plain = hopeful is None and not (self.gang.layers or self.gang.leader)
        found: Iterable[Count]
        if is_plain and depth == self.leaf_depth:
            found = self._tightest_leaves()
        elif is_plain and depth == self.leaf_depth - 1:
            found = self._tightest_parent()
        else:
            found = map(self.of, self.hopeful(depth, self.gang.count) if hopeful is None else hopeful)
        return min(filter(self.holds, found), key=self._tightness, default=None)

    def of(self, domain: Domain) -> Count:
        if domain not in self._known:
            self._known[domain] = self._count(domain)
        return self._known[domain]

    def children(self, domain: Domain) -> list[Count]:
        """Those that might take anything."""
        found = self._open_children(domain, self.gang.per_pod)
        if self.gang.leader:
            return [self.of(child) for child in found | self._open_children(domain, self.gang.leader)]
        if domain.depth + 1 < self.leaf_depth:
            return [self.of(child) for child in found]
        size = self.slice_size if self.slice_depth == self.leaf_depth else 1
        return [Count(pods // size, pods, leaf.path, leaf) for leaf, pods in found.items()]

    def at(self, depth: int) -> list[Count]:
        """All the domains of a level that might take anything."""
        return [each for parent in self.hopeful(depth - 1, 1) for each in self.children(parent)]

    def hopeful(self, depth: int, pods: int, domain: Domain | None = None) -> Iterator[Domain]:
        """The domains of a level whose free amounts add up to so many pods. No other is looked into."""
        domain = domain or self.gang.node_set.root
        if domain.depth == depth:
            yield domain
            return
        per_pod, leader = self.gang.per_pod, self.gang.leader
        children = self._open_children(domain, per_pod, pods) if pods else {}
        if leader and pods <= 1:
            children |= self._open_children(domain, leader)
        if domain.depth + 1 == depth:
            yield from children
        else:
            for child in children:
                yield from self.hopeful(depth, pods, child)

    def _tightness(self, count: Count) -> tuple[int, int, tuple[str, ...]]:
        return (count.beside_leader, 0, count.path) if self.gang.leader else (count.slices, count.pods, count.path)

    def _tightest_leaves(self) -> Iterator[Count]:
        """For a gang with no leader or slices: the tightest leaf that holds it in each domain that could win."""
        seen: set[Hashable] = set()
        for parent in sorted(self.hopeful(self.leaf_depth - 1, self.needed), key=attrgetter("path")):
            if (pattern := self._pattern(parent)) in seen:
                continue  # ties go to the earlier path
            seen.add(pattern)
            if found := self._open_children(parent, self.gang.per_pod, self.needed):
                least = min(found.values())
                path, leaf = min([(leaf.path, leaf) for leaf, pods in found.items() if pods == least])
                yield Count(least, least, path, leaf)

    def _tightest_parent(self) -> list[Count]:
        """For a gang with no leader or slices: the tightest domain just above the leaves that holds it, if any does."""
        sums = ((self._sum_leaves(each)[1], each.path, each) for each in self.hopeful(self.leaf_depth - 1, self.needed))
        best = min([each for each in sums if each[0] >= self.needed], default=None)
        return [self.of(best[2])] if best else []

    def _open_children(self, domain: Domain, per_pod: PerPod, least: int = 1) -> dict[Domain, int]:
        """For leaves, just how many pods each may take. For wider domains, a bound."""
        found, gang = self._space.at_most(domain, per_pod, least), self.gang
        if gang.within and domain.depth < gang.within.depth:
            only = gang.within.ancestor(domain.depth + 1)
            found = {only: found[only]} if only in found else {}
        if domain.depth + 1 < self.leaf_depth:
            return found
        if not self._allows_all(domain):
            gang.node_set.meter.steps += len(found) // 4
            found = {leaf: pods for leaf, pods in found.items() if self._allows(leaf)}
        return (dict.fromkeys(found, 1) if least <= 1 else {}) if gang.one_per_node else found

    def _allows(self, leaf: Domain) -> bool:
        return self._filter is None or not any(map(self._filter.objection, leaf.nodes.values()))

    def _allows_all(self, parent: Domain) -> bool:
        wanted = self._filter
        return wanted is None or not (wanted.is_selective or any(map(wanted.untolerated, parent.taints)))

    def _count(self, domain: Domain) -> Count:
        if domain.depth == self.leaf_depth:
            self.gang.node_set.meter.steps += 1
            return self._count_leaf(domain, self._space.free.get(domain, {}))
        if domain.depth + 1 == self.leaf_depth and not self.gang.leader:
            return self._from_sums(domain, *self._sum_leaves(domain), ())
        children, unit = self.children(domain), self.units.get(domain.depth + 1, 1)
        slices, pods = sum([each.slices for each in children]), sum([each.pods // unit for each in children]) * unit
        losses = [each.pods - each.beside_leader for each in children if each.beside_leader >= 0]
        return self._from_sums(domain, slices, pods, losses)

    def _from_sums(self, domain: Domain, slices: int, pods: int, losses: Collection[int]) -> Count:
        """`losses` are the workers that the leader would displace in each child that can take it."""
        if domain.depth >= self.slice_depth:
            slices = pods // self.slice_size if domain.depth == self.slice_depth else pods
        return Count(slices, pods, domain.path, domain, pods - min(losses) if losses else CANNOT_LEAD)

    def _pattern(self, parent: Domain) -> Hashable:
        """Equal for domains whose leaves hold the same numbers of pods, so that only one of them is counted."""
        is_plain = self.gang.shortcuts and parent.parent and not self.gang.within and self._allows_all(parent)
        return self._space.pattern(parent) if is_plain else parent

    def _sum_leaves(self, domain: Domain) -> tuple[int, int]:
        gang, pattern = self.gang, self._pattern(domain)
        sums = self._alike.get(pattern)
        if sums is None:
            each = self._open_children(domain, gang.per_pod).values()
            if gang.layers:
                unit = self.units.get(self.leaf_depth, 1)
                sums = sum([pods // self.slice_size for pods in each]), sum([pods // unit for pods in each]) * unit
            else:
                sums = (total := sum(each)), total
            self._alike[pattern] = sums
        return sums

    def _count_leaf(self, leaf: Domain, free: Resources) -> Count:
        gang = self.gang
        if not self._allows(leaf) or (gang.within and leaf.ancestor(gang.within.depth) is not gang.within):
            return Count(0, 0, leaf.path, leaf)
        pods, beside = pods_in(free, gang.per_pod), CANNOT_LEAD
        if gang.leader and pods_in(free, gang.leader):
            taken = dict(gang.leader)
            beside = min((free.get(name, 0) - taken.get(name, 0)) // amount for name, amount in gang.per_pod)
        if gang.one_per_node:
            pods, beside = min(pods, 1), min(beside, 0)
        return Count(pods // self.slice_size if leaf.depth == self.slice_depth else pods, pods, leaf.path, leaf, beside)
