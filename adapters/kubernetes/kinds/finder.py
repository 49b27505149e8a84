"""How the reconciler finds the jobs of one kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from tidegate.adapters.kubernetes.kinds.base import GenericJob, JobEnding
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import deletion_ms, now_ms
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig

_REMEMBERED_DELETIONS = 10_000


class JobFinder(ABC):
    """Finds the jobs of one kind. It asks the cluster for its informers when it is made, on every replica."""

    sees_all = True
    """False if `job_named` knows only some objects, so a missing owner of this kind is not waited for."""

    def __init__(self, cluster: Cluster, resource: Resource) -> None:
        self.cluster = cluster
        self.resource = resource
        self.changed: Callable[[str], None] = lambda key: None
        """To be called with the key of each workload whose objects change."""
        self._deleted_uids: dict[str, tuple[JobEnding | None, int]] = {}

    @abstractmethod
    def keys(self) -> Iterable[str]:
        """The workload keys of all the jobs that may be managed."""

    @abstractmethod
    def job(self, key: str) -> GenericJob | None: ...

    def job_named(self, namespace: str, name: str) -> GenericJob | None:
        """By its object's own name, for kinds that own other jobs."""
        return None

    def job_of(self, obj: Json) -> GenericJob | None:
        """For an object that the informer may not have yet."""
        return None

    def wake(self, job: GenericJob) -> None:
        """Also under the key of its prebuilt Workload, if it names one."""
        for key in filter(None, (job.key, job.prebuilt_key)):
            self.changed(key)

    def describes(self, api_version: str, kind: str) -> bool:
        return (api_version.rpartition("/")[0], kind) == (self.resource.group, self.resource.kind)

    def saw_deleted(self, obj: Json, ending: JobEnding | None) -> None:
        """Remembers a deletion for `is_gone`, and how the job ended: with a TTL of 0 it is deleted as it ends."""
        self._deleted_uids[obj["metadata"]["uid"]] = ending, deletion_ms(obj) or now_ms()
        if len(self._deleted_uids) > _REMEMBERED_DELETIONS:
            del self._deleted_uids[next(iter(self._deleted_uids))]

    def ending_of_deleted(self, uid: str) -> JobEnding | None:
        return self._deleted_uids.get(uid, (None, 0))[0]

    def deleted_at(self, uid: str) -> int:
        """0 if this process has not seen it go."""
        return self._deleted_uids.get(uid, (None, 0))[1]

    async def is_gone(self, namespace: str, name: str, uid: str) -> bool:
        """Asked before a workload with no job is dropped, as the informer may only be behind."""
        if uid in self._deleted_uids:
            return True
        return bool(dig(await self.cluster.api.get(self.resource, namespace, name), "metadata", "uid") != uid)
