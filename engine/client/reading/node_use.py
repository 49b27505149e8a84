"""Adds to Nodes and Topologies how they are used. That is in no view, so it is worked out from who holds quota."""

from collections.abc import Mapping, Sequence

from tidegate.engine.answers.node_use import Occupant, node_use, occupants_by_room
from tidegate.engine.answers.topology_use import topology_use
from tidegate.engine.client.reading.lookup import Json
from tidegate.engine.client.session import Session
from tidegate.engine.fold.evolve import restore
from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.model.objects.queues import ResourceFlavor
from tidegate.engine.protocol.records import NodeRecord, Workload
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.state.state import Base, State

_FIGURES = "allocatable", "placed", "unplaced", "free"


def add_node_use(session: Session, shown: Sequence[Json]) -> None:
    """Each of these Nodes gets `status.use`, which `apply` passes over."""
    views, names = session.store.views, [found["metadata"]["name"] for found in shown]
    nodes = _with_nodes(session, session.call(lambda: views.nodes(names))).nodes
    occupants = occupants_by_room(_holders(session))
    for name, found in zip(names, shown, strict=True):
        if record := nodes.records.get(name):
            use = node_use(nodes, record, occupants)
            found["status"]["use"] = {
                "status": use.status,
                "paths": use.paths,
                "resources": [
                    {"name": each.name} | {field: format_amount(each.name, getattr(each, field)) for field in _FIGURES}
                    for each in use.resources
                ],
                "occupants": list(map(_occupant, use.occupants)),
                "neighbours": list(map(_occupant, use.neighbours)),
            }


def add_topology_use(session: Session, shown: Sequence[Json]) -> None:
    """Each of these Topologies gets `status.flavors`. It is only for display: a cluster would refuse the field."""
    state = _with_nodes(session, session.call(session.store.views.nodes))
    for workload in _holders(session):
        if workload.admission and (place := state.nodes.occupy(workload.key, workload.admission)):
            place.hold(1)
    by_topology: dict[str, list[Json]] = {}
    for name, node_set in sorted(state.nodes.sets.items()):
        if isinstance(flavor := state.objects.get(f"ResourceFlavor/{name}"), ResourceFlavor):
            use = topology_use(node_set)
            levels = [
                {"name": each.name, "domains": each.domains}
                | {"mostFree": _quantities(each.most_free), "stranded": _quantities(each.stranded)}
                for each in use.levels
            ]
            totals = {"capacity": _quantities(use.capacity), "free": _quantities(use.free)}
            by_topology.setdefault(flavor.spec.topology_name or "", []).append(
                {"name": name, "nodes": use.nodes, **totals, "levels": levels}
            )
    for found in shown:
        found["status"] = {"flavors": by_topology.get(found["metadata"]["name"], [])}


def _with_nodes(session: Session, records: Mapping[str, NodeRecord]) -> State:
    """A state with no queues and no workloads."""
    views = session.store.views
    objects = session.call(lambda: views.objects("ResourceFlavor") | views.objects("Topology"))
    return restore(Base(objects=objects), [], records.values())


def _holders(session: Session) -> list[Workload]:
    views = session.store.views
    return [each for each in session.call(lambda: views.workloads(views.holders())).values() if each.holds_quota]


def _occupant(occupant: Occupant) -> Json:
    namespace, name = occupant.workload.split("/")
    who = {"namespace": namespace, "name": name, "user": occupant.user, "state": occupant.state}
    return who | {"since": timestamp(occupant.since), "requests": _quantities(occupant.amounts)}


def _quantities(amounts: Mapping[str, int]) -> dict[str, str]:
    return {name: format_amount(name, amount) for name, amount in amounts.items()}
