"""A queue's or cohort's share of what its parent has to lend."""

from typing import NamedTuple

from tidegate.engine.state.queues import QuotaScope
from tidegate.engine.state.quota import Cells


class Share(NamedTuple):
    """Shares compare as tuples. Borrowers of weight 0 are infinite, and compare among themselves unweighted."""

    infinite: bool
    per_mille: float


NO_SHARE = Share(False, 0.0)


def share_of(scope: QuotaScope, cells: Cells | None = None) -> Share:
    """The dominant resource's borrowed amount, per mille of the lendable, over the weight. By default, as planned."""
    if scope.parent is None:
        return NO_SHARE
    borrowed: dict[str, int] = {}
    for (_, resource), cell in (scope.planned if cells is None else cells).items():
        if cell.used > cell.subtree:
            borrowed[resource] = borrowed.get(resource, 0) + cell.used - cell.subtree
    if not borrowed:
        return NO_SHARE
    numerator, denominator = scope.weight.as_integer_ratio()
    lendable = scope.parent.lendable
    # One division of exact integers, so that equal fractions give equal floats.
    shares = (
        1000 * amount * denominator / (lendable[resource] * (numerator or 1))
        for resource, amount in borrowed.items()
        if lendable[resource]
    )
    return Share(numerator == 0, max(shares, default=0.0))
