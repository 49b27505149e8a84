"""What the webhook does to an object whose pod sets only its own class can tell."""

from functools import partial

from tidegate.adapters.kubernetes.kinds.described.review import keep_start, reviewed_job
from tidegate.adapters.kubernetes.kinds.reviewing.job import (
    PodSetSize,
    ReviewContext,
    Size,
    review_resize,
    review_suspendable,
)
from tidegate.adapters.kubernetes.kinds.topology import requests_of
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import pod_requests

SWITCH = ("spec", "suspend")


async def review_rendered(context: ReviewContext, review: Review) -> None:
    is_queued = await review_suspendable(context, review, SWITCH)
    if is_queued and (review.old is None or review.old.get("spec") != review.obj.get("spec")):
        requests_of(reviewed_job(context, review.obj).pod_sets())
        keep_start(context, review)
        await review_resize(context, review, SWITCH, partial(_size, context))


def _size(context: ReviewContext, obj: Json) -> Size | None:
    try:
        return [
            PodSetSize(
                each["name"], each["count"], pod_requests(convert_without_nulls(each["template"]["spec"], PodSpec))
            )
            for each in reviewed_job(context, obj).pod_sets_made() or ()
        ]
    except InvalidError:
        return None
