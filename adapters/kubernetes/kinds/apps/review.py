"""Deployments and StatefulSets have no suspend switch. Their template is marked, so that their Pods are gated."""

from tidegate.adapters.kubernetes.kinds.child_review import ChildReview
from tidegate.adapters.kubernetes.kinds.pods.pod import SUSPENDING_PARENT
from tidegate.adapters.kubernetes.kinds.pods.review import queueing_labels, shape_of
from tidegate.adapters.kubernetes.kinds.review import (
    ReviewContext,
    check_labels,
    give_default_queue,
    guard_annotations,
    queue_of,
)
from tidegate.adapters.kubernetes.kinds.topology import topology_annotations
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import STATEFUL_SETS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.topology_requests import Asking, topology_requests


async def review_deployment(context: ReviewContext, review: Review) -> None:
    if await _claim(context, review, "deployment"):
        child(review.obj, "spec", "template", "metadata", "labels").update(queueing_labels(review.obj))


async def review_stateful_set(context: ReviewContext, review: Review) -> None:
    new, old = review.obj, review.old
    if new.get("kind") == "Scale":
        await _review_scale(context, new)
        return
    if not await _claim(context, review, "statefulset") or old is None or not context.scope.asks_to_be_queued(old):
        return
    shapes = [shape_of(dig(each, "spec", "template", "spec", default={})) for each in (old, new)]
    if changed := next((field for field in shapes[0] if shapes[0][field] != shapes[1][field]), None):
        problem = "requests, ports and placement cannot be changed in a StatefulSet that is queued"
        raise InvalidError(f"spec.template.spec.{changed}", problem)
    _check_replicas(old, dig(new, "spec", "replicas", default=1))


async def _review_scale(context: ReviewContext, scale: Json) -> None:
    """`kubectl scale` and autoscalers send only the number, and leave out a 0."""
    old = await context.cluster.api.get(STATEFUL_SETS, scale["metadata"]["namespace"], scale["metadata"]["name"])
    marks = dig(old, "spec", "template", "metadata", "annotations", default={})
    if old and marks.get(SUSPENDING_PARENT) == "statefulset" and context.scope.asks_to_be_queued(old):
        _check_replicas(old, dig(scale, "spec", "replicas", default=0))


def _check_replicas(old: Json, after: int) -> None:
    before = dig(old, "spec", "replicas", default=1)
    if before and after and before != after:
        raise InvalidError("spec.replicas", "can be changed only to 0 or from 0, as all replicas are admitted together")
    if after and not before and dig(old, "status", "replicas"):
        raise InvalidError("spec.replicas", "cannot be raised until the StatefulSet has finished scaling down")


async def _claim(context: ReviewContext, review: Review, framework: str) -> bool:
    obj, old = review.obj, review.old
    if await ChildReview(context.cluster, context.scope, review).is_left_to_its_operator():
        return False
    if old is None or queue_of(old):  # A replacement from the same manifest must get the same default.
        await give_default_queue(context, review)
    guard_annotations(review, was_claimed=old is not None and context.scope.asks_to_be_queued(old))
    _check_queue(old, obj)
    if not context.scope.asks_to_be_queued(obj):
        return False
    template = dig(obj, "spec", "template", default={})
    if topology_annotations(template) != topology_annotations(dig(old, "spec", "template", default={})):
        count = dig(obj, "spec", "replicas", default=1) if framework == "statefulset" else 1
        topology_requests([Asking(count, None, topology_annotations(template), "spec.template")])
    is_idle = not dig(old, "status", "readyReplicas")
    await check_labels(context, review, was_suspended=is_idle, suspended=is_idle)
    child(obj, "spec", "template", "metadata", "annotations")[SUSPENDING_PARENT] = framework
    return True


def _check_queue(old: Json | None, new: Json) -> None:
    field = f"metadata.labels[{labels.QUEUE_NAME}]"
    if old and queue_of(old) and not queue_of(new):
        raise InvalidError(field, "cannot be removed")
    if old and queue_of(old) != queue_of(new) and dig(old, "status", "readyReplicas"):
        raise InvalidError(field, "can be changed only while no replica is ready")
