"""Refuses an invalid queue object or Workload at `kubectl apply`, by the same rules that the engine holds."""

from tidegate.adapters.kubernetes.jobs.edits import mark_edits
from tidegate.adapters.kubernetes.kinds.reviewing.job import check_our_names, guard_annotations
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.basics.labels import JOB_UID
from tidegate.engine.model.objects.manifests import check_update, parse_manifest
from tidegate.engine.model.objects.workloads import WorkloadManifest


async def guard_workload(review: Review) -> None:
    """Keeps what tells the adapter whose Workload it is, and what its place in the queue was."""
    guard_annotations(review, was_claimed=review.old is not None)
    check_our_names(review)
    if review.old:
        mark_edits(review.old, review.obj)
    if review.old is None or not dig(review.old, "status", "admission"):
        return
    old, new = review.old["metadata"], review.obj["metadata"]
    before, after = ({each["uid"] for each in part.get("ownerReferences", ())} for part in (old, new))
    if after - before:
        raise InvalidError("metadata.ownerReferences", "cannot be added to while the workload holds quota")
    if dig(old, "labels", JOB_UID) != dig(new, "labels", JOB_UID):
        raise InvalidError(f"metadata.labels[{JOB_UID}]", "cannot be changed while the workload holds quota")


def check_queue_object(review: Review) -> None:
    new = parse_manifest(review.obj)
    if review.old is None:
        return
    try:
        old = convert_without_nulls(review.old, type(new))
    except InvalidError:
        return  # it was stored before we were here to check it, and this edit mends it
    check_update(old, new)
    if isinstance(new, WorkloadManifest):
        _check_workload_update(review.old, review.obj)


def _check_workload_update(old: Json, new: Json) -> None:
    """What quota was reserved for cannot change under the reservation."""
    true = {each["type"] for each in dig(old, "status", "conditions", default=()) if each["status"] == "True"}
    if "QuotaReserved" not in true:
        return
    before, after = old["spec"], new["spec"]
    fixed = ["queueName", *(["maximumExecutionTimeSeconds"] if "Admitted" in true else [])]
    changed = [name for name in fixed if before.get(name) != after.get(name)]
    if not _only_counts_fell(before.get("podSets", []), after["podSets"]):
        changed.append("podSets")
    if _priority_source(before) != _priority_source(after):
        changed.append("priorityClassRef")
    if changed:
        raise InvalidError(f"spec.{changed[0]}", "cannot be changed while the workload holds quota")


def _only_counts_fell(before: list[Json], after: list[Json]) -> bool:
    return len(before) == len(after) and all(
        new["count"] <= old["count"] and new == old | {"count": new["count"]}
        for old, new in zip(before, after, strict=True)
    )


def _priority_source(spec: Json) -> object:
    """One WorkloadPriorityClass may be swapped for another; a pod's PriorityClass is fixed in the pod."""
    reference = spec.get("priorityClassRef")
    return reference["kind"] if reference and reference["kind"] == "WorkloadPriorityClass" else reference
