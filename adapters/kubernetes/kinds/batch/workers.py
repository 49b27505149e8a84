"""The pods of a Job without `completions`, and whether a stop has taken any of them.

Such a Job makes no pod after its first success, and is complete once none is active, even if a suspension has deleted
them. Its status counts every pod that ends by itself, and none that a suspension deletes. So the write that suspends
it notes in `tidegate/workers` how many pods have had a node. If it ends with fewer counted, some were lost.
"""

from functools import cached_property

from tidegate.adapters.kubernetes.kinds.base import WORKERS_STOPPED, JobEnding
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import time_ms, true_condition
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.protocol.records import Record

NO_RESUMING = "a Job without completions cannot be resumed once a pod has succeeded"


class _Tally(Record):
    pods: int
    """Those that had ended or were at work."""


class Workers:
    def __init__(self, job: SuspendableJob, unbound: int) -> None:
        """`unbound` of its pods have no node, whether they wait for quota or for the scheduler."""
        self._job = job
        self._unbound = unbound
        status = job.obj.get("status") or {}
        self._succeeded, failed = (
            int(status.get(field, 0)) + len(dig(status, "uncountedTerminatedPods", field, default=()))
            for field in ("succeeded", "failed")
        )
        self._ended = self._succeeded + failed
        self._active = int(status.get("active", 0))
        self._unfinished = self._active + int(status.get("terminating", 0))
        self._parallelism = int(job.obj["spec"].get("parallelism", 1))

    @property
    def are_the_last(self) -> bool:
        return self._succeeded > 0

    @property
    def are_at_work(self) -> bool:
        return self._active > self._unbound or bool(dig(self._job.obj, "status", "ready"))

    @property
    def are_all_counted(self) -> bool:
        return self._unfinished == 0

    @cached_property
    def _noted(self) -> _Tally | None:
        metadata = self._job.metadata
        return self._job.cluster.signer.open(metadata.annotations.get(names.WORKERS, ""), metadata.uid, _Tally)

    def note_suspension(self, stopped: Json) -> None:
        """Before its first success it may have pods that its status lacks, and one may have succeeded already."""
        unfinished = self._unfinished if self._active else 0
        if not self.are_the_last:
            unfinished = max(unfinished, self._parallelism)
        pods = max(self._ended + max(0, unfinished - self._unbound), self._noted.pods if self._noted else 0)
        sealed = self._job.cluster.signer.seal(_Tally(pods), self._job.metadata.uid)
        child(stopped, "metadata", "annotations")[names.WORKERS] = sealed

    def note_resumption(self, resumed: Json) -> None:
        """Until its first success, the pods that were lost are made again."""
        if not self.are_the_last:
            dig(resumed, "metadata", "annotations", default={}).pop(names.WORKERS, None)

    @property
    def _was_deleted_in_mid_run(self) -> bool:
        deleted = self._job.obj["metadata"].get("deletionTimestamp")
        completed = dig(true_condition(self._job.obj, "Complete"), "lastTransitionTime")
        return bool(deleted) and not (completed and time_ms(completed) <= time_ms(deleted))

    @property
    def _lost(self) -> int:
        """A deletion leaves no tally, nor does a suspension without the webhook. Any pod may then have been lost."""
        if self._noted:
            return self._noted.pods - self._ended
        if self._job.running and not self._was_deleted_in_mid_run:
            return 0
        note = self._job.note
        return max(self._parallelism, sum(note.admission.counts.values()) if note else 0) - self._succeeded

    def cut_short(self) -> JobEnding | None:
        """For a Job that Kubernetes calls complete."""
        if not self.are_the_last or self._lost <= 0:
            return None
        progress = f"{self._succeeded} of its {self._ended + self._lost} pods had succeeded"
        message = f"The Job {self._job.metadata.name} was stopped when {progress}, and {NO_RESUMING}"
        return JobEnding("Failed", message, WORKERS_STOPPED)
