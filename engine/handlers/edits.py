"""Commands that change a workload, cancel it or take it away."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import lifecycle
from tidegate.engine.handlers.intake.namespace_limit import make_room, namespace_limit
from tidegate.engine.handlers.intake.submissions import in_pool, pod_priority_class
from tidegate.engine.handlers.parent_edits import update_with_parents
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.names import check_annotations, check_labels, check_subdomain
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.commands import WHOLE_JOB, Delete, InboxEntry, Update
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import PodSet, Workload, recast
from tidegate.engine.protocol.submit_forms import check_our_annotations, dependencies, pod_sets_of, shape_of
from tidegate.engine.rules.priority import set_priority
from tidegate.engine.state.footprints import record_bytes
from tidegate.engine.state.state import State

_TIE_BYTES = 200


def update(decision: Decision, workload: Workload, command: Update, by: str = "") -> None:
    changed = recast(workload, facts.Updated)
    if command.queue:
        check_subdomain(command.queue, "queue")
    check_labels(command.labels or {}, "labels")
    check_annotations(command.annotations or {}, "annotations")
    if workload.owner:
        dependencies(command.annotations or {})  # A refusal must come before the first event.
    else:
        edited = dict((command.annotations or {}).items() - workload.annotations.items())
        check_our_annotations(dict(sorted(edited.items())), {}, workload.executor)
    for field in ("queue", "gates", "labels", "annotations"):
        if (value := getattr(command, field)) is not None:
            setattr(changed, field, value)
    if command.pod_sets:
        changed.pod_sets = pod_sets_of(command.pod_sets, workload.executor)
        if EXECUTORS[workload.executor].runs_tasks:
            changed.pod_sets = in_pool(changed.pod_sets, workload.pod_sets[0].node_pool)
    if command.max_execution_seconds is not None:
        changed.max_execution_seconds = command.max_execution_seconds or None
    if workload.holds_quota:
        for field, name in (("queue", "queue"), ("pod_sets", "podSets"), ("gates", "gates")):
            if getattr(changed, field) != getattr(workload, field):
                raise InvalidError(name, "cannot change while the workload holds quota")
    _update_priority(decision.state, workload, changed, command)
    # Stopping a workload, and tying an admitted one to its Job, must always be possible.
    is_needed = command.active is False or (workload.holds_quota and command.annotations is not None)
    if (limit := namespace_limit(decision.state)) and changed != recast(workload, facts.Updated):  # noqa: SIM102
        if not is_needed or record_bytes(changed) - record_bytes(workload) > _TIE_BYTES:
            make_room(decision, limit, changed, workload)

    if workload.reclaimable and _counts(changed.pod_sets) != _counts(workload.pod_sets):
        # Reclaimed pods were counted against the old sizes. Kept, they could leave running pods without quota.
        decision.emit(facts.Reclaimed({}, shape_of(workload)), workload.key)
    if changed.queue != workload.queue:
        decision.state.agenda.review[workload.key] = None  # for the new queue's admission checks
    update_with_parents(decision, workload, changed)
    if workload.outcome:  # A new parent has failed it.
        return
    if command.active is False and workload.active:
        lifecycle.deactivate(decision, workload, "the workload is deactivated", by=by)
    elif command.active and not workload.active:
        decision.emit(facts.Activated(by), workload.key)


def _counts(pod_sets: tuple[PodSet, ...]) -> dict[str, int]:
    return {pod_set.name: pod_set.count for pod_set in pod_sets}


def _update_priority(state: State, workload: Workload, changed: facts.Updated, command: Update) -> None:
    if command.priority_class is not None:
        set_priority(state, changed, command.priority, command.priority_class, pod_priority_class(changed.pod_sets))
    elif command.priority is not None:
        name, by_pods = workload.priority_class, workload.priority_kind == "PriorityClass"
        set_priority(state, changed, command.priority, "" if by_pods else name, name if by_pods else "")
    if changed.priority is None and workload.holds_quota:
        # Running work keeps its rank until the class that it now names exists.
        changed.priority = workload.priority


def cancel(decision: Decision, workload: Workload, by: str = "") -> None:
    """An adapter has to stop the work first. Work that its submitter runs is trusted to stop at once."""
    if EXECUTORS[workload.executor].run_by_submitter or not workload.admitted_at:
        lifecycle.finish(decision, workload, "Cancelled", by=by)
    elif not (workload.eviction and workload.eviction.reason == "Cancelled"):
        lifecycle.evict(decision, workload, "Cancelled", "the workload is cancelled", by=by)


def remove(decision: Decision, workload: Workload, command: Delete, source: InboxEntry) -> None:
    """Forgets a workload, unless it may still run: only its adapter, naming it by uid, can say that it does not.

    A job in a cluster is submitted again if only its record was deleted, so its dependents wait on.
    """
    lifecycle.keep_outcomes(decision, workload.key, workload.alias)
    if workload.state != "Finished" and not (command.uid and source.inbox == "control"):
        cancel(decision, workload, source.sender(command.user))
    if not workload.holds_quota or (command.uid and source.inbox == "control"):
        if command.kind == WHOLE_JOB or not workload.owner:
            lifecycle.keep_deletion(decision, workload)
        decision.emit(facts.Removed(workload.uid, source.sender(command.user)), workload.key)


def remove_unrecorded(decision: Decision, name: str) -> None:
    """A job has been deleted while it had no record, as between two submissions."""
    if name in decision.state.dependents and not decision.state.find(name):
        decision.emit(facts.ParentBound(name))
