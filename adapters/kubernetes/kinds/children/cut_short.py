"""The jobs that need a descendant which a stop has cut short. Kubernetes tells their operators that it succeeded.

Every replica gathers this from its informers, because a TTL may delete the whole family before the leader's next step.
"""

from collections.abc import Callable
from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.base import GenericJob, JobEnding
from tidegate.adapters.kubernetes.kinds.children.owners import MAX_DEPTH
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import Json

_REMEMBERED_OWNERS = 10_000


class _Loss(NamedTuple):
    child_labels: dict[str, str]
    ending: JobEnding


class CutShort:
    def __init__(
        self, maker_of: Callable[[Json], JobFinder | None], parent_of: Callable[[Json], GenericJob | None]
    ) -> None:
        self._maker_of = maker_of
        self._parent_of = parent_of
        self._losses: dict[tuple[str, str], dict[str, _Loss]] = {}  # By the owner's namespace and uid, then by child.

    def under(self, namespace: str, uid: str) -> JobEnding | None:
        """The ending of such a descendant of this object."""
        return next((each.ending for each in self._losses.get((namespace, uid), {}).values()), None)

    def follow(self, finder: JobFinder, obj: Json, as_child: GenericJob | None) -> None:
        """An owner may be listed after its child. An operator that deletes a child has no use for its outcome."""
        key = obj["metadata"]["namespace"], obj["metadata"]["uid"]
        job = as_child or (finder.job_of(obj) if key in self._losses else None)
        if job is None or job.deleting:
            return
        if losses := self._losses.get(key):
            self._losses[key] = {uid: each for uid, each in losses.items() if job.needs_child(each.child_labels)}
        if ending := self.under(*key) or job.cut_short:
            self._tell_owners(job, ending)

    def _tell_owners(self, job: GenericJob, ending: JobEnding) -> None:
        namespace = job.metadata.namespace
        for _ in range(MAX_DEPTH):
            if job.starts_afresh and not (job.running or job.ending()):
                self._losses.pop((namespace, job.metadata.uid), None)
                return
            owner, finder, parent = controller_of(job.obj), self._maker_of(job.obj), self._parent_of(job.obj)
            if job.note or not (owner and finder) or (parent and not parent.needs_child(job.metadata.labels)):
                return
            losses = self._losses.setdefault((namespace, owner["uid"]), {})
            losses.setdefault(job.metadata.uid, _Loss(job.metadata.labels, ending))
            if len(self._losses) > _REMEMBERED_OWNERS:
                del self._losses[next(iter(self._losses))]
            if parent is None:
                return
            finder.wake(parent)
            job = parent
