"""Deleted pods of a running Job that nobody reports as ended, because their node is lost or they never had one.

A queued Job replaces a pod only once it has ended. So we say that it has, once its kubelet has had the time to.
"""

import time

from tidegate.adapters.kubernetes.jobs.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import failing, together
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod, StartedPods
from tidegate.adapters.kubernetes.kube.resources import JOBS
from tidegate.engine.model.basics.duration import duration_ms


def end_overdue_pods(pods: StartedPods, observed: Observation, plan: Plan) -> None:
    """Adds to a plan that has no write of its own."""
    job, now = observed.job, time.time()
    if plan.write or not (isinstance(job, SuspendableJob) and job.adoptable):
        return
    deleted = [pod for pod in pods.deleted(observed.key) if pod.controller and pod.controller.kind == JOBS.kind]
    # A kubelet kills a pod as the grace period ends, and a `podFailurePolicy` needs the exit code that it then reports.
    report_s = duration_ms(job.cluster.config.tidegate.kubernetes.leftover_pods_timeout) / 1000
    waits_s = [(pod.grace_ends_at or now) + (report_s if pod.has_grace else 0) - now for pod in deleted]
    overdue = (pod for pod, wait_s in zip(deleted, waits_s, strict=True) if wait_s <= 0)
    plan.write = together(_failure(job.cluster.api, pod) for pod in overdue)
    plan.look_again_in(waits_s)


def _failure(api: Api, pod: StartedPod) -> Write:
    metadata = {"namespace": pod.namespace, "name": pod.name, "resourceVersion": pod.version}
    return failing(api, metadata, "it was deleted, and its grace period is over")
