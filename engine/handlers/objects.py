"""Commands about queue objects."""

from msgspec.structs import replace

from tidegate.engine.fold.decision import Decision
from tidegate.engine.fold.references import MAX_COHORT_DEPTH, is_too_deep, parent_key
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.objects.manifests import (
    KINDS,
    Manifest,
    QueueObject,
    check_update,
    key_of,
    object_key,
    with_status_kept,
)
from tidegate.engine.model.objects.nodes import Topology
from tidegate.engine.model.objects.queues import AdmissionCheck, ClusterQueue, Cohort, LocalQueue, ResourceFlavor
from tidegate.engine.model.objects.workloads import Job, WorkloadManifest
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.commands import Delete, Stop
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.rules.checks import covering_checks
from tidegate.engine.state.queues import LocalQueueState
from tidegate.engine.state.state import State


def apply(decision: Decision, new: QueueObject | Job | WorkloadManifest, by: str = "") -> None:
    if isinstance(new, Job | WorkloadManifest):
        raise InvalidError("kind", f"a {new.kind} is submitted, not applied")
    old = decision.state.objects.get(key_of(new))
    new = with_status_kept(old, new)
    if old == new or (old and is_older(new, old)):
        return
    if old and not new.metadata.uid:
        refuse_if_from_cluster(old, "edit")
    if old and old.metadata.uid == new.metadata.uid:
        check_update(old, new)
    if isinstance(new, Cohort):
        _check_depth(decision.state, old, new)
    decision.emit(facts.Applied(new, by))
    decision.state.agenda.unchecked.update(dict.fromkeys(_with_other_checks(decision.state, old, new)))


def _check_depth(state: State, old: QueueObject | None, new: Cohort) -> None:
    parent = parent_key(new)
    if parent and parent != parent_key(old) and is_too_deep(state, key_of(new), parent):
        problem = f"under {new.spec.parent_name}, the tree would be more than {MAX_COHORT_DEPTH} Cohorts deep"
        raise InvalidError("spec.parentName", problem)


def _with_other_checks(state: State, old: QueueObject | None, new: QueueObject) -> list[LocalQueueState]:
    """The LocalQueues whose waiting workloads may need other admission checks from now on."""
    if isinstance(new, LocalQueue) and old is None:
        return [state.local_queues[new.metadata.namespace, new.metadata.name]]
    if isinstance(new, ClusterQueue) and _early_checks(old) != _early_checks(new):
        return list(state.queues[new.metadata.name].local_queues.values())
    return []


def _early_checks(queue: QueueObject | None) -> list[str] | None:
    return covering_checks(queue, None) if isinstance(queue, ClusterQueue) else None


def review_unchecked(state: State) -> None:
    """Puts up for review the waiting workloads that may need other admission checks."""
    local_queues, state.agenda.unchecked = state.agenda.unchecked, {}
    names = {(local.namespace, local.name) for local in local_queues if local.workload_count}
    if not names:
        return
    for local in local_queues:
        # A queue with no checks holds nobody back, so its backlog need not be read.
        if local.queue and _early_checks(local.queue.object):
            state.agenda.review.update((key, None) for line in local.lines.values() for key in line.members)
    for key in state.sidelined:
        workload = state.workloads[key]
        if (workload.namespace, workload.queue) in names:
            state.agenda.review[key] = None


def delete(decision: Decision, command: Delete, by: str = "") -> None:
    if command.kind not in KINDS:
        raise InvalidError("kind", f"{shown(command.kind)} is not one of {', '.join(KINDS)}")
    old = decision.state.objects.get(object_key(command.kind, command.namespace, command.name))
    if old is None or (command.uid and command.uid != old.metadata.uid):
        return
    if not command.uid:
        refuse_if_from_cluster(old, "delete")
    if not _in_use(decision.state, old):
        decision.emit(facts.Deleted(old.kind, old.metadata.namespace, old.metadata.name, by))
    elif not old.metadata.deletion_timestamp:
        metadata = replace(old.metadata, deletion_timestamp=timestamp(decision.now))
        decision.emit(facts.Applied(replace(old, metadata=metadata), by))


def stop(decision: Decision, command: Stop, by: str) -> None:
    old = decision.state.objects.get(object_key(command.kind, command.namespace, command.name))
    if not isinstance(old, ClusterQueue | LocalQueue):
        raise InvalidError("name", f"{command.kind} {shown(command.name)} does not exist")
    refuse_if_from_cluster(old, "patch", f""" --type merge -p '{{"spec":{{"stopPolicy":"{command.policy}"}}}}'""")
    apply(decision, replace(old, spec=replace(old.spec, stop_policy=command.policy)), by)


def finish_deletions(decision: Decision) -> None:
    """Deletes what was waiting to fall out of use. Queues go first and Topologies last, as each frees the next."""
    state = decision.state
    for key in sorted(
        state.terminating, key=lambda key: (key.startswith("Topology/"), not key.startswith("ClusterQueue/"))
    ):
        found = state.objects[key]
        if not decision.full and not _in_use(state, found):
            decision.emit(facts.Deleted(found.kind, "", found.metadata.name))


def refuse_if_from_cluster(stored: Manifest, verb: str, arguments: str = "") -> None:
    metadata = stored.metadata
    if metadata.uid:
        where = f" -n {metadata.namespace}" if metadata.namespace else ""
        command = f"kubectl {verb} {stored.kind.lower()} {metadata.name}{where}{arguments}"
        raise InvalidError("metadata.name", f"{stored.kind} {metadata.name} belongs to a cluster; use: {command}")


def is_older(new: Manifest, old: Manifest) -> bool:
    ours, theirs = new.metadata, old.metadata
    if not ours.uid or not theirs.uid:
        return False
    if ours.uid == theirs.uid:
        return ours.generation < theirs.generation
    return bool(ours.creation_timestamp) and (ours.creation_timestamp or "") < (theirs.creation_timestamp or "")


def _in_use(state: State, stored: QueueObject) -> bool:
    if isinstance(stored, ClusterQueue):
        return bool(state.queues[stored.metadata.name].holders)
    return isinstance(stored, ResourceFlavor | AdmissionCheck | Topology) and key_of(stored) in state.referrers
