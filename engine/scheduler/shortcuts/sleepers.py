"""Which queues a wake-up can leave asleep.

In a full cohort most finishes free too little for any parked line. A queue with a short backlog remembers the least
free quota that one of its lines needs, so finding that out costs one comparison.
"""

from tidegate.engine.scheduler.shortcuts.holder_sums import own_victims
from tidegate.engine.scheduler.shortcuts.reach import needs_of
from tidegate.engine.state.backlog import Alternative
from tidegate.engine.state.queues import QueueState, Tree
from tidegate.engine.state.quota import Pair, Usage
from tidegate.engine.state.state import State

_SHORT_BACKLOG = 32


def worth_waking(state: State, tree: Tree) -> list[QueueState]:
    """Of the queues that have parked lines, those whose turns could make a difference."""
    if not state.shortcuts or tree.stopping or tree.meets_holds:
        return list(tree.with_parked)
    is_fair = state.configuration.fair_sharing is not None
    hopeful = {queue for queue in tree.with_parked if _has_hope(state, queue, is_fair)}
    if not (hopeful or tree.with_ready or tree.with_claims):
        return []
    return [queue for queue in tree.with_parked if queue in hopeful or not fails_unnoticed(queue, is_fair)]


def fails_unnoticed(queue: QueueState, is_fair: bool) -> bool:
    """Whether its failures affect no other head, and no admission can give its lines hope before a wake-up."""
    preemption = queue.preemption
    only_reclaims = preemption.reclaim_within_cohort == "Any" and preemption.borrow_within_cohort.policy == "Never"
    return only_reclaims and not (is_fair or queue.tree.meets_holds)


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
    if not has_plain_reach(queue, is_fair):
        return None
    least: Usage = {}
    for waitlist in queue.waitlists.values():
        if waitlist.parked_count > _SHORT_BACKLOG:
            return None
        for shape, rank in (*waitlist.parked.items(), *waitlist.backlog.items()):
            for need in needs_of(state, queue, state.lines[shape]):
                if (short := shortage(queue, -rank[0], need)) is None:
                    return None
                pair, needed = short
                if pair not in least or needed < least[pair]:
                    least[pair] = needed
    return least


def has_plain_reach(queue: QueueState, is_fair: bool) -> bool:
    """Whether all that it can take from other queues is what is left of its own nominal quota."""
    preemption = queue.preemption
    if queue.parent is None or preemption.reclaim_within_cohort == "Never":
        return True
    return not (is_fair or queue.parent.parent) and preemption.borrow_within_cohort.policy == "Never"


def shortage(queue: QueueState, priority: int, need: Alternative) -> tuple[Pair, int] | None:
    """For a queue of plain reach: a pair that is out of reach, and how much of it must be free for that to change."""
    own = own_victims(queue, priority)
    for pair, amount in zip(*need, strict=True):
        if (cell := queue.planned.get(pair)) is None:
            break  # its room and run time come last, so it has its quota
        needed = amount - own.get(pair, 0)
        if needed > cell.available() and (
            needed > cell.nominal - cell.used or not queue.parent or queue.preemption.reclaim_within_cohort == "Never"
        ):
            return pair, needed
    return None
