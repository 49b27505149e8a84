"""What commands would start, move or evict now. The core decides on a copy of the state, and nothing is sent."""

from collections.abc import Sequence
from copy import deepcopy

from tidegate.engine.answers import words
from tidegate.engine.answers.base import Answer, fork
from tidegate.engine.answers.explain import Explanation, explain
from tidegate.engine.core import decide
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.commands import AnyCommand, InboxEntry, Release, encode_command
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import Eviction, Inbox, PodSetAssignment, recast
from tidegate.engine.state.state import State

_EXPLAINED = 3


class Start(Answer):
    workload: str
    cluster_queue: str
    pod_sets: tuple[PodSetAssignment, ...]
    text: str


class ForeseenEviction(Answer):
    workload: str
    eviction: Eviction
    text: str


class Move(Answer):
    workload: str
    host: str
    """The one that its pods would leave."""
    pod_sets: tuple[PodSetAssignment, ...]
    text: str


class Rejection(Answer):
    position: int
    """Among the commands."""
    message: str


class DryRun(Answer):
    rejected: list[Rejection] = []
    evicted: list[ForeseenEviction] = []
    moved: list[Move] = []
    started: list[Start] = []
    waiting: list[str] = []
    """The submitted workloads that would not start."""
    explanations: list[Explanation] = []
    """For the first few of those that differ."""


def dry_run(real: State, commands: Sequence[tuple[Inbox, AnyCommand]], now: int) -> DryRun:
    """Those that it evicts are taken to stop at once. Those that are stopping already keep their quota."""
    state = fork(real, real.workloads.values(), now)
    state.base.ledger.run_times = deepcopy(real.base.ledger.run_times)
    # What is due anyway is not the doing of these commands.
    _settle(state, [], now)
    batch = [_submission(position, *each) for position, each in enumerate(commands)]
    answer, submitted = DryRun(), []
    places = {key: each.workload.admission for key, each in state.holders.items() if each.place}
    while batch:
        events, batch = _settle(state, batch, now), []
        for event in events:
            _note(answer, event, after_evictions=bool(answer.evicted))
            if isinstance(event.fact, facts.Submitted):
                submitted.append(event.workload)
            elif isinstance(event.fact, facts.Moved) and (before := places.get(event.workload)):
                text = f"would have its pods moved {words.move(event.fact.host, before.pod_sets, event.fact.pod_sets)}"
                answer.moved.append(Move(event.workload, event.fact.host, event.fact.pod_sets, text))
            elif isinstance(event.fact, facts.Evicted):
                namespace, name = event.workload.split("/")
                batch.append(
                    _submission(-1, "control", Release(name=name, namespace=namespace, attempt=event.fact.attempt))
                )
    answer.waiting = [key for key in submitted if not state.workloads[key].holds_quota]
    by_shape = {state.workloads[key].shape: key for key in reversed(answer.waiting)}
    firsts = sorted(by_shape.values(), key=lambda key: state.workloads[key].seq)
    answer.explanations = [explain(state, key, now) for key in firsts[:_EXPLAINED]]
    return answer


def _submission(position: int, inbox: Inbox, command: AnyCommand) -> InboxEntry:
    return InboxEntry(inbox, f"0-{position}", command.op, encode_command(command))


def _settle(state: State, batch: list[InboxEntry], now: int) -> list[Event]:
    decisions = [decide(state, batch, now)]
    while not decisions[-1].at_rest:
        decisions.append(decide(state, decisions[-1].unread, now))
    return [event for decision in decisions for event in decision.events]


def _note(answer: DryRun, event: Event, *, after_evictions: bool) -> None:
    fact, key = event.fact, event.workload
    if isinstance(fact, facts.Rejected):
        answer.rejected.append(Rejection(int(fact.submission.removeprefix("0-")), fact.message))
    elif isinstance(fact, facts.Evicted):
        text = f"would be evicted: {words.why_evicted(key.partition('/')[0], fact)}"
        answer.evicted.append(ForeseenEviction(key, recast(fact, Eviction), text))
    elif isinstance(fact, facts.Admitted | facts.Reserved):
        text = f"would start in {words.granted(fact)}"
        if isinstance(fact, facts.Reserved):
            text += ", once its admission checks pass"
        elif after_evictions:
            text += ", once the evicted have stopped"
        answer.started.append(Start(key, fact.cluster_queue, fact.pod_sets, text))
