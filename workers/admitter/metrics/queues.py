"""Writes Kueue's series for every ClusterQueue, LocalQueue and cohort of a reading. What is gone has none."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from tidegate.engine.fold.totals.metrics import NO_QUEUE
from tidegate.engine.model.basics.quantity import Quantity, parse_quantity
from tidegate.engine.model.objects.manifests import QueueObject, key_of
from tidegate.engine.model.objects.queues import ClusterQueue
from tidegate.engine.model.objects.resource_groups import ResourceQuota
from tidegate.engine.state.quota import Pair
from tidegate.engine.state.totals.custom_labels import custom_labels, custom_values
from tidegate.engine.state.totals.tallies import SEPARATOR, Tallies
from tidegate.workers.admitter.metrics import catalogue as kueue
from tidegate.workers.admitter.metrics.exposition import Exposition, Metric, render_labels
from tidegate.workers.admitter.metrics.reading import CohortReading, LocalQueueReading, QueueReading, Reading

_KINDS = "ClusterQueue", "LocalQueue", "Cohort", "Workload"


def natural(resource: str, amount: float) -> float:
    """Cores for cpu; anything else is already in its unit."""
    return amount / 1000 if resource == "cpu" else float(amount)


class QueueSeries:
    def __init__(self, page: Exposition, reading: Reading, tallies: Tallies, role: str) -> None:
        """`role` is the rendered `replica_role` label."""
        self._page, self._reading, self._tallies, self._role = page, reading, tallies, role
        self._custom = {kind: custom_labels(reading.configuration, kind) for kind in _KINDS}
        self._reserved_below: dict[str, Counter[Pair]] = defaultdict(Counter)
        self._admitted_below: dict[str, Counter[str]] = defaultdict(Counter)
        self._admitted_by_label: dict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
        for (name, values), count in reading.admitted_by_label.items():
            self._admitted_by_label[name][values] = count

    def write(self, pending_resources: Mapping[str, Counter[str]]) -> None:
        reading = self._reading
        for name, queue in reading.queues.items():
            self._cluster_queue(name, queue, pending_resources.get(name, {}))
        for name, cohort in reading.cohorts.items():
            self._cohort(name, cohort)
        settings = reading.configuration.metrics.local_queue_metrics
        for local in reading.local_queues.values() if settings.enable else ():
            selector = settings.local_queue_selector
            if selector is None or selector.matches(local.object.metadata.labels):
                self._local_queue(local)
        self._tallied(NO_QUEUE, kueue.TALLIED, 'cluster_queue="",' + self._labels_from("ClusterQueue", None))
        for labels, buckets in self._tallies.creations.items():
            kind, *values = msgspec.json.decode(labels)
            scope = self._custom_labels("LocalQueue", values) + self._role
            self._page.add_histogram(kueue.CREATION_LATENCY, scope, buckets[:-1], buckets[-1], kind)

    def _cluster_queue(self, name: str, queue: QueueReading, pending: Mapping[str, int]) -> None:
        add, load, key = self._page.add, queue.load, key_of(queue.object)
        shared = self._labels_from("ClusterQueue", queue.object)
        own = render_labels([("cluster_queue", name)])
        scope = own + shared
        add(kueue.PENDING, scope, load.in_turn, "active")
        add(kueue.PENDING, scope, load.pending - load.in_turn, "inadmissible")
        add(kueue.RESERVING, scope, load.reserving)
        add(kueue.FINISHED, scope, load.finished)
        add(kueue.PREEMPTION_SKIPS, scope, queue.preemption_skips)
        for values, count in (self._admitted_by_label.get(name) or {self._unlabelled(): load.admitted}).items():
            add(kueue.ADMITTED, scope + self._custom_labels("Workload", values), count)
        status = (
            "terminating" if queue.object.metadata.deletion_timestamp else "active" if load.is_active else "pending"
        )
        for each in ("pending", "active", "terminating"):
            add(kueue.STATUS, scope, int(each == status), each)
        path = self._path(queue.parent)
        add(kueue.INFO, scope, 1, queue.object.spec.cohort_name, path[-1] if path else "")
        for cohort in path:
            self._reserved_below[cohort].update(load.reserved_usage)
            self._admitted_below[cohort][shared] += load.admitted
        self._tallied(key, kueue.TALLIED, scope)
        self._tallied(key, kueue.PREEMPTOR_TALLIED, "preempting_" + scope)
        if self._reading.configuration.metrics.enable_cluster_queue_resources:
            self._resources(queue, scope, pending)

    def _resources(self, queue: QueueReading, scope: str, pending: Mapping[str, int]) -> None:
        add, load, cohort = self._page.add, queue.load, queue.object.spec.cohort_name
        for pair, quota in _quotas(queue.object):
            add(kueue.NOMINAL, scope, _limit(quota.nominal_quota), cohort, *pair)
            add(kueue.BORROWING_LIMIT, scope, _limit(quota.borrowing_limit), cohort, *pair)
            add(kueue.LENDING_LIMIT, scope, _limit(quota.lending_limit), cohort, *pair)
            add(kueue.RESERVATION, scope, natural(quota.name, load.reserved_usage.get(pair, 0)), cohort, *pair)
            add(kueue.USAGE, scope, natural(quota.name, load.admitted_usage.get(pair, 0)), cohort, *pair)
        # Covered resources only: the name of any other is a submitter's text, and would make series without limit.
        for group in queue.object.spec.resource_groups:
            for resource in group.covered_resources:
                add(kueue.RESOURCE_PENDING, scope, natural(resource, pending.get(resource, 0)), resource)
        if self._reading.configuration.fair_sharing:
            add(kueue.SHARE, scope, math.nan if queue.share.infinite else queue.share.per_mille, cohort)

    def _local_queue(self, local: LocalQueueReading) -> None:
        add, load, metadata = self._page.add, local.load, local.object.metadata
        own = render_labels([("name", metadata.name), ("namespace", metadata.namespace)])
        scope = own + self._labels_from("LocalQueue", local.object)
        add(kueue.LOCAL_PENDING, scope, load.in_turn, "active")
        add(kueue.LOCAL_PENDING, scope, load.pending - load.in_turn, "inadmissible")
        add(kueue.LOCAL_RESERVING, scope, load.reserving)
        add(kueue.LOCAL_ADMITTED, scope, load.admitted)
        add(kueue.LOCAL_FINISHED, scope, load.finished)
        for each in ("True", "False", "Unknown"):
            add(kueue.LOCAL_STATUS, scope, int(each == str(load.is_active)), each)
        queue = self._reading.queues.get(local.object.spec.cluster_queue)
        for pair, quota in _quotas(queue.object) if queue else ():
            add(kueue.LOCAL_RESERVATION, scope, natural(quota.name, load.reserved_usage.get(pair, 0)), *pair)
            add(kueue.LOCAL_USAGE, scope, natural(quota.name, load.admitted_usage.get(pair, 0)), *pair)
        if self._reading.configuration.admission_fair_sharing:
            add(kueue.LOCAL_FAIR_USAGE, scope, local.fair_usage, local.object.spec.cluster_queue)
        self._tallied(key_of(local.object), kueue.LOCAL_TALLIED, scope)

    def _cohort(self, name: str, cohort: CohortReading) -> None:
        add, own = self._page.add, render_labels([("cohort", name)])
        scope = own + self._labels_from("Cohort", cohort.object)
        add(kueue.COHORT_INFO, scope, 1, cohort.parent, self._path(name)[-1])
        for metric, usage in (
            (kueue.COHORT_QUOTA, cohort.quota),
            (kueue.COHORT_RESERVATIONS, self._reserved_below[name]),
        ):
            for pair, amount in usage.items():
                if amount:
                    add(metric, scope, natural(pair[1], amount), *pair)
        # It carries the labels of ClusterQueues, so there is a series for each set of values that they have.
        for shared, count in (self._admitted_below[name] or {self._labels_from("ClusterQueue", None): 0}).items():
            add(kueue.COHORT_ADMITTED, own + shared, count)
        if self._reading.configuration.fair_sharing:
            add(kueue.COHORT_SHARE, scope, math.inf if cohort.share.infinite else cohort.share.per_mille)
        self._tallied(f"Cohort/{name}", kueue.COHORT_TALLIED, scope)

    def _tallied(self, key: str, metrics: Mapping[str, Sequence[Metric]], scope: str) -> None:
        for name, series in self._tallies.scopes.get(key, {}).items():
            for metric in metrics.get(name, ()):
                for labels, numbers in series.items():
                    values = labels.split(SEPARATOR, len(metric.labels) - 1)
                    if metric.type == "histogram":
                        self._page.add_histogram(metric, scope, numbers[:-1], numbers[-1], *values)
                    else:
                        self._page.add(metric, scope, sum(numbers[:-1] or numbers), *values)

    def _path(self, cohort: str) -> list[str]:
        """From a cohort up to its root."""
        path = []
        while cohort:
            path.append(cohort)
            cohort = self._reading.cohorts[cohort].parent
        return path

    def _labels_from(self, kind: str, source: QueueObject | None) -> str:
        values = custom_values(self._custom[kind], source.metadata if source else None)
        return self._custom_labels(kind, values) + self._role

    def _custom_labels(self, kind: str, values: Sequence[str]) -> str:
        return render_labels(zip((f"custom_{entry.name}" for entry in self._custom[kind]), values, strict=True))

    def _unlabelled(self) -> tuple[str, ...]:
        return custom_values(self._custom["Workload"], None)


def _quotas(queue: ClusterQueue) -> Iterator[tuple[Pair, ResourceQuota]]:
    for group in queue.spec.resource_groups:
        for flavor in group.flavors:
            for quota in flavor.resources:
                yield (flavor.name, quota.name), quota


def _limit(quantity: Quantity | None) -> float:
    return math.inf if quantity is None else float(parse_quantity(quantity))
