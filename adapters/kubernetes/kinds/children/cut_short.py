"""The jobs that have a descendant which a stop has cut short. Kubernetes tells their operators that it succeeded.

Every replica gathers this from its informers, because a TTL may delete the whole family before the leader's next step.
"""

from collections.abc import Callable, Iterable
from functools import partial

from tidegate.adapters.kubernetes.kinds.base import GenericJob, JobEnding
from tidegate.adapters.kubernetes.kinds.children.owners import MAX_DEPTH
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import Json

_REMEMBERED_OWNERS = 10_000


class CutShort:
    def __init__(
        self,
        cluster: Cluster,
        finders: Iterable[JobFinder],
        maker_of: Callable[[Json], JobFinder | None],
        parent_of: Callable[[Json], GenericJob | None],
    ) -> None:
        self._maker_of = maker_of
        self._parent_of = parent_of
        self._endings: dict[tuple[str, str], JobEnding] = {}  # By the owner's namespace and uid.
        for finder in finders:
            if finder.sees_all:
                cluster.informer(finder.resource).handlers.append(partial(self._on_object, finder))

    def under(self, namespace: str, uid: str) -> JobEnding | None:
        """The ending of such a descendant of this object."""
        return self._endings.get((namespace, uid))

    def _on_object(self, finder: JobFinder, old: Json | None, new: Json | None) -> None:
        """An owner may be listed after its child. An operator that deletes a child has no use for its outcome."""
        if new is None or "deletionTimestamp" in new["metadata"]:
            return
        ending = self.under(new["metadata"]["namespace"], new["metadata"]["uid"])
        job = finder.job_of(new) if ending or self._maker_of(new) else None
        if job and (ending := ending or job.cut_short):
            self._tell_owners(job, ending)

    def _tell_owners(self, job: GenericJob, ending: JobEnding) -> None:
        namespace = job.metadata.namespace
        for _ in range(MAX_DEPTH):
            if job.starts_afresh and not (job.running or job.ending()):
                self._endings.pop((namespace, job.metadata.uid), None)
                return
            owner, finder = controller_of(job.obj), self._maker_of(job.obj)
            if job.note or not (owner and finder):
                return
            self._endings.setdefault((namespace, owner["uid"]), ending)
            if len(self._endings) > _REMEMBERED_OWNERS:
                del self._endings[next(iter(self._endings))]
            if (parent := self._parent_of(job.obj)) is None:
                return
            finder.wake(parent)
            job = parent
