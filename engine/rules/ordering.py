"""The order of waiting workloads."""

from typing import Any

from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.queues import Line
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
