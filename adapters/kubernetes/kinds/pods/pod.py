"""One Pod, and the labels, annotations, gates and finalizer through which it is queued. The names are Kueue's."""

import re
import time
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import controller_of, deletion_ms, now_ms, time_ms, true_condition
from tidegate.adapters.kubernetes.kube.patches import child, copy_of
from tidegate.adapters.kubernetes.kube.pods.sizes import size_of_pod
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.adapters.kubernetes.kube.signer import Signer
from tidegate.engine.model.basics.errors import convert_without_nulls
from tidegate.engine.model.basics.labels import GROUP, PREBUILT_WORKLOAD_NAME
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import is_no_larger, pod_requests
from tidegate.engine.protocol.records import Record

MANAGED = f"{GROUP}/managed"  # A label, and a finalizer.
ADMISSION_GATE = f"{GROUP}/admission"
GATES = (ADMISSION_GATE, TOPOLOGY_GATE)

GROUP_NAME = f"{GROUP}/pod-group-name"  # An annotation, or else a label. The rest are annotations.
TOTAL_COUNT = f"{GROUP}/pod-group-total-count"
FAST_ADMISSION = f"{GROUP}/pod-group-fast-admission"
SERVING = f"{GROUP}/pod-group-serving"
RETRIABLE = f"{GROUP}/retriable-in-group"
ROLE_HASH = f"{GROUP}/role-hash"
SUSPENDING_PARENT = f"{GROUP}/pod-suspending-parent"
IS_GROUP_WORKLOAD = f"{GROUP}/is-group-workload"

TERMINATION_TARGET = "TerminationTarget"
MAIN = "main"
GROUP_KINDS = {"statefulset": "StatefulSet", "leaderworkerset": "LeaderWorkerSet"}
PARENTS_GROUP = re.compile(f"({'|'.join(GROUP_KINDS)})-.+-[0-9a-f]{{5}}")


class Role(Record):
    """One pod set."""

    name: str
    count: int
    spec: PodSpec
    topology: dict[str, str] = {}
    """The annotations that say how its Pods are to be placed."""


class PodNote(StartNote):
    """Pods come and go, so each one that is started remembers the whole of its workload."""

    workload_uid: str = ""
    roles: tuple[Role, ...] = ()
    stopped: bool = False
    """The admission has ended. It is set only on Pods that had already terminated, as the others are deleted."""


def annotation(obj: Json, key: str) -> str:
    return str(dig(obj, "metadata", "annotations", key, default=""))


def label(obj: Json, key: str) -> str:
    return str(dig(obj, "metadata", "labels", key, default=""))


def group_name(obj: Json) -> str:
    return annotation(obj, GROUP_NAME) or label(obj, GROUP_NAME)


def total_count(obj: Json) -> int:
    """0 if the annotation is missing or is not a number."""
    text = annotation(obj, TOTAL_COUNT)
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else 0


def prebuilt_name(obj: Json) -> str:
    return annotation(obj, PREBUILT_WORKLOAD_NAME) or label(obj, PREBUILT_WORKLOAD_NAME)


def gate_names(obj: Json) -> list[str]:
    return [each["name"] for each in dig(obj, "spec", "schedulingGates", default=())]


def without_gates(spec: Json, gates: tuple[str, ...] = GATES) -> Json:
    others = [each for each in spec.get("schedulingGates", ()) if each["name"] not in gates]
    return {key: value for key, value in spec.items() if key != "schedulingGates"} | (
        {"schedulingGates": others} if others else {}
    )


def with_named_containers(spec: Json) -> Json:
    """For a spec as the engine keeps it, which is without the names that a Workload object needs."""
    return spec | {
        part: [{"name": f"{part.lower()}-{index}", **each} for index, each in enumerate(spec[part])]
        for part in ("containers", "initContainers")
        if part in spec
    }


class Pod:
    def __init__(self, obj: Json, signer: Signer) -> None:
        metadata = obj["metadata"]
        self.obj = obj
        self._signer = signer
        self.name: str = metadata.get("name", "")
        self.uid: str = metadata.get("uid", "")
        self.phase: str = dig(obj, "status", "phase", default="Pending")
        self.gated = ADMISSION_GATE in gate_names(obj)
        self.terminated = self.phase in ("Succeeded", "Failed")
        self.deleting = "deletionTimestamp" in metadata
        self.has_finalizer = MANAGED in metadata.get("finalizers", ())
        self.condemned = true_condition(obj, TERMINATION_TARGET) is not None

    @property
    def age_order(self) -> tuple[str, str]:
        return self.obj["metadata"]["creationTimestamp"], self.name

    @property
    def grace_left_s(self) -> float:
        """How long a deleted Pod may still run. After that its node counts as lost, and its quota is freed."""
        metadata = self.obj["metadata"]
        if not self.deleting or not metadata.get("deletionGracePeriodSeconds"):
            return 0
        return time_ms(metadata["deletionTimestamp"]) / 1000 - time.time()

    @property
    def running(self) -> bool:
        return not (self.gated or self.terminated or self.deleting)

    @property
    def active(self) -> bool:
        return self.running or (not (self.gated or self.terminated) and self.grace_left_s > 0)

    @property
    def would_come_back(self) -> bool:
        """Deleting it gains nothing, and may never end: its controller makes another, which is gated too."""
        return self.gated and not self.terminated and controller_of(self.obj) is not None

    @property
    def succeeded(self) -> bool:
        """False for a Pod that was told to stop, even if it then exited with 0, as many programs do."""
        return self.phase == "Succeeded" and not self.condemned and (self.has_finalizer or not self.deleting)

    @property
    def ended_undisturbed(self) -> bool:
        """Whether its containers had exited before it was deleted, if it was."""
        statuses, deleted_at = dig(self.obj, "status", "containerStatuses") or [{}], deletion_ms(self.obj)
        exits = (dig(each, "state", "terminated", "finishedAt") for each in statuses)
        return deleted_at is None or all(at and time_ms(at) < deleted_at for at in exits)

    @property
    def ready(self) -> bool:
        return true_condition(self.obj, "Ready") is not None

    @property
    def ready_at(self) -> int:
        """For one that is ready. The API server does not require the time."""
        since = dig(true_condition(self.obj, "Ready"), "lastTransitionTime")
        return time_ms(since) if since else now_ms()

    @property
    def due_at(self) -> int:
        """When it was made or, if it has been deleted, since when it is being replaced."""
        return deletion_ms(self.obj) or time_ms(self.obj["metadata"]["creationTimestamp"])

    @cached_property
    def note(self) -> PodNote | None:
        return PodNote.on(self.obj, self._signer)

    def with_note(self, note: PodNote) -> Json:
        obj, own = copy_of(self.obj), replace(note, object_uid=self.uid)
        child(obj, "metadata", "annotations")[names.ADMISSION] = own.encode(self._signer)
        return obj

    @cached_property
    def spec(self) -> PodSpec:
        return convert_without_nulls(self.obj["spec"], PodSpec)

    @cached_property
    def requests(self) -> dict[str, Any]:
        return pod_requests(self.spec)

    @cached_property
    def size(self) -> dict[str, str]:
        return size_of_pod(self.spec)

    def fits(self, spec: PodSpec) -> bool:
        return is_no_larger(self.spec, spec)
