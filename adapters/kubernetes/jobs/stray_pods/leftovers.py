"""Pods that outlast their job's suspension, end or deletion. The workload keeps its quota until the last has stopped.

An operator's status cannot tell that: it leaves out pods that are terminating, and those that it never removes.
"""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.stray_pods.late_pods import remove_late_pods
from tidegate.adapters.kubernetes.jobs.stray_pods.lineage import (
    Tie,
    descends_from,
    has_known_makers,
    has_stopped,
    minding_job,
    tie_of,
)
from tidegate.adapters.kubernetes.jobs.stray_pods.side_jobs import SideJobs
from tidegate.adapters.kubernetes.jobs.stray_pods.unsigned_marks import Copies
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob
from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import deletion, together
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.pods.charges import Charge, adoption_of
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod, StartedPods
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, WORKLOADS, dig
from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.protocol.commands import Adopt, Delete, Finish, Reclaim, Release
from tidegate.engine.protocol.records import Owner, Workload

_MIN_REMOVAL_GAP_S = 1


@dataclass
class _Wait:
    since: float
    removed_at: float | None = None
    early_pods: set[str] = field(default_factory=set)
    """The uids of those that it has waited for. Any pod is, until the timeout or the first removal."""
    is_late: bool = False
    closes_at: float = math.inf
    """One timeout after the first removal is due. No pod that comes later is waited for, whoever makes it."""
    read_pods: set[str] = field(default_factory=set)


class Leftovers:
    """`find` comes before a workload's next step is planned, and `wait_for` has the last word on that plan."""

    def __init__(self, cluster: Cluster, scope: JobScope, pods: StartedPods, side_jobs: SideJobs) -> None:
        self._cluster = cluster
        self._scope = scope
        self._pods = pods
        self._side_jobs = side_jobs
        self._timeout_s = duration_ms(cluster.config.tidegate.kubernetes.leftover_pods_timeout) / 1000
        self._waits: dict[str, _Wait] = {}
        self._ran_without_pods: set[str] = set()  # Workloads with no marked pod when last seen running.
        self._copies = Copies(cluster, scope)

    def find(self, observed: Observation) -> list[StartedPod]:
        """The live pods of a workload that holds quota for a job which is not running. The job is told of them."""
        job, record = observed.job, observed.record
        may_start_pods = record and record.state == "Admitted" and job and not (job.deleting or job.ending())
        (self._pods.expected.add if may_start_pods else self._pods.expected.discard)(observed.key)
        holder = record if record and record.holds_quota else None
        if not (holder and self._should_have_no_pods(observed, holder)):
            self._waits.pop(observed.key, None)
            is_without_pods = holder and not self._pods.has_live(observed.key)
            (self._ran_without_pods.add if is_without_pods else self._ran_without_pods.discard)(observed.key)
            return []
        pods, wait = self._own_pods(observed), self._waits.get(observed.key)
        if wait and (wait.is_late or time.time() >= wait.since + self._timeout_s):
            pods = [pod for pod in pods if self._is_waited_for(pod, observed, wait)]
        if isinstance(job, SuspendableJob):
            job.leftovers = pods
        if not (pods or (job and job.active and not job.running)):
            return []
        wait = self._waits.setdefault(observed.key, _Wait(time.time()))
        wait.early_pods.update(pod.uid for pod in pods)
        if isinstance(job, SuspendableJob):
            is_overdue = time.time() >= wait.since + self._timeout_s
            job.status_is_stale = is_overdue and (bool(wait.early_pods) or self._marks_its_pods(job))
        return pods

    def _marks_its_pods(self, job: SuspendableJob) -> bool:
        """Whether seeing none of its pods proves that it has none. Otherwise its status may count unmarked ones."""
        described = (each.kind for each in self._cluster.config.tidegate.kubernetes.job_kinds)
        return job.key not in self._ran_without_pods and job.resource.kind not in (JOBS.kind, *described)

    def uncharged_note(self, observed: Observation) -> StartNote | None:
        """The note under which pods outlast a job of which the engine has no record."""
        job = observed.job
        if observed.record or job is None or job.note_is_outdated:
            return None
        if isinstance(job, GatedJob):
            return None if job.note else next((pod.note for pod in job.pods if pod.active and pod.note), None)
        is_left_to_kueue = observed.note_is_unsaved and not observed.mirrored
        return job.note if has_stopped(job) and not is_left_to_kueue and self._own_pods(observed) else None

    def adoption_without_job(self, observed: Observation) -> Adopt | None:
        """For the pods of a job that had gone before Redis was emptied."""
        if observed.job or not observed.may_have_lost_its_record:
            return None
        charges = filter(None, (self._charge_of(pod, observed) for pod in self._pods.live(observed.key)))
        return adoption_of(observed.key, list(charges))

    def _charge_of(self, pod: StartedPod, observed: Observation) -> Charge | None:
        obj = self._pods.object_of(pod)
        charge = Charge.on(obj, observed.key, self._cluster.signer)
        if charge and not self._scope.finder_for(charge.owner.api_version, charge.owner.kind):
            return None  # Its kind is turned off, so nothing would tell when the job ends.
        charge = charge or Charge.shown_for(obj, observed.stored)
        return charge if charge and tie_of(self._scope, pod, charge.owner) is not Tie.COPY else None

    def _own_pods(self, observed: Observation) -> list[StartedPod]:
        pods, owner = self._pods.live(observed.key), _owner(observed)
        is_orphaning = observed.job is None or observed.job.deleting  # Its own children may then look like copies.
        if owner and (has_known_makers(owner) or not is_orphaning):
            pods = [pod for pod in pods if tie_of(self._scope, pod, owner) is not Tie.COPY]
        return pods + self._side_jobs.awaited_pods(observed.key)

    def _is_waited_for(self, pod: StartedPod, observed: Observation, wait: _Wait) -> bool:
        """A pod that comes late must be the job's, and there is an end to those too."""
        if pod.uid in wait.early_pods or not pod.uid or self._side_jobs.is_cleaning(pod):
            return True
        owner = _owner(observed)  # A batch Job that has stopped makes none.
        is_open = owner is not None and owner.kind != JOBS.kind and time.time() < wait.closes_at
        return is_open and self._is_the_jobs(pod, observed)

    def _is_the_jobs(self, pod: StartedPod, observed: Observation) -> bool:
        if (owner := _owner(observed)) is None:
            return False
        are_copies_unmarked = observed.job is not None and not observed.job.deleting
        if are_copies_unmarked or Charge.on(self._pods.object_of(pod), observed.key, self._cluster.signer):
            return descends_from(self._scope, pod.namespace, pod.controller, owner)
        return tie_of(self._scope, pod, owner) is Tie.MADE

    def _should_have_no_pods(self, observed: Observation, record: Workload) -> bool:
        job = observed.job
        if job is None:  # Nothing is known of a job whose kind has been turned off.
            owner = record.owner
            if owner is None or owner.kind == WORKLOADS.kind:
                return True
            return self._scope.finder_for(owner.api_version, owner.kind) is not None
        return has_stopped(job)

    def wait_for(self, pods: list[StartedPod], observed: Observation, plan: Plan) -> None:
        """Takes out of the plan whatever would free the quota, and removes pods that nobody else is removing."""
        plan.commands = [
            self._within_live_pods(each, observed) if isinstance(each, Reclaim) else each for each in plan.commands
        ]
        if plan.notice and plan.notice.reason == "Started":  # We may not see it run before it stops again.
            self._waits.pop(observed.key, None)
        if (unmarking := self._copies.unmarking(observed)) and not plan.write:
            plan.write = unmarking
            plan.look_again_in([_MIN_REMOVAL_GAP_S])
        wait, now = self._waits.get(observed.key), time.time()
        if wait:
            self._hold(pods, observed, wait, plan)
        if (wait and now >= wait.closes_at) or not (observed.record and observed.record.holds_quota):
            late = (pod for pod in self._pods.live(observed.key) if not (wait and pod.uid in wait.early_pods))
            uncharged = (pod for pod in late if not self._side_jobs.is_cleaning(pod))
            remove_late_pods(self._cluster, self._scope, observed, uncharged, plan)

    def _hold(self, pods: list[StartedPod], observed: Observation, wait: _Wait, plan: Plan) -> None:
        now, removal_at = time.time(), self._removal_at(observed, wait)
        if removal_at is not None and removal_at <= now:
            wait.closes_at = min(wait.closes_at, now + self._timeout_s)
        if pods:
            plan.commands = [each for each in plan.commands if not isinstance(each, Finish | Release | Delete)]
        alarms = [wait.since + self._timeout_s, *(pod.grace_ends_at for pod in pods if pod.grace_ends_at)]
        staying = [pod for pod in pods if not (pod.deleting or self._side_jobs.is_cleaning(pod))]
        if staying and removal_at is not None:
            if removal_at <= now and not plan.write:
                self._remove(staying, observed, wait, plan)
            alarms += [removal_at, now + max(self._timeout_s, _MIN_REMOVAL_GAP_S)]
        elif now >= wait.since + self._timeout_s and not plan.write:
            unread = (pod for pod in staying if pod.uid not in wait.read_pods)
            plan.write = together(partial(self._delete_if_gated, pod, wait) for pod in unread)
        plan.look_again_in(at - now for at in alarms)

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

    def _remove(self, pods: list[StartedPod], observed: Observation, wait: _Wait, plan: Plan) -> None:
        job = observed.job
        removals: list[Write | None] = []
        children: dict[str, GenericJob] = {}
        attended = []
        for pod in pods:
            is_of_a_job = pod.controller is not None and pod.controller.api_version == JOBS.api_version
            maker = minding_job(self._scope, pod, observed.key)
            if maker and maker.running:  # It would replace a deleted pod.
                if self._is_the_jobs(pod, observed):
                    children[maker.key] = maker
                else:
                    removals.append(_deletion(self._cluster, pod))
            elif pod.needs_a_seat or (is_of_a_job and not maker):
                removals.append(_deletion(self._cluster, pod))
            else:
                attended.append(pod)
        removals += (each.stop("NotAdmitted", "") for each in children.values())
        if isinstance(job, SuspendableJob) and not job.deleting:
            removals.append(job.removal_of(attended))
        else:
            removals += (_deletion(self._cluster, pod) for pod in attended)
        if removal := together(filter(None, removals)):
            wait.is_late = True
            plan.write = partial(_noting_the_time, removal, wait)
            listed = ", ".join(pod.name for pod in pods[:10])
            plan.notice = Notice("LeftoverPodsDeleted", f"It no longer runs, and these pods still did: {listed}")

    async def _delete_if_gated(self, pod: StartedPod, wait: _Wait) -> None:
        """Nothing releases an orphan from its gate. Only metadata is watched, so each is read, once."""
        if dig(await self._cluster.api.get(PODS, pod.namespace, pod.name), "spec", "schedulingGates"):
            await _deletion(self._cluster, pod)()
        wait.read_pods.add(pod.uid)


def _owner(observed: Observation) -> Owner | None:
    return observed.job.owner if observed.job else observed.record.owner if observed.record else None


def _deletion(cluster: Cluster, pod: StartedPod) -> Write:
    return deletion(cluster, PODS, pod.namespace, pod.name, pod.uid)


async def _noting_the_time(removal: Write, wait: _Wait) -> None:
    await removal()
    wait.removed_at = time.time()
