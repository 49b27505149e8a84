"""Keeps each line where it belongs: ready to be tried, parked until a wake-up, over its budget, or barred."""

import math

from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.rules.budgets import Balance, Spender, balances, spent_budget
from tidegate.engine.rules.ordering import line_rank
from tidegate.engine.rules.usage_fairness import local_queue_usage, ranks_by_usage
from tidegate.engine.scheduler.fit.demand import barrier, demand_of
from tidegate.engine.scheduler.shortcuts.reach import needs_of
from tidegate.engine.scheduler.shortcuts.sleepers import worth_waking
from tidegate.engine.state.keyed_heap import KeyedHeap
from tidegate.engine.state.queues import Line, QueueState, Tree
from tidegate.engine.state.state import State
from tidegate.engine.state.waitlist import Waitlist

_STEPS_TO_FILE, _STEPS_PER_CONTAINER = 20, 5


def file_changed_lines(state: State, most_steps: float = math.inf) -> int:
    """Returns the steps that it took. What it has no time for stays in `agenda.unfiled`."""
    agenda, steps = state.agenda, 0
    for line in agenda.lines.values():
        if line.filed:
            _rank_again(state, line)
        else:
            agenda.unfiled.setdefault(line.local_queue, {})[line.shape] = line
    agenda.lines.clear()
    # The shortest first, so that one long backlog keeps no other queue waiting.
    for local, lines in sorted(agenda.unfiled.items(), key=lambda each: len(each[1])) if agenda.unfiled else ():
        while lines and steps < most_steps:
            _, line = lines.popitem()
            if line.members and line.filed is None:
                steps += _file(state, line)
        if not lines:
            del agenda.unfiled[local]
            if local.queue:
                agenda.due[local.queue.tree] = None
    return steps


def first_in_line(state: State, queue: QueueState) -> tuple[Line, Workload] | None:
    """The next workload to try."""
    groups = [group for group, waitlist in queue.waitlists.items() if waitlist.has_ready]
    if not groups:
        return None
    preemptor, group = _last_preemptor(state, queue) if queue.last_preemptor else None, groups[0]
    if len(groups) > 1:
        favoured = preemptor[0].local_queue if preemptor else None
        group = min(
            groups,
            key=lambda local: (
                local_queue_usage(state, local) if local else 0,
                local is not favoured,
                queue.waitlists[local].first(),
            ),
        )
    if preemptor and preemptor[0].shape in queue.waitlists[group].ready:
        return preemptor
    line = state.lines[queue.waitlists[group].first()[-1]]
    return line, state.waiter(line.members.first()[-1])


def wake(state: State, tree: Tree) -> None:
    for queue in worth_waking(state, tree) if tree.with_parked else ():
        for waitlist in queue.waitlists.values():
            waitlist.passed = 0
            while waitlist.parked:
                _, rank = waitlist.parked.popitem()
                if _belongs_in_backlog(state, queue, line := state.lines[rank[-1]]):
                    waitlist.backlog.insert(rank, needs_of(state, queue, line))
                else:
                    waitlist.ready.push(rank)
        if queue.waitlists:
            tree.with_ready[queue] = None
        else:
            del tree.with_parked[queue]
    tree.claims_are_due = bool(tree.with_claims)
    state.agenda.due[tree] = None


def park(state: State, queue: QueueState, line: Line) -> None:
    """For a ready line."""
    waitlist, rank = _waitlist_of(line), line_rank(line)
    backlog = waitlist.backlog
    queue.tree.with_parked[queue] = queue.least_needed = None
    if waitlist.passed < len(backlog) and backlog.at(waitlist.passed) == rank:
        waitlist.passed += 1
    else:
        waitlist.take_out(line.shape)
        is_before_the_woken = waitlist.passed == len(backlog) or rank < backlog.at(waitlist.passed)
        if is_before_the_woken and _belongs_in_backlog(state, queue, line):
            backlog.insert(rank, needs_of(state, queue, line))
            waitlist.passed += 1
        else:
            waitlist.parked[line.shape] = rank
    if len(queue.waitlists) == 1 and not waitlist.has_ready:
        queue.tree.with_ready.pop(queue, None)


def keep_ready(state: State, line: Line, verdict: Waiting) -> None:
    """For a line that could start, but not in this cycle. It leaves the backlog, so that the verdict cannot linger."""
    set_verdict(state, line, verdict)
    waitlist = _waitlist_of(line)
    if line.shape in waitlist.backlog:
        waitlist.take_out(line.shape)
        waitlist.ready.push(line_rank(line))


def set_verdict(state: State, line: Line, verdict: Waiting) -> None:
    if verdict != line.verdict:
        line.verdict = verdict
        state.touched.shapes.add(line.shape)


def check_budgets(state: State, tree: Tree) -> None:
    """Only time spends or renews a budget, so a queue's lines are looked at only when one has run out or renewed."""
    if tree.budgets_checked_at == state.now:
        return
    tree.budgets_checked_at = state.now
    for queue in tree.queues:
        spenders: list[Spender] = [queue, *queue.local_queues.values()]
        found = (balance for spender in spenders if spender.options.budget for balance in balances(state, spender))
        spent = {(each.queue, each.resource, each.renews_at) for each in found if each.is_spent}
        if spent != queue.spent_budgets:
            queue.spent_budgets = spent
            for line in (line for local in queue.local_queues.values() for line in local.lines.values() if line.filed):
                balance = spent_budget(state, queue, line)
                if balance or line.shape in queue.over_budget:
                    line.leave_waitlist()
                    _join(state, queue, line, balance)
        if queue.over_budget and spent:
            state.agenda.wake_at(queue, min(renews_at for _, _, renews_at in spent))


def _last_preemptor(state: State, queue: QueueState) -> tuple[Line, Workload] | None:
    """Under BestEffortFIFO, the workload that last preempted goes first until it has quota."""
    workload = state.increments.get(queue.last_preemptor) or state.workloads.get(queue.last_preemptor)
    line = state.lines.get(workload.shape) if workload else None
    if workload is None or line is None or queue.last_preemptor not in line.members:
        return None
    return (line, workload) if any(line.shape in each.ready for each in queue.waitlists.values()) else None


def _belongs_in_backlog(state: State, queue: QueueState, line: Line) -> bool:
    return state.shortcuts and queue.last_preemptor not in line.members


def _waitlist_of(line: Line) -> Waitlist:
    assert line.filed is not None
    queue, group = line.filed
    return queue.waitlists.get(group) or queue.waitlists.setdefault(group, Waitlist())


def _file(state: State, line: Line) -> int:
    queue = line.local_queue.queue
    if reason := barrier(state, line):
        line.demand = None
        set_verdict(state, line, reason)
        return 1
    assert queue is not None
    line.demand = demand_of(state, line, queue)
    line.filed = queue, line.local_queue if ranks_by_usage(state, queue) else None
    _note_age(queue, line)
    _join(state, queue, line, spent_budget(state, queue, line))
    containers = sum([len(each.pod.containers + each.pod.init_containers) for each in line.sample.pod_sets if each.pod])
    return _STEPS_TO_FILE + _STEPS_PER_CONTAINER * containers + len(line.demand.pod_sets) * len(queue.planned)


def _join(state: State, queue: QueueState, line: Line, spent: Balance | None) -> None:
    if spent:
        queue.over_budget[line.shape] = line
        if (spent.queue, spent.resource, spent.renews_at) not in (queue.spent_budgets or ()):
            queue.spent_budgets = None
        set_verdict(state, line, spent.waiting)
        state.agenda.wake_at(queue, spent.renews_at)
    else:
        set_verdict(state, line, Waiting("Pending", f"waiting for its turn in ClusterQueue {queue.name}"))
        _waitlist_of(line).ready.push(line_rank(line))
        queue.tree.with_ready[queue] = None


def _rank_again(state: State, line: Line) -> None:
    """Its members have changed. A workload that joins a parked line is parked with it, untried."""
    assert line.filed is not None
    queue = line.filed[0]
    _note_age(queue, line)
    if line.shape in queue.over_budget:
        return
    waitlist, rank = _waitlist_of(line), line_rank(line)
    if waitlist.backlog.get(line.shape) == rank and queue.last_preemptor not in line.members:
        is_parked = waitlist.is_passed(rank)
    elif is_parked := line.shape not in waitlist.ready and waitlist.take_out(line.shape):
        waitlist.parked[line.shape] = rank
    else:
        waitlist.ready.push(rank)
    if not is_parked:
        queue.tree.with_ready[queue] = None
        state.agenda.due[queue.tree] = None


def _note_age(queue: QueueState, line: Line) -> None:
    if queue.options.backfill_after_ms is not None:
        queue_time, seq, _ = line.members.first()
        queue.by_age.setdefault(line.sample.priority or 0, KeyedHeap()).push((queue_time, seq, line.shape))
