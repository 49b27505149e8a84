"""The status of a queue, in Kueue's shape, from the folded state."""

import math

from tidegate.engine.model.basics.quantity import format_amount, format_nanos
from tidegate.engine.protocol.views import (
    ActiveCondition,
    ConsumedResources,
    FairSharingStatus,
    FlavorUsage,
    QueueStatus,
    ResourceUsage,
)
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.rules.fair_share import share_of
from tidegate.engine.state.queues import Inactive, LocalQueueState, QueueState, QuotaScope
from tidegate.engine.state.quota import Usage
from tidegate.engine.state.state import State

_INFINITE_SHARE = 2**63 - 1


def status_of(state: State, scope: QuotaScope | LocalQueueState) -> QueueStatus:
    """For a queue or cohort that has an object."""
    if isinstance(scope, LocalQueueState):
        return _local_queue_status(state, scope)
    if not isinstance(scope, QueueState):
        return QueueStatus(fair_sharing=_share(state, scope))
    reserved = _flavors(scope, {pair: cell.used for pair, cell in scope.held.items()}, with_borrowed=True)
    all_admitted = scope.admitted_count == len(scope.holders)
    return QueueStatus(
        (_condition(scope.inactive),),
        scope.pending_count,
        len(scope.holders),
        scope.admitted_count,
        reserved,
        reserved if all_admitted else _flavors(scope, scope.admitted_usage, with_borrowed=True),
        _share(state, scope),
    )


def local_queue_inactive(local: LocalQueueState) -> Inactive | None:
    queue = local.queue
    if queue is None or local.stopped:
        return Inactive("Stopped", "it is stopped")
    if queue.object and queue.inactive:
        return Inactive("ClusterQueueIsInactive", f"ClusterQueue {queue.name} is inactive: {queue.inactive.message}")
    return queue.inactive


def _local_queue_status(state: State, local: LocalQueueState) -> QueueStatus:
    fair_sharing = None
    if consumption := state.base.consumption.get(local.key):
        consumed = {
            resource: format_nanos(round(amount * 1000) * 10**6) for resource, amount in consumption.resources.items()
        }
        fair_sharing = FairSharingStatus(0, ConsumedResources(consumed, timestamp(consumption.updated_at)))
    admitted = _flavors(local.queue, local.admitted_usage, with_borrowed=False)
    all_admitted = local.admitted_count == len(local.holders)
    return QueueStatus(
        (_condition(local_queue_inactive(local)),),
        0 if local.stopped else local.pending_count,
        len(local.holders),
        local.admitted_count,
        admitted if all_admitted else _flavors(local.queue, local.reserved_usage, with_borrowed=False),
        admitted,
        fair_sharing,
    )


def _condition(inactive: Inactive | None) -> ActiveCondition:
    if inactive:
        return ActiveCondition("Active", "False", inactive.reason, f"Admits nothing: {inactive.message}")
    return ActiveCondition("Active", "True", "Ready", "Ready to admit workloads")


def _flavors(queue: QueueState | None, usage: Usage, with_borrowed: bool) -> tuple[FlavorUsage, ...]:
    if queue is None or queue.object is None:
        return ()
    flavors = []
    for group in queue.object.spec.resource_groups:
        for flavor in group.flavors:
            resources = []
            for name in sorted(group.covered_resources):
                total = usage.get((flavor.name, name), 0)
                beyond = max(0, total - queue.held[flavor.name, name].nominal) if queue.parent else 0
                borrowed = format_amount(name, beyond) if with_borrowed else None
                resources.append(ResourceUsage(name, format_amount(name, total), borrowed))
            flavors.append(FlavorUsage(flavor.name, tuple(resources)))
    return tuple(flavors)


def _share(state: State, scope: QuotaScope) -> FairSharingStatus | None:
    if state.configuration.fair_sharing is None:
        return None
    share = share_of(scope, scope.held)
    return FairSharingStatus(_INFINITE_SHARE if share.infinite else min(_INFINITE_SHARE, math.ceil(share.per_mille)))
