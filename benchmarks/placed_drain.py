"""The drain of `benchmarks.kubernetes`, for Jobs of 8 pods that each require a rack, on nodes in racks of 20.

    python -m benchmarks.placed_drain [--nodes 2000] [--jobs 500] [--rounds 5]

No two Jobs request the same. The floor only unsuspends them. There is no Job controller, so neither side has pods.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path
from typing import ClassVar

from benchmarks.kubernetes import UNLIMITED, Floor, Queued, Trial, clear, in_parallel, report_rates
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.resources import JOBS, NODES, TOPOLOGIES, Json
from tidegate.engine.model.basics.labels import REQUIRED_TOPOLOGY
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ControlPlane
from tools.kubernetes.local_tidegate import ADAPTER_USER, LocalTidegate
from tools.kubernetes.sample_manifests import BLOCK, HOST, RACK

PODS_IN_A_JOB = 8
NODES_IN_A_RACK = 20
NODES_IN_A_BLOCK = 200
NODE_CPUS = 64
POOL = {"pool": "racks"}


class OfGangs(Trial):
    async def create(self, number: int) -> None:
        template = samples.pod_template({"cpu": f"{8000 + number * 7919 % 16000}m"})
        template["metadata"] = {"annotations": {REQUIRED_TOPOLOGY: RACK}}
        size = {"parallelism": PODS_IN_A_JOB, "completions": PODS_IN_A_JOB, "completionMode": "Indexed"}
        job = samples.job(f"job-{number}", self.name, self.queue, {}, suspend=True, template=template, **size)
        await self.api.create(JOBS, job)


class FloorOfGangs(OfGangs, Floor):
    pass


class Placed(OfGangs, Queued):
    flavor_spec: ClassVar[Json] = {"topologyName": "racks", "nodeLabels": POOL}

    async def set_quota(self, cpus: int) -> None:
        """`cpus` is the number of Jobs that may run."""
        await super().set_quota(cpus * PODS_IN_A_JOB * NODE_CPUS)


async def measure(plane: ControlPlane, folder: Path, nodes: int, jobs: int, rounds: int) -> None:
    async def add_node(number: int) -> None:
        labels = {**POOL, BLOCK: f"b{number // NODES_IN_A_BLOCK}", RACK: f"r{number // NODES_IN_A_RACK}"}
        await api.create(NODES, samples.node(f"node-{number}", {"cpu": NODE_CPUS, "pods": 110}, labels))

    pairs = []
    async with Api.from_kubeconfig(str(plane.kubeconfig)) as api:
        await in_parallel(add_node, range(nodes))
        for number in range(rounds):
            name = f"placed-{number}"
            floor = await FloorOfGangs(api, f"floor-{name}").rate(jobs, jobs, completing=False)
            await clear(api, f"floor-{name}")
            with LocalTidegate(plane, folder / name, UNLIMITED, ["--appendonly", "yes"]) as running:
                await api.apply(TOPOLOGIES, samples.topology("racks", [BLOCK, RACK, HOST]))
                pairs.append((floor, await Placed(api, name, plane).rate(jobs, jobs, completing=False)))
                assert running.redis.client.hlen("{tidegate}:nodes") == nodes
                assert running.redis.client.hlen("{tidegate}:placed") >= jobs
            await clear(api, name)
    print(f"{'':<34}{'floor':>8}{'Tidegate':>10} {'':<7}{'ratio':>6}  target")
    report_rates(f"drain on {nodes:,} nodes", pairs, "at least 0.6")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=2000)
    parser.add_argument("--jobs", type=int, default=500, help="Jobs in each round; they need 2 nodes each on average")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ControlPlane(Path(folder, "kubernetes"), controllers=False, audited_users=[ADAPTER_USER, "admin"]) as plane,
    ):
        asyncio.run(measure(plane, Path(folder), options.nodes, options.jobs, options.rounds))


if __name__ == "__main__":
    main()
