"""Fetches from Redis what the pure answers need. Nothing here writes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import NamedTuple

import msgspec

from tidegate.engine.answers import words
from tidegate.engine.answers.arrays import explain_array
from tidegate.engine.answers.base import QUEUE_KEYS
from tidegate.engine.answers.dry_run import DryRun, dry_run
from tidegate.engine.answers.explain import Explanation, explain
from tidegate.engine.answers.history import Life, array_key, history
from tidegate.engine.answers.past import fold_until, waiting_by_shape
from tidegate.engine.answers.simulation.proposal import Proposal
from tidegate.engine.answers.simulation.trace import Arrival
from tidegate.engine.answers.simulation.what_if import Comparison, replay, run_trace
from tidegate.engine.client.errors import NotFoundError
from tidegate.engine.client.objects.changes import Change, parse_in_namespace
from tidegate.engine.client.reading.lookup import WORKLOAD, not_found
from tidegate.engine.client.reading.runners import add_runner
from tidegate.engine.client.session import Session
from tidegate.engine.client.work.submissions import WORK_KINDS
from tidegate.engine.errors import TidegateError
from tidegate.engine.fold.decision import Decision
from tidegate.engine.fold.statuses import status_of
from tidegate.engine.handlers.intake.arrays import gather_labelled
from tidegate.engine.model.files import FileError, load_configuration, read_documents
from tidegate.engine.model.objects.manifests import key_of, object_key
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.model.objects.workloads import Job, WorkloadManifest
from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.commands import AnyCommand, Delete, Submit
from tidegate.engine.protocol.executors import Executor
from tidegate.engine.protocol.records import Inbox, NodeRecord, Workload, workload_key
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.state.state import State
from tidegate.engine.store.history.replay import History
from tidegate.engine.store.history.replica import Replica
from tidegate.engine.store.store import Store
from tidegate.engine.store.views import Views

_NAMES_COMPARED = 5000
_QUEUES_NAMED = 5
_CLOCK_SKEW_MS = 60_000


class Present(NamedTuple):
    state: State
    now: int


def load_present(session: Session) -> Present:
    return session.call(lambda: Present(Replica(session.store).catch_up(), session.store.now_ms()))


def explain_named(session: Session, namespace: str, name: str) -> Explanation:
    state, now = load_present(session)
    found = state.named(workload_key(namespace, name))
    if found is None:
        raise NotFoundError(f"{not_found(WORKLOAD, namespace, name)}; {_hint(state, namespace, name)}")
    if not isinstance(found, Array):
        add_runner(answer := explain(state, found.key, now), session.store, found)
        return answer
    whole = explain_array(state, found, now)
    if whole.member:
        add_runner(whole, session.store, state.workloads[workload_key(namespace, whole.member)])
    return whole


def _members(state: State, key: str) -> list[Workload]:
    return [each for each in state.workloads.values() if array_key(each) == key]


def _hint(state: State, namespace: str, name: str) -> str:
    keys = [*state.workloads, *state.aliases, *state.arrays.named]
    if elsewhere := next((key for key in keys if key.endswith(f"/{name}")), None):
        return f"did you mean -n {elsewhere.partition('/')[0]}?"
    names = [key.partition("/")[2] for key in keys if key.startswith(f"{namespace}/")]
    if close := words.nearest(name, names[-_NAMES_COMPARED:]):
        return f"did you mean {close}?"
    return "if it was deleted, `tidegate history` still knows it"


def history_of(session: Session, namespace: str, name: str, archive: Path | None) -> list[Life]:
    key = workload_key(namespace, name)

    def read() -> list[Life]:
        record = History(session.store, archive)
        state, events = record.replay()
        if lives := history(key, events, state.find(key), _members(state, key), state.arrays.named.get(key)):
            return lives
        raise NotFoundError(f"{not_found(WORKLOAD, namespace, name)}, now or since {timestamp(record.oldest_ms())}")

    return session.call(read)


def read_change(paths: Sequence[str], config_path: Path | None, namespace: str | None, *, recursive: bool) -> Proposal:
    objects, nodes = [], []
    for document in read_documents(paths, recursive=recursive):
        manifest = parse_in_namespace(document, namespace)
        if isinstance(manifest, Job | WorkloadManifest):
            raise FileError(document.source, "kind", "only queues and nodes are changed here; give work with --trace")
        if isinstance(manifest, Node):
            nodes.append(NodeRecord(manifest))
        else:
            objects.append(manifest)
    return Proposal(objects, load_configuration(config_path) if config_path else None, nodes)


def present_queues(session: Session) -> Proposal:
    state = load_present(session).state
    return Proposal(list(state.objects.values()), state.configuration, list(state.nodes.records.values()))


def simulate_log(
    session: Session, change: Proposal, since: int | None, until: int | None, archive: Path | None
) -> Comparison:
    def run() -> Comparison:
        now = session.store.now_ms()
        state, events = History(session.store, archive).replay(since)
        if since is not None:
            events = fold_until(state, events, since)
            state.base.at = since if state.base.seq else 0
        return replay(state, events, change, min(now, until or now))

    return session.call(run)


def simulate_trace(
    queues: Proposal, arrivals: Sequence[Arrival], change: Proposal, *, in_parallel: bool = False
) -> Comparison:
    """With notes on work that never started, which would otherwise show only as a count."""
    comparison = run_trace(queues, arrivals, change, in_parallel=in_parallel)
    real = [key_of(each) for each in (*queues.objects, *change.objects) if each.kind == "LocalQueue"]
    named = Counter((each.namespace, each.queue) for each in arrivals)
    missing = [(*each, count) for each, count in named.items() if object_key("LocalQueue", *each) not in real]
    for namespace, name, count in missing[:_QUEUES_NAMED]:
        prefix = object_key("LocalQueue", namespace, "")
        close = words.nearest(name, (key.removeprefix(prefix) for key in real if key.startswith(prefix)))
        comparison.notes.append(
            f"LocalQueue {name}, which the trace names for {words.counted(count, 'workload')}, does not exist in "
            f"namespace {namespace}{f'; did you mean {close}?' if close else '.'}"
        )
    if left := max(comparison.before.total.still_waiting, comparison.after.total.still_waiting):
        comparison.notes.append(
            f"{words.counted(left, 'workload')} still waited when nothing was left to run, so the waits are too low. "
            "`submit --dry-run` says why such a workload cannot start."
        )
    return comparison


def try_submits(session: Session, submits: Sequence[Submit]) -> DryRun:
    return _try(session, [("submissions", submit) for submit in submits])


def try_changes(session: Session, changes: Sequence[Change]) -> tuple[DryRun, list[str]]:
    """Also returns where each command came from. As in a real `apply`, queue objects go first."""
    sent = sorted((each for each in changes if each.result != "unchanged"), key=lambda each: each.kind in WORK_KINDS)
    result = _try(session, [("submissions" if each.kind in WORK_KINDS else "control", each.command) for each in sent])
    return result, [each.source for each in sent]


def try_deletions(session: Session, deletions: Sequence[Delete]) -> DryRun:
    return _try(session, [("submissions" if each.kind == "Workload" else "control", each) for each in deletions])


def _try(session: Session, commands: Sequence[tuple[Inbox, AnyCommand]]) -> DryRun:
    state, now = load_present(session)
    return dry_run(state, commands, now)


def session_at(session: Session, at: int, archive: Path | None) -> Session:
    """A session whose views are those of an earlier time."""

    def load() -> State:
        if at > session.store.now_ms() + _CLOCK_SKEW_MS:
            raise TidegateError(f"{timestamp(at)} is in the future")
        state, events = History(session.store, archive).replay(at)
        fold_until(state, events, at)
        while state.arrays.labelled:
            gather_labelled(Decision(state, at))
        return state

    views = _PastViews(session.store, session.call(load), at)
    past = copy(session)
    past.store = copy(session.store)
    past.store.views = views
    return past


class _PastViews(Views):
    """Serves the hashes from a folded state, so that every way of reading them works on the past too."""

    def __init__(self, store: Store, state: State, at: int) -> None:
        super().__init__(store.connection, store.keys)
        keys, scopes = store.keys, {key: state.scope(key) for key in state.objects if key.startswith(QUEUE_KEYS)}
        self._state = state
        self._hashes: dict[str, Mapping[str, object]] = {
            keys.workloads: state.workloads,
            keys.arrays: state.arrays.named,
            keys.objects: state.objects,
            keys.nodes: state.nodes.records,
            keys.statuses: {key: status_of(state, scope) for key, scope in scopes.items() if scope},
            keys.waiting: waiting_by_shape(state, at),
        }

    def find_workload(self, key: str) -> Workload | None:
        return self._state.find(key)

    def members(self, array: Array) -> list[Workload]:
        return self._state.members_of(array)

    def workload_count(self) -> int:
        return len(self._state.workloads)

    def holders(self, executor: Executor | None = None) -> list[str]:
        return [key for key, holder in self._state.holders.items() if executor in (None, holder.workload.executor)]

    def _get(self, view: str, fields: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        entries = self._hashes[view]
        return ((field, msgspec.json.encode(entries[field])) for field in fields if field in entries)

    def _pages(self, view: str, prefix: str) -> Iterator[Iterable[tuple[str, bytes]]]:
        yield self._get(view, [field for field in self._hashes[view] if field.startswith(prefix)])
