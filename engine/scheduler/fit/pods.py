"""A pod set's pods as the API server will create them, and what one takes of quota and of its node."""

from tidegate.engine.model.basics.quantity import to_amount
from tidegate.engine.model.objects.cluster import RuntimeClass
from tidegate.engine.model.objects.pods import Container, PodSpec, ResourceRequirements
from tidegate.engine.model.requests import Requests, adjust_requests, at_least, plus, pod_requests, without
from tidegate.engine.protocol.records import PodSet
from tidegate.engine.scheduler.fit.eligibility import as_created
from tidegate.engine.state.state import State


def created_pod(state: State, pod_set: PodSet) -> tuple[PodSpec, str]:
    """With why the API server would refuse it, if so."""
    return as_created(_pod_of(pod_set), _runtime_of(state, pod_set))


def per_pod_amounts(state: State, namespace: str, pod_set: PodSet) -> dict[str, int]:
    """What quota one pod is charged, after LimitRanges, overhead, exclusions and transformations, with its devices."""
    requests, resources, devices = _requests(state, namespace, pod_set), state.configuration.resources, pod_set.devices
    if devices is None:
        adjusted = adjust_requests(requests, resources)
    else:
        adjusted = plus(adjust_requests(without(requests, devices.replaces), resources), devices.requests)
    return {resource: to_amount(resource, quantity) for resource, quantity in adjusted.items()}


def node_requests(state: State, namespace: str, pod_set: PodSet) -> dict[str, int]:
    """What one pod takes of its node, where nothing is excluded or transformed."""
    claimed = pod_set.devices.on_node if pod_set.devices else {}
    requests = sorted(plus(_requests(state, namespace, pod_set), claimed).items())
    return {resource: to_amount(resource, quantity) for resource, quantity in requests if quantity}


def _requests(state: State, namespace: str, pod_set: PodSet) -> Requests:
    runtime = _runtime_of(state, pod_set)
    overhead = runtime.overhead.pod_fixed if runtime and runtime.overhead else None
    requests = pod_requests(_pod_of(pod_set), state.limit_ranges(namespace), overhead)
    return at_least(requests, pod_set.real_requests) if pod_set.real_requests else requests


def _runtime_of(state: State, pod_set: PodSet) -> RuntimeClass | None:
    found = state.objects.get(f"RuntimeClass/{pod_set.pod.runtime_class_name}") if pod_set.pod else None
    return found if isinstance(found, RuntimeClass) else None


def _pod_of(pod_set: PodSet) -> PodSpec:
    return pod_set.pod or PodSpec(
        containers=(Container(resources=ResourceRequirements(requests={**pod_set.requests})),)
    )
