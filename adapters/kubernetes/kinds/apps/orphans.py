"""Pods that outlive their StatefulSet or LeaderWorkerSet keep its workloads, for a new set of that name.

That set's controller adopts the Pods, so workloads of its own would charge for them twice.
"""

import re

from tidegate.adapters.kubernetes.kinds.apps.finders import ordinal, ordinals
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import LEADER_WORKER_SETS, group_pod_sets
from tidegate.adapters.kubernetes.kinds.pods.finder import PodFinder
from tidegate.adapters.kubernetes.kinds.pods.gated_job import role_from
from tidegate.adapters.kubernetes.kinds.pods.pod import MAIN, Pod, Role, annotation, group_name
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext, queue_of
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import PODS, STATEFUL_SETS, Json, dig
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.requests import is_no_larger


async def adopt_orphans(context: ReviewContext, obj: Json) -> None:
    """For a set that is queued from now on."""
    pods = [
        pod for pod in pods_named_after(context, obj) if not (pod.deleting or pod.terminated) and _set_uid(pod, obj)
    ]
    first = min(pods, key=lambda pod: (pod.gated, pod.age_order), default=None)
    if first is None or not await _is_orphaned(context, first, obj):
        return
    for pod in pods:  # One that waits is charged as it is, whatever the template says.
        if pod.running and (difference := _difference(pod, obj)):
            problem = f"it would adopt running Pods, such as {pod.name}, that were admitted with {difference}"
            raise InvalidError("", f"{problem}: make it as it was, or delete them first")
    child(obj, "metadata", "annotations")[names.QUEUED_AS] = _set_uid(first, obj)


def keep_adopted_workloads(review: Review) -> None:
    """`kubectl replace` sends a manifest that lacks the annotation."""
    if review.old and (uid := annotation(review.old, names.QUEUED_AS)):
        child(review.obj, "metadata", "annotations").setdefault(names.QUEUED_AS, uid)


def pods_named_after(context: ReviewContext, obj: Json) -> list[Pod]:
    """Those in the groups of this object, and of earlier ones of its kind and name."""
    finder, metadata = context.scope.finder_for(PODS.api_version, PODS.kind), obj["metadata"]
    assert isinstance(finder, PodFinder)
    prefix = re.escape(f"{metadata['namespace']}/{obj['kind'].lower()}-{metadata.get('name')}")
    index = "" if _is_stateful_set(obj) else "-[0-9]+"
    keys = filter(re.compile(f"{prefix}{index}-[0-9a-f]{{5}}").fullmatch, finder.group_keys())
    return [pod for key in keys for pod in finder.members(key)]


def _is_stateful_set(obj: Json) -> bool:
    return bool(obj["kind"] == STATEFUL_SETS.kind)


def _pod_sets(obj: Json) -> list[Json]:
    if not _is_stateful_set(obj):
        return group_pod_sets(obj)
    return [{"name": MAIN, "count": dig(obj, "spec", "replicas", default=1), "template": obj["spec"]["template"]}]


def _set_uid(pod: Pod, obj: Json) -> str:
    """That of the set from which its workload has its name. Empty if the Pod does not tell."""
    uid = annotation(pod.obj, names.QUEUED_AS) or (pod.note.workload_uid if pod.note else "")
    if _is_stateful_set(obj):
        name = names.workload_name(STATEFUL_SETS, obj["metadata"]["name"], uid)
    else:
        uid, _, index = uid.rpartition("-")
        name = names.workload_name(LEADER_WORKER_SETS, f"{obj['metadata']['name']}-{index}", uid)
    return uid if name == group_name(pod.obj) else ""


async def _is_orphaned(context: ReviewContext, pod: Pod, obj: Json) -> bool:
    """Otherwise it is about to be deleted with its owner. The informer may be behind either."""
    resource, name = (PODS, pod.name) if _is_stateful_set(obj) else (STATEFUL_SETS, obj["metadata"]["name"])
    live = await context.cluster.api.get(resource, obj["metadata"]["namespace"], name)
    if live is None or "deletionTimestamp" in live["metadata"]:
        return False
    return dig(controller_of(live), "uid") in (None, obj["metadata"].get("uid"))


def _difference(pod: Pod, obj: Json) -> str:
    """What would keep the set from running under this Pod's admission."""
    if queue_of(pod.obj) != queue_of(obj):
        return "another queue"
    asked = [role_from(each["name"], each["count"], each["template"]) for each in _pod_sets(obj)]
    if _is_stateful_set(obj) and ordinal(pod) not in ordinals(obj, asked[0].count):
        return "other replicas or ordinals"
    admitted = pod.note.roles if pod.note else asked
    if [(role.name, role.count) for role in asked] != [(role.name, role.count) for role in admitted]:
        return "another number of Pods"
    return "" if all(map(_can_run_as, asked, admitted)) else "smaller requests or another placement"


def _can_run_as(asked: Role, admitted: Role) -> bool:
    places = [
        (each.node_selector, each.required_node_terms, each.runtime_class_name) for each in (asked.spec, admitted.spec)
    ]
    return places[0] == places[1] and is_no_larger(asked.spec, admitted.spec)
