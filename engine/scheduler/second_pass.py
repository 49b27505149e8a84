"""Places a workload whose nodes did not exist when it was given quota, once its admission checks are ready.

The flavors are fixed by then, and nobody is preempted. One that has no place keeps its quota, and is tried again
whenever its nodes have more room, ahead of the work that waits in line.
"""

from msgspec.structs import replace

from tidegate.engine.fold.decision import Decision
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import PodSetAssignment, Workload
from tidegate.engine.scheduler.assignment import Assignment
from tidegate.engine.scheduler.fit.gangs import delayed_gangs
from tidegate.engine.scheduler.fit.places import give_place
from tidegate.engine.scheduler.reservation import with_places
from tidegate.engine.scheduler.trial import is_vacant
from tidegate.engine.state.state import State


def place_reserved(decision: Decision) -> None:
    """Leaves on the agenda those for which the decision has no time."""
    state, agenda = decision.state, decision.state.agenda
    roomier = {node_set.name for node_set in agenda.roomier}
    for key in [key for key, names in agenda.awaiting_room.items() if not roomier.isdisjoint(names)]:
        agenda.retry_second_pass(key)
    due = [state.holders[key] for key in agenda.second_pass if _is_due(state, key)]
    agenda.second_pass = {holder.key: None for holder in sorted(due, key=lambda holder: holder.rank)}
    for key in list(agenda.second_pass):
        if decision.full or decision.is_out_of_steps:
            return
        del agenda.second_pass[key]
        _place(decision, state.workloads[key])


def _is_due(state: State, key: str) -> bool:
    return key in state.holders and state.workloads[key].awaits_second_pass


def _no_longer_delayed(assigned: PodSetAssignment) -> PodSetAssignment:
    return replace(assigned, delayed_placement="Ready") if assigned.delayed_placement else assigned


def _place(decision: Decision, workload: Workload) -> None:
    state, key, admission = decision.state, workload.key, workload.admission
    assert admission is not None
    wanted = Assignment(state.holders[key].queue, {}, ())
    try:
        has_place = give_place(wanted, delayed_gangs(state, workload)) and is_vacant(wanted)
    except InvalidError:  # Only a change to its flavor can help, and that has it reviewed.
        has_place = False
    if not has_place:
        state.agenda.awaiting_room[key] = [each.node_set for each in admission.pod_sets if each.delayed_placement]
        return
    state.agenda.awaiting_room.pop(key, None)
    pod_sets = with_places(tuple(map(_no_longer_delayed, admission.pod_sets)), wanted)
    decision.emit(facts.Admitted(admission.attempt, admission.cluster_queue, pod_sets, workload.uid), key)
