"""What the page is told about workloads.

Every field is named here, so that nothing gets out by accident. Payloads are never read, and annotations are left out
because kubectl copies a whole manifest into one, environment and all.
"""

from tidegate.engine.answers import words
from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.records import PodSet, Workload
from tidegate.engine.protocol.waiting import own_reason
from tidegate.engine.state.state import State
from tidegate.workers.dashboard.listing import status_of
from tidegate.workers.dashboard.paging import Json
from tidegate.workers.dashboard.queues import path_to

_NOTE_LENGTH = 2000


def row(workload: Workload) -> Json:
    requests: dict[str, int] = {}
    for pod_set in workload.pod_sets:
        for resource, amount in _requests(pod_set).items():
            requests[resource] = requests.get(resource, 0) + amount * pod_set.count
    return {
        "key": workload.key,
        "namespace": workload.namespace,
        "name": workload.name,
        "status": status_of(workload),
        "user": workload.user,
        "userProven": workload.user_proven,
        "queue": workload.queue,
        "priority": workload.priority,
        "requests": requests,
        "createdAt": workload.created_at,
        "note": _note(workload)[:_NOTE_LENGTH],
    }


def detail(state: State, workload: Workload) -> Json:
    queue, owner = state.queue_of(workload), workload.owner
    placed = workload.admission.pod_sets if workload.admission and workload.holds_quota else ()
    local_path = [f"LocalQueue/{workload.namespace}/{workload.queue}"] if workload.queue else []
    parents = workload.after if workload.outcome else state.parents_left(workload)
    return row(workload) | {
        "uid": workload.uid,
        "attempt": workload.attempt,
        "path": [*path_to(queue), *local_path],
        "clusterQueue": queue and queue.name,
        "priorityClass": workload.priority_class,
        "executor": workload.executor,
        "owner": owner and f"{owner.kind} {owner.name}",
        "labels": workload.labels,
        "maxExecutionSeconds": workload.max_execution_seconds,
        "retries": workload.retries,
        "failures": workload.failures,
        "after": [parent.name for parent in parents],
        "array": workload.array.name if _is_in_named_array(state, workload) and workload.array else None,
        "place": words.listed(words.leaves(placed), 6),
        "exitCode": workload.exit_code,
        "podSets": [_pod_set(workload, pod_set) for pod_set in workload.pod_sets],
        "checks": [{"name": check.name, "state": check.state, "message": check.message} for check in workload.checks],
    }


def _is_in_named_array(state: State, workload: Workload) -> bool:
    array = workload.array and state.base.arrays.get(workload.array.uid)
    return bool(array and not array.is_superseded)


def array_detail(state: State, array: Array) -> Json:
    return {
        "namespace": array.namespace,
        "name": array.name,
        "uid": array.uid,
        "size": array.size,
        "unfinished": array.unfinished,
        "succeeded": array.succeeded,
        "failed": array.failed,
        "cancelled": array.cancelled,
        "missing": array.size - array.submitted,
        "gone": array.submitted - state.arrays.member_counts[array.uid],
        "outcome": array.outcome,
        "firstFailure": array.first_failure,
        "exitCode": array.exit_code,
        "createdAt": array.created_at,
        "finishedAt": array.finished_at,
    }


def _note(workload: Workload) -> str:
    """For one that waits in line, only the leader knows more."""
    match workload.state:
        case "Pending" if workload.deactivation_cause and workload.eviction:
            return workload.eviction.message
        case "Pending":
            reason = own_reason(workload)
            return reason.message if reason else ""
        case "Reserved":
            return f"waiting for {', '.join(check.name for check in workload.checks if check.state != 'Ready')}"
        case "Evicting" if workload.eviction:
            return workload.eviction.message or workload.eviction.reason
        case "Admitted" if workload.admission:
            flavors = {flavor for each in workload.admission.pod_sets for flavor in each.flavors.values()}
            where = f" on {', '.join(sorted(flavors))}" if flavors else ""
            return f"admitted by {workload.admission.cluster_queue}{where}"
    return workload.message or workload.reason


def _pod_set(workload: Workload, pod_set: PodSet) -> Json:
    assignments = workload.admission.pod_sets if workload.admission else ()
    assigned = next((each for each in assignments if each.name == pod_set.name), None)
    return {
        "name": pod_set.name,
        "count": pod_set.count,
        "admittedCount": assigned and assigned.count,
        "requests": _requests(pod_set),
        "flavors": sorted(set(assigned.flavors.values())) if assigned else [],
    }


def _requests(pod_set: PodSet) -> dict[str, int]:
    return {resource: amount_of(resource, quantity) for resource, quantity in sorted(pod_set.requests.items())}
