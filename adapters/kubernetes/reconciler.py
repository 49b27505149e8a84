"""The leader's loop: collects the workloads that may have changed, plans the next step of each, and carries it out.

A batch of workloads costs one read and one write on Redis. Writes that start and stop jobs run
concurrently and come first: Workload objects, the queues' status and Events wait for them.
"""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Collection, Iterable, Iterator

from tidegate.adapters.kubernetes.attachment import WrongClusterError, check_cluster
from tidegate.adapters.kubernetes.elastic.component import Elastic
from tidegate.adapters.kubernetes.jobs.announcer import WAITING, Notice
from tidegate.adapters.kubernetes.jobs.countersigning import Countersigner
from tidegate.adapters.kubernetes.jobs.deferred import Deferred
from tidegate.adapters.kubernetes.jobs.edits import Edits
from tidegate.adapters.kubernetes.jobs.enlargements import Enlargements
from tidegate.adapters.kubernetes.jobs.job_writes import CONCURRENT_WRITES, JobWrites
from tidegate.adapters.kubernetes.jobs.next_step import Planner
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, Observer
from tidegate.adapters.kubernetes.jobs.outbox import Outbox
from tidegate.adapters.kubernetes.jobs.parents.component import Parents
from tidegate.adapters.kubernetes.jobs.parents.met_parents import MetParents
from tidegate.adapters.kubernetes.jobs.running_sizes import RunningSizes
from tidegate.adapters.kubernetes.jobs.scale_guard import hold_until_registered
from tidegate.adapters.kubernetes.jobs.stray_pods.device_guard import DeviceGuard
from tidegate.adapters.kubernetes.jobs.stray_pods.leftovers import Leftovers
from tidegate.adapters.kubernetes.jobs.stray_pods.reminders import Reminders
from tidegate.adapters.kubernetes.jobs.stray_pods.side_jobs import SideJobs
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.scalable import ScalableObjects
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.informer import Handler, Informer
from tidegate.adapters.kubernetes.kube.resources import (
    ADMISSION_CHECKS,
    PROVISIONING_CONFIGS,
    RESOURCE_FLAVORS,
    TOPOLOGIES,
    Json,
    dig,
    key_of,
)
from tidegate.adapters.kubernetes.kube.work_queue import Alarms
from tidegate.adapters.kubernetes.mirror.queue_objects import SOURCES, QueueObjects, command_for, object_key
from tidegate.adapters.kubernetes.mirror.workloads import Mirror
from tidegate.adapters.kubernetes.placement.component import Placement
from tidegate.adapters.kubernetes.provisioning.component import Provisioning
from tidegate.engine.protocol.commands import AnyCommand, Attach
from tidegate.engine.protocol.executors import Executor
from tidegate.engine.protocol.records import Workload
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.store import Store

log = logging.getLogger(__name__)

_BATCH = 200
_LOOP_TURNS_PER_WRITE = 8  # From reading one answer to sending the next request.
_REFRESH_S = 0.5
_ATTACHMENT_CHECK_S = 2
_ATTACH_POLL_S = 0.02
_REDIS_RETRY_S = 0.5


class _LogLostError(Exception):
    """Records are missing because Redis has been emptied. They must be sent again in order, not as they come up."""


class Reconciler:
    """An `Adapter`, for one term of leadership. Its two methods may be called from any thread."""

    executor: Executor = names.EXECUTOR
    resync_interval_s: float = 120

    def __init__(self, cluster: Cluster, scope: JobScope, observer: Observer, store: Store) -> None:
        self._cluster = cluster
        self._scope = scope
        self._observer = observer
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._woken = asyncio.Event()
        self._dirty: dict[str, None] = {}
        self._sweep: list[str] = []
        self._object_commands: list[tuple[str, AnyCommand]] = []
        self._must_resync = self._has_resynced = False
        self._needs_full_pass = self._is_known = False
        self._alarms = Alarms(self._mark)
        self._outbox = Outbox(store, self._on_rejected, self._on_doubt)
        self._writes = JobWrites(cluster, self._outbox, self._mark)
        self._announcer = self._writes.announcer
        self._edits = Edits(self._outbox.awaits)
        self._side_jobs = SideJobs(cluster, scope, self._mark)
        leftovers = Leftovers(cluster, scope, observer.pods, self._side_jobs)
        self._countersigner = Countersigner(cluster, store)
        self._planner = Planner(cluster, scope, Deferred(cluster, store), self._edits, leftovers, self._countersigner)
        self._devices = DeviceGuard(cluster, observer.pods, self._mark, self._ask_for_full_pass)
        self._placement = Placement(cluster, store, self._mark, self._ask_for_full_pass)
        self._elastic = Elastic(cluster, observer.pods, self._mark)
        self._enlargements = Enlargements(observer.pods, self._elastic.unseated)
        self._reminders = Reminders(scope)
        self._parents = Parents(cluster, scope, observer, self._mark)
        self._met_parents = MetParents(self._writes.queue, self._mark)
        self._running_sizes = RunningSizes(cluster, scope, self._mark)
        self._provisioning = Provisioning(cluster, observer.pods, self._announcer, self._mark)
        self._mirror = Mirror(cluster, scope, observer, store, self._announcer, self._edits, self._writes.queue)
        self._queues = QueueObjects(cluster, store, self._writes.queue)
        self.scalable = ScalableObjects(cluster.config, scope, self._mark)

    def reconcile(self, workloads: Collection[str]) -> None:
        self._loop.call_soon_threadsafe(self._mark, *workloads)

    def resync(self) -> None:
        self._loop.call_soon_threadsafe(self._ask_for_resync)

    async def run(self) -> None:
        mirrors = self._mirror.urgent, self._mirror.background, self._queues.queue
        queues = self._writes.queue, *mirrors, self._met_parents.queue, self._announcer.queue
        try:
            with self._listening():
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._provisioning.run())
                    tasks.create_task(self._elastic.run())
                    tasks.create_task(self._running_sizes.read())
                    loops = self._reconcile_for_ever(), self._refresh_for_ever(), self._stay_attached_for_ever()
                    for job in (self._devices.run(), self._placement.run(), *loops, *(queue.run() for queue in queues)):
                        tasks.create_task(job)
        except* WrongClusterError as errors:
            raise errors.exceptions[0] from None

    @contextlib.contextmanager
    def _listening(self) -> Iterator[None]:
        cluster = self._cluster
        handlers: list[tuple[Informer, Handler]] = [
            *((cluster.informer(resource), self._on_queue_object) for resource in SOURCES.values()),
            *((cluster.informer(each), self._placement.on_object) for each in (RESOURCE_FLAVORS, TOPOLOGIES)),
            *(
                (cluster.informer(each), self._provisioning.on_object)
                for each in (ADMISSION_CHECKS, PROVISIONING_CONFIGS)
            ),
            (cluster.namespaces, self._on_namespace),
            (cluster.workloads, self._on_workload),
            (self._observer.pods.informer, self._reminders.on_pod),
            *self._side_jobs.listen(),
        ]
        for informer, handler in handlers:
            informer.handlers.append(handler)
        for finder in self._scope.finders:
            finder.changed = self._writes.rereads.job_changed
        self._observer.pods.changed = self._mark
        try:
            yield
        finally:
            for informer, handler in handlers:
                informer.handlers.remove(handler)
            for finder in self._scope.finders:
                finder.changed = lambda key: None
            self._observer.pods.changed = lambda key: None

    def _mark(self, *keys: str) -> None:
        self._dirty.update(dict.fromkeys(keys))
        self._woken.set()

    def _ask_for_resync(self) -> None:
        self._must_resync = True
        self._woken.set()

    def _on_doubt(self) -> None:
        self._edits.doubt()
        self._ask_for_resync()

    def _ask_for_full_pass(self) -> None:
        self._needs_full_pass = True
        self._ask_for_resync()

    def _on_queue_object(self, old: Json | None, new: Json | None) -> None:
        if command := command_for(old, new):
            self._queues.set_refusal(key := object_key(new or old or {}), None)
            self._object_commands.append((key, command))
            self._woken.set()
        if new:
            self._queues.touch(new)

    def _on_namespace(self, old: Json | None, new: Json | None) -> None:
        if new and dig(old, "metadata", "labels") != dig(new, "metadata", "labels"):
            prefix = f"{key_of(new)}/"
            self._mark(*self._in_order(key for key in self._observer.keys() if key.startswith(prefix)))  # noqa: SIM118

    def _on_workload(self, old: Json | None, new: Json | None) -> None:
        self._edits.note_change(old, new)
        self._mark(key_of(new or old or {}))

    def _on_rejected(self, key: str, message: str) -> None:
        self._queues.set_refusal(key, message)
        if job := self._observer.find(key).job:
            self._announcer.announce(job, Notice("Rejected", message, "Warning"))

    async def _reconcile_for_ever(self) -> None:
        while not self._must_resync:  # The runner asks for one as soon as it follows the log.
            self._woken.clear()
            await self._woken.wait()
        while True:
            self._woken.clear()
            try:
                if self._must_resync:
                    self._must_resync = False
                    await self._resync()
                await self._send_object_commands()
                await self._reconcile_batch(self._next_batch())
                await self._outbox.send(self._placement.changes())
            except (RedisError, _LogLostError) as error:
                log.debug("starting again after %r", error)
                self._must_resync, self._has_resynced = True, False
                self._outbox.doubt()
                await asyncio.sleep(_REDIS_RETRY_S)
            if not (self._dirty or self._sweep or self._must_resync):
                await self._woken.wait()

    async def _refresh_for_ever(self) -> None:
        while True:
            await asyncio.sleep(_REFRESH_S)
            self._writes.rereads.catch_up(is_busy=self._writes.queue.has_backlog)
            try:
                await self._queues.refresh()
                await self._mirror.lines.refresh()
                await self._outbox.collect_rejections()
            except RedisError:
                self._outbox.doubt()

    async def _stay_attached_for_ever(self) -> None:
        """Resyncs if the log says that the cluster is not synced, which stops all admission.

        A delayed `attach`, from a write that timed out or from a former leader, can put it in that state.
        """
        while True:
            await asyncio.sleep(_ATTACHMENT_CHECK_S)
            with contextlib.suppress(RedisError):
                if self._is_at_rest():
                    clusters = await asyncio.to_thread(self._store.views.clusters)
                    if not clusters.get(self._cluster.uid) and self._is_at_rest():
                        self._ask_for_resync()

    def _is_at_rest(self) -> bool:
        """Whether our resync is over and the engine has read its commands. Before that, not being synced is normal."""
        return self._has_resynced and self._outbox.is_settled

    def _next_batch(self) -> list[str]:
        keys = list(itertools.islice(self._dirty, _BATCH))
        for key in keys:
            del self._dirty[key]
        if not keys:
            keys, self._sweep = self._sweep[:_BATCH], self._sweep[_BATCH:]
        return keys

    async def _send_object_commands(self) -> None:
        commands, self._object_commands = self._object_commands, []
        if commands:
            await asyncio.to_thread(self._clusters)
        await self._outbox.send(commands)

    async def _resync(self) -> None:
        """Compares everything. A log that is new to the cluster admits nothing until it has all queues and jobs."""
        views, cluster_uid = self._store.views, self._cluster.uid
        self._is_known = is_attached = await asyncio.to_thread(self._clusters) == {cluster_uid: True}
        self._outbox.allow_repeats(log_is_new=not is_attached)
        if not is_attached:
            self._has_resynced = False
            log.info("the log does not know this cluster: sending its queues, its running work and its waiting work")
            self._observer.evidence.collect()
            self._parents.begin_new_log()
            await self._attach(cluster_uid)
            await self._countersigner.restore_creations(self._observer.evidence)
            await self._placement.wait_until_listed()
            await self._running_sizes.are_read.wait()
            await self._devices.count_first(self._observer)
        self._object_commands = []
        applies, deletes = await self._queues.differences()
        await self._outbox.send(applies)
        if is_attached and self._has_resynced and not self._needs_full_pass:
            self._sweep = list(self._observer.keys().union(await asyncio.to_thread(views.holders, self.executor)))
        else:
            recorded = await asyncio.to_thread(self._recorded_keys)
            self._needs_full_pass = False
            keys = self._in_order(self._observer.keys().union(recorded, self._placement.begin_full_pass()))
            for start in range(0, len(keys), _BATCH):
                await self._reconcile_batch(keys[start : start + _BATCH])
        await self._outbox.send(await self._placement.differences(is_admitting=is_attached))
        await self._outbox.send(deletes)
        if not is_attached:
            await self._outbox.send(list(self._parents.finish_new_log()))
            await self._outbox.send([("the cluster", Attach(cluster=cluster_uid, synced=True))])
        self._has_resynced = True
        self.scalable.complete()

    async def _attach(self, cluster_uid: str) -> None:
        """Waits for the engine's answer, because another cluster's adapter may have asked first."""
        await self._outbox.send([("the cluster", Attach(cluster=cluster_uid, synced=False))])
        while True:
            was_settled = self._outbox.is_settled
            if cluster_uid in await asyncio.to_thread(self._clusters):
                return
            if was_settled:
                raise _LogLostError
            await asyncio.sleep(_ATTACH_POLL_S)

    def _clusters(self) -> dict[str, bool]:
        """Raises WrongClusterError if the log is another cluster's."""
        return check_cluster(self._store, self._cluster.uid)

    def _recorded_keys(self) -> set[str]:
        """The workloads that may have a job. Those that wait in Redis alone, maybe a million, are left out.

        But a claim's charge may have changed while no adapter watched.
        """
        scanned = self._parents.index.filled_from(self._store.views.scan_workloads())
        records = (each for each in scanned if each.executor == self.executor)
        return {
            each.key for each in records if each.owner or (each.state != "Finished" and (each.attempt or _claims(each)))
        }

    def _in_order(self, keys: Iterable[str]) -> list[str]:
        return sorted(keys, key=self._place_of)

    def _place_of(self, key: str) -> tuple[bool, int, int]:
        """Deleted jobs come last, after any dependents that the engine has yet to hear of."""
        with contextlib.suppress(Exception):  # `_reconcile_batch` logs the error. The other jobs go on.
            observed = self._observer.find(key)
            return self._parents.is_deleted(observed), *observed.place
        return False, 0, 0

    def _read(self, keys: list[str]) -> dict[str, Workload]:
        with self._store.replicas.confirming():  # No job starts on an admission that a failover could take back.
            records = self._store.views.workloads(keys)
        clusters = self._clusters()  # After the records, so that another cluster's are never taken for ours.
        if len(records) < len(keys):
            was_known, self._is_known = self._is_known, bool(clusters)
            if was_known and not self._is_known:
                raise _LogLostError
        return records

    async def _reconcile_batch(self, keys: list[str]) -> None:
        if not keys:
            return
        records = await asyncio.to_thread(self._read, keys)
        commands: list[tuple[str, AnyCommand]] = []
        writes = itertools.count()
        for key in keys:
            if self._writes.postpone_if_writing(key):
                continue
            try:
                commands += ((key, command) for command in self._step(self._observer.find(key, records.get(key))))
            except Exception:  # One malformed job must not hold up the others.
                log.exception("cannot reconcile %s", key)
            # Writes start while the rest of the batch is planned, but in bursts: taking turns job by job keeps the
            # processor's caches cold. Commands are sent with the batch, and no write should get ahead of them.
            if self._writes.is_waiting(key) and not commands and next(writes) % CONCURRENT_WRITES == 0:
                for _ in range(_LOOP_TURNS_PER_WRITE):
                    await asyncio.sleep(0)
        await self._outbox.send(self._placement.changes() + commands)

    def _step(self, observed: Observation) -> list[AnyCommand]:
        key, state = observed.key, observed.record.state if observed.record else ""
        self._running_sizes.tell(observed)
        refusal = self._writes.refusal(key, state)
        plan = self._planner.plan(observed, refusal=refusal)
        self._parents.restrain(plan, observed)
        self._side_jobs.add_to(plan, observed)
        self._elastic.add_to(plan, observed)
        self._enlargements.add_to(plan, observed)
        self._placement.add_to(plan, observed)
        self._provisioning.add_to(plan, observed)
        self._devices.add_to(plan, observed)
        self._reminders.add_to(plan, observed)
        self._parents.add_to(plan, observed)
        self._met_parents.add_to(plan, observed, writes_are_refused=bool(refusal))
        hold_until_registered(self.scalable, plan, observed)
        record, job = observed.record, observed.job
        self._writes.follow(plan, observed, state)
        if plan.again_in_s is not None:
            self._alarms.set(key, plan.again_in_s)
        self._mirror.touch(observed)
        self._announcer.warn_once(key, job)
        if not record or record.state != "Pending":
            self._announcer.withdraw(key, WAITING)
        if state != "Evicting":
            self._announcer.forget_drain(key)
        if not record or record.state == "Finished":
            self._announcer.withdraw(key, "Started")
        situation = record and (record.seq, record.state, record.attempt, record.failures)
        is_news = self._outbox.is_news(key, plan.commands, situation)
        if job and plan.notice and not plan.write and (is_news or not plan.commands):
            self._announcer.announce(job, plan.notice)
        return plan.commands if is_news else []


def _claims(record: Workload) -> bool:
    return any(each.devices or each.device_problem for each in record.pod_sets)
