"""What users and controllers write on a Workload object: `spec.active`, `spec.priority` and admission checks.

The object lags behind the engine, so a difference between the two is not yet an edit. It is one if we saw it being
made, or if the field is no longer what we last wrote.
"""

from collections.abc import Iterator
from typing import Any

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, mirrored_in
from tidegate.adapters.kubernetes.jobs.request import naming
from tidegate.adapters.kubernetes.kinds.base import time_ms
from tidegate.adapters.kubernetes.kinds.pods.group import PodGroup
from tidegate.adapters.kubernetes.kube.resources import Json, dig, key_of
from tidegate.engine.model.basics.errors import InvalidError, convert
from tidegate.engine.protocol.commands import Command, SetCheck, Update
from tidegate.engine.protocol.records import Admission, Check, PodSetUpdate, Workload
from tidegate.engine.rules.checks import check_pod_set_updates


def _editable(stored: Json) -> dict[str, Any]:
    return {"active": dig(stored, "spec", "active", default=True), "priority": dig(stored, "spec", "priority")}


def unheard_edits(observed: Observation) -> dict[str, Any]:
    """Fields that someone else has changed, to a value that the engine does not have."""
    if observed.stored is None or observed.record is None:
        return {}
    return {
        name: value
        for name, value in _editable(observed.stored).items()
        if value is not None
        and value != getattr(observed.record, name)
        and (observed.mirrored is None or value != getattr(observed.mirrored, name))
    }


def current_checks(stored: Json | None, record: Workload) -> dict[str, Json]:
    """The object's checks by name, unless they date from before an eviction or a growth, which reset them.

    Provisioning checks are left out: the adapter answers those itself, whatever is written there.
    """
    evictions = dig(stored, "status", "schedulingStats", "evictions", default=())
    same_evictions = sum(each["count"] for each in evictions) == sum(each.count for each in record.evictions)
    if not same_evictions or (dig(stored, "status", "admission") and not record.admission):
        return {}
    if record.revision and record.admission and _predates_a_growth(stored, record.admission):
        return {}
    ours = {check.name for check in record.checks if check.is_provisioning}
    shown = dig(stored, "status", "admissionChecks", default=())
    return {each["name"]: each for each in shown if each["name"] not in ours}


def _predates_a_growth(stored: Json | None, admission: Admission) -> bool:
    shown = dig(stored, "status", "admission", "podSetAssignments", default=())
    return any(each.get("count", 0) < admission.counts.get(each.get("name"), 0) for each in shown)


def is_newer(shown: Json, check: Check) -> bool:
    """Whether a controller has written this state of a check, and the engine does not have it yet."""
    if shown["state"] == check.state:
        return shown.get("message", "") not in ("", check.message)
    if check.state == "Pending" or shown["state"] in ("Retry", "Rejected"):
        return True
    return time_ms(shown["lastTransitionTime"]) > check.changed_at


class Edits:
    def __init__(self) -> None:
        self._witnessed: dict[str, dict[str, Any]] = {}
        self._deleted: dict[str, int | None] = {}  # The `seq` of the record that the deleted object showed.
        self._owners_of_deleted: dict[str, set[str]] = {}

    def note_change(self, old: Json | None, new: Json | None) -> None:
        """Catches an edit that is undone before we have mirrored it, and a deletion."""
        if old and new and mirrored_in(old) == mirrored_in(new):
            changed = {name: value for name, value in _editable(new).items() if value != _editable(old)[name]}
            if changed:
                self._witnessed.setdefault(key_of(new), {}).update(changed)
        elif old and not new:
            mirrored = mirrored_in(old)
            self._deleted[key_of(old)] = mirrored.place[1] if mirrored else None
            self._owners_of_deleted[key_of(old)] = {each["uid"] for each in old["metadata"].get("ownerReferences", ())}

    def was_deleted(self, observed: Observation) -> bool:
        """Whether someone deleted its Workload object, and it has not been queued afresh since."""
        if observed.key not in self._deleted:
            return False
        if observed.record and self._deleted[observed.key] is None:
            self._deleted[observed.key] = observed.record.seq
        is_requeued = observed.record and observed.record.seq != self._deleted[observed.key]
        if observed.hand_made or is_requeued or self._went_with_earlier_pods(observed):
            self.forget(observed.key)
        return observed.key in self._deleted

    def was_deleted_by_hand(self, key: str) -> bool:
        """The garbage collector takes no object that has no owners."""
        return self._owners_of_deleted.get(key) == set()

    def _went_with_earlier_pods(self, observed: Observation) -> bool:
        """The garbage collector takes a group's Workload object once the Pods that own it have gone."""
        job = observed.job
        return isinstance(job, PodGroup) and self._owners_of_deleted[observed.key].isdisjoint(
            pod.uid for pod in job.pods
        )

    def forget(self, key: str) -> None:
        self._owners_of_deleted.pop(key, None)
        self._witnessed.pop(key, None)
        self._deleted.pop(key, None)

    def commands(self, observed: Observation, record: Workload) -> Iterator[Command]:
        if changes := self._witnessed.pop(observed.key, {}) | unheard_edits(observed):
            yield Update(**naming(record), **changes)
        shown_checks = current_checks(observed.stored, record) if record.checks else {}
        for check in record.checks:
            if (shown := shown_checks.get(check.name)) and is_newer(shown, check):
                yield _answer(shown, record)


def _answer(shown: Json, record: Workload) -> SetCheck:
    """An answer that cannot be applied rejects the workload. Its controller believes that it is done."""
    subject = {**naming(record), "attempt": record.attempt if record.holds_quota else None, "check": shown["name"]}
    try:
        updates = tuple(convert(each, PodSetUpdate) for each in shown.get("podSetUpdates", ()))
        check_pod_set_updates(updates, record)
    except InvalidError as error:
        return SetCheck(**subject, state="Rejected", message=f"its answer is not valid: {error}")
    return SetCheck(
        **subject,
        state=shown["state"],
        message=shown.get("message", ""),
        requeue_after_seconds=shown.get("requeueAfterSeconds"),
        pod_set_updates=updates,
        revision=record.revision,
    )
