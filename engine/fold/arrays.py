"""Keeps arrays' records and indexes. All that a member does costs the same, whatever the size of its array."""

from collections.abc import Callable
from copy import copy
from typing import Any

from msgspec.structs import astuple

from tidegate.engine.fold.turns import count_turn, settle_turn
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


def count_rerun(state: State, earlier: Workload) -> None:
    """For a finished member whose place a new run has taken. An array that had ended goes on."""
    assert earlier.array
    array = state.base.arrays[earlier.array.uid]
    array.succeeded -= earlier.outcome == "Succeeded"
    array.failed -= earlier.outcome == "Failed"
    array.cancelled -= earlier.outcome == "Cancelled"
    if array.first_failure == earlier.name:
        array.first_failure, array.exit_code = "", None
    array.outcome = None
    state.arrays.emptied.discard(array.uid)
    file_array(state, array)


def change_member(
    state: State, workload: Workload, transition: Callable[[Workload, Any, facts.Event], None], event: facts.Event
) -> None:
    held_quota = workload.holds_quota
    count_turn(state, event.workload, workload, -1)
    transition(workload, event.fact, event)
    settle_turn(workload)
    count_turn(state, event.workload, workload, 1)
    _count_running(state, workload, workload.holds_quota - held_quota)


def _count_running(state: State, workload: Workload, change: int) -> None:
    if change and workload.array:
        array = state.base.arrays[workload.array.uid]
        array.running += change
        state.touched.arrays.add(array.key)


def count_end(state: State, workload: Workload, at: int) -> None:
    """For a member that has finished, or was removed before it had, which counts as cancelled."""
    assert workload.array
    array = state.base.arrays[workload.array.uid]
    if workload.outcome == "Succeeded":
        array.succeeded += 1
    elif workload.outcome == "Failed":
        if not array.first_failure:
            array.first_failure, array.exit_code = workload.name, workload.exit_code
        array.failed += 1
    else:
        array.cancelled += 1
    array.finished_at = max(array.finished_at, at)
    _end_if_complete(state, array)


def _end_if_complete(state: State, array: Array) -> None:
    if not array.unfinished:
        array.outcome = "Failed" if array.failed else "Cancelled" if array.cancelled else "Succeeded"
        state.agenda.review_children(state.dependents.get(array_parent_key(array.uid), {}), array.outcome)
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
    _count_running(state, workload, workload.holds_quota)
    if workload.outcome:
        count_end(state, workload, workload.finished_at)


def register_member(state: State, key: str, workload: Workload) -> None:
    index = state.arrays
    if member := workload.array:
        field = member_field(member.uid, member.position)
        index.members[field] = key
        index.member_counts[member.uid] += 1
        state.touched.members.add(field)
        count_turn(state, key, workload, 1)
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
        count_turn(state, key, workload, -1)
        _count_running(state, workload, -workload.holds_quota)
        index.member_counts[member.uid] -= 1
        if not index.member_counts[member.uid]:
            del index.member_counts[member.uid]
            file_array(state, state.base.arrays[member.uid])
    elif index.labelled and (labelled := index.labelled.get(array_key := key.rpartition("-")[0])):
        labelled.pop(key, None)
        if not labelled:
            del index.labelled[array_key]
