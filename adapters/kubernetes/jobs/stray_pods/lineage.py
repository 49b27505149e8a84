"""Whether a pod that has a workload's marks is its job's. Anyone can copy them from a started template."""

from enum import Enum, auto

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.children.owners import MAX_DEPTH
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN
from tidegate.adapters.kubernetes.kinds.described.ray import RAY_CLUSTERS
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod
from tidegate.adapters.kubernetes.kube.resources import JOBS, dig
from tidegate.engine.protocol.records import Owner

_WELL_KNOWN = {JOBS.kind, *(each.kind for each in BUILT_IN.values())}
POD_MAKERS = {JOBS.kind, RAY_CLUSTERS.kind}
_JOB_CONTROLLER = "kubernetes.io/job-controller"


class Tie(Enum):
    MADE = auto()
    """Its controllers lead to the job."""
    LOOSE = auto()
    """It has no controller, or a queued job has adopted it. That job's own pods would name its own workload."""
    UNKNOWN = auto()
    """Its controllers cannot be followed to the end."""
    COPY = auto()
    """It belongs to something that is not queued."""


def has_known_makers(job: Owner) -> bool:
    """Whether only Jobs and RayClusters can stand between it and its pods."""
    return job.kind in _WELL_KNOWN


def maker_named(scope: JobScope, namespace: str, reference: Owner) -> GenericJob | None:
    finder = scope.finder_for(reference.api_version, reference.kind)
    maker = finder.job_named(namespace, reference.name) if finder else None
    return maker if maker and maker.metadata.uid == reference.uid else None


def has_stopped(job: GenericJob | None) -> bool:
    return isinstance(job, SuspendableJob) and (not job.running or job.deleting or job.ending() is not None)


def minding_job(scope: JobScope, pod: StartedPod, key: str) -> GenericJob | None:
    """The batch Job that would replace this pod, and removes it when suspended. `key` is that of the pod's workload.

    The Job controller leaves the pods of a Job that is deleted, has ended, is another's, or has only adopted them.
    """
    if pod.controller is None or pod.controller.api_version != JOBS.api_version:
        return None
    job = maker_named(scope, pod.namespace, pod.controller)
    if job is None or job.deleting or job.ending() or (job.note and job.key != key):
        return None
    return job if dig(job.obj, "spec", "managedBy", default=_JOB_CONTROLLER) == _JOB_CONTROLLER else None


def descends_from(scope: JobScope, namespace: str, controller: Owner | None, job: Owner) -> bool:
    """For a pod with the job's marks. Copies lose those, so doubt counts against the pod."""
    tie = _tie_through(scope, namespace, controller, job)
    return tie is Tie.MADE or (tie is Tie.UNKNOWN and not has_known_makers(job))


def tie_of(scope: JobScope, pod: StartedPod, job: Owner) -> Tie:
    if pod.needs_a_seat:  # It was let in on the job's quota, whatever has become of its maker.
        return Tie.UNKNOWN
    return _tie_through(scope, pod.namespace, pod.controller, job)


def _tie_through(scope: JobScope, namespace: str, link: Owner | None, job: Owner) -> Tie:
    if link is None:
        return Tie.LOOSE
    otherwise = Tie.COPY
    for _ in range(MAX_DEPTH):
        if link.uid == job.uid:
            return Tie.MADE
        if (maker := maker_named(scope, namespace, link)) is None:
            may_be_its_own = link.kind in POD_MAKERS or scope.finder_for(link.api_version, link.kind)
            return otherwise if has_known_makers(job) and not may_be_its_own else Tie.UNKNOWN
        if maker.note or scope.asks_to_be_queued(maker.obj) or scope.owned_by_external_framework(maker.obj):
            otherwise = Tie.LOOSE
        if maker.note or (above := controller_of(maker.obj)) is None:
            break
        link = Owner(above["apiVersion"], above["kind"], above["name"], above["uid"])
    return otherwise
