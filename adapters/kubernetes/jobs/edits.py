"""What users and controllers write on a Workload object: `spec.active`, `spec.priority` and admission checks.

The object lags behind the engine, so a difference between the two is not yet an edit. It is one if we saw it being
made, or if the field differs from the `tidegate/mirrored` annotation. It stays one until the engine has read it, as
an earlier edit may still be on its way.
"""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, mirrored_in
from tidegate.adapters.kubernetes.jobs.request import naming
from tidegate.adapters.kubernetes.kinds.pods.group import PodGroup
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import time_ms
from tidegate.adapters.kubernetes.kube.resources import Json, dig, key_of
from tidegate.engine.model.basics.errors import InvalidError, convert
from tidegate.engine.protocol.commands import Command, SetCheck, Update
from tidegate.engine.protocol.records import Admission, Check, PodSetUpdate, Workload
from tidegate.engine.rules.checks import check_pod_set_updates


def _editable(stored: Json) -> dict[str, Any]:
    return {"active": dig(stored, "spec", "active", default=True), "priority": dig(stored, "spec", "priority")}


def mark_edits(old: Json, new: Json) -> None:
    """For the webhook. An edit back to the value that we last wrote is an edit too, also for the next leader."""
    before, after = _editable(old), _editable(new)
    if (mirrored := mirrored_in(old)) and (
        replaced := {name: before[name] for name in after if after[name] != before[name]}
    ):
        new["metadata"]["annotations"][names.MIRRORED] = msgspec.json.encode(replace(mirrored, **replaced)).decode()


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
    def __init__(self, awaits: Callable[[str], bool]) -> None:
        """`awaits` tells whether the engine has yet to read a command about a workload."""
        self._awaits = awaits
        self._witnessed: dict[str, set[str]] = {}
        self._sent: dict[str, dict[str, Any]] = {}
        self._deleted: dict[str, int | None] = {}  # The `seq` of the record that the deleted object showed.
        self._owners_of_deleted: dict[str, set[str]] = {}

    def note_change(self, old: Json | None, new: Json | None) -> None:
        """Catches a deletion, and an edit that the webhook has not marked."""
        if old and new and mirrored_in(old) == mirrored_in(new):
            changed = {name for name, value in _editable(new).items() if value != _editable(old)[name]}
            if changed:
                self._witnessed.setdefault(key_of(new), set()).update(changed)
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
        self._sent.pop(key, None)
        self._deleted.pop(key, None)

    def _made(self, observed: Observation, record: Workload) -> dict[str, Any]:
        witnessed, base = self._witnessed.get(observed.key, ()), observed.mirrored or record
        shown = _editable(observed.stored) if observed.stored else {}
        edited = (name for name, value in shown.items() if name in witnessed or value != getattr(base, name))
        return {name: shown[name] for name in edited if shown[name] is not None}

    def heard(self, key: str) -> dict[str, Any]:
        """The last edits, if the engine has read them."""
        return self._sent[key] if key in self._sent and not self._awaits(key) else {}

    def are_on_their_way(self, key: str) -> bool:
        return key in self._sent and self._awaits(key)

    def still_open(self, observed: Observation, record: Workload, heard: dict[str, Any]) -> dict[str, Any]:
        """The edits that the mirror must leave alone. `heard` is from before the record was read."""
        made = self._made(observed, record)
        if not made == heard == self.heard(observed.key):
            return made
        self._witnessed.pop(observed.key, None)
        return {}

    def doubt(self) -> None:
        """Redis may have lost commands."""
        self._sent.clear()

    def commands(self, observed: Observation, record: Workload) -> Iterator[Command]:
        if not (made := self._made(observed, record)):
            self._sent.pop(observed.key, None)
        elif made != self.heard(observed.key):
            self._sent[observed.key] = made
            yield Update(**naming(record), **made)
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
