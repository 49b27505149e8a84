"""Choosing domains for one gang, from the level that it asks for down to the leaves."""

from collections.abc import Iterable
from typing import NamedTuple

from tidegate.engine.scheduler.placement.counting import Count, Counts
from tidegate.engine.state.nodes.domains import Domain
from tidegate.engine.state.nodes.gangs import Gang

_Shares = list[tuple[Domain, int]]


class Packing(NamedTuple):
    gang: Gang
    leaves: _Shares
    """With the pods in each, in the order of their paths."""
    leader: Domain | None = None


def pack(counts: Counts, hopeful: Iterable[Domain] | None = None) -> Packing | None:
    """`hopeful` narrows down the domains of a required level, if others are known not to hold the gang."""
    gang = counts.gang
    if not (gang.count or gang.leader):
        return Packing(gang, [])
    chosen = _start(counts, hopeful)
    if chosen is None:
        return None
    shares, leader = chosen
    depth = leader.depth if leader else shares[0][0].depth
    for _ in range(depth, counts.slice_depth):
        parents = {domain: None for domain, _ in shares} | ({leader: None} if leader else {})
        filled = _fill_any(counts, [each for parent in parents for each in counts.children(parent)])
        assert filled is not None
        shares, leader = filled
    shares = [(domain, slices * counts.slice_size) for domain, slices in shares]
    for below in range(counts.slice_depth + 1, counts.leaf_depth + 1):
        unit = counts.units.get(below, 1)
        shares = [share for domain, pods in shares for share in _spread(counts.children(domain), pods, unit)]
    shares.sort(key=lambda share: share[0].path)
    return Packing(gang, _first_pods(shares, gang.count), leader)


def _start(counts: Counts, hopeful: Iterable[Domain] | None) -> tuple[_Shares, Domain | None] | None:
    gang = counts.gang
    for depth in counts.first_depths():
        if best := counts.best_fit(depth, hopeful):
            return [(best.domain, counts.needed)], best.domain if gang.leader else None
    return None if gang.required else _fill_any(counts, counts.at(depth), is_top=True)


def _fill_any(counts: Counts, domains: list[Count], *, is_top: bool = False) -> tuple[_Shares, Domain | None] | None:
    gang = counts.gang
    if gang.required or gang.preferred:
        domains.sort(key=lambda each: (-each.slices, each.pods, each.path))
    else:
        domains.sort()
    if not gang.leader:
        shares = _fill(domains, counts.needed)
        return None if shares is None else (shares, None)

    spare = sum(each.pods for each in domains) - gang.count
    able = [each for each in domains if each.beside_leader >= 0 and each.pods - each.beside_leader <= spare]
    if not able:
        return None
    first = min(able, key=lambda each: (-each.beside_leader, each.path)) if is_top else able[0]
    if counts.holds(first):
        best = min(filter(counts.holds, domains), key=lambda each: each.beside_leader)
        return [(best.domain, gang.count)], best.domain
    others = _fill([each for each in domains if each is not first], gang.count - first.beside_leader)
    assert others is not None
    return [(first.domain, first.beside_leader), *others], first.domain


def _fill(ordered: list[Count], slices: int) -> _Shares | None:
    """Whole domains in order, until the next could hold all that remains. That goes to the best fit."""
    shares: _Shares = []
    for position, count in enumerate(ordered):
        if count.slices >= slices:
            best = min(each for each in ordered[position:] if each.slices >= slices)
            return [*shares, (best.domain, slices)]
        if count.slices:
            shares.append((count.domain, count.slices))
            slices -= count.slices
    return None


def _spread(children: list[Count], pods: int, unit: int) -> _Shares:
    """Within a slice's domain, the tightest children are filled first."""
    shares = []
    for child in sorted(children, key=lambda each: (each.pods, each.path)):
        if share := min(pods, child.pods // unit * unit):
            shares.append((child.domain, share))
            pods -= share
    return shares


def _first_pods(shares: _Shares, pods: int) -> _Shares:
    kept = []
    for leaf, share in shares:
        if taken := min(share, pods):
            kept.append((leaf, taken))
            pods -= taken
    return kept
