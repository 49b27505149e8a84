"""What the webhook does to a LeaderWorkerSet, and to the Pods that its StatefulSets make."""

from tidegate.adapters.kubernetes.kinds.apps import leader_worker_set as sets
from tidegate.adapters.kubernetes.kinds.apps.orphans import adopt_orphans
from tidegate.adapters.kubernetes.kinds.apps.review import claim_object, join_group, shape_of
from tidegate.adapters.kubernetes.kinds.children.owners import controller_if
from tidegate.adapters.kubernetes.kinds.children.seats import fits_template
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kinds.pods.review import queueing_labels
from tidegate.adapters.kubernetes.kinds.reviewing.child import ChildReview
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext, scaled_object
from tidegate.adapters.kubernetes.kinds.topology import INDEX_OFFSET, requests_of
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import PODS, STATEFUL_SETS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.basics.names import is_subdomain
from tidegate.engine.model.objects.pods import PodTemplate

_FIELD = "spec.leaderWorkerTemplate"


async def review_leader_worker_set(context: ReviewContext, review: Review) -> None:
    """The marks are Kueue's, as any other in a template would restart the Pods when one takes over from the other."""
    obj, old = review.obj, review.old
    if obj.get("kind") == "Scale":
        await scaled_object(context, review, sets.LEADER_WORKER_SETS)
        return
    if not await claim_object(context, review):
        return
    pod_sets = sets.group_pod_sets(obj)
    if pod_sets[-1]["count"] < 0:
        raise InvalidError(f"{_FIELD}.size", "must be at least 1")
    for name, template in ((each["name"], each["template"]) for each in pod_sets):
        field = f"{_FIELD}.{'leader' if name == sets.LEADER else 'worker'}Template"
        if not dig(template, "spec"):
            raise InvalidError(f"{field}.spec", "required")
        convert_without_nulls(template, PodTemplate).validate(field)
        inherited = {key: value for key, value in queueing_labels(obj).items() if key != marks.MANAGED}
        if inherited:
            child(template, "metadata", "labels").update(inherited)
        annotations = child(template, "metadata", "annotations")
        annotations |= {marks.SUSPENDING_PARENT: sets.FRAMEWORK, marks.SERVING: "true"}
        if name == sets.WORKER and labels.POD_SET_GROUP_NAME not in annotations:
            annotations[INDEX_OFFSET] = "1"
    requests_of(pod_sets)
    if not (old and context.scope.asks_to_be_queued(old)):
        await adopt_orphans(context, obj)
    elif _shape(old) != _shape(obj):
        raise InvalidError(_FIELD, "the size, requests, ports and placement cannot be changed in a set that is queued")


def _shape(obj: Json) -> object:
    return [(each["name"], each["count"], shape_of(each["template"])) for each in sets.group_pod_sets(obj)]


async def claim_group_pod(context: ReviewContext, review: Review) -> bool:
    """A tenant can write a StatefulSet too, so its Pods join a group only if they are no larger than their role."""
    obj, name = review.obj, marks.label(review.obj, sets.SET_NAME)
    maker = await controller_if(context.cluster.api, obj, STATEFUL_SETS)
    if not (maker and is_subdomain(name)):
        return False
    if not await ChildReview(context.cluster, context.scope, review).may_write_status(STATEFUL_SETS, "", "update"):
        return False
    parent = await context.cluster.api.get(sets.LEADER_WORKER_SETS, obj["metadata"]["namespace"], name)
    is_worker = bool(marks.annotation(obj, sets.LEADER_NAME))
    # The operator's webhook may label a leader only after this one.
    index = marks.label(obj, sets.GROUP_INDEX) or obj["metadata"]["name"].rpartition("-")[2]
    if not (parent and context.scope.asks_to_be_queued(parent) and index.isdecimal() and len(index) <= 9):
        return False
    pod_sets = sets.group_pod_sets(parent)
    role = pod_sets[-1 if is_worker else 0]
    if not fits_template(obj, maker["spec"]["template"]["spec"], role["template"]):
        return False
    size = sum(each["count"] for each in pod_sets)
    workload, uid = sets.group_workload_name(parent, int(index)), sets.group_uid(parent, int(index))
    join_group(obj, parent, workload, uid, size, role["name"])
    return True


async def covers_wrapped_worker(context: ReviewContext, review: Review) -> bool:
    """In a set that is part of a job, a worker's owners lead to that job only through its leader."""
    if marks.annotation(review.obj, marks.SUSPENDING_PARENT) != sets.FRAMEWORK:
        return False
    maker = await controller_if(context.cluster.api, review.obj, STATEFUL_SETS)
    leader = await controller_if(context.cluster.api, maker, PODS) if maker else None
    as_child = ChildReview(context.cluster, context.scope, review)
    return leader is not None and await as_child.waits_for_a_seat_beside(leader)
