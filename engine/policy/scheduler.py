"""Runs cycles in the trees where something has changed, until each comes to rest."""

from tidegate.engine.decision import Decision
from tidegate.engine.policy.cycle import run_cycle
from tidegate.engine.policy.lines import file_changed_lines, wake
from tidegate.engine.policy.reservation import admission_is_blocked
from tidegate.engine.state.nodes import Tree
from tidegate.engine.state.state import State

VICTIM_GRACE_MS = 1000
"""How long a tree waits for a cycle's victims. Those that stop at once then compete for what is left, in their old
places, instead of finding it taken by workloads behind them. Any outside change ends the wait."""


def schedule(decision: Decision) -> None:
    """Returns early if the batch is full, or if a workload must be reviewed first."""
    state, agenda = decision.state, decision.state.agenda
    file_changed_lines(state)
    for tree, until in list(agenda.paused.items()):
        if not tree.stopping or until <= decision.now:
            del agenda.paused[tree]
            tree.stopping.clear()
            agenda.due[tree] = None
    if not all(state.base.clusters.values()):
        return
    if agenda.blocked and not admission_is_blocked(state):
        agenda.woken.update(dict.fromkeys(queue for tree in agenda.blocked for queue in tree.queues))
        agenda.blocked.clear()

    while has_work(state) and not decision.full and not agenda.review:
        for tree in dict.fromkeys(queue.tree for queue in agenda.woken):
            wake(state, tree)
        agenda.woken.clear()
        # One cycle each in turn, so that a busy tree cannot starve the rest.
        for tree in list(agenda.due):
            if decision.full:
                break
            _advance(decision, tree)
        file_changed_lines(state)


def has_work(state: State) -> bool:
    return bool(state.agenda.due or state.agenda.woken) and all(state.base.clusters.values())


def _advance(decision: Decision, tree: Tree) -> None:
    agenda = decision.state.agenda
    del agenda.due[tree]
    if not tree.stopping and run_cycle(decision, tree):
        agenda.due[tree] = None
    elif tree.stopping:
        agenda.paused.setdefault(tree, decision.now + VICTIM_GRACE_MS)
