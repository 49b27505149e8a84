"""A queue's or cohort's quota as the page draws it: reserved against nominal, and what is borrowed and lent."""

import msgspec

from tidegate.engine.state.queues import CohortState, LocalQueueState, QuotaScope
from tidegate.engine.state.quota import Cell, Pair


class Quota(msgspec.Struct, rename="camel"):
    """One flavor's resource, in amounts. A cohort's `nominal` and `reserved` include all that is under it."""

    flavor: str
    resource: str
    nominal: int
    reserved: int
    borrowed: int
    lent: int = 0
    available: int | None = None
    borrowing_limit: int | None = None
    lending_limit: int | None = None


Quotas = dict[Pair, Quota]


def measure_tree(root: QuotaScope) -> dict[QuotaScope, Quotas]:
    measured: dict[QuotaScope, Quotas] = {}
    _sum_up(root, measured)
    _share_out_loans(root, measured)
    return measured


def local_quotas(local: LocalQueueState) -> list[Quota]:
    """What a LocalQueue alone takes of its ClusterQueue's quota."""
    if local.queue is None:
        return []
    quotas = []
    for pair, cell in local.queue.held.items():
        reserved = local.reserved_usage.get(pair, 0)
        borrowed = max(0, reserved - cell.nominal) if local.queue.parent else 0
        quotas.append(Quota(*pair, cell.nominal, reserved, borrowed))
    return quotas


def children_of(scope: QuotaScope) -> list[QuotaScope]:
    if not isinstance(scope, CohortState):
        return []
    return [*sorted(scope.queues, key=_name), *sorted(scope.cohorts, key=_name)]


def _name(scope: QuotaScope) -> str:
    return scope.name


def _sum_up(scope: QuotaScope, measured: dict[QuotaScope, Quotas]) -> None:
    quotas = measured[scope] = {
        pair: Quota(
            *pair,
            nominal=cell.nominal,
            reserved=0 if isinstance(scope, CohortState) else cell.used,
            borrowed=_borrowed(cell) if scope.parent else 0,
            available=max(0, cell.available()),
            borrowing_limit=cell.borrowing_limit,
            lending_limit=cell.subtree - cell.guaranteed if cell.guaranteed else None,
        )
        for pair, cell in scope.held.items()
    }
    for child in children_of(scope):
        _sum_up(child, measured)
        for pair, quota in measured[child].items():
            if total := quotas.get(pair):
                total.nominal += quota.nominal
                total.reserved += quota.reserved


def _share_out_loans(scope: QuotaScope, measured: dict[QuotaScope, Quotas]) -> None:
    """A cohort pools what is idle, so no loan has one lender. Each is shown its share, by what it has put in."""
    children = children_of(scope)
    for pair, cell in scope.held.items() if children else ():
        cells = {child: child.held[pair] for child in children if pair in child.held}
        pool = cell.nominal + sum(map(_idle, cells.values()))
        drawn = min(pool, measured[scope][pair].lent + sum(map(_borrowed, cells.values())))
        for child, its_cell in cells.items() if drawn else ():
            measured[child][pair].lent = (2 * drawn * _idle(its_cell) + pool) // (2 * pool)
    for child in children:
        _share_out_loans(child, measured)


def _borrowed(cell: Cell) -> int:
    return max(0, cell.used - cell.subtree)


def _idle(cell: Cell) -> int:
    return max(0, cell.subtree - max(cell.used, cell.guaranteed))
