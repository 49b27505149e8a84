"""A question about one kind, as `get` and `inspect` ask it: answered once, or followed."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tidegate.engine.client.reading import lookup
from tidegate.engine.client.reading.lookup import WORKLOAD, Json, Notice
from tidegate.engine.client.reading.owners import OwnerFilter
from tidegate.engine.client.session import Session
from tidegate.engine.model.basics.meta import LabelSelector
from tidegate.engine.model.objects.manifests import ObjectKind
from tidegate.engine.protocol.arrays import ARRAY_LABEL
from tidegate.engine.protocol.records import Workload

_BLOCK_MS = 1000


class Listing(NamedTuple):
    objects: list[Json]
    is_cut: bool = False


class Query(NamedTuple):
    kind: ObjectKind
    names: Sequence[str]
    namespace: str | None
    """None for every namespace."""
    selector: LabelSelector
    limit: int = 0
    in_outline: bool = False
    """Whether `workload_outline` says enough."""
    with_loans: bool = False
    """Whether queues and cohorts say what they lend. Only for display: a cluster would refuse the extra field."""
    owner: OwnerFilter | None = None
    with_use: bool = False
    """Whether nodes and topologies say how they are used."""

    def fetch(self, session: Session, if_long: Notice | None = None) -> Listing:
        """Raises if a name that was given is missing."""
        listing = self._fetch(session, if_long)
        return listing._replace(objects=self._completed(session, listing.objects))

    def _completed(self, session: Session, objects: list[Json]) -> list[Json]:
        if self.with_loans and self.kind.kind in ("ClusterQueue", "Cohort"):
            from tidegate.engine.client.reading.loans import add_loans  # The fold takes a while to import.

            add_loans(session, objects)
        elif objects and self.kind.kind in ("Node", "Topology") and self.with_use:
            from tidegate.engine.client.reading.node_use import add_node_use, add_topology_use

            if self.kind.kind == "Node":
                add_node_use(session, objects)
            elif self.in_outline or self.with_loans:
                add_topology_use(session, objects)
        return objects

    def _fetch(self, session: Session, if_long: Notice | None) -> Listing:
        namespace = self.namespace or ""
        if self.kind != WORKLOAD:
            if self.names and (namespace or not self.kind.namespaced) and self.selector == LabelSelector():
                return Listing([lookup.named_object(session, self.kind, namespace, name) for name in self.names])
            objects = lookup.list_objects(session, self.kind, self.namespace, self.selector)
            by_name = {found["metadata"]["name"]: found for found in objects}
            if missing := next((name for name in self.names if name not in by_name), None):
                raise lookup.not_found(self.kind, self.namespace, missing)
            return Listing([by_name[name] for name in self.names] if self.names else objects)
        if self.names and namespace:
            named = [each for name in self.names for each in lookup.named_workloads(session, namespace, name)]
            return Listing(self._objects(session, list(filter(self._is_owned, named))))
        found = lookup.list_workloads(session, self.namespace, self.selector, self.limit or None, if_long, self.owner)
        is_cut = len(found) == self.limit > 0 and session.call(session.store.views.workload_count) > self.limit
        return Listing(self._objects(session, found), is_cut)

    def changes(self, session: Session, after: str) -> Iterator[list[Json]]:
        """For ever: the objects that the events after the given one may have changed."""
        store = session.store
        while True:
            if not (events := session.call(partial(store.log.read, after, block_ms=_BLOCK_MS))):
                continue
            after = events[-1].id
            if self.kind == WORKLOAD:
                keys = list(dict.fromkeys(event.workload for event in events if event.workload))
                changed = session.call(partial(store.views.workloads, keys)).values()
                yield self._objects(session, [each for each in changed if self._wants(each) and self._is_owned(each)])
            else:
                objects = lookup.list_objects(session, self.kind, self.namespace, self.selector)
                named = [found for found in objects if not self.names or found["metadata"]["name"] in self.names]
                yield self._completed(session, named)

    def _objects(self, session: Session, workloads: Sequence[Workload]) -> list[Json]:
        if self.in_outline:
            return [lookup.workload_outline(workload) for workload in workloads]
        return lookup.workload_objects(session, workloads)

    def _is_owned(self, workload: Workload) -> bool:
        return not self.owner or self.owner.matches(workload)

    def _wants(self, workload: Workload) -> bool:
        known_as = {workload.name, workload.owner and workload.owner.name, workload.labels.get(ARRAY_LABEL)}
        is_named = not self.names or not known_as.isdisjoint(self.names)
        return is_named and self.namespace in (None, workload.namespace) and self.selector.matches(workload.labels)
