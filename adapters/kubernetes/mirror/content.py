"""What a Workload object should say, leaving alone what others have written on it."""

from typing import Any

import msgspec

from tidegate.adapters.kubernetes.jobs.edits import current_checks, is_newer
from tidegate.adapters.kubernetes.jobs.observing.observation import Mirrored, Observation
from tidegate.adapters.kubernetes.kinds.base import GenericJob, JobEnding
from tidegate.adapters.kubernetes.kinds.elasticity import SLICE_NAME, asks_to_be_elastic
from tidegate.adapters.kubernetes.kinds.pods.group import REPLACEMENTS_GATE, WAITING_FOR_PODS, replacement_condition
from tidegate.adapters.kubernetes.kinds.pods.pod import IS_GROUP_WORKLOAD, with_named_containers
from tidegate.adapters.kubernetes.kinds.topology import requests_of
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import now_ms, true_condition
from tidegate.adapters.kubernetes.kube.patches import child, copy_of
from tidegate.adapters.kubernetes.kube.resources import WORKLOADS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.kueue_view import (
    GROWTH_PENDING,
    condition,
    kueues_reason,
    workload_manifest,
    workload_settings,
    workload_status,
)
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.submit_forms import AFTER, AFTER_ANY
from tidegate.engine.protocol.views import Waiting

_OUR_CONDITIONS = {
    "QuotaReserved",
    "Admitted",
    "Evicted",
    "Preempted",
    "Requeued",
    "DeactivationTarget",
    GROWTH_PENDING,
    WAITING_FOR_PODS,
}
_NO_PODS = "none"  # In place of a digest, so that the pod sets are written anew from the next Pods.
_FIXED_WHILE_RESERVED = ("podSets", "queueName", "maximumExecutionTimeSeconds", "priorityClassRef")
_UID_LABELS = ("job-name", "controller-uid", "batch.kubernetes.io/controller-uid")


def wanted_object(observed: Observation, job: GenericJob | None, record: Workload, edits: Json) -> Json:
    """The stored object, or a new one, with the metadata and spec brought up to date. A group may have no `job`."""
    blank = {"apiVersion": WORKLOADS.api_version, "kind": WORKLOADS.kind}
    obj = copy_of(observed.stored or {**blank, "metadata": {"name": record.name, "namespace": record.namespace}})
    spec, settings = child(obj, "spec"), workload_settings(record)
    digest = "" if observed.hand_made else record.annotations.get(names.PODS_DIGEST, "")
    if job is None:
        _show_without_pods(obj, record)
        digest = _NO_PODS
    elif not observed.hand_made:
        _tie(obj["metadata"], job, record)
        pod_sets = spec.get("podSets")
        is_kueues_reservation = not observed.mirrored and _shows_counts_of(obj, record)
        if not is_kueues_reservation:
            is_current = observed.mirrored and observed.mirrored.pods == digest
            pod_sets = pod_sets if is_current else shown_pod_sets(job) or pod_sets
            obj["spec"] = spec = {**settings, "podSets": pod_sets}
        if job.is_elastic:
            _show_as_slice(obj, job, record)
    spec |= {name: settings[name] for name in ("active", "priority") if name in settings}
    base = {"active": record.active, "priority": record.priority}
    for name, value in edits.items():  # So it still counts as an edit until the engine has it.
        spec[name], base[name] = value, getattr(observed.mirrored or record, name)
    mirrored = Mirrored(bool(base["active"]), base["priority"], (record.created_at, record.seq), digest)
    child(obj, "metadata", "annotations")[names.MIRRORED] = msgspec.json.encode(mirrored).decode()
    return obj


def _show_without_pods(obj: Json, record: Workload) -> None:
    """The object that its old Pods own is collected with them. The next has no owners, and so stays."""
    child(obj, "metadata", "annotations")[IS_GROUP_WORKLOAD] = "true"
    if not obj["spec"].get("podSets"):
        obj["spec"] |= workload_manifest(record)["spec"]
        for template in (each["template"] for each in obj["spec"]["podSets"]):
            template["spec"] = with_named_containers(template["spec"])


def _show_as_slice(obj: Json, job: GenericJob, record: Workload) -> None:
    """As Kueue would find it. It releases as many pods as the spec says, so that never shows a waiting growth."""
    counts = record.admission.counts if record.admission else {each.name: each.count for each in record.pod_sets}
    for pod_set in obj["spec"]["podSets"] or ():
        pod_set["count"] = counts.get(pod_set["name"], pod_set["count"])
    templates = job.gated_templates(job.obj).values() if job.note else ()
    first_slice = next((dig(each, "metadata", "annotations", SLICE_NAME) for each in templates), None)
    obj["metadata"]["annotations"] |= {labels.ELASTIC_JOB: "true", SLICE_NAME: first_slice or record.name}


def _shows_counts_of(stored: Json, record: Workload) -> bool:
    """False if it shows no admission, or the job turned out to have other pods than Kueue counted."""
    shown = dig(stored, "status", "admission", "podSetAssignments", default=())
    counts = record.admission.counts if record.admission else {}
    return bool(shown) and counts == {each["name"]: each.get("count", counts.get(each["name"])) for each in shown}


def _tie(metadata: Json, job: GenericJob, record: Workload) -> None:
    ties = job.mirror_metadata()
    known = metadata.get("ownerReferences", [])
    uids = {each["uid"] for each in known}
    if not job.deleting:  # An orphaning deletion has taken the reference away on purpose.
        metadata["ownerReferences"] = known + [each for each in ties["ownerReferences"] if each["uid"] not in uids]
    if wanted_labels := record.labels | ties.get("labels", {}):
        metadata["labels"] = wanted_labels | metadata.get("labels", {})
    copied = {key: value for key, value in record.annotations.items() if key not in names.ADAPTER_ANNOTATIONS}
    annotations = metadata["annotations"] = copied | ties.get("annotations", {}) | metadata.get("annotations", {})
    for key in (labels.ADMISSION_GATED_BY, AFTER, AFTER_ANY):  # These follow the job's edits.
        annotations.pop(key, None)
        if value := job.metadata.annotations.get(key):
            annotations[key] = value


def shown_pod_sets(job: GenericJob) -> list[Json]:
    try:
        pod_sets = [copy_of(each) for each in job.as_admitted(job.pod_sets_shown() or [])]
        for pod_set, request in zip(pod_sets, requests_of(pod_sets), strict=True):
            pod_set |= {"topologyRequest": msgspec.json.decode(msgspec.json.encode(request))} if request else {}
    except InvalidError:  # It has just changed, and its record is about to be dropped.
        return []
    for template in (each["template"] for each in pod_sets):
        metadata = template.pop("metadata", None)
        kept = {k: v for k, v in dig(metadata, "labels", default={}).items() if k not in _UID_LABELS}
        parts = {"labels": kept, "annotations": dig(metadata, "annotations")}
        template["metadata"] = {part: entries for part, entries in parts.items() if entries}
        for container in (*template["spec"].get("containers", ()), *template["spec"].get("initContainers", ())):
            if "env" in container:  # A Job may repeat a name, but a CRD's list keyed by name may not.
                container["env"] = list({each["name"]: each for each in container["env"]}.values())
    return pod_sets


def wanted_status(
    observed: Observation, stored: Json, record: Workload, waiting: Waiting | None, pods_ready: bool
) -> Json:
    shown = stored.get("status", {})
    reports_itself = observed.hand_made and observed.job is observed.asked
    if reports_itself and record.state == "Evicting" and true_condition(stored, "Evicted") and "admission" not in shown:
        return dict(shown)  # Its controller has given the quota back, and the engine is about to follow.
    status = workload_status(record, waiting, pods_ready=pods_ready and not reports_itself)
    if reports_itself:
        status.pop("reclaimablePods", None)
        status |= {name: shown[name] for name in ("reclaimablePods",) if name in shown}
    own = observed.job.conditions() if observed.job and not record.outcome else []
    if not own and REPLACEMENTS_GATE in record.gates:
        own = [replacement_condition(is_short=True)]
    status["conditions"] = list({each["type"]: each for each in (*status["conditions"], *own)}.values())
    ours = _OUR_CONDITIONS | {each["type"] for each in status["conditions"]}
    ours |= set() if reports_itself else {"PodsReady", "Finished"}
    others = [each for each in shown.get("conditions", ()) if each["type"] not in ours]
    status["conditions"] = dated(status["conditions"], stored) + others
    entries = current_checks(stored, record)
    for index, check in enumerate(record.checks):
        entry = entries.get(check.name)
        if entry and (is_newer(entry, check) or (entry["state"], entry.get("message")) == (check.state, check.message)):
            status["admissionChecks"][index] = entry
    return status


def finished_status(stored: Json, ending: JobEnding) -> Json:
    final = condition("Finished", True, kueues_reason(ending.reason or ending.outcome), ending.message, now_ms())
    return _with_conditions(stored, final)


def unreserved_status(stored: Json) -> Json:
    message = "Its admission has ended"
    status = _with_conditions(
        stored,
        condition("QuotaReserved", False, "Pending", message, now_ms()),
        condition("Admitted", False, "NoReservation", message, now_ms()),
    )
    return {name: value for name, value in status.items() if name not in ("admission", "admissionChecks")}


def must_unreserve_first(stored: Json, wanted: Json, status: Json) -> bool:
    """The API server refuses some changes to a Workload that holds quota, and the mirror may have skipped a state."""
    admission = dig(stored, "status", "admission")
    if admission and asks_to_be_elastic(wanted):
        stored, wanted, status, admission = map(_without_counts, (stored, wanted, status, admission))
    changes_spec = any(stored["spec"].get(name) != wanted["spec"].get(name) for name in _FIXED_WHILE_RESERVED)
    return admission is not None and (changes_spec or not _goes_on(admission, status.get("admission", admission)))


def _without_counts(value: Any) -> Any:
    """An elastic job is resized within one admission."""
    if isinstance(value, dict):
        return {key: _without_counts(each) for key, each in value.items() if key not in ("count", "resourceUsage")}
    return [_without_counts(each) for each in value] if isinstance(value, list) else value


def _goes_on(before: Json, after: Json) -> bool:
    """Within one admission places change, and larger pods add to its usage, even in resources that it had none of."""

    def fixed_in(admission: Json) -> set[tuple[object, ...]]:
        pod_sets = admission.get("podSetAssignments", ())
        return {
            (admission.get("clusterQueue"), each.get("name"), each.get("count"), flavor)
            for each in pod_sets
            for flavor in (None, *each.get("flavors", {}).items())
        }

    return fixed_in(before) <= fixed_in(after)


def _with_conditions(stored: Json, *conditions: Json) -> Json:
    types = {each["type"] for each in conditions}
    others = [each for each in dig(stored, "status", "conditions", default=()) if each["type"] not in types]
    return {**stored.get("status", {}), "conditions": others + dated(list(conditions), stored)}


def dated(conditions: list[Json], obj: Json) -> list[Json]:
    """The conditions for `obj`, where each whose status has not changed keeps its time."""
    shown = {each["type"]: each for each in dig(obj, "status", "conditions", default=())}
    result = []
    for each in conditions:
        before = shown.get(each["type"], {})
        after = {**each, "observedGeneration": obj["metadata"]["generation"]}
        if before.get("status") == each["status"]:
            after["lastTransitionTime"] = before["lastTransitionTime"]
        result.append(after)
    return result
