"""A queue's or cohort's share of what its parent has to lend."""

import msgspec

from tidegate.engine.state.queues import QuotaScope
from tidegate.engine.state.quota import Cells


class Share(msgspec.Struct, frozen=True, order=True, gc=False):
    """Shares compare as tuples. Borrowers of weight 0 are infinite, and compare among themselves unweighted."""

    infinite: bool
    per_mille: float


NO_SHARE = Share(False, 0.0)


def borrowed_by(cells: Cells) -> dict[str, int]:
    """Per resource, over all flavors."""
    borrowed: dict[str, int] = {}
    for (_, resource), cell in cells.items():
        if cell.used > cell.subtree:
            borrowed[resource] = borrowed.get(resource, 0) + cell.used - cell.subtree
    return borrowed


def share_of(scope: QuotaScope, cells: Cells | None = None) -> Share:
    """The dominant resource's borrowed amount, per mille of the lendable, over the weight. By default, as planned."""
    if scope.parent is None:
        return NO_SHARE
    borrowed = borrowed_by(scope.planned if cells is None else cells)
    if not borrowed:
        return NO_SHARE
    numerator, denominator = scope.weight.as_integer_ratio()
    lendable = scope.parent.lendable
    # One division of exact integers, so that equal fractions give equal floats.
    highest = 0.0
    for resource, amount in borrowed.items():
        whole = lendable[resource] * (numerator or 1)
        if whole and (share := 1000 * amount * denominator / whole) > highest:
            highest = share
    return Share(numerator == 0, highest)
