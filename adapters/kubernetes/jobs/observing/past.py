"""What a workload has been through under Kueue, as its Workload object shows it."""

from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import time_ms, true_condition
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.protocol.records import EvictionCount, Past

_DEACTIVATED_FOR = "DeactivatedDueTo"


def past_of(stored: Json | None, *, is_adopted: bool) -> Past | None:
    """None for an object that the adapter has written, whose status may be that of an earlier record."""
    if stored is None or dig(stored, "metadata", "annotations", names.MIRRORED):
        return None
    status, admitted, evicted = (
        stored.get("status"),
        *(true_condition(stored, each) for each in ("Admitted", "Evicted")),
    )
    execution_ms = 1000 * dig(status, "accumulatedPastExecutionTimeSeconds", default=0)
    if admitted and evicted and not is_adopted:  # Kueue adds an attempt's time only once its pods have stopped.
        execution_ms += max(0, time_ms(evicted["lastTransitionTime"]) - time_ms(admitted["lastTransitionTime"]))
    counts = dig(status, "schedulingStats", "evictions", default=())
    requeue_at, reason = dig(status, "requeueState", "requeueAt"), dig(evicted, "reason", default="")
    is_deactivated = reason.startswith(_DEACTIVATED_FOR) and dig(stored, "spec", "active") is False
    past = Past(
        execution_ms=execution_ms,
        evictions=tuple(
            EvictionCount(each["reason"], each.get("underlyingCause", ""), each["count"]) for each in counts
        ),
        requeue_count=dig(status, "requeueState", "count", default=0),
        requeue_at=time_ms(requeue_at) if requeue_at else 0,
        deactivation_cause=reason.removeprefix(_DEACTIVATED_FOR) if is_deactivated else "",
    )
    return None if past == Past() else past
