"""The `tidegate adapter kubernetes` process.

Every replica watches the cluster and serves the webhook, even without Redis. The one that holds the lease
also reconciles.
"""

import asyncio
import contextlib
import gc
import logging
import signal
import threading
import time
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Any

from aiohttp import web

from tidegate.adapters.kubernetes.attachment import (
    LEASE,
    AttachRequest,
    check_cluster,
    forget_jobs_if_displaced,
    read_cluster_uid,
)
from tidegate.adapters.kubernetes.devices.component import devices_of
from tidegate.adapters.kubernetes.jobs.observing.observation import Observer
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.registry import check_frameworks, job_finders
from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.mirror.queue_objects import SOURCES
from tidegate.adapters.kubernetes.reconciler import Reconciler
from tidegate.adapters.kubernetes.webhook.component import WebhookServer
from tidegate.engine.errors import TidegateError
from tidegate.engine.model.config.configuration import Configuration, unsupported_settings
from tidegate.engine.model.config.process_settings import Health, host_and_port
from tidegate.engine.model.files import load_configuration
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.store import Store
from tidegate.workers.adapters.runner import run_adapter

log = logging.getLogger(__name__)

_LEASE_TERM_MS = 5000
_LEASE_POLL_S = 0.5
_API_RETRY_S = 1
_FIRST_CHECK_S = 5
_CLAIM_POLL_S = 0.2
_WARNING_GAP_S = 60


def run_kubernetes_adapter(
    store: Store, config_path: Path | None, kubeconfig: str | None, context: str | None, webhook_url: str | None
) -> None:
    config = load_configuration(config_path)
    check_frameworks(config, str(config_path))
    for warning in unsupported_settings(config):
        log.warning("%s: %s", config_path, warning)
    gc.set_threshold(50_000)  # every object that is decoded counts towards a collection, and few are in cycles
    api = Api.from_kubeconfig(kubeconfig, context, config.client_connection.qps, config.client_connection.burst)
    asyncio.run(_serve(api, store, config, webhook_url))


async def _serve(api: Api, store: Store, config: Configuration, webhook_url: str | None) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with api:
        replica = _Replica(Cluster(api, config), store, webhook_url)
        async with _probes(config.health, replica.webhook.ready):
            await _until_one_ends(stopping.wait(), replica.run())


class _Replica:
    def __init__(self, cluster: Cluster, store: Store, webhook_url: str | None) -> None:
        self.cluster = cluster
        self._store = store
        self._scope = JobScope(cluster, job_finders(cluster))
        self._observer = Observer(cluster, self._scope)
        self._devices = devices_of(cluster)
        self._lease = store.lease(LEASE, _LEASE_TERM_MS)
        self._redis_is_away = False
        self._cluster_uid = ""
        self.webhook = WebhookServer(cluster, self._scope, store.views.workloads, webhook_url)
        for resource in SOURCES.values():
            cluster.informer(resource)

    async def run(self) -> None:
        async with contextlib.aclosing(self._devices.catalog.selectors):
            await self._devices.catalog.check_mappings()
            await self._run()

    async def _run(self) -> None:
        while not self._cluster_uid:
            try:
                self._cluster_uid = await read_cluster_uid(self.cluster.api)
            except ApiError as error:
                log.warning("cannot read the namespace kube-system: %s", error)
                await asyncio.sleep(_API_RETRY_S)
        log.info("the cluster at %s is %s", self.cluster.api.credentials.server, self._cluster_uid)
        await self._check_cluster_first()
        await _until_one_ends(self.cluster.run(), self._serve_webhook(), self._stand_by())

    async def _check_cluster_first(self) -> None:
        """An adapter for the wrong cluster must end before it registers there, as a dead webhook refuses jobs."""
        request, next_warning_at = AttachRequest(self._store, self._cluster_uid), time.monotonic() + _API_RETRY_S
        while True:
            answer = None
            with contextlib.suppress(RedisError, TimeoutError):
                answer = await asyncio.wait_for(asyncio.to_thread(request.is_granted), _FIRST_CHECK_S)
            if answer:
                return
            with contextlib.suppress(ApiError, RedisError):
                if not await self.webhook.needs_a_new_address():
                    return
                if answer is False:
                    await asyncio.to_thread(request.send)
            if time.monotonic() >= next_warning_at:
                next_warning_at += _WARNING_GAP_S
                silent = "Redis does not answer" if answer is None else "No admitter answers"
                log.warning("%s, so the webhook waits: the instance may belong to another cluster", silent)
            await asyncio.sleep(_CLAIM_POLL_S)

    async def _serve_webhook(self) -> None:
        await self.webhook.run()
        await asyncio.Event().wait()  # It returns at once if there is none to serve, and the rest must go on.

    async def _stand_by(self) -> None:
        await self.webhook.ready.wait()
        while True:
            if await self._hold_lease():
                await self._lead()
            await asyncio.sleep(_LEASE_POLL_S)

    async def _lead(self) -> None:
        log.info("leading")
        self.webhook.set_leading(True)
        try:
            await _until_one_ends(self._keep_lease(), self._reconcile())
            log.warning("lost the lease, so standing by")
        finally:
            self.webhook.set_leading(False)
            with contextlib.suppress(RedisError):
                await asyncio.to_thread(self._lease.release)

    async def _hold_lease(self) -> bool | None:
        """None if Redis did not answer."""
        try:
            await asyncio.to_thread(self._store.check_format)
            await asyncio.to_thread(check_cluster, self._store, self._cluster_uid)
            held = await asyncio.to_thread(self._lease.hold)
        except RedisError as error:
            if not self._redis_is_away:
                log.warning("Redis failed, so no job starts or stops until it is back: %s", error)
            self._redis_is_away = True
            return None
        self._redis_is_away = False
        return held

    async def _keep_lease(self) -> None:
        renewed_at = time.monotonic()
        while True:
            await asyncio.sleep(_LEASE_POLL_S)
            asked_at, held = time.monotonic(), await self._hold_lease()
            if held:
                renewed_at = asked_at
            elif held is False or time.monotonic() - renewed_at > _LEASE_TERM_MS / 1000:
                return

    async def _reconcile(self) -> None:
        await self.cluster.wait_until_synced()
        await forget_jobs_if_displaced(self.cluster.api, self._store, self.cluster.config.namespace, self._cluster_uid)
        reconciler, stop = Reconciler(self.cluster, self._scope, self._observer, self._store), threading.Event()
        self.webhook.follow(reconciler.scalable)
        try:
            feed = asyncio.to_thread(run_adapter, self._store, reconciler, stop, is_alone=True)
            await _until_one_ends(reconciler.run(), feed)
        finally:
            stop.set()


async def _until_one_ends(*jobs: Coroutine[Any, Any, object]) -> None:
    """Cancels the others, and raises what the one raised."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


@contextlib.asynccontextmanager
async def _probes(health: Health, ready: asyncio.Event) -> AsyncIterator[None]:
    """Ready means that the webhook serves: the informers may need its conversion, so they cannot come first."""

    async def answer(request: web.Request) -> web.Response:
        is_well = ready.is_set() or request.path != health.readiness_endpoint_name
        return web.Response(text="ok\n") if is_well else web.Response(status=503, text="the webhook is not ready\n")

    application = web.Application()
    for path in {health.readiness_endpoint_name, health.liveness_endpoint_name}:
        application.router.add_get("/" + path.lstrip("/"), answer)
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    try:
        if address := host_and_port(health.health_probe_bind_address):
            try:
                await web.TCPSite(runner, address[0] or None, address[1]).start()
            except OSError as error:
                raise TidegateError(f"health.healthProbeBindAddress: cannot listen: {error.strerror}") from None
        yield
    finally:
        await runner.cleanup()
