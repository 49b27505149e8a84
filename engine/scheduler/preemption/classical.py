"""Classical preemption: within the queue, reclaiming from the cohort, and `borrowWithinCohort`."""

from bisect import insort
from collections.abc import Iterable, Iterator
from operator import itemgetter

import msgspec

from tidegate.engine.scheduler.assignment import Victim
from tidegate.engine.scheduler.preemption import victims as rules
from tidegate.engine.scheduler.preemption.removal import Removal
from tidegate.engine.scheduler.preemption.victims import Need, candidates
from tidegate.engine.scheduler.trial import Trial
from tidegate.engine.state.queues import CohortState, Holder, QueueState, QuotaScope


class _Borrower(msgspec.Struct, gc=False):
    """Another ClusterQueue that is over its quota."""

    queue: QueueState
    cohorts: tuple[CohortState, ...]
    """Its cohorts below the one that it shares with the preemptor. They too must still be borrowing."""
    owes: bool
    """The request fits the quota of the preemptor's side, so the preemptor only takes back what it lent."""


_Turn = tuple[tuple[int, int], _Borrower, Victim | None, Iterator[Victim] | None]
"""A rank, a queue, its next offer and those that follow. One that has not been asked has its highest rank alone."""
_rank = itemgetter(0)


def classical_victims(need: Need) -> list[Victim] | None:
    """Whom to evict so that the need fits, or None if no allowed choice would do."""
    borrowers = _useful_borrowers(need)
    for borrowing in _passes(need, borrowers):
        if not borrowing and not _can_stay_nominal(need):
            continue
        with Trial() as trial:
            removal = Removal(trial, need, borrowing=borrowing)
            if any(map(removal.makes_room, _in_order(need, borrowers, borrowing))) or removal.has_made_room():
                return removal.needed()
    return None


def _useful_borrowers(need: Need) -> list[_Borrower]:
    """Most searches in a full cohort fail, so those that no other queue can help with look at none."""
    parent = need.queue.parent
    if parent is None or (parent.parent is None and not _preempts_to_borrow(need) and not _can_stay_nominal(need)):
        return []
    borrowers = _borrowers(need)
    return borrowers if _have_candidates(need, borrowers) else []


def _have_candidates(need: Need, borrowers: Iterable[_Borrower]) -> bool:
    return any(any(candidates(need, each.queue)) for each in borrowers)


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


def _borrowers(need: Need) -> list[_Borrower]:
    if need.queue.preemption.reclaim_within_cohort == "Never":
        return []
    side: QuotaScope = need.queue
    found, remaining, owes = [], need.usage, False
    for ancestor in need.queue.ancestors():
        cells = side.planned
        owes = owes or all(cells[pair].used + amount <= cells[pair].subtree for pair, amount in remaining.items())
        remaining = {pair: cells[pair].beyond_guarantee(amount) for pair, amount in remaining.items()}
        found += _borrowers_under(need, ancestor, side, (), owes)
        side = ancestor
    return found


def _borrowers_under(
    need: Need, cohort: CohortState, skip: QuotaScope, path: tuple[CohortState, ...], owes: bool
) -> list[_Borrower]:
    found = [
        _Borrower(queue, path, owes)
        for queue in cohort.queues
        if queue.planned.borrowing(need.contested) and queue is not skip and queue.staying
    ]
    for child in cohort.cohorts:
        if child is not skip and child.planned.borrowing(need.contested):
            found += _borrowers_under(need, child, skip, (child, *path), owes)
    return found


def _passes(need: Need, borrowers: list[_Borrower]) -> tuple[bool, ...]:
    """For each pass, whether the preemptor may end up borrowing."""
    if not borrowers:
        return (True,)
    if not _preempts_to_borrow(need):
        cells = need.queue.planned
        if any(cells[pair].used >= cells[pair].nominal for pair in need.contested):
            return (True,)
        if not _have_candidates(need, (each for each in borrowers if each.owes)):
            return False, True
    return True, False


def _in_order(need: Need, borrowers: list[_Borrower], borrowing: bool) -> Iterator[Victim]:
    """Those who owe the preemptor, then other borrowers, then its own queue. Each is judged when its turn comes."""
    if borrowers:
        yield from _by_rank(need, [each for each in borrowers if each.owes], borrowing)
        if not borrowing or _preempts_to_borrow(need):
            yield from _by_rank(need, [each for each in borrowers if not each.owes], borrowing)
    for holder in candidates(need, need.queue):
        yield Victim(holder, rules.IN_CLUSTER_QUEUE)


def _by_rank(need: Need, borrowers: list[_Borrower], borrowing: bool) -> Iterator[Victim]:
    """Merges their offers. Most searches need few, so a queue is asked only once its last holder could be next."""
    turns: list[_Turn] = [(each.queue.staying[-1].rank, each, None, None) for each in borrowers]
    turns.sort(key=_rank)
    while turns:
        _, borrower, victim, offers = turns.pop()
        if not all(scope.planned.borrowing(need.contested) for scope in (borrower.queue, *borrower.cohorts)):
            continue
        if victim:
            yield victim
        offers = offers or _offers(need, borrower, borrowing)
        if victim := next(offers, None):
            insort(turns, (victim.holder.rank, borrower, victim, offers), key=_rank)


def _offers(need: Need, borrower: _Borrower, borrowing: bool) -> Iterator[Victim]:
    for holder in candidates(need, borrower.queue):
        if not borrower.owes and _yields_to_a_borrower(need, holder):
            yield Victim(holder, rules.IN_COHORT_RECLAIM_WHILE_BORROWING)
        elif borrower.owes or not borrowing:
            yield Victim(holder, rules.IN_COHORT_RECLAMATION)


def _yields_to_a_borrower(need: Need, holder: Holder) -> bool:
    setting = need.queue.preemption.borrow_within_cohort
    threshold = setting.max_priority_threshold
    return (
        setting.policy != "Never"
        and holder.priority < (need.workload.priority or 0)
        and (threshold is None or holder.priority <= threshold)
    )
