"""Runs cycles in the trees where something has changed, until each comes to rest."""

from tidegate.engine.fold.decision import STEP_BUDGET, Decision
from tidegate.engine.fold.nodes import queues_on
from tidegate.engine.scheduler.cycle import run_cycle
from tidegate.engine.scheduler.heads import Heads, OutOfSteps
from tidegate.engine.scheduler.lines import check_budgets, file_changed_lines, wake
from tidegate.engine.scheduler.node_failures import mend_stranded
from tidegate.engine.scheduler.preemption.victims import protected_until
from tidegate.engine.scheduler.reservation import admission_is_blocked
from tidegate.engine.scheduler.second_pass import place_reserved
from tidegate.engine.scheduler.shortcuts.first_choice import admit_unopposed
from tidegate.engine.state.agenda import Agenda
from tidegate.engine.state.backlog import Rank
from tidegate.engine.state.queues import Tree
from tidegate.engine.state.state import State

VICTIM_GRACE_MS = 1000
"""How long a tree waits for its victims. Those that stop at once then compete for what is left, in their old places,
instead of finding it taken by workloads behind them. Any outside change ends the wait."""


def schedule(decision: Decision) -> None:
    """Returns early if the batch is full, if it is out of steps, or if a workload must be reviewed first."""
    state, agenda = decision.state, decision.state.agenda
    if agenda.lines or agenda.unfiled:
        _file(decision)
    if agenda.paused:
        _end_pauses(agenda, decision.now)
    if not all(state.base.clusters.values()):
        return
    if agenda.stranded:
        mend_stranded(decision)
    if agenda.blocked and not admission_is_blocked(state):
        agenda.woken.update(dict.fromkeys(queue for tree in agenda.blocked for queue in tree.queues))
        agenda.blocked.clear()

    while (agenda.due or agenda.woken or agenda.roomier or agenda.second_pass) and not (
        agenda.review or decision.full or decision.is_out_of_steps
    ):
        if agenda.second_pass or (agenda.awaiting_room and agenda.roomier):
            place_reserved(decision)
        sharers = _wake_sharers(state) if agenda.roomier else ()
        if agenda.woken:
            for tree in {queue.tree: None for queue in agenda.woken}:
                wake(state, tree)
            agenda.woken.clear()
        for tree in sharers:
            agenda.due[tree] = agenda.due.pop(tree)
        unprepared = _unprepared(agenda) if agenda.unfiled or agenda.postponed else ()
        # Trees take turns, so that a busy one cannot starve the rest.
        for tree in list(agenda.due):
            del agenda.due[tree]
            if agenda.second_pass:  # They have the first pick of the room.
                agenda.due[tree] = None
            elif tree not in unprepared:
                _advance(decision, tree)
            if agenda.due and (decision.full or decision.is_out_of_steps):
                break
        if agenda.lines or agenda.unfiled:
            _file(decision)


def has_work(state: State) -> bool:
    agenda = state.agenda
    is_due = agenda.due or agenda.woken or agenda.roomier or agenda.stranded or agenda.second_pass
    return bool(agenda.unfiled) or (bool(is_due) and all(state.base.clusters.values()))


def _unprepared(agenda: Agenda) -> set[Tree]:
    """Those in which the order of the waiting workloads is not known yet."""
    return {queue.tree for queue in (*(local.queue for local in agenda.unfiled), *agenda.postponed) if queue}


def _wake_sharers(state: State) -> list[Tree]:
    """Returns the trees that compete for the room, in the order of their turns: that of their first workloads."""
    node_sets, state.agenda.roomier = state.agenda.roomier, {}
    queues = {each: None for nodes in node_sets for each in queues_on(state, nodes) if each.waitlists or each.claims}
    state.agenda.woken.update(queues)
    trees = list({queue.tree: None for queue in queues})
    return sorted(trees, key=_first_rank) if len(trees) > 1 else []


def _first_rank(tree: Tree) -> tuple[bool, Rank]:
    ranks = (waitlist.first_of_all() for queue in tree.queues for waitlist in queue.waitlists.values())
    return not tree.with_claims, min(ranks, default=())


def _file(decision: Decision) -> None:
    """It takes at most half of the steps, so that the trees which do not wait for it go on."""
    decision.steps += file_changed_lines(decision.state, STEP_BUDGET // 2 - decision.steps)


def _end_pauses(agenda: Agenda, now: int) -> None:
    for tree, until in list(agenda.paused.items()):
        if not tree.stopping or until <= now:
            del agenda.paused[tree]
            tree.end_wait()
            agenda.due[tree] = None


def _advance(decision: Decision, tree: Tree) -> None:
    """Runs cycles until one has decided something, or the tree is at rest."""
    state, agenda, seq = decision.state, decision.state.agenda, decision.state.base.seq
    if state.base.spending:
        check_budgets(state, tree)
    if tree.preempting and not tree.stopping:
        tree.end_wait()
    if tree.with_ready and state.shortcuts:
        admit_unopposed(decision, tree)
        if state.base.seq != seq:
            agenda.due[tree] = None
            return
    finder = None
    while (tree.with_ready or tree.claims_are_due) and (not tree.stopping or (tree.preempting and not tree.all_wait)):
        is_settling = tree.claims_are_due and not tree.stopping
        finder = finder or Heads(decision, tree)
        try:
            if not run_cycle(decision, tree, finder):
                break
        except OutOfSteps:
            pass
        if state.base.seq != seq or decision.full or decision.is_out_of_steps:
            agenda.due[tree] = None
            return
        if is_settling:
            finder = None  # it has seen the plan without the claims
    if tree.stopping:
        agenda.paused.setdefault(tree, decision.now + VICTIM_GRACE_MS)
    if tree.with_min_run:
        _wake_when_a_protection_ends(state, tree)


def _wake_when_a_protection_ends(state: State, tree: Tree) -> None:
    waiting = {queue: queue.preemption for queue in tree.queues if queue.waitlists}
    for queue in tree.with_min_run:
        policies = (p.within_cluster_queue if q is queue else p.reclaim_within_cohort for q, p in waiting.items())
        if any(policy != "Never" for policy in policies):
            ends = (until for holder in queue.staying if (until := protected_until(holder)) > state.now)
            if first := min(ends, default=0):
                state.agenda.wake_at(queue, first)
