"""`simulate`: the same work under changed queues or nodes, beside what happened or would happen without the change."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import Literal

from tidegate.engine.answers import words
from tidegate.engine.answers.base import Answer, fork
from tidegate.engine.answers.simulation.enact import Arriving
from tidegate.engine.answers.simulation.measures import Outcome, Tally
from tidegate.engine.answers.simulation.other_core import in_another_process
from tidegate.engine.answers.simulation.proposal import Proposal, subject_of
from tidegate.engine.answers.simulation.recording import Recording
from tidegate.engine.answers.simulation.script import Input, Script
from tidegate.engine.answers.simulation.trace import Arrival
from tidegate.engine.answers.simulation.world import World
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.objects.manifests import key_of
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import Record, workload_key
from tidegate.engine.state.state import State

TRACE_START_MS = 1_704_067_200_000
"""1 January 2024, when a day, a week and a month all began, so every budget starts with the trace."""

_TIMER_SLACK_MS = 250
_LONG_TRACE = 5000


class Comparison(Answer):
    source: Literal["log", "trace"]
    since: int | None
    until: int | None
    """The part of the log that was replayed."""
    workloads: int
    changed: list[str]
    before: Outcome
    """What happened; for a trace, what happens without the change."""
    after: Outcome
    same_order: bool
    """Whether the same attempts were admitted in the same order."""
    notes: list[str]


def replay(start: State, events: Iterable[Event], change: Proposal, until: int) -> Comparison:
    """`events` follow `start`. The change holds from the start on, in place of all recorded edits of its objects."""
    events = iter(events)
    first = next(events, None)
    since = start.base.at or (first.at if first else until)
    recording, happened = Recording(start), Tally(start, since)
    objects, configuration = dict(start.objects), start.configuration
    nodes = {name: record.node for name, record in start.nodes.records.items()}
    gone = set[str]()
    for event in chain([first] if first else [], events):
        if event.at > until:
            break
        recording.note(event)
        happened.note(event)
        if event.workload:
            continue
        if isinstance(event.fact, facts.Applied):
            objects[key_of(event.fact.object)] = event.fact.object
        elif isinstance(event.fact, facts.Deleted):
            objects.pop(subject_of(event.fact), None)
        elif isinstance(event.fact, facts.Configured):
            configuration = event.fact.configuration
        elif isinstance(event.fact, facts.NodeApplied):
            nodes[event.fact.node.metadata.name] = event.fact.node
            gone.discard(event.fact.node.metadata.name)
        elif isinstance(event.fact, facts.NodeDeleted):
            gone.add(event.fact.name)
    unfinished = recording.close(until)

    last_nodes = {name: node for name, node in nodes.items() if name not in gone}
    change = change.removing_from(nodes).against(objects, configuration, last_nodes)
    world = _world_of(start, recording, change, since)
    simulated = _play(world, until)
    count = sum(not each.outcome for each in start.workloads.values())
    count += sum(isinstance(given.fact, facts.Submitted) for given, _ in recording.inputs)
    guessed = f"{words.counted(unfinished, 'workload')} had not ended, so run times were assumed."
    outcomes = happened.close(until), simulated.close(until)
    same = _order(happened) == _order(simulated)
    return Comparison("log", since, until, count, change.names(), *outcomes, same, [guessed] if unfinished else [])


def run_trace(
    queues: Proposal, arrivals: Sequence[Arrival], change: Proposal, *, in_parallel: bool = False
) -> Comparison:
    """Both runs start empty, from the objects and configuration of `queues`, and go on until all is done.

    `in_parallel` lets a long trace use `multiprocessing`, which the calling program must be fit for.
    """
    objects = {key_of(each): each for each in queues.objects}
    nodes = {each.node.metadata.name: each.node for each in queues.nodes}
    change = change.removing_from(nodes).against(objects, queues.configuration or Configuration(), nodes)
    baseline = partial(_play_trace, queues.as_facts(), arrivals)
    is_worth_a_process = in_parallel and change.names() and len(arrivals) >= _LONG_TRACE
    with in_another_process(baseline) if is_worth_a_process else nullcontext(baseline) as await_baseline:
        changed = _play_trace([*queues.as_facts(), *change.as_facts()], arrivals) if change.names() else None
        before, old_order = await_baseline()
    after, new_order = changed or (before, old_order)
    return Comparison("trace", None, None, len(arrivals), change.names(), before, after, old_order == new_order, [])


def _play_trace(setup: list[Record], arrivals: Sequence[Arrival]) -> tuple[Outcome, list[tuple[str, int]]]:
    tally = _play(trace_world(setup, arrivals), None)
    return tally.close(None), _order(tally)


def _world_of(start: State, recording: Recording, change: Proposal, since: int) -> World:
    state = fork(start, start.workloads.values(), since)
    world = World(state, since, stop_ms=recording.typical_stop_ms, timer_slack_ms=_TIMER_SLACK_MS)
    for fact in change.as_facts():
        world.plan(Input(since, 0, 0, fact))
    for key, inherited in recording.inherited.items():
        world.take_over(state.workloads[key], inherited)
    overridden = set(change.subjects())
    for given, script in recording.inputs:
        if script or subject_of(given.fact) not in overridden:
            world.plan(given, script)
    return world


def trace_world(setup: list[Record], arrivals: Iterable[Arrival]) -> World:
    world = World(State(), TRACE_START_MS)
    for fact in setup:
        world.plan(Input(TRACE_START_MS, 0, 0, fact))
    for number, arrival in enumerate(arrivals, 1):
        script = Script.lasting(workload_key(arrival.namespace, arrival.name), round(1000 * arrival.run_seconds))
        world.plan(
            Input(TRACE_START_MS + round(1000 * arrival.at_seconds), 0, number, Arriving(arrival, number)), script
        )
    return world


def _play(world: World, until: int | None) -> Tally:
    tally, world.state.keeps_totals = Tally(world.state, world.now), False
    for event in world.play(until):
        tally.note(event)
    return tally


def _order(tally: Tally) -> list[tuple[str, int]]:
    return [each[1:] for each in tally.admissions]
