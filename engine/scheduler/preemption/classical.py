"""Classical preemption: within the queue, reclaiming from the cohort, and `borrowWithinCohort`."""

from collections.abc import Iterator
from heapq import merge
from itertools import chain
from typing import NamedTuple

from tidegate.engine.scheduler.assignment import Victim
from tidegate.engine.scheduler.preemption import victims as rules
from tidegate.engine.scheduler.preemption.victims import Need, candidates, minimise
from tidegate.engine.scheduler.trial import Trial, fits
from tidegate.engine.state.queues import CohortState, Holder, QueueState, QuotaScope


class _Borrower(NamedTuple):
    """Another ClusterQueue that is over its quota."""

    queue: QueueState
    path: tuple[QuotaScope, ...]
    """It, and its cohorts below the one that it shares with the preemptor. All must still be borrowing."""
    owes: bool
    """The request fits the quota of the preemptor's side, so the preemptor only takes back what it lent."""


def classical_victims(need: Need) -> list[Victim] | None:
    """Whom to evict so that the need fits, or None if no allowed choice would do."""
    borrowers = _useful_borrowers(need)
    for borrowing in _passes(need, borrowers):
        if not borrowing and not _can_stay_nominal(need):
            continue
        removed: list[Victim] = []
        with Trial() as trial:
            for victim in _in_order(need, borrowers, borrowing):
                trial.free(victim.holder)
                removed.append(victim)
                if fits(need, borrowing=borrowing):
                    return minimise(trial, need, removed, borrowing=borrowing)
    return None


def _useful_borrowers(need: Need) -> list[_Borrower]:
    """Most searches in a full cohort fail, so those that no other queue can help with look at none."""
    parent = need.queue.parent
    if parent is None or (parent.parent is None and not _preempts_to_borrow(need) and not _can_stay_nominal(need)):
        return []
    return [borrower for borrower in _borrowers(need) if any(candidates(need, borrower.queue))]


def _preempts_to_borrow(need: Need) -> bool:
    return need.queue.preemption.borrow_within_cohort.policy != "Never"


def _can_stay_nominal(need: Need) -> bool:
    """Whether the request is within its queue's own quota once every candidate of that queue is gone."""
    for pair, amount in need.usage.items():
        cell = need.queue.planned[pair]
        if (excess := cell.used + amount - cell.nominal) > 0:
            for holder in candidates(need, need.queue):
                if (excess := excess - holder.usage.get(pair, 0)) <= 0:
                    break
            else:
                return False
    return True


def _borrowers(need: Need) -> Iterator[_Borrower]:
    if need.queue.preemption.reclaim_within_cohort == "Never":
        return
    side: QuotaScope = need.queue
    remaining, owes = need.usage, False
    for ancestor in need.queue.ancestors():
        cells = side.planned
        owes = owes or all(cells[pair].used + amount <= cells[pair].subtree for pair, amount in remaining.items())
        remaining = {pair: cells[pair].beyond_guarantee(amount) for pair, amount in remaining.items()}
        yield from _borrowers_under(need, ancestor, side, (), owes)
        side = ancestor


def _borrowers_under(
    need: Need, cohort: CohortState, skip: QuotaScope, path: tuple[QuotaScope, ...], owes: bool
) -> Iterator[_Borrower]:
    for queue in cohort.queues:
        if queue is not skip and queue.planned.borrowing(need.contested):
            yield _Borrower(queue, (queue, *path), owes)
    for child in cohort.cohorts:
        if child is not skip and child.planned.borrowing(need.contested):
            yield from _borrowers_under(need, child, skip, (child, *path), owes)


def _passes(need: Need, borrowers: list[_Borrower]) -> tuple[bool, ...]:
    """For each pass, whether the preemptor may end up borrowing."""
    if not borrowers:
        return (True,)
    if not _preempts_to_borrow(need):
        cells = need.queue.planned
        if any(cells[pair].used >= cells[pair].nominal for pair in need.contested):
            return (True,)
        if not any(borrower.owes for borrower in borrowers):
            return False, True
    return True, False


def _in_order(need: Need, borrowers: list[_Borrower], borrowing: bool) -> Iterator[Victim]:
    """Those who owe the preemptor, then other borrowers, then its own queue. Each is judged when its turn comes."""

    def foreign(owes: bool) -> Iterator[Victim]:
        sources = [_offers(need, borrower, borrowing) for borrower in borrowers if borrower.owes == owes]
        for _, victim, borrower in merge(*sources, reverse=True) if len(sources) > 1 else chain(*sources):
            if _still_borrowing(need, borrower):
                yield victim

    own = (Victim(holder, rules.IN_CLUSTER_QUEUE) for holder in candidates(need, need.queue))
    if not borrowers:
        return own
    if borrowing and not _preempts_to_borrow(need):
        return chain(foreign(owes=True), own)
    return chain(foreign(owes=True), foreign(owes=False), own)


def _offers(need: Need, borrower: _Borrower, borrowing: bool) -> Iterator[tuple[tuple[int, int], Victim, _Borrower]]:
    for holder in candidates(need, borrower.queue):
        if not _still_borrowing(need, borrower):
            return
        if not borrower.owes and _yields_to_a_borrower(need, holder):
            yield holder.rank, Victim(holder, rules.IN_COHORT_RECLAIM_WHILE_BORROWING), borrower
        elif borrower.owes or not borrowing:
            yield holder.rank, Victim(holder, rules.IN_COHORT_RECLAMATION), borrower


def _still_borrowing(need: Need, borrower: _Borrower) -> bool:
    if len(borrower.path) == 1:
        return borrower.queue.planned.borrowing(need.contested)
    return all(scope.planned.borrowing(need.contested) for scope in borrower.path)


def _yields_to_a_borrower(need: Need, holder: Holder) -> bool:
    setting = need.queue.preemption.borrow_within_cohort
    threshold = setting.max_priority_threshold
    return (
        setting.policy != "Never"
        and holder.priority < (need.workload.priority or 0)
        and (threshold is None or holder.priority <= threshold)
    )
