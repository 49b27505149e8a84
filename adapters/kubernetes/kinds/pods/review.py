"""A Pod on its way into the cluster: it is gated if it is to be queued, and keeps the marks that say so."""

import hashlib
from collections.abc import Iterable, Mapping

import msgspec

from tidegate.adapters.kubernetes.kinds.children.conditions import OWNERS_CHANGED, OwnerConditions
from tidegate.adapters.kubernetes.kinds.children.owners import external_kinds
from tidegate.adapters.kubernetes.kinds.integration import Integration
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kinds.pods.pod import Pod, annotation, gate_names, group_name, label
from tidegate.adapters.kubernetes.kinds.reviewing.child import ChildReview
from tidegate.adapters.kubernetes.kinds.reviewing.job import (
    ReviewContext,
    check_labels,
    give_default_queue,
    guard_annotations,
)
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE, topology_annotations
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.basics.names import check_label, check_subdomain
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.objects.topology_requests import Asking, topology_requests

SHAPING_FIELDS = (
    *("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints"),
    *("runtimeClassName", "priority", "overhead", "resourceClaims"),
)
_FIXED_ANNOTATIONS = (marks.TOTAL_COUNT, marks.ROLE_HASH, marks.SERVING, marks.FAST_ADMISSION, marks.SUSPENDING_PARENT)


def pod_conditions(config: Configuration, job_kinds: Iterable[Resource]) -> tuple[str, str]:
    """`also_when` and `only_when` for Pods.

    They leave out the Pods of a job that is queued as a whole, so that those can be created while the webhook is down.
    """
    is_ours = (
        f"object.metadata.?annotations[?'{marks.SUSPENDING_PARENT}'].hasValue()"
        f" || object.metadata.?labels[?'{marks.MANAGED}'].hasValue()"
        f" || (oldObject != null && oldObject.metadata.?labels[?'{marks.MANAGED}'].hasValue())"
    )
    if "pod" not in config.integrations.frameworks:
        return is_ours, is_ours
    owners = OwnerConditions([*job_kinds, *external_kinds(config)])
    has_pod_set = f"metadata.?labels[?'{labels.POD_SET}'].hasValue()"
    workload_name = f"metadata.?annotations[?'{labels.WORKLOAD}']"
    is_part_of_a_job = (
        f"(object.{has_pod_set} || !object.metadata.?labels[?'{labels.QUEUE_NAME}'].hasValue())"
        f" && {owners.is_written_by_operator('object')}"
    )
    charge = f"metadata.?annotations[?'{names.CHARGE}']"
    is_cut_loose = (
        f"oldObject != null && oldObject.{has_pod_set} && ({OWNERS_CHANGED}"
        f" || object.{workload_name} != oldObject.{workload_name} || object.{charge} != oldObject.{charge}"
        " || oldObject.metadata.labels.exists(key, object.metadata.?labels[?key] != oldObject.metadata.?labels[?key]))"
    )
    only_when = (
        f"{is_ours} || (request.operation == 'CREATE' && !({is_part_of_a_job}))"
        f" || ({is_cut_loose} && !{owners.is_written_by_operator('oldObject')})"
    )
    return f"{is_ours} || ({is_cut_loose})", only_when


def _role_hash(spec: Json) -> str:
    """Of what decides where a Pod can run, and how much it takes. The API server has filled in its requests."""
    containers = {
        part: [(dig(each, "resources", "requests"), each.get("ports")) for each in spec.get(part, ())]
        for part in ("containers", "initContainers")
    }
    shape = containers | {"resources": dig(spec, "resources", "requests")} | {f: spec.get(f) for f in SHAPING_FIELDS}
    return hashlib.sha256(msgspec.json.encode(shape, order="sorted")).hexdigest()[:8]


async def review_pod(context: ReviewContext, review: Review, kinds: Mapping[str, Integration] | None = None) -> None:
    """`kinds` are those that are turned on, by name."""
    obj, old = review.obj, review.old
    if old is None:
        charge = await _take_charge_of_its_job(context, review)
        guard_annotations(review, was_claimed=False)
        if not await _claim(context, review, kinds or {}):
            dig(obj, "metadata", "annotations", default={}).update(charge)
            return
        _gate(obj)
        _check_group(obj)
        _check_topology(obj)
    elif label(old, marks.MANAGED):
        guard_annotations(review, was_claimed=True)
        _check_update(old, obj)
        _check_resize(Pod(old, context.cluster.signer), Pod(obj, context.cluster.signer))
    elif label(obj, marks.MANAGED):
        raise InvalidError(f"metadata.labels[{marks.MANAGED}]", "a Pod can be queued only when it is created")
    else:
        await ChildReview(context.cluster, context.scope, review).check_pod_stays_with_its_job()
        return
    if label(obj, marks.MANAGED) != "true":
        raise InvalidError(f"metadata.labels[{marks.MANAGED}]", 'must be "true"')
    before, after = (Pod(each, context.cluster.signer) for each in (old or obj, obj))
    await check_labels(context, review, was_suspended=_is_suspended(before), suspended=_is_suspended(after))


async def _take_charge_of_its_job(context: ReviewContext, review: Review) -> dict[str, str]:
    """A tenant's template can bring a job's own Pod here. It must get that back, as its size is checked against it."""
    is_its_own = annotation(review.obj, names.CHARGE) and await ChildReview(*context, review).is_made_for_a_job()
    return {names.CHARGE: review.obj["metadata"]["annotations"].pop(names.CHARGE)} if is_its_own else {}


def _is_suspended(pod: Pod) -> bool:
    return pod.gated or pod.terminated


async def _claim(context: ReviewContext, review: Review, kinds: Mapping[str, Integration]) -> bool:
    """Marks a new Pod as ours if it is to be queued."""
    obj, as_child = review.obj, ChildReview(context.cluster, context.scope, review)
    parent, is_marked = annotation(obj, marks.SUSPENDING_PARENT), bool(label(obj, marks.MANAGED))
    claims_pod = kinds[parent].claims_pod if parent in kinds else None
    if claims_pod and await claims_pod(context, review):
        _drop_marks_of_a_job(obj)
        return True
    refuse_parents_group(obj)
    if not (is_marked or "pod" in context.cluster.config.integrations.frameworks):
        return False
    if await as_child.runs_on_an_owners_quota():
        return False
    for covers_pod in (each.covers_pod for each in kinds.values() if each.covers_pod):
        if not is_marked and await covers_pod(context, review):
            return False
    await give_default_queue(context, review, is_disowned=bool(parent))
    if not context.scope.asks_to_be_queued(obj):
        return False
    child(obj, "metadata", "labels").setdefault(marks.MANAGED, "true")
    if dig(controller_of(obj), "kind") in (None, "Pod", "ReplicaSet", "StatefulSet"):  # It is none of a job's pods.
        _drop_marks_of_a_job(obj)
    if marks.MANAGED not in (finalizers := obj["metadata"].get("finalizers", [])):
        obj["metadata"]["finalizers"] = [*finalizers, marks.MANAGED]
    return True


def _drop_marks_of_a_job(obj: Json) -> None:
    """Copied from a started template, they would keep that job's quota held."""
    for key in (labels.WORKLOAD, names.CHARGE):
        dig(obj, "metadata", "annotations", default={}).pop(key, None)


def refuse_parents_group(obj: Json) -> None:
    """It would take a replica's place, whatever its own size."""
    if match := marks.PARENTS_GROUP.fullmatch(group_name(obj)):
        kind = marks.GROUP_KINDS[match[1]]
        raise InvalidError(f"metadata.labels[{marks.GROUP_NAME}]", f"only a {kind}'s own Pods may join its group")


def queueing_labels(parent: Json) -> dict[str, str]:
    """What a Pod takes from the object that it is queued for."""
    inherited = {key: value for key in (labels.QUEUE_NAME, labels.PRIORITY_CLASS) if (value := label(parent, key))}
    return inherited | {marks.MANAGED: "true"}


def _gate(obj: Json) -> None:
    spec = child(obj, "spec")
    if spec.get("nodeName"):
        raise InvalidError("spec.nodeName", "a Pod that waits in a queue cannot name its node: use a nodeSelector")
    missing = [{"name": name} for name in marks.GATES if name not in gate_names(obj)]
    spec["schedulingGates"] = [*spec.get("schedulingGates", ()), *missing]
    child(obj, "metadata", "annotations").setdefault(marks.ROLE_HASH, _role_hash(spec))


def _check_group(obj: Json) -> None:
    name, total = group_name(obj), annotation(obj, marks.TOTAL_COUNT)
    name_field = f"metadata.{'annotations' if annotation(obj, marks.GROUP_NAME) else 'labels'}[{marks.GROUP_NAME}]"
    if not name:
        if total:
            raise InvalidError(name_field, f"required with the annotation {marks.TOTAL_COUNT}")
        return
    check_subdomain(name, name_field)
    check_label(annotation(obj, marks.ROLE_HASH), _annotation_field(marks.ROLE_HASH))
    if not marks.total_count(obj):
        problem = f"{shown(total)} is not a positive whole number" if total else "required for a Pod of a group"
        raise InvalidError(_annotation_field(marks.TOTAL_COUNT), problem)
    if marks.prebuilt_name(obj) not in ("", name):
        raise InvalidError(name_field, f"must equal {labels.PREBUILT_WORKLOAD_NAME}")


def _check_topology(obj: Json) -> None:
    """How many Pods its role has, and what the other roles ask for, is checked once its group is whole."""
    own = topology_annotations(obj)
    if group_name(obj):
        own.pop(labels.POD_SET_GROUP_NAME, None)
    try:
        topology_requests([Asking(0 if group_name(obj) else 1, None, own, "")])
    except InvalidError as error:
        raise InvalidError(error.field.removeprefix("."), error.problem) from None


def _check_update(old: Json, new: Json) -> None:
    if marks.ADMISSION_GATE in set(gate_names(old)) - set(gate_names(new)):
        raise InvalidError("spec.schedulingGates", f"{marks.ADMISSION_GATE} is removed when the Pod is admitted")
    if TOPOLOGY_GATE in set(gate_names(old)) - set(gate_names(new)):
        raise InvalidError("spec.schedulingGates", f"{TOPOLOGY_GATE} is removed when the Pod is sent to its node")
    if group_name(old) != group_name(new):
        raise InvalidError(f"metadata.labels[{marks.GROUP_NAME}]", "cannot be changed")
    for key in _FIXED_ANNOTATIONS if group_name(old) else ():
        if annotation(old, key) != annotation(new, key):
            raise InvalidError(_annotation_field(key), "cannot be changed")
    if annotation(old, marks.RETRIABLE) == "false" != annotation(new, marks.RETRIABLE):
        raise InvalidError(_annotation_field(marks.RETRIABLE), "cannot be changed once it is false")


def _check_resize(old: Pod, new: Pod) -> None:
    """A Pod that waits is charged as it is, unless it is a replica, which is charged by its template."""
    is_charged = not old.gated or marks.PARENTS_GROUP.fullmatch(group_name(old.obj))
    if is_charged and not new.fits(old.spec) and not _fits_its_role(new):
        raise InvalidError("spec.containers", "a replica, or an admitted Pod, cannot be resized beyond its quota")


def _fits_its_role(pod: Pod) -> bool:
    roles = pod.note.roles if pod.note else ()
    return any(role.name == label(pod.obj, labels.POD_SET) and pod.fits(role.spec) for role in roles)


def _annotation_field(key: str) -> str:
    return f"metadata.annotations[{key}]"
