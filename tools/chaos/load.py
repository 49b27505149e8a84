"""The users: two cohorts that preempt, a stream of RQ commands and Jobs, and a stand-in for the kubelet."""

import contextlib
import http.client
import json
import random
import threading
import time
from collections.abc import Callable
from pathlib import Path

import redis

from tidegate.adapters.kubernetes.kube import resources
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ApiError, ControlPlane

OUTAGES = (OSError, http.client.HTTPException, ApiError, redis.RedisError)
COHORTS = ("rq", "jobs")
NOMINAL_CPU, BORROWING_LIMIT_CPU, QUEUES_PER_COHORT = 2, 1, 2

_MOST_UNFINISHED = 8
_POD_RUN_S = 1
# A killed command cannot record its end, so it keeps saying that it is there. Appends to one file have one order.
_COMMAND = """
say() { echo "$TIDEGATE_WORKLOAD $TIDEGATE_ATTEMPT $1" >> "$RECORD"; }
say start; for tick in $(seq "$TICKS"); do sleep 0.2; say alive; done; say done
"""


class Load:
    """Its namespace is `name`, with which the names of its cluster-wide objects start too."""

    def __init__(self, plane: ControlPlane, client: redis.Redis, name: str, record: Path, seed: int) -> None:
        self._plane, self._redis, self._name, self._record, self._seed = plane, client, name, record, seed
        self._created: list[str] = []
        self._pods_seen_at: dict[str, float] = {}
        self.requests: dict[str, tuple[str, int]] = {}
        """The queue and CPUs of everything that was sent."""
        self.acknowledged: set[str] = set()

    def create_queues(self) -> None:
        name = self._name
        self._plane.request("POST", resources.NAMESPACES.path(), samples.namespace(name))
        self._create(resources.RESOURCE_FLAVORS, samples.kueue_object("ResourceFlavor", name))
        self._create(resources.WORKLOAD_PRIORITY_CLASSES, samples.kueue_object("WorkloadPriorityClass", name, value=9))
        preemption = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
        for cohort in COHORTS:
            for queue in (f"{cohort}-{number}" for number in range(QUEUES_PER_COHORT)):
                spec = {"cohortName": f"{name}-{cohort}", "preemption": preemption}
                manifest = samples.cluster_queue(f"{name}-{queue}", {name: {"cpu": NOMINAL_CPU}}, **spec)
                [quota] = manifest["spec"]["resourceGroups"][0]["flavors"][0]["resources"]
                quota["borrowingLimit"] = str(BORROWING_LIMIT_CPU)
                self._create(resources.CLUSTER_QUEUES, manifest)
                self._create(resources.LOCAL_QUEUES, samples.local_queue(queue, name, f"{name}-{queue}"))

    def _create(self, resource: resources.Resource, manifest: samples.Json) -> None:
        self._created.append(resource.path_of(self._plane.request("POST", resource.path(self._name), manifest)))

    def remove(self) -> None:
        for path in (resources.JOBS.path(self._name), *reversed(self._created)):
            with contextlib.suppress(*OUTAGES):
                self._plane.request("DELETE", path, {"propagationPolicy": "Background"})

    def submit(self, cohort: str, finished: Callable[[str], int], stop: threading.Event) -> None:
        """Keeps the cohort oversubscribed. A submission is repeated until it is acknowledged, or the load stops."""
        chance, sent = random.Random(f"{self._seed} {cohort}"), 0
        send = self._send_command if cohort == "rq" else self._send_job
        while not stop.wait(0.1):
            if sent - finished(cohort) >= _MOST_UNFINISHED:
                continue
            name, sent = f"{cohort}-{sent}", sent + 1
            self.requests[name] = f"{cohort}-{chance.randrange(QUEUES_PER_COHORT)}", chance.choice((1, 1, 2))
            is_urgent, ticks = chance.random() < 0.25, chance.randint(1, 8)
            while name not in self.acknowledged and not stop.is_set():
                try:
                    send(name, is_urgent, ticks)
                    self.acknowledged.add(name)
                except OUTAGES:
                    stop.wait(0.2)

    def _send_command(self, name: str, is_urgent: bool, ticks: int) -> None:
        queue, cpu = self.requests[name]
        env = {"RECORD": str(self._record), "TICKS": str(ticks)}
        data = {"name": name, "namespace": self._name, "uid": name, "queue": queue, "requests": {"cpu": str(cpu)}}
        data |= {"priority": 9 * is_urgent, "annotations": {"tidegate/retries": "20"}, "executor": "rq"}
        data["payload"] = {"command": ["sh", "-c", _COMMAND], "env": env, "graceSeconds": 1}
        self._redis.xadd("{tidegate}:submissions", {"op": "submit", "data": json.dumps(data)})

    def _send_job(self, name: str, is_urgent: bool, _ticks: int) -> None:
        queue, cpu = self.requests[name]
        job = samples.job(name, self._name, queue, {"cpu": str(cpu)})
        if is_urgent:
            job["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = self._name
        try:
            self._plane.request("POST", resources.JOBS.path(self._name), job)
        except ApiError as error:
            if error.status != 409:
                raise

    def finish_pods(self, stop: threading.Event) -> None:
        while not stop.wait(0.4):
            with contextlib.suppress(*OUTAGES):
                path = f"{resources.PODS.path(self._name)}?fieldSelector=status.phase=Pending"
                for pod in self._plane.request("GET", path)["items"]:
                    seen_at = self._pods_seen_at.setdefault(pod["metadata"]["uid"], time.monotonic())
                    if time.monotonic() - seen_at >= _POD_RUN_S and "deletionTimestamp" not in pod["metadata"]:
                        status = {"status": {"phase": "Succeeded"}}
                        self._plane.request("PATCH", resources.PODS.path_of(pod, "status"), status)
