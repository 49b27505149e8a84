"""The state of one instance."""

from bisect import bisect
from collections import Counter, OrderedDict
from collections.abc import Iterator
from operator import attrgetter

from msgspec import Struct, field

from tidegate.engine.model.basics.labels import NAMESPACE_NAME
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.objects.cluster import LimitRange
from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.protocol.arrays import Array, Work, newest
from tidegate.engine.protocol.records import Dependency, Outcome, Record, Workload, workload_key
from tidegate.engine.state.agenda import Agenda, Touched
from tidegate.engine.state.arrays import ArrayIndex, array_parent_key, parent_key
from tidegate.engine.state.footprints import Footprints
from tidegate.engine.state.increments import Increment
from tidegate.engine.state.keyed_heap import KeyedHeap
from tidegate.engine.state.nodes.index import NodeIndex
from tidegate.engine.state.queues import CohortState, Holder, Line, LocalQueueState, QueueState
from tidegate.engine.state.stale import Stale
from tidegate.engine.state.totals.census import Census
from tidegate.engine.state.totals.ledger import Ledger
from tidegate.engine.state.totals.tallies import Tallies


class Spending(Record):
    """What a queue had spent at one time, in that time's period."""

    at: int
    amount_ms: dict[str, float]


class Consumption(Record):
    """A LocalQueue's usage, decaying over time. Amounts are in cores, bytes and so on."""

    resources: dict[str, float]
    updated_at: int


class Binding(Record):
    """A `ParentBound` event. It holds for the workloads that were submitted before it and since the one before."""

    seq: int
    outcome: Outcome | None = None
    array: str = ""

    @property
    def parent_key(self) -> str:
        """Where those workloads are in `State.dependents`, or empty if there is nothing left to wait for."""
        return self.array and array_parent_key(self.array)


class Base(Record):
    """All that the log says, but for the workloads and nodes. With them, it is enough to build the rest of `State`."""

    seq: int = 0
    at: int = 0
    """With `seq`, the last event folded."""
    configuration: Configuration = Configuration()
    objects: dict[str, QueueObject] = {}
    clusters: dict[str, bool] = {}
    elected_at: int = 0
    sampled_at: int = 0
    consumption: dict[str, Consumption] = {}
    ledger: Ledger = field(default_factory=Ledger)
    spending: dict[str, Spending] = {}
    tallies: Tallies = field(default_factory=Tallies)
    arrays: dict[str, Array] = {}
    """By uid."""
    bindings: dict[str, list[Binding]] = {}
    """By parent, oldest first. See `fold.parents`."""


class State(Struct, eq=False):
    """Only the fold changes what is true. The policy changes only the agenda, and which lines are ready or parked.

    A Struct has slots: with this many attributes, CPython would look each one up in a dictionary.
    """

    base: Base = field(default_factory=Base)
    workloads: dict[str, Workload] = {}
    now: int = 0
    """The time by which the policy judges. A decision sets it, and so must a reader that asks the policy."""
    max_memory_bytes: int = 0
    """Redis's `maxmemory`, which the leader sets. 0 for no limit."""
    footprints: Footprints | None = None
    keeps_totals: bool = True
    """Whether the fold keeps the tallies, the census and the ledger, on which no decision depends."""
    frozen: dict[str, Workload] = {}
    """The workloads of a snapshot that is being written. The fold leaves a copy here before it changes one."""

    queues: dict[str, QueueState] = {}
    cohorts: dict[str, CohortState] = {}
    local_queues: dict[tuple[str, str], LocalQueueState] = {}
    nodes: NodeIndex = field(default_factory=NodeIndex)
    referrers: dict[str, dict[str, None]] = {}
    """For the key of a cohort, flavor, check or Topology: the keys of the objects that name it."""
    stale: Stale | None = None
    orphaned_queues: dict[QueueState, None] = {}
    """Those that no object names, kept for the workloads that hold or claim their quota."""
    holding_places: dict[QueueState, None] = {}
    """The queues with backfill whose work may be placed. The trees that place work all share this one dict."""
    limit_ranges_by_namespace: dict[str, dict[str, LimitRange]] = {}
    default_priority_class: str = ""
    terminating: dict[str, None] = {}
    """Objects that were deleted while in use."""

    # Every workload is in exactly one of these four.
    lines: dict[str, Line] = {}
    sidelined: dict[str, None] = {}
    """Pending, but not in line: deactivated, gated, backing off, or waiting for its victims."""
    holders: dict[str, Holder] = {}
    finished: OrderedDict[str, None] = field(default_factory=OrderedDict)

    increments: dict[str, Increment] = {}
    """Of the holders that wait to grow. Each is in a line, or has a claim."""
    uids: set[str] = set()
    aliases: dict[str, str] = {}
    arrays: ArrayIndex = field(default_factory=ArrayIndex)
    payload_users: Counter[str] = field(default_factory=Counter)
    dependents: dict[str, dict[str, bool]] = {}
    """By parent: the workloads that wait for it, each with whether any outcome will do."""
    binding_users: Counter[int] = field(default_factory=Counter)
    unready: set[str] = set()
    """Holders whose pods are not ready."""
    timers: KeyedHeap = field(default_factory=KeyedHeap)
    """Entries are (when, what, workload)."""

    census: Census = field(default_factory=Census)
    agenda: Agenda = field(default_factory=Agenda)
    touched: Touched = field(default_factory=Touched)

    def __repr__(self) -> str:
        return f"<State at {self.tail}>"

    @property
    def tail(self) -> str:
        return f"{self.base.at}-{self.base.seq}"

    @property
    def configuration(self) -> Configuration:
        return self.base.configuration

    @property
    def shortcuts(self) -> bool:
        """The one switch for all that only saves the scheduler time."""
        return self.base.configuration.tidegate.scheduler.shortcuts

    @property
    def objects(self) -> dict[str, QueueObject]:
        return self.base.objects

    def find(self, key: str) -> Workload | None:
        """By its own name, or else by its owner's."""
        return self.workloads.get(key) or self.workloads.get(self.aliases.get(key, ""))

    def waiter(self, key: str) -> Workload:
        """What a key in a line or among the claims stands for: a workload, or its growth."""
        return self.increments.get(key) or self.workloads[key]

    def named(self, key: str) -> Work | None:
        """The workload or array that was last submitted under this name."""
        return newest(self.find(key), self.arrays.named.get(key))

    def parent(self, namespace: str, dependency: Dependency) -> Work | None:
        """The work that has this name now. For a workload that already waits, use `parents_of`."""
        if dependency.array:
            return self.base.arrays.get(dependency.array)
        return self.find(workload_key(namespace, dependency.name))

    def parents_of(self, child: Workload) -> Iterator[tuple[Dependency, Work | Binding | None]]:
        """What each entry of its list means to a workload that waits. A `Binding` stands for work that has gone."""
        for listed in child.after:
            dependency, gone = listed, None
            for _, binding in self.bindings_for(child, parent_key(child.namespace, listed)):
                if binding.array:
                    dependency = Dependency(listed.name, listed.any_outcome, binding.array)
                else:
                    gone = binding
            parent = None if gone else self.parent(child.namespace, dependency)
            # Outside a cluster a parent comes first, so newer work has only taken the name of one that was deleted.
            yield dependency, parent if parent and (child.owner or parent.seq < child.seq) else gone

    def parents_left(self, child: Workload) -> tuple[Dependency, ...]:
        """Its list without those that have ended as it needs, which a long list may still name."""
        return tuple(
            each
            for each, parent in self.parents_of(child)
            if not (parent and each.is_met_by(parent.outcome)) and not (each.any_outcome and type(parent) is Binding)
        )

    def bindings_for(self, child: Workload, key: str) -> list[tuple[str, Binding]]:
        """At most two, each with its key: a name may have come to mean an array, which has since gone."""
        found = []
        while (listed := self.base.bindings.get(key)) and child.seq < listed[-1].seq:
            binding = listed[bisect(listed, child.seq, key=attrgetter("seq"))]
            found.append((key, binding))
            key = binding.parent_key
        return found

    def members_of(self, array: Array) -> list[Workload]:
        """Those that still exist, in the order of their submission."""
        return [self.workloads[key] for key in map(self.arrays.members.get, array.member_fields()) if key]

    def namespace_labels(self, namespace: str) -> dict[str, str]:
        found = self.objects.get(f"Namespace/{namespace}")
        return found.metadata.labels if found else {NAMESPACE_NAME: namespace}

    def limit_ranges(self, namespace: str) -> list[LimitRange]:
        by_name = self.limit_ranges_by_namespace.get(namespace, {})
        return [by_name[name] for name in sorted(by_name)]

    def scope(self, key: str) -> QueueState | CohortState | LocalQueueState | None:
        """By the key of its object."""
        kind, _, name = key.partition("/")
        if kind == "LocalQueue":
            namespace, _, name = name.partition("/")
            return self.local_queues.get((namespace, name))
        if kind == "Cohort":
            return self.cohorts.get(name)
        return self.queues.get(name) if kind == "ClusterQueue" else None

    def ensure_stale(self) -> Stale:
        if self.stale is None:
            self.stale = Stale()
        return self.stale

    def ensure_queue(self, name: str) -> QueueState:
        if name not in self.queues:
            self.queues[name] = QueueState(name)
        return self.queues[name]

    def ensure_local_queue(self, namespace: str, name: str) -> LocalQueueState:
        local = self.local_queues.get((namespace, name))
        if local is None:
            local = self.local_queues[namespace, name] = LocalQueueState(namespace, name)
        return local

    def queue_of(self, workload: Workload) -> QueueState | None:
        """The ClusterQueue whose quota the workload holds or would get."""
        if workload.admission:
            return self.queues.get(workload.admission.cluster_queue)
        local = self.local_queues.get((workload.namespace, workload.queue))
        return local.queue if local else None
