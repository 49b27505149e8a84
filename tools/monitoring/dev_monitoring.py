"""`make dev-monitoring`: a control plane, Tidegate, Prometheus and a steady flow of Jobs, until Ctrl-C.

There is no kubelet, so it ends the sample Jobs' pods itself, and no container metrics exist.
"""

import argparse
import contextlib
import itertools
import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ApiError, ControlPlane
from tools.kubernetes.local_tidegate import PROGRAM, LocalTidegate
from tools.monitoring.prometheus_server import Prometheus
from tools.processes import free_port, is_listening
from tools.servers import binary

JOBS_KEPT = {"research": 9, "serving": 2}
"""By team. The first has more than its quota, so it borrows and queues."""
SAMPLE_LABEL = "example.com/workload-type"

_TYPES = "training", "training", "inference", "notebook"
_CUSTOM_LABELS = [
    {"name": "team"},
    {"name": "workload_type", "sourceKind": "Workload", "sourceLabelKey": SAMPLE_LABEL, "trackedValues": _TYPES[1:3]},
]
_USUAL_PORT = 9090
_TURN_S = 5


class Traffic:
    """Two teams in one cohort. Each turn, one pod of each ends and new Jobs take the place of those that finished."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._numbers = itertools.count()

    def set_up(self) -> None:
        manifests = [samples.kueue_object("ResourceFlavor", "sample")]
        for team in JOBS_KEPT:
            queue = samples.cluster_queue(team, {"sample": {"cpu": "4", "memory": "16Gi"}}, cohortName="samples")
            queue["metadata"]["labels"] = {"team": team}
            manifests += samples.namespace(team), queue, samples.local_queue("batch", team, team)
        self._plane.kubectl("apply", "-f", "-", stdin=manifests)

    def take_turn(self) -> None:
        for team, wanted in JOBS_KEPT.items():
            # Whoever explores the cluster may be deleting these same objects.
            with contextlib.suppress(ApiError):
                self._end_oldest_pod(team)
                self._replace_finished_jobs(team, wanted)

    def _end_oldest_pod(self, team: str) -> None:
        if pods := self._list(PODS.path(team), "&fieldSelector=status.phase=Pending"):
            oldest = min(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])
            self._plane.request("PATCH", PODS.path_of(oldest, "status"), {"status": {"phase": "Succeeded"}})

    def _replace_finished_jobs(self, team: str, wanted: int) -> None:
        jobs = self._list(JOBS.path(team))
        finished = [job for job in jobs if true_condition(job, "Complete", "Failed")]
        for job in sorted(finished, key=lambda job: job["metadata"]["creationTimestamp"])[:-wanted]:
            self._plane.request("DELETE", JOBS.path_of(job), {"propagationPolicy": "Background"})
        for number in itertools.islice(self._numbers, max(0, wanted - len(jobs) + len(finished))):
            job = samples.job(f"sample-{number}", team, "batch", {"cpu": "1", "memory": "1Gi"})
            labels = {SAMPLE_LABEL: _TYPES[number % len(_TYPES)]}
            job["metadata"]["labels"] |= labels
            job["spec"]["template"]["metadata"] = {"labels": labels}
            self._plane.request("POST", JOBS.path(team), job)

    def _list(self, path: str, query: str = "") -> list[Any]:
        return list(self._plane.request("GET", f"{path}?labelSelector={SAMPLE_LABEL}{query}")["items"])


class Monitored(NamedTuple):
    tidegate: LocalTidegate
    metrics_port: int
    prometheus: Prometheus
    traffic: Traffic


@contextlib.contextmanager
def monitored(plane: ControlPlane, folder: Path, prometheus_port: int | None = None) -> Iterator[Monitored]:
    """Tidegate with every metric on and the first sample Jobs, once Prometheus has seen some admitted."""
    port = free_port()
    metrics = {"bindAddress": f"127.0.0.1:{port}", "enableClusterQueueResources": True, "customLabels": _CUSTOM_LABELS}
    with (
        Prometheus(folder, [port], interval_s=2, port=prometheus_port) as prometheus,
        LocalTidegate(plane, folder, {"featureGates": {"CustomMetricLabels": True}, "metrics": metrics}) as tidegate,
    ):
        traffic = Traffic(plane)
        traffic.set_up()
        traffic.take_turn()
        prometheus.wait_until(lambda: prometheus.query("kueue_admitted_workloads_total"), "the first admissions")
        yield Monitored(tidegate, port, prometheus, traffic)


def _directions(stack: Monitored) -> str:
    return f"""
Prometheus   {stack.prometheus.url}   try: sum by (custom_team, custom_workload_type) (kueue_admitted_active_workloads)
Metrics      http://127.0.0.1:{stack.metrics_port}/metrics
Logs         {stack.tidegate.folder}

In another terminal:
  export KUBECONFIG={stack.tidegate.plane.kubeconfig} TIDEGATE_REDIS_URL={stack.tidegate.redis.url}
  {binary("kubectl")} get localqueues -A
  {PROGRAM} top -A

Ctrl-C stops everything."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, help=f"for Prometheus (default: {_USUAL_PORT}, or any if that is taken)")
    port = parser.parse_args().port or (None if is_listening(_USUAL_PORT) else _USUAL_PORT)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting a control plane, Redis, Tidegate and Prometheus, all on loopback.", flush=True)
    with (
        contextlib.suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory() as folder,
        ControlPlane(Path(folder, "kubernetes")) as plane,
        monitored(plane, Path(folder), port) as stack,
    ):
        print(_directions(stack), flush=True)
        while True:
            time.sleep(_TURN_S)
            stack.traffic.take_turn()


if __name__ == "__main__":
    main()
