"""Takes in work that is running already, and so cannot be refused."""

import contextlib

import msgspec

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import lifecycle, resizing
from tidegate.engine.handlers.intake.submissions import submit
from tidegate.engine.handlers.nodes import adopted_pod_sets
from tidegate.engine.handlers.real_usage import with_larger_pods, with_real_usage
from tidegate.engine.model.basics.errors import InvalidError, check_distinct, shown
from tidegate.engine.model.basics.names import check_resource_name, check_subdomain
from tidegate.engine.model.basics.quantity import CEILING, amount_of, check_quantity
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.commands import Adopt, InboxEntry
from tidegate.engine.protocol.records import Admission, PodSet, Workload, recast, workload_key
from tidegate.engine.protocol.resizing import beyond, real_requests_of
from tidegate.engine.protocol.submit_forms import check_submit, resized_shape
from tidegate.engine.state.state import State


def adopt(decision: Decision, command: Adopt, source: InboxEntry) -> None:
    admission, key = command.admission, workload_key(command.namespace, command.name)
    _check_admission(decision.state, admission)
    known = decision.state.workloads.get(key)
    asked = known.pod_sets if known and known.state == "Pending" else check_submit(command)
    if command.owner and not admission.attempt:
        if known and known.state == "Admitted" and known.uid == command.uid:
            _recharge(decision, known, command, asked)
            return
        admission = _as_it_runs(decision.state, command.namespace, asked, admission)
    pod_sets = adopted_pod_sets(decision.state, command.namespace, asked, admission)
    submit(decision, command, source)
    workload = decision.state.workloads.get(key)
    if workload is None or command.uid not in ("", workload.uid):
        return
    if workload.state == "Admitted" and admission.attempt == workload.attempt:
        resizing.adopt_growth(decision, workload, pod_sets)
        _adopt_larger_pods(decision, workload, asked)
    if workload.state != "Pending":
        return
    if 0 < admission.attempt <= workload.attempt:
        return  # a late copy: that attempt is over
    attempt = admission.attempt or workload.attempt + 1
    admitted_at = min(command.admitted_at or decision.now, decision.now)
    adopted = facts.Adopted(attempt, admission.cluster_queue, pod_sets, workload.uid, admitted_at=admitted_at)
    decision.emit(adopted, key)
    _adopt_larger_pods(decision, decision.state.workloads[key], asked)
    if not workload.active:
        lifecycle.evict(decision, workload, "Deactivated", "the workload is deactivated")
    decision.state.agenda.review[key] = None


def _adopt_larger_pods(decision: Decision, workload: Workload, running: tuple[PodSet, ...]) -> None:
    """Charges for `realRequests`, as an adopted admission may date from before the larger pods were seen."""
    held, known = workload.admission, real_requests_of(workload.pod_sets)
    assert held is not None
    if not (sizes := known | beyond(real_requests_of(running), known)):
        return
    grown = with_larger_pods(decision.state, workload, sizes)
    with contextlib.suppress(InvalidError):  # It is too large to count.
        _check_admission(decision.state, msgspec.structs.replace(held, pod_sets=grown.pod_sets))
        if (grown.pod_sets, sizes) != (held.pod_sets, known):
            decision.emit(grown, workload.key)


def _as_it_runs(state: State, namespace: str, pod_sets: tuple[PodSet, ...], admission: Admission) -> Admission:
    """Work that runs cannot be refused, so usage that is too large to count stays as it was given."""
    real = with_real_usage(state, namespace, pod_sets, admission)
    try:
        _check_admission(state, real)
    except InvalidError:
        return admission
    return real


def _recharge(decision: Decision, workload: Workload, command: Adopt, pod_sets: tuple[PodSet, ...]) -> None:
    """Corrects the number of pods within the attempt. Its queue, flavors and places stay."""
    held, counts = workload.admission, {each.name: each.count for each in command.admission.pod_sets}
    assert held is not None
    assigned = tuple(msgspec.structs.replace(each, count=counts.get(each.name, each.count)) for each in held.pod_sets)
    if assigned == held.pod_sets:
        return
    real = _as_it_runs(decision.state, workload.namespace, pod_sets, msgspec.structs.replace(held, pod_sets=assigned))
    shape = resized_shape(workload, real.pod_sets)
    decision.emit(facts.Grown(workload.attempt, real.pod_sets, shape, is_adopted=True), workload.key)
    changed = recast(workload, facts.Updated)
    changed.annotations = workload.annotations | command.annotations
    lifecycle.update(decision, workload, changed)


def _check_admission(state: State, admission: Admission) -> None:
    check_subdomain(admission.cluster_queue, "admission.clusterQueue")
    if not 0 <= admission.attempt < 2**31:
        raise InvalidError("admission.attempt", "must be a count")
    check_distinct((assigned.name for assigned in admission.pod_sets), "admission.podSets[{}].name")
    queue = state.queues.get(admission.cluster_queue)
    totals = {pair: cell.used for pair, cell in queue.held.items()} if queue else {}
    for index, assigned in enumerate(admission.pod_sets):
        field = f"admission.podSets[{index}]"
        if assigned.count < 0:
            raise InvalidError(f"{field}.count", "must not be negative")
        for resource, quantity in assigned.usage.items():
            check_resource_name(resource, f"{field}.usage")
            check_quantity(quantity, f"{field}.usage[{resource}]")
            check_subdomain(assigned.flavors.get(resource, ""), f"{field}.flavors[{resource}]")
            pair = assigned.flavors[resource], resource
            totals[pair] = totals.get(pair, 0) + amount_of(resource, quantity)
            if totals[pair] > CEILING:
                raise InvalidError(f"{field}.usage[{resource}]", f"{shown(quantity)} is more than can be counted")
