"""`make demo-kubernetes`: a burst of Jobs on a real control plane, driven with kubectl alone.

Three teams share ten CPUs. There is no kubelet, so the demo ends pods by writing their status.
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ControlPlane
from tools.kubernetes.local_tidegate import LocalTidegate
from tools.processes import wait_until

TEAMS = ("team-a", "team-b", "team-c")
CLUSTER_QUEUE = "shared"
QUEUE = "batch"
POD_REQUESTS = {"cpu": "1", "memory": "200Mi"}
QUEUE_LABELS = "kueue.x-k8s.io/local-queue-name,kueue.x-k8s.io/cluster-queue-name"


class Demo:
    """Each step waits for the outcome that it describes, and fails if that does not come."""

    def __init__(self, plane: ControlPlane, say: Callable[[str], None] = print) -> None:
        self._plane = plane
        self._say = say

    def play(self) -> None:
        self.set_up()
        self.burst()
        self.share()
        self.run_one_job()

    def set_up(self) -> None:
        self._say("\n# Three teams, each with a LocalQueue, share one ClusterQueue of 10 CPUs.")
        manifests = [
            samples.kueue_object("ResourceFlavor", "spot", spec={"nodeLabels": {"capacity-type": "spot"}}),
            samples.cluster_queue(CLUSTER_QUEUE, {"spot": {"cpu": "10", "memory": "64Gi"}}),
            *(samples.namespace(team) for team in TEAMS),
            *(samples.local_queue(QUEUE, team, CLUSTER_QUEUE) for team in TEAMS),
        ]
        self._show("apply", "-f", "-", stdin=manifests)

    def burst(self) -> None:
        self._say("\n# team-a creates 30 one-CPU Jobs, none of them suspended. Ten start and twenty wait.")
        self._create_jobs("team-a", 30)
        self._wait_for_counts((20, 10), (0, 0), (0, 0))
        self._show("get", "localqueue", "-A")
        wait_until(lambda: "2000Mi" in self._plane.kubectl("describe", "clusterqueue", CLUSTER_QUEUE), "the usage")
        description = self._plane.kubectl("describe", "clusterqueue", CLUSTER_QUEUE)
        self._say(f"\n$ kubectl describe clusterqueue {CLUSTER_QUEUE}\n...")
        self._say(description[description.index("  Flavors Usage:") : description.index("Events:")].rstrip())
        self._wait_for_pods("team-a", 10)
        self._show("get", "pods", "-n", "team-a", "-L", QUEUE_LABELS)
        wait_until(lambda: sum("status" in each for each in self._items("workloads", "team-a")) == 30, "the Workloads")
        self._show("get", "workloads", "-n", "team-a")

    def share(self) -> None:
        self._say("\n# Deleting the Jobs frees their quota. Then each team creates ten, and is served in turn.")
        self._plane.kubectl("delete", "jobs", "--all", "-n", "team-a", "--wait=false")
        self._wait_for_counts((0, 0), (0, 0), (0, 0))
        self._wait_for_pods("team-a", 0)
        for team in TEAMS:
            self._create_jobs(team, 10)
        for turn, team in enumerate(TEAMS):
            self._wait_for_counts(*[(0, 0)] * turn, (0, 10), *[(10, 0)] * (len(TEAMS) - turn - 1))
            self._show("get", "localqueue", "-A")
            self._say(f"\n# The pods of {team} finish.")
            self._finish_pods(team, 10)
        self._wait_for_counts((0, 0), (0, 0), (0, 0))

    def run_one_job(self) -> None:
        self._say("\n# One Job of three pods, with a generated name, from start to finish.")
        manifest = samples.job("", "team-a", QUEUE, POD_REQUESTS, parallelism=3, completions=3)
        manifest["metadata"]["generateName"] = "report-"
        name = self._show("create", "-f", "-", stdin=manifest).split()[0].partition("/")[2]
        self._finish_pods("team-a", 3)
        self._show("wait", "--for=condition=Complete", "--timeout=120s", f"job/{name}", "-n", "team-a")

        def its_workload() -> list[str]:
            names = (each["metadata"]["name"] for each in self._items("workloads", "team-a"))
            return [f"workload/{each}" for each in names if each.startswith(f"job-{name}-")]

        [workload] = wait_until(its_workload, "its Workload")
        self._show("wait", "--for=condition=Finished", "--timeout=120s", workload, "-n", "team-a")
        self._show("get", workload, "-n", "team-a")

    def _show(self, *args: str, stdin: Any = None) -> str:
        output = self._plane.kubectl(*args, stdin=stdin)
        self._say(f"\n$ kubectl {' '.join(args)}\n{output.rstrip()}")
        return output

    def _items(self, kind: str, team: str) -> list[Any]:
        return list(json.loads(self._plane.kubectl("get", kind, "-n", team, "-o", "json"))["items"])

    def _create_jobs(self, team: str, count: int) -> None:
        jobs = [samples.job(f"burst-{number:02}", team, QUEUE, POD_REQUESTS) for number in range(1, count + 1)]
        self._plane.kubectl("create", "-f", "-", stdin=jobs)

    def _wait_for_counts(self, *expected: tuple[int, int]) -> None:
        wanted = [[team, QUEUE, CLUSTER_QUEUE, *map(str, counts)] for team, counts in zip(TEAMS, expected, strict=True)]

        def matches() -> bool:
            rows = [line.split() for line in self._plane.kubectl("get", "localqueue", "-A").splitlines()]
            assert [row for row in rows if row and row[0] in TEAMS] == wanted, rows
            return True

        wait_until(matches, "the queues' counts", 120)

    def _wait_for_pods(self, team: str, count: int) -> list[Any]:
        def unfinished() -> list[Any]:
            return [pod for pod in self._items("pods", team) if pod["status"]["phase"] == "Pending"]

        wait_until(lambda: len(unfinished()) == count, f"{count} pods in {team}", 120)
        return unfinished()

    def _finish_pods(self, team: str, count: int) -> None:
        for pod in self._wait_for_pods(team, count):
            path = f"/api/v1/namespaces/{team}/pods/{pod['metadata']['name']}/status"
            self._plane.request("PATCH", path, {"status": {"phase": "Succeeded"}})


def main() -> None:
    print("Starting etcd, kube-apiserver, kube-controller-manager, Redis and Tidegate, all on loopback.", flush=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        ControlPlane(Path(folder, "kubernetes")) as plane,
        LocalTidegate(plane, Path(folder, "tidegate")),
    ):
        Demo(plane).play()


if __name__ == "__main__":
    main()
