"""Files a workload under everything that its record implies, and takes it out again.

The fold takes a workload out, changes its record and files it anew, so no index can drift from the records, and the
records alone restore the state.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from operator import attrgetter
from typing import NamedTuple

from tidegate.engine.fold.arrays import register_member, unregister_member
from tidegate.engine.fold.parents import relink
from tidegate.engine.protocol.records import Admission, Workload
from tidegate.engine.protocol.waiting import own_reason
from tidegate.engine.rules.ordering import age
from tidegate.engine.rules.timers import awaits_pods, next_timer
from tidegate.engine.state.grants import grant_of, usage_of
from tidegate.engine.state.increments import increment_of
from tidegate.engine.state.nodes.domains import Place
from tidegate.engine.state.queues import Allocation, Holder, Line, LocalQueueState, QueueState
from tidegate.engine.state.quota import Cell, Usage
from tidegate.engine.state.state import State

_rank = attrgetter("rank")


class Booking(NamedTuple):
    """The place of a holder or a claim, and all that its entries in the rooms follow from."""

    place: Place
    admission: Admission
    state: str


Bookings = tuple[Booking | None, Booking | None]
"""Those of a workload's admission and of its claim."""

_NO_BOOKINGS: Bookings = None, None


def add_workload(state: State, key: str, workload: Workload) -> None:
    _register(state, key, workload)
    file(state, key, workload)


def add_workloads(state: State, workloads: Iterable[Workload]) -> None:
    """For a backlog: those that join a line are counted at once, and not noted as changes to the views."""
    joined: dict[Line, int] = defaultdict(int)
    for workload in workloads:
        key = f"{workload.namespace}/{workload.name}"
        _register(state, key, workload)
        line = state.lines.get(workload.shape)
        if line and workload.state == "Pending" and own_reason(workload) is None:
            _share(workload, line.sample)
            queue_time, seq = age(state, workload)
            line.members.push((queue_time, seq, key))
            joined[line] += 1
        else:
            file(state, key, workload)
    for line, count in joined.items():
        line.local_queue.workload_count += count
        _count_pending(state, line.local_queue, count)


def _register(state: State, key: str, workload: Workload) -> None:
    state.workloads[key] = workload
    state.uids.add(workload.uid)
    if workload.earlier_uids:
        state.uids.update(workload.earlier_uids)
    if workload.owner:
        state.aliases[workload.alias] = key
        state.touched.aliases.add(workload.alias)
    if workload.payload:
        state.payload_users[workload.payload] += 1
    if workload.array or workload.labels:
        register_member(state, key, workload)
    if workload.after and not workload.outcome:
        relink(state, workload, (), workload.after)


def remove_workload(state: State, key: str) -> Workload:
    workload = state.workloads.pop(key)
    for booking in filter(None, unfile(state, key, workload)):
        _count_booking(state, key, booking, -1)
    if workload.array or state.arrays.labelled:
        unregister_member(state, key, workload)
    if workload.after and not workload.outcome:
        relink(state, workload, workload.after, ())
    state.uids.discard(workload.uid)
    if workload.earlier_uids:
        state.uids.difference_update(workload.earlier_uids)
    if workload.owner and state.aliases.get(workload.alias) == key:
        del state.aliases[workload.alias]
        state.touched.aliases.add(workload.alias)
    if workload.payload:
        state.payload_users[workload.payload] -= 1
        if not state.payload_users[workload.payload]:
            del state.payload_users[workload.payload]
            state.touched.payloads.add(workload.payload)
    if state.agenda.bulky:
        state.agenda.bulky.discard(workload.uid)
    state.touched.workloads.add(key)
    return workload


def file(state: State, key: str, workload: Workload, bookings: Bookings = _NO_BOOKINGS) -> None:
    """`bookings` are from `unfile`. Each stands if it is still right, as a place may have thousands of rooms."""
    state.touched.workloads.add(key)
    held, claimed = bookings
    if held and (held.admission is not workload.admission or held.state != workload.state):
        _count_booking(state, key, held, -1)
        held = None
    if claimed and claimed.admission is not workload.claim:
        _count_booking(state, key, claimed, -1)
        claimed = None
    if workload.state == "Finished":
        state.finished[key] = None
        if state.keeps_totals:
            state.census.count_finished(workload, 1)
        return
    name = workload.namespace, workload.queue
    local = state.local_queues.get(name) or state.ensure_local_queue(*name)
    local.workload_count += 1
    if workload.admission:
        _hold(state, key, workload, workload.admission, local, held)
        if workload.growth:
            _file_growth(state, key, workload, local, claimed)
    elif own_reason(workload) is None:
        _line_up(state, key, workload, local)
        _count_pending(state, local, 1)
        return
    else:
        state.sidelined[key] = None
        _count_sidelined(state, workload, local, 1)
        if workload.claim:
            _claim(state, key, workload, workload.claim, claimed)
    if timer := next_timer(state, workload):
        state.timers.push((*timer, key))


def unfile(state: State, key: str, workload: Workload) -> Bookings:
    """Its places stay taken. They are returned, for `file` to keep or give back."""
    if workload.state == "Finished":
        del state.finished[key]
        if state.keeps_totals:
            state.census.count_finished(workload, -1)
        return _NO_BOOKINGS
    local, held, claimed = state.local_queues[workload.namespace, workload.queue], None, None
    local.workload_count -= 1
    if workload.admission:
        if workload.growth:
            claimed = _unfile_growth(state, key, local)
        _let_go(state, holder := state.holders.pop(key))
        if holder.place:
            held = Booking(holder.place, workload.admission, workload.state)
    elif key in state.sidelined:
        del state.sidelined[key]
        _count_sidelined(state, workload, local, -1)
        if workload.claim:
            claimed = _unclaim(state, key, workload.claim)
    else:
        _step_out(state, key, state.lines[workload.shape])
        _count_pending(state, local, -1)
    if state.timers:
        state.timers.discard(key)
    if local.object is None and not local.workload_count:
        del state.local_queues[workload.namespace, workload.queue]
    return held, claimed


def _file_growth(state: State, key: str, workload: Workload, local: LocalQueueState, booking: Booking | None) -> None:
    increment = state.increments[key] = increment_of(workload)
    if increment.claim:
        _count_sidelined(state, increment, local, 1)
        _claim(state, key, increment, increment.claim, booking)
    else:
        _line_up(state, key, increment, local)
        _count_pending(state, local, 1)


def _unfile_growth(state: State, key: str, local: LocalQueueState) -> Booking | None:
    increment = state.increments.pop(key)
    if increment.claim:
        _count_sidelined(state, increment, local, -1)
        return _unclaim(state, key, increment.claim)
    _step_out(state, key, state.lines[increment.shape])
    _count_pending(state, local, -1)
    return None


def _line_up(state: State, key: str, workload: Workload, local: LocalQueueState) -> None:
    line = state.lines.get(workload.shape)
    if line is None:
        line = state.lines[workload.shape] = local.lines[workload.shape] = Line(copy(workload), local)
    else:
        _share(workload, line.sample)
    queue_time, seq = age(state, workload)
    line.members.push((queue_time, seq, key))
    state.agenda.lines[line.shape] = line


def _share(workload: Workload, sample: Workload) -> None:
    """A million workloads in a few lines should share what they have in common."""
    workload.shape, workload.pod_sets = sample.shape, sample.pod_sets
    workload.namespace, workload.queue = sample.namespace, sample.queue
    if workload.labels == sample.labels:
        workload.labels = sample.labels
    if workload.annotations == sample.annotations:
        workload.annotations = sample.annotations


def _step_out(state: State, key: str, line: Line) -> None:
    line.members.discard(key)
    if line.members:
        state.agenda.lines[line.shape] = line
        return
    line.unfile()
    del state.lines[line.shape], line.local_queue.lines[line.shape]
    state.agenda.lines.pop(line.shape, None)
    state.touched.shapes.add(line.shape)


def _count_pending(state: State, local: LocalQueueState, change: int) -> None:
    local.pending_count += change
    state.touched.queues.add(local)
    if local.queue:
        local.queue.pending_count += 0 if local.stopped else change
        state.touched.queues.add(local.queue)


def _count_sidelined(state: State, workload: Workload, local: LocalQueueState, sign: int) -> None:
    if workload.active and not workload.gates and not workload.after:
        _count_pending(state, local, sign)
        if state.keeps_totals:
            state.census.count_sidelined(workload, sign)


def _claim(state: State, key: str, workload: Workload, claimed: Admission, booking: Booking | None) -> None:
    queue = state.ensure_queue(claimed.cluster_queue)
    claim = queue.claims[key] = Allocation(queue, usage_of(workload, claimed))
    claim.place = booking.place if booking else state.nodes.occupy(key, claimed)
    if claim.place and not booking:
        _count_booking(state, key, Booking(claim.place, claimed, "Pending"), 1)
    _provide_cells(state, queue, claim.usage)
    queue.planned.add(claim.usage, 1)
    queue.tree.with_claims[queue] = None


def _unclaim(state: State, key: str, claimed: Admission) -> Booking | None:
    queue = state.ensure_queue(claimed.cluster_queue)
    claim = queue.claims.pop(key)
    queue.planned.add(claim.usage, -1)
    if not queue.claims:
        del queue.tree.with_claims[queue]
    return Booking(claim.place, claimed, "Pending") if claim.place else None


def _hold(
    state: State, key: str, workload: Workload, admission: Admission, local: LocalQueueState, booking: Booking | None
) -> None:
    queue = state.queues.get(admission.cluster_queue) or state.ensure_queue(admission.cluster_queue)
    grant = grant_of(local.grants if state.shortcuts else {}, workload, admission)
    usage, priority = grant.usage, workload.priority or 0
    holder = Holder(queue, usage, key, workload, local, priority, (-priority, workload.reserved_seq), grant.account)
    state.holders[key] = queue.holders[key] = local.holders[key] = holder
    for assigned in admission.pod_sets:
        if assigned.topology_assignment:
            holder.place = booking.place if booking else state.nodes.occupy(key, admission)
            if holder.place and not booking:
                _count_booking(state, key, Booking(holder.place, admission, workload.state), 1)
            break
    _provide_cells(state, queue, usage)
    queue.held.add(usage, 1)
    if workload.state != "Evicting":
        queue.planned.add(usage, 1)
        staying = queue.staying
        if staying and holder.rank < staying[-1].rank:
            insort(staying, holder, key=_rank)
        else:
            staying.append(holder)
    if awaits_pods(state, workload):
        state.unready.add(key)
    _count_holder(state, holder, 1)


def _let_go(state: State, holder: Holder) -> None:
    queue = holder.queue
    del queue.holders[holder.key], holder.local_queue.holders[holder.key]
    queue.held.add(holder.usage, -1)
    if holder.workload.state != "Evicting":
        queue.planned.add(holder.usage, -1)
        staying = queue.staying
        del staying[0 if staying[0] is holder else bisect_left(staying, holder.rank, key=_rank)]
    state.unready.discard(holder.key)
    _count_holder(state, holder, -1)


def _count_booking(state: State, key: str, booking: Booking, sign: int) -> None:
    if booking.state != "Pending":
        booking.place.hold(sign)
    if booking.state == "Evicting":
        state.nodes.stopping += sign
    else:
        booking.place.plan(sign)
    if sign < 0:
        state.nodes.leave(key, booking.place)


def _count_holder(state: State, holder: Holder, sign: int) -> None:
    queue, local, touched = holder.queue, holder.local_queue, state.touched
    queue.least_needed = None
    if queue.holder_sums:
        queue.holder_sums = {}
    if holder.workload.admitted_at:
        for pair, amount in holder.usage.items():
            local.admitted_usage[pair] += sign * amount
            queue.admitted_usage[pair] += sign * amount
        queue.admitted_count += sign
        local.admitted_count += sign
        if state.keeps_totals:
            state.census.count_holder(state.base.configuration, holder, sign)
    else:
        for pair, amount in holder.usage.items():
            local.unadmitted_usage[pair] += sign * amount
    touched.holders.add(holder.key)
    touched.queues.add(queue)
    touched.queues.add(local)


def _provide_cells(state: State, queue: QueueState, usage: Usage) -> None:
    """Adopted work may use quota that its queue does not list."""
    for pair in usage:
        if pair not in queue.held:
            queue.planned[pair], queue.held[pair] = Cell(), Cell()
            state.ensure_stale().scopes[queue.key] = None
