"""What the fold leaves for others to follow up. Neither list is stored: a new leader looks at everything once."""

from collections.abc import Mapping

from tidegate.engine.protocol.records import Membership, Outcome
from tidegate.engine.state.keyed_heap import KeyedHeap
from tidegate.engine.state.nodes.domains import NodeSet
from tidegate.engine.state.queues import Line, LocalQueueState, QueueState, QuotaScope, Tree


class Agenda:
    """What the next decision has to look at."""

    def __init__(self) -> None:
        self.review: dict[str, None] = {}
        """Workloads for which something may be due."""
        self.postponed: dict[QueueState | None, dict[str, None]] = {}
        """Waiting ones for whose review a batch had no room, by queue. Those queues' trees wait for them."""
        self.turns: dict[str, Membership] = {}
        """By uid, a member of each array that may have a turn to give."""
        self.postponed_turns: dict[QueueState | None, dict[str, Membership]] = {}
        """Those whose next member is in a queue that has postponed reviews."""
        self.parents_to_skip: dict[str, int] = {}
        """For a workload with a long list of parents: how many more may end well before the list is read again."""
        self.unchecked: dict[LocalQueueState, None] = {}
        """LocalQueues whose waiting workloads may need other admission checks."""
        self.lines: dict[str, Line] = {}
        """Lines that are new, have another first workload, or must be worked out again."""
        self.unfiled: dict[LocalQueueState, dict[str, Line]] = {}
        """Lines that a decision had no time to work out. Their trees wait for them."""
        self.woken: dict[QueueState, None] = {}
        """Queues in whose trees a parked workload might now start."""
        self.roomier: dict[NodeSet, None] = {}
        """Node sets on which a parked workload of any tree might now have a place."""
        self.stranded: dict[str, None] = {}
        """Placed workloads of which a node may have failed."""
        self.second_pass: dict[str, None] = {}
        """Workloads that hold quota, and might now have the place that was delayed."""
        self.awaiting_room: dict[str, list[str]] = {}
        """Those that had none, with the names of the node sets on which they need more room."""
        self.due: dict[Tree, None] = {}
        """Trees that have not come to rest."""
        self.paused: dict[Tree, int] = {}
        """Trees that wait for their victims, and until when."""
        self.blocked: dict[Tree, None] = {}
        """Trees that wait for every admitted workload's pods to be ready."""
        self.alarms = KeyedHeap()
        """When time alone may unblock a ClusterQueue's tree. Entries are (when, its name)."""
        self.bulky: set[str] = set()
        """The uids of workloads that have had a large event, so that a batch must count the bytes of their records."""
        self.inherited_seq = 0
        """The last event before this leader's first. Workloads that were submitted by then may be bulky too."""

    def review_children(self, children: Mapping[str, bool], outcome: Outcome | None) -> None:
        """For a parent that has ended, or with no outcome has gone. Each child tells whether any outcome will do."""
        self.review.update(dict.fromkeys(children))
        skips = self.parents_to_skip
        for key in children if skips else ():
            if skips.get(key) and (outcome == "Succeeded" or children[key]):
                skips[key] -= 1
            else:
                skips.pop(key, None)

    def retry_second_pass(self, key: str) -> None:
        if self.awaiting_room.pop(key, None):
            self.second_pass[key] = None

    def wake_at(self, queue: QueueState, at: int) -> None:
        """Only the earliest is kept: whatever is still blocked then asks again."""
        self.alarms.push(min((at, queue.name), self.alarms.get(queue.name, (at, queue.name))))


class Touched:
    """The views that are out of date."""

    def __init__(self) -> None:
        self.workloads: set[str] = set()
        self.holders: set[str] = set()
        self.aliases: set[str] = set()
        self.arrays: set[str] = set()
        self.members: set[str] = set()
        self.payloads: set[str] = set()
        self.objects: set[str] = set()
        self.nodes: set[str] = set()
        self.capacity: set[str] = set()
        """Names of rooms."""
        self.shapes: set[str] = set()
        self.queues: set[QuotaScope | LocalQueueState] = set()
        self.clusters: set[str] = set()
        self.limits: set[str] = set()
        """Keys of the ClusterQueues and cohorts whose quota may have changed."""
