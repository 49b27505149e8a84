"""Which jobs are ours to queue. One that is part of another managed job runs on that job's quota instead."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kinds.children.cut_short import CutShort
from tidegate.adapters.kubernetes.kinds.children.families import Families
from tidegate.adapters.kubernetes.kinds.children.owners import MAX_DEPTH, can_make, external_kinds
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of, now_ms, time_ms, true_condition
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPods
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.names import is_subdomain

_UNSEEN_OWNER_WAIT_S = 2
_EXTERNAL_WORKLOAD_WAIT_S = 10
_REMEMBERED_ABSENCES = 100_000


class Standing(NamedTuple):
    """What a job's owners mean for it."""

    is_child: bool = False
    """It runs and waits with an ancestor, and gets no workload."""
    obstacle: str = ""
    """Why it may not run on its owner's quota now."""
    unsettled_for_s: float = 0
    """Too early to tell: ask again after this long."""
    lookup: Write | None = None
    """What would settle it sooner."""


class _Reference(NamedTuple):
    namespace: str
    kind: str
    name: str
    uid: str


class JobScope:
    def __init__(self, cluster: Cluster, finders: Sequence[JobFinder]) -> None:
        self.finders = finders
        self.pods = StartedPods(cluster)
        self.cut_short = CutShort(self.maker_of, self.cached_parent)
        self._cluster = cluster
        self._external = {(each.api_version, each.kind): each for each in external_kinds(cluster.config)}
        self._families = Families(cluster, finders, self.cut_short, self._wake_owners)
        self._absent_owners: set[_Reference] = set()

    def finder_for(self, api_version: str, kind: str) -> JobFinder | None:
        return next((each for each in self.finders if each.describes(api_version, kind)), None)

    def external_kind_of_owner(self, obj: Json) -> Resource | None:
        owner = controller_of(obj)
        return self._external.get((owner["apiVersion"], owner["kind"])) if owner else None

    def owned_by_external_framework(self, obj: Json) -> bool:
        return self.external_kind_of_owner(obj) is not None

    def maker_of(self, obj: Json) -> JobFinder | None:
        """The finder of its controller's kind, if that kind makes such objects."""
        owner = controller_of(obj)
        finder = self.finder_for(owner["apiVersion"], owner["kind"]) if owner else None
        return finder if finder and can_make(finder.resource, obj["kind"]) else None

    def cached_parent(self, obj: Json) -> GenericJob | None:
        owner, finder = controller_of(obj), self.maker_of(obj)
        parent = finder.job_named(obj["metadata"]["namespace"], owner["name"]) if owner and finder else None
        return parent if parent and parent.metadata.uid == dig(owner, "uid") else None

    def descendants(self, job: GenericJob) -> list[GenericJob]:
        return self._families.descendants(job)

    def is_ready(self, job: GenericJob) -> bool:
        """A readiness timeout must not cost it a child that is at work and cannot be resumed."""
        return job.ready or self._families.has_finishing(job)

    def _wake_owners(self, obj: Json) -> None:
        for _ in range(MAX_DEPTH):
            finder, parent = self.maker_of(obj), self.cached_parent(obj)
            if not (finder and parent):
                return
            finder.wake(parent)
            obj = parent.obj

    def asks_to_be_queued(self, obj: Json) -> bool:
        has_queue = dig(obj, "metadata", "labels", labels.QUEUE_NAME)
        return bool(has_queue) or self._cluster.config.manage_jobs_without_queue_name

    def selects(self, job: GenericJob) -> bool:
        """Whether it is managed, its ancestors aside."""
        if job.always_managed or job.note:
            return True
        is_asking = self.asks_to_be_queued(job.obj) and not job.is_ignored
        return is_asking and self._cluster.manages_namespace(job.metadata.namespace)

    def standing(self, job: GenericJob) -> Standing:
        """From the informers alone. An owner that runs without quota is about to be stopped, and then so is this."""
        if job.always_managed or job.note or controller_of(job.obj) is None:
            return Standing()
        line = [job]
        while (parent := self.cached_parent(line[-1].obj)) and len(line) <= MAX_DEPTH:
            if parent.metadata.uid == job.metadata.uid:
                return Standing()
            if any(parent.metadata.uid == each.metadata.uid for each in line):
                break
            line.append(parent)
            if parent.note or (parent.ending() and self.selects(parent)):
                break
        if len(line) > MAX_DEPTH:
            return Standing()
        if parent is None and (standing := self._under_unseen_owner(job, line[-1])):
            return standing
        queued = [index for index, each in enumerate(line) if index and self.selects(each)]
        return self._under(job, line[1 : queued[-1] + 1]) if queued else Standing()

    def _under(self, job: GenericJob, ancestors: list[GenericJob]) -> Standing:
        """`ancestors` go from its parent to the one that is queued."""
        if ancestors[0].is_cleaned_up_by(job.obj):  # `SideJobs` gives it a queue if no quota is held for it.
            return Standing(is_child=not job.queue)
        if ancestors[-1].ending() and not self._holds_quota_for_its_pods(ancestors[-1]):
            return Standing(obstacle=f"Its {_named(ancestors[-1])} has finished")
        if waiting := next((each for each in reversed(ancestors) if not each.running), None):
            return Standing(is_child=True, obstacle=f"Its {_named(waiting)} is not admitted")
        # Other webhooks may add to a child's requests, which matters only if the child would be queued without them.
        if not self._families.has_room(ancestors[0], job, counts_only=not self.selects(job)):
            return Standing(is_child=True, obstacle=f"It does not fit in the quota of its {_named(ancestors[0])}")
        return Standing(is_child=True)

    def _holds_quota_for_its_pods(self, finished: GenericJob) -> bool:
        """As a RayJob does while its cluster outlives it."""
        return self.pods.has_live(finished.key) and not true_condition(
            self._cluster.workloads.get(finished.key), "Finished"
        )

    def _under_unseen_owner(self, job: GenericJob, top: GenericJob) -> Standing | None:
        owner, finder = controller_of(top.obj), self.maker_of(top.obj)
        if owner is None:
            return None
        if self.owned_by_external_framework(top.obj):
            return self._under_external_owner(job, owner)
        reference = _Reference(job.metadata.namespace, owner["kind"], owner["name"], owner["uid"])
        if finder is None or not finder.sees_all or reference in self._absent_owners:
            return None
        return Standing(unsettled_for_s=_UNSEEN_OWNER_WAIT_S, lookup=partial(self._look_up, finder, reference, job.key))

    def _under_external_owner(self, job: GenericJob, owner: Json) -> Standing | None:
        workloads = self._families.workloads_of_owner(job.metadata.namespace, owner["uid"])
        if live := [each for each in workloads if not true_condition(each, "Finished")]:
            holds_quota = any(dig(each, "status", "admission") for each in live)
            return Standing(True, "" if holds_quota else f"Its {owner['kind']} {owner['name']} is not admitted")
        # A framework may make a suspended child before the Workload.
        age_s = (now_ms() - time_ms(job.obj["metadata"]["creationTimestamp"])) / 1000
        if not (workloads or job.running) and age_s < _EXTERNAL_WORKLOAD_WAIT_S:
            return Standing(unsettled_for_s=_EXTERNAL_WORKLOAD_WAIT_S - age_s)
        return None

    async def _look_up(self, finder: JobFinder, reference: _Reference, key: str) -> None:
        """The owner may be missing only because its informer is behind."""
        if is_subdomain(reference.name) and not await finder.is_gone(
            reference.namespace, reference.name, reference.uid
        ):
            return
        if len(self._absent_owners) >= _REMEMBERED_ABSENCES:
            self._absent_owners.clear()
        self._absent_owners.add(reference)
        finder.changed(key)


def _named(job: GenericJob) -> str:
    return f"{job.resource.kind} {job.metadata.name}"
