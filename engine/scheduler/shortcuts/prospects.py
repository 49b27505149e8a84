"""Which queues of a cohort a wake-up can leave asleep.

In a full cohort most finishes free too little for any parked line. Each queue remembers the least free quota that one
of its lines needs, so finding that out costs a comparison for each queue instead of a turn for each line.
"""

import math

from tidegate.engine.state.queues import QueueState, Tree
from tidegate.engine.state.quota import Pair, Usage
from tidegate.engine.state.state import State


def worth_waking(state: State, tree: Tree) -> list[QueueState]:
    """Of the queues that have parked lines, those whose turns could make a difference."""
    if len(tree.queues) == 1:
        return list(tree.with_parked)
    hopeful = {queue for queue in tree.with_parked if _has_a_chance(state, queue)}
    if not (hopeful or tree.with_ready or tree.with_claims):
        return []
    return [queue for queue in tree.with_parked if queue in hopeful or not fails_unnoticed(state, queue)]


def fails_unnoticed(state: State, queue: QueueState) -> bool:
    """Whether a hopeless head of this queue neither keeps capacity from others nor joins a tournament."""
    return (
        state.base.configuration.fair_sharing is None
        and queue.definition.spec.preemption.reclaim_within_cohort == "Any"
    )


def reclaimable(state: State, queue: QueueState, pair: Pair) -> float:
    """The most room that preemption in other queues could make, however little is free. It may be negative."""
    if queue.parent is None:
        return 0
    preemption = queue.definition.spec.preemption
    if preemption.reclaim_within_cohort == "Never":
        return 0
    if (
        queue.parent.parent
        or state.base.configuration.fair_sharing
        or preemption.borrow_within_cohort.policy != "Never"
    ):
        return math.inf
    cell = queue.planned[pair]
    return cell.nominal - cell.used


def beyond_own_victims(queue: QueueState, priority: int, pair: Pair, amount: int) -> int:
    """It counts holders that are spared for now, so that the result holds until the queue's holders change."""
    policy = queue.definition.spec.preemption.within_cluster_queue
    if policy != "Never":
        highest = priority - 1 if policy == "LowerPriority" else priority
        for holder in reversed(queue.staying):
            if holder.priority > highest or amount <= 0:
                break
            amount -= holder.usage.get(pair, 0)
    return amount


def _has_a_chance(state: State, queue: QueueState) -> bool:
    """False only if every line of the queue is sure to fail as it did before."""
    if queue.ready or queue.claims or queue.shelves:
        return True
    if queue.least_needed is None:
        queue.least_needed = _least_needed(state, queue)
        if queue.least_needed is None:
            return True
    for pair, amount in queue.least_needed.items():  # noqa: SIM110 (a generator costs more than the test)
        if amount <= queue.planned[pair].available():
            return True
    return False


def _least_needed(state: State, queue: QueueState) -> Usage | None:
    """None if some line may start without any free quota, or waits for something else."""
    least: Usage = {}
    for line in queue.parked.values():
        if line.shortfall is None or queue.options.budget or line.local_queue.options.budget:
            return None
        for pair, amount in line.shortfall:
            needed = beyond_own_victims(queue, line.sample.priority or 0, pair, amount)
            if pair not in least or needed < least[pair]:
                least[pair] = needed
    for pair, needed in least.items():
        if needed <= 0 or needed <= reclaimable(state, queue, pair):
            return None
    return least
