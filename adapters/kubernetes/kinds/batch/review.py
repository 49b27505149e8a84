"""What the webhook checks on a batch Job, beyond what it checks on every suspendable job."""

from tidegate.adapters.kubernetes.kinds.batch.job import POD_SET, BatchJob, replace_only_ended_pods
from tidegate.adapters.kubernetes.kinds.described.review import keep_start, reviewed_job
from tidegate.adapters.kubernetes.kinds.elasticity import asks_to_be_elastic
from tidegate.adapters.kubernetes.kinds.reviewing.child import ChildReview
from tidegate.adapters.kubernetes.kinds.reviewing.elastic import ELASTIC_FIELD, runs_elastically
from tidegate.adapters.kubernetes.kinds.reviewing.job import (
    PodSetSize,
    ReviewContext,
    Size,
    queue_of,
    review_resize,
    review_suspendable,
)
from tidegate.adapters.kubernetes.kinds.side_jobs.review import hold_side_job
from tidegate.adapters.kubernetes.kinds.topology import topology_annotations
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.objects.workloads import Job

_NOT_WHEN_ELASTIC = (labels.MIN_PARALLELISM, labels.REQUIRED_TOPOLOGY, labels.PREFERRED_TOPOLOGY)


async def review_batch_job(context: ReviewContext, review: Review) -> None:
    if await review_suspendable(context, review, ("spec", "suspend")):
        replace_only_ended_pods(review.obj)
        _check_batch_job(review)
        if dig(review.old, "spec", "suspend"):  # The template of a running Job cannot be edited.
            keep_start(context, review)
        if not runs_elastically(context.scope, review.old):
            await review_resize(context, review, ("spec", "suspend"), _size)
    await review_switch(context, review)


def _size(obj: Json) -> Size:
    """Kubernetes keeps a running Job's requests as they are."""
    return [PodSetSize(POD_SET, convert_without_nulls(obj, Job).pod_count)]


async def review_child_job(context: ReviewContext, review: Review) -> None:
    """For a Job that an operator creates."""
    hold_side_job(context, review.obj)
    if queue_of(review.obj) or await ChildReview(context.cluster, context.scope, review).has_queued_ancestor():
        replace_only_ended_pods(review.obj)


async def review_switch(context: ReviewContext, review: Review) -> None:
    """Notes the workers of a started Job without `completions`, if its user or its operator suspends or resumes it."""
    old, spec = review.old, review.obj["spec"]
    if not old or "completions" in spec or spec.get("suspend") == old["spec"].get("suspend"):
        return
    notes = dig(old, "metadata", "annotations", default={}).keys() & {names.ADMISSION, names.WORKERS}
    if not (notes or dig(old, "spec", "template", "metadata", "labels", labels.POD_SET)):
        return
    await context.cluster.wait_until_synced()  # Or its pods would all seem to have a node.
    job = reviewed_job(context, old)
    assert isinstance(job, BatchJob)
    job.note_switch(review.obj)


def _check_batch_job(review: Review) -> None:
    new = convert_without_nulls(review.obj, Job)
    old = None if review.old is None else convert_without_nulls(review.old, Job)

    def changed(key: str) -> bool:
        return old is None or old.metadata.annotations.get(key) != new.metadata.annotations.get(key)

    asked = [topology_annotations(dig(each, "spec", "template", default={})) for each in (review.old, review.obj)]
    if changed(labels.MIN_PARALLELISM) or asked[0] != asked[1]:
        new.validate()
        for key in _NOT_WHEN_ELASTIC if asks_to_be_elastic(review.obj) else ():
            if key in new.metadata.annotations or key in asked[1]:
                raise InvalidError(ELASTIC_FIELD, f"cannot be used with {key}")
    elif old is None or old.spec != new.spec or changed(labels.COMPLETIONS_EQUAL_PARALLELISM):
        new.validate_as_started()  # Not otherwise: a start may have left it with more completions than pods.
    if old is None or old.spec.suspend:
        return
    if labels.MIN_PARALLELISM in old.metadata.annotations and old.spec.parallelism != new.spec.parallelism:
        raise InvalidError("spec.parallelism", "cannot be changed while a Job that allows partial admission runs")
    if changed(labels.COMPLETIONS_EQUAL_PARALLELISM):
        field = f"metadata.annotations[{labels.COMPLETIONS_EQUAL_PARALLELISM}]"
        raise InvalidError(field, "cannot be changed while the Job runs")
