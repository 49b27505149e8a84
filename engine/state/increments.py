"""A running workload's growth waits as if it were a workload of its own, made of the extra pods.

So it has the same lines, flavors, borrowing, preemption and claims as any other.
"""

from msgspec.structs import replace

from tidegate.engine.protocol.records import Admission, PodSet, Workload, WorkloadSpec


class Increment(Workload, kw_only=True):
    """It has its workload's key. It is worked out from that record, and never stored."""

    held: Admission


def increment_of(workload: Workload) -> Increment:
    growth, held = workload.growth, workload.admission
    assert growth is not None and held is not None
    spec = {field: getattr(workload, field) for field in WorkloadSpec.__struct_fields__}
    spec["pod_sets"] = tuple(
        _extra_pods(each, growth.counts[each.name] - held.counts[each.name])
        for each in workload.pod_sets
        if each.name in growth.counts
    )
    spec |= {"created_at": growth.asked_at, "shape": workload.growth_shape}
    # The scheduler numbers what it grants `attempt + 1`, which must be the attempt that is running.
    attempt = workload.attempt - 1
    return Increment(**spec, state="Pending", attempt=attempt, seq=growth.seq, claim=workload.claim, held=held)


def _extra_pods(pod_set: PodSet, count: int) -> PodSet:
    """The rest of its group has a place already."""
    request = pod_set.topology_request
    return replace(pod_set, count=count, topology_request=request and replace(request, pod_set_group_name=""))
