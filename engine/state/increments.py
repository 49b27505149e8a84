"""A running workload's growth waits as if it were a workload of its own, made of the extra pods,
or of what its pods lack.

So it has the same lines, flavors, borrowing, preemption and claims as any other.
"""

from msgspec.structs import replace

from tidegate.engine.protocol.records import Admission, PodSet, Workload, WorkloadSpec
from tidegate.engine.protocol.resizing import with_real_requests


class Increment(Workload, kw_only=True):
    """It has its workload's key. It is worked out from that record, and never stored."""

    held: Admission
    is_enlargement: bool = False
    """Its pods are those that the workload has quota for, and it asks only for what each needs beyond that."""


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
    if sizes := growth.real_requests:  # It has waited its turn for these pods already.
        larger = (_larger_pods(workload, each, held) for each in with_real_requests(workload.pod_sets, sizes))
        spec |= {"pod_sets": tuple(each for each in larger if each.name in sizes), "created_at": workload.created_at}
    # The scheduler numbers what it grants `attempt + 1`, which must be the attempt that is running.
    attempt = workload.attempt - 1
    spec |= {"held": held, "is_enlargement": bool(sizes)}
    seq = workload.seq if sizes else growth.seq
    return Increment(**spec, state="Pending", attempt=attempt, seq=seq, claim=workload.claim)


def _larger_pods(workload: Workload, pod_set: PodSet, held: Admission) -> PodSet:
    """The pods that have quota and are not done. They stay on their nodes, so they ask for no topology."""
    left = pod_set.count - (workload.reclaimable or {}).get(pod_set.name, 0)
    count = max(0, min(held.counts.get(pod_set.name, 0), left))
    return replace(pod_set, count=count, min_count=None, topology_request=None)


def _extra_pods(pod_set: PodSet, count: int) -> PodSet:
    """The rest of its group has a place already."""
    request = pod_set.topology_request
    return replace(pod_set, count=count, topology_request=request and replace(request, pod_set_group_name=""))
