"""Notes on a job which of its parents have ended as it needs. If it is submitted again, they may have gone by then."""

import contextlib
from collections.abc import Callable, Mapping

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.steps.stopping import deletion_of
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.work_queue import WorkQueue
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.records import Dependency, Workload
from tidegate.engine.protocol.submit_forms import dependencies

_NOTE_DELAY_S = 1
_MAX_NOTE = 64 * 2**10  # It repeats names, and Kubernetes allows 256 KiB for all annotations.


class MetParents:
    def __init__(self, job_writes: WorkQueue, mark: Callable[[str], None]) -> None:
        """The notes wait for `job_writes`, as one parent may have thousands of dependents."""
        self.queue = WorkQueue(
            "the met parents of", self._write_note, workers=4, delay_s=_NOTE_DELAY_S, yields_to=job_writes, retry=mark
        )
        self._notes: dict[str, Write] = {}

    def add_to(self, plan: Plan, observed: Observation, *, writes_are_refused: bool) -> None:
        key, job, record, note = observed.key, observed.asked, observed.record, None
        if job and record and record.uid == job.uid and not (plan.write or record.outcome or job.deleting):
            note = _noting(job, record)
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


def listed_parents(annotations: Mapping[str, str]) -> tuple[Dependency, ...]:
    with contextlib.suppress(InvalidError):  # The engine refuses the job, and says why.
        return dependencies(annotations)
    return ()


def _noting(job: GenericJob, record: Workload) -> Write | None:
    noted = set(job.metadata.annotations.get(names.PARENTS_MET, "").split())
    met = noted.union(each.name for each in listed_parents(record.annotations)) - {each.name for each in record.after}
    text = " ".join(sorted(met))
    return job.annotate(names.PARENTS_MET, text) if met != noted and len(text) <= _MAX_NOTE else None
