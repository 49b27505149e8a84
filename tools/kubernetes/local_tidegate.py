"""Tidegate on a local control plane: its manifests applied, and Redis, an admitter and the adapter as processes.

The adapter runs under its own ServiceAccount, so a permission that the manifests lack is a failure here too.
"""

import contextlib
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from tidegate.adapters.kubernetes.install.rbac import adapter_user
from tidegate.adapters.kubernetes.kube.resources import JOBS, LOCAL_QUEUES, Resource
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ApiError, ControlPlane
from tools.kubernetes.installation import NAMESPACE, install, uninstall
from tools.processes import Process, free_port
from tools.redis_server import RedisServer

PROGRAM = Path(sys.executable).with_name("tidegate")
ADAPTER_USER = adapter_user(NAMESPACE)


class LocalTidegate:
    """Use it as a context manager. `settings` are the fields of a Configuration."""

    def __init__(
        self,
        plane: ControlPlane,
        folder: Path,
        settings: Mapping[str, Any] | None = None,
        redis_options: Sequence[str] = (),
    ) -> None:
        self.plane = plane
        self.folder = folder
        self.config_path = folder / "config.json"
        self.processes: list[Process] = []
        self._settings = settings or {}
        self._redis_options = redis_options
        self._cleanups = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        header = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
        self.config_path.write_text(json.dumps({**header, **self._settings}))
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self._cleanups)
            self.redis = self._cleanups.enter_context(RedisServer(self.folder, *self._redis_options))
            self.admitter = self.start("admitter")
            self.kubeconfig = install(self.plane, self.config_path)
            self._cleanups.callback(uninstall, self.plane)
            managed = self._settings.get("managedJobsNamespaceSelector", {}).get("matchLabels")
            probed = {"metadata": {"generateName": "probe-", "labels": managed}}
            self._probed = self.plane.request("POST", "/api/v1/namespaces", probed)["metadata"]["name"]
            self.adapter = self.start_adapter()
            self.wait_until_attached()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanups.close()

    def start(self, *args: Any) -> Process:
        command = [PROGRAM, "--redis-url", self.redis.url, *args, "--config", self.config_path]
        process = Process(command, self.folder / f"{args[0]}-{len(self.processes)}.log")
        self.processes.append(process)
        return self._cleanups.enter_context(process)

    def start_adapter(self) -> Process:
        url = f"https://127.0.0.1:{free_port()}"
        adapter = self.start("adapter", "kubernetes", "--kubeconfig", self.kubeconfig, "--webhook-url", url)
        adapter.wait_until(lambda: "the webhook is ready" in adapter.log(), "the adapter")
        return adapter

    def wait_until_attached(self) -> None:
        """Until the log has the whole cluster, and the API server calls the webhook."""
        self.adapter.wait_until(lambda: self.redis.client.hvals("{tidegate}:clusters") == [b"synced"], "the log")
        self.adapter.wait_until(self._webhook_answers, "the webhook")

    def _webhook_answers(self) -> bool:
        with contextlib.suppress(ApiError):
            self._dry_run(LOCAL_QUEUES, samples.local_queue("probe", self._probed, "probe"))
            return bool(self._dry_run(JOBS, samples.job("probe", self._probed, "probe", {}))["spec"]["suspend"])
        return False

    def _dry_run(self, resource: Resource, manifest: Any) -> Any:
        return self.plane.request("POST", f"{resource.path(self._probed)}?dryRun=All", manifest)

    def logs(self) -> str:
        return "\n".join(f"$ {each.log_path.name}\n{each.log()[-6000:]}" for each in self.processes)
