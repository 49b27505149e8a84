"""Keeps arrays' records and indexes. All that a member does costs the same, whatever the size of its array."""

from copy import copy

from msgspec.structs import astuple

from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.arrays import ARRAY_LABEL, Array, member_field
from tidegate.engine.protocol.records import Membership, Workload, workload_key
from tidegate.engine.state.arrays import array_parent_key
from tidegate.engine.state.state import State


def submit_array(state: State, fact: facts.ArraySubmitted, at: int) -> None:
    if array := state.base.arrays.get(fact.uid):
        array.size = fact.size
    else:
        supersede(state, fact.key)
        array = state.base.arrays[fact.uid] = Array(*astuple(fact))
    array.last_submitted_at = at
    file_array(state, array)


def supersede(state: State, key: str) -> None:
    if array := state.arrays.named.pop(key, None):
        array.is_superseded = True
        state.touched.arrays.add(key)


def close_array(state: State, uid: str, at: int) -> None:
    array = state.base.arrays[uid]
    array.is_closed, array.finished_at = True, at
    array.cancelled += array.size - array.submitted
    _end_if_complete(state, array)


def forget_array(state: State, uid: str) -> None:
    array = state.base.arrays.pop(uid)
    if not array.is_superseded:
        del state.arrays.named[array.key]
        state.touched.arrays.add(array.key)
    state.arrays.emptied.discard(uid)


def file_array(state: State, array: Array) -> None:
    index = state.arrays
    if not array.is_superseded:
        index.named[array.key] = array
        state.touched.arrays.add(array.key)
    if array.is_open:
        index.open.push((array.last_submitted_at, array.uid))
    else:
        index.open.discard(array.uid)
    if array.outcome and array.uid not in index.member_counts:
        index.emptied.push((array.finished_at, array.uid))


def count_arrival(state: State, member: Membership, at: int) -> None:
    array = state.base.arrays[member.uid]
    array.submitted, array.last_index, array.last_submitted_at = array.submitted + 1, member.index, at
    file_array(state, array)


def count_end(state: State, workload: Workload, at: int) -> None:
    """For a member that has finished, or was removed before it had, which counts as cancelled."""
    assert workload.array
    array = state.base.arrays[workload.array.uid]
    if workload.outcome == "Succeeded":
        array.succeeded += 1
    elif workload.outcome == "Failed":
        if not array.failed:
            array.first_failure, array.exit_code = workload.name, workload.exit_code
        array.failed += 1
    else:
        array.cancelled += 1
    array.finished_at = max(array.finished_at, at)
    _end_if_complete(state, array)


def _end_if_complete(state: State, array: Array) -> None:
    if not array.unfinished:
        array.outcome = "Failed" if array.failed else "Cancelled" if array.cancelled else "Succeeded"
        state.agenda.review.update(state.dependents.get(array_parent_key(array.uid), {}))
    file_array(state, array)


def join(state: State, key: str, fact: facts.Joined, at: int) -> None:
    workload = state.workloads[key]
    if state.frozen and state.frozen.get(key) is workload:
        state.frozen[key] = copy(workload)
    unregister_member(state, key, workload)
    workload.array = Membership(*astuple(fact))
    register_member(state, key, workload)
    state.touched.workloads.add(key)
    count_arrival(state, workload.array, at)
    if workload.outcome:
        count_end(state, workload, workload.finished_at)


def register_member(state: State, key: str, workload: Workload) -> None:
    index = state.arrays
    if member := workload.array:
        field = member_field(member.uid, member.position)
        index.members[field] = key
        index.member_counts[member.uid] += 1
        state.touched.members.add(field)
    elif ARRAY_LABEL in workload.labels and not workload.owner:
        name, _, number = workload.name.rpartition("-")
        if name == workload.labels[ARRAY_LABEL] and number.isdecimal() and len(number) < 10:
            index.labelled.setdefault(workload_key(workload.namespace, name), {})[key] = None


def unregister_member(state: State, key: str, workload: Workload) -> None:
    index = state.arrays
    if member := workload.array:
        field = member_field(member.uid, member.position)
        del index.members[field]
        state.touched.members.add(field)
        index.member_counts[member.uid] -= 1
        if not index.member_counts[member.uid]:
            del index.member_counts[member.uid]
            file_array(state, state.base.arrays[member.uid])
    elif index.labelled and (labelled := index.labelled.get(array_key := key.rpartition("-")[0])):
        labelled.pop(key, None)
        if not labelled:
            del index.labelled[array_key]
