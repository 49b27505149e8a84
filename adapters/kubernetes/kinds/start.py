"""What starting a job adds to its pods, and the note on the job that records the start."""

import base64
import contextlib
import re
import zlib
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.topology import mark_as_placed, set_topology_gate
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import Json, dig, key_of
from tidegate.adapters.kubernetes.kube.signer import Signer
from tidegate.engine.errors import TidegateError
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.names import is_label
from tidegate.engine.model.objects.pods import Toleration
from tidegate.engine.protocol.records import Admission, PodSizes, Record, TopologyAssignment, Workload

START_MAPS = (("metadata", "labels"), ("metadata", "annotations"), ("spec", "nodeSelector"))
START_LISTS = ("tolerations", "schedulingGates")
_MAX_LABEL_VALUE = 63
_MAX_PLACES_BYTES = 200 * 1024  # An object's annotations may have 256 KiB in all.
_SIGNED_NOTE = re.compile(r'\{"signature":"([0-9a-f]+)",(.*)', re.DOTALL)


class StartError(TidegateError):
    """The admission cannot be applied to the pods, so the workload fails."""


class NotedSize(Record):
    """For an elastic job, whose note follows its admission as that is resized."""

    revision: int = 0
    """The record's, when the note was written."""
    is_shrinking: bool = False
    """A `resize` for that revision may be on its way."""
    asked_at: int = 0
    """Since when a growth had been waiting under Kueue."""
    changes: int = 0
    """How often the note has followed. Unlike the revision, this goes on counting through an emptied Redis."""


class StartNote(Record):
    """The `tidegate/admission` annotation. With it, the cluster alone is enough to rebuild the log."""

    object_uid: str
    """A note that came with a copied manifest names another object, and counts for nothing."""
    admission: Admission
    admitted_at: int = 0
    undo: dict[str, Any] = {}
    """The changes that take the start back."""
    pods_digest: str = ""
    """What was given quota, so that a job which has grown since is not adopted as it is."""
    places: str = ""
    """The domains of its placed pod sets, compressed. `admission` has only their levels."""
    size: NotedSize | None = None
    """Present if it was started as an elastic job."""
    generation: int = 0
    """The object's while it runs under this note. Every stop raises it, and no tenant can set it back."""
    asked: dict[str, int] = {}
    """The counts of its workload, where they are above the admission's."""
    kept: dict[str, int] = {}
    """For pod sets that were lowered while it ran, the most pods that they may run under this admission."""
    real_requests: PodSizes = {}
    """The larger pods for which it has been given quota. The webhook lets in none that is larger still."""

    def under(self, admission: Admission) -> Self:
        """The same note for this admission. Places that are too large for an annotation are left out."""
        places = {each.name: each.topology_assignment for each in admission.pod_sets if each.topology_assignment}
        if not places:
            return replace(self, admission=admission, places="")
        packed = base64.b64encode(zlib.compress(msgspec.json.encode(places))).decode()
        bare = _with_places(admission, {name: replace(place, domains=()) for name, place in places.items()})
        return replace(self, admission=bare, places=packed if len(packed) <= _MAX_PLACES_BYTES else "")

    def whole_admission(self) -> Admission | None:
        """With its places, or None if it had some and the note lacks them."""
        if not self.places:
            places = (each.topology_assignment for each in self.admission.pod_sets)
            return self.admission if all(each.domains for each in places if each) else None
        text = zlib.decompress(base64.b64decode(self.places))
        return _with_places(self.admission, msgspec.json.decode(text, type=dict[str, TopologyAssignment]))

    def with_places_of(self, admission: Admission) -> Self:
        """For a note that lacks its own. They may be too many to write it with."""
        places = {each.name: each.topology_assignment for each in admission.pod_sets if each.topology_assignment}
        return replace(self, admission=_with_places(self.admission, places)) if places else self

    def encode(self, signer: Signer) -> str:
        """JSON whose first field is the signature of the text that follows."""
        fields = msgspec.json.encode(self).decode().removeprefix("{")
        return f'{{"signature":"{signer.signature(fields)}",{fields}'

    @classmethod
    def on(cls, obj: Json, signer: Signer) -> Self | None:
        """The note that the adapter wrote on this object."""
        signed = _SIGNED_NOTE.match(dig(obj, "metadata", "annotations", names.ADMISSION, default=""))
        return cls.claimed_by(obj) if signed and signer.has_signed(signed[2], signed[1]) else None

    @classmethod
    def claimed_by(cls, obj: Json) -> Self | None:
        """The note on this object, whoever wrote it."""
        if text := dig(obj, "metadata", "annotations", names.ADMISSION):
            with contextlib.suppress(msgspec.DecodeError, RecursionError):
                note = msgspec.json.decode(text, type=cls)
                return note if note.object_uid == obj["metadata"].get("uid") else None
        return None

    def is_for(self, admission: Admission) -> bool:
        """Whether pods started under this note are right for `admission` too, whatever its number."""
        if self.size is None and self.admission.counts != admission.counts:
            return False
        # Growth adds flavors, as does the engine for resources that Kueue did not count.
        flavors = {each.name: each.flavors for each in admission.pod_sets}
        if self.admission.cluster_queue != admission.cluster_queue or set(self.admission.counts) != set(flavors):
            return False
        return all(each.flavors.items() <= flavors[each.name].items() for each in self.admission.pod_sets)


def pods_held(record: Workload) -> dict[str, int]:
    left = {each.name: each.count - (record.reclaimable or {}).get(each.name, 0) for each in record.pod_sets}
    assigned = record.admission.pod_sets if record.admission else ()
    return {each.name: min(each.count, left.get(each.name, 0)) for each in assigned}


def is_placed(admission: Admission) -> bool:
    return any(each.topology_assignment for each in admission.pod_sets)


def _with_places(admission: Admission, places: dict[str, TopologyAssignment]) -> Admission:
    pod_sets = tuple(replace(each, topology_assignment=places.get(each.name)) for each in admission.pod_sets)
    return replace(admission, pod_sets=pod_sets)


def creation_annotations(key: str, workload_uid: str, signer: Signer) -> dict[str, str]:
    """For the Job that the adapter creates for a workload that has waited in Redis."""
    return {names.CREATED_FOR: workload_uid, names.CREATION_SIGNATURE: signer.signature(f"{key} {workload_uid}")}


def created_for(obj: Json, signer: Signer) -> str:
    """The uid of the workload for which the adapter created this object, if it did."""
    annotations = dig(obj, "metadata", "annotations", default={})
    uid: str = annotations.get(names.CREATED_FOR, "")
    signature = annotations.get(names.CREATION_SIGNATURE, "")
    return uid if uid and signer.has_signed(f"{key_of(obj)} {uid}", signature) else ""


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
    if assignment.topology_assignment:
        mark_as_placed(template)
    set_topology_gate(template, present=assignment.topology_assignment is not None)
    pod_labels = child(template, "metadata", "labels")
    pod_labels[labels.POD_SET] = pod_set
    if len(workload.queue) <= _MAX_LABEL_VALUE:
        pod_labels[labels.LOCAL_QUEUE_NAME] = workload.queue
    if is_label(admission.cluster_queue):
        pod_labels[labels.CLUSTER_QUEUE_NAME] = admission.cluster_queue
    child(template, "metadata", "annotations")[labels.WORKLOAD] = workload.name


def additions(before: Json, after: Json) -> Json:
    """What the template `after` has beyond `before`, in the fields that a start adds to, by field."""
    added: Json = {}
    for part, field in START_MAPS:
        had, has = (dig(each, part, field, default={}) for each in (before, after))
        added[field] = {key: value for key, value in has.items() if had.get(key) != value}
    for field in START_LISTS:
        had, has = (dig(each, "spec", field, default=()) for each in (before, after))
        added[field] = [each for each in has if each not in had]
    return {field: entries for field, entries in added.items() if entries}


def add_to_template(template: Json, added: Json) -> None:
    """`added` is as `additions` gives it."""
    for part, field in START_MAPS:
        if added.get(field):
            child(template, part, field).update(added[field])
    for field in START_LISTS:
        had = dig(template, "spec", field, default=[])
        if missing := [each for each in added.get(field) or () if each not in had]:
            template["spec"][field] = had + missing


def remove_from_template(template: Json, added: Json) -> None:
    """The reverse of `add_to_template`."""
    for part, field in START_MAPS:
        for key in added.get(field, ()):
            dig(template, part, field, default={}).pop(key, None)
    for field in START_LISTS:
        unwanted = list(map(_without_blanks, added.get(field, ())))
        if entries := template["spec"].get(field):
            template["spec"][field] = [each for each in entries if _without_blanks(each) not in unwanted]


def _without_blanks(entry: Json) -> Json:
    """An operator that copies it leaves them out."""
    return {field: value for field, value in entry.items() if value not in ("", None)}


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
