"""The children of each job, and whether they fit in what that job asked for.

The webhook lets only operators make children. This holds the line for those that were written without its review.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.children.cut_short import CutShort
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import Json, dig, key_of
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.basics.quantity import to_amount
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import pod_requests

Size = Counter[str]
"""By resource, and the number of `pods`."""


class _Child(NamedTuple):
    finder: JobFinder
    size: Size | None
    """None if it cannot be told. Empty unless it runs without an admission of its own."""
    created: str
    family: str
    """That of its own children."""
    is_finishing: bool


class Families:
    def __init__(
        self, cluster: Cluster, finders: Iterable[JobFinder], cut_short: CutShort, wake_owners: Callable[[Json], None]
    ) -> None:
        self._cut_short = cut_short
        self._wake_owners = wake_owners
        self._workloads = cluster.workloads
        self._children: dict[str, dict[str, _Child]] = {}  # By `_family`, then by the child's workload key.
        self._workload_keys: dict[str, set[str]] = {}  # By `_family`.
        for finder in finders:
            if finder.sees_all:
                cluster.informer(finder.resource).handlers.append(partial(self._on_object, finder))
        cluster.workloads.handlers.append(self._on_workload)

    def workloads_of_owner(self, namespace: str, uid: str) -> list[Json]:
        return list(filter(None, map(self._workloads.get, self._workload_keys.get(_family(namespace, uid), ()))))

    def descendants(self, job: GenericJob) -> list[GenericJob]:
        """Those that have no admission of their own. Each has one controller, so any circle goes through `job`."""
        found = [job]
        for parent in found:
            children = (each.finder.job(key) for key, each in self._children.get(_own_family(parent.obj), {}).items())
            found += (each for each in children if each and not each.note and each.metadata.uid != job.metadata.uid)
        return found[1:]

    def has_finishing(self, job: GenericJob) -> bool:
        """Whether a descendant is at work, and would lose that work in a suspension."""
        families = [_own_family(job.obj)]
        for family in families:
            children = self._children.get(family, {}).values()
            if any(each.is_finishing for each in children):
                return True
            families += (each.family for each in children if each.size and each.family != families[0])
        return False

    def has_room(self, parent: GenericJob, job: GenericJob, *, counts_only: bool) -> bool:
        """The smallest children come first, so that one which has grown does not displace its siblings."""
        room, children = _size(parent), self._children.get(_own_family(parent.obj), {})
        own = children.get(job.key)
        if own is None or own.size == Size():
            return True
        if room is None or own.size is None:
            return False
        rank, used = _rank(own.size, own.created, job.key), Size()
        for key, each in children.items():
            if each.size and _rank(each.size, each.created, key) <= rank:
                used.update(each.size)
        return all(used[name] <= room[name] for name in (["pods"] if counts_only else own.size))

    def _on_object(self, finder: JobFinder, old: Json | None, new: Json | None) -> None:
        before, is_finishing, job = self._forget(finder, old) if old else None, False, None
        if new and (family := _owners_family(new)) and (job := finder.job_of(new)):
            is_counted = job.running and not (job.note or job.ending() or job.deleting)
            is_finishing = bool(is_counted and job.why_not_to_suspend and job.ready)
            size, created = _size(job) if is_counted else Size(), new["metadata"]["creationTimestamp"]
            self._children.setdefault(family, {})[job.key] = _Child(
                finder, size, created, _own_family(new), is_finishing
            )
            if size and (before is None or size != before.size):
                self._touch_children(family)
        if new:
            self._cut_short.follow(finder, new, job)
        if is_finishing != bool(before and before.is_finishing):
            self._wake_owners(new or old or {})
        self._touch_descendants(_own_family(new or old or {}), finder, old, new)

    def _forget(self, finder: JobFinder, obj: Json) -> _Child | None:
        family = _owners_family(obj)
        if family not in self._children or (job := finder.job_of(obj)) is None:
            return None
        forgotten = self._children[family].pop(job.key, None)
        if not self._children[family]:
            del self._children[family]
        return forgotten

    def _touch_descendants(self, family: str, finder: JobFinder, old: Json | None, new: Json | None) -> None:
        """Grandchildren follow when their own parent is stopped."""
        if family in self._children and _outline(finder, old) != _outline(finder, new):
            self._touch_children(family)

    def _touch_children(self, family: str) -> None:
        for key, each in self._children.get(family, {}).items():
            each.finder.changed(key)

    def _on_workload(self, old: Json | None, new: Json | None) -> None:
        for obj in filter(None, (old, new)):
            if not (family := _owners_family(obj)):
                continue
            keys = self._workload_keys.setdefault(family, set())
            (keys.add if obj is new else keys.discard)(key_of(obj))
            if not keys:
                del self._workload_keys[family]
            self._touch_children(family)


def _family(namespace: str, owner_uid: str) -> str:
    """With the namespace, as a tenant may give the uid of another's job."""
    return f"{namespace}/{owner_uid}"


def _own_family(obj: Json) -> str:
    return _family(obj["metadata"]["namespace"], obj["metadata"]["uid"])


def _owners_family(obj: Json) -> str:
    owner = controller_of(obj)
    return _family(obj["metadata"]["namespace"], owner["uid"]) if owner else ""


def _outline(finder: JobFinder, obj: Json | None) -> object:
    """What a parent's children depend on."""
    job = finder.job_of(obj) if obj else None
    return job and (job.running, job.ending(), job.queue, controller_of(obj), dig(obj, "metadata", "generation"))


def _rank(size: Size, created: str, key: str) -> tuple[int, int, str, str]:
    return size["pods"], size["cpu"], created, key


def _size(job: GenericJob) -> Size | None:
    size = Size()
    try:
        for pod_set in job.pod_sets_made() or ():
            count = pod_set.get("count", 1)
            pod = convert_without_nulls(dig(pod_set, "template", "spec", default={}), PodSpec)
            size.update({name: count * to_amount(name, value) for name, value in pod_requests(pod).items()}, pods=count)
    except InvalidError:
        return None
    return size
