"""Commands about queue objects."""

from msgspec.structs import replace

from tidegate.engine import events as facts
from tidegate.engine.commands import Attach, Delete, Stop
from tidegate.engine.decision import Decision
from tidegate.engine.model.errors import InvalidError, shown
from tidegate.engine.model.manifests import KINDS, Manifest, QueueObject, check_update, key_of, object_key
from tidegate.engine.model.queues import AdmissionCheck, ClusterQueue, LocalQueue, ResourceFlavor
from tidegate.engine.model.workloads import Job, WorkloadManifest
from tidegate.engine.state.objects import users_of
from tidegate.engine.state.state import State
from tidegate.engine.waiting import timestamp


def apply(decision: Decision, new: Manifest) -> None:
    if isinstance(new, Job | WorkloadManifest):
        raise InvalidError("kind", f"a {new.kind} is submitted, not applied")
    old = decision.state.objects.get(key_of(new))
    if old == new or (old and _is_older(new, old)):
        return
    if old and not new.metadata.uid:
        refuse_if_from_cluster(old, "edit")
    if old and old.metadata.uid == new.metadata.uid:
        check_update(old, new)
    decision.emit(facts.Applied(new))


def delete(decision: Decision, command: Delete) -> None:
    if command.kind not in KINDS:
        raise InvalidError("kind", f"{shown(command.kind)} is not one of {', '.join(KINDS)}")
    old = decision.state.objects.get(object_key(command.kind, command.namespace, command.name))
    if old is None or (command.uid and command.uid != old.metadata.uid):
        return
    if not command.uid:
        refuse_if_from_cluster(old, "delete")
    if not _in_use(decision.state, old):
        decision.emit(facts.Deleted(old.kind, old.metadata.namespace, old.metadata.name))
    elif not old.metadata.deletion_timestamp:
        metadata = replace(old.metadata, deletion_timestamp=timestamp(decision.now))
        decision.emit(facts.Applied(replace(old, metadata=metadata)))


def stop(decision: Decision, command: Stop) -> None:
    old = decision.state.objects.get(object_key(command.kind, command.namespace, command.name))
    if not isinstance(old, ClusterQueue | LocalQueue):
        raise InvalidError("name", f"{command.kind} {shown(command.name)} does not exist")
    refuse_if_from_cluster(old, "patch", f""" --type merge -p '{{"spec":{{"stopPolicy":"{command.policy}"}}}}'""")
    apply(decision, replace(old, spec=replace(old.spec, stop_policy=command.policy)))


def attach(decision: Decision, command: Attach) -> None:
    if decision.state.base.clusters.get(command.cluster) != command.synced:
        decision.emit(facts.ClusterAttached(command.cluster, command.synced))


def finish_deletions(decision: Decision) -> None:
    """Deletes what was waiting to fall out of use. Queues go first, since that frees their flavors and checks."""
    state = decision.state
    for key in sorted(state.terminating, key=lambda key: not key.startswith("ClusterQueue/")):
        found = state.objects[key]
        if not _in_use(state, found):
            decision.emit(facts.Deleted(found.kind, "", found.metadata.name))


def refuse_if_from_cluster(stored: QueueObject, verb: str, arguments: str = "") -> None:
    metadata = stored.metadata
    if metadata.uid:
        where = f" -n {metadata.namespace}" if metadata.namespace else ""
        command = f"kubectl {verb} {stored.kind.lower()} {metadata.name}{where}{arguments}"
        raise InvalidError("metadata.name", f"{stored.kind} {metadata.name} belongs to a cluster; use: {command}")


def _is_older(new: QueueObject, old: QueueObject) -> bool:
    ours, theirs = new.metadata, old.metadata
    if not ours.uid or not theirs.uid:
        return False
    if ours.uid == theirs.uid:
        return ours.generation < theirs.generation
    return bool(ours.creation_timestamp) and (ours.creation_timestamp or "") < (theirs.creation_timestamp or "")


def _in_use(state: State, stored: QueueObject) -> bool:
    if isinstance(stored, ClusterQueue):
        return bool(state.queues[stored.metadata.name].holders)
    return isinstance(stored, ResourceFlavor | AdmissionCheck) and bool(users_of(state, stored))
