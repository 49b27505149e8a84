"""Sees to it that a dependent learns how its own parent ended, although jobs and records come and go."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, Observer
from tidegate.adapters.kubernetes.jobs.parents.holds import Holds
from tidegate.adapters.kubernetes.jobs.parents.index import ParentIndex, alias_of
from tidegate.adapters.kubernetes.jobs.parents.met_parents import listed_parents
from tidegate.adapters.kubernetes.jobs.parents.outcome_finalizer import is_kept, keep_outcome
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import Request
from tidegate.adapters.kubernetes.jobs.steps.endings import ended_undisturbed, true_ending
from tidegate.adapters.kubernetes.kinds.base import JobEnding
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.commands import WHOLE_JOB, AnyCommand, Command, Delete, Finish, Submit

_NO_RECORD = "none"  # A uid that keeps a command from any newer workload of the name.


class Parents:
    def __init__(self, cluster: Cluster, scope: JobScope, observer: Observer, mark: Callable[[str], None]) -> None:
        self.index = ParentIndex()
        self._cluster = cluster
        self._scope = scope
        self._holds = Holds(self.index, scope, observer, mark)
        self._mark = mark
        self._awaited_as: dict[str, list[str]] = {}  # By key, for the jobs that were last seen in a queue.
        self._kept: list[Observation] | None = None  # While a new log is filled: deleted jobs that waited for us.

    def restrain(self, plan: Plan, observed: Observation) -> None:
        """Brings the index up to date, and holds back a submission that would meet the wrong job."""
        key, record = observed.key, observed.record
        submit = next((each for each in plan.commands if type(each) is Submit), None)
        asked_for = listed_parents(submit.annotations) if submit else ()
        parents = record.after if record and not record.outcome else asked_for
        for name in self.index.note_parents(key, parents):
            self._wake_bearers(name)
        for name in self.index.note_bearer(key, record):
            for dependent in self.index.dependents.get(name, ()):
                self._mark(dependent)
            self._holds.on_new_bearer(name)
        self._holds.apply_to(plan, observed, parents)

    def add_to(self, plan: Plan, observed: Observation) -> None:
        record, job, awaited_as = observed.record, observed.job, self._awaited_names(observed)
        keep_outcome(self._cluster, self._scope, observed, plan, is_awaited=bool(awaited_as))
        if job and record is None and not plan.commands:
            if awaited_as and not job.deleting:
                plan.sending(*self._forgotten_end(observed))
            elif self._kept is not None and job.deleting and is_kept(job):
                self._kept.append(observed)
        self._holds.keep_ended_parent(plan, observed)
        self._tell_unrecorded_deletion(plan, observed, awaited_as)

    def begin_new_log(self) -> None:
        self._kept = []

    def finish_new_log(self) -> Iterator[tuple[str, AnyCommand]]:
        """The ends of the parents that were deleted while the log was lost. Their dependents have been sent by now."""
        kept, self._kept = self._kept or [], None
        for observed in kept:
            awaited_as = self._awaited_names(observed)
            if awaited_as and not self._holds.has_later_dependent(observed, awaited_as):
                yield from ((observed.key, each) for each in self._forgotten_end(observed) or _deletions(awaited_as))

    def is_deleted(self, observed: Observation) -> bool:
        return observed.key in self.index.bearers and (observed.job is None or observed.job.deleting)

    def _awaited_names(self, observed: Observation) -> list[str]:
        return [name for name in {observed.key, alias_of(observed)} if name in self.index.dependents]

    def _wake_bearers(self, name: str) -> None:
        namespace, _, own = name.partition("/")
        jobs = filter(None, (finder.job_named(namespace, own) for finder in self._scope.finders))
        for key in filter(None, (name, *(job.key for job in jobs))):
            self._mark(key)

    def _tell_unrecorded_deletion(self, plan: Plan, observed: Observation, awaited_as: list[str]) -> None:
        """Its record may go first, as that of a waiting group does with the first of its Pods."""
        key, job, record = observed.key, observed.job, observed.record
        before = self._awaited_as.pop(key, [])
        if job and not job.deleting:
            if awaited_as and self._scope.selects(job) and not job.ending():
                self._awaited_as[key] = awaited_as
        elif record is None:
            plan.sending(*_deletions(before))
        elif before and not record.outcome:
            self._awaited_as[key] = before

    def _forgotten_end(self, observed: Observation) -> list[Command]:
        """For a job that has outlasted its record, which has expired or was lost with Redis."""
        job, asked = observed.job, observed.asked
        if not (job and asked and self._scope.selects(job)) or alias_of(observed) in self.index.bearers:
            return []
        mark = job.metadata.annotations.get(names.ENDED)
        ending = true_ending(self._scope, job, None) or (JobEnding("Failed", reason=mark) if mark else None)
        if not ending or job.prebuilt_key not in ("", job.key) or (job.deleting and not ended_undisturbed(job, ending)):
            return []
        if isinstance(job, GatedJob) and ending.outcome == "Failed" and all(pod.succeeded for pod in job.pods):
            return []  # The Pods that its group lacks may have succeeded too, and been cleaned up since.
        with contextlib.suppress(InvalidError):
            if not self._scope.standing(job).is_child and (request := Request.of(asked)):
                submit = Submit(**request.fields())
                submit.active, submit.annotations = False, {names.PODS_DIGEST: request.digest}
                finish = Finish(name=submit.name, namespace=submit.namespace, uid=submit.uid, **ending._asdict())
                return [submit, finish]
        return []


def _deletions(keys: Iterable[str]) -> list[Command]:
    parts = (key.partition("/") for key in keys)
    return [Delete(kind=WHOLE_JOB, namespace=namespace, name=name, uid=_NO_RECORD) for namespace, _, name in parts]
