"""Admission fair sharing: within a ClusterQueue, the LocalQueue that has used least lately goes first."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from tidegate.engine.model.duration import duration_ms
from tidegate.engine.model.quantity import parse_quantity
from tidegate.engine.policy.quota import Usage
from tidegate.engine.state.nodes import LocalQueueNode, QueueNode
from tidegate.engine.workload import Record

if TYPE_CHECKING:
    from tidegate.engine.state.state import State


class Consumption(Record):
    """A LocalQueue's usage, decaying over time. Amounts are in cores, bytes and so on."""

    resources: dict[str, float]
    updated_at: int


def ranks_by_usage(state: State, queue: QueueNode) -> bool:
    if state.configuration.admission_fair_sharing is None:
        return False
    scope = queue.definition.spec.admission_scope
    return scope is not None and scope.admission_mode == "UsageBasedAdmissionFairSharing"


def local_queue_usage(state: State, local: LocalQueueNode) -> float:
    settings = state.configuration.admission_fair_sharing
    if settings is None or local.object is None:
        return 0.0
    weight = parse_quantity(local.object.spec.fair_sharing.weight)
    if weight <= 0:
        return math.inf
    consumption = state.base.consumption.get(local.key)
    amounts: dict[str, float] = dict(consumption.resources) if consumption else {}
    # Reservations that await their checks count already, or one LocalQueue could take a whole burst.
    if len(local.holders) > local.admitted_count:
        unadmitted = {pair: amount - local.admitted_usage.get(pair, 0) for pair, amount in local.reserved_usage.items()}
        _add(amounts, unadmitted, _entry_penalty(state))
    return sum(settings.resource_weights.get(name, 1) * amount for name, amount in amounts.items()) / float(weight)


def sample(state: State, local: LocalQueueNode, now: int, entering: Usage | None = None) -> None:
    """Moves the consumption towards what is admitted now, and adds the penalty of a workload that enters."""
    before = state.base.consumption.get(local.key) or Consumption({}, now)
    alpha = _alpha(state, now - before.updated_at)
    resources = {resource: (1 - alpha) * amount for resource, amount in before.resources.items()}
    _add(resources, local.admitted_usage, alpha)
    if entering:
        _add(resources, entering, _entry_penalty(state))
    state.base.consumption[local.key] = Consumption(resources, now)


def next_sample_at(state: State) -> int | None:
    settings = state.configuration.admission_fair_sharing
    return state.base.sampled_at + max(1, duration_ms(settings.usage_sampling_interval)) if settings else None


def _entry_penalty(state: State) -> float:
    settings = state.configuration.admission_fair_sharing
    return _alpha(state, duration_ms(settings.usage_sampling_interval)) if settings else 0


def _alpha(state: State, elapsed_ms: int) -> float:
    settings = state.configuration.admission_fair_sharing
    half_life_ms = duration_ms(settings.usage_half_life_time) if settings else 0
    return 1 - math.pow(0.5, elapsed_ms / half_life_ms) if half_life_ms else 0


def _add(amounts: dict[str, float], usage: Usage, factor: float) -> None:
    """In natural units. Sorted, because a float sum must not depend on how the state was rebuilt."""
    for (_, resource), amount in sorted(usage.items()):
        if amount:
            amounts[resource] = amounts.get(resource, 0) + factor * (amount / 1000 if resource == "cpu" else amount)
