"""Jobs that are about to end, and that no suspension can pause. A preemption gives them time to finish.

All is worked out from the record and the cluster, so a new leader goes on where the last one stopped.
"""

from tidegate.adapters.kubernetes.jobs.announcer import DRAINING, Notice
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.pods.started_pods import max_grace_s
from tidegate.adapters.kubernetes.kube.pods.templates import pod_templates
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, LOCAL_QUEUES, dig
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.rules.timers import time_limit_at

_DEFAULT_GRACE_S = 30
_POLL_S = 1  # Neither a queue's stop nor a child's end is news for a workload that has been evicted.


def drain(scope: JobScope, job: GenericJob, record: Workload) -> Plan | None:
    """The plan for an evicted job that may run on for now, or None if it is to be stopped."""
    eviction = record.eviction
    if not (eviction and eviction.reason == "Preempted" and record.active and job.adoptable) or job.deleting:
        return None
    family = [job, *scope.descendants(job)]
    cause = next(filter(None, (each.why_not_to_suspend for each in family if each.running)), None)
    if cause is None or _is_queue_drained(job, record):
        return None
    ends_at = record.evicted_at + 1000 * (max_grace_s(job.cluster.config) - max(map(_grace_s, family)))
    ends_at = min(ends_at, time_limit_at(record) or ends_at)
    if (left_ms := ends_at - now_ms()) <= 0:
        return None
    message = f"It is {eviction.message}, and has until {timestamp(ends_at)} to finish, as {cause}"
    return Plan(notice=Notice(DRAINING, message), again_in_s=min(_POLL_S, left_ms / 1000))


def _grace_s(job: GenericJob) -> int:
    given = (template["spec"].get("terminationGracePeriodSeconds") for _, template in pod_templates(job.obj))
    return max((each if isinstance(each, int) else _DEFAULT_GRACE_S for each in given), default=_DEFAULT_GRACE_S)


def _is_queue_drained(job: GenericJob, record: Workload) -> bool:
    """The engine does not evict a workload a second time for that."""
    local = job.cluster.informer(LOCAL_QUEUES).get(f"{record.namespace}/{record.queue}")
    shared = job.cluster.informer(CLUSTER_QUEUES).get(record.admission.cluster_queue) if record.admission else None
    return any(dig(each, "spec", "stopPolicy") == "HoldAndDrain" for each in (local, shared))
