"""The pods of a Job without `completions`, and whether a stop has taken any of them.

Such a Job makes no pod after its first success, and is complete once none is active, even if a suspension has deleted
them. Its status counts every pod that ends by itself, and none that a suspension deletes. So from the first success
on, the annotation `tidegate/workers` says how many pods have had a node. If it ends with fewer counted, some were lost.
"""

from functools import cached_property

from tidegate.adapters.kubernetes.kinds.base import WORKERS_STOPPED, JobEnding, Write
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import time_ms, true_condition
from tidegate.adapters.kubernetes.kube.resources import JOBS, dig
from tidegate.engine.protocol.records import Record

NO_RESUMING = "a Job without completions cannot be resumed once a pod has succeeded"


class _Tally(Record):
    pods: int
    """Those that have ended or are at work."""
    generation: int
    """The last of the Job's generations up to which it is known to have run without a stop."""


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

    @property
    def _current(self) -> _Tally:
        """For a Job that runs. Before its first success, it may have pods that its status lacks."""
        unfinished = self._unfinished if self._active else 0
        if not self.are_the_last:
            unfinished = max(unfinished, self._parallelism)
        generation = self._noted.generation if self._noted and self._may_have_resumed else self._job.generation
        return _Tally(self._ended + max(0, unfinished - self._unbound), generation)

    @property
    def _may_have_resumed(self) -> bool:
        """A suspension and a resumption are two edits. A deletion raises the generation too."""
        edits = self._job.generation - self._noted.generation if self._noted else 0
        return edits >= (3 if self._job.deleting else 2)

    @property
    def _has_expired(self) -> bool:
        """Whether its TTL, and not a user in mid-run, has deleted it."""
        obj = self._job.obj
        ttl_s, deleted = obj["spec"].get("ttlSecondsAfterFinished"), obj["metadata"].get("deletionTimestamp")
        completed = dig(true_condition(obj, "Complete"), "lastTransitionTime")
        if ttl_s is None or not (deleted and completed):
            return False
        return time_ms(deleted) >= time_ms(completed) + 1000 * int(ttl_s)

    def tally(self) -> str:
        """The value of the annotation."""
        return self._job.cluster.signer.seal(self._current, self._job.metadata.uid)

    def noting(self) -> Write | None:
        """Ahead of any stop, as its user or its operator may be the one who suspends it."""
        job = self._job
        if not (self.are_the_last and job.running) or job.deleting:
            return None
        if not self._active and (self._noted or self._succeeded >= self._most_at_once):
            return None
        if (tally := self.tally()) == job.metadata.annotations.get(names.WORKERS):
            return None
        if self._noted and self._current.pods > self._noted.pods:
            # Only for this version of the Job: pods that a suspension deletes look like pods that got a node.
            return job.annotate(names.WORKERS, tally)

        async def write() -> None:
            """It names no version, as it stays true of a Job that has been suspended meanwhile."""
            patch = {"metadata": {"uid": job.metadata.uid, "annotations": {names.WORKERS: tally}}}
            job.cluster.informer(JOBS).observe(await job.cluster.api.patch(JOBS, job.obj, patch))

        return write

    @property
    def _most_at_once(self) -> int:
        note = self._job.note
        return max(self._parallelism, sum(note.admission.counts.values()) if note else 0)

    def cut_short(self) -> JobEnding | None:
        """For a Job that Kubernetes calls complete. Without a tally, a pod that it may have had counts as lost."""
        job, noted = self._job, self._noted
        was_stopped = not job.running or self._may_have_resumed or (job.deleting and not self._has_expired)
        lost = noted.pods - self._ended if noted else self._most_at_once - self._succeeded
        if not (was_stopped and self.are_the_last) or lost <= 0:
            return None
        progress = f"{self._succeeded} of its {self._ended + lost} pods had succeeded"
        message = f"The Job {job.metadata.name} was stopped when {progress}, and {NO_RESUMING}"
        return JobEnding("Failed", message, WORKERS_STOPPED)
