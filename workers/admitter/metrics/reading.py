"""A copy of the figures that a scrape needs. Admission waits while it is taken, so nothing is formatted here."""

from heapq import nlargest
from typing import NamedTuple

import msgspec

from tidegate.engine.answers.topology_use import TopologyUse, topology_use
from tidegate.engine.fold.statuses import local_queue_inactive
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.model.objects.queues import ClusterQueue, LocalQueue
from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.budgets import Balance, Spender, balances
from tidegate.engine.rules.fair_share import NO_SHARE, Share, share_of
from tidegate.engine.rules.usage_fairness import local_queue_usage
from tidegate.engine.state.queues import CohortState, LocalQueueState, QueueState, QuotaScope
from tidegate.engine.state.quota import Usage
from tidegate.engine.state.state import Base, State
from tidegate.engine.state.totals.census import LabelledQueue
from tidegate.engine.state.totals.tallies import Tallies

MOST_NODE_SETS = 100
"""Any Node can name a new pool, so only the largest sets are reported."""


class Load(msgspec.Struct, gc=False):
    """What is in a ClusterQueue or LocalQueue."""

    is_active: bool
    pending: int
    in_turn: int
    """The pending workloads that are to be tried next, as against those that were tried or cannot be."""
    reserving: int
    admitted: int
    finished: int
    reserved_usage: Usage
    admitted_usage: Usage


class QueueReading(msgspec.Struct, gc=False):
    object: ClusterQueue
    parent: str
    """Empty without a cohort, and under a cycle of cohorts."""
    load: Load
    share: Share
    preemption_skips: int


class LocalQueueReading(msgspec.Struct, gc=False):
    object: LocalQueue
    load: Load
    fair_usage: float


class CohortReading(NamedTuple):
    object: QueueObject | None
    parent: str
    quota: Usage
    share: Share


class PendingShapes(NamedTuple):
    """The pending workloads by shape."""

    samples: list[Workload]
    counts: list[int]
    rules: State
    """Only what turns requests into amounts: the configuration, LimitRanges and RuntimeClasses."""


class Reading(NamedTuple):
    configuration: Configuration
    queues: dict[str, QueueReading]
    local_queues: dict[tuple[str, str], LocalQueueReading]
    cohorts: dict[str, CohortReading]
    admitted_by_label: dict[LabelledQueue, int]
    backlog: PendingShapes | None
    workload_counts: dict[str, int]
    balances: list[Balance]
    evicting_since: dict[str, int]
    """By ClusterQueue, the time of the oldest eviction whose work has not stopped."""
    node_sets: list[TopologyUse]
    packed_tallies: bytes
    """Encoding is the quickest deep copy."""

    def unpack_tallies(self) -> Tallies:
        return msgspec.msgpack.decode(self.packed_tallies, type=Tallies)


def read_state(state: State) -> Reading:
    """Call with the admitter's lock held."""
    in_turn = _in_turn(state)
    holding, finished = len(state.holders), len(state.finished)
    spenders: list[Spender] = [*state.queues.values(), *state.local_queues.values()]
    return Reading(
        state.configuration,
        {name: _queue(state, queue, in_turn) for name, queue in state.queues.items() if queue.object},
        {
            key: LocalQueueReading(local.object, _local_load(state, local, in_turn), local_queue_usage(state, local))
            for key, local in state.local_queues.items()
            if local.object
        },
        {name: _cohort(state, cohort) for name, cohort in state.cohorts.items()},
        dict(state.census.admitted),
        _backlog(state) if state.configuration.metrics.enable_cluster_queue_resources else None,
        {"waiting": len(state.workloads) - holding - finished, "holding": holding, "finished": finished},
        [balance for spender in spenders if spender.options.budget for balance in balances(state, spender)],
        {name: at for name, queue in state.queues.items() if (at := _evicting_since(queue))},
        list(map(topology_use, nlargest(MOST_NODE_SETS, state.nodes.sets.values(), key=lambda each: each.node_count))),
        msgspec.msgpack.encode(state.base.tallies),
    )


def _evicting_since(queue: QueueState) -> int:
    if len(queue.holders) == len(queue.staying):
        return 0
    workloads = (holder.workload for holder in queue.holders.values())
    return min((each.evicted_at for each in workloads if each.state == "Evicting"), default=0)


def _in_turn(state: State) -> dict[LocalQueueState, int]:
    counts: dict[LocalQueueState, int] = {}
    for queue in state.queues.values():
        for waitlist in queue.waitlists.values():
            for shape in waitlist.ready_shapes():
                line = state.lines[shape]
                counts[line.local_queue] = counts.get(line.local_queue, 0) + len(line.members)
    return counts


def _queue(state: State, queue: QueueState, in_turn: dict[LocalQueueState, int]) -> QueueReading:
    ready = finished = 0
    for local in queue.local_queues.values():
        ready += in_turn.get(local, 0)
        finished += state.census.finished.get((local.namespace, local.name), 0)
    reserved = {pair: cell.used for pair, cell in queue.held.items()}
    counts = queue.pending_count, ready, len(queue.holders), queue.admitted_count, finished
    load = Load(queue.inactive is None, *counts, reserved, queue.admitted_usage.copy())
    return QueueReading(queue.definition, _parent(queue), load, _share(state, queue), queue.preemption_skips)


def _local_load(state: State, local: LocalQueueState, in_turn: dict[LocalQueueState, int]) -> Load:
    return Load(
        local_queue_inactive(local) is None,
        0 if local.stopped else local.pending_count,
        in_turn.get(local, 0),
        len(local.holders),
        local.admitted_count,
        state.census.finished.get((local.namespace, local.name), 0),
        local.reserved_usage,
        local.admitted_usage.copy(),
    )


def _cohort(state: State, cohort: CohortState) -> CohortReading:
    quota = {pair: cell.subtree for pair, cell in cohort.held.items() if cell.subtree}
    return CohortReading(state.objects.get(cohort.key), _parent(cohort), quota, _share(state, cohort))


def _parent(scope: QuotaScope) -> str:
    return scope.parent.name if scope.parent else ""


def _share(state: State, scope: QuotaScope) -> Share:
    return share_of(scope, scope.held) if state.configuration.fair_sharing else NO_SHARE


def _backlog(state: State) -> PendingShapes:
    rules = State()
    rules.base = Base(configuration=state.configuration)
    rules.objects.update({key: found for key, found in state.objects.items() if key.startswith("RuntimeClass/")})
    rules.limit_ranges_by_namespace = {name: dict(each) for name, each in state.limit_ranges_by_namespace.items()}
    lines, census = state.lines.values(), state.census
    samples = [line.sample for line in lines] + [census.samples[shape] for shape in census.sidelined]
    return PendingShapes(samples, [len(line.members) for line in lines] + list(census.sidelined.values()), rules)
