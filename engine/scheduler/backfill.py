"""Backfill: quota is held for a workload that has waited long, and others pass only if they cannot delay it.

The reserved start is when it will fit if running workloads end at their maximum execution times. Those without one are
counted last, oldest first, so its wait is bounded by work that has started already.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.rules.budgets import spent_budget
from tidegate.engine.rules.ordering import age
from tidegate.engine.rules.timers import execution_ends_at
from tidegate.engine.scheduler.fit.assign import assign
from tidegate.engine.scheduler.fit.flavors import FIT, Assignment, Slot
from tidegate.engine.state.demand import Demand, FlavorOption
from tidegate.engine.state.queues import Holder, QueueState
from tidegate.engine.state.quota import Usage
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


def hold_against(
    state: State,
    queue: QueueState,
    workload: Workload,
    assignment: Assignment,
    kept: Sequence[tuple[QueueState, Usage]] = (),
) -> Hold | None:
    """The hold that a workload which fits would break by starting now. Other queues' holds bind only a borrower.

    `kept` is planned for the present cycle alone. Counted as taken, it would hide a hold or put off its start.
    """
    if not queue.tree.with_backfill:
        return None
    for other, usage in kept:
        other.planned.give_back(usage)
    hold = next(_holds_broken(state, queue, workload, assignment, with_due=True), None)
    for other, usage in kept:
        other.planned.take(usage)
    return hold


def hold_for(state: State, queue: QueueState, workload: Workload) -> Hold | None:
    """The hold that it has, if it is the oldest blocked workload of its queue and has waited long enough."""
    if queue.options.backfill_after_ms is None:
        return None
    for waiter, demand in _long_waiting(state, queue, None):
        if not _has_room(queue, demand) and (gone := _holders_that_must_end(state, queue, demand)):
            return _hold(waiter, _ends_at(state, gone[-1])) if waiter is workload else None
    return None


def clear_of_holds(
    state: State, queue: QueueState, workload: Workload, demand: Demand, assignment: Assignment
) -> Assignment:
    """The assignment, unless it breaks a hold and would not with another flavor for one of its resource groups."""
    if assignment.mode is not FIT or not queue.tree.with_backfill or all(len(g.flavors) == 1 for g in queue.groups):
        return assignment
    if not hold_against(state, queue, workload, assignment):
        return assignment
    for slot in assignment.chosen:
        narrowed, other = demand, assignment
        while other.mode is FIT:
            narrowed = _without_flavor(narrowed, slot, other.chosen[slot])
            other = assign(state, queue, workload, narrowed)
            if other.mode is FIT and not hold_against(state, queue, workload, other):
                return other
    return assignment


def _without_flavor(demand: Demand, slot: Slot, barred: FlavorOption) -> Demand:
    pod_sets, (index, group_index) = list(demand.pod_sets), slot
    groups = list(pod_sets[index].groups)
    options = (each._replace(objection="held") if each is barred else each for each in groups[group_index].options)
    groups[group_index] = groups[group_index]._replace(options=tuple(options))
    pod_sets[index] = pod_sets[index]._replace(groups=tuple(groups))
    return demand._replace(pod_sets=tuple(pod_sets), first_choice=None)


def _holds_broken(
    state: State, queue: QueueState, workload: Workload, assignment: Assignment, *, with_due: bool
) -> Iterator[Hold]:
    """A hold is due when its quota has come free. It lasts until its workload starts, which may not be served first."""
    for holding in queue.tree.with_backfill:
        if holding is not queue and not assignment.borrow_level:
            continue
        for waiter, demand in _long_waiting(state, holding, workload if holding is queue else None):
            if _has_room(holding, demand):
                # Only the older of two can be due, so that they never wait for each other.
                if (
                    with_due
                    and age(state, waiter) < age(state, workload)
                    and not _leaves_room(queue, assignment.usage, holding, demand, [])
                    and _can_start(state, holding, waiter, demand)
                ):
                    yield Hold(waiter, state.now)
            elif gone := _holders_that_must_end(state, holding, demand):  # else it can never fit, and nothing is held
                starts_by = _ends_at(state, gone[-1])
                in_time = _ends_in_time(state, workload, starts_by)
                if not in_time and not _leaves_room(queue, assignment.usage, holding, demand, gone):
                    yield _hold(waiter, starts_by)
                break


def _hold(workload: Workload, starts_by: float) -> Hold:
    return Hold(workload, None if starts_by == math.inf else int(starts_by))


def _ends_in_time(state: State, workload: Workload, starts_by: float) -> bool:
    return (execution_ends_at(workload, state.now) or math.inf) <= starts_by < math.inf


def _can_start(state: State, queue: QueueState, workload: Workload, demand: Demand) -> bool:
    assignment = assign(state, queue, workload, demand)
    return assignment.feasible and not any(_holds_broken(state, queue, workload, assignment, with_due=False))


def _long_waiting(state: State, queue: QueueState, rival: Workload | None) -> Iterator[tuple[Workload, Demand]]:
    """Oldest first. Within a queue, nothing is held against a workload that comes before it in line."""
    waited_since = state.now - (queue.options.backfill_after_ms or 0)
    rival_rank = (-(rival.priority or 0), age(state, rival)) if rival else (math.inf, (0, 0))
    lines = (line for local in queue.local_queues.values() for line in local.lines.values() if line.filed)
    for (*its_age, key), line in sorted((line.members.first(), line) for line in lines):
        if its_age[0] > waited_since:
            return
        waiter, demand = state.workloads[key], line.demand
        if demand is None or demand.objection or (-(waiter.priority or 0), tuple(its_age)) >= rival_rank:
            continue
        if not spent_budget(state, queue, line):
            yield waiter, demand


def _holders_that_must_end(state: State, queue: QueueState, demand: Demand) -> list[Holder] | None:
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


def _leaves_room(queue: QueueState, usage: Usage, holding: QueueState, demand: Demand, gone: list[Holder]) -> bool:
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


def _has_room(queue: QueueState, demand: Demand) -> bool:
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
