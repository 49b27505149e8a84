"""The Workload objects that Kueue made for each job, whatever their names.

An elastic job has a chain of them, its slices: those that were replaced, one that holds quota, and one for a growth.
"""

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.start import NotedSize, StartNote
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.informer import Informer
from tidegate.adapters.kubernetes.kube.objects import controller_of, time_ms, true_condition
from tidegate.adapters.kubernetes.kube.resources import Json, dig, key_of
from tidegate.engine.protocol.resizing import shrunk


class LeftByKueue:
    def __init__(self, workloads: Informer) -> None:
        self._workloads = workloads
        self._keys: dict[tuple[str, str], set[str]] = {}  # By the namespace and uid of the job.
        workloads.handlers.append(self._on_workload)

    def _on_workload(self, old: Json | None, new: Json | None) -> None:
        for obj in filter(None, (old, new)):
            if owner := controller_of(obj):
                keys = self._keys.setdefault(job := (obj["metadata"]["namespace"], owner["uid"]), set())
                is_kueues = obj is new and not dig(obj, "metadata", "annotations", names.MIRRORED)
                (keys.add if is_kueues else keys.discard)(key_of(obj))
                if not keys:
                    del self._keys[job]

    def _all(self, job: GenericJob) -> list[Json]:
        keys = sorted(self._keys.get((job.metadata.namespace, job.metadata.uid), ()))
        return list(filter(None, map(self._workloads.get, keys)))

    def _unfinished(self, job: GenericJob) -> list[Json]:
        return [each for each in self._all(job) if not true_condition(each, "Finished")]

    def first(self, job: GenericJob) -> Json | None:
        """Only that has the pod templates as they were before the start."""
        return min(self._all(job), key=_created_at, default=None)

    def current(self, job: GenericJob) -> Json | None:
        """The newest that was admitted, or else the newest."""
        return max(self._unfinished(job), key=lambda each: (_is_admitted(each), _created_at(each)), default=None)

    def with_size(self, job: GenericJob, note: StartNote, shown: Json) -> StartNote:
        """The note for a job that Kueue started under `shown`, as an elastic one if its pods are gated."""
        if not (isinstance(job, SuspendableJob) and job.is_elastic and job.holds_pods_back):
            return note
        # Kueue lowers only the spec's counts when a job shrinks, and may have given the rest to others.
        counts = {each["name"]: each.get("count", 1) for each in dig(shown, "spec", "podSets", default=())}
        pod_sets = tuple(
            shrunk(each, counts[each.name]) if counts.get(each.name, each.count) < each.count else each
            for each in note.admission.pod_sets
        )
        asked_at = min((_created_at(each) for each in self._unfinished(job) if not _is_admitted(each)), default=0)
        return replace(note, admission=replace(note.admission, pod_sets=pod_sets), size=NotedSize(asked_at=asked_at))


def _is_admitted(workload: Json) -> bool:
    return true_condition(workload, "Admitted") is not None


def _created_at(workload: Json) -> int:
    return time_ms(workload["metadata"]["creationTimestamp"])
