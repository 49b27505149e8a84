"""The live counterparts of queues: cohort trees, ClusterQueues, LocalQueues, and the workloads in them.

Dicts with `None` values stand in for sets throughout, so that every run visits them in the same order.
"""

from __future__ import annotations

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from tidegate.engine.model.objects.queue_options import QueueOptions
from tidegate.engine.model.objects.queues import ClusterQueue, LocalQueue, ResourceFlavor
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.grants import Grant
from tidegate.engine.state.keyed_heap import KeyedHeap
from tidegate.engine.state.quota import Cells, Pair, Usage


class Inactive(NamedTuple):
    """Why a queue admits nothing, as in its Active condition."""

    reason: str
    message: str

    @classmethod
    def missing(cls, name: str) -> Inactive:
        return cls("ClusterQueueDoesNotExist", f"ClusterQueue {name} does not exist")


class ResourceGroup(NamedTuple):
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
        self.claims_are_due = False
        """Quota has come free since the claims were last looked at."""
        self.preempted: set[str] = set()
        """Evicted by preemption since the last outside change, so not to be again."""
        self.stopping: set[str] = set()
        """Just preempted or drained, and not released yet."""

    def disturb(self) -> None:
        """Something came from outside: a submission, a finish, an edit or a timer."""
        self.preempted.clear()
        self.stopping.clear()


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
        self.options = QueueOptions()
        self.inactive: Inactive | None = Inactive.missing(name)
        self.groups: tuple[ResourceGroup, ...] = ()
        self.local_queues: dict[str, LocalQueueState] = {}

        self.holders: dict[str, Holder] = {}
        self.staying: list[Holder] = []
        """The holders that are not being evicted, by `rank`: the first to be preempted is last."""
        self.admitted_count = 0
        self.admitted_usage: Usage = defaultdict(int)
        self.claims: dict[str, Usage] = {}

        self.ready: dict[LocalQueueState | None, KeyedHeap] = {}
        """Lines worth trying, by their first workload. They are kept apart by LocalQueue where its usage ranks them."""
        self.parked: dict[str, Line] = {}
        """Lines that failed, until something happens that could help them."""
        self.least_needed: Usage | None = None
        """No parked line can start unless one of these is free. Forgotten when they, or the holders, change."""
        self.shelves: dict[ShelfKey, Shelf] = {}
        self.open_shelves: dict[ShelfKey, Shelf] = {}
        """Those that were woken, and may have a line that can start."""
        self.last_preemptor = ""
        self.preemption_skips = 0
        """1 if, in its last cycle, its head had victims but an earlier head took them or their quota."""

    @property
    def definition(self) -> ClusterQueue:
        """The object of a queue that is known to have one, such as an active queue."""
        assert self.object is not None
        return self.object

    @property
    def pending_count(self) -> int:
        return sum(local.pending_count for local in self.local_queues.values() if not local.stopped)


class LocalQueueState:
    """There is one for every name that a workload gives, whether or not it has an object."""

    def __init__(self, namespace: str, name: str) -> None:
        self.namespace = namespace
        self.name = name
        self.key = f"LocalQueue/{namespace}/{name}"
        self.object: LocalQueue | None = None
        self.options = QueueOptions()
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

    @property
    def stopped(self) -> bool:
        return self.object is None or self.object.spec.stop_policy != "None"


Shortfall = tuple[tuple[Pair, int], ...]
"""Amounts of which at least one must be within reach before a line can start."""

ShelfKey = tuple[LocalQueueState | None, int | None, Shortfall]
"""The lines' key in `QueueState.ready`, their priority and their shortfall."""


class Shelf:
    __slots__ = ("key", "lines")

    def __init__(self, key: ShelfKey) -> None:
        self.key = key
        self.lines = KeyedHeap()


class Line:
    """The waiting workloads of one shape, oldest first. If the first cannot start, none can."""

    __slots__ = (
        "demand",
        "filed",
        "local_queue",
        "members",
        "refusal",
        "sample",
        "shape",
        "shelf",
        "shortfall",
        "verdict",
    )

    def __init__(self, sample: Workload, local_queue: LocalQueueState) -> None:
        self.shape = sample.shape
        self.sample = sample
        """A copy of a member, for the fields that the shape covers."""
        self.local_queue = local_queue
        self.members = KeyedHeap()
        """Entries are (queue time, event number, key)."""
        self.demand: Demand | None = None
        """None until it is worked out, and while something other than quota bars the line."""
        self.filed: tuple[QueueState, LocalQueueState | None] | None = None
        """The queue in which it is ready, parked or shelved, and its key in `ready`."""
        self.shortfall: Shortfall | None = None
        """What it lacked when it last failed, if that is known."""
        self.refusal: Waiting | None = None
        """Why it last failed, which is the verdict again whenever it is found to be still short."""
        self.shelf: Shelf | None = None
        self.verdict: Waiting | None = None

    def unfile(self) -> None:
        self.take_out()
        self.filed = self.shortfall = None

    def take_out(self) -> None:
        """From among the ready, parked or shelved lines, to be put among others."""
        if self.filed is None:
            return
        queue, group = self.filed
        if shelf := self.shelf:
            self.shelf = None
            shelf.lines.discard(self.shape)
            if not shelf.lines:
                del queue.shelves[shelf.key]
                queue.open_shelves.pop(shelf.key, None)
        elif queue.parked.pop(self.shape, None) is None:
            queue.ready[group].discard(self.shape)
            if not queue.ready[group]:
                del queue.ready[group]


class Holder:
    """A workload that holds quota."""

    __slots__ = ("key", "local_queue", "priority", "queue", "rank", "usage", "workload")

    def __init__(self, key: str, workload: Workload, queue: QueueState, local: LocalQueueState, usage: Usage) -> None:
        self.key = key
        self.workload = workload
        self.queue = queue
        self.local_queue = local
        self.usage = usage
        self.priority = workload.priority or 0
        self.rank = (-self.priority, workload.reserved_seq)
        """The greater is preempted sooner: lower priority, then later reservation."""
