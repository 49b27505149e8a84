"""Tidegate's own metrics: the health of the log, of its readers and of Redis, budgets, and room on nodes."""

from tidegate.engine.answers.topology_use import TopologyUse
from tidegate.engine.state.totals.tallies import Tallies
from tidegate.engine.store.admin.vitals import Vitals
from tidegate.workers.admitter.metrics.exposition import Exposition, Metric
from tidegate.workers.admitter.metrics.queues import natural
from tidegate.workers.admitter.metrics.reading import Reading

COMMIT_BOUNDS_MS = 1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000

_BUDGET = "kind", "namespace", "name", "resource"

LEADER = Metric("tidegate_leader", "gauge", "1 if this admitter leads.")
REDIS_UP = Metric("tidegate_redis_up", "gauge", "1 if this admitter reaches Redis.")
REPLICA_LAG = Metric("tidegate_replica_lag_events", "gauge", "Events that this admitter has yet to fold.")
COMMIT_DURATION = Metric(
    "tidegate_commit_duration_seconds", "histogram", "Time to write a batch to Redis.", bounds_ms=COMMIT_BOUNDS_MS
)

EVENTS = Metric("tidegate_events_total", "counter", "Events ever written to the log.")
LEADER_CHANGES = Metric("tidegate_leader_changes_total", "counter", "Times that an admitter took the lead.")
REJECTIONS = Metric("tidegate_rejections_total", "counter", "Commands that were refused.", ("inbox",))
WORKLOADS = Metric("tidegate_workloads", "gauge", "Workloads kept, whether or not their queue exists.", ("state",))
OLDEST_EVICTION = Metric(
    "tidegate_oldest_eviction_timestamp_seconds",
    "gauge",
    "When work that has yet to stop was evicted.",
    ("cluster_queue",),
)
SUBMISSION_LAG = Metric("tidegate_submission_lag_seconds", "gauge", "Age of the oldest unread command.", ("inbox",))
ADAPTER_LAG = Metric("tidegate_adapter_lag_seconds", "gauge", "Age of the adapter's oldest unread event.", ("adapter",))
ADAPTER_LAG_EVENTS = Metric(
    "tidegate_adapter_lag_events", "gauge", "Events that the adapter has not read.", ("adapter",)
)
LOG_LENGTH = Metric("tidegate_log_length_events", "gauge", "Events that the log still holds.")
SNAPSHOT_AGE = Metric("tidegate_snapshot_age_seconds", "gauge", "Age of the last event in the newest snapshot.")
REDIS_USED = Metric("tidegate_redis_memory_used_bytes", "gauge", "Memory that the Redis server uses.")
REDIS_LIMIT = Metric("tidegate_redis_memory_limit_bytes", "gauge", "The Redis server's maxmemory, or 0 for none.")
BUDGET = Metric("tidegate_budget_resource_hours", "gauge", "What the queue may spend in a period.", _BUDGET)
BUDGET_SPENT = Metric("tidegate_budget_spent_resource_hours", "gauge", "What it has spent in this period.", _BUDGET)

_PAIR, _LEVEL = ("flavor", "resource"), ("flavor", "level", "resource")

NODES = Metric("tidegate_topology_nodes", "gauge", "Nodes that take pods.", ("flavor",))
CAPACITY = Metric("tidegate_topology_capacity", "gauge", "What those can allocate, less what unplaced pods use.", _PAIR)
FREE = Metric("tidegate_topology_free", "gauge", "The part of it that no workload holds or claims.", _PAIR)
LARGEST_GANG = Metric("tidegate_topology_largest_gang", "gauge", "The most that is free in one domain.", _LEVEL)
STRANDED = Metric("tidegate_topology_stranded", "gauge", "What is free in domains that are partly taken.", _LEVEL)


def write_state(page: Exposition, reading: Reading, tallies: Tallies) -> None:
    page.add(LEADER_CHANGES, "", tallies.elections)
    for inbox in ("submissions", "control"):
        page.add(REJECTIONS, "", sum(tallies.rejections.get(inbox, ())), inbox)
    for state, count in reading.workload_counts.items():
        page.add(WORKLOADS, "", count, state)
    for queue, at_ms in reading.evicting_since.items():
        page.add(OLDEST_EVICTION, "", at_ms / 1000, queue)
    for balance in reading.balances:
        kind, *namespace, name = balance.queue.split("/")
        labels = kind, "".join(namespace), name, balance.resource
        page.add(BUDGET, "", natural(balance.resource, balance.allowed), *labels)
        page.add(BUDGET_SPENT, "", natural(balance.resource, balance.spent), *labels)
    for node_set in reading.node_sets:
        _write_node_set(page, node_set)


def _write_node_set(page: Exposition, use: TopologyUse) -> None:
    page.add(NODES, "", use.nodes, use.name)
    for resource, capacity in use.capacity.items():
        page.add(CAPACITY, "", natural(resource, capacity), use.name, resource)
        page.add(FREE, "", natural(resource, use.free[resource]), use.name, resource)
        for level in use.levels:
            page.add(LARGEST_GANG, "", natural(resource, level.most_free[resource]), use.name, level.name, resource)
            page.add(STRANDED, "", natural(resource, level.stranded[resource]), use.name, level.name, resource)


def write_vitals(page: Exposition, vitals: Vitals) -> None:
    page.add(EVENTS, "", vitals.last_seq)
    page.add(LOG_LENGTH, "", vitals.log_length)
    for inbox, lag_ms in vitals.inbox_lag_ms.items():
        page.add(SUBMISSION_LAG, "", lag_ms / 1000, inbox)
    for adapter, lag in vitals.adapter_lag.items():
        page.add(ADAPTER_LAG, "", lag.age_ms / 1000, adapter)
        page.add(ADAPTER_LAG_EVENTS, "", lag.events, adapter)
    if vitals.snapshot_at is not None:
        page.add(SNAPSHOT_AGE, "", max(0, vitals.now_ms - vitals.snapshot_at) / 1000)
    if vitals.memory:
        page.add(REDIS_USED, "", vitals.memory.used_bytes)
        page.add(REDIS_LIMIT, "", vitals.memory.max_bytes)
