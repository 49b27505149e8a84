"""Deployments and StatefulSets have no suspend switch. Their template is marked, so that their Pods are gated."""

from tidegate.adapters.kubernetes.kinds.apps.finders import is_part_of_a_group, workload_name_of
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import FRAMEWORK, SET_NAME
from tidegate.adapters.kubernetes.kinds.apps.orphans import adopt_orphans, keep_adopted_workloads, pods_named_after
from tidegate.adapters.kubernetes.kinds.apps.replicas import queued_uid
from tidegate.adapters.kubernetes.kinds.children.owners import controller_if
from tidegate.adapters.kubernetes.kinds.children.seats import template_requests
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kinds.pods.review import SHAPING_FIELDS, queueing_labels, refuse_parents_group
from tidegate.adapters.kubernetes.kinds.reviewing.child import ChildReview
from tidegate.adapters.kubernetes.kinds.reviewing.job import (
    DEFAULT_QUEUE,
    ReviewContext,
    check_labels,
    give_default_queue,
    guard_annotations,
    queue_of,
    scaled_object,
)
from tidegate.adapters.kubernetes.kinds.topology import topology_annotations
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, PODS, STATEFUL_SETS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.topology_requests import Asking, topology_requests


async def review_deployment(context: ReviewContext, review: Review) -> None:
    if review.obj.get("kind") == "Scale":
        await scaled_object(context, review, DEPLOYMENTS)
    elif await claim_object(context, review):
        _mark_template(review, "deployment", 1)
        child(review.obj, "spec", "template", "metadata", "labels").update(queueing_labels(review.obj))


async def review_stateful_set(context: ReviewContext, review: Review) -> None:
    new, old = review.obj, review.old
    if old is None and not is_part_of_a_group(context.cluster, new) and await _makes_wrapped_workers(context, new):
        child(new, "spec", "template", "metadata", "annotations")[marks.SUSPENDING_PARENT] = FRAMEWORK
    if new.get("kind") == "Scale":
        await _review_scale(context, review)
    elif is_part_of_a_group(context.cluster, new) and (old is None or is_part_of_a_group(context.cluster, old)):
        await _review_part_of_a_group(context, review)
    elif await claim_object(context, review):
        _mark_template(review, "statefulset", dig(new, "spec", "replicas", default=1))
        if old and context.scope.asks_to_be_queued(old):
            _check_shape(old, new)
            _check_replicas(old, dig(new, "spec", "replicas", default=1))
            _check_ordinals(old, new)
        else:
            await adopt_orphans(context, new)


async def _makes_wrapped_workers(context: ReviewContext, stateful_set: Json) -> bool:
    """Whether its leader runs on the quota of a job, such as an AppWrapper, which then covers the workers too."""
    if queue_of(stateful_set) or FRAMEWORK not in context.cluster.config.integrations.frameworks:
        return False
    leader = await controller_if(context.cluster.api, stateful_set, PODS)
    if leader is None or not marks.label(leader, SET_NAME):
        return False
    return await ChildReview(context.cluster, context.scope, Review(leader, None)).has_queued_ancestor()


async def _review_part_of_a_group(context: ReviewContext, review: Review) -> None:
    """Its Pods are queued as they are. It gets the default queue only so that its edits are reviewed."""
    guard_annotations(review, was_claimed=False)
    if not queue_of(review.obj) and await context.default_queue(review.obj["metadata"]["namespace"]):
        child(review.obj, "metadata", "labels")[labels.QUEUE_NAME] = DEFAULT_QUEUE
    await ChildReview(context.cluster, context.scope, review).check_new_owner()
    if review.old:
        _check_shape(review.old, review.obj)


async def _review_scale(context: ReviewContext, review: Review) -> None:
    """`kubectl scale` and autoscalers send only the number, and leave out a 0."""
    old = await scaled_object(context, review, STATEFUL_SETS)
    given = dig(old, "spec", "template", "metadata", "annotations", default={})
    if old and given.get(marks.SUSPENDING_PARENT) == "statefulset" and context.scope.asks_to_be_queued(old):
        _check_replicas(old, dig(review.obj, "spec", "replicas", default=0))


def shape_of(template: Json) -> Json:
    """By field, what decides where its Pods can run and how much they take. Amounts are compared by value."""
    spec = dig(template, "spec", default={})
    containers = {part: list(map(_container_shape, spec.get(part) or ())) for part in ("containers", "initContainers")}
    return containers | {"resources": template_requests(template)} | {each: spec.get(each) for each in SHAPING_FIELDS}


def _container_shape(container: Json) -> object:
    requests = template_requests({"spec": {"containers": [container]}})
    return requests, container.get("restartPolicy"), container.get("ports")


def _check_shape(old: Json, new: Json) -> None:
    shapes = [shape_of(dig(each, "spec", "template", default={})) for each in (old, new)]
    if changed := next((field for field in shapes[0] if shapes[0][field] != shapes[1][field]), None):
        problem = "requests, ports and placement cannot be changed in a StatefulSet that is queued"
        problem += " (a limit without a request counts as one)"
        raise InvalidError(f"spec.template.spec.{changed}", problem)


def _check_replicas(old: Json, after: int) -> None:
    before = dig(old, "spec", "replicas", default=1)
    if before and after and before != after:
        raise InvalidError("spec.replicas", "can be changed only to 0 or from 0, as all replicas are admitted together")
    if after and not before and dig(old, "status", "replicas"):
        raise InvalidError("spec.replicas", "cannot be raised until the StatefulSet has finished scaling down")


def _check_ordinals(old: Json, new: Json) -> None:
    """Its controller would wait for the new Pods to get ready before it removed those whose quota they need."""
    before, after = (dig(each, "spec", "ordinals", "start", default=0) for each in (old, new))
    if before != after and dig(old, "spec", "replicas", default=1):
        raise InvalidError("spec.ordinals.start", "can be changed only while a queued StatefulSet is scaled to 0")


async def claim_object(context: ReviewContext, review: Review) -> bool:
    """Checks its labels, and returns whether its Pods are to be queued."""
    obj, old = review.obj, review.old
    if await ChildReview(context.cluster, context.scope, review).is_left_to_its_operator():
        return False
    if old is None or queue_of(old):  # A replacement from the same manifest must get the same default.
        await give_default_queue(context, review)
    keep_adopted_workloads(review)
    guard_annotations(review, was_claimed=old is not None and context.scope.asks_to_be_queued(old))
    _check_queue(context, old, obj)
    if not context.scope.asks_to_be_queued(obj):
        return False
    is_idle = not dig(old, "status", "readyReplicas")
    await check_labels(context, review, was_suspended=is_idle, suspended=is_idle)
    return True


def _mark_template(review: Review, framework: str, count: int) -> None:
    template = child(review.obj, "spec", "template")
    if topology_annotations(template) != topology_annotations(dig(review.old, "spec", "template", default={})):
        topology_requests([Asking(count, None, topology_annotations(template), "spec.template")])
    child(template, "metadata", "annotations")[marks.SUSPENDING_PARENT] = framework


def _check_queue(context: ReviewContext, old: Json | None, new: Json) -> None:
    field = f"metadata.labels[{labels.QUEUE_NAME}]"
    if old and queue_of(old) and not queue_of(new):
        raise InvalidError(field, "cannot be removed")
    if old and queue_of(old) != queue_of(new) and dig(old, "status", "readyReplicas"):
        raise InvalidError(field, "can be changed only while no replica is ready")
    if old and queue_of(old) not in ("", queue_of(new)) and any(pod.running for pod in pods_named_after(context, old)):
        raise InvalidError(field, "can be changed only while none of its Pods runs: scale it to 0 first")


async def claim_deployments_pod(context: ReviewContext, review: Review) -> bool:
    refuse_parents_group(review.obj)
    return bool(marks.label(review.obj, marks.MANAGED))


async def claim_stateful_sets_pod(context: ReviewContext, review: Review) -> bool:
    """Putting the marks of its group in the template would restart the Pods."""
    if not await ChildReview(context.cluster, context.scope, review).is_made_for_a_job():
        return False
    parent = await controller_if(context.cluster.api, review.obj, STATEFUL_SETS)
    if parent is None or not context.scope.asks_to_be_queued(parent):
        return False
    size = max(parent["spec"].get("replicas", 1), 1)
    join_group(review.obj, parent, workload_name_of(parent), queued_uid(parent), size, marks.MAIN)
    review.obj["metadata"]["annotations"][marks.FAST_ADMISSION] = "true"
    return True


def join_group(pod: Json, parent: Json, name: str, uid: str, size: int, role: str) -> None:
    child(pod, "metadata", "labels").update(queueing_labels(parent))
    child(pod, "metadata", "annotations").update(
        {
            marks.GROUP_NAME: name,
            names.QUEUED_AS: uid,
            labels.PREBUILT_WORKLOAD_NAME: name,
            marks.TOTAL_COUNT: str(size),
            marks.ROLE_HASH: role,
            marks.SERVING: "true",
        }
    )
