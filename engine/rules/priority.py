"""Where a workload's priority comes from."""

from tidegate.engine.model.objects.cluster import PriorityClass
from tidegate.engine.model.objects.queues import WorkloadPriorityClass
from tidegate.engine.protocol.records import PriorityKind, WorkloadSpec
from tidegate.engine.state.state import State


def set_priority(state: State, spec: WorkloadSpec, explicit: int | None, workload_class: str, pod_class: str) -> None:
    """An explicit value, else the WorkloadPriorityClass, the pods' PriorityClass, the default one, or 0."""
    if explicit is None:
        pod_class = pod_class or state.default_priority_class
    spec.priority_class = workload_class or pod_class
    spec.priority_kind = "WorkloadPriorityClass" if workload_class else "PriorityClass" if pod_class else ""
    value = class_value(state, spec.priority_kind, spec.priority_class) if spec.priority_class else 0
    spec.priority = value if explicit is None else explicit
    spec.class_priority = value if spec.priority_class and value != spec.priority else None


def class_value(state: State, kind: PriorityKind, name: str) -> int | None:
    found = state.objects.get(f"{kind}/{name}")
    return found.value if isinstance(found, PriorityClass | WorkloadPriorityClass) else None


def current_priority(state: State, spec: WorkloadSpec) -> int | None:
    """The value to which its class now moves the workload, if it does: the class has appeared or changed."""
    if not spec.priority_class or (spec.priority_kind == "PriorityClass" and spec.priority is not None):
        return None
    value = class_value(state, spec.priority_kind, spec.priority_class)
    return None if value == (spec.priority if spec.class_priority is None else spec.class_priority) else value
