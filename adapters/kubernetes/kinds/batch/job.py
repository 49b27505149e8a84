"""The batch/v1 Job."""

import time
from collections.abc import Callable
from functools import cached_property, partial

from tidegate.adapters.kubernetes.kinds.base import JOB_OUTCOMES, Cleanup, JobEnding, Write
from tidegate.adapters.kubernetes.kinds.batch.workers import NO_RESUMING, Workers
from tidegate.adapters.kubernetes.kinds.shrinking import ShrinkingJob
from tidegate.adapters.kubernetes.kinds.topology import JOB_INDEX
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of, time_ms, true_condition
from tidegate.adapters.kubernetes.kube.patches import child, copy_of
from tidegate.adapters.kubernetes.kube.resources import JOBS, Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.objects import workloads
from tidegate.engine.protocol.records import Workload

POD_SET = "main"

_AT_REST_AFTER_MS = 3000
"""By this age the Job controller has written a suspended Job's status, so an update is unlikely to conflict."""


class BatchJob(ShrinkingJob):
    can_be_elastic = True
    controller_labels = frozenset(
        {"job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"}
    )

    def __init__(
        self, cluster: Cluster, resource: Resource, obj: Json, key: str, *, count_unbound: Callable[[str], int]
    ) -> None:
        """`count_unbound` says how many pods of the Job with a given uid have no node."""
        super().__init__(cluster, resource, obj, key)
        self._count_unbound = count_unbound

    @property
    def _options(self) -> workloads.Job:
        return workloads.Job(metadata=self.metadata)

    @property
    def is_elastic(self) -> bool:
        return super().is_elastic and labels.MIN_PARALLELISM not in self.metadata.annotations

    @property
    def can_shrink(self) -> bool:
        """Not if it was admitted in part, as a stop gives it its whole parallelism back."""
        return not (self.note and "/spec/parallelism" in self.note.undo)

    @property
    def has_followed_its_start(self) -> bool:
        has_resumed = "startTime" in self.obj.get("status", {}) and not true_condition(self.obj, "Suspended")
        return has_resumed and self._count("active") <= _pod_count(self.obj)

    def pod_sets_in(self, obj: Json) -> list[Json]:
        return [{"name": POD_SET, "count": _pod_count(obj), "template": obj["spec"]["template"]}]

    def pod_sets(self) -> list[Json]:
        [pod_set] = super().pod_sets()
        if (minimum := self._options.min_count) and minimum < pod_set["count"]:
            pod_set["minCount"] = minimum
        return [{**pod_set, "topologyRequest": {"podIndexLabel": JOB_INDEX}}]

    def scale(self, obj: Json, pod_set: str, count: int) -> None:
        """Once some indexes are done, fewer completions would drop others from a run that has begun."""
        spec = obj["spec"]
        spec["parallelism"] = count
        if self._options.completions_follow_parallelism and (count > spec["completions"] or not self._done):
            spec["completions"] = count

    def pods_needed(self, obj: Json) -> dict[str, int]:
        return {POD_SET: min(_pod_count(obj), self._remaining(obj))}

    def wanted_counts(self) -> dict[str, int]:
        """Past its first success it ignores its parallelism: it makes no pod, and waits for each that it has."""
        wanted = super().wanted_counts()
        return {POD_SET: min(self._count("active"), max(1, wanted[POD_SET]))} if self._is_past_resuming else wanted

    @cached_property
    def _done(self) -> int:
        """The completions that will not run again. For a moment, the status has indexes that a scale-down dropped."""
        status = self.obj.get("status") or {}
        indexes = ",".join(filter(None, (status.get("completedIndexes"), status.get("failedIndexes"))))
        return _count_indexes(indexes, self.obj["spec"]["completions"]) if indexes else self._count("succeeded")

    def _remaining(self, obj: Json) -> int:
        return max(0, int(obj["spec"].get("completions", _pod_count(obj))) - self._done)

    def _count(self, field: str) -> int:
        return int(dig(self.obj, "status", field, default=0))

    @property
    def reports_active(self) -> bool:
        return self._count("active") > 0

    @property
    def ready(self) -> bool:
        if self._is_past_resuming:  # To evict it for an unready pod would only lose the work of the ready ones.
            return self._count("ready") >= min(1, self._count("active"))
        return self._count("ready") + self._done + self._uncounted >= _pod_count(self.obj)

    @property
    def _uncounted(self) -> int:
        """Pods that have succeeded, and are not yet in `status.succeeded`."""
        return len(dig(self.obj, "status", "uncountedTerminatedPods", "succeeded", default=()))

    @property
    def _counts_its_workers(self) -> bool:
        """Whether its outcome after a stop depends on which of its pods had been let run."""
        return "completions" not in self.obj["spec"]

    @cached_property
    def _workers(self) -> Workers:
        return Workers(self, self._count_unbound(self.metadata.uid))

    @property
    def _is_past_resuming(self) -> bool:
        return self._counts_its_workers and self._workers.are_the_last

    @property
    def why_not_to_suspend(self) -> str:
        return NO_RESUMING if self._is_past_resuming and self._workers.are_at_work else ""

    def _suspension(self, stopped: Json) -> Write:
        self.note_switch(stopped)
        return super()._suspension(stopped)

    def note_switch(self, switched: Json) -> None:
        """`switched` is this Job as it is about to be written, by us or by another."""
        if self._counts_its_workers and self.running == bool(switched["spec"].get("suspend")):
            (self._workers.note_suspension if self.running else self._workers.note_resumption)(switched)

    def start(self, workload: Workload) -> Write | None:
        return None if self._is_past_resuming else super().start(workload)

    def ending(self) -> JobEnding | None:
        condition = true_condition(self.obj, *JOB_OUTCOMES)
        if condition is None:
            return None
        return self.cut_short or JobEnding(JOB_OUTCOMES[condition["type"]], condition.get("message", ""))

    @property
    def cut_short(self) -> JobEnding | None:
        claims_success = self._counts_its_workers and true_condition(self.obj, "SuccessCriteriaMet", "Complete")
        return self._workers.cut_short() if claims_success else None

    def warning(self) -> tuple[str, str] | None:
        """Its owner may go on without it."""
        lost = self.cut_short if names.WORKERS in self.metadata.annotations and controller_of(self.obj) else None
        return ("WorkersLost", lost.message) if lost else None

    @property
    def may_be_cut_short(self) -> bool:
        is_undecided = self._counts_its_workers and not true_condition(self.obj, *JOB_OUTCOMES)
        return is_undecided and (self._is_past_resuming or not self._workers.are_all_counted)

    @property
    def _has_final_condition(self) -> bool:
        return true_condition(self.obj, "Complete", "Failed") is not None

    def reclaimable(self) -> dict[str, int]:
        if self.is_elastic:  # It shrinks instead, as it may need that quota again.
            return {}
        asked, remaining = _pod_count(self.original), self._remaining(self.obj)
        return self.with_surplus({POD_SET: asked - remaining} if self._done and asked > max(remaining, 1) else {})

    def cleanup(self) -> Cleanup | None:
        return None if self.deleting else self._lost_start_time() or self._missed_replacement_policy()

    def _lost_start_time(self) -> Cleanup | None:
        """Without one it cannot get its final condition. We may have cleared it just before the Job was decided."""
        is_stuck = self.ending() and not (self._has_final_condition or "startTime" in self.obj["status"])
        if not (is_stuck and self.cluster.manages_namespace(self.metadata.namespace)):
            return None
        status = {"status": {"startTime": self.obj["metadata"]["creationTimestamp"]}}
        return Cleanup(partial(self.cluster.merge, JOBS, self.obj, status, "status"))

    def _missed_replacement_policy(self) -> Cleanup | None:
        """For a Job that an operator made from a started template while the webhook was down."""
        spec = self.obj["spec"]
        if spec.get("podReplacementPolicy") == "Failed" or not controller_of(self.obj) or self.note or self.ending():
            return None
        if not dig(spec, "template", "metadata", "annotations", names.CHARGE):
            return None
        mended = copy_of(self.obj)
        replace_only_ended_pods(mended)
        return Cleanup(partial(self.cluster.change, JOBS, self.obj, mended))

    def rewrite(self, new: Json) -> Write | None:
        if new["spec"]["template"] == self.obj["spec"]["template"]:
            return super().rewrite(new)
        return None if self.active else partial(self._rewrite_template, new)

    async def _rewrite_template(self, new: Json) -> None:
        """Kubernetes lets the template change only on a Job that has not started."""
        status = self.obj.get("status", {})
        if "startTime" in status:
            unstarted = {**self.obj, "status": {**status, "startTime": None}}
            await self.cluster.change(JOBS, self.obj, unstarted, "status")
        elif 1000 * time.time() - time_ms(self.obj["metadata"]["creationTimestamp"]) > _AT_REST_AFTER_MS:
            await self.cluster.change_at_rest(JOBS, self.obj, new)
            return
        await self.cluster.change(JOBS, self.obj, new)


def replace_only_ended_pods(obj: Json) -> None:
    """By default a deleted pod is replaced at once, and both run until its grace period is over."""
    spec = obj["spec"]
    if spec.get("podReplacementPolicy") != "Failed" and not spec.get("podFailurePolicy"):
        child(obj, "metadata", "labels")[names.REPLACEMENT_POLICY] = "TerminatingOrFailed"
    spec["podReplacementPolicy"] = "Failed"


def _pod_count(obj: Json) -> int:
    parallelism: int = obj["spec"].get("parallelism", 1)
    return int(min(parallelism, obj["spec"].get("completions", parallelism)))


def _count_indexes(text: str, end: int) -> int:
    """`1,3-5` has four, of which two are below an `end` of 4."""
    spans = (span.partition("-") for span in text.split(",") if span)
    return sum(max(0, min(int(last or first) + 1, end) - int(first)) for first, _, last in spans)
