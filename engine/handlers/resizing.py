"""A running workload asks for more pods or larger ones, or gives some back. Only the scheduler grants growth."""

from collections.abc import Sequence

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import lifecycle
from tidegate.engine.handlers.real_usage import with_larger_pods
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.commands import Resize
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import PodSetAssignment, PodSizes, Workload, recast
from tidegate.engine.protocol.resizing import beyond, real_requests_of, shrunk, with_counts, with_real_requests
from tidegate.engine.protocol.submit_forms import check_real_requests, resized_shape
from tidegate.engine.scheduler.fit.growth import lacking_per_pod


def resize(decision: Decision, workload: Workload, report: Resize) -> None:
    if report.real_requests is not None:
        _enlarge(decision, workload, report, report.real_requests)
        return
    _check(workload, report)
    if report.revision not in (None, workload.revision):
        return
    if workload.state == "Pending":
        changed = recast(workload, facts.Updated)
        changed.pod_sets = with_counts(workload.pod_sets, report.pods)
        lifecycle.update(decision, workload, changed)
    elif workload.state == "Admitted":
        _resize_running(decision, workload, report)
    elif report.attempt is None:
        raise InvalidError("op", f"a workload cannot be resized while it is {workload.state}")


def _check(workload: Workload, report: Resize) -> None:
    if EXECUTORS[workload.executor].runs_tasks:
        raise InvalidError("op", "a command or function on workers cannot be resized")
    if workload.reclaimable or any(each.min_count for each in workload.pod_sets):
        raise InvalidError("op", "a workload that has a minCount, or has used reclaim, cannot be resized")
    known = {each.name for each in workload.pod_sets}
    if workload.admission:
        known &= workload.admission.counts.keys()
    for name in report.pods:
        if name not in known:
            raise InvalidError("pods", f"the workload has no pod set {shown(name)}")


def _resize_running(decision: Decision, workload: Workload, report: Resize) -> None:
    assert workload.admission is not None
    held, counts = workload.admission.counts, workload.wanted_counts | report.pods
    # A sender that names the revision waits for the next one, even if nothing changes.
    if counts == workload.wanted_counts and report.revision is None:
        return
    asked = facts.ResizeAsked(workload.attempt, counts, min(report.asked_at or decision.now, decision.now))
    grows = any(counts[name] > held[name] for name in held) or bool(workload.growth and workload.growth.real_requests)
    asked.keeps_claim = bool(workload.claim) and grows
    decision.emit(asked, workload.key)
    if any(counts[name] < held[name] for name in held):
        pod_sets = tuple(
            shrunk(each, counts[each.name], report.occupied.get(each.name, ()))
            if counts[each.name] < each.count
            else each
            for each in workload.admission.pod_sets
        )
        decision.emit(facts.Shrunk(workload.attempt, pod_sets, resized_shape(workload, pod_sets)), workload.key)


def _enlarge(decision: Decision, workload: Workload, report: Resize, asked: PodSizes) -> None:
    if report.pods:
        raise InvalidError("realRequests", "cannot be given with pods")
    known = real_requests_of(workload.pod_sets)
    for name, requests in asked.items():
        check_real_requests(known.get(name, {}) | requests, workload.executor, f"realRequests[{name}]")
    if workload.state != "Admitted" or (held := workload.admission) is None:
        if report.attempt is None:
            raise InvalidError("realRequests", "is only for a workload that is admitted")
        return
    if unknown := asked.keys() - (held.counts.keys() & {each.name for each in workload.pod_sets}):
        raise InvalidError("realRequests", f"the workload has no pod set {shown(min(unknown))}")
    state, sizes = decision.state, beyond(asked, known)
    larger = (each for each in with_real_requests(workload.pod_sets, sizes) if each.name in sizes)
    if sizes and not any(any(lacking_per_pod(state, workload.namespace, each, held).values()) for each in larger):
        decision.emit(with_larger_pods(state, workload, sizes), workload.key)  # It costs nothing.
        sizes = {}
    if sizes != (workload.growth.real_requests if workload.growth else {}):
        decision.emit(facts.ResizeAsked(workload.attempt, {}, decision.now, real_requests=sizes), workload.key)


def adopt_growth(decision: Decision, workload: Workload, running: Sequence[PodSetAssignment]) -> None:
    """For pods that run on a growth which the log has lost, as after a failover of Redis."""
    assert workload.admission is not None
    held = workload.admission.counts
    larger = {each.name: each for each in running if each.count > held.get(each.name, each.count)}
    if larger:
        pod_sets = tuple(larger.get(each.name, each) for each in workload.admission.pod_sets)
        shape = resized_shape(workload, pod_sets)
        decision.emit(facts.Grown(workload.attempt, pod_sets, shape, is_adopted=True), workload.key)
