"""What the answers share: the shape of their JSON, and a copy of the state to try things on."""

from collections.abc import Iterable
from copy import copy

import msgspec
from msgspec.structs import replace

from tidegate.engine.fold.cohort_trees import top_down
from tidegate.engine.fold.evolve import restore
from tidegate.engine.fold.nodes import queues_on
from tidegate.engine.fold.objects import reconsider_everything, refresh_trees
from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.queues import QueueState, Tree
from tidegate.engine.state.state import Base, State
from tidegate.engine.state.totals.ledger import Ledger

QUEUE_KEYS = "ClusterQueue/", "LocalQueue/", "Cohort/"


class Answer(msgspec.Struct, rename="camel"):
    """Times are milliseconds since the epoch. Every field is always written, as null if it does not apply."""


def fork(
    state: State,
    workloads: Iterable[Workload],
    now: int,
    trees: Iterable[Tree] | None = None,
    *,
    objects: dict[str, QueueObject] | None = None,
    shares_nodes: bool = False,
) -> State:
    """A state of these workloads alone, as a new leader would find it, and with `trees` of those trees' queues alone.

    It has no totals, and nobody renews leases. `objects` takes the place of the state's own, and has the same flavors
    and Topologies. `shares_nodes` saves copying the nodes, for a copy with no workloads that only asks what fits.
    """
    rest = msgspec.json.encode(replace(state.base, objects={}, bindings={}, ledger=Ledger(), tallies=Base().tallies))
    if objects is None:
        objects = dict(state.objects) if trees is None else objects_of(state, trees)
    base = replace(msgspec.json.decode(rest, type=Base), objects=objects)
    copies = [copy(workload) for workload in workloads]
    for workload in copies:
        workload.lease_seconds = None
        if workload.after and not workload.outcome:
            workload.after = state.parents_left(workload)
    needs_nodes = not shares_nodes and (trees is None or _may_place(state, objects))
    forked = restore(base, copies, state.nodes.idle_copy() if needs_nodes else ())
    if shares_nodes:
        forked.nodes = state.nodes
    forked.now = max(now, base.at)
    reconsider_everything(forked)
    refresh_trees(forked)
    return forked


def objects_of(state: State, trees: Iterable[Tree]) -> dict[str, QueueObject]:
    scopes = [scope for tree in trees for scope in top_down(tree.root)]
    kept = {scope.key for scope in scopes}.union(
        *(scope.local_queues for scope in scopes if isinstance(scope, QueueState))
    )
    return {key: found for key, found in state.objects.items() if key in kept or not key.startswith(QUEUE_KEYS)}


def _may_place(state: State, objects: dict[str, QueueObject]) -> bool:
    """Whether the work of any of these queues could be put on nodes."""
    return any(queue.key in objects for each in state.nodes.sets.values() for queue in queues_on(state, each))
