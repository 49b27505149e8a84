"""Reports from those who run the work. One that is repeated, or about an attempt that is over, changes nothing."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import lifecycle
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.commands import (
    Finish,
    InboxEntry,
    Postpone,
    Ready,
    Reclaim,
    Release,
    Renew,
    Report,
    Requeue,
    SetCheck,
    Start,
    Ungate,
)
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Check, Used, Workload
from tidegate.engine.protocol.submit_forms import shape_of
from tidegate.engine.protocol.workers.machines import MACHINE_LOST, MAX_MACHINE_LOSSES
from tidegate.engine.rules.checks import check_pod_set_updates
from tidegate.engine.rules.timers import postponement_ms

_MIN_TURN_MS = 1000  # If the cluster's clock is ahead of ours, each event would bring the same report again at once.


def is_current(workload: Workload, report: Report) -> bool:
    if report.attempt is None:
        return True
    return report.attempt == workload.attempt and (workload.holds_quota or not workload.attempt)


def check_reporter(workload: Workload, report: object, source: InboxEntry) -> None:
    """Only its worker knows that a command has stopped. On anyone else's word, its quota would be free as it runs."""
    is_on_a_worker = workload.holds_quota and workload.started_at
    is_from_worker = source.inbox == "control" or (source.login and source.login.role == "machine")
    if not is_from_worker and is_on_a_worker and isinstance(report, Finish | Release | Requeue | Reclaim):
        raise InvalidError("op", f"a worker is running {workload.name}, and reports its end; use cancel")


def finish(decision: Decision, workload: Workload, report: Finish) -> None:
    if workload.eviction and workload.eviction.reason == "Cancelled":
        lifecycle.finish(decision, workload, "Cancelled", exit_code=report.exit_code, used=report.used)
    elif report.outcome == "Failed" and _may_retry(workload):
        used = report.used or lifecycle.unreported_use(decision, workload)
        decision.emit(facts.Retried(workload.attempt, report.message, report.exit_code, used), workload.key)
    else:
        lifecycle.finish(
            decision, workload, report.outcome, report.reason, report.message, report.exit_code, used=report.used
        )


def _may_retry(workload: Workload) -> bool:
    """A Job has its own `backoffLimit`, and cannot run again once it has failed."""
    return (
        bool(workload.admitted_at)
        and workload.failures < workload.retries
        and not EXECUTORS[workload.executor].runs_pods
    )


def release(decision: Decision, workload: Workload, report: Release) -> None:
    if workload.state == "Evicting":
        _release(decision, workload, report.used)


def requeue(decision: Decision, workload: Workload, report: Requeue) -> None:
    if workload.state == "Admitted" and report.reason == MACHINE_LOST:
        lifecycle.evict(decision, workload, "NodeFailures", report.message, MACHINE_LOST)
    elif workload.state == "Admitted":
        lifecycle.evict(decision, workload, report.reason, report.message)
    if workload.state == "Evicting":
        _release(decision, workload, report.used)


def _release(decision: Decision, workload: Workload, used: Used | None) -> None:
    """Work that brings down every machine it runs on must not go round them for ever."""
    losses = sum(each.count for each in workload.evictions if each.cause == MACHINE_LOST)
    if losses > MAX_MACHINE_LOSSES and workload.eviction and workload.eviction.cause == MACHINE_LOST:
        message = f"it has lost its machine {losses} times; the last time, {workload.eviction.message}"
        lifecycle.finish(decision, workload, "Failed", MACHINE_LOST, message, used=used)
    else:
        lifecycle.release(decision, workload, used)


def start(decision: Decision, workload: Workload, report: Start) -> None:
    if workload.admitted_at and EXECUTORS[workload.executor].runs_tasks:
        if not workload.started_at:
            decision.emit(facts.Started(report.since_ms), workload.key)
        if report.paused_ms > workload.paused_ms:
            decision.emit(facts.Resumed(report.paused_ms), workload.key)


def postpone(decision: Decision, workload: Workload, report: Postpone) -> None:
    if workload.state in ("Reserved", "Admitted"):
        until = decision.now + postponement_ms(workload)
        lifecycle.evict(decision, workload, "StartRefused", report.message, until=until)


def renew(decision: Decision, workload: Workload, report: Renew) -> None:
    if workload.lease_seconds and workload.admitted_at:
        decision.emit(facts.Renewed(), workload.key)


def ready(decision: Decision, workload: Workload, report: Ready) -> None:
    if workload.state != "Admitted":
        return
    if report.ready != (workload.pods_ready in ("Started", "Recovered")):
        decision.emit(facts.ReadinessChanged(report.ready), workload.key)
    elif not report.ready and min(report.asked_at or 0, decision.now - _MIN_TURN_MS) > workload.awaits_pods_since:
        decision.emit(facts.ReadinessChanged(False, is_next_turn=True), workload.key)


def ungate(decision: Decision, workload: Workload, report: Ungate) -> None:
    if workload.state == "Admitted" and report.pods > workload.ungated_pods:
        decision.emit(facts.Ungated(report.pods, report.is_group), workload.key)


def reclaim(decision: Decision, workload: Workload, report: Reclaim) -> None:
    if workload.growth and workload.growth.counts:
        raise InvalidError("op", "the workload is waiting to grow; give pods back with resize")
    counts = {pod_set.name: pod_set.count for pod_set in workload.pod_sets}
    # While quota is held, what was given back cannot be taken again.
    pods = dict(workload.reclaimable or {}) if workload.holds_quota else {}
    for name, count in report.pods.items():
        if name not in counts:
            raise InvalidError("pods", f"the workload has no pod set {shown(name)}")
        if count > counts[name]:
            raise InvalidError(f"pods[{name}]", f"must not exceed the pod set's count of {counts[name]}")
        if count > pods.get(name, 0):
            pods[name] = count
    if pods != (workload.reclaimable or {}):
        decision.emit(facts.Reclaimed(pods, shape_of(workload, pods or None), bool(workload.claim)), workload.key)


def set_check(decision: Decision, workload: Workload, report: SetCheck) -> None:
    if workload.state == "Evicting" or (workload.state == "Pending" and workload.attempt):
        return  # the eviction has voided it
    if report.state == "Ready" and report.revision not in (None, workload.revision):
        return
    old = next((check for check in workload.checks if check.name == report.check), None)
    if old is None:
        raise InvalidError("check", f"the workload has no admission check {shown(report.check)}")
    check_pod_set_updates(report.pod_set_updates, workload)
    if old.state == report.state == "Ready" and old.pod_set_updates != report.pod_set_updates:
        raise InvalidError("podSetUpdates", "cannot change while the check is Ready")
    new = Check(
        old.name,
        report.state,
        old.changed_at if old.state == report.state else decision.now,
        report.message,
        report.requeue_after_seconds,
        old.retry_count if report.retry_count is None else report.retry_count,
        report.pod_set_updates,
        old.is_provisioning,
    )
    if new != old:
        checks = tuple(new if check is old else check for check in workload.checks)
        decision.emit(facts.ChecksChanged(checks), workload.key)
        lifecycle.review(decision, workload.key)
