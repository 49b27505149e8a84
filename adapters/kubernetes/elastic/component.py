"""Elastic jobs as the reconciler sees them. It watches no pods until the first such job runs.

A pod may be released only under quota that is not about to be given back. So before the job shrinks, its note names
the record's revision, and no pod is released until the record has a later one. A `resize` counts for one revision.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from tidegate.adapters.kubernetes.elastic.census import PodSetCensus, needed_counts
from tidegate.adapters.kubernetes.elastic.pods import ElasticPod, Pods
from tidegate.adapters.kubernetes.elastic.seats import displaced, next_in_line
from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import Request, naming
from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.elasticity import ELASTIC_GATE
from tidegate.adapters.kubernetes.kinds.start import NotedSize, StartNote, pods_held
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import deletion, together
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.pods.charges import Charge
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPods
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, key_of
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.commands import Adopt, Delete, Finish, Ready, Release, Resize, Update
from tidegate.engine.protocol.records import Admission, PodSizes, Workload
from tidegate.engine.protocol.resizing import is_within, largest

_WRITES_IN_ONE_STEP = 256  # So that an eviction does not wait for a large job's release.

_Censuses = dict[str, PodSetCensus]


class Elastic:
    def __init__(self, cluster: Cluster, started: StartedPods, mark: Callable[..., None]) -> None:
        """`mark` wakes the reconciler for the keys given."""
        self._cluster = cluster
        self._started = started
        self._mark = mark
        self._pods = Pods(cluster.api, self._on_pod)
        self._is_needed = asyncio.Event()
        self._makers: dict[str, set[str]] = {}  # By the key of each running job whose pods are gated.
        self._keys_by_maker: dict[str, str] = {}
        self._promised: dict[str, set[str]] = {}

    async def run(self) -> None:
        await self._is_needed.wait()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._pods.informer.run())
            await self._pods.informer.synced.wait()
            self._mark(*self._makers)

    def _on_pod(self, pod: ElasticPod) -> None:
        if keys := {pod.workload, self._keys_by_maker.get(pod.maker)} & self._makers.keys():
            self._mark(*keys)

    def add_to(self, plan: Plan, observed: Observation) -> None:
        key, job, record = observed.key, observed.job, observed.record
        for maker in self._makers.pop(key, ()):
            self._keys_by_maker.pop(maker, None)
        promised = self._promised.pop(key, set())
        if not (isinstance(job, SuspendableJob) and record and record.admission):
            return
        if not job.is_elastic:
            if any(pod.needs_a_seat for pod in self._started.live(key)) and _runs_on(job, record, plan):
                self._makers[key] = set()
                self._is_needed.set()
                self._seat(plan, job, record)
            return
        with contextlib.suppress(InvalidError):  # The planner stops such a job.
            if any(isinstance(each, Release) for each in plan.commands):
                plan.sending(_size_for_next_attempt(job, record))
            elif _runs_on(job, record, plan):
                self._makers[key], self._promised[key] = job.pod_makers(), promised
                self._keys_by_maker |= dict.fromkeys(self._makers[key], key)
                self._is_needed.set()
                self._follow(plan, job, record, record.admission)

    def _live_pods(self, plan: Plan, key: str) -> list[ElasticPod]:
        now = time.time()
        pods = [pod for pod in self._pods.of(key, self._makers[key]) if (pod.grace_ends_at or now) >= now]
        plan.look_again_in(pod.grace_ends_at - now for pod in pods if pod.grace_ends_at)
        return pods

    def unseated(self, key: str) -> set[str]:
        """The uids of the workload's pods that are known to wait for a seat."""
        return {pod.uid for pod in self._pods.of(key, ()) if names.SEAT in pod.gates}

    def _seat(self, plan: Plan, job: SuspendableJob, record: Workload) -> None:
        """A pod that is larger than its charge keeps its turn until the job's note has the quota for it."""
        if plan.write or not self._pods.informer.synced.is_set() or job.note_sizes(record):
            return
        pods = self._live_pods(plan, record.key)
        pod_sets = [([pod for pod in pods if pod.pod_set == name], seats) for name, seats in pods_held(record).items()]
        releases, larger = list[Write](), PodSizes()
        for pod in (pod for each in pod_sets for pod in next_in_line(*each)):
            if pod.size and not is_within(pod.size, job.charged_size(record, pod.pod_set)):
                larger[pod.pod_set] = largest(pod.size, larger.get(pod.pod_set, {}))
            else:
                releases.append(partial(self._release, pod, record, names.SEAT))
        writes = self._deletions(plan, [pod for each in pod_sets for pod in displaced(*each)]) or releases
        plan.write = together(islice(writes, _WRITES_IN_ONE_STEP)) or job.ask_for(larger)

    def _follow(self, plan: Plan, job: SuspendableJob, record: Workload, admission: Admission) -> None:
        assert job.note is not None and job.note.size is not None
        note, size = job.note, job.note.size
        plan.commands = [each for each in plan.commands if not isinstance(each, Ready)]
        if not self._pods.informer.synced.is_set():
            return
        makers, promised = self._makers[record.key], self._promised[record.key]
        pods = self._live_pods(plan, record.key)
        promised &= {pod.uid for pod in pods if pod.is_held_back}
        wanted, gated = job.wanted_counts(), job.gated_templates(job.obj)
        censuses = {
            each.name: PodSetCensus(
                each, wanted[each.name], [pod for pod in pods if pod.pod_set == each.name], makers, promised
            )
            for each in admission.pod_sets
            if each.name in gated
        }
        # The note follows a growth only once the admission checks have agreed to it.
        limits = {name: min(count, note.admission.counts[name]) for name, count in admission.counts.items()}
        plan.sending(_readiness(job, record, censuses, limits))
        if plan.write:
            return
        if _has_lost_a_growth(note, size, record):
            plan.sending(_adoption(job, note, record))
        elif size.is_shrinking and size.revision == record.revision:
            plan.sending(_resize(record, censuses, size))
        elif any(each.needed < each.held.count for each in censuses.values()):
            plan.write = _noting(job, replace(note, size=replace(size, revision=record.revision, is_shrinking=True)))
        elif (current := _brought_up_to_date(note, record, admission)) != note:
            plan.write, plan.notice = _noting(job, current), _notice_of_size(note.admission, admission)
        else:
            if needed_counts(censuses).items() - record.wanted_counts.items():
                plan.sending(_resize(record, censuses, size))
            writes = self._pod_writes(plan, record, pods, censuses, limits)
            plan.write = together(islice(writes, _WRITES_IN_ONE_STEP))

    def _pod_writes(
        self, plan: Plan, record: Workload, pods: list[ElasticPod], censuses: _Censuses, limits: dict[str, int]
    ) -> Iterator[Write]:
        if deletions := self._deletions(plan, [pod for each in censuses.values() for pod in each.surplus()]):
            yield from deletions
            return
        releases = {pod.uid: pod for name, each in censuses.items() for pod in each.to_release(limits[name])}
        yield from (partial(self._release, pod, record, ELASTIC_GATE) for pod in releases.values())
        # Pods that Kueue started name a slice. All else that follows pods knows them by their workload.
        for pod in pods:
            if pod.workload != record.key and pod.uid not in releases and not self._is_charged_as_named(pod):
                yield partial(self._patch, pod, {labels.WORKLOAD: record.name}, {})

    def _is_charged_as_named(self, pod: ElasticPod) -> bool:
        """As one is that its Job made while that was another job's child. That job holds quota until it has gone."""
        obj = self._started.informer.get(key_of({"metadata": pod.metadata})) or {}
        return Charge.on(obj, pod.workload, self._cluster.signer) is not None

    def _deletions(self, plan: Plan, surplus: list[ElasticPod]) -> list[Write]:
        doomed = [pod.metadata for pod in surplus]
        if listed := ", ".join(each["name"] for each in doomed[:10]):
            plan.notice = Notice("SurplusPodsDeleted", f"These lost their gate beyond its quota: {listed}", "Warning")
        return [deletion(self._cluster, PODS, each["namespace"], each["name"], each["uid"]) for each in doomed]

    async def _release(self, pod: ElasticPod, record: Workload, gate: str) -> None:
        """With what the admission checks have said since the start."""
        self._promised.get(record.key, set()).add(pod.uid)
        annotations, selector = dict[str, str](), dict[str, str]()
        for update in (each for check in record.checks for each in check.pod_set_updates if each.name == pod.pod_set):
            annotations |= update.annotations
            selector |= update.node_selector
        spec: Json = {"schedulingGates": [{"name": name} for name in pod.gates if name != gate] or None}
        spec |= {"nodeSelector": selector | pod.selector} if selector else {}
        await self._patch(pod, annotations | {labels.WORKLOAD: record.name}, spec)

    async def _patch(self, pod: ElasticPod, annotations: dict[str, str], spec: Json) -> None:
        """The pod's version is in the patch, so it fails if anyone has changed the pod meanwhile."""
        patch = {"metadata": pod.metadata | {"annotations": annotations}, "spec": spec}
        self._pods.informer.observe(await self._cluster.api.patch(PODS, patch, patch))


def _runs_on(job: SuspendableJob, record: Workload, plan: Plan) -> bool:
    is_started = job.running and job.note and record.admission and job.note.is_for(record.admission)
    is_over = job.deleting or job.ending() or any(isinstance(each, Finish | Delete) for each in plan.commands)
    return bool(is_started and record.state == "Admitted" and not is_over)


def _size_for_next_attempt(job: SuspendableJob, record: Workload) -> Update | None:
    """Sent with its release, or it might be admitted again with more pods than it now wants."""
    request = Request.of(job)
    return Update(**naming(record), pod_sets=request.wanted) if request and request.resizes(record) else None


def _readiness(job: SuspendableJob, record: Workload, censuses: _Censuses, limits: dict[str, int]) -> Ready | None:
    """Pods that wait for quota do not make it unready, which would get it evicted."""
    is_held_back = any(each.wanted > limits[name] for name, each in censuses.items())
    rest_are_ready = all(each.has_ready(min(each.wanted, limits[name])) for name, each in censuses.items())
    ready = job.ready or (is_held_back and rest_are_ready)
    is_news = ready != (record.pods_ready in ("Started", "Recovered"))
    return Ready(**naming(record), attempt=record.attempt, ready=ready) if is_news else None


def _resize(record: Workload, censuses: _Censuses, size: NotedSize) -> Resize:
    shrinking = {name: each for name, each in censuses.items() if each.needed < each.held.count}
    return Resize(
        **naming(record),
        attempt=record.attempt,
        revision=record.revision,
        pods=needed_counts(censuses),
        occupied={name: each.occupied() for name, each in shrinking.items() if each.held.topology_assignment},
        asked_at=size.asked_at if size.asked_at and not record.revision else None,
    )


def _has_lost_a_growth(note: StartNote, size: NotedSize, record: Workload) -> bool:
    """As after a failover of Redis."""
    held = record.admission.counts if record.admission else {}
    is_ahead = size.revision > record.revision and not size.is_shrinking
    return (
        is_ahead and bool(note.whole_admission()) and any(n > held[name] for name, n in note.admission.counts.items())
    )


def _adoption(job: SuspendableJob, note: StartNote, record: Workload) -> Adopt | None:
    request, admission = Request.of(job), note.whole_admission()
    if request is None or admission is None:
        return None
    named = {**naming(record), "executor": record.executor, "owner": record.owner, "queue": record.queue}
    return Adopt(**named, pod_sets=request.pod_sets, admission=replace(admission, attempt=record.attempt))


def _brought_up_to_date(note: StartNote, record: Workload, admission: Admission) -> StartNote:
    """With the record's counts and places."""
    assert note.size is not None
    if any(check.state != "Ready" for check in record.checks):
        return note
    current = note.under(replace(admission, attempt=note.admission.attempt))
    is_the_same = (current.admission.counts, current.places) == (note.admission.counts, note.places)
    if is_the_same and not note.size.is_shrinking:
        return note
    asked_at = 0 if record.revision else note.size.asked_at
    return replace(current, size=NotedSize(record.revision, asked_at=asked_at, changes=note.size.changes + 1))


def _noting(job: SuspendableJob, note: StartNote) -> Write | None:
    return job.annotate(names.ADMISSION, note.encode(job.cluster.signer))


def _notice_of_size(before: Admission, after: Admission) -> Notice | None:
    had, has = (sum(each.counts.values()) for each in (before, after))
    return Notice("Resized", f"It has quota for {has} pods instead of {had}") if had != has else None
