"""What the webhook makes of an object's controller.

Only a job's operator may give it children, and only that or their own may change them. An operator is whoever may write
the object's status, which no tenant's role allows.
"""

from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.children.owners import (
    MAX_DEPTH,
    QUEUED_AS_PODS,
    REPLICA_SETS,
    can_make,
    controller_if,
)
from tidegate.adapters.kubernetes.kinds.children.seats import gate_for_a_seat
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.pods.templates import pod_templates
from tidegate.adapters.kubernetes.kube.resources import WORKLOADS, Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError

_STARTED_POD_MARKS = (("labels", labels.POD_SET), ("annotations", labels.WORKLOAD))
_ACCESS_REVIEWS = Resource("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews", namespaced=False)


class _Ancestor(NamedTuple):
    """The highest that is queued."""

    job: GenericJob | None
    """None if it is of an external framework, whose Workloads the reconciler looks at."""

    @property
    def has_ended(self) -> bool:
        return self.job is not None and self.job.ending() is not None

    @property
    def is_running(self) -> bool:
        return self.job is None or (self.job.running and not self.has_ended)


class ChildReview:
    def __init__(self, cluster: Cluster, scope: JobScope, review: Review) -> None:
        self._cluster = cluster
        self._scope = scope
        self._review = review
        self.has_lost_its_owner = False
        """It ran on an owner's quota until this edit, and must now queue."""

    async def is_made_for_a_job(self) -> bool:
        """Whether an operator writes it for an object that exists, queued or not."""
        obj = self._review.obj
        if self._scope.owned_by_external_framework(obj):
            return await self._is_by_operator_of(obj)
        has_owner = self._scope.maker_of(obj) is not None and await self._parent(obj) is not None
        return has_owner and await self._is_by_operator_of(obj)

    async def has_queued_ancestor(self) -> bool:
        return await self._ancestor(self._review.obj) is not None

    async def runs_on_an_owners_quota(self) -> bool:
        """For a new Pod, which cannot be stopped and started later as a job can."""
        obj = self._review.obj
        ancestor = await self._ancestor(obj)
        if ancestor and not ancestor.is_running:
            ancestor = await self._ancestor(obj, cached=False)
        if not (ancestor and ancestor.is_running and await self._is_by_operator_of(obj)):
            return False
        if ancestor.job and _controller(obj)[:2] == REPLICA_SETS[:2]:
            return await self._waits_for_a_seat_in(ancestor.job)
        return True

    async def waits_for_a_seat_beside(self, pod: Json) -> bool:
        """For a new Pod whose maker belongs to that one, as a LeaderWorkerSet's workers do to their leader."""
        ancestor = await self._ancestor(pod, cached=False)
        if not (ancestor and ancestor.job and ancestor.is_running and await self._is_by_operator_of(self._review.obj)):
            return False
        return await self._waits_for_a_seat_in(ancestor.job)

    async def _waits_for_a_seat_in(self, job: GenericJob) -> bool:
        """A tenant may have made or scaled its maker."""
        spec = dig(await self._parent(self._review.obj), "spec", "template", "spec")
        return bool(spec) and gate_for_a_seat(job, self._review.obj, spec)

    async def check_pod_stays_with_its_job(self) -> None:
        """Quota is held for a Pod by its marks and its owner, even after its job has gone.

        Its other labels matter too: its controller would replace a Pod that it no longer selects, and both would run.
        """
        obj, old = self._review.obj, self._review.old or {}
        if not all(dig(old, "metadata", *mark) for mark in _STARTED_POD_MARKS):
            return
        if dig(old, "status", "phase") in ("Succeeded", "Failed"):
            return
        for part, key in (*_STARTED_POD_MARKS, ("annotations", names.CHARGE)):
            if dig(old, "metadata", part, key) != dig(obj, "metadata", part, key):
                raise InvalidError(f"metadata.{part}[{key}]", "cannot be changed while the Pod runs on its job's quota")
        is_of_a_job = self._scope.maker_of(old) or self._scope.owned_by_external_framework(old)
        is_of_a_driver = _controller(old)[1] == "Pod"
        if (is_of_a_job or is_of_a_driver) and _controller(old) != _controller(obj):
            await self._refuse_tenant(old, "metadata.ownerReferences")
        is_given_away = _controller(old) != _controller(obj) and controller_of(obj) is not None
        if is_given_away and not await self._may_adopt(obj):
            raise InvalidError("metadata.ownerReferences", "cannot name another job while it runs on its job's quota")
        lost = old["metadata"]["labels"].items() - obj["metadata"]["labels"].items()
        if lost and await self._ancestor(old):
            await self._refuse_tenant(old, f"metadata.labels[{min(lost)[0]}]")

    async def _may_adopt(self, pod: Json) -> bool:
        """Under a controller of an unknown kind it would be taken for a copy, unless it is counted by its seat."""
        is_known = self._scope.maker_of(pod) or self._scope.owned_by_external_framework(pod)
        return bool(is_known or names.SEAT in pod["metadata"]["labels"]) and await self._is_by_operator_of(pod)

    async def check_deletion(self) -> None:
        """Its operator would make another at once, whose pods would run beside those of this one."""
        obj = self._review.obj
        finder = self._scope.finder_for(obj["apiVersion"], obj["kind"])
        job = finder.job_of(obj) if finder else None
        if job is None or job.note or job.deleting:
            return
        if ending := job.ending():
            if ending.outcome == "Succeeded":
                await self._keep_succeeded_child()
            return
        top = await self._ancestor(obj) if job.running else None
        if top and top.job and top.is_running and not top.job.deleting and not await self._is_by_operator_of(obj):
            problem = f"it runs on the quota of its {top.job.resource.kind} {top.job.metadata.name}"
            raise InvalidError("", f"{problem}: delete or stop that, or delete single pods")

    async def _keep_succeeded_child(self) -> None:
        """It is its owner's only record of that work. An operator must still be able to see to a suspended job."""
        obj = self._review.obj
        top = await self._ancestor(obj, cached=False)
        if not (top and top.job and top.job.gives_back_succeeded) or top.has_ended or top.job.deleting:
            return
        if dig(await self._parent(obj), "metadata", "deletionTimestamp"):
            return
        if top.is_running or not await self._is_by_operator_of(obj):
            owner = f"its {top.job.resource.kind} {top.job.metadata.name}"
            raise InvalidError("", f"{owner} would run it again, on quota that it has given back: wait until that ends")

    async def is_left_to_its_operator(self) -> bool:
        """Whether it is part of a queued job, and so gets no review of its own."""
        obj, old = self._review.obj, self._review.old
        is_started_itself = old is not None and StartNote.on(old, self._cluster.signer) is not None
        former = await self._ancestor(old) if old and not is_started_itself else None
        if old and not (former or is_started_itself) and await self._outlives_its_owner(old):
            marks = (dig(each, "metadata", "labels", labels.LOCAL_QUEUE_NAME) for _, each in pod_templates(old))
            if queue := next(filter(None, marks), None):
                child(obj, "metadata", "labels").setdefault(labels.QUEUE_NAME, queue)
            self.has_lost_its_owner = True
        if old and _controller(old) == _controller(obj):
            is_child = former is not None and not former.has_ended
            is_resize = former and former.job and former.job.is_resize_of_child(old, obj)
            is_edit = is_child and old.get("spec") != obj.get("spec") and not is_resize
            if is_edit and not await self._is_by_its_own_operator():
                await self._refuse_tenant(old, "spec")
            return is_child
        if old and former:
            await self._refuse_tenant(old, "metadata.ownerReferences")
        if await self._accept_new_owner() and not is_started_itself:
            return True
        if former and former.job and former.job.queue:  # Its owner is being deleted with `--cascade=orphan`.
            child(obj, "metadata", "labels").setdefault(labels.QUEUE_NAME, former.job.queue)
            self.has_lost_its_owner = True
        return False

    async def _outlives_its_owner(self, old: Json) -> bool:
        """The garbage collector keeps a child that has a second owner, and a tenant may be quicker than it."""
        obj = self._review.obj
        is_kept = _controller(old) != _controller(obj) or old.get("spec") != obj.get("spec")
        is_unqueued_child = self._scope.maker_of(old) is not None and not self._scope.asks_to_be_queued(old)
        return is_kept and is_unqueued_child and await self._parent(old) is None

    async def check_new_owner(self) -> None:
        """For an object that is otherwise reviewed through its Pods."""
        if _controller(self._review.old or {}) != _controller(self._review.obj):
            await self._accept_new_owner()

    async def _accept_new_owner(self) -> bool:
        obj = self._review.obj
        owner = controller_of(obj)
        if owner is None or not (self._scope.maker_of(obj) or self._scope.owned_by_external_framework(obj)):
            return False
        ancestor = await self._ancestor(obj)
        if not (ancestor or self._scope.asks_to_be_queued(obj)):
            return False
        if await self._is_by_operator_of(obj):
            return ancestor is not None and not ancestor.has_ended
        owner["controller"] = False  # It is still deleted with its owner, but the reconciler sees no parent.
        problem = f"only its operator may make children for the {owner['kind']} {owner['name']}"
        self._review.warnings.append(f"controller was set to false in metadata.ownerReferences: {problem}")
        return False

    async def _refuse_tenant(self, old: Json, field: str) -> None:
        if (owner := controller_of(old)) and not await self._is_by_operator_of(old):
            raise InvalidError(field, f"cannot be changed: it runs on the quota of its {owner['kind']} {owner['name']}")

    async def _ancestor(self, obj: Json, *, cached: bool = True) -> _Ancestor | None:
        found, own_uid = None, obj["metadata"].get("uid")
        seen = set()
        for _ in range(MAX_DEPTH):
            if self._scope.owned_by_external_framework(obj):
                return _Ancestor(None)
            parent = await self._parent(obj, cached=cached)
            if parent is None or (uid := parent["metadata"]["uid"]) in seen:
                return found
            if uid == own_uid:
                return None
            seen.add(uid)
            finder = self._scope.maker_of(obj)
            job = finder.job_of(parent) if finder and finder.resource not in QUEUED_AS_PODS else None
            if job and (job.note or (self._scope.asks_to_be_queued(parent) and not job.is_ignored)):
                found = _Ancestor(job)
                if job.note or found.has_ended:
                    return found
            obj = parent
        return None

    async def _parent(self, obj: Json, *, cached: bool = True) -> Json | None:
        """A child follows its owner so closely that the informers may lack it."""
        if cached and (known := self._scope.cached_parent(obj)):
            return known.obj
        resource = self._owner_resource(obj)
        return await controller_if(self._cluster.api, obj, resource) if resource else None

    def _owner_resource(self, obj: Json) -> Resource | None:
        if finder := self._scope.maker_of(obj):
            return finder.resource
        is_of_replica_set = _controller(obj)[:2] == REPLICA_SETS[:2] and can_make(REPLICA_SETS, obj["kind"])
        return REPLICA_SETS if is_of_replica_set else None

    async def _is_by_operator_of(self, obj: Json) -> bool:
        external = self._scope.external_kind_of_owner(obj)
        if external and await self.may_write_status(WORKLOADS, "", "update"):  # Its plural is only a guess.
            return True
        resource, name = external or self._owner_resource(obj), dig(controller_of(obj), "name")
        return resource is not None and await self._is_by_operator(resource, name)

    async def _is_by_its_own_operator(self) -> bool:
        """KubeRay, which is no AppWrapper's operator, fills in a wrapped RayJob's spec as it adds a finalizer."""
        obj = self._review.obj
        finder = self._scope.finder_for(obj["apiVersion"], obj["kind"])
        return finder is not None and await self._is_by_operator(finder.resource, obj["metadata"]["name"])

    async def _is_by_operator(self, resource: Resource, name: str) -> bool:
        may_update = await self.may_write_status(resource, name, "update")
        return may_update or await self.may_write_status(resource, name, "patch")

    async def may_write_status(self, resource: Resource, name: str, verb: str) -> bool:
        user = self._review.user
        action = {"group": resource.group, "resource": resource.plural, "subresource": "status", "verb": verb}
        action |= {"namespace": self._review.obj["metadata"]["namespace"], "name": name}
        spec = {field: user.get(field) for field in ("uid", "groups", "extra")}
        spec |= {"user": user.get("username"), "resourceAttributes": action}
        answer = await self._cluster.api.create(_ACCESS_REVIEWS, {"metadata": {}, "spec": spec})
        return bool(dig(answer, "status", "allowed"))


def _controller(obj: Json) -> tuple[str | None, ...]:
    return tuple(dig(controller_of(obj), field) for field in ("apiVersion", "kind", "name", "uid"))
