"""The one what-if, and the one test of fit.

Every hypothesis of the scheduler and of `explain` is a `Trial`: it changes the live state, asks `fits`, and is undone
when its block ends. It covers both kinds of capacity: quota, and a place on nodes.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from tidegate.engine.scheduler.placement.search import has_place
from tidegate.engine.state.nodes.domains import Place
from tidegate.engine.state.queues import Allocation, QueueState, Tree
from tidegate.engine.state.quota import Usage


def fits(wanted: Allocation, *, borrowing: bool = True) -> bool:
    """Whether there will be room once the evicted have stopped and their preemptors have started."""
    cells = wanted.queue.planned
    if not borrowing and any(cells[pair].used + x > cells[pair].nominal for pair, x in wanted.usage.items()):
        return False
    if not cells.have_room(wanted.usage):
        return False
    return has_place(wanted.gangs) if wanted.gangs else wanted.place is None or wanted.place.is_free("planned")


def is_vacant(wanted: Allocation) -> bool:
    """Whether no work that is still stopping is in the way. To start, a workload needs both this and `fits`."""
    return wanted.queue.held.have_room(wanted.usage) and (wanted.place is None or wanted.place.is_free("held"))


def combined(allocations: Iterable[Allocation]) -> list[Allocation]:
    """The same capacity in one allocation for each queue, for a trial that is made again and again."""
    sums: dict[QueueState, Usage] = {}
    places: dict[QueueState, Place] = {}
    for allocation in allocations:
        usage = sums.get(allocation.queue) or sums.setdefault(allocation.queue, {})
        for pair, amount in allocation.usage.items():
            usage[pair] = usage.get(pair, 0) + amount
        if allocation.place:
            place = places.setdefault(allocation.queue, Place())
            for room, amounts in allocation.place.items():
                place.include(room, amounts)
    return [Allocation(queue, usage, place=places.get(queue)) for queue, usage in sums.items()]


class Trial:
    """Use it in a `with` block. Its steps commute with those of the fold, so events may be emitted inside one."""

    __slots__ = ("_steps", "_vacated")

    def __init__(self) -> None:
        self._steps: list[tuple[Allocation, int]] = []
        self._vacated: tuple[Allocation, ...] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._replay(-1)

    def take(self, allocation: Allocation) -> None:
        """Plans as if it had been granted, or had not been freed after all."""
        allocation.plan(1)
        self._steps.append((allocation, 1))

    def free(self, *allocations: Allocation) -> None:
        """Plans as if they were gone."""
        for allocation in allocations:
            allocation.plan(-1)
            self._steps.append((allocation, -1))

    def vacate(self, tree: Tree) -> None:
        """As if nothing in the tree held or claimed anything, not even work that is stopping."""
        for queue in tree.queues:
            self.free(*combined([*queue.staying, *queue.claims.values()]))
        held = combined(holder for queue in tree.queues for holder in queue.holders.values())
        for allocation in held:
            allocation.hold(-1)
        self._vacated += tuple(held)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Undoes it for the length of a block."""
        self._replay(-1)
        try:
            yield
        finally:
            self._replay(1)

    def _replay(self, direction: int) -> None:
        for allocation, sign in self._steps:
            allocation.plan(direction * sign)
        for allocation in self._vacated:
            allocation.hold(-direction)
