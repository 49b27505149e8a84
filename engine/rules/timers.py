"""When something is due for a workload. Timers are worked out from its record, so every leader has the same ones."""

from typing import Literal

from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.state import State

Timer = Literal["Backoff", "Retention", "Lease", "MaximumExecutionTime", "WaitForStart", "WaitForRecovery"]

_PAUSE_REPORT_MS = 10_000
"""How long a new leader waits to hear that a command was paused, before it acts on the command's time limit."""


def next_timer(state: State, workload: Workload) -> tuple[int, Timer] | None:
    is_watched = workload.lease_seconds or workload.max_execution_seconds or EXECUTORS[workload.executor].runs_pods
    if workload.admission and not is_watched:
        return None
    timers: list[tuple[int, Timer]] = []
    if workload.state == "Pending":
        if workload.requeue_at:
            timers.append((workload.requeue_at, "Backoff"))
        # A Job in a cluster is deleted there instead, by the adapter.
        kept_for = state.configuration.object_retention_policies.workloads.after_deactivated_by_kueue
        if workload.deactivation_cause and kept_for is not None and workload.owner is None:
            timers.append((workload.deactivated_at + duration_ms(kept_for), "Retention"))
    elif workload.admitted_at and workload.state != "Finished":
        if workload.lease_seconds:
            # Renewals cannot be heard while there is no leader, so a new one gives every lease a fresh term.
            heard_at = max(workload.admitted_at, workload.renewed_at, state.base.elected_at)
            timers.append((heard_at + 1000 * workload.lease_seconds, "Lease"))
        if workload.state == "Admitted":
            if ends_at := time_limit_at(workload):
                if 0 < workload.started_at < state.base.elected_at:
                    ends_at = max(ends_at, state.base.elected_at + _PAUSE_REPORT_MS)
                timers.append((ends_at, "MaximumExecutionTime"))
            if awaits_pods(state, workload) and (timeout := _pods_ready_timeout(state.configuration, workload)):
                timers.append(timeout)
    return min(timers) if timers else None


def follows_elections(workload: Workload) -> bool:
    """Whether a new leader moves its timer."""
    return bool(workload.lease_seconds or (workload.started_at and workload.max_execution_seconds))


def time_limit_at(workload: Workload) -> int | None:
    """For an admitted workload. On a worker, its time counts from the command's start, and not while it is paused."""
    if not EXECUTORS[workload.executor].runs_tasks:
        return execution_ends_at(workload, workload.admitted_at)
    return execution_ends_at(workload, workload.started_at + workload.paused_ms) if workload.started_at else None


def execution_ends_at(workload: Workload, admitted_at: int) -> int | None:
    """Earlier attempts count against the maximum execution time."""
    limit_s = workload.max_execution_seconds
    return admitted_at + 1000 * limit_s - workload.past_execution_ms if limit_s else None


def awaits_pods(state: State, workload: Workload) -> bool:
    return (
        EXECUTORS[workload.executor].runs_pods
        and workload.pods_ready in ("", "WaitForRecovery")
        and not state.configuration.gate("DisableWaitForPodsReady")
    )


def backoff_ms(configuration: Configuration, count: int) -> int | None:
    """How long to wait after the `count`th timeout, or None when that is one too many."""
    strategy = configuration.wait_for_pods_ready.requeuing_strategy
    if strategy.backoff_limit_count is not None and count > strategy.backoff_limit_count:
        return None
    return 1000 * min(strategy.backoff_base_seconds << min(count - 1, 32), strategy.backoff_max_seconds)


def postponement_ms(workload: Workload) -> int:
    """How long to wait after a refused start: two seconds, doubling up to five minutes."""
    earlier = sum(each.count for each in workload.evictions if each.reason == "StartRefused")
    return min(2000 << min(earlier, 8), 300_000)


def _pods_ready_timeout(configuration: Configuration, workload: Workload) -> tuple[int, Timer] | None:
    settings = configuration.wait_for_pods_ready
    if not workload.pods_ready:
        return workload.awaits_pods_since + duration_ms(settings.timeout), "WaitForStart"
    recovery_ms = duration_ms(settings.timeout if settings.recovery_timeout is None else settings.recovery_timeout)
    return (workload.pods_ready_changed_at + recovery_ms, "WaitForRecovery") if recovery_ms else None
