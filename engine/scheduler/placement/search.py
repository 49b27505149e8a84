"""Finding a place for all the gangs of a workload, or only whether there is one.

Under the shortcuts a gang that had no place is looked for again only where room has come free since, so that a finish
costs the same in a cluster of any size.
"""

from collections.abc import Iterable, Iterator, Sequence

from tidegate.engine.scheduler.placement.counting import Counts
from tidegate.engine.scheduler.placement.packing import Packing, pack
from tidegate.engine.state.nodes.domains import Basis, Domain, FreeSpace, Place
from tidegate.engine.state.nodes.gangs import Gang

_FAILURES_KEPT = 50_000
_GAINS_READ = 256


def find_place(gangs: Sequence[Gang], basis: Basis = "planned") -> list[Packing] | None:
    packings = _pack_in_order(gangs, basis)
    return packings if len(packings) == len(gangs) else None


def has_place(gangs: Sequence[Gang], basis: Basis = "planned") -> bool:
    """Whether `find_place` would find one."""
    if len(gangs) == 1:
        return _is_held(gangs[0], gangs[0].node_set.space(basis))
    return first_without_place(gangs, basis) is None


def first_without_place(gangs: Sequence[Gang], basis: Basis) -> Gang | None:
    for gang in gangs:
        if not _is_held(gang, gang.node_set.space(basis)):
            return gang
    placed = len(_pack_in_order(gangs, basis)) if len(gangs) > 1 else len(gangs)
    return gangs[placed] if placed < len(gangs) else None


def place_of(packings: Iterable[Packing]) -> Place:
    place = Place()
    for gang, leaves, leader in packings:
        per_pod = dict(gang.per_pod)
        for leaf, pods in leaves:
            assert leaf.room is not None
            place.include(leaf.room, per_pod, pods)
        if leader and leader.room and gang.leader:
            place.include(leader.room, dict(gang.leader))
    return place


def _pack_in_order(gangs: Sequence[Gang], basis: Basis) -> list[Packing]:
    """Each goes into what the earlier ones left, without going back. It stops at the first that has no place."""
    packings: list[Packing] = []
    taken: list[Place] = []
    try:
        for gang in gangs:
            if packings:
                taken.append(place_of(packings[-1:]))
                _set_aside(taken[-1], 1)
            if (packing := _pack(gang, basis)) is None:
                break
            packings.append(packing)
    finally:
        for place in taken:
            _set_aside(place, -1)
    return packings


def _set_aside(place: Place, sign: int) -> None:
    for room, amounts in place.items():
        room.add(room.tentative, amounts, sign)


def _pack(gang: Gang, basis: Basis) -> Packing | None:
    space = gang.node_set.space(basis)
    has_failed = gang in space.failures
    if has_failed and not _is_held(gang, space):
        return None
    packing = pack(Counts(gang, space), _gainers(gang, space) if has_failed and gang.required else None)
    if packing is None and gang.required:
        _remember(gang, space, 0)
    return packing


def _is_held(gang: Gang, space: FreeSpace) -> bool:
    """Whether one domain of the required level holds it, or else the whole set does."""
    if not (gang.count or gang.leader):
        return True
    gang.node_set.meter.steps += 1
    if not gang.required:
        return _is_held_anywhere(gang, space)
    counts = None
    if gang in space.failures:
        domains = _gainers(gang, space)
    else:
        counts = Counts(gang, space)
        domains = counts.hopeful(gang.required, gang.count)
    for domain in domains:
        counts = counts or Counts(gang, space)
        if counts.holds(counts.of(domain)):
            return True
    _remember(gang, space, 0)
    return False


def _is_held_anywhere(gang: Gang, space: FreeSpace) -> bool:
    root = gang.node_set.root
    if space.bound(root, gang.per_pod) < gang.count:
        return False
    if gang in space.failures:
        since, pods = space.failures[gang]
        for number, leaf in enumerate(space.gained_since(since, len(gang.node_set.levels))):
            pods += space.bound(leaf, gang.per_pod)
            if pods >= gang.count or number >= _GAINS_READ:
                break
        else:
            if pods == space.failures[gang][1]:
                _remember(gang, space, pods)
            return False
    counts = Counts(gang, space)
    count = counts.of(root)
    if count.pods < gang.count and len(gang.layers) <= 1:  # inner layers round down, which a gain can undo
        _remember(gang, space, count.pods)
    return counts.holds(count)


def _gainers(gang: Gang, space: FreeSpace) -> Iterator[Domain]:
    gained = space.gained_since(space.failures[gang][0], gang.required)
    return (domain for domain in gained if space.bound(domain, gang.per_pod) >= gang.count)


def _remember(gang: Gang, space: FreeSpace, pods: int) -> None:
    if gang.shortcuts:
        if len(space.failures) >= _FAILURES_KEPT:
            space.failures.clear()
        space.failures[gang] = space.clock, pods
