"""What admitted pods take, where someone else may have counted otherwise, or they have turned out to be larger."""

from msgspec.structs import replace

from tidegate.engine.model.basics.quantity import amount_of, format_amount
from tidegate.engine.protocol.events import Grown
from tidegate.engine.protocol.records import Admission, PodSet, PodSetAssignment, PodSizes, Workload
from tidegate.engine.protocol.resizing import largest, with_real_requests
from tidegate.engine.protocol.submit_forms import enlarged_shape
from tidegate.engine.scheduler.fit.eligibility import objection
from tidegate.engine.scheduler.fit.pods import created_pod, per_pod_amounts
from tidegate.engine.state.queues import QueueState
from tidegate.engine.state.state import State


def with_real_usage(state: State, namespace: str, pod_sets: tuple[PodSet, ...], admission: Admission) -> Admission:
    """A resource that the pod templates do not show, such as a claimed device, stays as it was given."""
    queue, asked = state.queues.get(admission.cluster_queue), {each.name: each for each in pod_sets}
    if queue is None:
        return admission
    counted = (
        _counted(state, namespace, queue, asked[each.name], each) if each.name in asked else each
        for each in admission.pod_sets
    )
    return replace(admission, pod_sets=tuple(counted))


def with_larger_pods(state: State, workload: Workload, sizes: PodSizes) -> Grown:
    """The fact that charges it for pods of these sizes, whether or not that is free. No charge is lowered."""
    held = workload.admission
    assert held is not None
    larger = tuple(each for each in with_real_requests(workload.pod_sets, sizes) if each.name in sizes)
    pairs = zip(held.pod_sets, with_real_usage(state, workload.namespace, larger, held).pod_sets, strict=True)
    assigned = tuple(replace(new, usage=new.usage | largest(old.usage, new.usage)) for old, new in pairs)
    return Grown(workload.attempt, assigned, enlarged_shape(workload, sizes), is_adopted=True, real_requests=sizes)


def _counted(
    state: State, namespace: str, queue: QueueState, pod_set: PodSet, assigned: PodSetAssignment
) -> PodSetAssignment:
    per_pod, (pod, _) = per_pod_amounts(state, namespace, pod_set) | {"pods": 1}, created_pod(state, pod_set)
    flavors, usage = dict(assigned.flavors), dict(assigned.usage)
    for group in queue.groups:
        given = [flavors[resource] for resource in group.resources if resource in flavors]
        by_fit = [each.metadata.name for each in sorted(group.flavors, key=lambda each: bool(objection(pod, each)))]
        for resource in group.resources:
            total = per_pod.get(resource, 0) * assigned.count
            if resource in per_pod and total != amount_of(resource, usage.get(resource, "0")) and (given or by_fit):
                flavors.setdefault(resource, (given or by_fit)[0])
                usage[resource] = format_amount(resource, total)
    return replace(assigned, flavors=flavors, usage=usage)
