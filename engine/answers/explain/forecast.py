"""When a workload will start: the core is run on, with every run time that is declared or known from history."""

from collections import Counter
from collections.abc import Iterator

from tidegate.engine import events as facts
from tidegate.engine.answers import words
from tidegate.engine.answers.accounting import first_shape
from tidegate.engine.answers.base import fork
from tidegate.engine.answers.explain.explanation import Estimate, Explanation
from tidegate.engine.answers.run_times import RunTime, expected_run_time
from tidegate.engine.answers.simulation.script import Script
from tidegate.engine.answers.simulation.world import World
from tidegate.engine.state.nodes import Line
from tidegate.engine.state.state import State
from tidegate.engine.waiting import timestamp
from tidegate.engine.workload import Workload

MAX_WAITING = 5000
"""With more than this many workloads to play through, no estimate is made."""

_BASES = {"declared": "the maximum execution time of {}", "history": "earlier runs for {}"}


def run_time(state: State, workload: Workload, now: int) -> RunTime | None:
    earlier = state.base.ledger.run_times.get(first_shape(workload))
    elapsed_ms = now - workload.admitted_at if workload.admitted_at else 0
    return expected_run_time(workload, earlier.latest_ms if earlier else (), elapsed_ms, workload.past_execution_ms)


class Forecast:
    """A copy of as much of the state as bears on one waiting workload."""

    def __init__(self, state: State, workload: Workload, now: int) -> None:
        queue = state.queue_of(workload)
        assert queue is not None
        is_global = workload.after or state.configuration.wait_for_pods_ready.block_admission
        queues = set(state.queues.values() if is_global else queue.tree.queues)
        lines = [line for line in state.lines.values() if line.local_queue.queue in queues]
        keys = [key for key, holder in state.holders.items() if holder.queue in queues]
        waiting = [key for line in lines for key in _rivals(line, workload)]
        waiting += [key for key in state.sidelined if state.queue_of(state.workloads[key]) in queues]
        self._is_whole = len(waiting) <= MAX_WAITING
        if not self._is_whole:
            waiting = [*(line.members.first()[-1] for line in lines), *(key for each in queues for key in each.claims)]
        self._real = state
        self.state = fork(
            state,
            (state.workloads[key] for key in {*keys, *waiting, workload.key}),
            now,
            None if is_global else [queue.tree],
        )
        self.workload = self.state.workloads[workload.key]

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
        for event in world.play():
            if event.workload == self.workload.key and isinstance(event.fact, facts.Admitted | facts.Reserved):
                unknown = sum(times[key] is None for key in state.holders if key != event.workload)
                answer.estimate = Estimate(event.at, _basis(bases, unknown))
                when = (
                    f"in about {words.span(event.at - now)} ({timestamp(event.at)})" if event.at > now else "any moment"
                )
                answer.add("Estimate", f"{when}, {answer.estimate.basis}")
                return
            if isinstance(event.fact, facts.Finished) and (expected := times[event.workload]):
                bases[expected.basis] += 1
        if any(times[key] is None for key in state.holders):
            answer.add("Estimate", "none: the work in its way has no maximum execution time, and no history to go by")


def _rivals(line: Line, workload: Workload) -> Iterator[str]:
    """Those of its own shape that are behind it stay behind it."""
    own = line.members.get(workload.key)
    return (key for key, entry in line.members.items() if own is None or entry <= own)


def _basis(bases: Counter[str], unknown: int) -> str:
    known = [text.format(words.counted(bases[basis], "workload")) for basis, text in _BASES.items() if bases[basis]]
    going_by = f"going by {words.listed(known)}, and " if known else ""
    assumed = f"; work with no known run time ({unknown:,}) is taken to keep running" if unknown else ""
    return f"{going_by}if nothing new gets ahead of it{assumed}"
