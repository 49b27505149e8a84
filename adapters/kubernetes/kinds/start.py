"""What starting a job adds to its pods, and the note on the job that records the start."""

from typing import Any

import msgspec

from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.errors import TidegateError
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.names import is_label
from tidegate.engine.model.objects.pods import Toleration
from tidegate.engine.protocol.records import Admission, Record, Workload

_MAX_LABEL_VALUE = 63


class StartError(TidegateError):
    """The admission cannot be applied to the pods, so the workload fails."""


class StartNote(Record):
    """The `tidegate/admission` annotation. With it, the cluster alone is enough to rebuild the log."""

    object_uid: str
    """A note that came with a copied manifest names another object, and counts for nothing."""
    admission: Admission
    admitted_at: int = 0
    undo: dict[str, Any] = {}
    """The changes that take the start back."""

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    def is_for(self, admission: Admission) -> bool:
        """Whether pods started under this note are right for `admission` too, whatever its number."""
        return _assignments(self.admission) == _assignments(admission)


def _assignments(admission: Admission) -> object:
    return admission.cluster_queue, [(each.name, each.count, each.flavors) for each in admission.pod_sets]


def apply_admission(template: Json, pod_set: str, workload: Workload) -> None:
    """Adds to a pod template, or to a Pod, what the flavors and admission checks ask for, and the queues' labels."""
    admission = workload.admission
    assignment = next((each for each in admission.pod_sets if each.name == pod_set), None) if admission else None
    if admission is None or assignment is None:
        raise StartError(f"the admission has no pod set {pod_set}")
    _merge(template, "spec", "nodeSelector", assignment.node_selector)
    _tolerate(template, assignment.tolerations)
    for update in (update for check in workload.checks for update in check.pod_set_updates if update.name == pod_set):
        _merge(template, "metadata", "labels", update.labels)
        _merge(template, "metadata", "annotations", update.annotations)
        _merge(template, "spec", "nodeSelector", update.node_selector)
        _tolerate(template, update.tolerations)
    pod_labels = child(template, "metadata", "labels")
    pod_labels[labels.POD_SET] = pod_set
    if len(workload.queue) <= _MAX_LABEL_VALUE:
        pod_labels[labels.LOCAL_QUEUE_NAME] = workload.queue
    if is_label(admission.cluster_queue):
        pod_labels[labels.CLUSTER_QUEUE_NAME] = admission.cluster_queue
    child(template, "metadata", "annotations")[labels.WORKLOAD] = workload.name


def _merge(template: Json, part: str, field: str, entries: dict[str, str]) -> None:
    for key, value in entries.items():
        present = child(template, part, field).setdefault(key, value)
        if present != value:
            raise StartError(f"{field}: the pods have {key}={present}, but the admission needs {key}={value}")


def _tolerate(template: Json, tolerations: tuple[Toleration, ...]) -> None:
    for toleration in msgspec.to_builtins(tolerations):
        present = template["spec"].get("tolerations") or []
        if _identity(toleration) not in map(_identity, present):
            template["spec"]["tolerations"] = [*present, toleration]


def _identity(toleration: Json) -> tuple[str, ...]:
    operator = toleration.get("operator") or "Equal"
    return operator, *(toleration.get(field, "") for field in ("key", "value", "effect"))
