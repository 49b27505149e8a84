"""A queue's or cohort's quota in use: reserved against nominal, and what is borrowed and lent."""

import msgspec

from tidegate.engine.model.basics.quantity import CEILING, amount_of
from tidegate.engine.model.objects.queues import ClusterQueue, Cohort
from tidegate.engine.state.queues import CohortState, LocalQueueState, QuotaScope
from tidegate.engine.state.quota import Cell, Pair
from tidegate.engine.state.state import State


class QuotaUse(msgspec.Struct, rename="camel"):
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
    own_nominal: int = 0
    """The quota that a cohort has itself, apart from its members'."""
    own_lent: int = 0
    """How much of that is borrowed, from inside the cohort or outside."""


Quotas = dict[Pair, QuotaUse]


def measure_tree(state: State, root: QuotaScope) -> dict[QuotaScope, Quotas]:
    measured: dict[QuotaScope, Quotas] = {}
    _sum_up(state, root, measured)
    _share_out_loans(root, measured)
    return measured


def local_quotas(local: LocalQueueState) -> list[QuotaUse]:
    """What a LocalQueue alone takes of its ClusterQueue's quota."""
    if local.queue is None:
        return []
    quotas = []
    for pair, cell in local.queue.held.items():
        reserved = local.reserved_usage.get(pair, 0)
        borrowed = max(0, reserved - cell.nominal) if local.queue.parent else 0
        quotas.append(QuotaUse(*pair, cell.nominal, reserved, borrowed))
    return quotas


def children_of(scope: QuotaScope) -> list[QuotaScope]:
    if not isinstance(scope, CohortState):
        return []
    return [*sorted(scope.queues, key=_name), *sorted(scope.cohorts, key=_name)]


def _name(scope: QuotaScope) -> str:
    return scope.name


def _sum_up(state: State, scope: QuotaScope, measured: dict[QuotaScope, Quotas]) -> None:
    lending_limits = _lending_limits(state, scope)
    quotas = measured[scope] = {
        pair: QuotaUse(
            *pair,
            nominal=cell.nominal,
            reserved=0 if isinstance(scope, CohortState) else cell.used,
            borrowed=_borrowed(cell) if scope.parent else 0,
            available=max(0, cell.available()),
            borrowing_limit=cell.borrowing_limit,
            lending_limit=lending_limits.get(pair),
            own_nominal=cell.nominal if isinstance(scope, CohortState) else 0,
        )
        for pair, cell in scope.held.items()
    }
    for child in children_of(scope):
        _sum_up(state, child, measured)
        for pair, quota in measured[child].items():
            if total := quotas.get(pair):
                total.nominal += quota.nominal
                total.reserved += quota.reserved


def _lending_limits(state: State, scope: QuotaScope) -> dict[Pair, int]:
    definition = state.objects.get(scope.key)
    groups = definition.spec.resource_groups if isinstance(definition, ClusterQueue | Cohort) else ()
    return {
        (flavor.name, quota.name): min(CEILING, amount_of(quota.name, quota.lending_limit))
        for group in groups
        for flavor in group.flavors
        for quota in flavor.resources
        if quota.lending_limit is not None
    }


def _share_out_loans(scope: QuotaScope, measured: dict[QuotaScope, Quotas]) -> None:
    """A cohort pools what is idle, so no loan has one lender. Each is shown its share, by what it has put in."""
    children = children_of(scope)
    for pair, cell in scope.held.items() if children else ():
        cells = {child: child.held[pair] for child in children if pair in child.held}
        spare = [cell.nominal, *map(_idle, cells.values())]
        if drawn := min(sum(spare), measured[scope][pair].lent + sum(map(_borrowed, cells.values()))):
            measured[scope][pair].own_lent, *shares = _apportion(drawn, spare)
            for child, share in zip(cells, shares, strict=True):
                measured[child][pair].lent = share
    for child in children:
        _share_out_loans(child, measured)


def _apportion(total: int, weights: list[int]) -> list[int]:
    """Whole shares that add up to `total`. What rounding down leaves goes to the largest remainders."""
    pool = sum(weights)
    parts = [divmod(total * weight, pool) for weight in weights]
    shares = [whole for whole, _ in parts]
    for index in sorted(range(len(parts)), key=lambda index: -parts[index][1])[: total - sum(shares)]:
        shares[index] += 1
    return shares


def _borrowed(cell: Cell) -> int:
    return max(0, cell.used - cell.subtree)


def _idle(cell: Cell) -> int:
    return max(0, cell.subtree - max(cell.used, cell.guaranteed))
