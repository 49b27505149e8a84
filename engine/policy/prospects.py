"""Which queues of a cohort a wake-up can leave asleep.

In a full cohort most finishes free too little for any parked line. Each queue remembers the least room that one of its
lines needs, so finding that out costs a comparison for each queue instead of a turn for each line.
"""

import math

from tidegate.engine.policy.quota import Pair, Usage
from tidegate.engine.state.nodes import QueueNode, Tree
from tidegate.engine.state.state import State


def worth_waking(state: State, tree: Tree) -> list[QueueNode]:
    """Of the queues that have parked lines, those whose turns could make a difference."""
    if len(tree.queues) == 1:
        return list(tree.with_parked)
    hopeful = {queue for queue in tree.with_parked if _has_a_chance(state, queue)}
    if not (hopeful or tree.with_ready or tree.with_claims):
        return []
    return [queue for queue in tree.with_parked if queue in hopeful or not fails_unnoticed(state, queue)]


def fails_unnoticed(state: State, queue: QueueNode) -> bool:
    """Whether a hopeless head of this queue neither keeps capacity from others nor joins a tournament."""
    return (
        state.base.configuration.fair_sharing is None
        and queue.definition.spec.preemption.reclaim_within_cohort == "Any"
    )


def room_without_own_victims(state: State, queue: QueueNode, pair: Pair) -> float:
    """At most this much is free, or can be reclaimed from other queues."""
    cell = queue.planned[pair]
    room = cell.available()
    if queue.parent and (preemption := queue.definition.spec.preemption).reclaim_within_cohort != "Never":
        is_fair = state.base.configuration.fair_sharing
        if queue.parent.parent or is_fair or preemption.borrow_within_cohort.policy != "Never":
            return math.inf
        if room < cell.nominal - cell.used:
            room = cell.nominal - cell.used
    return room if room > 0 else 0


def _has_a_chance(state: State, queue: QueueNode) -> bool:
    """False only if every line of the queue is sure to fail as it did before."""
    if queue.ready or queue.claims or queue.shelves:
        return True
    if queue.least_needed is None:
        queue.least_needed = _least_needed(queue)
    if queue.least_needed is None:
        return True
    for pair, amount in queue.least_needed.items():  # noqa: SIM110 (a generator costs more than the test)
        if amount <= room_without_own_victims(state, queue, pair):
            return True
    return False


def _least_needed(queue: QueueNode) -> Usage | None:
    """None if some line may wait for something other than room."""
    least: Usage = {}
    for line in queue.parked.values():
        if line.shortfall is None or queue.options.budget or line.local_queue.options.budget:
            return None
        for pair, amount in line.shortfall:
            needed = _beyond_own_victims(queue, line.sample.priority or 0, pair, amount)
            least[pair] = min(needed, least.get(pair, needed))
    return least


def _beyond_own_victims(queue: QueueNode, priority: int, pair: Pair, amount: int) -> int:
    """It counts holders that are spared for now, so that the result holds until the queue's holders change."""
    policy = queue.definition.spec.preemption.within_cluster_queue
    if policy != "Never":
        highest = priority - 1 if policy == "LowerPriority" else priority
        for holder in reversed(queue.staying):
            if holder.priority > highest or amount <= 0:
                break
            amount -= holder.usage.get(pair, 0)
    return amount
