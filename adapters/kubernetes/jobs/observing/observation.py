"""Everything that is known about one workload: the engine's record, the job, and the Workload object."""

import contextlib
from dataclasses import dataclass
from functools import cached_property

import msgspec

from tidegate.adapters.kubernetes.jobs.observing.evidence import Evidence
from tidegate.adapters.kubernetes.jobs.observing.left_by_kueue import LeftByKueue
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kinds.hand_made import HandMade
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.group import shows_an_evicted_group
from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import time_ms, true_condition
from tidegate.adapters.kubernetes.kube.resources import RESOURCE_FLAVORS, WORKLOADS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, convert
from tidegate.engine.model.objects.pods import Toleration
from tidegate.engine.protocol.compact_assignments import read_assignment
from tidegate.engine.protocol.records import Admission, PodSetAssignment, Record, TopologyAssignment, Workload


class Mirrored(Record):
    """The `tidegate/mirrored` annotation: the Workload object's spec as the adapter wrote it, or before an edit."""

    active: bool
    priority: int | None
    place: tuple[int, int]
    """Its creation time and sequence number, kept here so that the queue's order survives an emptied Redis."""
    pods: str = ""
    """The digest of its pod sets. Empty if it is hand-made."""


def mirrored_in(stored: Json | None) -> Mirrored | None:
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(dig(stored, "metadata", "annotations", names.MIRRORED, default=""), type=Mirrored)
    return None


def noted_place(stored: Json | None) -> tuple[int, int] | None:
    with contextlib.suppress(msgspec.DecodeError):
        noted = dig(stored, "metadata", "annotations", names.PLACE, default="")
        return msgspec.json.decode(noted, type=tuple[int, int])
    return None


def _is_owned_by(stored: Json, job: GenericJob) -> bool:
    """A tenant chooses a pod group's name, so the name alone does not make a Workload its own."""
    uids = {job.metadata.uid, *(each["uid"] for each in job.mirror_metadata()["ownerReferences"])}
    return any(each["uid"] in uids for each in stored["metadata"].get("ownerReferences", ()))


@dataclass
class Observation:
    key: str
    record: Workload | None
    stored: Json | None
    """The Workload object of this name."""
    job: GenericJob | None
    asked: GenericJob | None
    """The source of the quota request: the job, unless it runs under a prebuilt Workload."""
    note_is_unsaved: bool = False
    """Only a Workload object vouches for the job's admission, as when Kueue started it."""
    may_have_lost_its_record: bool = False
    """It had pods when the log turned out to be new, and has had no record since."""

    slice: Json | None = None
    """For an elastic job that has no record yet: its current Workload under Kueue, which has another name."""

    @cached_property
    def mirrored(self) -> Mirrored | None:
        return mirrored_in(self.stored)

    @property
    def hand_made(self) -> bool:
        return isinstance(self.asked, HandMade)

    @property
    def place(self) -> tuple[int, int]:
        """Its place in the queue: the creation time, then the order within that second."""
        if self.mirrored:
            return self.mirrored.place
        stored = self.slice or self.stored
        if noted := noted_place(stored):
            return noted
        metadata = (stored or (self.job.obj if self.job else {})).get("metadata")
        return (
            (time_ms(metadata["creationTimestamp"]), 2**53 + int(metadata["resourceVersion"])) if metadata else (0, 0)
        )


class Observer:
    """Made before the informers run, on every replica."""

    def __init__(self, cluster: Cluster, scope: JobScope) -> None:
        self._cluster = cluster
        self._scope = scope
        self.pods = scope.pods
        self.evidence = Evidence(cluster, scope.pods)
        self._flavors = cluster.informer(RESOURCE_FLAVORS)
        self._left_by_kueue = LeftByKueue(cluster.workloads)

    def keys(self) -> set[str]:
        jobs = (finder.keys() for finder in self._scope.finders)
        return set(self._cluster.workloads.keys()).union(self.evidence.keys_with_pods, self.pods.workloads(), *jobs)

    def find(self, key: str, record: Workload | None = None) -> Observation:
        stored = self._cluster.workloads.get(key)
        job = asked = next(filter(None, (finder.job(key) for finder in self._scope.finders)), None)
        if stored and (job.prebuilt_key == key if job else self._is_hand_made(stored)):
            asked = HandMade(self._cluster, WORKLOADS, stored, key)
        if job and record:
            job.resume(record)
        if record and asked and record.uid != asked.uid and self._is_still_in_use(record, job):
            job = asked = None
        observed = Observation(key, record, stored, job or asked, asked)
        if record or not self.pods.has_live(key):
            self.evidence.keys_with_pods.discard(key)
        observed.may_have_lost_its_record = key in self.evidence.keys_with_pods
        if observed.job:
            self._weigh_note(observed, observed.job)
        if job and asked and asked is not job:
            asked.wanted_sizes = job.wanted_sizes
        if job and record is None and job.is_elastic:
            observed.slice = self._left_by_kueue.current(job)
        return observed

    def _is_still_in_use(self, record: Workload, newcomer: GenericJob | None) -> bool:
        """A tenant can give a pod group any workload's name. It gets it once that workload has no pods left."""
        has_own_pods = newcomer is not None and (newcomer.running or newcomer.active)
        return record.holds_quota and not has_own_pods and self.pods.has_live(record.key)

    def _weigh_note(self, observed: Observation, job: GenericJob) -> None:
        record = observed.record
        if record and (job.note or not record.holds_quota):
            self.evidence.forget(job)
        if not job.note:
            observed.note_is_unsaved = self._inherit(job, observed.stored)
        elif not (record and record.holds_quota):
            shown = self._admission_shown(self.evidence.workload_of(job))
            if shown is None or not job.note.is_for(shown):
                job.note_is_outdated = not job.proves_its_note
            elif job.note.whole_admission() is None:
                job.note = job.note.with_places_of(shown)

    def job_owners(self, stored: Json) -> list[tuple[JobFinder, Json]]:
        """Those of a Workload object's owners that are of an enabled kind."""
        references = stored["metadata"].get("ownerReferences", ())
        return [
            (finder, each)
            for each in references
            if (finder := self._scope.finder_for(each["apiVersion"], each["kind"]))
        ]

    def _is_hand_made(self, stored: Json) -> bool:
        metadata, mirrored = stored["metadata"], mirrored_in(stored)
        is_orphan = labels.JOB_UID in metadata.get("labels", ()) and "ownerReferences" not in metadata
        is_for_a_job = mirrored.pods if mirrored else shows_an_evicted_group(stored)
        return not (is_orphan or self.job_owners(stored) or is_for_a_job)

    def _inherit(self, job: GenericJob, stored: Json | None) -> bool:
        """Takes the admission that a Workload object shows as the job's note. True if the job should then keep it."""
        is_own_status = isinstance(job, HandMade)
        if not is_own_status:
            stored = self._witness_of(job, stored)
        admission = self._admission_shown(stored)
        if not (stored and admission and (is_own_status or _is_owned_by(stored, job))):
            return False
        admitted_at = time_ms(dig(true_condition(stored, "Admitted"), "lastTransitionTime"))
        try:
            admission = job.corrected(admission)
            note = self._left_by_kueue.with_size(job, StartNote(job.metadata.uid, admission, admitted_at), stored)
            asked = (self._left_by_kueue.first(job) if note.size else None) or stored
            job.inherit(note.under(note.admission), dig(asked, "spec", "podSets", default=[]))
        except InvalidError:  # Its pods cannot be counted, so it is stopped, with an Event that says why.
            return False
        return not is_own_status

    def _witness_of(self, job: GenericJob, stored: Json | None) -> Json | None:
        """The Workload object that may stand in for its note: one of ours from before the log was lost, or Kueue's."""
        annotations, earlier = job.metadata.annotations, self.evidence.workload_of(job)
        if mirrored_in(earlier) and (job.running or names.ADMISSION in annotations):
            return earlier
        if not job.running and labels.STOPPING not in annotations:
            return None
        if stored is None or mirrored_in(stored) or job.is_elastic:
            return self._left_by_kueue.current(job)
        return stored

    def _admission_shown(self, stored: Json | None) -> Admission | None:
        """Its attempt is 0, so the engine works out for itself what the pods take."""
        shown = dig(stored, "status", "admission", default={})
        if not (shown.get("clusterQueue") and true_condition(stored, "Admitted")) or true_condition(stored, "Finished"):
            return None
        counts = {each["name"]: each.get("count", 1) for each in dig(stored, "spec", "podSets", default=())}
        assignments = tuple(self._assignment(each, counts) for each in shown.get("podSetAssignments", ()))
        return Admission(0, shown["clusterQueue"], assignments)

    def _assignment(self, shown: Json, counts: dict[str, int]) -> PodSetAssignment:
        flavors = shown.get("flavors", {})
        specs = [dig(self._flavors.get(name), "spec", default={}) for name in sorted(set(flavors.values()))]
        name = shown.get("name", "main")
        return PodSetAssignment(
            name,
            shown.get("count", counts.get(name, 1)),
            flavors,
            {resource: str(amount) for resource, amount in shown.get("resourceUsage", {}).items()},
            {key: value for spec in specs for key, value in spec.get("nodeLabels", {}).items()},
            tuple(convert(each, Toleration) for spec in specs for each in spec.get("tolerations", ())),
            _place_in(shown),
        )


def _place_in(shown: Json) -> TopologyAssignment | None:
    """Without one that can be read, its pods take room as any others do."""
    with contextlib.suppress(InvalidError):
        return read_assignment(shown["topologyAssignment"]) if shown.get("topologyAssignment") else None
    return None
