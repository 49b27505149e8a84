"""The memory of a Kubernetes adapter that follows a large cluster's Nodes and Pods.

    python -m benchmarks.adapter_memory [--nodes 5000] [--pods 100000]

A real adapter and admitter, but a stand-in for the API server, which only lists: etcd would take minutes to fill.
Its objects have the bulk of real ones, no two Pods request the same, and every fourth has a queued job's marks.
"""

import argparse
import asyncio
import base64
import json
import time
from collections.abc import Callable

import msgspec
import psutil
from aiohttp import web

from benchmarks import rig
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.model.basics import labels
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.sample_manifests import BLOCK, HOST, RACK
from tools.processes import free_port

MARKED_EVERY = 4
CREATED = "2025-01-01T00:00:00Z"
BULK = [{"manager": "kubelet", "fieldsV1": {f"f:field-{n}": {} for n in range(100)}}]


def stored(obj: Json, number: int = 0) -> Json:
    identity = {"uid": f"{number:08x}-0000-4000-8000-000000000000", "resourceVersion": "1"}
    obj["metadata"] |= {**identity, "creationTimestamp": CREATED, "managedFields": BULK}
    return obj


def node_name(number: int) -> str:
    return f"ip-10-{number // 256}-{number % 256}-17.eu-west-1.compute.internal"


def node(number: int) -> Json:
    own = {"pool": "racks", BLOCK: f"b{number // 200}", RACK: f"r{number // 20}"}
    usual = {f"node.example.com/feature-{n}": "true" for n in range(15)}
    made = samples.node(node_name(number), {"cpu": 96, "memory": "768Gi", "pods": 110}, own | usual)
    made["status"]["images"] = [{"names": [f"example.com/image-{n}@sha256:{n:064x}"]} for n in range(50)]
    return stored(made, number)


def pod(number: int, nodes: int) -> Json:
    metadata: Json = {"name": f"service-{number:010x}-x7k2p", "namespace": f"team-{number % 50}"}
    metadata["labels"] = {"app": "service", "pod-template-hash": f"{number:010x}"}
    if number % MARKED_EVERY == 0:
        metadata["labels"] |= {labels.POD_SET: "main", "batch.kubernetes.io/job-completion-index": str(number % 8)}
        metadata["annotations"] = {labels.WORKLOAD: f"job-training-{number // 800}-0a1b2"}
    requests = {"cpu": f"{100 + number % 900}m", "memory": f"{100_000 + number}Ki"}
    spec = samples.pod_template(requests, nodeName=node_name(number % nodes))["spec"]
    spec["containers"][0]["env"] = [{"name": f"SETTING_{n}", "value": "x" * 40} for n in range(20)]
    return stored({"metadata": metadata, "spec": spec, "status": {"phase": "Running"}}, number)


def held(obj: Json) -> Json:
    obj["metadata"]["finalizers"] = [labels.RESOURCE_IN_USE]
    return stored(obj)


class StandIn:
    def __init__(self, nodes: int, pods: int) -> None:
        flavor = {"topologyName": "racks", "nodeLabels": {"pool": "racks"}}
        self._lists: dict[str, tuple[int, Callable[[int], Json]]] = {
            "namespaces": (1, lambda _: stored(samples.namespace("kube-system"))),
            "topologies": (1, lambda _: held(samples.topology("racks", [BLOCK, RACK, HOST]))),
            "resourceflavors": (1, lambda _: held(samples.kueue_object("ResourceFlavor", "racks", spec=flavor))),
            "nodes": (nodes, node),
            "pods": (pods, lambda number: pod(number, nodes)),
            f"pods{labels.POD_SET}": (
                pods // MARKED_EVERY,
                lambda number: {"metadata": pod(number * MARKED_EVERY, nodes)["metadata"]},
            ),
        }

    async def answer(self, request: web.Request) -> web.Response:
        name, query = request.path.rpartition("/")[2], request.query
        if "watch" in query:
            await asyncio.sleep(int(query["timeoutSeconds"]))
            return web.Response()
        if "limit" not in query:  # The namespace kube-system, or the Secret with the signing key.
            return web.json_response(
                stored(samples.namespace(name)) | {"data": {"key": base64.b64encode(b"k").decode()}}
            )
        count, make = self._lists.get(name + query.get("labelSelector", ""), (0, node))
        start = int(query.get("continue", 0))
        end = min(count, start + int(query["limit"]))
        metadata = {"resourceVersion": "1", "continue": str(end) if end < count else ""}
        return web.Response(body=msgspec.json.encode({"metadata": metadata, "items": [*map(make, range(start, end))]}))


async def measure(nodes: int, pods: int) -> None:
    application, port = web.Application(), free_port()
    application.router.add_get("/{path:.*}", StandIn(nodes, pods).answer)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    kubeconfig = {
        "clusters": [{"name": "stand-in", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
        "contexts": [{"name": "stand-in", "context": {"cluster": "stand-in"}}],
        "current-context": "stand-in",
    }
    with rig.running([]) as running:
        (path := running.folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        began = time.monotonic()
        with running.start("adapter", "kubernetes", "--kubeconfig", path) as adapter:
            await asyncio.to_thread(
                adapter.wait_until, lambda: running.db.hvals("{tidegate}:clusters") == [b"synced"], "the nodes", 300
            )
            elapsed_s, resident = time.monotonic() - began, psutil.Process(adapter.pid).memory_info().rss
        records = [json.loads(each) for each in running.db.hvals("{tidegate}:nodes")]
    await runner.cleanup()
    assert (len(records), sum(int(each.get("unplaced", {}).get("pods", 0)) for each in records)) == (nodes, pods)
    figure = f"{resident / 2**20:.0f} MiB resident, and in step after {elapsed_s:.0f} s"
    rig.report(f"an adapter with {nodes:,} Nodes and {pods:,} Pods", figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=100_000)
    options = parser.parse_args()
    asyncio.run(measure(1, 0))
    asyncio.run(measure(options.nodes, options.pods))


if __name__ == "__main__":
    main()
