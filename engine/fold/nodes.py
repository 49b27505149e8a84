"""Folds nodes into the state, and notes whom a change to one may concern."""

from collections.abc import Iterable

from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.model.objects.nodes import Node, Topology
from tidegate.engine.model.objects.queues import ResourceFlavor
from tidegate.engine.protocol.records import NodeRecord, Workload
from tidegate.engine.state.nodes.domains import NodeSet
from tidegate.engine.state.nodes.index import POOL_PREFIX
from tidegate.engine.state.queues import QueueState, Tree
from tidegate.engine.state.state import State


def set_node(state: State, name: str, node: Node | None) -> None:
    """Stores the node, or with None deletes it."""
    nodes, old = state.nodes, state.nodes.records.get(name)
    set_names = set(nodes.sets)
    _store(state, name, NodeRecord(node, old.unplaced if old else {}) if node else None)
    if set_names != nodes.sets.keys():
        state.ensure_stale().node_pools = True
    for each in (old and old.node, node):
        if each:
            _wake_for(state, each)
            if room := nodes.rooms.get(each.host):
                state.agenda.stranded.update(dict.fromkeys(room.occupants))


def set_unplaced(state: State, name: str, requests: dict[str, str]) -> None:
    old = state.nodes.records[name]
    _store(state, name, NodeRecord(old.node, requests))
    if any(amount_of(each, requests.get(each, 0)) < amount_of(each, had) for each, had in old.unplaced.items()):
        _wake_for(state, old.node)


def _store(state: State, name: str, record: NodeRecord | None) -> None:
    state.touched.nodes.add(name)
    state.touched.capacity |= state.nodes.set_node(name, record)


def _wake_for(state: State, node: Node) -> None:
    state.agenda.roomier.update((each, None) for each in state.nodes.sets.values() if each.path_of(node))


def follow_flavor(state: State, name: str) -> None:
    """A flavor has a node set while both it and its Topology exist."""
    flavor, topology = state.objects.get(f"ResourceFlavor/{name}"), None
    if isinstance(flavor, ResourceFlavor):
        topology = state.objects.get(f"Topology/{flavor.spec.topology_name}")
    if isinstance(flavor, ResourceFlavor) and isinstance(topology, Topology):
        title = f'topology "{topology.metadata.name}"'
        state.touched.capacity |= state.nodes.define_set(name, title, flavor.spec.node_labels, topology.levels)
    else:
        state.touched.capacity |= state.nodes.define_set(name, "", {}, ())


def wake_sharers(state: State, key: str, workload: Workload, queue: QueueState) -> None:
    """For a workload that is about to give up its place, or one that backfill holds for it."""
    allocation = state.holders.get(key) or queue.claims.get(key)
    if workload.growth and (claim := queue.claims.get(key)) and claim.place:
        state.agenda.roomier.update(claim.place.node_sets())
    if allocation and allocation.place:
        state.agenda.roomier.update(allocation.place.node_sets())
    elif queue.by_age and not workload.admission:
        state.agenda.roomier.update(dict.fromkeys(state.nodes.sets.values()))


def queues_on(state: State, node_set: NodeSet) -> Iterable[QueueState]:
    """Those whose workloads may be placed there. Work of any queue may name a pool."""
    if node_set.name.startswith(POOL_PREFIX):
        return state.queues.values()
    return (state.queues[key.partition("/")[2]] for key in state.referrers.get(f"ResourceFlavor/{node_set.name}", ()))


def share_holds(state: State, changed: Iterable[QueueState]) -> None:
    """A place that backfill holds binds the other trees on those nodes too. `changed` must cover whole trees."""
    sets, holding = state.nodes.sets, state.holding_places
    has_pools, has_joined = any(name.startswith(POOL_PREFIX) for name in sets), False
    placed_trees: dict[Tree, bool] = {}
    for queue in changed:
        flavors = (flavor for group in queue.groups for flavor in group.flavors) if queue.object else ()
        is_placed = has_pools or any(flavor.metadata.name in sets for flavor in flavors)
        if is_placed and queue.options.backfill_after_ms is not None:
            has_joined |= queue not in holding
            holding[queue] = None
        else:
            holding.pop(queue, None)
        placed_trees[queue.tree] = is_placed or placed_trees.get(queue.tree, False)
    for tree, is_placed in placed_trees.items():
        tree.holding_places = holding if is_placed else {}
    if has_joined:  # Their order must not depend on when each began to backfill, which no snapshot tells.
        in_order = {queue: None for queue in state.queues.values() if queue in holding}
        holding.clear()
        holding.update(in_order)
