"""Budgets: resource-hours per period. A spent budget holds new work, and stops nothing that runs."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.model.objects.queue_options import CALENDAR_PERIODS
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.state.queues import Line, LocalQueueState, QueueState
from tidegate.engine.state.state import Spending, State

HOUR_MS = 3_600_000

Spender = QueueState | LocalQueueState


class Balance(NamedTuple):
    """One resource of one queue's budget. Both figures are an amount (millicores, bytes, GPUs) times hours."""

    queue: str
    """The key of the ClusterQueue or LocalQueue."""
    resource: str
    allowed: int
    spent: float
    renews_at: int

    @property
    def is_spent(self) -> bool:
        return self.spent >= self.allowed

    @property
    def waiting(self) -> Waiting:
        kind, *_, name = self.queue.split("/")
        return Waiting(
            "Pending", f"the {self.resource} budget of {kind} {name} is spent until {timestamp(self.renews_at)}"
        )


def period_around(period: str, at: int) -> tuple[int, int]:
    """Its start and end. Calendar periods are in UTC, weeks start on Monday, and durations count from 1970."""
    if period not in CALENDAR_PERIODS:
        length = duration_ms(period)
        return at - at % length, at - at % length + length
    day = datetime.fromtimestamp(at // 1000, UTC).replace(hour=0, minute=0, second=0)
    if period == "month":
        start = day.replace(day=1)
        end = (start + timedelta(days=31)).replace(day=1)
    else:
        start = day - timedelta(days=day.weekday() if period == "week" else 0)
        end = start + timedelta(days=7 if period == "week" else 1)
    return int(start.timestamp()) * 1000, int(end.timestamp()) * 1000


def accrue(state: State, spender: Spender, at: int) -> None:
    """Brings the queue's spending up to date. The fold calls it before what the queue runs, or its budget, changes."""
    if spender.options.budget:
        state.base.spending[spender.key] = Spending(at, _spent(state, spender, spender.options.budget.period, at))
    else:
        state.base.spending.pop(spender.key, None)


def balances(state: State, spender: Spender) -> list[Balance]:
    """As of `state.now`."""
    budget = spender.options.budget
    if budget is None:
        return []
    spent = _spent(state, spender, budget.period, state.now)
    _, renews_at = period_around(budget.period, state.now)
    return [
        Balance(spender.key, resource, allowed, spent.get(resource, 0) / HOUR_MS, renews_at)
        for resource, allowed in budget.amount_hours.items()
    ]


def spent_budget(state: State, queue: QueueState, line: Line) -> Balance | None:
    """A budget that is spent, for a resource that the line's workloads ask for."""
    if line.demand is None or not (queue.options.budget or line.local_queue.options.budget):
        return None
    groups = (group for pod_set in line.demand.pod_sets for group in pod_set.groups)
    wanted = {resource for group in groups for resource, amount in group.per_pod.items() if amount}
    found = (*balances(state, line.local_queue), *balances(state, queue))
    return next((balance for balance in found if balance.is_spent and balance.resource in wanted), None)


def _spent(state: State, spender: Spender, period: str, at: int) -> dict[str, float]:
    start, _ = period_around(period, at)
    before = state.base.spending.get(spender.key) or Spending(at, {})
    spent = dict(before.amount_ms) if before.at >= start else {}
    for (_, resource), amount in spender.admitted_usage.items():
        if amount:
            spent[resource] = spent.get(resource, 0.0) + amount * max(0, at - max(before.at, start))
    return spent
