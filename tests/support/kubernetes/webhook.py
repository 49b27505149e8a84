"""The webhook alone, in a thread, so that a test sees what it does without a reconciler undoing or repeating it."""

import asyncio
import contextlib
import threading

from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.registry import job_finders
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.webhook.component import WebhookServer
from tidegate.engine.model.config.configuration import parse_configuration


class RunningWebhook:
    """A context manager. `config` is a Configuration as plain data."""

    def __init__(self, kubeconfig, url, config=None):
        self.url = url
        self._arguments = str(kubeconfig), url, parse_configuration(config or {})
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._webhook = None

    def __enter__(self):
        self._thread.start()
        eventually(lambda: self._webhook and self._webhook.ready.is_set())
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()

    def lead(self):
        self._loop.call_soon_threadsafe(self._webhook.set_leading, True)

    async def _serve(self):
        kubeconfig, url, config = self._arguments
        self._loop, self._task = asyncio.get_running_loop(), asyncio.current_task()
        with contextlib.suppress(asyncio.CancelledError):
            async with Api.from_kubeconfig(kubeconfig) as api, asyncio.TaskGroup() as tasks:
                cluster = Cluster(api, config)
                self._webhook = WebhookServer(cluster, JobScope(cluster, job_finders(cluster)), lambda keys: {}, url)
                tasks.create_task(cluster.run())
                tasks.create_task(self._webhook.run())
