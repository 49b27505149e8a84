"""The lines that are ranked against each other: a ClusterQueue's, or one LocalQueue's where usage ranks those."""

from collections.abc import Iterator

from tidegate.engine.state.backlog import Backlog, Rank
from tidegate.engine.state.keyed_heap import KeyedHeap


class Waitlist:
    """Each line is ready to be tried, or parked until a wake-up because it has failed.

    With shortcuts, lines that have failed are kept in `backlog`, where the first `passed` are parked and the others
    ready. A wake-up then only has to set `passed` to 0.
    """

    __slots__ = ("backlog", "parked", "passed", "ready")

    def __init__(self) -> None:
        self.ready = KeyedHeap()
        self.parked: dict[str, Rank] = {}
        self.backlog = Backlog()
        self.passed = 0

    @property
    def is_empty(self) -> bool:
        return not (self.ready or self.parked or self.backlog)

    @property
    def has_ready(self) -> bool:
        return bool(self.ready) or self.passed < len(self.backlog)

    @property
    def parked_count(self) -> int:
        return len(self.parked) + self.passed

    def first(self) -> Rank:
        """Of the ready lines. There must be one."""
        if self.passed == len(self.backlog):
            return self.ready.first()
        woken = self.backlog.at(self.passed)
        return min(woken, self.ready.first()) if self.ready else woken

    def first_of_all(self) -> Rank:
        """Ready or parked."""
        firsts = [*self.parked.values(), *([self.ready.first()] if self.ready else ())]
        return min([*firsts, self.backlog.at(0)] if self.backlog else firsts)

    def ready_shapes(self) -> Iterator[str]:
        yield from self.ready
        yield from (rank[-1] for rank in self.backlog.starting_at(self.passed))

    def is_passed(self, rank: Rank) -> bool:
        """For a line in the backlog: whether it is parked."""
        return self.passed == len(self.backlog) or (self.passed > 0 and rank < self.backlog.at(self.passed))

    def take_out(self, shape: str) -> bool:
        """Returns whether the line was parked."""
        if shape in self.backlog:
            was_parked = self.is_passed(self.backlog[shape])
            self.backlog.remove(shape)
            self.passed -= was_parked
            return was_parked
        self.ready.discard(shape)
        return self.parked.pop(shape, None) is not None
