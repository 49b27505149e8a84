"""What changes to queue objects have left to work out again. A batch does that once, however many objects changed."""

from tidegate.engine.state.queues import LocalQueueState, QueueState


class Stale:
    def __init__(self) -> None:
        self.scopes: dict[str, None] = {}
        """Keys of ClusterQueues and cohorts whose trees must be rebuilt."""
        self.cohorts: dict[str, None] = {}
        """Keys of cohorts in whose trees every waiting workload must also be judged again."""
        self.queues: dict[QueueState, None] = {}
        self.local_queues: dict[LocalQueueState, None] = {}
        """Queues whose waiting and running workloads must be judged again."""
        self.namespaces: set[str] = set()
        self.runtime_classes = False
        self.node_pools = False
        """Whether one has got its first node, or lost its last."""
        self.priority_classes: set[str] = set()
