"""Deleted pods that take too long to end."""

import time
from functools import partial

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import failing, together
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod, StartedPods, max_grace_s
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS
from tidegate.engine.model.basics.duration import duration_ms

_PROMPT_GRACE_S = 1


def end_overdue_pods(pods: StartedPods, observed: Observation, plan: Plan) -> None:
    """A queued Job replaces a pod only once it has ended. If its node is lost, or it never had one, we say so."""
    job, now = observed.job, time.time()
    if plan.write or not (isinstance(job, SuspendableJob) and job.adoptable):
        return
    deleted = [pod for pod in pods.deleted(observed.key) if pod.controller and pod.controller.kind == JOBS.kind]
    # A kubelet kills a pod as the grace period ends, and a `podFailurePolicy` needs the exit code that it then reports.
    report_s = duration_ms(job.cluster.config.tidegate.kubernetes.leftover_pods_timeout) / 1000
    waits_s = [(pod.grace_ends_at or now) + (report_s if pod.grace_s else 0) - now for pod in deleted]
    overdue = (pod for pod, wait_s in zip(deleted, waits_s, strict=True) if wait_s <= 0)
    plan.write = together(_failure(job.cluster.api, pod) for pod in overdue)
    plan.look_again_in(waits_s)


def shorten_grace_periods(cluster: Cluster, pods: StartedPods, observed: Observation, plan: Plan) -> None:
    """For a victim's pods that have more than the webhook allows, such as those that Kueue started."""
    if plan.write or not (observed.record and observed.record.state == "Evicting"):
        return
    limit_s = max_grace_s(cluster.config)
    slow = (pod for pod in pods.live(observed.key) if pod.grace_s > limit_s)
    named = ({"metadata": {"namespace": pod.namespace, "name": pod.name, "uid": pod.uid}} for pod in slow)
    plan.write = together(partial(cluster.api.delete, PODS, pod, gracePeriodSeconds=limit_s) for pod in named)


def prompt_deletion(api: Api, pod: StartedPod) -> Write:
    """For a pod that takes what is not charged, and would for all of its own grace period."""
    options = {"preconditions": {"uid": pod.uid}, "gracePeriodSeconds": _PROMPT_GRACE_S}
    return partial(api.request, "DELETE", PODS.path(pod.namespace, pod.name), options)


def is_going(pod: StartedPod) -> bool:
    return pod.grace_ends_at is not None and pod.grace_ends_at <= time.time() + _PROMPT_GRACE_S


def _failure(api: Api, pod: StartedPod) -> Write:
    metadata = {"namespace": pod.namespace, "name": pod.name, "resourceVersion": pod.version}
    return failing(api, metadata, "it was deleted, and its grace period is over")
