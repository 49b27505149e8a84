"""Pods that are made for a job which has stopped, and for which no quota is held any more.

The webhook refuses those of controllers that we do not know. This holds the line for an operator's own, for those of
Jobs, and for those that came while the webhook was down.
"""

import time
from collections.abc import Iterable

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.stray_pods.lineage import (
    descends_from,
    has_stopped,
    maker_named,
    minding_job,
)
from tidegate.adapters.kubernetes.jobs.stray_pods.overdue_pods import prompt_deletion
from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.pod import MANAGED
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import time_ms
from tidegate.adapters.kubernetes.kube.pods.charges import Charge
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod

_MIN_AGE_S = 1  # Its maker may replace it at once, and this bounds the rate of that.


def remove_late_pods(
    cluster: Cluster, scope: JobScope, observed: Observation, pods: Iterable[StartedPod], plan: Plan
) -> None:
    """`pods` have the workload's marks, and no quota."""
    if plan.write:
        return
    removals: dict[str, Write | None] = {}
    for pod in pods:
        metadata = scope.pods.object_of(pod)["metadata"]
        is_queued_itself = MANAGED in metadata["labels"]
        if pod.deleting or is_queued_itself or not _is_of_a_stopped_job(cluster, scope, observed, pod):
            continue
        if maker := minding_job(scope, pod, observed.key):
            removals[maker.key] = maker.stop("NotAdmitted", "") if maker.running else None
        elif (wait_s := time_ms(metadata["creationTimestamp"]) / 1000 + _MIN_AGE_S - time.time()) > 0:
            plan.look_again_in([wait_s])
        else:
            removals[pod.uid] = prompt_deletion(cluster.api, pod)
    plan.write = together(filter(None, removals.values()))


def _is_of_a_stopped_job(cluster: Cluster, scope: JobScope, observed: Observation, pod: StartedPod) -> bool:
    if not cluster.manages_namespace(pod.namespace):
        return False
    if (charge := Charge.on(scope.pods.object_of(pod), observed.key, cluster.signer)) is None:
        job = observed.job if _has_stopped_under_us(observed) else None
        return job is not None and descends_from(scope, pod.namespace, pod.controller, job.owner)
    if scope.finder_for(charge.owner.api_version, charge.owner.kind) is None:  # Its kind is turned off.
        return False
    job = maker_named(scope, pod.namespace, charge.owner)
    return (job is None or has_stopped(job)) and descends_from(scope, pod.namespace, pod.controller, charge.owner)


def _has_stopped_under_us(observed: Observation) -> bool:
    """Kueue leaves a finished job's pods running, and that is not ours to undo."""
    job, record = observed.job, observed.record
    if not (job and record and has_stopped(job)) or job.deleting:
        return False
    if record.state == "Finished":
        return job.note is not None and not observed.note_is_unsaved
    return bool(record.evicted_at)
