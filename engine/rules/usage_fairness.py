"""Admission fair sharing: within a ClusterQueue, the LocalQueue that has used least lately goes first."""

import math
from functools import lru_cache

from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.model.basics.quantity import parse_quantity
from tidegate.engine.state.queues import LocalQueueState, QueueState
from tidegate.engine.state.quota import Usage
from tidegate.engine.state.state import Consumption, State


def ranks_by_usage(state: State, queue: QueueState) -> bool:
    if state.base.configuration.admission_fair_sharing is None:
        return False
    scope = queue.definition.spec.admission_scope
    return scope is not None and scope.admission_mode == "UsageBasedAdmissionFairSharing"


def local_queue_usage(state: State, local: LocalQueueState) -> float:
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
        _add(amounts, local.unadmitted_usage, _entry_penalty(state))
    return sum(settings.resource_weights.get(name, 1) * amount for name, amount in amounts.items()) / float(weight)


def sample(state: State, local: LocalQueueState, now: int, entering: Usage | None = None) -> None:
    """Moves the consumption towards what is admitted now, and adds the penalty of a workload that enters."""
    consumption = state.base.consumption.get(local.key)
    if consumption is None or consumption.updated_at != now:
        before = consumption or Consumption({}, now)
        alpha = _alpha(state, now - before.updated_at)
        decayed = {resource: (1 - alpha) * amount for resource, amount in before.resources.items()}
        consumption = state.base.consumption[local.key] = Consumption(decayed, now)
        _add(decayed, local.admitted_usage, alpha)
    else:
        # No time has passed, as between the admissions of one batch, so a resource can only be new.
        for (_, resource), amount in local.admitted_usage.items():
            if amount and resource not in consumption.resources:
                consumption.resources[resource] = 0.0
    if entering:
        _add(consumption.resources, entering, _entry_penalty(state))


def next_sample_at(state: State) -> int | None:
    settings = state.base.configuration.admission_fair_sharing
    return state.base.sampled_at + max(1, duration_ms(settings.usage_sampling_interval)) if settings else None


def _entry_penalty(state: State) -> float:
    settings = state.base.configuration.admission_fair_sharing
    return _penalty(settings.usage_sampling_interval, settings.usage_half_life_time) if settings else 0


@lru_cache(maxsize=8)
def _penalty(sampling_interval: str, half_life: str) -> float:
    return _decay(duration_ms(sampling_interval), duration_ms(half_life))


def _alpha(state: State, elapsed_ms: int) -> float:
    settings = state.configuration.admission_fair_sharing
    return _decay(elapsed_ms, duration_ms(settings.usage_half_life_time)) if settings else 0


def _decay(elapsed_ms: int, half_life_ms: int) -> float:
    return 1 - math.pow(0.5, elapsed_ms / half_life_ms) if half_life_ms else 0


def _add(amounts: dict[str, float], usage: Usage, factor: float) -> None:
    """In natural units. Sorted, because a float sum must not depend on how the state was rebuilt."""
    for (_, resource), amount in sorted(usage.items()):
        if amount:
            amounts[resource] = amounts.get(resource, 0) + factor * (amount / 1000 if resource == "cpu" else amount)
