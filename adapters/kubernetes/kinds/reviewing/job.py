"""What happens to a job on its way into the cluster: it gets its queue, is suspended, and has its edits checked.

The small functions here hold for every kind of job, and `review_suspendable` puts them together for the kinds that
have a suspend switch. The registration has already left out the namespaces that are not managed.
"""

from collections.abc import Callable
from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.reviewing.child import ChildReview
from tidegate.adapters.kubernetes.kinds.reviewing.elastic import review_elasticity
from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import LOCAL_QUEUES, Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.basics.meta import ObjectMeta
from tidegate.engine.model.objects.manifests import check_gates_update
from tidegate.engine.model.objects.workloads import check_job_metadata, prebuilt_workload_name
from tidegate.engine.model.requests import Requests
from tidegate.engine.protocol.submit_forms import check_our_annotations, dependencies

DEFAULT_QUEUE = "default"

_ANY_RESOURCE = Resource("*/*", "*", "*")


class PodSetSize(NamedTuple):
    name: str
    pods: int
    requests: Requests | None = None
    pods_per_replica: int = 1


Size = list[PodSetSize]


class ReviewContext(NamedTuple):
    """What a reviewer may ask about the cluster."""

    cluster: Cluster
    scope: JobScope

    async def default_queue(self, namespace: str) -> Json | None:
        """Even if it is held or being deleted: its jobs are then to wait, and not to run without quota.

        The informer can be a moment behind a `kubectl apply` that holds both the queue and the job.
        """
        known = self.cluster.informer(LOCAL_QUEUES).get(f"{namespace}/{DEFAULT_QUEUE}")
        return known or await self.cluster.api.get(LOCAL_QUEUES, namespace, DEFAULT_QUEUE)


def queue_of(obj: Json) -> str:
    return str(dig(obj, "metadata", "labels", labels.QUEUE_NAME, default=""))


async def review_suspendable(context: ReviewContext, review: Review, suspend_path: tuple[str, ...]) -> bool:
    """Returns whether the job is queued as a workload of its own."""
    obj, old = review.obj, review.old
    if old is None:
        await give_default_queue(context, review)
    was_queued = old is not None and is_claimed(context, old)
    as_child = ChildReview(context.cluster, context.scope, review)
    is_child = await as_child.is_left_to_its_operator()
    if as_child.has_lost_its_owner:
        await give_default_queue(context, review)
    guard_annotations(review, was_claimed=was_queued and not is_child)  # An operator may copy its job's to a child.
    if is_child or not (was_queued or context.scope.asks_to_be_queued(obj)):
        return False
    was_suspended = old is None or bool(dig(old, *suspend_path)) or as_child.has_lost_its_owner
    if was_suspended and not dig(obj, *suspend_path):
        child(obj, *suspend_path[:-1])[suspend_path[-1]] = True
        if old is not None:
            review.warnings.append(f"{'.'.join(suspend_path)} stays true: the job starts when its queue admits it")
    if old is not None and old.get("spec") != obj.get("spec"):  # The edit may change what is added to its pods.
        dig(obj, "metadata", "annotations", default={}).pop(names.LARGER_PODS, None)
    await check_labels(context, review, was_suspended=was_suspended, suspended=bool(dig(obj, *suspend_path)))
    return context.scope.asks_to_be_queued(obj)


async def review_resize(
    context: ReviewContext, review: Review, suspend_path: tuple[str, ...], size_of: Callable[[Json], Size | None]
) -> None:
    """An edit that would cost a running job its pods is refused, unless it also suspends the job.

    An operator could not act on that advice, so its edit suspends the job. That is in the same write, or the new pods
    would start before the adapter could stop them.
    """
    if not review.old or dig(review.obj, *suspend_path):
        return
    before, after = size_of(review.old), size_of(review.obj)
    if before == after:
        return
    job = _running_at_a_fixed_size(context, review.old)
    if before and after and len(before) == len(after) and all(map(_is_within, after, before)):
        # The running pods were made by the old spec, and the operator will go by the new one.
        edited = job and _running_at_a_fixed_size(context, review.obj)
        problem = _harm_of_lowering(job, before, after) or _harm_of_lowering(edited, before, after)
        if not problem:
            return
    else:
        problem = _cannot_grow(job, suspend_path) if job and before else ""
    if problem and not await _is_by_an_operator(context, review):
        raise InvalidError("spec", problem)
    child(review.obj, *suspend_path[:-1])[suspend_path[-1]] = True
    review.warnings.append("its size has changed, so the job is stopped and queued again")


def _is_within(new: PodSetSize, old: PodSetSize) -> bool:
    return new.pods <= old.pods and (new.name, new.requests) == (old.name, old.requests)


def _running_at_a_fixed_size(context: ReviewContext, obj: Json) -> GenericJob | None:
    finder = context.scope.finder_for(obj["apiVersion"], obj["kind"])
    job = finder.job_of(obj) if finder else None
    return job if job and job.running and not (job.is_elastic or job.ending()) else None


def _harm_of_lowering(job: GenericJob | None, before: Size, after: Size) -> str:
    """Empty if there is none. Pods are removed only by whole replicas, such as those of Ray's multi-host groups."""
    for old, new in zip(before, after, strict=True):
        if job and new != old:
            fewest = job.fewest_pods(old.name) if new.pods_per_replica == old.pods_per_replica else None
            if fewest is None or new.pods < fewest:
                return _cannot_shrink(job, old.name, min(fewest or old.pods, old.pods))
    return ""


def _cannot_shrink(job: GenericJob, pod_set: str, fewest: int) -> str:
    need = f" ({pod_set} needs {fewest})" if pod_set else ""
    advice = "to restart it with fewer, suspend it in the edit that lowers its size"
    return f"this {job.resource.kind} cannot give up some of its pods while it runs{need}: {advice}"


def _cannot_grow(job: GenericJob, suspend_path: tuple[str, ...]) -> str:
    advice = f"to restart it at that size, set {'.'.join(suspend_path)} to true in the same edit"
    if job.can_be_elastic:
        advice += f'. To add pods while it runs, create it with the annotation {labels.ELASTIC_JOB}: "true"'
    return f"this {job.resource.kind} cannot get more pods, or pods of another size, while it runs: {advice}"


async def _is_by_an_operator(context: ReviewContext, review: Review) -> bool:
    """Whoever may write the status of the job or of its controller, except an administrator, who may write any."""
    may_write_status = ChildReview(context.cluster, context.scope, review).may_write_status
    obj = review.obj
    itself = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "name": obj["metadata"]["name"]}
    for operated in filter(None, (itself, controller_of(review.old))):
        api_version, kind = operated["apiVersion"], operated["kind"]
        finder = context.scope.finder_for(api_version, kind)
        resource = finder.resource if finder else Resource(api_version, kind, f"{kind.lower()}s")
        for verb in ("update", "patch"):
            if await may_write_status(resource, operated["name"], verb):
                return not await may_write_status(_ANY_RESOURCE, "", verb)
    return False


async def scaled_object(context: ReviewContext, review: Review, resource: Resource) -> Json | None:
    """The object that a Scale is for. One that was given quota for its present size may not grow this way."""
    metadata = review.obj["metadata"]
    obj = await context.cluster.api.get(resource, metadata["namespace"], metadata["name"])
    before, after = (dig(each, "spec", "replicas", default=0) for each in (review.old, review.obj))
    if obj is None:
        return None
    is_started = StartNote.on(obj, context.cluster.signer) is not None
    job = _running_at_a_fixed_size(context, obj)
    as_child = ChildReview(context.cluster, context.scope, Review(obj, None))
    if job and after < before and (is_started or (job.scaled_pod_set and await as_child.has_queued_ancestor())):
        old, new = PodSetSize(job.scaled_pod_set, before), PodSetSize(job.scaled_pod_set, after)
        if problem := _harm_of_lowering(job, [old], [new]):
            raise InvalidError("spec.replicas", problem)
    if after <= before:
        return obj
    if is_started:
        advice = "to restart it with more, edit the job itself, and suspend it in the same edit"
        raise InvalidError("spec.replicas", f"cannot be raised while it holds quota: {advice}")
    if await as_child.has_queued_ancestor():
        raise InvalidError("spec.replicas", "cannot be raised: it runs on the quota of its owner")
    return obj


def is_claimed(context: ReviewContext, obj: Json) -> bool:
    """A job that has lost its queue label is still ours until it has stopped."""
    return context.scope.asks_to_be_queued(obj) or StartNote.on(obj, context.cluster.signer) is not None


async def give_default_queue(context: ReviewContext, review: Review, *, is_disowned: bool = False) -> None:
    """`is_disowned`: a Pod that was marked for a parent to queue, which none has done."""
    obj, as_child = review.obj, ChildReview(context.cluster, context.scope, review)
    if queue_of(obj):
        return
    # A job can wait with its owner. A Pod gets here only if its owner has no quota for it.
    is_child = not is_disowned and await as_child.is_made_for_a_job()
    if is_child and not (obj["kind"] == "Pod" and await as_child.has_queued_ancestor()):
        return
    if await context.default_queue(obj["metadata"]["namespace"]):
        child(obj, "metadata", "labels")[labels.QUEUE_NAME] = DEFAULT_QUEUE


def guard_annotations(review: Review, *, was_claimed: bool) -> None:
    """Nobody but the adapter may write its annotations.

    On a job that is new, or newly managed, they are dropped instead of refused: a copy of a running job has them.
    """
    annotations = dig(review.obj, "metadata", "annotations", default={})
    for key in names.ADAPTER_ANNOTATIONS:
        if not was_claimed:
            is_unchanged = annotations.get(key) == dig(review.old, "metadata", "annotations", key)
            if key == names.WORKERS and is_unchanged and controller_of(review.old):
                continue  # We write it on children too.
            if annotations.pop(key, None) is not None:
                review.warnings.append(f"the annotation {key} was dropped: only Tidegate writes it")
        elif annotations.get(key) != dig(review.old, "metadata", "annotations", key):
            raise InvalidError(f"metadata.annotations[{key}]", "only Tidegate may add, change or remove it")


def check_our_names(review: Review) -> None:
    """Refuses a `tidegate/` annotation that would do nothing. One that the object already had may stay."""

    def changed(part: str) -> dict[str, str]:
        now, before = (dig(each, "metadata", part, default={}) for each in (review.obj, review.old))
        return {key: value for key, value in now.items() if before.get(key) != value}

    annotations = changed("annotations")
    check_our_annotations(annotations, changed("labels"), names.EXECUTOR, "metadata")
    try:
        dependencies(annotations)
    except InvalidError as error:
        raise error.under("metadata") from None


async def check_labels(context: ReviewContext, review: Review, *, was_suspended: bool, suspended: bool) -> None:
    """The labels' values, and which of them may change while the job runs."""
    new = convert_without_nulls(review.obj["metadata"], ObjectMeta)
    check_job_metadata(new)
    check_our_names(review)
    review_elasticity(context.scope, review)
    if review.old is None:
        return
    old = convert_without_nulls(review.old["metadata"], ObjectMeta)
    check_gates_update(old, new)

    def changed(key: str) -> bool:
        return old.labels.get(key, "") != new.labels.get(key, "")

    only_suspended = "can be changed only while the job is suspended"
    if changed(labels.QUEUE_NAME) and not suspended:
        raise _about_label(labels.QUEUE_NAME, only_suspended)
    if changed(labels.QUEUE_NAME) and not queue_of(review.obj) and await context.default_queue(new.namespace):
        raise _about_label(labels.QUEUE_NAME, "cannot be removed while the namespace has a LocalQueue named default")
    if changed(labels.PRIORITY_CLASS) and not new.labels.get(labels.PRIORITY_CLASS):
        raise _about_label(labels.PRIORITY_CLASS, "cannot be removed")
    if changed(labels.PRIORITY_CLASS) and not old.labels.get(labels.PRIORITY_CLASS) and not suspended:
        raise _about_label(labels.PRIORITY_CLASS, "can be added only while the job is suspended")
    if changed(labels.MAX_EXEC_TIME) and not (was_suspended and suspended):
        raise _about_label(labels.MAX_EXEC_TIME, only_suspended)
    if prebuilt_workload_name(old) != prebuilt_workload_name(new) and not suspended:
        raise _about_label(labels.PREBUILT_WORKLOAD_NAME, only_suspended)


def _about_label(key: str, problem: str) -> InvalidError:
    return InvalidError(f"metadata.labels[{key}]", problem)
