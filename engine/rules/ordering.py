"""Which waiting workload of a ClusterQueue goes first."""

from typing import Any

from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.usage_fairness import local_queue_usage
from tidegate.engine.state.queues import Line, QueueState
from tidegate.engine.state.state import State


def age(state: State, workload: Workload) -> tuple[int, int]:
    """Queue time, then log order. A preempted workload keeps its place; one evicted for its own fault does not."""
    if workload.eviction is not None and (reason := workload.eviction.reason) != "Preempted":
        by_eviction = state.configuration.wait_for_pods_ready.requeuing_strategy.timestamp == "Eviction"
        if reason == "AdmissionCheck" or (reason == "PodsReadyTimeout" and by_eviction):
            return workload.evicted_at, workload.evicted_seq
    return workload.created_at, workload.seq


def line_rank(line: Line) -> tuple[Any, ...]:
    """Higher priority first, then the older first workload. It ends with the line's key."""
    queue_time, seq, _ = line.members.first()
    return -(line.sample.priority or 0), queue_time, seq, line.shape


def head_of(state: State, queue: QueueState) -> tuple[Line, Workload]:
    """The next workload to try. The queue must have a ready line."""
    insistent = _insistent(state, queue) if queue.last_preemptor else None
    if len(queue.ready) == 1:
        (group,) = queue.ready
    else:
        favoured = insistent[0].local_queue if insistent else None
        group = min(
            queue.ready,
            key=lambda local: (
                local_queue_usage(state, local) if local else 0,
                local is not favoured,
                queue.ready[local].first(),
            ),
        )
    if insistent and insistent[0].shape in queue.ready[group]:
        return insistent
    line = state.lines[queue.ready[group].first()[-1]]
    return line, state.workloads[line.members.first()[-1]]


def _insistent(state: State, queue: QueueState) -> tuple[Line, Workload] | None:
    """Under BestEffortFIFO, the workload that last preempted goes first until it has quota."""
    workload = state.workloads.get(queue.last_preemptor)
    line = state.lines.get(workload.shape) if workload else None
    if workload is None or line is None or queue.last_preemptor not in line.members:
        return None
    return (line, workload) if line.filed and not line.shelf and line.shape not in queue.parked else None
