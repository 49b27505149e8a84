"""When a workload will start: the core is run on, with every run time that is declared or known from history."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tidegate.engine.answers import words
from tidegate.engine.answers.base import fork
from tidegate.engine.answers.explain.explanation import Estimate, Explanation
from tidegate.engine.answers.run_times import RunTime, expected_run_time
from tidegate.engine.answers.simulation.script import Script
from tidegate.engine.answers.simulation.world import World
from tidegate.engine.fold.nodes import queues_on
from tidegate.engine.fold.totals.accounting import first_shape
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import Workload, workload_key
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.rules.budgets import period_around
from tidegate.engine.scheduler.preemption.victims import protected_until
from tidegate.engine.state.nodes.index import pool_set_name
from tidegate.engine.state.queues import Line, QueueState, Tree
from tidegate.engine.state.state import State

MAX_WAITING = 5000
"""With more than this many workloads to play through, no estimate is made."""

_GRANTS, _STOPS = (facts.Admitted, facts.Reserved, facts.Grown), (facts.Evicted, facts.Finished)
_BASES = {"declared": "the maximum execution time of {}", "history": "earlier runs for {}"}


def run_time(state: State, workload: Workload, now: int) -> RunTime | None:
    earlier = state.base.ledger.run_times.get(first_shape(workload))
    elapsed_ms = now - workload.admitted_at if workload.admitted_at else 0
    return expected_run_time(workload, earlier.latest_ms if earlier else (), elapsed_ms, workload.past_execution_ms)


class Bearing(NamedTuple):
    """As much of the state as bears on one workload."""

    keys: set[str]
    trees: set[Tree] | None
    """None for all."""
    is_whole: bool
    """If not, too many wait, and only the first of each line is here."""


def bearing_on(state: State, workload: Workload, queue: QueueState) -> Bearing:
    is_global = workload.after or state.configuration.wait_for_pods_ready.block_admission
    trees = {queue.tree, *_trees_on_its_nodes(state, workload, queue)}
    queues = set(state.queues.values() if is_global else (each for tree in trees for each in tree.queues))
    lines = [line for line in state.lines.values() if line.local_queue.queue in queues]
    keys = [key for key, holder in state.holders.items() if holder.queue in queues]
    waiting = list(islice((key for line in lines for key in _rivals(line, workload)), MAX_WAITING + 1))
    waiting += [key for key in state.sidelined if state.queue_of(state.workloads[key]) in queues]
    is_whole = len(waiting) <= MAX_WAITING
    if not is_whole:
        waiting = [*(line.members.first()[-1] for line in lines), *(key for each in queues for key in each.claims)]
    return Bearing({*keys, *waiting, workload.key}, None if is_global else trees, is_whole)


class Forecast:
    """A copy of as much of the state as bears on one waiting workload."""

    def __init__(self, state: State, workload: Workload, now: int, *, is_whole: bool = True) -> None:
        """`is_whole` is false if `state` is itself a copy that lacks some of those that wait."""
        queue = state.queue_of(workload)
        assert queue is not None
        bearing = bearing_on(state, workload, queue)
        self._is_whole = is_whole and bearing.is_whole
        self._real = state
        self.state = fork(state, (state.workloads[key] for key in bearing.keys), now, bearing.trees)
        self.workload = self.state.waiter(workload.key)

    def add_estimate(self, answer: Explanation) -> None:
        """This uses the copy up."""
        if not self._is_whole:
            answer.add("Estimate", f"none: more than {MAX_WAITING:,} workloads would have to be played through")
            return
        state, now = self.state, self.state.now
        world = World(state, now)
        times = {key: run_time(self._real, workload, now) for key, workload in state.workloads.items()}
        for key, expected in times.items():
            world.take_over(state.workloads[key], Script.lasting(key, expected.length_ms if expected else None))
        bases: Counter[str] = Counter()
        is_growth = self.workload.key in state.increments
        for event in world.play():
            if event.workload == self.workload.key and isinstance(event.fact, _GRANTS):
                unknown = sum(times[key] is None for key in state.holders if key != event.workload)
                answer.estimate = Estimate(event.at, _basis(bases, self._timers_at(event.at), unknown))
                when = (
                    f"in about {words.span(event.at - now)} ({timestamp(event.at)})" if event.at > now else "any moment"
                )
                answer.add("Estimate", f"{when}, {answer.estimate.basis}")
                return
            if is_growth and event.workload == self.workload.key and isinstance(event.fact, _STOPS):
                answer.add("Estimate", "none: the workload is expected to stop first")
                return
            if isinstance(event.fact, facts.Finished) and (expected := times[event.workload]):
                bases[expected.basis] += 1
        if endless := [key for key in state.holders if times[key] is None and key != self.workload.key]:
            names = words.listed([words.seen_from(self.workload.namespace, key) for key in self._nearest(endless)])
            answer.add("Estimate", f"none: there is no maximum execution time, and no history to go by, for {names}")

    def _nearest(self, keys: list[str]) -> list[str]:
        """Of these holders, those in the trees of the parents that it still waits for, or else in its own."""
        state, own = self.state, self.workload
        awaited = [state.find(workload_key(own.namespace, parent.name)) for parent in own.after] or [own]
        trees = {queue.tree for each in awaited if each and (queue := state.queue_of(each))}
        return [key for key in keys if state.holders[key].queue.tree in trees] or keys

    def _timers_at(self, at: int) -> list[str]:
        """What was known beforehand to end at that time."""
        real, workload = self._real, self._real.workloads[self.workload.key]
        local, queue = real.local_queues[workload.namespace, workload.queue], real.queue_of(workload)
        assert queue is not None
        budgets = (each.options.budget for each in (local, queue))
        protected = (holder for each in queue.tree.queues if each.options.min_run_ms for holder in each.staying)
        ends = {
            "the renewal of its budget": [period_around(each.period, at)[0] for each in budgets if each],
            "the end of a minimum run time": [protected_until(holder) for holder in protected],
            "the end of its backoff": [workload.requeue_at],
        }
        return [what for what, times in ends.items() if at in times]


def _trees_on_its_nodes(state: State, workload: Workload, queue: QueueState) -> set[Tree]:
    """Those whose work is, or may be, placed where its own may."""
    names = [flavor.metadata.name for group in queue.groups for flavor in group.flavors]
    names += [pool_set_name(pod_set.node_pool) for pod_set in workload.pod_sets]
    node_sets = [state.nodes.sets[name] for name in names if name in state.nodes.sets]
    # Another flavor may have the same hosts.
    rooms = (leaf.room for node_set in node_sets for leaf in node_set.leaves.values() if leaf.room)
    sharing = {*node_sets, *(other for room in rooms for other in room.leaves)}
    return {each.tree for node_set in sharing for each in queues_on(state, node_set)}


def _rivals(line: Line, workload: Workload) -> Iterator[str]:
    """Those of its own shape that are behind it stay behind it."""
    own = line.members.get(workload.key)
    return (key for key, entry in line.members.items() if own is None or entry <= own)


def _basis(bases: Counter[str], timers: list[str], unknown: int) -> str:
    known = [text.format(words.counted(bases[basis], "workload")) for basis, text in _BASES.items() if bases[basis]]
    going_by = f"going by {words.listed([*known, *timers], 5)}, and " if known or timers else ""
    assumed = f"; work with no known run time ({unknown:,}) is taken to keep running" if unknown else ""
    return f"{going_by}if nothing new gets ahead of it{assumed}"
