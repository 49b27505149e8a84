"""Backfill: quota is held for a workload that has waited long, and others pass only if they cannot delay it.

The reserved start is when it will fit if running workloads end at their maximum execution times. Those without one are
counted last, oldest first, so its wait is bounded by work that has started already.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tidegate.engine.policy.budgets import spent_budget
from tidegate.engine.policy.demand import Demand
from tidegate.engine.policy.flavors import Assignment
from tidegate.engine.policy.ordering import age
from tidegate.engine.policy.quota import Usage
from tidegate.engine.policy.timers import execution_ends_at
from tidegate.engine.state.nodes import Holder, QueueNode
from tidegate.engine.status import Waiting
from tidegate.engine.workload import Workload

if TYPE_CHECKING:
    from tidegate.engine.state.state import State


class Hold(NamedTuple):
    workload: Workload
    """The one for which quota is held."""
    starts_by: int | None
    """None if it depends on a workload that has no maximum execution time."""

    @property
    def waiting(self) -> Waiting:
        return Waiting(
            "Pending", "the free quota is held by backfill for an older workload, which this one could delay"
        )


def hold_against(state: State, queue: QueueNode, workload: Workload, assignment: Assignment) -> Hold | None:
    """The hold that a workload which fits would break by starting now. Other queues' holds bind only a borrower."""
    for holding in queue.tree.with_backfill:
        if holding is not queue and not assignment.borrow_level:
            continue
        for blocked, demand in _long_blocked(state, holding, workload if holding is queue else None):
            gone = _holders_that_must_end(state, holding, demand)
            if gone is None:
                continue  # it can never fit, so nothing is held for it
            starts_by = _ends_at(state, gone[-1])
            ends_at = execution_ends_at(workload, state.now) or math.inf
            if ends_at <= starts_by < math.inf or _leaves_room(queue, assignment.usage, holding, demand, gone):
                break
            return Hold(blocked, None if starts_by == math.inf else int(starts_by))
    return None


def _long_blocked(state: State, queue: QueueNode, rival: Workload | None) -> Iterator[tuple[Workload, Demand]]:
    """Oldest first. Within a queue, nothing is held against a workload that comes before it in line."""
    waited_since = state.now - (queue.options.backfill_after_ms or 0)
    rival_rank = (-(rival.priority or 0), age(state, rival)) if rival else (math.inf, (0, 0))
    lines = (line for local in queue.local_queues.values() for line in local.lines.values() if line.filed)
    for (*its_age, key), line in sorted((line.members.first(), line) for line in lines):
        if its_age[0] > waited_since:
            return
        blocked, demand = state.workloads[key], line.demand
        if demand is None or demand.objection or (-(blocked.priority or 0), tuple(its_age)) >= rival_rank:
            continue
        if not _has_room(queue, demand) and not spent_budget(state, queue, line):
            yield blocked, demand


def _holders_that_must_end(state: State, queue: QueueNode, demand: Demand) -> list[Holder] | None:
    running = [holder for other in queue.tree.queues for holder in other.staying]
    running.sort(key=lambda holder: (_ends_at(state, holder), holder.workload.reserved_seq))
    gone: list[Holder] = []
    fits = False
    for holder in running:
        holder.queue.planned.give_back(holder.usage)
        gone.append(holder)
        if fits := _has_room(queue, demand):
            break
    for holder in gone:
        holder.queue.planned.take(holder.usage)
    return gone if fits else None


def _leaves_room(queue: QueueNode, usage: Usage, holding: QueueNode, demand: Demand, gone: list[Holder]) -> bool:
    queue.planned.take(usage)
    for holder in gone:
        holder.queue.planned.give_back(holder.usage)
    fits = _has_room(holding, demand)
    for holder in gone:
        holder.queue.planned.take(holder.usage)
    queue.planned.give_back(usage)
    return fits


def _ends_at(state: State, holder: Holder) -> float:
    admitted_at = holder.workload.admitted_at
    return (admitted_at and execution_ends_at(holder.workload, admitted_at)) or math.inf


def _has_room(queue: QueueNode, demand: Demand) -> bool:
    """Whether, as planned, some flavor of every group has room for the fewest pods that would do."""
    usage: Usage = {}
    for pod_set in demand.pod_sets:
        count = min(pod_set.count, pod_set.min_count or pod_set.count)
        for group in pod_set.groups:
            for option in group.options:
                pairs = {(option.name, resource): per_pod * count for resource, per_pod in group.per_pod.items()}
                wanted = {pair: amount + usage.get(pair, 0) for pair, amount in pairs.items()}
                if not option.objection and queue.planned.have_room(wanted):
                    usage |= wanted
                    break
            else:
                return False
    return True
