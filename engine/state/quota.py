"""Quota in a tree: what a queue may use of one flavor's resource, given what the others use.

`commit.lua` repeats `add` and `available`, and refuses a reservation on which the two disagree.
"""

from collections.abc import Iterable

from tidegate.engine.model.basics.quantity import CEILING

Pair = tuple[str, str]
"""A flavor and a resource."""

Usage = dict[Pair, int]
"""Amounts by pair. What a workload holds or claims has no zeros."""


class Cell:
    """One pair at one ClusterQueue or cohort."""

    __slots__ = ("borrowing_limit", "capacity", "guaranteed", "height", "nominal", "parent", "subtree", "used")

    def __init__(self, nominal: int = 0, borrowing_limit: int | None = None, height: int = 0) -> None:
        self.nominal = nominal
        self.borrowing_limit = borrowing_limit
        self.height = height
        """Levels of cohort from here down: 0 for a ClusterQueue."""
        self.parent: Cell | None = None
        self.subtree = nominal
        """Its own quota and all that its children lend."""
        self.guaranteed = 0
        """The part of `subtree` that is never lent."""
        self.capacity = nominal
        """The most that it could use if nobody else used anything."""
        self.used = 0
        """A queue's reservations; for a cohort, what its children use beyond their guarantees."""

    def withhold(self, lending_limit: int | None) -> None:
        """Call once every child has joined."""
        self.guaranteed = 0 if lending_limit is None else max(0, self.subtree - lending_limit)

    def join(self, parent: "Cell") -> None:
        self.parent = parent
        parent.subtree = min(CEILING, parent.subtree + self.subtree - self.guaranteed)

    def measure_capacity(self) -> None:
        """Call after the parent's has been measured."""
        if self.parent is None:
            self.capacity = self.subtree
            return
        self.capacity = min(CEILING, self.guaranteed + self.parent.capacity)
        if self.borrowing_limit is not None:
            self.capacity = min(self.capacity, self.subtree + self.borrowing_limit)

    def add(self, amount: int) -> None:
        """Takes quota, or with a negative amount returns it."""
        cell: Cell | None = self
        while cell is not None:
            before = cell.used
            cell.used = after = before + amount
            if guaranteed := cell.guaranteed:
                amount = max(after, guaranteed) - max(before, guaranteed)
            cell = cell.parent

    def available(self) -> int:
        """What can be reserved now. It is negative where quota was lowered below usage."""
        parent = self.parent
        if parent is None:
            return self.subtree - self.used
        from_parent = parent.subtree - parent.used if parent.parent is None else parent.available()
        if self.borrowing_limit is not None:
            from_parent = min(from_parent, self.subtree + self.borrowing_limit - max(self.used, self.guaranteed))
        return self.guaranteed - self.used + from_parent if self.guaranteed > self.used else from_parent

    def has_room(self, amount: int) -> bool:
        """The one test of whether quota fits."""
        return amount == 0 or (amount <= self.available() and amount <= self.capacity)

    def beyond_guarantee(self, amount: int) -> int:
        """The part of a new amount that would count against the parent."""
        return max(0, amount - self.guaranteed + self.used) if self.guaranteed > self.used else amount

    def lender(self, amount: int) -> "Cell":
        """The lowest cell, from this one up, whose subtree's quota covers the amount. Failing that, the root."""
        cell = self
        while cell.parent is not None and cell.used + amount > cell.subtree:
            amount = cell.beyond_guarantee(amount)
            cell = cell.parent
        return cell


class Cells(dict[Pair, Cell]):
    """A ClusterQueue's or cohort's cells."""

    __slots__ = ()

    def add(self, usage: Usage, sign: int = 1) -> None:
        """Takes quota, or with a sign of -1 returns it."""
        for pair, amount in usage.items():
            cell = self[pair]
            if cell.parent is None:
                cell.used += sign * amount
            else:
                cell.add(sign * amount)

    def have_room(self, usage: Usage) -> bool:
        for pair, amount in usage.items():  # noqa: SIM110 (a generator costs more than the test)
            if not self[pair].has_room(amount):
                return False
        return True

    def borrowing(self, pairs: Iterable[Pair]) -> bool:
        """Whether any of the pairs is used beyond the subtree's own quota."""
        for pair in pairs:
            cell = self.get(pair)
            if cell is not None and cell.used > cell.subtree:
                return True
        return False
