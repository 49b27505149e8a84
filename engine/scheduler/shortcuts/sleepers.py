"""Which queues a wake-up can leave asleep.

In a full cohort most finishes free too little for any parked line. A queue with a short backlog remembers the least
free quota that one of its lines needs, so finding that out costs one comparison.
"""

from tidegate.engine.scheduler.shortcuts.holder_sums import own_victims
from tidegate.engine.scheduler.shortcuts.reach import needs_of
from tidegate.engine.scheduler.shortcuts.room import is_room
from tidegate.engine.state.queues import QueueState, Tree
from tidegate.engine.state.quota import Usage
from tidegate.engine.state.state import State

_SHORT_BACKLOG = 32


def worth_waking(state: State, tree: Tree) -> list[QueueState]:
    """Of the queues that have parked lines, those whose turns could make a difference."""
    if not state.shortcuts or tree.stopping or tree.with_backfill:
        return list(tree.with_parked)
    is_fair = state.configuration.fair_sharing is not None
    hopeful = {queue for queue in tree.with_parked if _has_hope(state, queue, is_fair)}
    if not (hopeful or tree.with_ready or tree.with_claims):
        return []
    return [queue for queue in tree.with_parked if queue in hopeful or not fails_unnoticed(queue, is_fair)]


def fails_unnoticed(queue: QueueState, is_fair: bool) -> bool:
    """Whether its failures affect no other head, and no admission can give its lines hope before a wake-up."""
    preemption = queue.definition.spec.preemption
    only_reclaims = preemption.reclaim_within_cohort == "Any" and preemption.borrow_within_cohort.policy == "Never"
    return only_reclaims and not (is_fair or queue.tree.with_backfill)


def _has_hope(state: State, queue: QueueState, is_fair: bool) -> bool:
    if queue.claims or queue in queue.tree.with_ready or not queue.waitlists:
        return True
    if queue.least_needed is not None:
        for pair, amount in queue.least_needed.items():
            if amount <= queue.planned[pair].available():
                break
        else:
            return False
    queue.least_needed = _least_needed(state, queue, is_fair)
    return queue.least_needed is None


def _least_needed(state: State, queue: QueueState, is_fair: bool) -> Usage | None:
    """Amounts of which one must come free before any line can start. None if that is not sure."""
    preemption = queue.definition.spec.preemption
    reclaims = queue.parent is not None and preemption.reclaim_within_cohort != "Never"
    if reclaims and (is_fair or len(queue.ancestors()) > 1 or preemption.borrow_within_cohort.policy != "Never"):
        return None
    least: Usage = {}
    for waitlist in queue.waitlists.values():
        if waitlist.parked_count > _SHORT_BACKLOG:
            return None
        for shape, rank in (*waitlist.parked.items(), *waitlist.backlog.items()):
            own = own_victims(queue, -rank[0])
            for pairs, amounts in needs_of(state, queue, state.lines[shape]):
                for pair, amount in zip(pairs, amounts, strict=True):
                    if is_room(pair):
                        return None  # those come last, so it has its quota
                    cell, needed = queue.planned[pair], amount - own.get(pair, 0)
                    if needed > cell.available() and not (reclaims and needed <= cell.nominal - cell.used):
                        least[pair] = min(needed, least.get(pair, needed))
                        break
                else:
                    return None
    return least
