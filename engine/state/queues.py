"""The live counterparts of queues: cohort trees, ClusterQueues, LocalQueues, and the workloads in them.

Dicts with `None` values stand in for sets throughout, so that every run visits them in the same order.
"""

from __future__ import annotations

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

import msgspec

from tidegate.engine.model.objects.queue_options import QueueOptions
from tidegate.engine.model.objects.queues import ClusterQueue, LocalQueue, Preemption, ResourceFlavor
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.state.backlog import Needs, Rank
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.grants import Grant
from tidegate.engine.state.keyed_heap import KeyedHeap
from tidegate.engine.state.nodes.domains import Place
from tidegate.engine.state.nodes.gangs import Gang
from tidegate.engine.state.quota import Cells, Usage
from tidegate.engine.state.waitlist import Waitlist


class Inactive(NamedTuple):
    """Why a queue admits nothing, as in its Active condition."""

    reason: str
    message: str

    @classmethod
    def missing(cls, name: str) -> Inactive:
        return cls("ClusterQueueDoesNotExist", f"ClusterQueue {name} does not exist")


class FlavorGroup(NamedTuple):
    resources: tuple[str, ...]
    flavors: tuple[ResourceFlavor, ...]


class Tree:
    """The ClusterQueues that compete with each other: those under one root cohort, or one on its own."""

    def __init__(self, root: QuotaScope) -> None:
        self.root = root
        self.queues: list[QueueState] = []
        self.with_ready: dict[QueueState, None] = {}
        self.with_parked: dict[QueueState, None] = {}
        self.with_claims: dict[QueueState, None] = {}
        self.with_backfill: list[QueueState] = []
        self.holding_places: dict[QueueState, None] = {}
        """If its work may be placed: the queues of all trees whose holds may keep a place from it."""
        self.with_min_run: list[QueueState] = []
        self.budgets_checked_at = -1
        self.claims_are_due = False
        """Quota has come free since the claims were last looked at."""
        self.preempted: set[str] = set()
        """Evicted by preemption since the last outside change, so not to be again."""
        self.stopping: set[str] = set()
        """Just preempted or drained, and not released yet. The tree waits a moment for them."""
        self.preempting: dict[QueueState, None] = {}
        """The queues that go on during that wait, because their heads had to preempt."""
        self.all_wait = False
        """Whether even those wait."""
        self.first_victims: dict[QueueState, Rank] = {}
        """Where the first of each queue's victims will stand in line when it returns."""

    @property
    def meets_holds(self) -> bool:
        return bool(self.with_backfill or self.holding_places)

    def disturb(self) -> None:
        """Something came from outside: a submission, a finish, an edit or a timer."""
        if self.preempted or self.stopping or self.preempting:
            self.preempted.clear()
            self.end_wait()

    def end_wait(self) -> None:
        self.stopping.clear()
        if self.preempting:
            self.preempting, self.first_victims, self.all_wait = {}, {}, False


class QuotaScope:
    """A ClusterQueue or a cohort.

    Quota is counted twice. `held` is what is reserved now, as in Redis. `planned` is how it will be once the evicted
    have stopped and their preemptors have started. The policy reasons about `planned`, and reserves what fits both.
    """

    def __init__(self, kind: str, name: str) -> None:
        self.name = name
        self.key = f"{kind}/{name}"
        self.parent: CohortState | None = None
        self.weight = Fraction(1)
        self.planned = Cells()
        self.held = Cells()
        self.tree = Tree(self)

    def ancestors(self) -> list[CohortState]:
        """From the parent up."""
        return [self.parent, *self.parent.ancestors()] if self.parent else []


class CohortState(QuotaScope):
    def __init__(self, name: str) -> None:
        super().__init__("Cohort", name)
        self.cohorts: list[CohortState] = []
        self.queues: list[QueueState] = []
        self.height = 0
        self.lendable: dict[str, int] = {}
        """Per resource, over all flavors: what its children's shares are shares of."""


class QueueState(QuotaScope):
    """It outlives its object for as long as anything refers to it."""

    def __init__(self, name: str) -> None:
        super().__init__("ClusterQueue", name)
        self.tree.queues.append(self)
        self.object: ClusterQueue | None = None
        self.preemption = Preemption()
        self.is_strict = False
        self.options = QueueOptions()
        self.inactive: Inactive | None = Inactive.missing(name)
        self.groups: tuple[FlavorGroup, ...] = ()
        self.local_queues: dict[str, LocalQueueState] = {}
        self.pending_count = 0
        """Of the LocalQueues that are not stopped."""

        self.holders: dict[str, Holder] = {}
        self.staying: list[Holder] = []
        """The holders that are not being evicted, by `rank`: the first to be preempted is last."""
        self.admitted_count = 0
        self.admitted_usage: Usage = defaultdict(int)
        self.claims: dict[str, Allocation] = {}
        self.holder_sums: dict[int | None, Usage] = {}
        """What the shortcuts have worked out about `staying`. It is forgotten when that changes."""

        self.waitlists: dict[LocalQueueState | None, Waitlist] = {}
        """One under None, or one for each LocalQueue where usage ranks those. None is empty."""
        self.least_needed: Usage | None = None
        """No parked line can start unless one of these is free. Forgotten when a line parks, or a holder changes."""
        self.over_budget: dict[str, Line] = {}
        """Lines that are in no waitlist until a budget renews."""
        self.spent_budgets: set[tuple[str, str, int]] | None = None
        """Each one's queue, resource and renewal, when they were last checked. None if that is out of date."""
        self.by_age: dict[int, KeyedHeap] = {}
        """With backfill, the lines of each priority. Entries are (queue time, event number, shape)."""
        self.last_preemptor = ""
        self.preemption_skips = 0
        """1 if, in its last cycle, its head had victims but an earlier head took them or their quota."""

    @property
    def definition(self) -> ClusterQueue:
        """The object of a queue that is known to have one, such as an active queue."""
        assert self.object is not None
        return self.object

    @property
    def keeps_quota(self) -> bool:
        """Whether a head that is short of quota keeps what it has from later heads. It need not if it can reclaim."""
        return self.parent is not None and self.preemption.reclaim_within_cohort != "Any"

    def define(self, definition: ClusterQueue | None) -> None:
        self.object = definition
        if definition:
            self.preemption = definition.spec.preemption
            self.is_strict = definition.spec.queueing_strategy == "StrictFIFO"


class LocalQueueState:
    """There is one for every name that a workload gives, whether or not it has an object."""

    def __init__(self, namespace: str, name: str) -> None:
        self.namespace = namespace
        self.name = name
        self.key = f"LocalQueue/{namespace}/{name}"
        self.object: LocalQueue | None = None
        self.options = QueueOptions()
        self.stopped = True
        """One that has no object counts as stopped."""
        self.queue: QueueState | None = None
        self.lines: dict[str, Line] = {}
        self.demands: dict[str, Demand] = {}
        self.grants: dict[str, Grant] = {}
        self.holders: dict[str, Holder] = {}
        self.workload_count = 0
        """All that are not finished."""
        self.pending_count = 0
        self.admitted_count = 0
        self.unadmitted_usage: Usage = defaultdict(int)
        """Reserved by workloads that await their admission checks."""
        self.admitted_usage: Usage = defaultdict(int)

    @property
    def reserved_usage(self) -> Usage:
        usage = dict(self.admitted_usage)
        for pair, amount in self.unadmitted_usage.items():
            usage[pair] = usage.get(pair, 0) + amount
        return usage


class Line:
    """The waiting workloads of one shape, oldest first. If the first cannot start, none can."""

    __slots__ = ("demand", "failure", "filed", "local_queue", "members", "needs", "sample", "shape", "verdict")

    def __init__(self, sample: Workload, local_queue: LocalQueueState) -> None:
        self.shape = sample.shape
        self.sample = sample
        """A copy of a member, for the fields that the shape covers."""
        self.local_queue = local_queue
        self.members = KeyedHeap()
        """Entries are (queue time, event number, key)."""
        self.demand: Demand | None = None
        """None until it is worked out, and while something other than quota bars the line."""
        self.needs: Needs | None = None
        """The least with which its first workload could start, once a shortcut has asked."""
        self.filed: tuple[QueueState, LocalQueueState | None] | None = None
        """The queue in which it waits, and the key of its waitlist there."""
        self.failure: Waiting | None = None
        """Why it last failed, which is its verdict again whenever it is sure to fail."""
        self.verdict: Waiting | None = None

    def unfile(self) -> None:
        if self.filed is None:
            return
        self.leave_waitlist()
        queue, priority = self.filed[0], self.sample.priority or 0
        if (ages := queue.by_age.get(priority)) is not None:
            ages.discard(self.shape)
            if not ages:
                del queue.by_age[priority]
        self.filed = self.needs = self.failure = None

    def leave_waitlist(self) -> None:
        assert self.filed is not None
        queue, group = self.filed
        if queue.over_budget.pop(self.shape, None) is None:
            waitlist = queue.waitlists[group]
            waitlist.take_out(self.shape)
            if waitlist.is_empty:
                del queue.waitlists[group]
                if not queue.waitlists:
                    queue.tree.with_ready.pop(queue, None)


class _OnNodes(msgspec.Struct, eq=False, kw_only=True):
    place: Place | None = None
    gangs: tuple[Gang, ...] = ()
    """In a wish: pods for which any place would do."""


class Allocation(_OnNodes):
    """Capacity that a workload has, or might have. Only the fold and a `Trial` take it or give it back."""

    queue: QueueState
    usage: Usage

    def plan(self, sign: int) -> None:
        self.queue.planned.add(self.usage, sign)
        if self.place:
            self.place.plan(sign)

    def hold(self, sign: int) -> None:
        self.queue.held.add(self.usage, sign)
        if self.place:
            self.place.hold(sign)


class Holder(Allocation):
    """A workload that holds quota."""

    key: str
    workload: Workload
    local_queue: LocalQueueState
    priority: int
    rank: tuple[int, int]
    """The greater is preempted sooner: lower priority, then later reservation."""
    account: str
    """Its name in the ledger."""
