"""What the switch writes on jobs and Workloads, so that the other controller takes them as they are."""

import contextlib
from collections import Counter
from functools import partial

import msgspec

from tidegate.adapters.kubernetes.attachment import DISPLACED
from tidegate.adapters.kubernetes.jobs.observing.observation import mirrored_in, noted_place
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.described.job import ADDED_CONTAINER
from tidegate.adapters.kubernetes.kinds.pods.group import replacement_condition
from tidegate.adapters.kubernetes.kinds.pods.pod import IS_GROUP_WORKLOAD, annotation, without_gates
from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS, enabled_integrations
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.api import FIELD_MANAGER, ApiError
from tidegate.adapters.kubernetes.kube.objects import time_ms, true_condition
from tidegate.adapters.kubernetes.kube.resources import PODS, SECRETS, WORKLOADS, Json, Resource, dig, key_of
from tidegate.adapters.kubernetes.kube.signer import SIGNING_KEY_SECRET
from tidegate.adapters.kubernetes.mirror.content import shown_pod_sets
from tidegate.adapters.kubernetes.switch.administrator import Administrator, for_all
from tidegate.adapters.kubernetes.switch.survey import Survey, Surveyed
from tidegate.engine.model.basics import labels
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.protocol.kueue_view import condition

# A cancelled job keeps its mark, so that it does not queue again if Tidegate returns.
_NOTES = [each for each in names.ADAPTER_ANNOTATIONS if each.startswith(names.PREFIX) and each != names.ENDED]

_LATE_MS = 2000  # More than the mirror usually lags.

# Kueue clears a field of the status by leaving it out of a server-side apply, which works only for its sole manager.
_ADMISSION_MANAGER, _RECLAIMING_MANAGER = "kueue-admission", "kueue-reclaimable-pods"
_RECLAIMABLE = "f:reclaimablePods"


async def mark_log_as_out_of_date(admin: Administrator, namespace: str) -> None:
    if secret := await admin.api.get(SECRETS, namespace, SIGNING_KEY_SECRET):
        await admin.api.patch(SECRETS, secret, {"metadata": {"annotations": {DISPLACED: "true"}}})


async def note_kueues_order(admin: Administrator, config: Configuration) -> None:
    """Wherever the adapter would go wrong by a Workload's creation time and last change.

    Kueue orders the Workloads of one second by their UIDs, and some that were evicted by the time of that.
    """
    workloads = [each for each in await admin.all_of(WORKLOADS) if not true_condition(each, "Finished")]
    per_second = Counter(_queued_at(each, config) for each in workloads)
    unclear = (each for each in workloads if per_second[_queued_at(each, config)] > 1 or requeued_at(each, config))
    await for_all(admin.edit(each, partial(_with_kueues_place, config)) for each in unclear)


def requeued_at(workload: Json | None, config: Configuration) -> int:
    """When it was evicted, if that sent it to the back of its line, and else 0."""
    evicted = true_condition(workload, "Evicted") or {}
    by_eviction = config.wait_for_pods_ready.requeuing_strategy.timestamp == "Eviction"
    reasons = ("AdmissionCheck", "PodsReadyTimeout") if by_eviction else ("AdmissionCheck",)
    return time_ms(evicted["lastTransitionTime"]) if evicted.get("reason") in reasons else 0


def _queued_at(workload: Json, config: Configuration) -> int:
    return requeued_at(workload, config) or time_ms(workload["metadata"]["creationTimestamp"])


def _with_kueues_place(config: Configuration, workload: Json) -> Json | None:
    noted = noted_place(workload)
    if mirrored_in(workload) or (noted and noted[0] >= requeued_at(workload, config)):
        return None
    place = _queued_at(workload, config), 2**52 + int(workload["metadata"]["uid"].replace("-", "")[:13], 16)
    return {"metadata": {"annotations": {names.PLACE: msgspec.json.encode(place).decode()}}}


def kueues_order(surveyed: Surveyed, workload: Json, config: Configuration) -> tuple[int, str]:
    """What Kueue will sort a waiting job by, after the way back."""
    is_redated = _is_misdated(workload, surveyed.job, config)
    queued_at = surveyed.observed.place[0] if is_redated else _queued_at(workload, config)
    return queued_at // 1000, workload["metadata"]["uid"]


def _is_misdated(workload: Json, job: GenericJob | None, config: Configuration) -> bool:
    """Whether Kueue would put it in the wrong place by its Workload's creation time, and that can be helped.

    An elastic job's Workload is too new, as it replaced Kueue's, and so is an evicted group's, as the first went with
    its Pods. That of a job which Kueue had requeued is too old.
    """
    mirrored = mirrored_in(workload)
    if mirrored is None or dig(workload, "status", "admission") or true_condition(workload, "Finished"):
        return False
    if annotation(workload, IS_GROUP_WORKLOAD) == "true":
        may_redate = bool(dig(workload, "status", "schedulingStats", "evictions")) and not requeued_at(workload, config)
    else:
        is_waiting = isinstance(job, SuspendableJob) and not (job.running or job.adoptable)
        may_redate = is_waiting and not true_condition(workload, "Evicted")
    lag_ms = time_ms(workload["metadata"]["creationTimestamp"]) - mirrored.place[0]
    return may_redate and not -1000 < lag_ms <= _LATE_MS


def _redated(job: GenericJob | None, config: Configuration, workload: Json) -> Json | None:
    """A creation time cannot be set. The one other time that Kueue queues by is that of an eviction by a check."""
    if not ((mirrored := mirrored_in(workload)) and _is_misdated(workload, job, config)):
        return None
    message = "Not evicted by a check: this time keeps the place in the queue that it had under Tidegate"
    evicted = condition("Evicted", True, "AdmissionCheck", message, mirrored.place[0])
    others = [each for each in dig(workload, "status", "conditions", default=()) if each["type"] != "Evicted"]
    return {"status": {"conditions": [*others, evicted]}}


def _out_of_line(workload: Json) -> Json | None:
    """The adapter may have stopped between making a podless group's Workload and writing its status."""
    is_of_a_group = mirrored_in(workload) and annotation(workload, IS_GROUP_WORKLOAD) == "true"
    if not is_of_a_group or "ownerReferences" in workload["metadata"] or dig(workload, "status", "conditions"):
        return None
    return {"status": {"conditions": [replacement_condition(is_short=True)]}}


async def hand_to_kueue(admin: Administrator, survey: Survey) -> None:
    """Workloads come first: until its Workload has been handed over, a job's note is the only proof of its start."""
    jobs = {each.observed.key: each.job for each in survey.jobs if not each.observed.hand_made}
    workloads, config = await admin.all_of(WORKLOADS), survey.cluster.config
    await for_all(admin.edit(each, _out_of_line, "status") for each in workloads)
    await for_all(admin.edit(each, partial(_redated, jobs.get(key_of(each)), config), "status") for each in workloads)
    await for_all(admin.edit(each, partial(_as_kueues, jobs.get(key_of(each)))) for each in workloads)
    await for_all(admin.edit(each, partial(without_finalizer, names.OUTCOME_FINALIZER)) for each in workloads)
    await remove_notes(admin, config)


async def start_side_jobs(admin: Administrator, survey: Survey) -> str:
    """Under Kueue they start as soon as they are made. Returns no obstacle, so that it can be waited for."""
    await for_all(admin.edit(each, lambda _: {"spec": {"suspend": False}}) for each in survey.held_side_jobs)
    return ""


async def remove_notes(admin: Administrator, config: Configuration, *more: Resource) -> None:
    enabled = [*more, *(each.resource for each in enabled_integrations(config))]
    for resource in enabled:
        await _remove_notes_of(admin, resource)
    for resource in {each.resource for each in INTEGRATIONS.values()} - {PODS, *enabled}:
        with contextlib.suppress(ApiError):  # It may have been on before, or be left from an operator that has gone.
            await _remove_notes_of(admin, resource)
    await for_all(admin.edit(each, _without_seat) for each in await admin.all_of(PODS, selector=names.SEAT))


async def _remove_notes_of(admin: Administrator, resource: Resource) -> None:
    await for_all(admin.edit(each, _without_notes) for each in await admin.all_of(resource, metadata_only=True))


def _without_seat(pod: Json) -> Json:
    """Nobody else would ever remove the gate."""
    gates = without_gates(pod["spec"], (names.SEAT,)).get("schedulingGates")
    return {"metadata": {"labels": {names.SEAT: None}}, "spec": {"schedulingGates": gates}}


def _without_notes(obj: Json) -> Json | None:
    metadata: Json = dig(without_finalizer(names.OUTCOME_FINALIZER, obj), "metadata", default={})
    if notes := {key: None for key in _NOTES if key in obj["metadata"].get("annotations", {})}:
        metadata["annotations"] = notes
    return {"metadata": metadata} if metadata else None


def without_finalizer(finalizer: str, obj: Json) -> Json | None:
    finalizers = obj["metadata"].get("finalizers", [])
    others = [each for each in finalizers if each != finalizer]
    return {"metadata": {"finalizers": others}} if others != finalizers else None


def _as_kueues(job: GenericJob | None, workload: Json) -> Json | None:
    if (mirrored := mirrored_in(workload)) is None:
        return None
    place = msgspec.json.encode(mirrored.place).decode()
    metadata: Json = {"annotations": {names.MIRRORED: None, names.PLACE: place}}
    if true_condition(workload, "Finished"):
        return {"metadata": metadata}
    metadata["managedFields"] = _managed_by_kueue(workload["metadata"].get("managedFields", []))
    if job is None:
        return {"metadata": metadata}
    if "deletionTimestamp" not in workload["metadata"]:
        metadata["finalizers"] = sorted({*workload["metadata"].get("finalizers", ()), labels.RESOURCE_IN_USE})
    templates = (dig(each, "template", "spec") for each in workload["spec"]["podSets"])
    if any(each["name"] == ADDED_CONTAINER for spec in templates for each in spec["containers"]):  # As 0.1 wrote it.
        return {"metadata": metadata, "spec": {"podSets": shown_pod_sets(job) or workload["spec"]["podSets"]}}
    return {"metadata": metadata}


def _managed_by_kueue(managers: list[Json]) -> list[Json]:
    """Gives Kueue the fields of the status that the adapter wrote. Otherwise no eviction would ever free its quota."""
    of_status = {FIELD_MANAGER, _ADMISSION_MANAGER, _RECLAIMING_MANAGER}
    merged = [each for each in managers if each.get("subresource") == "status" and each["manager"] in of_status]
    fields: Json = {}
    for each in merged:
        _add_fields(fields, dig(each, "fieldsV1", "f:status", default={}))
    reclaimable = {_RECLAIMABLE: fields.pop(_RECLAIMABLE)} if _RECLAIMABLE in fields else {}
    fields.pop(".", None)
    return [each for each in managers if each not in merged] + [
        merged[0] | {"manager": manager, "operation": "Apply", "fieldsV1": {"f:status": own}}
        for manager, own in ((_ADMISSION_MANAGER, fields), (_RECLAIMING_MANAGER, reclaimable))
        if own
    ]


def _add_fields(fields: Json, more: Json) -> None:
    for name, below in more.items():
        _add_fields(fields.setdefault(name, {}), below)
