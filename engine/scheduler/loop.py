"""Runs cycles in the trees where something has changed, until each comes to rest."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.scheduler.cycle import run_cycle
from tidegate.engine.scheduler.lines import file_changed_lines, wake
from tidegate.engine.scheduler.reservation import admission_is_blocked
from tidegate.engine.state.agenda import Agenda
from tidegate.engine.state.queues import Tree
from tidegate.engine.state.state import State

VICTIM_GRACE_MS = 1000
"""How long a tree waits for a cycle's victims. Those that stop at once then compete for what is left, in their old
places, instead of finding it taken by workloads behind them. Any outside change ends the wait."""


def schedule(decision: Decision) -> None:
    """Returns early if the batch is full, or if a workload must be reviewed first."""
    state, agenda = decision.state, decision.state.agenda
    file_changed_lines(state)
    if agenda.paused:
        _end_pauses(agenda, decision.now)
    if not all(state.base.clusters.values()):
        return
    if agenda.blocked and not admission_is_blocked(state):
        agenda.woken.update(dict.fromkeys(queue for tree in agenda.blocked for queue in tree.queues))
        agenda.blocked.clear()

    while (agenda.due or agenda.woken) and not agenda.review and not decision.full:
        if agenda.woken:
            for tree in {queue.tree: None for queue in agenda.woken}:
                wake(state, tree)
            agenda.woken.clear()
        # One cycle each in turn, so that a busy tree cannot starve the rest.
        for tree in list(agenda.due):
            _advance(decision, tree)
            if agenda.due and decision.full:
                break
        if agenda.lines:
            file_changed_lines(state)


def has_work(state: State) -> bool:
    return bool(state.agenda.due or state.agenda.woken) and all(state.base.clusters.values())


def _end_pauses(agenda: Agenda, now: int) -> None:
    for tree, until in list(agenda.paused.items()):
        if not tree.stopping or until <= now:
            del agenda.paused[tree]
            tree.stopping.clear()
            agenda.due[tree] = None


def _advance(decision: Decision, tree: Tree) -> None:
    agenda = decision.state.agenda
    del agenda.due[tree]
    if not tree.stopping and (tree.with_ready or tree.claims_are_due) and run_cycle(decision, tree):
        agenda.due[tree] = None
    elif tree.stopping:
        agenda.paused.setdefault(tree, decision.now + VICTIM_GRACE_MS)
