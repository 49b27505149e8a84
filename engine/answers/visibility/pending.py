"""The workloads that wait for a ClusterQueue, in the order in which it serves them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.ordering import age
from tidegate.engine.rules.usage_fairness import local_queue_usage, ranks_by_usage
from tidegate.engine.state.queues import LocalQueueState, QueueState
from tidegate.engine.state.state import State


class Pending(NamedTuple):
    """Positions count from 0."""

    workload: Workload
    in_cluster_queue: int
    in_local_queue: int


def pending_workloads(state: State, queue: QueueState) -> Iterator[Pending]:
    """Those that its status counts as pending. A running workload that waits to grow is one.

    One that is backing off has the place to which it will return.
    """
    ahead: Counter[tuple[str, str]] = Counter()
    for position, rank in enumerate(sorted(_ranks(state, queue))):
        workload = state.waiter(rank[-1])
        local = workload.namespace, workload.queue
        yield Pending(workload, position, ahead[local])
        ahead[local] += 1


def _ranks(state: State, queue: QueueState) -> Iterator[tuple[Any, ...]]:
    """Each ends with a key. A workload that has preempted others is served first."""
    by_usage = queue.object is not None and ranks_by_usage(state, queue)
    usage: dict[LocalQueueState, float] = {
        local: local_queue_usage(state, local) if by_usage else 0
        for local in queue.local_queues.values()
        if not local.stopped
    }
    for local, used in usage.items():
        for line in local.lines.values():
            standing = True, used, -(line.sample.priority or 0)
            yield from (standing + entry for entry in line.members.values())
    for key in (*state.sidelined, *(key for key, growth in state.increments.items() if growth.claim)):
        each = state.waiter(key)
        local = state.local_queues[each.namespace, each.queue]
        if local in usage and each.active and not (each.gates or each.after):
            yield each.claim is None, usage[local], -(each.priority or 0), *age(state, each), key
