"""What both kinds of preemption share: who may be a victim, and in which order."""

from collections.abc import Iterator

from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.ordering import age
from tidegate.engine.rules.usage_fairness import local_queue_usage, ranks_by_usage
from tidegate.engine.state.queues import Allocation, Holder, QueueState
from tidegate.engine.state.quota import Pair
from tidegate.engine.state.state import State

IN_CLUSTER_QUEUE = "InClusterQueue"
IN_COHORT_RECLAMATION = "InCohortReclamation"
IN_COHORT_FAIR_SHARING = "InCohortFairSharing"
IN_COHORT_RECLAIM_WHILE_BORROWING = "InCohortReclaimWhileBorrowing"


class Need(Allocation):
    """A workload's wish for quota that is not free."""

    state: State
    workload: Workload
    contested: tuple[Pair, ...]
    """The pairs of `usage` that are short."""
    steps: int = 0
    """The work that the search for its victims has taken."""


def candidates(need: Need, queue: QueueState) -> Iterator[Holder]:
    """The queue's holders that the preemptor's policy lets it evict: lower priority first, then the latest to start."""
    preemption = need.queue.preemption
    policy = preemption.within_cluster_queue if queue is need.queue else preemption.reclaim_within_cohort
    if policy == "Never" or queue.inactive:
        return iter(())
    allowed = _allowed(need, queue, policy)
    if ranks_by_usage(need.state, queue):
        return iter(sorted(allowed, key=lambda holder: -local_queue_usage(need.state, holder.local_queue)))
    return allowed


def _allowed(need: Need, queue: QueueState, policy: str) -> Iterator[Holder]:
    priority = need.workload.priority or 0
    for holder in reversed(queue.staying):
        need.steps += 1
        if policy != "Any" and holder.priority >= priority:
            if policy == "LowerPriority" or holder.priority > priority:
                return
            if age(need.state, holder.workload) < age(need.state, need.workload):
                continue
        if holder.key in queue.tree.preempted or holder.usage.keys().isdisjoint(need.contested):
            continue
        if holder.workload.growth and holder.key == need.workload.key:
            continue
        if queue.options.min_run_ms and protected_until(holder) > need.state.now:
            continue
        yield holder


def protected_until(holder: Holder) -> int:
    """When its queue's minimum run time has passed. Work that has not started has nothing to lose."""
    admitted_at = holder.workload.admitted_at
    return admitted_at + holder.queue.options.min_run_ms if admitted_at else 0
