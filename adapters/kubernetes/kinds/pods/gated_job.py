"""A workload that is made of Pods which already exist. They start by losing their gates, and stop by being deleted."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, repeat

import msgspec
from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.base import Cleanup, GenericJob, JobEnding, Write
from tidegate.adapters.kubernetes.kinds.pods.pod import (
    ADMISSION_GATE,
    GATES,
    MAIN,
    MANAGED,
    TERMINATION_TARGET,
    Pod,
    PodNote,
    Role,
    gate_names,
    with_named_containers,
    without_gates,
)
from tidegate.adapters.kubernetes.kinds.start import StartNote, apply_admission, is_placed, pods_held
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE, topology_annotations
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.api import STRATEGIC_PATCH
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.pods.sizes import size_of_pod
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import convert_without_nulls
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.protocol.kueue_view import condition
from tidegate.engine.protocol.records import Admission, PodSizes, Workload
from tidegate.engine.protocol.resizing import is_within, largest, real_requests_of

_NOT_EVICTIONS = ("NotAdmitted", "NoMatchingWorkload", "WorkloadDeleted")
_PLACED = ("nodeSelector", "tolerations")
_KEEPERS = 8
"""How many Pods note the places. If all did, a group's notes would grow with the square of its size."""


class GatedJob(GenericJob):
    """A subclass says which roles it asks for, and which Pods fill them."""

    def __init__(self, cluster: Cluster, resource: Resource, obj: Json, key: str, pods: Sequence[Pod]) -> None:
        super().__init__(cluster, resource, obj, key)
        self.pods = sorted(pods, key=lambda pod: pod.age_order)
        # A copied manifest can carry the label into a namespace where the webhook never sees it.
        self.always_managed = any(pod.gated or pod.has_finalizer or pod.note for pod in pods)

    @abstractmethod
    def asked_roles(self) -> tuple[Role, ...]:
        """The roles as they were before any start. May raise InvalidError."""

    @abstractmethod
    def pods_of(self, role: Role) -> list[Pod]:
        """The Pods that run in this role or wait to, up to the role's count."""

    @cached_property
    def last_note(self) -> PodNote | None:
        return max(filter(None, (pod.note for pod in self.pods)), key=lambda note: note.admission.attempt, default=None)

    @cached_property
    def note(self) -> StartNote | None:
        notes = (note for _, note in self._noted_pods())
        return max(notes, key=lambda note: (note.admission.attempt, bool(note.places)), default=None)

    def _noted_pods(self) -> list[tuple[Pod, PodNote]]:
        """Those whose admission has not ended, the running ones first."""
        pods = sorted(self.pods, key=lambda pod: not pod.running)
        return [(pod, pod.note) for pod in pods if pod.note and not (pod.note.stopped or pod.condemned)]

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        return self.last_note.roles if self.last_note else self.asked_roles()

    def pod_sets(self) -> list[Json] | None:
        return [
            {"name": role.name, "count": role.count, "template": self.template_of(role)}
            | ({"topologyRequest": {"podIndexLabel": label}} if (label := self.index_label(role)) else {})
            for role in self.roles
        ]

    def index_label(self, role: Role) -> str:
        """The label that holds the ranks of this role's Pods."""
        return ""

    def template_of(self, role: Role) -> Json:
        """The full spec of one of the role's Pods as it was before its start, if a matching Pod is left."""
        asked: Json = msgspec.json.decode(msgspec.json.encode(role.spec))
        for pod in self.pods_of(role):
            spec = {key: value for key, value in pod.obj["spec"].items() if key not in (*_PLACED, "nodeName")}
            spec |= {key: asked[key] for key in _PLACED if key in asked}
            if convert_without_nulls(spec, PodSpec) == role.spec:
                return {"metadata": {"annotations": role.topology}, "spec": without_gates(spec)}
        return {"metadata": {"annotations": role.topology}, "spec": with_named_containers(asked)}

    @property
    def running(self) -> bool:
        return any(pod.running for pod in self.pods)

    @property
    def active(self) -> bool:
        return any(pod.active for pod in self.pods)

    @property
    def adoptable(self) -> bool:
        return self.note is not None and not self.note_is_outdated

    @property
    def proves_its_note(self) -> bool:
        """A stop condemns every Pod that has not ended, in its status, which tenants cannot write."""
        return any(pod.active for pod, _ in self._noted_pods())

    @property
    def ready(self) -> bool:
        done = ((role, sum(pod.ready or pod.succeeded for pod in self.pods_of(role))) for role in self.roles)
        return all(count >= self._expected_in(role) for role, count in done)

    def _expected_in(self, role: Role) -> int:
        """How many of its Pods must be ready, or have succeeded."""
        return role.count

    def pods_due_at(self) -> int:
        """A turn begins only once a Pod has become ready, so one that is made again and again gains no time."""
        pods = [pod for role in self.roles for pod in self.pods_of(role) if not pod.succeeded]
        awaited = min((pod.due_at for pod in pods if not pod.ready), default=0)
        return min(awaited, max((pod.ready_at for pod in pods if pod.ready), default=0))

    def ungated(self, attempt: int) -> int:
        return sum(1 for pod in self.pods if not pod.gated and pod.note and pod.note.admission.attempt == attempt)

    def exceeds(self, held: Mapping[str, int]) -> bool:
        """A Pod can be resized while it runs, and one that gave its quota back can be deleted and made again.

        Such a newcomer waits while others run. Once none does, the workload queues for what it needs now.
        """
        for role in self.roles:
            pods = self.pods_of(role)
            running = [pod for pod in pods if pod.running]
            needing = running if self.active else [pod for pod in pods if pod.gated]
            if len(needing) > held.get(role.name, 0) or not all(pod.fits(role.spec) for pod in running):
                return True
        return False

    def start(self, workload: Workload) -> Write | None:
        if workload.admission is None:
            return None
        note = self._noted(StartNote("", workload.admission, workload.admitted_at).under(workload.admission))
        held, sizes = pods_held(workload), real_requests_of(workload.pod_sets)
        free = {role.name: max(held.get(role.name, role.count) - self._active_in(role), 0) for role in self.roles}
        chosen = ((pod, role) for role in self.roles for pod in self._startable(role, sizes)[: free[role.name]])
        starts = zip(chosen, _copies(note), strict=False)
        change = partial(self.cluster.change, PODS)
        return together(partial(change, pod.obj, _started(pod, role, workload, own)) for (pod, role), own in starts)

    def note_places(self, admission: Admission) -> Write | None:
        if self.note is None or not is_placed(admission):
            return None
        places, attempt = self.note.under(admission).places, self.note.admission.attempt
        noted = [(pod, note) for pod, note in self._noted_pods() if note.admission.attempt == attempt]
        wanted = [(pod, note, places if index < _KEEPERS else "") for index, (pod, note) in enumerate(noted)]
        return together(
            partial(self.cluster.change, PODS, pod.obj, pod.with_note(replace(note, places=own)))
            for pod, note, own in wanted
            if note.places not in (own, places)
        )

    def _active_in(self, role: Role) -> int:
        """How many Pods take this role's quota now."""
        return sum(pod.active for pod in self.pods_of(role))

    def _startable(self, role: Role, sizes: PodSizes) -> list[Pod]:
        """`sizes` are the larger pods for which it has quota."""
        return [pod for pod in self.pods_of(role) if pod.gated and pod.fits(role.spec)]

    def _sizes_of(self, roles: Iterable[Role], counts: Callable[[Pod], bool]) -> PodSizes:
        """For each role that has Pods which count and are larger than it, the most that they request."""
        sizes = {}
        for role in roles:
            own, pods = size_of_pod(role.spec), (pod.size for pod in self.pods_of(role) if counts(pod))
            if larger := [size for size in pods if not is_within(size, own)]:
                sizes[role.name] = largest(*larger)
        return sizes

    def stop(self, reason: str, message: str) -> Write | None:
        doomed = self._removable(self.pods) if reason == "WorkloadDeleted" else [p for p in self.pods if p.running]
        return self.deletion_of(doomed, reason, message)

    @staticmethod
    def _removable(pods: Iterable[Pod]) -> list[Pod]:
        return [pod for pod in pods if not (pod.deleting or pod.would_come_back)]

    def deletion_of(self, pods: Iterable[Pod], reason: str, message: str) -> Write | None:
        cause = reason if reason in _NOT_EVICTIONS else f"WorkloadEvictedDueTo{reason}"
        verdict = condition(TERMINATION_TARGET, True, cause, message, now_ms())
        return together(partial(self._condemn, pod, verdict) for pod in pods)

    async def _condemn(self, pod: Pod, verdict: Json) -> None:
        if not pod.condemned:
            patch = {"metadata": {"uid": pod.uid}, "status": {"conditions": [verdict]}}
            await self.cluster.api.patch(PODS, pod.obj, patch, "status", STRATEGIC_PATCH)
        await self.cluster.api.delete(PODS, pod.obj)

    def finalize(self) -> Write | None:
        return self.release_of(pod for pod in self.pods if pod.terminated or pod.deleting)

    def cleanup(self) -> Cleanup | None:
        release = self.release_of(self._releasable())
        return Cleanup(release) if release else None

    def _releasable(self) -> list[Pod]:
        """The kubelet keeps a deleted Pod until it has stopped, so our finalizer is needed only to count a success."""
        return [pod for pod in self.pods if pod.deleting and not pod.succeeded]

    def release_of(self, pods: Iterable[Pod]) -> Write | None:
        release = self.cluster.set_finalizer
        return together(partial(release, PODS, pod.obj, MANAGED, False) for pod in pods if pod.has_finalizer)

    def inherit(self, note: StartNote, pod_sets: list[Json]) -> None:
        self.roles = tuple(role_from(each["name"], each.get("count", 1), each["template"]) for each in pod_sets)
        self.note = self.last_note = self._noted(note)

    def _noted(self, note: StartNote) -> PodNote:
        return PodNote(
            "", note.admission, note.admitted_at, places=note.places, workload_uid=self.uid, roles=self.roles
        )

    def annotate(self, key: str, value: str) -> Write | None:
        if key == names.ADMISSION and self.last_note:
            return self.noting(self.last_note, (pod for pod in self.pods if not (pod.gated or pod.note)))
        return super().annotate(key, value)

    def noting(self, note: PodNote, pods: Iterable[Pod]) -> Write | None:
        notes = zip(pods, _copies(note), strict=False)
        return together(partial(self.cluster.change, PODS, pod.obj, pod.with_note(own)) for pod, own in notes)


class SinglePod(GatedJob):
    def __init__(self, cluster: Cluster, resource: Resource, obj: Json, key: str) -> None:
        super().__init__(cluster, resource, obj, key, [Pod(obj, cluster.signer)])

    def asked_roles(self) -> tuple[Role, ...]:
        return (Role(MAIN, 1, self.pods[0].spec, topology_annotations(self.obj)),)

    def pods_of(self, role: Role) -> list[Pod]:
        return self.pods

    def ending(self) -> JobEnding | None:
        [pod] = self.pods
        if not pod.terminated:
            return None
        return JobEnding("Succeeded" if pod.succeeded else "Failed", dig(pod.obj, "status", "message", default=""))

    def delete(self) -> Write | None:
        return super().delete() if self._removable(self.pods) else None


def role_from(name: str, count: int, template: Json) -> Role:
    return Role(name, count, convert_without_nulls(template["spec"], PodSpec), topology_annotations(template))


def _copies(note: PodNote) -> Iterator[PodNote]:
    """The note for each of any number of Pods."""
    return chain(repeat(note, _KEEPERS), repeat(replace(note, places="")))


def _started(pod: Pod, role: Role, workload: Workload, note: PodNote) -> Json:
    obj = pod.with_note(note)
    apply_admission(obj, role.name, workload)
    # A placed Pod keeps its topology gate until it is sent to its leaf. No Pod can gain one.
    obj["spec"] = without_gates(obj["spec"], (ADMISSION_GATE,) if TOPOLOGY_GATE in gate_names(pod.obj) else GATES)
    if workload.queue and labels.QUEUE_NAME in obj["metadata"]["labels"]:  # Its StatefulSet may have changed queues.
        obj["metadata"]["labels"][labels.QUEUE_NAME] = workload.queue
    return obj
