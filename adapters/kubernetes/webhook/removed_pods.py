"""A pod that is told to stop exits with some code, which its controller must not take for the outcome of its work."""

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.batch.job import BatchJob
from tidegate.adapters.kubernetes.kinds.described.kubeflow import KubeflowJob
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.resources import PODS, dig


async def review_interrupted_pod(context: ReviewContext, review: Review) -> None:
    """For a pod that was deleted and then exited with 0, as many programs do when told to stop.

    A Job's own policy counts that as a failure, but under the one that we set it would complete the Job. An elastic
    Kubeflow job would succeed with a worker that it has given up, while the others still train.
    """
    job = await _controller(context, review)
    is_elastic = isinstance(job, KubeflowJob) and job.can_shrink
    if job and (is_elastic or names.REPLACEMENT_POLICY in job.metadata.labels):
        review.obj["status"] |= {"phase": "Failed", "message": "it was deleted before it had finished"}


async def review_dismissed_pod(context: ReviewContext, review: Review) -> None:
    """For a pod that its Job has removed, as in a suspension, and that is about to fail.

    A `FailJob` rule applies to every pod that the Job selects, so this one loses a label first. That takes a write of
    its own, as the NodeRestriction plugin refuses a kubelet's report that changes labels. It carries the report too, or
    the Job could replace a pod that still seems to run.
    """
    job = await _controller(context, review)
    if review.dry_run or not (isinstance(job, BatchJob) and job.has_fail_job_rule):
        return
    selector, metadata = job.obj["spec"]["selector"], review.obj["metadata"]
    keys = [*dig(selector, "matchLabels", default=()), *(each["key"] for each in selector.get("matchExpressions", ()))]
    if keys and all(key in metadata["labels"] for key in keys):
        patch = {"metadata": {"uid": metadata["uid"], "labels": {keys[0]: None}}, "status": review.obj["status"]}
        try:
            await context.cluster.api.patch(PODS, review.obj, patch, "status")
        except ApiError as error:
            if error.status != 404:
                raise


async def _controller(context: ReviewContext, review: Review) -> GenericJob | None:
    """Reports that were refused while we were down come as soon as we listen, before the jobs have been listed."""
    if finder := context.scope.maker_of(review.obj):
        await context.cluster.informer(finder.resource).synced.wait()
    return context.scope.cached_parent(review.obj)
