"""Sums over a queue's holders, kept until one of them changes."""

from tidegate.engine.state.queues import QueueState
from tidegate.engine.state.quota import Usage


def held_up_to(queue: QueueState, priority: int) -> Usage:
    """What the holders of this priority or lower have, whether or not they may be preempted just now."""
    usage = queue.holder_sums.get(priority)
    if usage is None:
        usage = queue.holder_sums[priority] = {}
        for holder in reversed(queue.staying):
            if holder.priority > priority:
                break
            for pair, amount in holder.usage.items():
                usage[pair] = usage.get(pair, 0) + amount
    return usage


def own_victims(queue: QueueState, priority: int) -> Usage:
    """The most that a workload of this priority could take from its own queue."""
    policy = queue.preemption.within_cluster_queue
    return {} if policy == "Never" else held_up_to(queue, priority - (policy == "LowerPriority"))


def held_by_each(queue: QueueState) -> Usage:
    """What even the smallest holder has."""
    usage = queue.holder_sums.get(None)
    if usage is None:
        pairs = queue.staying[0].usage if queue.staying else ()
        usage = {pair: min([holder.usage.get(pair, 0) for holder in queue.staying]) for pair in pairs}
        queue.holder_sums[None] = usage
    return usage
