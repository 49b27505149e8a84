"""Kinds whose job is one object with a suspend switch and pod templates in its spec, as a batch Job is."""

import contextlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import msgspec
from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kinds.elasticity import SLICE_NAME, add_elastic_gate, holds_pods_back
from tidegate.adapters.kubernetes.kinds.start import (
    START_MAPS,
    NotedSize,
    StartNote,
    add_to_template,
    additions,
    apply_admission,
    remove_from_template,
)
from tidegate.adapters.kubernetes.kinds.topology import set_topology_gate
from tidegate.adapters.kubernetes.kinds.writes import deletion, together
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.patches import Changes, changes_between, child, copy_of, value_at, with_changes
from tidegate.adapters.kubernetes.kube.pods.charges import Charge
from tidegate.adapters.kubernetes.kube.pods.sizes import LargerPods
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.quantity import parse_quantity
from tidegate.engine.protocol.records import Admission, PodSizes, Workload
from tidegate.engine.protocol.resizing import beyond, real_requests_of


class SuspendableJob(GenericJob):
    """A subclass says where the switch and the templates are, and reads the status."""

    suspend_path: tuple[str, ...] = ("spec", "suspend")
    controller_labels: frozenset[str] = frozenset()
    """Labels that the job's own controller puts on the template, and a Workload leaves out."""
    leftovers: Sequence[StartedPod] = ()
    """Its live pods, once it is suspended, has ended or is being deleted."""
    status_is_stale = False
    """Its pods have gone, and its operator has had the time to say so."""
    works_below_its_spec = True
    """False if an elastic job does nothing until all the pods of its spec run."""
    is_resized_in_its_spec = True
    """False if an autoscaler edits a child of the elastic job, so that a stop forgets what it asked for."""

    @abstractmethod
    def pod_sets_in(self, obj: Json) -> list[Json]:
        """Each has `name`, `count` and `template`. Changing a template changes `obj`, after `store_templates`."""

    def store_templates(self, obj: Json, pod_sets: list[Json]) -> None:
        """Writes back what a start has changed in its pod sets, for kinds whose templates are worked out."""

    def scale(self, obj: Json, pod_set: str, count: int) -> None:
        """Sets the number of pods, for kinds that allow partial admission."""

    def complete_templates(self, obj: Json) -> None:
        """Writes out the pod templates that the operator would supply, so that a start can add to them."""

    @abstractmethod
    def pods_needed(self, obj: Json) -> dict[str, int]:
        """Per pod set, how many pods `obj` would run at once from now on, given what this job has done so far."""

    @property
    @abstractmethod
    def reports_active(self) -> bool:
        """Its status says that some of its pods take resources."""

    @property
    def active(self) -> bool:
        return bool(self.leftovers) or (self.reports_active and not self.status_is_stale)

    @property
    def keeps_pods_s(self) -> int:
        """How long its user wants its pods kept after it has ended."""
        return 0

    def removal_of(self, pods: Sequence[StartedPod]) -> Write | None:
        """A batch Job would count a pod that we delete as failed, and its controller removes them unasked."""
        others = (pod for pod in pods if not pod.controller or pod.controller.api_version != JOBS.api_version)
        return together(deletion(self.cluster, PODS, pod.namespace, pod.name, pod.uid) for pod in others)

    @cached_property
    def original(self) -> Json:
        """The object without what starting it has added."""
        return with_changes(self.obj, self.note.undo) if self.note and self.note.undo else self.obj

    def pod_sets(self) -> list[Json]:
        return self.pod_sets_in(self.original)

    @property
    def running(self) -> bool:
        return not dig(self.obj, *self.suspend_path)

    def gated_templates(self, obj: Json) -> dict[str, Json]:
        return self._templates_in(obj)

    def wanted_counts(self) -> dict[str, int]:
        return self.pods_needed(self.obj)

    def counts_to_queue(self) -> dict[str, int]:
        """The growth that waited at its last stop may never fit, and its autoscaler is not there to take it back."""
        sealed = "" if self.running else self.metadata.annotations.get(names.LAST_SIZE, "")
        last = self.cluster.signer.open(sealed, self.metadata.uid, dict[str, int]) or {}
        return {name: min(count, last.get(name, count)) for name, count in self.wanted_counts().items()}

    def _with_last_size(self, stopped: Json, admission: Admission | None) -> Json:
        """Notes on `stopped` the counts of the admission, where an elastic job wants more."""
        is_noted = self.works_below_its_spec and (self.running or self.is_resized_in_its_spec)
        if admission and self.is_elastic and is_noted:
            with contextlib.suppress(InvalidError):  # Nothing may keep it from being stopped.
                wanted, gated = self.wanted_counts(), self.gated_templates(self.obj)
                had = {name: count for name, count in admission.counts.items() if name in gated}
                last = {name: count for name, count in had.items() if count < wanted.get(name, 0)}
                annotations = child(stopped, "metadata", "annotations")
                annotations.pop(names.LAST_SIZE, None)
                annotations |= {names.LAST_SIZE: self.cluster.signer.seal(last, self.metadata.uid)} if last else {}
        return stopped

    def pod_makers(self) -> set[str]:
        """The uids of the controllers of an elastic job's gated pods."""
        return {self.metadata.uid}

    @property
    def holds_pods_back(self) -> bool:
        """Whether every pod that a started elastic job makes from now on will wait for quota."""
        return all(holds_pods_back(template, name) for name, template in self.gated_templates(self.obj).items())

    def exceeds(self, held: Mapping[str, int]) -> bool:
        if self.is_elastic:
            return self.running and not self.holds_pods_back
        needed = self.pods_needed(self.obj)
        if not self.running:  # A start can scale it down.
            least = {each["name"]: each.get("minCount") or each["count"] for each in self.pod_sets()}
            needed = {name: min(count, least[name]) for name, count in needed.items()}
        return any(count > held.get(name, 0) for name, count in needed.items())

    def start(self, workload: Workload) -> Write | None:
        if self.running or workload.admission is None:
            return None
        if self.metadata.annotations.get(names.EVICTED) == _admission_mark(workload):  # The record is out of date.
            return None
        if any(pod.deleting for pod in self.leftovers):  # Its user suspended it. The new pods need the same quota.
            return None
        started = copy_of(self.original)
        self.complete_templates(started)
        counts, needed = {each.name: each.count for each in workload.admission.pod_sets}, self.pods_needed(started)
        pod_sets, resources = self.pod_sets_in(started), self.cluster.config.resources
        for pod_set in pod_sets:
            apply_admission(pod_set["template"], pod_set["name"], self._as_applied(workload, pod_set["name"]))
            charge = Charge.of(workload, self.owner, pod_set["name"], may_grow=self.is_elastic, resources=resources)
            charge = replace(charge, has_fail_job_rule=self.has_fail_job_rule)
            marks = child(pod_set["template"], "metadata", "annotations")
            marks[names.CHARGE] = self.cluster.signer.seal(charge, self.key)
            if counts[pod_set["name"]] < needed[pod_set["name"]] and not self.is_elastic:
                self.scale(started, pod_set["name"], counts[pod_set["name"]])
        self.store_templates(started, pod_sets)
        for template in self.gated_templates(started).values() if self.is_elastic else ():
            add_elastic_gate(template)
            child(template, "metadata", "annotations")[SLICE_NAME] = workload.name
        undo, pods_digest = changes_between(started, self.original), workload.annotations.get(names.PODS_DIGEST, "")
        note = StartNote(self.metadata.uid, workload.admission, workload.admitted_at, undo, pods_digest)
        note.size = NotedSize(workload.revision) if self.is_elastic else None
        note.real_requests = real_requests_of(workload.pod_sets)
        note = self.with_counts(note, {each.name: each.count for each in workload.pod_sets})
        note = replace(note.under(workload.admission), generation=self.generation + 1)
        return self.rewrite(self._switched(started, suspend=False, note=note))

    @cached_property
    def has_fail_job_rule(self) -> bool:
        """Whether a `podFailurePolicy`, in it or in any template that it holds, can fail a Job for one pod."""
        return b'"action":"FailJob"' in msgspec.json.encode(self.obj.get("spec"))

    @cached_property
    def granted_sizes(self) -> PodSizes:
        return self.note.real_requests if self.note else {}

    @cached_property
    def wanted_sizes(self) -> PodSizes:
        return self.granted_sizes | beyond(LargerPods.on(self.obj, self.cluster.signer).sizes, self.granted_sizes)

    def ask_for(self, sizes: PodSizes) -> Write | None:
        """Quota for larger pods. None if it has asked already."""
        noted = LargerPods.on(self.obj, self.cluster.signer).sizes
        if not (more := beyond(sizes, noted)):
            return None
        wish = LargerPods(noted | more, now_ms())
        return self.annotate(names.LARGER_PODS, self.cluster.signer.seal(wish, self.metadata.uid))

    def charged_size(self, record: Workload, pod_set: str) -> dict[str, str]:
        return Charge.of(record, self.owner, pod_set, may_grow=False, resources=self.cluster.config.resources).size

    def note_sizes(self, record: Workload) -> Write | None:
        if not (self.note and self.running and record.admission and self.note.is_for(record.admission)):
            return None
        note = replace(self.note, real_requests=real_requests_of(record.pod_sets))
        return None if note == self.note else self.annotate(names.ADMISSION, note.encode(self.cluster.signer))

    def with_counts(self, note: StartNote, asked: Mapping[str, int]) -> StartNote:
        """Adds to a new note what a kind that can shrink must remember."""
        return note

    @property
    def generation(self) -> int:
        """Without the step that a deletion adds."""
        return int(self.obj["metadata"].get("generation", 0)) - self.deleting

    @property
    def proves_its_note(self) -> bool:
        """Its spec has not changed since the start, but for one suspension."""
        return self.note is not None and self.generation == self.note.generation + (not self.running)

    def _as_applied(self, workload: Workload, pod_set: str) -> Workload:
        """Each growth has a ProvisioningRequest of its own, so a gated pod is told of one only as it is released."""
        if not (self.is_elastic and pod_set in self.gated_templates(self.original)):
            return workload
        return replace(workload, checks=tuple(each for each in workload.checks if not each.is_provisioning))

    def follow_edit(self, edited: Json) -> None:
        """For a user's edit of a job that has a note. Taking the start back must not take the edit with it."""
        assert self.note is not None
        if runs_on := self.running and not dig(edited, *self.suspend_path):
            started = self._templates_in(self.obj)
            for name, template in self._templates_in(edited).items():
                _keep_spelling(started.get(name, {}), template)
        wanted = self._without_start(edited, self.note.undo)
        if runs_on:
            self._carry_start_into(edited)
        undo = changes_between({"spec": edited["spec"]}, {"spec": wanted["spec"]})
        if undo != self.note.undo:
            edited["metadata"]["annotations"][names.ADMISSION] = replace(self.note, undo=undo).encode(
                self.cluster.signer
            )

    def _without_start(self, edited: Json, undo: Changes) -> Json:
        """The undo replaces whole values and knows lists by position, so it serves only where the edit left alone."""
        untouched = {at: value for at, value in undo.items() if value_at(edited, at) == value_at(self.obj, at)}
        wanted = with_changes(edited, untouched)
        if untouched != undo:
            before, started, given = map(self._templates_in, (self.original, self.obj, edited))
            for pod_set in (pod_sets := self.pod_sets_in(wanted)):
                name = pod_set["name"]
                if dig(given.get(name), "metadata", "labels", labels.POD_SET):  # or else the user replaced all of it
                    remove_from_template(pod_set["template"], additions(before.get(name, {}), started.get(name, {})))
            self.store_templates(wanted, pod_sets)
        return wanted

    def _templates_in(self, obj: Json) -> dict[str, Json]:
        return {each["name"]: each["template"] for each in self.pod_sets_in(obj)}

    def _carry_start_into(self, edited: Json) -> None:
        """`kubectl apply` replaces whole lists, and would take the flavors and our marks out of the templates."""
        before, started = map(self._templates_in, (self.original, self.obj))
        flavors = {each.name: each.node_selector for each in self.note.admission.pod_sets} if self.note else {}
        self.complete_templates(edited)
        pod_sets = self.pod_sets_in(edited)
        for name, template in ((each["name"], each["template"]) for each in pod_sets):
            add_to_template(template, additions(before.get(name, {}), started.get(name, {})))
            add_to_template(template, {"nodeSelector": flavors.get(name), **_marks_in(started.get(name))})
        self.store_templates(edited, pod_sets)

    def note_places(self, admission: Admission) -> Write | None:
        if self.note is None or not self.running or self.is_elastic:  # An elastic job's follow with its counts.
            return None
        note = self.note.under(replace(admission, attempt=self.note.admission.attempt))
        return (
            None
            if note.places == self.note.places
            else self.annotate(names.ADMISSION, note.encode(self.cluster.signer))
        )

    def stop(self, reason: str, message: str) -> Write | None:
        admission = self.note.admission if self.note else None
        if self.running:
            stopped = self._switched(copy_of(self.obj), suspend=True, note=self.note)
            return self._suspension(self._with_last_size(stopped, admission))
        if self.note and not self.active:
            restored = self._switched(copy_of(self.original), suspend=True, note=None)
            return self.rewrite(self._with_last_size(restored, admission))
        return None

    def evict(self, workload: Workload, reason: str, message: str) -> Write | None:
        """Even a job that has not started is marked: the write that starts it may still be on its way."""
        marked = self._with_last_size(copy_of(self.obj), workload.admission)
        annotations = child(marked, "metadata", "annotations")
        annotations[names.EVICTED] = _admission_mark(workload)
        if self.running:
            return self._suspension(self._switched(marked, suspend=True, note=self.note))
        if (write := self.stop(reason, message)) or annotations == self.metadata.annotations:
            return write
        marks = {key: annotations.get(key) for key in (names.EVICTED, names.LAST_SIZE)}
        return partial(self.cluster.merge, self.resource, self.obj, {"metadata": {"annotations": marks}})

    def _suspension(self, stopped: Json) -> Write:
        return partial(self.cluster.suspend, self.resource, self.obj, stopped)

    def rewrite(self, new: Json) -> Write | None:
        return partial(self.cluster.change, self.resource, self.obj, new)

    def _switched(self, obj: Json, *, suspend: bool, note: StartNote | None) -> Json:
        child(obj, *self.suspend_path[:-1])[self.suspend_path[-1]] = suspend
        annotations = obj["metadata"].get("annotations", {})
        annotations.pop(labels.STOPPING, None)
        annotations.pop(names.ADMISSION, None)
        if not suspend:
            annotations.pop(names.LAST_SIZE, None)
            annotations.pop(names.WORKERS, None)
        if note:
            child(obj, "metadata", "annotations")[names.ADMISSION] = note.encode(self.cluster.signer)
        return obj

    def inherit(self, note: StartNote, pod_sets: list[Json]) -> None:
        original = copy_of(self.obj)
        before = {each["name"]: each for each in pod_sets}
        restored = self.pod_sets_in(original)
        for pod_set in restored:
            if asked := before.get(pod_set["name"]):
                self._restore(pod_set["template"], asked["template"])
                if asked.get("minCount") and asked["count"] > pod_set["count"]:
                    self.scale(original, pod_set["name"], asked["count"])
        self.store_templates(original, restored)
        note = self.with_counts(note, {each["name"]: each["count"] for each in self.pod_sets_in(original)})
        self.note = replace(note, undo=changes_between(self.obj, original), generation=self.generation)

    def _restore(self, template: Json, asked: Json) -> None:
        for part, field in START_MAPS:
            entries = dig(template, part, field, default={})
            for key in entries.keys() - dig(asked, part, field, default={}).keys() - self.controller_labels:
                del entries[key]
        set_topology_gate(template, present=False)
        template["spec"].pop("tolerations", None)
        if tolerations := dig(asked, "spec", "tolerations"):
            template["spec"]["tolerations"] = tolerations


def _marks_in(template: Json | None) -> Json:
    """Those by which its pods are charged. They are no additions if the tenant wrote the same before the start."""
    keys = {"labels": (labels.POD_SET,), "annotations": (labels.WORKLOAD, names.CHARGE)}
    given = {part: dig(template, "metadata", part, default={}) for part in keys}
    return {part: {key: given[part][key] for key in keys[part] if key in given[part]} for part in keys}


def _keep_spelling(before: Json, after: Json) -> None:
    """An operator writes 0.5 back as 500m, and `kubectl apply` the reverse. Neither is a change of size."""
    for part in ("containers", "initContainers"):
        for old, new in zip(dig(before, "spec", part, default=()), dig(after, "spec", part, default=()), strict=False):
            for kind in ("requests", "limits"):
                had, has = (dig(each, "resources", kind, default={}) for each in (old, new))
                has |= {
                    name: had[name]
                    for name in had.keys() & has
                    if parse_quantity(had[name]) == parse_quantity(has[name])
                }


def _admission_mark(workload: Workload) -> str:
    """Identifies one admission. It includes the time, as attempts are numbered from the start in an emptied Redis."""
    return f"{workload.attempt}@{workload.admitted_at}"
