"""Starts side Jobs under their workload's admission, and queues those for which no quota is held.

Both are steps of that workload, as only its record says what it holds.
"""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.batch.job import BatchJob
from tidegate.adapters.kubernetes.kinds.described.ray import (
    CLEANUP_TIMEOUT_S,
    RAY_CLUSTERS,
    REDIS_FINALIZER,
    awaits_cleanup,
    cleanup_timeout_s,
)
from tidegate.adapters.kubernetes.kinds.elasticity import ELASTIC_GATE, SLICE_NAME
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.side_jobs.sponsors import Sponsor, Sponsors
from tidegate.adapters.kubernetes.kinds.start import StartError, apply_admission
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.informer import Handler, Informer
from tidegate.adapters.kubernetes.kube.objects import time_ms
from tidegate.adapters.kubernetes.kube.patches import child, copy_of
from tidegate.adapters.kubernetes.kube.pods.charges import Charge
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod
from tidegate.adapters.kubernetes.kube.resources import JOBS, Json, dig, key_of
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.commands import Adopt, Delete, Finish, Release
from tidegate.engine.protocol.records import Owner, Workload


class _SideJob(NamedTuple):
    job: BatchJob
    sponsor: Sponsor
    cleans: Json | None
    """The cluster, unless it is a submitter."""


class SideJobs:
    def __init__(self, cluster: Cluster, scope: JobScope, mark: Callable[..., None]) -> None:
        """`mark` wakes the reconciler for the keys given."""
        self._cluster = cluster
        self._scope = scope
        self._mark = mark
        self._sponsors = Sponsors(cluster, scope)
        self._job_keys: dict[str, set[str]] = {}  # By the key of their sponsor.
        self._deleted: dict[str, dict[str, Json]] = {}  # The clusters that await a clean-up, by namespace.

    def listen(self) -> list[tuple[Informer, Handler]]:
        """Reads the clusters that there are, and returns what follows them from then on."""
        informer = self._sponsors.ray_clusters
        for each in informer.objects() if informer else ():
            self._on_cluster(None, each)
        return [(informer, self._on_cluster)] if informer else []

    def _on_cluster(self, old: Json | None, new: Json | None) -> None:
        for obj in (each for each in (old, new) if each and awaits_cleanup(each)):
            namespace = obj["metadata"]["namespace"]
            deleted = self._deleted.setdefault(namespace, {})
            if obj is new:
                deleted[key_of(obj)] = obj
            else:
                deleted.pop(key_of(obj), None)
            if not deleted:
                del self._deleted[namespace]
            if sponsor := self._sponsors.of_head(obj):
                self._mark(sponsor.key)

    def awaited_pods(self, key: str) -> list[StartedPod]:
        """A stand-in for the pod of each clean-up, which comes only after the head has gone and needs its quota."""
        pods = []
        for ray_cluster in self._deleted.get(key.partition("/")[0], {}).values():
            metadata, sponsor = ray_cluster["metadata"], self._sponsors.of_head(ray_cluster)
            timeout_s = min(cleanup_timeout_s(ray_cluster), CLEANUP_TIMEOUT_S)
            ends_at = time_ms(metadata["deletionTimestamp"]) / 1000 + timeout_s
            if sponsor and sponsor.key == key and ends_at > time.time():
                owner = Owner(RAY_CLUSTERS.api_version, RAY_CLUSTERS.kind, metadata["name"], metadata["uid"])
                pods.append(StartedPod(metadata["namespace"], owner.name, "", owner, ends_at, "", 0, sponsor.pod_set))
        return pods

    def is_cleaning(self, pod: StartedPod) -> bool:
        """Such a pod is left to finish, within its Job's deadline: KubeRay does not try again."""
        finder = self._scope.finder_for(JOBS.api_version, JOBS.kind)
        is_of_a_job = pod.controller is not None and pod.controller.kind == JOBS.kind
        job = (
            finder.job_named(pod.namespace, pod.controller.name) if finder and pod.controller and is_of_a_job else None
        )
        return bool(job and not job.note and self._sponsors.cluster_cleaned_by(job.obj))

    def add_to(self, plan: Plan, observed: Observation) -> None:
        job = observed.job
        if isinstance(job, BatchJob) and (sponsor := self._sponsors.of_job(job.obj)):
            self._job_keys.setdefault(sponsor.key, set()).add(job.key)
            if sponsor.key != observed.key:
                self._mark(sponsor.key)
            self._give_up_if_overdue(job, plan)
        elif isinstance(job, BatchJob) and not (plan.write or job.queue or job.note or job.ending() or job.deleting):
            queueing = self._sponsors.labels_to_queue_with(job.obj)
            if queueing and self._cluster.manages_namespace(job.metadata.namespace):
                plan.write = _queue(job, queueing)
        is_being_adopted = any(isinstance(each, Adopt) for each in plan.commands)  # Its record will soon hold quota.
        if observed.key in self._job_keys and not is_being_adopted:
            sides = self._side_jobs(observed.key)
            is_ending = any(isinstance(each, Finish | Release | Delete) for each in plan.commands)
            held = observed.record if observed.record and observed.record.holds_quota and not is_ending else None
            plan.write = plan.write or next(filter(None, self._steps(sides, held, observed)), None)

    def _side_jobs(self, key: str) -> list[_SideJob]:
        """Those that run come first. It forgets those that have gone, and passes on any with another sponsor."""
        finder, found = self._scope.finder_for(JOBS.api_version, JOBS.kind), []
        for job_key in self._job_keys.pop(key):
            job = finder.job(job_key) if finder else None
            if isinstance(job, BatchJob) and (sponsor := self._sponsors.of_job(job.obj)):
                self._job_keys.setdefault(sponsor.key, set()).add(job_key)
                if sponsor.key == key:
                    found.append(_SideJob(job, sponsor, self._sponsors.cluster_cleaned_by(job.obj)))
                else:
                    self._mark(sponsor.key)
        return sorted(found, key=lambda each: (not each.job.running, each.job.key))

    def _steps(self, sides: list[_SideJob], held: Workload | None, observed: Observation) -> Iterator[Write | None]:
        in_use, uids = set(), {each.job.metadata.uid for each in sides}
        for job, sponsor, cleans in sides:
            if job.ending() or job.deleting or self._queues_by_itself(job):
                continue
            if cleans is None:
                if held and held.state == "Admitted" and observed.job and observed.job.adoptable:
                    yield self._start_submitter(job, sponsor, held)
            elif not awaits_cleanup(cleans):
                continue
            elif held is None or self._is_taken(sponsor, uids | {cleans["metadata"]["uid"]}):
                yield _queue(job, {labels.QUEUE_NAME: sponsor.queue})
            elif sponsor.pod_set in in_use:
                yield job.stop("NotAdmitted", "")
            else:
                in_use.add(sponsor.pod_set)
                yield self._start_cleanup(job, sponsor, held)

    def _queues_by_itself(self, job: BatchJob) -> bool:
        return bool(job.queue or job.note) or (self._scope.selects(job) and not self._scope.maker_of(job.obj))

    def _is_taken(self, sponsor: Sponsor, own_uids: set[str]) -> bool:
        """As when a RayService's next cluster has the head's quota."""
        pods = (pod for pod in self._scope.pods.live(sponsor.key) if pod.pod_set == sponsor.pod_set)
        if any(not pod.controller or pod.controller.uid not in own_uids for pod in pods):
            return True
        clusters = self._sponsors.ray_clusters.objects() if self._sponsors.ray_clusters else ()
        started = (each for each in clusters if not dig(each, "spec", "suspend"))
        return any(
            "deletionTimestamp" not in each["metadata"] and self._sponsors.of_head(each) == sponsor for each in started
        )

    def _start_submitter(self, job: BatchJob, sponsor: Sponsor, record: Workload) -> Write | None:
        """Once only, so that one which is stopped for not fitting stays so."""
        if not Charge.on(job.obj["spec"]["template"], sponsor.key, self._cluster.signer):
            with contextlib.suppress(StartError):
                return self._start(job, _admitted(job.obj, sponsor, record), sponsor, record)
        return None

    def _start_cleanup(self, job: BatchJob, sponsor: Sponsor, record: Workload) -> Write | None:
        """Nothing releases the gated pods of a job that has stopped, so it goes straight to the head's place."""
        try:
            started = _admitted(job.obj, sponsor, record)
        except StartError:  # Its template has the flavor of an earlier admission.
            return _queue(job, {labels.QUEUE_NAME: sponsor.queue})
        template = started["spec"]["template"]
        _ungate(template)
        for each in record.admission.pod_sets if record.admission else ():
            if each.name == sponsor.pod_set and (place := each.topology_assignment) and place.domains:
                child(template, "spec", "nodeSelector").update(zip(place.levels, place.domains[0].values, strict=True))
        return self._start(job, started, sponsor, record)

    def _start(self, job: BatchJob, started: Json, sponsor: Sponsor, record: Workload) -> Write | None:
        """One that the webhook has missed must stop for its template to change, unless its pod is at work already."""
        if job.running:
            return None if started == job.obj or job.ready else job.stop("NotAdmitted", "")
        if record.owner:
            resources = self._cluster.config.resources
            charge = Charge.of(record, record.owner, sponsor.pod_set, may_grow=False, resources=resources)
            marks = started["spec"]["template"]["metadata"]["annotations"]
            marks[names.CHARGE] = self._cluster.signer.seal(charge, sponsor.key)
        started["spec"]["suspend"] = False
        return job.rewrite(started)

    def _give_up_if_overdue(self, job: BatchJob, plan: Plan) -> None:
        """As KubeRay 1.6.2 does. Under 1.6.0, a cluster whose clean-up is never admitted would never go."""
        ray_cluster = self._sponsors.cluster_cleaned_by(job.obj)
        if job.running or job.ending() or plan.write or not (ray_cluster and awaits_cleanup(ray_cluster)):
            return
        created_at = time_ms(job.obj["metadata"]["creationTimestamp"]) / 1000
        if (left_s := created_at + cleanup_timeout_s(ray_cluster) - time.time()) > 0:
            plan.look_again_in([left_s])
            return
        plan.write = partial(self._cluster.set_finalizer, RAY_CLUSTERS, ray_cluster, REDIS_FINALIZER, False)
        message = (
            f"It got no quota in time, so the RayCluster {ray_cluster['metadata']['name']} may leave keys in Redis"
        )
        plan.notice = Notice("CleanupAbandoned", message, "Warning")


def _admitted(job: Json, sponsor: Sponsor, record: Workload) -> Json:
    """Raises StartError."""
    admitted = copy_of(job)
    apply_admission(admitted["spec"]["template"], sponsor.pod_set, record)
    return admitted


def _queue(job: BatchJob, queueing: dict[str, str]) -> Write | None:
    if job.running:
        return job.stop("NotAdmitted", "")
    queued = copy_of(job.obj)
    child(queued, "metadata", "labels").update(queueing)
    _ungate(queued["spec"]["template"])
    return job.rewrite(queued)


def _ungate(template: Json) -> None:
    dig(template, "metadata", "annotations", default={}).pop(SLICE_NAME, None)
    gates = template["spec"].pop("schedulingGates", ())
    if others := [each for each in gates if each["name"] not in (ELASTIC_GATE, TOPOLOGY_GATE)]:
        template["spec"]["schedulingGates"] = others
