"""One gang's counts, kept up to date while room is freed and taken. A leaf's change costs a step for each level."""

from bisect import bisect_left, insort
from collections.abc import Iterable

from tidegate.engine.scheduler.placement.counting import Count, Counts
from tidegate.engine.state.nodes.domains import Domain, Resources, Room
from tidegate.engine.state.nodes.gangs import Gang


class _Children:
    """Those of one domain that might take anything, and their sums."""

    __slots__ = ("counts", "losses", "pods", "slices")

    def __init__(self) -> None:
        self.counts: dict[Domain, Count] = {}
        self.slices = self.pods = 0
        self.losses: dict[int, int] = {}
        """How many of them lose so many workers to the leader."""

    def add(self, count: Count, unit: int, sign: int) -> None:
        self.slices += sign * count.slices
        self.pods += sign * (count.pods // unit * unit)
        if count.beside_leader >= 0:
            loss = count.pods - count.beside_leader
            if number := self.losses.pop(loss, 0) + sign:
                self.losses[loss] = number


class LiveCounts(Counts):
    """It starts with nothing free, and knows only what `set_free` tells it."""

    def __init__(self, gang: Gang) -> None:
        super().__init__(gang, gang.node_set.space("planned"))
        self.changed: dict[Domain, Count | None] = {}
        """The leaves that count differently than when this was last cleared, and how they counted then."""
        self.reads = 0
        """How many counts it has given out for packing."""
        self._levels: list[dict[Domain, Count]] = [{} for _ in range(self.leaf_depth + 1)]
        self._children: dict[Domain, _Children] = {}
        self._holding: dict[int, list[tuple[object, Count]]] = {depth: [] for depth in self.first_depths()}
        """The domains that hold the gang, the tightest first."""
        self._allowed: dict[Domain, bool] = {}

    def has_place(self) -> bool:
        if self.gang.required:
            return bool(self._holding[self.gang.required])
        return any(map(self.holds, self._levels[0].values()))

    def can_use(self, room: Room) -> bool:
        return room.leaves.get(self.gang.node_set) in self._levels[-1]

    def best_fit(self, depth: int, hopeful: Iterable[Domain] | None) -> Count | None:
        return self._holding[depth][0][1] if self._holding[depth] else None

    def children(self, domain: Domain) -> list[Count]:
        return self._read(self._children[domain].counts)

    def at(self, depth: int) -> list[Count]:
        return self._read(self._levels[depth])

    def set_free(self, room: Room, free: Resources) -> None:
        if (domain := room.leaves.get(self.gang.node_set)) is None:
            return
        old, new = self._levels[-1].get(domain), _unless_empty(self._count_leaf(domain, free))
        if old != new and self.changed.setdefault(domain, old) == new:
            del self.changed[domain]
        while old != new:
            self._file(domain, old, new)
            if (parent := domain.parent) is None:
                break
            siblings = self._children.get(parent) or self._children.setdefault(parent, _Children())
            unit = self.units.get(domain.depth, 1)
            if old:
                siblings.add(siblings.counts.pop(domain), unit, -1)
            if new:
                siblings.add(siblings.counts.setdefault(domain, new), unit, 1)
            domain, old = parent, self._levels[parent.depth].get(parent)
            new = _unless_empty(self._from_sums(parent, siblings.slices, siblings.pods, siblings.losses))

    def _file(self, domain: Domain, old: Count | None, new: Count | None) -> None:
        if new:
            self._levels[domain.depth][domain] = new
        else:
            del self._levels[domain.depth][domain]
        if (holding := self._holding.get(domain.depth)) is not None:
            if old and self.holds(old):
                del holding[bisect_left(holding, (self._tightness(old),))]
            if new and self.holds(new):
                insort(holding, (self._tightness(new), new))

    def _read(self, counts: dict[Domain, Count]) -> list[Count]:
        self.reads += len(counts)
        return list(counts.values())

    def _allows(self, leaf: Domain) -> bool:
        if leaf not in self._allowed:
            self._allowed[leaf] = super()._allows(leaf)
        return self._allowed[leaf]


def _unless_empty(count: Count) -> Count | None:
    return count if count.pods or count.beside_leader >= 0 else None
