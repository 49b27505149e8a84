"""The adapter's side of machines: it notices the silent ones, and keeps each Node as its heartbeat says."""

import logging

from msgspec.structs import replace

from tidegate.adapters.rq.leases import LeaseWatch
from tidegate.engine.model.basics.labels import NODE_POOL
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol.commands import MachineState, ReportMachine
from tidegate.engine.protocol.workers.machines import is_machine, machine_node
from tidegate.engine.store.commit.login_keeper import LoginKeeper
from tidegate.engine.store.rq.heartbeats import Heartbeat, Heartbeats
from tidegate.engine.store.store import Store

log = logging.getLogger(__name__)


class MachineWatch:
    def __init__(self, store: Store, look_interval_s: float) -> None:
        self._store = store
        self._heartbeats = Heartbeats(store)
        self._logins = LoginKeeper(store)
        self._leases = LeaseWatch(look_interval_s)
        self._known: set[str] | None = None
        """The machines among the Nodes. A restored backup has those, but no heartbeats."""
        self.states: dict[str, MachineState] = {}
        self.pools: set[str] = set()
        """Those in which work is placed on machines."""

    def resync(self) -> None:
        views = self._store.views
        if self._known is None:
            self._known = {name for name, record in views.nodes().items() if is_machine(record.node)}
        names = sorted(self._known.union(self._heartbeats.names()))
        if names:  # Or, after a restart of Redis with no admitter up, machines could not log in, and would be lost.
            self._logins.check(self._store.logins.version())
        # Nodes are read first, so that what a worker has just told the engine is not undone by an older heartbeat.
        nodes = {name: record.node for name, record in views.nodes(names).items()}
        beats = self._heartbeats.get(names)
        for name in self._leases.lapsed(beats):
            if self._heartbeats.mark_lost(beat := beats[name]):
                log.warning("machine %s is lost: worker %s has gone silent", name, beat.worker)
                beats[name] = replace(beat, report=replace(beat.report, state="Lost"))
        reports = (self._to_report(nodes.get(name), beats.get(name)) for name in names)
        if due := [report for report in reports if report]:
            self._store.inboxes.send(due, "control")
        self._known = {name for name, node in nodes.items() if is_machine(node)}
        self.states = {name: beat.report.state for name, beat in beats.items()}
        self.pools = {nodes[name].metadata.labels[NODE_POOL] for name in self._known}

    def _to_report(self, node: Node | None, beat: Heartbeat | None) -> ReportMachine | None:
        if node and not is_machine(node):
            return None
        if beat is None:
            return _without_worker(node) if node and node.is_ready else None
        if node is None and not beat.is_held:  # It has been deleted.
            self._heartbeats.forget(beat)
            return None
        return beat.report if machine_node(beat.report, node) != node else None


def _without_worker(node: Node) -> ReportMachine:
    name, labels = node.metadata.name, node.metadata.labels
    return ReportMachine(
        name=name, pool=labels[NODE_POOL], labels=labels, allocatable=node.status.allocatable, state="Stopped"
    )
