"""The interface between the reconciler and one kind of job.

A `GenericJob` is a snapshot of whatever one workload stands for: one object, or several, such as the Pods of a group.
It only describes and proposes. Methods that change the cluster return the write as a function, or None if there is
nothing left to do, and the reconciler runs it and asks again when the objects change. So every step is safe to repeat,
and a crash between two writes is no special case.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping
from functools import cached_property, partial
from typing import Literal, NamedTuple

from tidegate.adapters.kubernetes.kinds.elasticity import asks_to_be_elastic
from tidegate.adapters.kubernetes.kinds.start import StartNote, created_for
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import Json, Resource
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import convert_without_nulls
from tidegate.engine.model.basics.meta import ObjectMeta
from tidegate.engine.model.objects.workloads import admission_gates, max_execution_seconds
from tidegate.engine.protocol.kueue_view import owner_reference
from tidegate.engine.protocol.records import Admission, Owner, PodSizes, Workload

Write = Callable[[], Awaitable[object]]

JOB_OUTCOMES: dict[str, Literal["Succeeded", "Failed"]] = {
    "SuccessCriteriaMet": "Succeeded",
    "Complete": "Succeeded",
    "FailureTarget": "Failed",
    "Failed": "Failed",
}
"""By condition of a batch Job. The first of each pair decides it, and the second follows once its pods have stopped."""
WORKERS_STOPPED = "WorkersStopped"
"""The reason of the ending of a job that a stop has cut short."""


class JobEnding(NamedTuple):
    outcome: Literal["Succeeded", "Failed"]
    message: str = ""
    reason: str = ""


class Cleanup(NamedTuple):
    write: Write
    event: tuple[str, str] | None = None
    """The reason and message of the Event to record for it."""


class GenericJob(ABC):
    """`obj` is the object whose labels name the queue and which gets the Events. `key` is that of the workload."""

    always_managed = False
    """True for kinds whose informer lists only objects that the webhook has marked as managed."""
    is_pod_group = False
    can_be_elastic = False
    """True for kinds that may change size while they run. They give `gated_templates` too."""
    scaled_pod_set = ""
    """The pod set that its `scale` subresource is for, for kinds that can shrink."""
    prebuilt_key = ""
    """The hand-made Workload that it asks to run under."""
    invalid_reason = "Invalid"
    """The reason of the Event that says why the job cannot be queued."""
    note_is_outdated = False
    """Its note is of an admission that may have ended. It still says how to undo the start."""
    starts_afresh = False
    """True for kinds whose operator deletes their children at a suspension, and runs them all again."""

    def __init__(self, cluster: Cluster, resource: Resource, obj: Json, key: str) -> None:
        self.cluster = cluster
        self.resource = resource
        self.obj = obj
        self.key = key
        self.metadata = convert_without_nulls(obj["metadata"], ObjectMeta)

    @abstractmethod
    def pod_sets(self) -> list[Json] | None:
        """As in a Workload's spec, and as they were before any start. None while they cannot be told yet.

        An InvalidError means that the job cannot be queued as it is. Its text becomes an Event.
        """

    def pod_sets_made(self) -> list[Json] | None:
        """What its operator makes, and so what its children may add up to."""
        return self.pod_sets()

    def pod_sets_shown(self) -> list[Json] | None:
        """For its Workload object. Kueue stops a job whose containers differ from these in any way."""
        return self.pod_sets()

    @property
    @abstractmethod
    def running(self) -> bool:
        """It is allowed to run pods: not suspended, not gated."""

    @property
    @abstractmethod
    def active(self) -> bool:
        """Some of its pods still take resources, so its quota cannot be given back."""

    @property
    @abstractmethod
    def ready(self) -> bool:
        """All of its pods are ready or have succeeded."""

    @abstractmethod
    def ending(self) -> JobEnding | None:
        """How it finished, if it has."""

    @abstractmethod
    def start(self, workload: Workload) -> Write | None:
        """Asked for as long as the workload is admitted. The write leaves a `note`. May raise PlacementError."""

    @property
    def start_delay_s(self) -> float:
        """How much longer its start waits for its operator, at most."""
        return 0

    @abstractmethod
    def stop(self, reason: str, message: str) -> Write | None:
        """Asked for as long as it may not run. The last step removes the `note`.

        `reason` is an eviction's, or else NotAdmitted, NoMatchingWorkload or WorkloadDeleted.
        """

    def evict(self, workload: Workload, reason: str, message: str) -> Write | None:
        """Like `stop`, for an admission whose quota is given back once no write is left."""
        return self.stop(reason, message)

    @property
    def why_not_to_suspend(self) -> str:
        """Empty unless it is about to end by itself, and a suspension would lose what it has done."""
        return ""

    @property
    def cut_short(self) -> JobEnding | None:
        """Its `ending`, if its status claims a success although a stop has lost some of its work."""
        return None

    @property
    def may_be_cut_short(self) -> bool:
        """Whether its status has yet to show what a stop has done to it."""
        return False

    def needs_child(self, child_labels: Mapping[str, str]) -> bool:
        """Whether its own success, or any of its later work, rests on this child's success."""
        return True

    def mark_ending(self, ending: JobEnding) -> Write | None:
        """For one that was cut short. The mark outlasts its record and its children."""
        return self.annotate(names.ENDED, f"{ending.reason}: {ending.message}")

    @property
    def marked_ending(self) -> JobEnding | None:
        reason, _, message = self.metadata.annotations.get(names.ENDED, "").partition(": ")
        return JobEnding("Failed", message, reason) if reason == WORKERS_STOPPED else None

    def note_places(self, admission: Admission) -> Write | None:
        """Brings the places in its note up to date, as they change when a node is replaced."""
        return None

    @cached_property
    def granted_sizes(self) -> PodSizes:
        """Where pods that are larger than their template may be running, what each requests."""
        return {}

    @cached_property
    def wanted_sizes(self) -> PodSizes:
        """The same, with the pods that wait."""
        return self.granted_sizes

    def note_sizes(self, record: Workload) -> Write | None:
        """Lets in the larger pods for which the record has quota, for kinds that do not start each by itself."""
        return None

    def can_wait_for(self, pod_sets: Collection[str]) -> bool:
        """Whether its running pods are of any use while pods of these sets wait for quota."""
        return True

    @property
    def can_shrink(self) -> bool:
        """Whether its controller removes only the surplus pods when its count is lowered."""
        return False

    def fewest_pods(self, pod_set: str) -> int | None:
        """How far this pod set can be lowered without harm to the running job. None if not at all."""
        return 0 if self.can_shrink else None

    def as_admitted(self, pod_sets: list[Json]) -> list[Json]:
        """With the counts that it had before it shrank, which its workload keeps until it stops."""
        return pod_sets

    def note_shrinking(self) -> Write | None:
        """Asked for while it runs. The surplus is `reclaimable` only after this write."""
        return None

    def finalize(self) -> Write | None:
        """Asked for once it has finished or is being deleted, for instance to remove finalizers."""
        return None

    def cleanup(self) -> Cleanup | None:
        """Asked for whenever there is no other write to make, whatever the state of its workload."""
        return None

    def warning(self) -> tuple[str, str] | None:
        """The reason and message of an Event about a state that lasts. It is recorded once, as that state begins."""
        return None

    def conditions(self) -> list[Json]:
        """Conditions for its Workload object. Each replaces the engine's condition of the same type."""
        return []

    def reclaimable(self) -> dict[str, int]:
        """Per pod set, the pods that are done for good. Pod sets with none are left out."""
        return {}

    @property
    def gives_back_succeeded(self) -> bool:
        """Whether the pods of a child that has succeeded become `reclaimable`."""
        return False

    def pods_due_at(self) -> int:
        """For kinds whose pods may start in turn: when the turn of those that are not ready began, if known."""
        return 0

    def ungated(self, attempt: int) -> int:
        """How many Pods have lost their scheduling gate under this attempt, for kinds that start that way."""
        return 0

    def exceeds(self, held: Mapping[str, int]) -> bool:
        """Whether it needs more than the pods that it holds quota for, in a way that `pod_sets` would not show."""
        return False

    @property
    def is_elastic(self) -> bool:
        """One that has been started stays as it was then."""
        if self.note:
            return self.note.size is not None
        return self.can_be_elastic and asks_to_be_elastic(self.obj) and not self.prebuilt_key

    def gated_templates(self, obj: Json) -> dict[str, Json]:
        """By pod set, the templates in `obj` whose pods an elastic job holds back."""
        return {}

    def wanted_counts(self) -> dict[str, int]:
        """By pod set, how many pods an elastic job would run now."""
        return {}

    def counts_to_queue(self) -> dict[str, int]:
        """Those of `wanted_counts` that it needs in order to start. It asks for the rest once it runs."""
        return {}

    def has_seats(self, pod_set: str) -> bool:
        """Whether Pods that a tenant can multiply may run on this pod set's quota."""
        return True

    def is_resize_of_child(self, old: Json, new: Json) -> bool:
        """Whether this edit of an object that it owns only changes how many pods an elastic job has."""
        return False

    @property
    def uid(self) -> str:
        """The uid of its workload in the engine."""
        return created_for(self.obj, self.cluster.signer) or self.metadata.uid

    @property
    def owner(self) -> Owner:
        return Owner(self.resource.api_version, self.resource.kind, self.metadata.name, self.metadata.uid)

    def mirror_metadata(self) -> Json:
        """The owners, labels and annotations that tie its Workload object to it."""
        return {"ownerReferences": [owner_reference(self.owner)], "labels": {labels.JOB_UID: self.metadata.uid}}

    @property
    def queue(self) -> str:
        return self.metadata.labels.get(labels.QUEUE_NAME, "")

    @property
    def priority_class(self) -> str:
        """Its WorkloadPriorityClass."""
        return self.metadata.labels.get(labels.PRIORITY_CLASS, "")

    @property
    def gates(self) -> tuple[str, ...]:
        """While there are any, it waits outside the queue; if it holds quota, it is stopped."""
        return admission_gates(self.metadata)

    @property
    def max_execution_seconds(self) -> int | None:
        return max_execution_seconds(self.metadata)

    @property
    def is_ignored(self) -> bool:
        """Its kind leaves it alone, whatever its labels."""
        return False

    def is_cleaned_up_by(self, child: Json) -> bool:
        """Whether it has been deleted, and its operator needs this last child to run before it can go."""
        return False

    @property
    def deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @cached_property
    def note(self) -> StartNote | None:
        return StartNote.on(self.obj, self.cluster.signer)

    @property
    def adoptable(self) -> bool:
        """It runs under a recorded admission, so a log that lacks it must adopt it instead of queueing it."""
        return self.running and self.note is not None and not self.note_is_outdated

    @property
    def proves_its_note(self) -> bool:
        """Whether its objects alone show that nobody has put its note back after the admission ended."""
        return True

    def corrected(self, admission: Admission) -> Admission:
        """An admission by Kueue or an earlier release, with the pods that the job really has."""
        return admission

    def resume(self, record: Workload) -> None:
        """Told of the record under its key, for kinds whose objects can all be replaced within one workload."""
        return

    def inherit(self, note: StartNote, pod_sets: list[Json]) -> None:
        """Kueue started it, from these pod sets. The reconciler then saves the note with `annotate`."""
        self.note = note

    def annotate(self, key: str, value: str) -> Write | None:
        if self.metadata.annotations.get(key) == value:
            return None
        return partial(self.cluster.merge, self.resource, self.obj, {"metadata": {"annotations": {key: value}}})

    def delete(self) -> Write | None:
        return partial(self.cluster.api.delete, self.resource, self.obj)
