"""What the pending workloads of each ClusterQueue ask for, summed by shape."""

from collections import Counter, defaultdict

from tidegate.engine.protocol.records import Workload
from tidegate.engine.scheduler.fit.pods import per_pod_amounts
from tidegate.engine.state.state import State
from tidegate.workers.admitter.metrics.reading import PendingShapes, Reading


class PendingResources:
    """Remembers each shape's amounts from one scrape to the next, for as long as the rules stay the same."""

    def __init__(self) -> None:
        self._rules: object = None
        self._amounts: dict[str, Counter[str]] = {}

    def by_queue(self, reading: Reading, backlog: PendingShapes) -> dict[str, Counter[str]]:
        rules = backlog.rules.base, backlog.rules.limit_ranges_by_namespace
        known = self._amounts if rules == self._rules else {}
        self._rules, self._amounts = rules, {}
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        for sample, count in zip(backlog.samples, backlog.counts, strict=True):
            local = reading.local_queues.get((sample.namespace, sample.queue))
            if local is None or not local.load.pending:
                continue
            amounts = self._amounts[sample.shape] = known.get(sample.shape) or _amounts(backlog.rules, sample)
            total = totals[local.object.spec.cluster_queue]
            for resource, amount in amounts.items():
                total[resource] += amount * count
        return totals


def _amounts(rules: State, workload: Workload) -> Counter[str]:
    amounts: Counter[str] = Counter()
    for pod_set in workload.pod_sets:
        pods = max(0, pod_set.count - (workload.reclaimable or {}).get(pod_set.name, 0))
        for resource, amount in per_pod_amounts(rules, workload.namespace, pod_set).items():
            amounts[resource] += amount * pods
    return amounts
