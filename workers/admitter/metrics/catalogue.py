"""Kueue's metrics: their names, labels and buckets are what existing panels and alerts rely on."""

from tidegate.engine.state.totals.tallies import CREATION_BOUNDS_MS, SHORT_BOUNDS_MS, WAIT_BOUNDS_MS
from tidegate.workers.admitter.metrics.exposition import Metric

_CLASS = ("priority_class",)
_WHY = "reason", "underlying_cause"
_PAIR = "flavor", "resource"
_QUOTA = "cohort", *_PAIR
_PLACE = "parent_cohort", "root_cohort"


def _gauge(name: str, help: str, labels: tuple[str, ...] = ()) -> Metric:
    return Metric(f"kueue_{name}", "gauge", help, labels)


def _counter(name: str, help: str, labels: tuple[str, ...] = _CLASS) -> Metric:
    return Metric(f"kueue_{name}_total", "counter", help, labels)


def _histogram(
    name: str, help: str, labels: tuple[str, ...] = _CLASS, bounds_ms: tuple[int, ...] = WAIT_BOUNDS_MS[:14]
) -> Metric:
    return Metric(f"kueue_{name}_seconds", "histogram", help, labels, bounds_ms)


def of_local_queue(metric: Metric) -> Metric:
    name = "kueue_local_queue_" + metric.name.removeprefix("kueue_").removeprefix("cluster_queue_")
    labels = tuple(label for label in metric.labels if label != "cohort")
    return metric._replace(name=name, labels=labels, bounds_ms=metric.bounds_ms[:14])


BUILD_INFO = _gauge("build_info", "Always 1. The labels describe this build of Tidegate.")
ATTEMPTS = _counter("admission_attempts", "Batches in which a leader tried to admit.", ("result",))
ATTEMPT_DURATION = _histogram(
    "admission_attempt_duration", "Time to decide and commit such a batch.", ("result",), SHORT_BOUNDS_MS
)
CREATION_LATENCY = _histogram(
    "workload_creation_latency", "From a job's creation to its workload's.", ("job_kind",), CREATION_BOUNDS_MS
)

PENDING = _gauge("pending_workloads", "Waiting workloads: in turn to be tried, or set aside.", ("status",))
RESERVING = _gauge("reserving_active_workloads", "Workloads that hold quota.")
ADMITTED = _gauge("admitted_active_workloads", "Workloads that hold quota and were allowed to start.")
FINISHED = _gauge("finished_workloads", "Finished workloads that are still kept.")
STATUS = _gauge("cluster_queue_status", "1 for the state that the queue is in.", ("status",))
INFO = _gauge("cluster_queue_info", "Always 1. The labels place the queue in its cohort tree.", _PLACE)
PREEMPTION_SKIPS = _gauge("admission_cycle_preemption_skips", "1 if the head had to put off a preemption last cycle.")
NOMINAL = _gauge("cluster_queue_nominal_quota", "The queue's own quota.", _QUOTA)
BORROWING_LIMIT = _gauge("cluster_queue_borrowing_limit", "The most that the queue may borrow.", _QUOTA)
LENDING_LIMIT = _gauge("cluster_queue_lending_limit", "The most that the queue lends.", _QUOTA)
RESERVATION = _gauge("cluster_queue_resource_reservation", "Quota that workloads hold.", _QUOTA)
USAGE = _gauge("cluster_queue_resource_usage", "Quota that admitted workloads hold.", _QUOTA)
RESOURCE_PENDING = _gauge("cluster_queue_resource_pending", "What the waiting workloads ask for.", ("resource",))
SHARE = _gauge("cluster_queue_weighted_share", "Fair share, per mille, over the weight.", ("cohort",))

LOCAL_PENDING, LOCAL_RESERVING, LOCAL_ADMITTED, LOCAL_FINISHED, LOCAL_RESERVATION, LOCAL_USAGE = map(
    of_local_queue, (PENDING, RESERVING, ADMITTED, FINISHED, RESERVATION, USAGE)
)
LOCAL_STATUS = _gauge("local_queue_status", "1 for the value of the Active condition.", ("active",))
LOCAL_FAIR_USAGE = _gauge("local_queue_admission_fair_sharing_usage", "Recent usage, weighted.", ("cluster_queue",))

COHORT_INFO = _gauge("cohort_info", "Always 1. The labels place the cohort in its tree.", _PLACE)
COHORT_QUOTA = _gauge("cohort_subtree_quota", "The cohort's own quota and all that its children lend.", _PAIR)
COHORT_RESERVATIONS = _gauge("cohort_subtree_resource_reservations", "Quota held in the queues below.", _PAIR)
COHORT_ADMITTED = _gauge("cohort_subtree_admitted_active_workloads", "Admitted workloads in the queues below.")
COHORT_SHARE = _gauge("cohort_weighted_share", "Fair share, per mille, over the weight.")

PREEMPTED = _counter("preempted_workloads", "Victims of the queue's workloads, by the rule applied.", ("reason",))

# From here on, by the name under which the fold tallies them. A counter of a histogram's tally is its count.
_SHARED_TALLIES = {
    "reserved": (
        _counter("quota_reserved_workloads", "Reservations of quota."),
        _histogram("quota_reserved_wait_time", "From queueing to the reservation."),
    ),
    "admitted": (
        _counter("admitted_workloads", "Admissions."),
        _histogram("admission_wait_time", "From queueing to admission.", bounds_ms=WAIT_BOUNDS_MS),
    ),
    "checked": (_histogram("admission_checks_wait_time", "From the reservation to admission."),),
    "ready": (_histogram("ready_wait_time", "From queueing until the pods were ready."),),
    "ready_since_admitted": (
        _histogram("admitted_until_ready_wait_time", "From admission until the pods were ready."),
    ),
    "finished": (_counter("finished_workloads", "Workloads that finished, whatever the outcome."),),
    "evicted": (_counter("evicted_workloads", "Evictions.", _WHY + _CLASS),),
}
TALLIED: dict[str, tuple[Metric, ...]] = {
    **_SHARED_TALLIES,
    "first_evicted": (_counter("evicted_workloads_once", "A workload's first eviction of each kind.", _WHY + _CLASS),),
    "evicted_since_ready": (_histogram("pods_ready_to_evicted_time", "From ready pods to their eviction.", _WHY),),
    "released": (_histogram("workload_eviction_latency", "From an eviction until the quota was free.", ("reason",)),),
    "grown": (
        Metric(
            "tidegate_growth_wait_time_seconds",
            "histogram",
            "From a running workload's wish for more pods until it had their quota.",
            _CLASS,
            WAIT_BOUNDS_MS[:14],
        ),
    ),
    "ungated": (
        _histogram(
            "pod_scheduling_gate_removal",
            "From admission until a Pod lost its gate.",
            ("is_group", "name"),
            SHORT_BOUNDS_MS,
        ),
    ),
}
PREEMPTOR_TALLIED: dict[str, tuple[Metric, ...]] = {"preempted": (PREEMPTED,)}
LOCAL_TALLIED = {name: tuple(map(of_local_queue, metrics)) for name, metrics in _SHARED_TALLIES.items()}
COHORT_TALLIED: dict[str, tuple[Metric, ...]] = {
    "admitted_below": (_counter("cohort_subtree_admitted_workloads", "Admissions in the queues below."),)
}
