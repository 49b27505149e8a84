"""A workload that is made of Pods which already exist. They start by losing their gates, and stop by being deleted."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial

import msgspec

from tidegate.adapters.kubernetes.kinds.base import Cleanup, GenericJob, JobEnding, Write, now_ms
from tidegate.adapters.kubernetes.kinds.pods.pod import (
    MAIN,
    MANAGED,
    TERMINATION_TARGET,
    Pod,
    PodNote,
    Role,
    without_gates,
)
from tidegate.adapters.kubernetes.kinds.start import StartNote, apply_admission
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.api import STRATEGIC_PATCH
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import convert_without_nulls
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.protocol.kueue_view import condition
from tidegate.engine.protocol.records import Workload

_NOT_EVICTIONS = ("NotAdmitted", "NoMatchingWorkload", "WorkloadDeleted")
_PLACED = ("nodeSelector", "tolerations")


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
        notes = (pod.note for pod in self.pods if pod.note and not (pod.note.stopped or pod.condemned))
        return max(notes, key=lambda note: note.admission.attempt, default=None)

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        return self.last_note.roles if self.last_note else self.asked_roles()

    def pod_sets(self) -> list[Json] | None:
        return [{"name": role.name, "count": role.count, "template": self.template_of(role)} for role in self.roles]

    def template_of(self, role: Role) -> Json:
        """The full spec of one of the role's Pods as it was before its start, if a matching Pod is left."""
        asked: Json = msgspec.json.decode(msgspec.json.encode(role.spec))
        for pod in self.pods_of(role):
            spec = {key: value for key, value in pod.obj["spec"].items() if key not in (*_PLACED, "nodeName")}
            spec |= {key: asked[key] for key in _PLACED if key in asked}
            if convert_without_nulls(spec, PodSpec) == role.spec:
                given = dig(pod.obj, "metadata", "annotations", default={})
                topology = {key: given[key] for key in labels.TOPOLOGY_ANNOTATIONS if key in given}
                return {"metadata": {"annotations": topology}, "spec": without_gates(spec)}
        containers = {
            part: [{"name": f"{part.lower()}-{index}", **each} for index, each in enumerate(asked[part])]
            for part in ("containers", "initContainers")
            if part in asked
        }
        return {"spec": asked | containers}

    @property
    def running(self) -> bool:
        return any(pod.running for pod in self.pods)

    @property
    def active(self) -> bool:
        return any(pod.active for pod in self.pods)

    @property
    def adoptable(self) -> bool:
        return self.note is not None

    @property
    def ready(self) -> bool:
        return all(sum(pod.ready or pod.succeeded for pod in self.pods_of(each)) >= each.count for each in self.roles)

    def ungated(self, attempt: int) -> int:
        return sum(1 for pod in self.pods if not pod.gated and pod.note and pod.note.admission.attempt == attempt)

    def exceeds(self, held: Mapping[str, int]) -> bool:
        """A Pod can be resized while it runs."""
        return any(pod.running and not pod.fits(role.spec) for role in self.roles for pod in self.pods_of(role))

    def start(self, workload: Workload) -> Write | None:
        if workload.admission is None:
            return None
        note = self._noted(StartNote("", workload.admission, workload.admitted_at))
        starts = [(pod, _started(pod, role, workload, note)) for role in self.roles for pod in self._startable(role)]
        return together(partial(self.cluster.change, PODS, pod.obj, started) for pod, started in starts)

    def _startable(self, role: Role) -> list[Pod]:
        return [pod for pod in self.pods_of(role) if pod.gated and pod.fits(role.spec)]

    def stop(self, reason: str, message: str) -> Write | None:
        doomed = [pod for pod in self.pods if not pod.deleting and (pod.running or reason == "WorkloadDeleted")]
        return self.deletion_of(doomed, reason, message)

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
        self.roles = tuple(
            Role(each["name"], each.get("count", 1), convert_without_nulls(each["template"]["spec"], PodSpec))
            for each in pod_sets
        )
        self.note = self.last_note = self._noted(note)

    def _noted(self, note: StartNote) -> PodNote:
        return PodNote("", note.admission, note.admitted_at, workload_uid=self.uid, roles=self.roles)

    def annotate(self, key: str, value: str) -> Write | None:
        if key == names.ADMISSION and self.last_note:
            return self.noting(self.last_note, (pod for pod in self.pods if not (pod.gated or pod.note)))
        return super().annotate(key, value)

    def noting(self, note: PodNote, pods: Iterable[Pod]) -> Write | None:
        return together(partial(self.cluster.change, PODS, pod.obj, pod.with_note(note)) for pod in pods)


class SinglePod(GatedJob):
    def __init__(self, cluster: Cluster, resource: Resource, obj: Json, key: str) -> None:
        super().__init__(cluster, resource, obj, key, [Pod(obj, cluster.signer)])

    def asked_roles(self) -> tuple[Role, ...]:
        return (Role(MAIN, 1, self.pods[0].spec),)

    def pods_of(self, role: Role) -> list[Pod]:
        return self.pods

    def ending(self) -> JobEnding | None:
        [pod] = self.pods
        if not pod.terminated:
            return None
        return JobEnding("Succeeded" if pod.succeeded else "Failed", dig(pod.obj, "status", "message", default=""))


def _started(pod: Pod, role: Role, workload: Workload, note: PodNote) -> Json:
    obj = pod.with_note(note)
    apply_admission(obj, role.name, workload)
    obj["spec"] = without_gates(obj["spec"])
    if workload.queue and labels.QUEUE_NAME in obj["metadata"]["labels"]:  # Its StatefulSet may have changed queues.
        obj["metadata"]["labels"][labels.QUEUE_NAME] = workload.queue
    return obj
