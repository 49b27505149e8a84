"""Tidegate against the floor, a bare client that sends only the unsuspend patch, on one real API server.

    python -m benchmarks.kubernetes [--jobs 1000] [--samples 50]

There is no Job controller. Jobs are created suspended, by 8 clients, and the adapter has no client rate limit. Writes
are counted in the API server's audit log, from the first Job's creation until the mirror has caught up.
"""

import argparse
import asyncio
import contextlib
import statistics
import tempfile
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

import psutil

from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.informer import Informer
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import (
    CLUSTER_QUEUES,
    JOBS,
    LOCAL_QUEUES,
    NAMESPACES,
    RESOURCE_FLAVORS,
    WORKLOADS,
    Json,
    dig,
)
from tidegate.engine.protocol.waiting import timestamp
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ControlPlane
from tools.kubernetes.local_tidegate import ADAPTER_USER, LocalTidegate

CLIENTS = 8
DRAIN_ROUNDS = 11
CHURN_ROUNDS = 3
CHURN_QUOTA = 50
IDLE_GAP_S = 0.6
TIMEOUT_S = 900

UNLIMITED = {"clientConnection": {"qps": -1}}
LEAN = {**UNLIMITED, "tidegate": {"kubernetes": {"mirrorWorkloads": False, "events": False}}}


async def in_parallel(work: Callable[[Any], Awaitable[object]], items: Iterable[Any]) -> None:
    remaining = iter(items)

    async def client() -> None:
        for item in remaining:
            await work(item)

    await asyncio.gather(*(client() for _ in range(CLIENTS)))


class Trial(ABC):
    """One namespace, in which Jobs are created, watched and completed. Subclasses decide who starts them."""

    queue: str | None = None

    def __init__(self, api: Api, name: str) -> None:
        self.api, self.name = api, name
        self.started: asyncio.Queue[Json] = asyncio.Queue()
        self.completed_at: dict[str, float] = {}
        self.informer = Informer(api, JOBS, namespace=name)
        self.informer.handlers.append(self.on_job)

    def on_job(self, old: Json | None, new: Json | None) -> None:
        if old and new and old["spec"]["suspend"] and not new["spec"]["suspend"]:
            self.started.put_nowait(new)

    async def set_up(self) -> None:
        await self.api.create(NAMESPACES, samples.namespace(self.name))

    @abstractmethod
    async def set_quota(self, cpus: int) -> None: ...

    async def wait_until_queued(self, count: int) -> None:
        while len(self.informer.keys()) < count:
            await asyncio.sleep(0.1)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.set_up()
        async with asyncio.timeout(TIMEOUT_S), asyncio.TaskGroup() as tasks:
            background = [tasks.create_task(job) for job in (self.informer.run(), self.start_jobs())]
            await self.informer.synced.wait()
            yield
            for task in background:
                task.cancel()

    @abstractmethod
    async def start_jobs(self) -> None:
        """Runs for as long as the trial does."""

    async def create(self, number: int) -> None:
        await self.api.create(JOBS, samples.job(f"job-{number}", self.name, self.queue, {"cpu": "1"}, suspend=True))

    async def complete(self, job: Json) -> None:
        now = timestamp(int(time.time() * 1000))
        conditions = [{"type": type_, "status": "True"} for type_ in ("SuccessCriteriaMet", "Complete")]
        status = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}
        await self.api.patch(JOBS, job, {"status": status}, "status")
        self.completed_at[job["metadata"]["name"]] = time.time()

    async def rate(self, count: int, quota: int, completing: bool) -> float:
        """Jobs a second, from the raising of the quota to the last start, or to the last completion."""

        async def follow(_: int) -> None:
            job = await self.started.get()
            if completing:
                await self.complete(job)

        async with self.running():
            await in_parallel(self.create, range(count))
            await self.wait_until_queued(count)
            began = time.monotonic()
            await self.set_quota(quota)
            await in_parallel(follow, range(count))
            elapsed_s = time.monotonic() - began
        return count / elapsed_s

    async def median_start_ms(self, count: int) -> float:
        times_ms = []
        async with self.running():
            await self.set_quota(count)
            for number in range(count):
                await asyncio.sleep(IDLE_GAP_S)
                began = time.monotonic()
                _, job = await asyncio.gather(self.create(number), self.started.get())
                times_ms.append((time.monotonic() - began) * 1000)
                await self.complete(job)
        return statistics.median(times_ms)


class Floor(Trial):
    """Watches the Jobs, counts the free CPUs, and sends one patch for each."""

    def __init__(self, api: Api, name: str) -> None:
        super().__init__(api, name)
        self._waiting: asyncio.Queue[Json] = asyncio.Queue()
        self._free = asyncio.Semaphore(0)

    def on_job(self, old: Json | None, new: Json | None) -> None:
        super().on_job(old, new)
        if new and not old:
            self._waiting.put_nowait(new)
        elif true_condition(new, "Complete") and not true_condition(old, "Complete"):
            self._free.release()

    async def set_quota(self, cpus: int) -> None:
        for _ in range(cpus):
            self._free.release()

    async def start_jobs(self) -> None:
        async def client(_: int) -> None:
            while await self._free.acquire():
                await self.api.patch(JOBS, await self._waiting.get(), {"spec": {"suspend": False}})

        await in_parallel(client, range(CLIENTS))


class Queued(Trial):
    queue = "main"
    flavor_spec: ClassVar[Json] = {}

    def __init__(self, api: Api, name: str, plane: ControlPlane) -> None:
        super().__init__(api, name)
        self._plane = plane

    async def set_up(self) -> None:
        await super().set_up()
        await self.api.create(
            RESOURCE_FLAVORS, samples.kueue_object("ResourceFlavor", self.name, spec=self.flavor_spec)
        )
        await self.api.create(CLUSTER_QUEUES, samples.cluster_queue(self.name, {self.name: {"cpu": 0}}))
        await self.api.create(LOCAL_QUEUES, samples.local_queue("main", self.name, self.name))

    async def set_quota(self, cpus: int) -> None:
        patch = {"spec": {"resourceGroups": samples.resource_groups({self.name: {"cpu": cpus}})}}
        await self.api.patch(CLUSTER_QUEUES, {"metadata": {"name": self.name}}, patch)

    async def start_jobs(self) -> None:
        """The adapter does."""

    async def wait_until_queued(self, count: int) -> None:
        while dig(await self.api.get(LOCAL_QUEUES, self.name, "main"), "status", "pendingWorkloads") != count:
            await asyncio.sleep(0.5)
        await self.wait_until_mirrored("QuotaReserved", "False")

    async def wait_until_mirrored(self, type_: str, status: str) -> None:
        """Until every Workload object shows this condition, and the adapter has stopped writing those."""
        size = -1
        while size != (size := self._workload_writes()) or not await self._all_show(type_, status):
            await asyncio.sleep(2)

    def _workload_writes(self) -> int:
        return sum(each["objectRef"]["resource"] == "workloads" for each in self.writes())

    async def _all_show(self, type_: str, status: str) -> bool:
        workloads = (await self.api.request("GET", WORKLOADS.path(self.name)))["items"]
        conditions = (dig(each, "status", "conditions", default=()) for each in workloads)
        return all(any((c["type"], c["status"]) == (type_, status) for c in each) for each in conditions)

    def writes(self) -> list[Json]:
        def is_ours(subject: Json) -> bool:
            return self.name in (subject.get("namespace"), subject.get("name"))

        events = self._plane.audited_writes()
        return [each for each in events if each["user"]["username"] == ADAPTER_USER and is_ours(each["objectRef"])]

    def longest_lag_s(self) -> float:
        """From a Job's completion to the last write of its Workload."""
        last_writes = {
            each["objectRef"]["name"].removeprefix("job-").rpartition("-")[0]: each["stageTimestamp"]
            for each in self.writes()
            if each["objectRef"]["resource"] == "workloads" and "name" in each["objectRef"]
        }
        return max(datetime.fromisoformat(at).timestamp() - self.completed_at[job] for job, at in last_writes.items())


async def peak_memory(installed: LocalTidegate, peak: list[int]) -> None:
    processes = [psutil.Process(each.pid) for each in (*installed.processes, installed.redis)]
    while True:
        peak[0] = max(peak[0], sum(each.memory_info().rss for each in processes))
        await asyncio.sleep(0.5)


async def churn(trial: Queued, jobs: int) -> tuple[float, Counter[str]]:
    rate = await trial.rate(jobs, CHURN_QUOTA, completing=True)
    await trial.wait_until_mirrored("Finished", "True")
    return rate, Counter(each["objectRef"]["resource"] for each in trial.writes())


def report(measure: str, floor: float, ours: float, unit: str, target: str) -> None:
    print(f"{measure:<34}{floor:>8.1f}{ours:>10.1f} {unit:<7}{ours / floor:>6.2f}  {target}", flush=True)


def report_rates(measure: str, pairs: list[tuple[float, float]], target: str) -> None:
    """A round lasts seconds and a machine's speed drifts, so floor and Tidegate take turns. The median ratio counts."""
    rounds = sorted(pairs, key=lambda each: each[1] / each[0])
    report(measure, *rounds[len(rounds) // 2], "jobs/s", target)
    print("  every round:", ", ".join(f"{ours:.0f} / {floor:.0f} = {ours / floor:.2f}" for floor, ours in rounds))


def report_writes(measure: str, writes: Counter[str], jobs: int, target: str) -> None:
    parts = ", ".join(f"{resource} {count / jobs:.2f}" for resource, count in writes.most_common())
    report(measure, 1, writes.total() / jobs, "writes", f"{target} ({parts})")


async def clear(api: Api, name: str) -> None:
    for resource in (JOBS,) if name.startswith("floor-") else (JOBS, WORKLOADS):
        # By default a deleted Job would wait for a garbage collector, and none runs.
        options, page = {"propagationPolicy": "Background"}, {"limit": "500"}
        while (await api.request("DELETE", resource.path(name), options, page)).get("items"):
            pass


async def measure(plane: ControlPlane, folder: Path, jobs: int, latency_samples: int) -> None:
    @contextlib.contextmanager
    def installed(name: str) -> Iterator[None]:
        with LocalTidegate(plane, folder / name, UNLIMITED, ["--appendonly", "yes"]) as running:
            sampler = asyncio.create_task(peak_memory(running, peak))
            yield
            sampler.cancel()

    async def drains(name: str) -> tuple[float, float]:
        floor = await Floor(api, f"floor-{name}").rate(jobs, jobs, completing=False)
        await clear(api, f"floor-{name}")
        with installed(name):
            ours = await Queued(api, name, plane).rate(jobs, jobs, completing=False)
        await clear(api, name)
        return floor, ours

    async def churns(name: str) -> tuple[float, float]:
        floor = await Floor(api, f"floor-{name}").rate(jobs, CHURN_QUOTA, completing=True)
        await clear(api, f"floor-{name}")
        with installed(name):
            ours, writes = await churn(trial := Queued(api, name, plane), jobs)
        await clear(api, name)
        churn_writes.append(writes)
        lags_s.append(trial.longest_lag_s())
        return floor, ours

    peak, churn_writes, lags_s = [0], [], []
    print(f"{'':<34}{'floor':>8}{'Tidegate':>10} {'':<7}{'ratio':>6}  target")
    async with Api.from_kubeconfig(str(plane.kubeconfig)) as api:
        report_rates("drain", [await drains(f"drain-{n}") for n in range(DRAIN_ROUNDS)], "at least 0.7")

        floor_start_ms = await Floor(api, "floor-idle").median_start_ms(latency_samples)
        await clear(api, "floor-idle")
        with installed("idle"):
            start_ms = await Queued(api, "idle", plane).median_start_ms(latency_samples)
        await clear(api, "idle")
        report("one Job, create to unsuspend", floor_start_ms, start_ms, "ms", "at most 2.5")

        report_rates("churn", [await churns(f"churn-{n}") for n in range(CHURN_ROUNDS)], "at least 0.4")
        report_writes("writes per Job in churn", max(churn_writes, key=Counter.total), jobs, "at most 5")
        with LocalTidegate(plane, folder / "lean", LEAN, ["--appendonly", "yes"]):
            _, writes = await churn(Queued(api, "lean", plane), jobs)
            report_writes("  with no mirror and no Events", writes, jobs, "at most 1.5")
    print(f"longest lag of the mirror in churn: {max(lags_s):.1f} s")
    print(f"peak memory of the admitter, the adapter and Redis: {peak[0] / 2**20:.0f} MiB (target: under 298)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", type=int, default=1000, help="Jobs in each drain and churn")
    parser.add_argument("--samples", type=int, default=50, help="single Jobs whose start is timed")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        # Both sides' writes are audited, so both pay for it.
        ControlPlane(Path(folder, "kubernetes"), controllers=False, audited_users=[ADAPTER_USER, "admin"]) as plane,
    ):
        asyncio.run(measure(plane, Path(folder), options.jobs, options.samples))


if __name__ == "__main__":
    main()
