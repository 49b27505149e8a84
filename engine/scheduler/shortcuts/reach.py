"""The least that a line needs, and the most that it could get. Where the first exceeds the second, it is not tried.

Both err on the side of trying: a need is never too high, and a limit never too low.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from heapq import nlargest
from math import prod
from operator import add, itemgetter

from tidegate.engine.model.basics.quantity import CEILING
from tidegate.engine.rules.fair_share import NO_SHARE, Share, borrowed_by, share_of
from tidegate.engine.rules.timers import execution_ends_at
from tidegate.engine.scheduler.shortcuts.holder_sums import held_up_to, own_victims
from tidegate.engine.scheduler.shortcuts.room import room_needed
from tidegate.engine.scheduler.trial import Trial
from tidegate.engine.state.backlog import Amounts, Needs
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.nodes.gangs import Gang
from tidegate.engine.state.queues import Allocation, Line, QueueState, QuotaScope
from tidegate.engine.state.quota import Cell, Pair, Usage
from tidegate.engine.state.state import State

RUN_TIME: Pair = "", "ms"
"""Under backfill a line's time limit counts as one more thing that it needs. It comes last."""

_MOST_ALTERNATIVES = 16
_ROUNDING = 1 + 1e-9


def alternatives(demand: Demand, *, with_room: bool = False) -> list[Usage]:
    """Every assignment takes at least one of these. Groups that would make the list too long are left out."""
    found: list[Usage] = [] if demand.objection else [{}]
    rooms: list[Usage] = [{}]
    for _, count, group in demand.at_fewest_pods():
        options = [option for option in group.options if not option.objection]
        if len(found) == 1 or len(found) * len(options) <= _MOST_ALTERNATIVES:
            found = [usage | group.usage_on(option, count, usage) for usage in found for option in options]
            if with_room:
                rooms = [_larger(room, option.gang, count) for room in rooms for option in options]
    if with_room and found:
        found = [usage | room for usage, room in zip(found, rooms, strict=True)]
    return [{pair: amount for pair, amount in usage.items() if amount} for usage in found]


def _larger(room: Usage, gang: Gang | None, count: int) -> Usage:
    return room_needed(gang, count) if gang and count > next(iter(room.values()), 0) else room


def is_shut_out(queue: QueueState, demand: Demand) -> bool:
    """Whether some resource group has no flavor that is vacant now, even for the fewest pods."""
    held = queue.held
    for _, count, group in demand.at_fewest_pods():
        for option in group.options:
            if not option.objection and held.have_room(group.usage_on(option, count, {})):
                break
        else:
            return True
    return False


def are_exact(demand: Demand) -> bool:
    """Whether every assignment takes just one of the alternatives, and no more."""
    if demand.is_placed:
        return False
    choices = prod(len(group.options) for _, _, group in demand.at_fewest_pods())
    return choices <= _MOST_ALTERNATIVES and not any(pod_set.min_count for pod_set in demand.pod_sets)


def needs_of(state: State, queue: QueueState, line: Line) -> Needs:
    is_timed = queue.options.backfill_after_ms is not None
    if line.needs is None or is_timed:  # the time that is left differs from member to member
        assert line.demand is not None
        usages = alternatives(line.demand, with_room=line.demand.is_placed)
        if is_timed:
            left_ms = execution_ends_at(state.waiter(line.members.first()[-1]), 0)
            usages = [usage | {RUN_TIME: CEILING if left_ms is None else left_ms} for usage in usages]
        line.needs = [(tuple(usage), tuple(usage.values())) for usage in usages]
    return line.needs


class Reach:
    """Serves one tree, while no usage changes. What its queues have in common is worked out once for all."""

    def __init__(self, state: State) -> None:
        self._is_fair = state.configuration.fair_sharing is not None
        self._two_richest: dict[QuotaScope, list[tuple[Share, QuotaScope]]] = {}
        self._held_by_borrowers: dict[int, Counter[Pair]] = {}

    def limits(self, queue: QueueState, priority: int, pairs: Sequence[Pair]) -> tuple[Amounts, list[Amounts]]:
        """What is free, and for each way of preempting the most that it could give. A request must be within one."""
        planned, preemption = queue.planned, queue.preemption
        cells = [planned[pair] for pair in pairs]
        free = _available(cells)
        own = own_victims(queue, priority)
        reclaims = queue.parent is not None and preemption.reclaim_within_cohort != "Never"
        if not own:
            return free, self._reclaimable(queue, priority, pairs, cells, free) if reclaims else []
        with Trial() as trial:
            trial.free(Allocation(queue, own))
            alone = _available(cells)
            return free, [alone, *(self._reclaimable(queue, priority, pairs, cells, alone, trial) if reclaims else ())]

    def _reclaimable(
        self,
        queue: QueueState,
        priority: int,
        pairs: Sequence[Pair],
        cells: list[Cell],
        alone: Amounts,
        evicted: Trial | None = None,
    ) -> list[Amounts]:
        """`alone` is what is free with the queue's own victims gone, as they are in the plan meanwhile."""
        preemption = queue.preemption
        unused = tuple([cell.nominal - cell.used for cell in cells])
        if self._is_fair:
            with evicted.suspended() if evicted else nullcontext():
                rivals = [self._richest_sibling(side) for side, _ in _sides(queue, ())]
            limits = [tuple(map(max, unused, alone)), *_within_fair_share(queue, pairs, rivals)]
        else:
            limits = [unused]
            if queue.parent and queue.parent.parent and evicted:
                with evicted.suspended():  # what a cohort is owed is judged before anyone is evicted
                    limits += _owed_to_cohorts(queue, pairs)
            elif queue.parent and queue.parent.parent:
                limits += _owed_to_cohorts(queue, pairs)
        limits = [limit for limit in limits if min(limit, default=1) > 0]
        preempts_to_borrow = not self._is_fair and preemption.borrow_within_cohort.policy != "Never"
        if not (limits or preempts_to_borrow):
            return []
        ceiling = tuple(map(_under_own_limit, cells))
        if preempts_to_borrow or preemption.reclaim_within_cohort == "LowerPriority":
            with evicted.suspended() if evicted else nullcontext():
                lower = self._held_by_other_borrowers(queue, priority - 1, pairs)
            below = tuple(map(add, alone, lower))
            limits += [below] * preempts_to_borrow
            if preemption.reclaim_within_cohort == "LowerPriority":
                ceiling = tuple(map(min, ceiling, below))
        return [tuple(map(min, limit, ceiling)) for limit in limits]

    def _held_by_other_borrowers(self, queue: QueueState, priority: int, pairs: Sequence[Pair]) -> list[int]:
        """At this priority or lower."""
        total = self._held_by_borrowers.get(priority)
        if total is None:
            total = self._held_by_borrowers[priority] = Counter()
            for each in queue.tree.queues:
                if each.planned.borrowing(each.planned):
                    total.update(held_up_to(each, priority))
        own = held_up_to(queue, priority) if queue.planned.borrowing(queue.planned) else {}
        return [total[pair] - own.get(pair, 0) for pair in pairs]

    def _richest_sibling(self, ours: QuotaScope) -> Share:
        parent = ours.parent
        assert parent is not None
        if parent not in self._two_richest:
            shares = ((share_of(each), each) for each in (*parent.queues, *parent.cohorts))
            self._two_richest[parent] = nlargest(2, shares, key=itemgetter(0))
        return next((share for share, each in self._two_richest[parent] if each is not ours), NO_SHARE)


def _within_fair_share(queue: QueueState, pairs: Sequence[Pair], rivals: list[Share]) -> Iterator[Amounts]:
    """At each level: the most that leaves the preemptor's side with no higher share than its richest sibling."""
    for (ours, unlent), theirs in zip(_sides(queue, pairs), rivals, strict=True):
        if theirs == NO_SHARE or share_of(ours) > theirs:
            continue
        assert ours.parent is not None
        borrowed, limit = borrowed_by(ours.planned), []
        for pair, kept in zip(pairs, unlent, strict=True):
            cell, lendable = ours.planned[pair], ours.parent.lendable[pair[1]]
            allowed = int(theirs.per_mille * lendable * float(ours.weight) / 1000 * _ROUNDING)
            room = allowed - borrowed.get(pair[1], 0) + max(0, cell.subtree - cell.used) + kept
            limit.append(CEILING if theirs.infinite or not lendable else room)
        yield tuple(limit)


def _available(cells: list[Cell]) -> Amounts:
    return tuple([min(cell.available(), cell.capacity) for cell in cells])


def _under_own_limit(cell: Cell) -> int:
    limit = cell.borrowing_limit
    return cell.capacity if limit is None else min(cell.capacity, cell.subtree + limit - cell.used)


def _sides(queue: QueueState, pairs: Sequence[Pair]) -> Iterator[tuple[QuotaScope, list[int]]]:
    """The queue and its cohorts below the root, each with the unused guarantees beneath it, which are spent first."""
    side: QuotaScope = queue
    unlent = [0] * len(pairs)
    while side.parent:
        yield side, unlent
        cells = [side.planned[pair] for pair in pairs]
        unlent = [kept + max(0, cell.guaranteed - cell.used) for kept, cell in zip(unlent, cells, strict=True)]
        side = side.parent


def _owed_to_cohorts(queue: QueueState, pairs: Sequence[Pair]) -> Iterator[Amounts]:
    """What fits the quota of one of the queue's cohorts can be taken back from borrowers outside that cohort."""
    for side, unlent in _sides(queue, pairs):
        spare = [side.planned[pair].subtree - side.planned[pair].used for pair in pairs]
        if side is not queue and min(spare, default=0) >= 0:
            yield tuple(amount + kept for amount, kept in zip(spare, unlent, strict=True))
