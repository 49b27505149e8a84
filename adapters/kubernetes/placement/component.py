"""Placement as the reconciler sees it. It watches and does nothing while no Topology is in use."""

import asyncio
from collections.abc import Callable, Collection

from tidegate.adapters.kubernetes.devices.component import devices_of
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import RESOURCE_FLAVORS, TOPOLOGIES, Json, dig
from tidegate.adapters.kubernetes.placement.dispatcher import Dispatcher
from tidegate.adapters.kubernetes.placement.inventory import Inventory
from tidegate.adapters.kubernetes.placement.node_devices import NodeDevices
from tidegate.adapters.kubernetes.placement.node_feed import NodeFeed
from tidegate.engine.protocol.commands import AnyCommand, Attach
from tidegate.engine.store.store import Store

_LISTING_POLL_S = 0.05


class Placement:
    def __init__(self, cluster: Cluster, store: Store, mark: Callable[..., None], restart: Callable[[], None]) -> None:
        """`mark` wakes the reconciler for the keys given, if any. `restart` has it go through every workload."""
        self._cluster = cluster
        self._store = store
        self._mark = mark
        self._restart = restart
        self._objects_changed = asyncio.Event()
        self._inventory: Inventory | None = None
        self._dispatcher: Dispatcher | None = None
        self._feed: NodeFeed | None = None
        self._has_seen_all = self._is_in_a_pass = False

    def on_object(self, old: Json | None, new: Json | None) -> None:
        """For flavors and Topologies."""
        self._objects_changed.set()

    def _is_in_use(self) -> bool:
        flavors, topologies = map(self._cluster.informer, (RESOURCE_FLAVORS, TOPOLOGIES))
        return any(topologies.get(dig(each, "spec", "topologyName", default="")) for each in flavors.objects())

    async def _until_use_is(self, wanted: bool) -> None:
        while self._is_in_use() != wanted:
            self._objects_changed.clear()
            await self._objects_changed.wait()

    async def run(self) -> None:
        while True:
            await self._until_use_is(True)
            self._feed = None
            self._inventory = Inventory(
                self._cluster.api, NodeDevices(devices_of(self._cluster)), self._mark, self._on_node
            )
            async with asyncio.TaskGroup() as tasks:
                watching = tasks.create_task(self._inventory.run(self._on_listed))
                await self._until_use_is(False)
                watching.cancel()
            self._inventory = self._dispatcher = self._feed = None
            self._restart()

    def _on_listed(self) -> None:
        assert self._inventory is not None
        self._dispatcher, self._has_seen_all = Dispatcher(self._cluster.api, self._inventory), False
        self._restart()

    def _on_node(self, name: str, host: str) -> None:
        if self._feed:
            self._feed.touch(name)
        self._mark(*(self._dispatcher.workloads_on(host) if self._dispatcher else ()))

    @property
    def _is_listing(self) -> bool:
        return self._dispatcher is None and self._is_in_use()

    async def wait_until_listed(self) -> None:
        while self._is_listing:
            await asyncio.sleep(_LISTING_POLL_S)

    def begin_full_pass(self) -> Collection[str]:
        """Returns the workloads that pods name. A node's load is not known until all have been through `add_to`."""
        self._is_in_a_pass, self._has_seen_all = True, self._dispatcher is not None
        return self._inventory.workloads() if self._inventory and self._dispatcher else ()

    def add_to(self, plan: Plan, observed: Observation) -> None:
        if self._dispatcher:
            self._dispatcher.add_to(plan, observed)

    async def differences(self, *, is_admitting: bool) -> list[tuple[str, AnyCommand]]:
        """What the engine lacks or must drop. Admission is held for the first nodes, so that it sees them all."""
        known = await asyncio.to_thread(self._store.views.nodes)
        if self._is_listing or (self._dispatcher and not self._has_seen_all):
            return []
        self._is_in_a_pass = False
        commands = self.changes()  # `known` may not show commands that are on their way, which these take back.
        self._feed = NodeFeed(self._inventory, known)
        commands += self._feed.commands()
        if not (is_admitting and self._feed.is_first_load):
            return commands
        hold, go_on = (("the cluster", Attach(cluster=self._cluster.uid, synced=each)) for each in (False, True))
        return [hold, *commands, go_on]

    def changes(self) -> list[tuple[str, AnyCommand]]:
        return self._feed.commands() if self._feed and not self._is_in_a_pass else []
