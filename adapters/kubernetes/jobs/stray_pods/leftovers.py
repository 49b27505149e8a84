"""Pods that outlast their job's suspension, end or deletion. The workload keeps its quota until the last has stopped.

An operator's status cannot tell that: it leaves out pods that are terminating, and those that it never removes.
"""

import time
from collections import Counter
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.stray_pods.side_jobs import SideJobs
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write, controller_of
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob
from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import deletion, together
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.pods.charges import Charge, adoption_of
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod, StartedPods
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, WORKLOADS
from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.protocol.commands import Adopt, Delete, Finish, Reclaim, Release
from tidegate.engine.protocol.records import Owner, Workload

_MAX_DEPTH = 10
_MIN_REMOVAL_GAP_S = 1


@dataclass
class _Wait:
    since: float
    saw_pods: bool = False
    removed_at: float | None = None


class Leftovers:
    """`find` comes before a workload's next step is planned, and `wait_for` has the last word on that plan."""

    def __init__(self, cluster: Cluster, scope: JobScope, pods: StartedPods, side_jobs: SideJobs) -> None:
        self._cluster = cluster
        self._scope = scope
        self._pods = pods
        self._side_jobs = side_jobs
        self._timeout_s = duration_ms(cluster.config.tidegate.kubernetes.leftover_pods_timeout) / 1000
        self._waits: dict[str, _Wait] = {}

    def find(self, observed: Observation) -> list[StartedPod]:
        """The live pods of a workload that holds quota for a job which is not running. The job is told of them."""
        job, record = observed.job, observed.record
        if not (record and record.holds_quota and self._should_have_no_pods(observed, record)):
            self._waits.pop(observed.key, None)
            return []
        pods = self._own_pods(observed)
        if isinstance(job, SuspendableJob):
            job.leftovers = pods
        if not (pods or (job and job.active and not job.running)):
            self._waits.pop(observed.key, None)
            return []
        wait = self._waits.setdefault(observed.key, _Wait(time.time()))
        wait.saw_pods |= bool(pods)
        if isinstance(job, SuspendableJob):
            # Without having seen any, we cannot tell a stale status from pods that lack our marks.
            job.status_is_stale = wait.saw_pods and time.time() >= wait.since + self._timeout_s
        return pods

    def uncharged_note(self, observed: Observation) -> StartNote | None:
        """The note under which pods outlast a job of which the engine has no record."""
        job = observed.job
        if observed.record or job is None or job.note_is_outdated:
            return None
        if isinstance(job, GatedJob):
            return None if job.note else next((pod.note for pod in job.pods if pod.active and pod.note), None)
        is_left_to_kueue = observed.note_is_unsaved and not observed.mirrored
        return job.note if _has_stopped(job) and not is_left_to_kueue and self._own_pods(observed) else None

    def adoption_without_job(self, observed: Observation) -> Adopt | None:
        """For the pods of a job that had gone before Redis was emptied."""
        if observed.job or not observed.may_have_lost_its_record:
            return None
        charges = filter(None, (self._charge_of(pod, observed) for pod in self._pods.live(observed.key)))
        return adoption_of(observed.key, list(charges))

    def _charge_of(self, pod: StartedPod, observed: Observation) -> Charge | None:
        obj = self._pods.informer.get(f"{pod.namespace}/{pod.name}") or {}
        charge = Charge.on(obj, observed.key, self._cluster.signer)
        if charge and not self._scope.finder_for(charge.owner.api_version, charge.owner.kind):
            return None  # Its kind is turned off, so nothing would tell when the job ends.
        charge = charge or Charge.shown_for(obj, observed.stored)
        is_its_own = charge and (not pod.controller or self._is_part_of(pod.controller, charge.owner, pod.namespace))
        return charge if is_its_own else None

    def _own_pods(self, observed: Observation) -> list[StartedPod]:
        job, pods, awaited = observed.job, self._pods.live(observed.key), self._side_jobs.awaited_pods(observed.key)
        if job is None or job.deleting:  # A deletion may take the references away.
            return pods + awaited
        controllers = {pod.controller.uid: pod.controller for pod in pods if pod.controller}
        own = {uid for uid, each in controllers.items() if self._is_part_of(each, job.owner, job.metadata.namespace)}
        # A tenant can orphan a pod by deleting its maker, and have another adopt it.
        return [pod for pod in pods if pod.needs_a_seat or not pod.controller or pod.controller.uid in own] + awaited

    def _should_have_no_pods(self, observed: Observation, record: Workload) -> bool:
        job = observed.job
        if job is None:  # Nothing is known of a job whose kind has been turned off.
            owner = record.owner
            if owner is None or owner.kind == WORKLOADS.kind:
                return True
            return self._scope.finder_for(owner.api_version, owner.kind) is not None
        return _has_stopped(job)

    def _is_part_of(self, controller: Owner, job: Owner, namespace: str) -> bool:
        """False if the pods belong to a job that is not queued, and has only copied this one's started template.

        A queued job's own pods name its own workload. So it has adopted these, and is not charged for them.
        """
        for _ in range(_MAX_DEPTH):
            finder = self._scope.finder_for(controller.api_version, controller.kind)
            parent = finder and finder.job_named(namespace, controller.name)
            if controller.uid == job.uid or not parent or parent.metadata.uid != controller.uid:
                return True
            if (above := controller_of(parent.obj)) is None:
                return self._scope.selects(parent)
            controller = Owner(above["apiVersion"], above["kind"], above["name"], above["uid"])
        return False

    def wait_for(self, pods: list[StartedPod], observed: Observation, plan: Plan) -> None:
        """Takes out of the plan whatever would free the quota, and removes pods that nobody else is removing."""
        plan.commands = [
            self._within_live_pods(each, observed) if isinstance(each, Reclaim) else each for each in plan.commands
        ]
        wait, now = self._waits.get(observed.key), time.time()
        if wait is None:
            return
        if pods:
            plan.commands = [each for each in plan.commands if not isinstance(each, Finish | Release | Delete)]
        alarms = [wait.since + self._timeout_s, *(pod.grace_ends_at for pod in pods if pod.grace_ends_at)]
        staying = [pod for pod in pods if not (pod.deleting or self._side_jobs.is_cleaning(pod))]
        if staying and (removal_at := self._removal_at(observed, wait)) is not None:
            if removal_at <= now and not plan.write:
                self._remove(staying, observed, wait, plan)
            alarms += [removal_at, now + max(self._timeout_s, _MIN_REMOVAL_GAP_S)]
        if next_at := min((at for at in alarms if at > now), default=None):
            plan.again_in_s = next_at - now

    def _within_live_pods(self, reclaim: Reclaim, observed: Observation) -> Reclaim:
        """A job's status may count a pod as done while it still runs."""
        record = observed.record
        if not (record and record.holds_quota):
            return reclaim
        unused = Counter({each.name: each.count for each in record.pod_sets})
        unused -= Counter(pod.pod_set for pod in self._own_pods(observed))
        return replace(reclaim, pods={name: min(count, unused[name]) for name, count in reclaim.pods.items()})

    def _removal_at(self, observed: Observation, wait: _Wait) -> float | None:
        job, is_evicted = observed.job, observed.record is not None and observed.record.state == "Evicting"
        if wait.removed_at is not None:  # Something may be replacing them.
            return wait.removed_at + max(self._timeout_s, _MIN_REMOVAL_GAP_S)
        if not isinstance(job, SuspendableJob) or job.deleting:  # Its user may have orphaned them on purpose.
            return wait.since if is_evicted else None
        if job.ending():
            return wait.since if is_evicted else wait.since + job.keeps_pods_s + self._timeout_s
        return wait.since + self._timeout_s

    def _has_lost_its_job(self, pod: StartedPod, key: str) -> bool:
        """The Job controller removes no pods for a Job that is gone, is held by a finalizer, or has adopted them."""
        owner = pod.controller
        if owner is None or owner.api_version != JOBS.api_version:
            return False
        finder = self._scope.finder_for(owner.api_version, owner.kind)
        job = finder.job_named(pod.namespace, owner.name) if finder else None
        return job is None or job.metadata.uid != owner.uid or job.deleting or (bool(job.note) and job.key != key)

    def _remove(self, pods: list[StartedPod], observed: Observation, wait: _Wait, plan: Plan) -> None:
        job = observed.job
        removals: list[Write | None] = []
        unattended = pods
        if isinstance(job, SuspendableJob) and not job.deleting:
            unattended = [pod for pod in pods if pod.needs_a_seat or self._has_lost_its_job(pod, observed.key)]
            removals.append(job.removal_of([pod for pod in pods if pod not in unattended]))
        removals += (deletion(self._cluster, PODS, pod.namespace, pod.name, pod.uid) for pod in unattended)
        if removal := together(filter(None, removals)):
            plan.write = partial(_noting_the_time, removal, wait)
            listed = ", ".join(pod.name for pod in pods[:10])
            plan.notice = Notice("LeftoverPodsDeleted", f"It no longer runs, and these pods still did: {listed}")


def _has_stopped(job: GenericJob | None) -> bool:
    return isinstance(job, SuspendableJob) and (not job.running or job.deleting or job.ending() is not None)


async def _noting_the_time(removal: Write, wait: _Wait) -> None:
    await removal()
    wait.removed_at = time.time()
