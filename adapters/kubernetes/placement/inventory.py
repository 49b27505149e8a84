"""The cluster's Nodes and unfinished Pods, followed only while a flavor names a Topology that exists."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, KeysView

import msgspec

from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.informer import Informer
from tidegate.adapters.kubernetes.kube.pods.started_pods import NOT_ENDED
from tidegate.adapters.kubernetes.kube.resources import NODES, PODS, Json, key_of
from tidegate.adapters.kubernetes.placement.node_devices import NodeDevices
from tidegate.adapters.kubernetes.placement.pods import Member, trimmed_pod
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.manifests import parse_manifest
from tidegate.engine.model.objects.nodes import Node

Load = dict[str, Counter[str]]
"""Amounts of resources, by the name of a node."""


class Inventory:
    """Nothing is reported to the two callbacks until both kinds have been listed."""

    def __init__(
        self,
        api: Api,
        devices: NodeDevices,
        workload_changed: Callable[[str], None],
        node_changed: Callable[[str, str], None],
    ) -> None:
        """`node_changed` gets a node's name, and its host as well unless only its load has changed."""
        self.is_listed = False
        self.nodes: dict[str, Node] = {}
        self.hosts: dict[str, Node] = {}
        self.devices = devices
        self._workload_changed = workload_changed
        self._node_changed = node_changed
        self._members: dict[str, set[str]] = {}
        self._load: Load = {}
        self._excess: dict[str, Load] = {}
        self._nodes = Informer(api, NODES, trim=_trimmed_node)
        self._pods = Informer(api, PODS, field_selector=NOT_ENDED, trim=trimmed_pod)
        self._nodes.handlers.append(self._on_node)
        self._pods.handlers.append(self._on_pod)

    async def run(self, on_listed: Callable[[], None]) -> None:
        async with asyncio.TaskGroup() as tasks:
            for informer in (self._nodes, self._pods):
                tasks.create_task(informer.run())
            tasks.create_task(self.devices.run(self._on_devices))
            await self.devices.counted.wait()
            await self._nodes.synced.wait()
            await self._pods.synced.wait()
            self.is_listed = True
            on_listed()

    def workloads(self) -> KeysView[str]:
        """Those that pods name, whether or not they exist."""
        return self._members.keys()

    def members(self, key: str) -> list[Member]:
        members = [msgspec.convert(self._pods.get(each), Member) for each in self._members.get(key, ())]
        for member in members:
            if held := self.devices.held_by(member.uid):
                member.requests = Counter(member.requests) | held
        return members

    def observe(self, pod: Json) -> None:
        self._pods.observe(pod)

    def unplaced(self, node: str) -> Counter[str]:
        """A device that serves an extended resource shows both in its pod's requests and in a claim."""
        held = self.devices.held_on(node, lambda pod: "workload" in (self._pods.get(pod) or ()))
        return self._load.get(node, Counter()) | held

    def _on_devices(self, nodes: Iterable[str] | None) -> None:
        for name in (self.nodes if nodes is None else nodes) if self.is_listed else ():
            self._node_changed(name, "")

    def set_excess(self, key: str, excess: Load) -> None:
        """What a workload's pods take beyond its place. It counts like the pods that name no workload."""
        before = self._excess.pop(key, {})
        if excess:
            self._excess[key] = excess
        for node in before.keys() | excess.keys():
            if before.get(node) != excess.get(node):
                self._shift(node, before.get(node, Counter()), excess.get(node, Counter()))

    def _shift(self, node: str, less: Counter[str], more: Counter[str]) -> None:
        if load := self._load.pop(node, Counter()) + more - less:
            self._load[node] = load
        if self.is_listed:
            self._node_changed(node, "")

    def _on_pod(self, old: Json | None, new: Json | None) -> None:
        if _is_same(old, new):
            return
        for pod in filter(None, (old, new)):
            if key := pod.get("workload"):
                members = self._members.setdefault(key, set())
                (members.add if pod is new else members.discard)(key_of(pod))
                if not members:
                    del self._members[key]
                if self.is_listed:
                    self._workload_changed(key)
            elif pod.get("node"):
                requests: Counter[str] = Counter(pod["requests"])
                self._shift(pod["node"], *((Counter(), requests) if pod is new else (requests, Counter())))

    def _on_node(self, old: Json | None, new: Json | None) -> None:
        if _is_same(old, new):
            return
        name = key_of(new or old or {})
        before = self.nodes.pop(name, None)
        if before and self.hosts.get(before.host) is before:
            del self.hosts[before.host]
        after = msgspec.convert(new["node"], Node) if new and "node" in new else None
        if after:
            self.nodes[name] = self.hosts[after.host] = after
        for node in filter(None, (before, after) if self.is_listed else ()):
            self._node_changed(name, node.host)


def _is_same(old: Json | None, new: Json | None) -> bool:
    return old is not None and new is not None and {**old, "metadata": None} == {**new, "metadata": None}


def _trimmed_node(node: Json) -> Json:
    """One that the engine would refuse, as until its kubelet has said what it holds, counts as absent."""
    metadata = node["metadata"]
    kept = {"metadata": {field: metadata[field] for field in ("name", "uid", "resourceVersion")}}
    read = {field: metadata[field] for field in ("name", "uid", "labels", "creationTimestamp") if field in metadata}
    try:
        essentials = parse_manifest({**node, "apiVersion": NODES.api_version, "kind": NODES.kind, "metadata": read})
    except InvalidError:
        return kept
    return kept | {"node": msgspec.to_builtins(essentials)}
