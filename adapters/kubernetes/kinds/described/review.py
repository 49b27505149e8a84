"""What the webhook does to an object of a described kind."""

from functools import partial

from tidegate.adapters.kubernetes.kinds.described.fields import check_job, holds, parts_of
from tidegate.adapters.kubernetes.kinds.review import ReviewContext, review_suspendable, suspend_if_resized
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.config.job_kinds import JobKind
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import pod_requests


async def review_described(kind: JobKind, context: ReviewContext, review: Review) -> None:
    if holds(kind.ignore, review.obj) and (review.old is None or holds(kind.ignore, review.old)):
        return
    is_queued = await review_suspendable(context, review, tuple(kind.suspend.split(".")))
    if is_queued and (review.old is None or review.old.get("spec") != review.obj.get("spec")):
        check_job(kind, review.obj)
        suspend_if_resized(review, tuple(kind.suspend.split(".")), partial(_size, kind))


def _size(kind: JobKind, obj: Json) -> object:
    """None if it cannot be told, as of a job from before it was managed."""
    try:
        return [
            (part.name, part.pod_count, pod_requests(convert_without_nulls(part.template["spec"], PodSpec)))
            for part in parts_of(kind, obj)
        ]
    except InvalidError:
        return None
