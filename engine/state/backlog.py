"""Lines in their order, indexed by the least that they need, so that a search passes whole runs of them at once.

It is a B-tree. Each branch keeps a few needs of which every line below it needs at least one. If none of those is
within reach, no line below can start.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from operator import le
from typing import Any

from tidegate.engine.state.quota import Pair

Rank = tuple[Any, ...]
"""A line's place in its queue's order. It starts with the negated priority and ends with the line's shape."""

Amounts = tuple[int, ...]
Alternative = tuple[tuple[Pair, ...], Amounts]
Needs = list[Alternative]
"""Alternatives: a line cannot start without all the amounts of at least one."""

Test = Callable[[Rank, Needs], bool]
"""What passes it must also pass with an earlier rank, and with smaller needs."""

_FAN_OUT = 32
_NEEDS_KEPT = 12


def _include(least: Needs, needs: Iterable[Alternative]) -> None:
    """Widens a summary so that it stands for these needs too."""
    for need in needs:
        pairs, amounts = need
        if any(known == pairs and all(map(le, lower, amounts)) for known, lower in least):
            continue
        least[:] = [each for each in least if each[0] != pairs or not all(map(le, amounts, each[1]))]
        if len(least) >= _NEEDS_KEPT:
            twin = next((each for each in reversed(least) if each[0] == pairs), least[-1])
            least.remove(twin)
            need = _common_part(need, twin)
        least.append(need)


def _common_part(one: Alternative, other: Alternative) -> Alternative:
    theirs = dict(zip(*other, strict=True))
    common = {pair: min(amount, theirs[pair]) for pair, amount in zip(*one, strict=True) if pair in theirs}
    return tuple(common), tuple(common.values())


class _Branch:
    """A leaf has `needs` for each of its lines. Any other branch has `children`, and the first rank of each."""

    __slots__ = ("children", "is_loose", "least", "needs", "ranks", "size")

    def __init__(self, ranks: list[Rank], needs: list[Needs], children: list["_Branch"]) -> None:
        self.ranks, self.needs, self.children = ranks, needs, children
        self.summarise()

    def summarise(self) -> None:
        self.size: int = len(self.needs) + sum(child.size for child in self.children)
        self.least: Needs = []
        self.is_loose = False
        """Whether `least` may be lower than it need be, because a line has left."""
        for needs in self.needs or [child.least for child in self.children]:
            _include(self.least, needs)

    def insert(self, rank: Rank, needs: Needs) -> "_Branch | None":
        """Returns its new sibling, if it has had to split."""
        self.size += 1
        _include(self.least, needs)
        at = bisect_right(self.ranks, rank)
        if not self.children:
            self.ranks.insert(at, rank)
            self.needs.insert(at, needs)
        else:
            at = max(0, at - 1)
            sibling = self.children[at].insert(rank, needs)
            self.ranks[at] = self.children[at].ranks[0]
            if sibling:
                self.ranks.insert(at + 1, sibling.ranks[0])
                self.children.insert(at + 1, sibling)
        if len(self.ranks) <= _FAN_OUT:
            return None
        half = slice(_FAN_OUT // 2, None)
        sibling = _Branch(self.ranks[half], self.needs[half], self.children[half])
        del self.ranks[half], self.needs[half], self.children[half]
        self.summarise()
        return sibling

    def remove(self, rank: Rank) -> None:
        self.size -= 1
        self.is_loose = True
        at = bisect_right(self.ranks, rank) - 1
        if not self.children:
            del self.ranks[at], self.needs[at]
            return
        child = self.children[at]
        child.remove(rank)
        if child.size:
            self.ranks[at] = child.ranks[0]
        else:
            del self.ranks[at], self.children[at]

    def search(self, start: int, test: Test) -> int | None:
        if not self.children:
            for position in range(start, self.size):
                if test(self.ranks[position], self.needs[position]):
                    return position
            return None
        offset = 0
        for child in self.children:
            if offset + child.size > start and test(child.ranks[0], child.least):
                if (found := child.search(max(0, start - offset), test)) is not None:
                    return offset + found
                if child.is_loose:
                    child.summarise()
                    self.is_loose = True
            offset += child.size
        return None


class Backlog(dict[str, Rank]):
    """Maps each shape to its rank. Change it only through the methods here. Positions count from 0, in order."""

    __slots__ = ("_root",)

    def __init__(self) -> None:
        self._root = _Branch([], [], [])

    def insert(self, rank: Rank, needs: Needs) -> None:
        self[rank[-1]] = rank
        if sibling := self._root.insert(rank, needs):
            self._root = _Branch([self._root.ranks[0], sibling.ranks[0]], [], [self._root, sibling])

    def remove(self, shape: str) -> None:
        self._root.remove(self.pop(shape))

    def count_before(self, rank: Rank) -> int:
        branch, count = self._root, 0
        while branch.children:
            at = max(0, bisect_right(branch.ranks, rank) - 1)
            count += sum([child.size for child in branch.children[:at]])
            branch = branch.children[at]
        return count + bisect_left(branch.ranks, rank)

    def at(self, position: int) -> Rank:
        branch = self._root
        while branch.children:
            for branch in branch.children:  # noqa: B020 (it descends into the child that the loop stops at)
                if position < branch.size:
                    break
                position -= branch.size
        return branch.ranks[position]

    def starting_at(self, position: int) -> Iterator[Rank]:
        return map(self.at, range(position, len(self)))

    def search(self, start: int, test: Test) -> int:
        """The first position, from `start` on, whose line passes the test. Failing that, the length."""
        found = self._root.search(start, test)
        return len(self) if found is None else found
