"""What the webhook does to an object of a described kind."""

from functools import partial

from tidegate.adapters.kubernetes.kinds.described.fields import check_job, holds, parts_of
from tidegate.adapters.kubernetes.kinds.reviewing.child import ChildReview
from tidegate.adapters.kubernetes.kinds.reviewing.elastic import runs_elastically
from tidegate.adapters.kubernetes.kinds.reviewing.job import (
    PodSetSize,
    ReviewContext,
    Size,
    give_default_queue,
    guard_annotations,
    review_resize,
    review_suspendable,
    scaled_object,
)
from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.config.job_kinds import JobKind
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import pod_requests


async def review_described(kind: JobKind, context: ReviewContext, review: Review) -> None:
    if review.obj.get("kind") == "Scale":
        await scaled_object(context, review, Resource(kind.api_version, kind.kind, kind.plural))
        return
    was_started = review.old is not None and StartNote.on(review.old, context.cluster.signer) is not None
    was_ignored = review.old is not None and not was_started and holds(kind.ignore, review.old)
    if holds(kind.ignore, review.obj) and (review.old is None or was_ignored):
        # With a queue label, the edit that ends the condition is reviewed, and a RayJob's submitter has a queue.
        if not await ChildReview(*context, review).is_left_to_its_operator():
            await give_default_queue(context, review)
        guard_annotations(review, was_claimed=False)
        return
    if was_ignored and not dig(review.old, *kind.suspend.split(".")) and context.scope.asks_to_be_queued(review.obj):
        raise InvalidError("spec", "suspend the job first: it was started without quota, and this edit would queue it")
    is_queued = await review_suspendable(context, review, tuple(kind.suspend.split(".")))
    if is_queued and (review.old is None or review.old.get("spec") != review.obj.get("spec")):
        check_job(kind, review.obj)
        keep_start(context, review)
        size_of = partial(_size, kind, is_elastic=runs_elastically(context.scope, review.old))
        await review_resize(context, review, tuple(kind.suspend.split(".")), size_of)


def reviewed_job(context: ReviewContext, obj: Json) -> SuspendableJob:
    """A new object has no uid yet, and may have no name."""
    finder = context.scope.finder_for(obj["apiVersion"], obj["kind"])
    metadata = {"uid": "", **obj["metadata"], "name": obj["metadata"].get("name") or "new"}
    job = finder.job_of({**obj, "metadata": metadata}) if finder else None
    assert isinstance(job, SuspendableJob)
    return job


def keep_start(context: ReviewContext, review: Review) -> None:
    """An edit of a started job leaves in its templates what the start has put there, and outlasts the next stop."""
    job = reviewed_job(context, review.old) if review.old else None
    if job and job.note:
        job.follow_edit(review.obj)


def _size(kind: JobKind, obj: Json, *, is_elastic: bool) -> Size | None:
    """None if it cannot be told, as of a job from before it was managed."""
    try:
        return [
            PodSetSize(
                part.name,
                0 if is_elastic else part.pod_count,
                pod_requests(convert_without_nulls(part.template["spec"], PodSpec)),
                1 if is_elastic else part.pods_per_replica,
            )
            for part in parts_of(kind, obj)
        ]
    except InvalidError:
        return None
