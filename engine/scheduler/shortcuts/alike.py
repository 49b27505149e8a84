"""Under fair sharing: for which other requests a failed search for victims would have failed in just the same way.

The request reaches the search only through comparisons: of its side's share with another's, and of itself with what is
free. Each one narrows the range of amounts for which it would have come out the same.
"""

from collections.abc import Iterable
from operator import le

from tidegate.engine.rules.fair_share import Share, borrowed_by
from tidegate.engine.state.backlog import Amounts
from tidegate.engine.state.queues import Allocation, QuotaScope
from tidegate.engine.state.quota import Cells, Pair, Usage

_ROUNDING = 1e-9


class Alike:
    """A range of amounts for each pair of a request. Make it before the search changes the plan."""

    def __init__(self, request: Allocation, contested: Iterable[Pair]) -> None:
        self._request = request
        self._lowest: Usage = {}
        self._highest: Usage = {}
        queue = request.queue
        for pair, amount in request.usage.items():
            cell = queue.planned[pair]
            free = min(cell.available(), queue.held[pair].available())
            self._lowest[pair], self._highest[pair] = (free + 1, cell.capacity) if pair in contested else (1, free)
            if amount <= (unused := cell.subtree - cell.used):
                self._highest[pair] = min(self._highest[pair], unused)
            else:
                self._lowest[pair] = max(self._lowest[pair], unused + 1)
        # Two flavors of one resource add up in a share, so their ranges would depend on each other.
        if len({resource for _, resource in request.usage}) < len(request.usage):
            self._pin()

    def includes(self, amounts: Amounts) -> bool:
        return all(map(le, self._lowest.values(), amounts)) and all(map(le, amounts, self._highest.values()))

    def did_not_fit(self, cells: Cells) -> None:
        pair = next(pair for pair, amount in self._request.usage.items() if not cells[pair].has_room(amount))
        self._lowest[pair] = max(self._lowest[pair], min(cells[pair].available(), cells[pair].capacity) + 1)

    def compared(self, side: QuotaScope, ours: Share, theirs: Share) -> None:
        """`side` has the request in place, and `ours` is its share."""
        assert side.parent is not None
        if not side.weight:
            self._pin()
        if not side.weight or theirs.infinite:
            return
        borrowed, must_stay_high = borrowed_by(side.planned), ours >= theirs
        for pair, amount in self._request.usage.items():
            if not (lendable := side.parent.lendable[pair[1]]):
                continue
            cell, has = side.planned[pair], borrowed.get(pair[1], 0)
            level = theirs.per_mille * lendable * float(side.weight) / 1000  # borrowing this much gives their share
            if ours <= theirs:
                room = max(0, int(level * (1 - _ROUNDING)) - has) + max(0, cell.subtree - cell.used)
                self._highest[pair] = min(self._highest[pair], amount + room)
            if must_stay_high and has and has >= level * (1 - _ROUNDING):
                spare = max(0, has - int(level * (1 + _ROUNDING)) - 1)
                self._lowest[pair] = max(self._lowest[pair], amount - spare)
                must_stay_high = not spare  # one resource that is clearly above their share is enough

    def _pin(self) -> None:
        self._lowest, self._highest = dict(self._request.usage), dict(self._request.usage)
