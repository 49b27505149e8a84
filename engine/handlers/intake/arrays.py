"""Arrays: taking members in, giving up on those that never come, and forgetting arrays that nothing refers to.

Members are submitted one by one, so an array is subject to the same limits and batches as any other work.
"""

from itertools import pairwise

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import lifecycle
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.names import check_labels, check_subdomain
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.arrays import ARRAY_INDEX_ANNOTATION, ARRAY_LABEL, Array, member_name
from tidegate.engine.protocol.commands import ArrayMember, CloseArray
from tidegate.engine.protocol.records import Membership, Workload, recast, workload_key
from tidegate.engine.state.arrays import array_parent_key
from tidegate.engine.state.state import State

ABANDONED_AFTER_MS = 300_000
"""An array that has had no new member for this long is closed, as its submitter must have died."""

_LEAST_RENEWED_RETENTION_MS = 3_600_000
"""Each renewal is an event, so a shorter retention is taken as it is."""


def check_member(state: State, spec: facts.Submitted, member: ArrayMember) -> None:
    check_subdomain(member.name, "array.name")
    check_labels({ARRAY_LABEL: member.name}, "array.name")
    if spec.name != member_name(member.name, member.index):
        raise InvalidError("name", f"must be {member_name(member.name, member.index)}: the array's name and the index")
    if any(parent.name == member.name for parent in spec.after):
        raise InvalidError("array.name", "an array cannot wait for itself")
    key, array = workload_key(spec.namespace, member.name), state.base.arrays.get(member.uid)
    if array is None:
        if array_parent_key(member.uid) in state.base.bindings:
            raise InvalidError("array.uid", "is that of an earlier array, which waiting work still names")
        for kind, holder in (("workload", state.find(key)), ("array", state.arrays.named.get(key))):
            if holder and not holder.outcome:
                raise InvalidError("array.name", f"{kind} {key} exists and has not finished")
        if spec.after and not state.find(key):
            _check_no_cycle(state, spec, key)
        return
    if (array.key, array.size, array.max_running, array.inbox) != (key, member.size, member.max_running, spec.inbox):
        raise InvalidError("array.uid", "belongs to an array of another name, size, limit or inbox")
    if not array.is_open:
        raise InvalidError("array", f"array {key} takes no more members")
    if member.index <= array.last_index:
        raise InvalidError("array.index", f"must be above {array.last_index}, that of the member before it")
    for dependency in spec.after:
        parent = state.parent(spec.namespace, dependency)
        is_sibling = isinstance(parent, Workload) and parent.array and parent.array.uid == array.uid
        # A later parent may itself be waiting for this array.
        if parent and parent.seq > array.seq and not is_sibling:
            raise InvalidError("array", f"a member cannot wait for {parent.name}, which is newer than its array")


def _check_no_cycle(state: State, spec: facts.Submitted, key: str) -> None:
    """Jobs in a cluster may have named the array before it existed."""
    waiting = [state.workloads[each] for each in lifecycle.descendants(state, [key])]
    uids = {each.uid for each in waiting} | {each.array.uid for each in waiting if each.array}
    for dependency in spec.after:
        if (parent := state.parent(spec.namespace, dependency)) and parent.uid in uids:
            raise InvalidError("array", f"it cannot wait for {dependency.name}, which is waiting for it")


def submit_array(decision: Decision, fact: facts.ArraySubmitted) -> None:
    """Those that named it before it existed now wait for this submission."""
    lifecycle.keep_outcomes(decision, fact.key)
    decision.emit(fact)
    if fact.key in decision.state.dependents and not decision.state.find(fact.key):
        decision.emit(facts.ParentBound(fact.key, array=fact.uid))


def enrol(decision: Decision, spec: facts.Submitted, member: ArrayMember) -> None:
    """Makes a checked submission a member. The first one submits the array."""
    state = decision.state
    if member.uid not in state.base.arrays:
        # As when a workload takes the name of a finished one. A Job's workload goes only with its Job.
        earlier = state.workloads.get(workload_key(spec.namespace, member.name))
        if earlier and not earlier.owner:
            lifecycle.keep_outcomes(decision, earlier.key)
            decision.emit(facts.Removed(earlier.uid), earlier.key)
        identity = member.name, spec.namespace, member.uid, member.size, decision.now, state.base.seq + 1
        fact = facts.ArraySubmitted(*identity, spec.inbox, member.max_running, spec.user, spec.user_proven)
        submit_array(decision, fact)
    position = state.base.arrays[member.uid].submitted
    spec.array = Membership(member.name, member.uid, member.index, position, member.max_running)
    spec.labels = {**spec.labels, ARRAY_LABEL: member.name}
    spec.annotations = {**spec.annotations, ARRAY_INDEX_ANNOTATION: str(member.index)}


def close(decision: Decision, command: CloseArray) -> None:
    state = decision.state
    array = state.arrays.named.get(workload_key(command.namespace, command.name))
    if array and array.is_open and command.uid in ("", array.uid):
        decision.emit(facts.ArrayClosed(array.uid, array.key))


def is_kept_for_rerun(decision: Decision, workload: Workload, retention_ms: int) -> bool:
    """In a sweep that takes days, an early failure must still be there for `rerun` when the sweep has ended."""
    if not (workload.array and workload.outcome == "Failed" and retention_ms >= _LEAST_RENEWED_RETENTION_MS):
        return False
    array = decision.state.base.arrays[workload.array.uid]
    return not array.is_superseded and (not array.outcome or decision.heard_until < array.finished_at + retention_ms)


def tend_arrays(decision: Decision, retention_ms: int) -> None:
    state = decision.state
    gather_labelled(decision)
    while state.arrays.open and not decision.full and _abandoned_at(state) <= decision.heard_until:
        abandoned = state.base.arrays[state.arrays.open.first()[-1]]
        decision.emit(facts.ArrayClosed(abandoned.uid, abandoned.key))
    _expire(decision, retention_ms)


def arrays_due_at(state: State, retention_ms: int) -> list[int]:
    """When `tend_arrays` has something to do."""
    times = [_abandoned_at(state)] if state.arrays.open else []
    return [*times, state.arrays.emptied.first()[0] + retention_ms] if state.arrays.emptied else times


def _abandoned_at(state: State) -> int:
    """Members cannot be heard while there is no leader, so a new one starts the wait again."""
    return max(int(state.arrays.open.first()[0]), state.base.elected_at) + ABANDONED_AFTER_MS


def _expire(decision: Decision, retention_ms: int) -> None:
    state, emptied = decision.state, decision.state.arrays.emptied
    most_kept = state.configuration.tidegate.retention.max_finished_workloads
    while emptied and not decision.full:
        ended_at, uid = emptied.first()
        if len(emptied) <= most_kept and decision.heard_until < ended_at + retention_ms:
            return
        lifecycle.keep_array_outcome(decision, uid)
        decision.emit(facts.ArrayExpired(uid, state.base.arrays[uid].key))


def gather_labelled(decision: Decision) -> None:
    """The migration from stored format 1, where an array was only a label on its members.

    It is made of events, so that the older events and snapshots fold to exactly what they did.
    """
    state = decision.state
    while state.arrays.labelled and not decision.full:
        key, member_keys = next(iter(state.arrays.labelled.items()))
        members = _first_submission([state.workloads[each] for each in member_keys])
        array = _array_for(decision, key, members)
        for member in members:
            if decision.full:
                return
            decision.emit(facts.Joined(array.name, array.uid, _index(member), array.submitted), member.key)


def _first_submission(members: list[Workload]) -> list[Workload]:
    """An array was submitted in the order of its indexes, so one that does not rise belongs to a later array."""
    members.sort(key=lambda member: member.seq)
    falls = (count for count, (last, member) in enumerate(pairwise(members), 1) if _index(member) <= _index(last))
    return members[: next(falls, None)]


def _array_for(decision: Decision, key: str, members: list[Workload]) -> Array:
    """Format 1 let a name be used again while it was live. Such submissions stay one array, as they were then."""
    state, first = decision.state, members[0]
    array = state.arrays.named.get(key)
    if array and not array.outcome and not array.is_closed:
        fact = recast(array, facts.ArraySubmitted)
        fact.size = max(array.size, array.submitted + len(members))
    else:
        identity = first.name.rpartition("-")[0], first.namespace, f"{first.uid}-{state.base.seq}"
        fact = facts.ArraySubmitted(*identity, len(members), first.created_at, first.seq, first.inbox)
    decision.emit(fact)
    return state.base.arrays[fact.uid]


def _index(member: Workload) -> int:
    return int(member.name.rpartition("-")[2])
