"""Reasons for waiting that a workload's own record gives, before any queue is asked."""

from datetime import UTC, datetime
from functools import lru_cache

from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.views import Waiting

_PARENTS_NAMED = 5


def timestamp(at_ms: int) -> str:
    """A time as Kubernetes writes it."""
    return _timestamp(at_ms // 1000)


@lru_cache(maxsize=4096)
def _timestamp(at_s: int) -> str:
    return datetime.fromtimestamp(at_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def waits_for_parents(workload: Workload) -> bool:
    """Whether that is the reason that it shows."""
    return bool(workload.after) and workload.active and not workload.gates


def own_reason(workload: Workload) -> Waiting | None:
    if not workload.active:
        cause = f" ({workload.deactivation_cause})" if workload.deactivation_cause else ""
        return Waiting("Pending", f"the workload is deactivated{cause}")
    if workload.gates:
        return Waiting("AdmissionGated", f"admission is gated by {', '.join(workload.gates)}")
    if workload.after:
        names = ", ".join(parent.name for parent in workload.after[:_PARENTS_NAMED])
        more = f" and {len(workload.after) - _PARENTS_NAMED} more" if len(workload.after) > _PARENTS_NAMED else ""
        return Waiting("AdmissionGated", f"waiting for {names}{more} to finish")
    if workload.is_throttled and (member := workload.array):
        return Waiting("Pending", f"array {member.name} runs at most {member.max_running} at a time")
    if workload.requeue_at:
        return Waiting("Pending", f"backing off until {timestamp(workload.requeue_at)}")
    for check in workload.checks:
        if check.state in ("Retry", "Rejected"):
            return Waiting("Pending", f"admission check {check.name} says {check.state}: {check.message}")
    if workload.claim:
        return Waiting("Pending", "waiting for preempted workloads to stop")
    return None
