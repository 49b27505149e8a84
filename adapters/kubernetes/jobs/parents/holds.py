"""Holds back a new job while a deleted one, whose record lasts until its pods have stopped, is in the way.

As a dependent it would get that job's end. Under that job's name, it would take over the dependents.
"""

import contextlib
from collections.abc import Callable, Iterable

from tidegate.adapters.kubernetes.jobs.announcer import WAITING, Notice
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, Observer
from tidegate.adapters.kubernetes.jobs.parents.index import Bearer, ParentIndex, alias_of
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.steps.stopping import final_deletion_of
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kube.objects import deletion_ms, time_ms
from tidegate.adapters.kubernetes.kube.resources import dig
from tidegate.engine.protocol.commands import Submit
from tidegate.engine.protocol.records import Dependency, workload_key

_POLL_S = 5


class Holds:
    def __init__(self, index: ParentIndex, scope: JobScope, observer: Observer, mark: Callable[[str], None]) -> None:
        self._index = index
        self._scope = scope
        self._observer = observer
        self._mark = mark
        self._held: dict[str, int] = {}  # By key, when it had been made.
        self._successors: dict[str, str] = {}  # By name, the key of the new job that waits to take it.

    def on_new_bearer(self, name: str) -> None:
        if name in self._successors:
            self._mark(self._successors.pop(name))

    def apply_to(self, plan: Plan, observed: Observation, parents: Iterable[Dependency]) -> None:
        self._held.pop(observed.key, None)
        if not (observed.job and any(type(each) is Submit for each in plan.commands)):
            return
        if earlier := self._deleted_before(observed.job, parents):
            message = f"waiting for a new {earlier.owner.name}, as the last was deleted before this job was made"
        elif earlier := self._awaited_predecessor(observed):
            message = f"waiting for the pods of the last {earlier.owner.name} to stop, as other jobs wait for its end"
            self._successors[earlier.alias] = observed.key
        else:
            return
        self._held[observed.key] = _made_by(observed.job)
        plan.commands, plan.notice = [], plan.notice or Notice(WAITING, message, "Warning")
        plan.look_again_in([_POLL_S])
        self._mark(earlier.key)  # The index may have missed its removal.

    def keep_ended_parent(self, plan: Plan, observed: Observation) -> None:
        """Its record stays for a dependent that was there before it went, and that is held for another reason."""
        record, bearer = observed.record, self._index.bearers.get(observed.key)
        if not (self._held and bearer and record and record.outcome and final_deletion_of(record) in plan.commands):
            return
        dependents = (key for name in (bearer.key, bearer.alias) for key in self._index.dependents.get(name, ()))
        made_by = [self._held[key] for key in dependents if key in self._held]
        if made_by and min(made_by) <= (self._deleted_at(bearer) or 0):
            plan.commands.remove(final_deletion_of(record))
            plan.look_again_in([_POLL_S])

    def has_later_dependent(self, deleted: Observation, awaited_as: Iterable[str]) -> bool:
        """Whether one was made after this deletion, and so waits for the next job of the name."""
        deleted_at = deleted.job and deletion_ms(deleted.job.obj)
        jobs = (self._observer.find(key).job for name in awaited_as for key in self._index.dependents[name])
        return any(
            job and deleted_at and time_ms(job.obj["metadata"]["creationTimestamp"]) > deleted_at for job in jobs
        )

    def _deleted_before(self, job: GenericJob, parents: Iterable[Dependency]) -> Bearer | None:
        made_by = _made_by(job)
        bearers = filter(None, (self._index.bearers.get(workload_key(job.metadata.namespace, p.name)) for p in parents))
        return next((each for each in bearers if (at := self._deleted_at(each)) is not None and at < made_by), None)

    def _awaited_predecessor(self, observed: Observation) -> Bearer | None:
        """Dependents that are held do not count, as they wait for the new job."""
        bearer = self._index.bearers.get(alias_of(observed))
        if bearer is None or bearer.key == observed.key:
            return None
        is_awaited = any(key not in self._held for key in self._index.dependents.get(bearer.alias, ()))
        return bearer if is_awaited and self._deleted_at(bearer) is not None else None

    def _deleted_at(self, bearer: Bearer) -> int | None:
        """None if its job is still there, and 0 if it went unseen."""
        with contextlib.suppress(Exception):  # Its own step logs the error.
            observed = self._observer.find(bearer.key)
            is_replaced = observed.hand_made and dig(observed.stored, "metadata", "uid") != bearer.uid
            if observed.job and not is_replaced:
                return deletion_ms(observed.job.obj) if observed.job.deleting else None
        finder = self._scope.finder_for(bearer.owner.api_version, bearer.owner.kind)
        return finder.deleted_at(bearer.owner.uid) if finder else 0


def _made_by(job: GenericJob) -> int:
    """Creation times are in whole seconds. Within one second, a deletion counts as the earlier."""
    return time_ms(job.obj["metadata"]["creationTimestamp"]) + 1000
