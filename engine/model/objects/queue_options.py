"""Our own queue policies. They are annotations, so that the manifest stays valid for Kueue."""

from collections.abc import Mapping
from typing import NamedTuple

from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.basics.names import check_resource_name
from tidegate.engine.model.basics.quantity import check_quantity, to_amount

BACKFILL_AFTER = "tidegate/backfill-after"
MIN_RUN_TIME = "tidegate/min-run-time"
BUDGET = "tidegate/budget"
BUDGET_PERIOD = "tidegate/budget-period"

CALENDAR_PERIODS = ("day", "week", "month")
_KNOWN = {
    "ClusterQueue": (BACKFILL_AFTER, MIN_RUN_TIME, BUDGET, BUDGET_PERIOD),
    "LocalQueue": (BUDGET, BUDGET_PERIOD),
}


class Budget(NamedTuple):
    amount_hours: dict[str, int]
    """Per resource, an amount (millicores, bytes, GPUs) times hours."""
    period: str
    """A calendar period, or a duration."""


class QueueOptions(NamedTuple):
    backfill_after_ms: int | None = None
    min_run_ms: int = 0
    budget: Budget | None = None


def queue_options(kind: str, annotations: Mapping[str, str]) -> QueueOptions:
    for name in annotations:
        # A misspelt policy would otherwise be silently off.
        if name.startswith("tidegate/") and name not in _KNOWN[kind]:
            raise InvalidError(_field(name), f"unknown; a {kind} takes {', '.join(_KNOWN[kind])}")
    return QueueOptions(
        _duration(annotations, BACKFILL_AFTER), _duration(annotations, MIN_RUN_TIME) or 0, _budget(annotations)
    )


def _duration(annotations: Mapping[str, str], name: str) -> int | None:
    try:
        return duration_ms(annotations[name]) if name in annotations else None
    except ValueError as error:
        raise InvalidError(_field(name), str(error)) from None


def _budget(annotations: Mapping[str, str]) -> Budget | None:
    if (BUDGET in annotations) != (BUDGET_PERIOD in annotations):
        raise InvalidError(_field(BUDGET_PERIOD), f"{BUDGET} and {BUDGET_PERIOD} must be given together")
    if BUDGET not in annotations:
        return None
    period = annotations[BUDGET_PERIOD]
    if period not in CALENDAR_PERIODS and (not period[:1].isdecimal() or not _duration(annotations, BUDGET_PERIOD)):
        raise InvalidError(_field(BUDGET_PERIOD), f"{shown(period)} is not day, week, month or a duration such as 12h")
    amount_hours: dict[str, int] = {}
    for entry in annotations[BUDGET].split(","):
        resource, equals, hours = (part.strip() for part in entry.partition("="))
        if not equals or resource in amount_hours:
            raise InvalidError(_field(BUDGET), "must give each resource once, as in cpu=1000,nvidia.com/gpu=200")
        check_resource_name(resource, _field(BUDGET))
        amount_hours[resource] = to_amount(resource, check_quantity(hours, _field(BUDGET)))
    return Budget(amount_hours, period)


def _field(name: str) -> str:
    return f"metadata.annotations[{name}]"
