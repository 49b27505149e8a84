"""What the webhook does to an object of a described kind."""

from tidegate.adapters.kubernetes.kinds.described.fields import check_job, holds
from tidegate.adapters.kubernetes.kinds.review import ReviewContext, review_suspendable
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.engine.model.config.job_kinds import JobKind


async def review_described(kind: JobKind, context: ReviewContext, review: Review) -> None:
    if holds(kind.ignore, review.obj) and (review.old is None or holds(kind.ignore, review.old)):
        return
    is_queued = await review_suspendable(context, review, tuple(kind.suspend.split(".")))
    if is_queued and (review.old is None or review.old.get("spec") != review.obj.get("spec")):
        check_job(kind, review.obj)
