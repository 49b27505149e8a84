"""A job's own list of parents, which the engine reads only when the job is submitted.

So an edited list takes a new submission, and the job keeps a note of the parents that have ended as it needs: they may
have gone by the next one.
"""

import contextlib
from collections.abc import Callable, Collection, Mapping

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.steps.stopping import deletion_of
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.work_queue import WorkQueue
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.commands import Delete, Finish
from tidegate.engine.protocol.records import Dependency, Workload
from tidegate.engine.protocol.submit_forms import AFTER, AFTER_ANY, dependencies

_NOTE_DELAY_S = 1
_MAX_NOTE = 64 * 2**10  # It repeats names, and Kubernetes allows 256 KiB for all annotations.


class ParentLists:
    def __init__(self, job_writes: WorkQueue, mark: Callable[[str], None]) -> None:
        """The notes wait for `job_writes`, as one parent may have thousands of dependents."""
        self.queue = WorkQueue(
            "the met parents of", self._write_note, workers=4, delay_s=_NOTE_DELAY_S, yields_to=job_writes, retry=mark
        )
        self._notes: dict[str, Write] = {}

    def add_to(self, plan: Plan, observed: Observation, *, writes_are_refused: bool) -> None:
        key, job, record, note = observed.key, observed.asked, observed.record, None
        if job and record and record.uid == job.uid and not (plan.write or record.outcome or job.deleting):
            note = _noting_parents_met(job, record)
            if _is_edited(job, record) and not any(isinstance(each, Delete | Finish) for each in plan.commands):
                plan.commands = [deletion_of(record)]
            if note and deletion_of(record) in plan.commands and not writes_are_refused:
                plan.commands, plan.write, note = [], note, None
        if note:
            self._notes[key] = note
            self.queue.add(key)
        elif self._notes.pop(key, None):
            self.queue.discard(key)

    async def _write_note(self, key: str) -> None:
        if note := self._notes.pop(key, None):
            await note()


def listed_parents(annotations: Mapping[str, str], but: Collection[str] = ()) -> dict[str, Dependency]:
    with contextlib.suppress(InvalidError):  # The engine refuses the job, and says why.
        return {each.name: each for each in dependencies(annotations) if each.name not in but}
    return {}


def _noted(job: GenericJob) -> set[str]:
    return set(job.metadata.annotations.get(names.PARENTS_MET, "").split())


def _is_edited(job: GenericJob, record: Workload) -> bool:
    """Once it has been admitted, its parents no longer matter."""
    wanted, told = job.metadata.annotations, record.annotations
    if record.attempt or all(wanted.get(key) == told.get(key) for key in (AFTER, AFTER_ANY)):
        return False
    return listed_parents(wanted, _noted(job)) != listed_parents(told, _noted(job))


def _noting_parents_met(job: GenericJob, record: Workload) -> Write | None:
    met = set(listed_parents(record.annotations, but={each.name for each in record.after}))
    text = "" if met <= (noted := _noted(job)) else " ".join(sorted(met | noted))
    return job.annotate(names.PARENTS_MET, text) if 0 < len(text) <= _MAX_NOTE else None
