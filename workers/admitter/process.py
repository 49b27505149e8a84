"""The `tidegate admitter` process: its configuration, its signals, its ports and the admitter itself."""

import contextlib
import gc
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from tidegate.engine.model.config.configuration import Configuration, unsupported_settings
from tidegate.engine.model.config.process_settings import host_and_port, is_loopback
from tidegate.engine.model.files import load_configuration
from tidegate.engine.store.store import Store
from tidegate.workers.admitter.admitter import Admitter
from tidegate.workers.admitter.metrics.exporter import Exporter
from tidegate.workers.admitter.metrics.probes import probe_routes
from tidegate.workers.admitter.metrics.server import Guard, Routes, serving
from tidegate.workers.signals import stop_on_signal

log = logging.getLogger(__name__)


def run_admitter(redis_url: str, instance: str, config_path: Path | None, secure_metrics: bool = False) -> None:
    configuration = load_configuration(config_path)
    for warning in unsupported_settings(configuration):
        log.warning("%s: %s", config_path, warning)
    # A full collection walks the whole backlog. At the default threshold, merely taking office sets one off.
    gc.set_threshold(50_000)
    stop = stop_on_signal()
    store = Store.open(redis_url, instance)
    admitter = Admitter(store, configuration)
    with _listening(admitter, store, configuration, secure_metrics):
        admitter.run(stop)


@contextlib.contextmanager
def _listening(admitter: Admitter, store: Store, configuration: Configuration, secure_metrics: bool) -> Iterator[None]:
    """Opens the ports that the configuration names, and no other. The two settings may name the same one."""
    metrics_address = host_and_port(configuration.metrics.bind_address)
    probe_address = host_and_port(configuration.health.health_probe_bind_address)
    probes: Routes = probe_routes(admitter, store, configuration.health)
    with contextlib.ExitStack() as servers:
        if metrics_address:
            exporter = Exporter(admitter, store, configuration)
            admitter.on_commit = exporter.observe_commit
            servers.callback(exporter.save_attempts)
            routes = {"/metrics": exporter.serve, **(probes if probe_address == metrics_address else {})}
            guard = metrics_guard(metrics_address[0], secure_metrics)
            servers.enter_context(serving(metrics_address, routes, "metrics.bindAddress", guard))
        if probe_address and probe_address != metrics_address:
            servers.enter_context(serving(probe_address, probes, "health.healthProbeBindAddress"))
        yield


def metrics_guard(host: str, is_asked_for: bool) -> Guard | None:
    """Every pod of a cluster can reach a pod's port, and the metrics name every tenant's queues."""
    if not is_asked_for and (is_loopback(host) or not os.environ.get("KUBERNETES_SERVICE_HOST")):
        return None
    # Imported here, so that an admitter without it does not pay for aiohttp and cryptography.
    from tidegate.workers.admitter.metrics.kubernetes_guard import KubernetesGuard

    return KubernetesGuard()
