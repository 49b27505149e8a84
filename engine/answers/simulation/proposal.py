"""The change that a simulation tries: to queues, to the configuration, or to nodes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tidegate.engine.answers import words
from tidegate.engine.errors import TidegateError
from tidegate.engine.model.basics.errors import shown
from tidegate.engine.model.basics.meta import LabelSelector, ObjectMeta
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.objects.manifests import QueueObject, key_of, object_key
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import NodeRecord, Record

_NAMES_COMPARED = 5000


class Proposal(NamedTuple):
    objects: Sequence[QueueObject] = ()
    configuration: Configuration | None = None
    nodes: Sequence[NodeRecord] = ()
    removed_nodes: Sequence[str] = ()
    removed_by_label: LabelSelector | None = None

    def against(
        self, objects: Mapping[str, QueueObject], configuration: Configuration, nodes: Mapping[str, Node]
    ) -> "Proposal":
        """Without the parts that would change nothing."""
        changed = [new for new in self.objects if _essence(new) != _essence(objects.get(key_of(new)))]
        new_nodes = [new for new in self.nodes if _bare(new.node) != _bare(nodes.get(new.node.metadata.name))]
        return self._replace(
            objects=changed,
            configuration=None if self.configuration == configuration else self.configuration,
            nodes=new_nodes,
        )

    def removing_from(self, known: Mapping[str, Node]) -> "Proposal":
        """With all the nodes to remove given by name. Asking for one that was never there is an error."""
        if unknown := next((name for name in self.removed_nodes if name not in known), None):
            close = words.nearest(unknown, list(known)[:_NAMES_COMPARED])
            raise TidegateError(
                f"there is no node {shown(unknown)} to remove{f'; did you mean {close}?' if close else ''}"
            )
        selector = self.removed_by_label
        selected = [name for name, node in known.items() if selector and selector.matches(node.metadata.labels)]
        if selector and not selected:
            raise TidegateError("no node has the labels of those to remove")
        return self._replace(removed_nodes=sorted({*self.removed_nodes, *selected}), removed_by_label=None)

    def subjects(self) -> list[str]:
        """As `subject_of` names them."""
        nodes = (*(each.node.metadata.name for each in self.nodes), *self.removed_nodes)
        others = [*map(key_of, self.objects), *(f"Node/{name}" for name in nodes)]
        return [*dict.fromkeys(others), *(["Configuration"] if self.configuration else [])]

    def names(self) -> list[str]:
        removed = {f"Node/{name}" for name in self.removed_nodes}
        return [f"{each} (removed)" if each in removed else each for each in self.subjects()]

    def as_facts(self) -> list[Record]:
        return [
            *([facts.Configured(self.configuration)] if self.configuration else []),
            *map(facts.Applied, self.objects),
            *(facts.NodeApplied(each.node) for each in self.nodes),
            *(facts.NodeOccupied(each.node.metadata.name, each.unplaced) for each in self.nodes if each.unplaced),
            *map(facts.NodeDeleted, self.removed_nodes),
        ]


def subject_of(fact: Record) -> str:
    """What a fact defines or deletes."""
    if isinstance(fact, facts.NodeApplied | facts.NodeDeleted):
        return f"Node/{fact.node.metadata.name if isinstance(fact, facts.NodeApplied) else fact.name}"
    if isinstance(fact, facts.Applied):
        return key_of(fact.object)
    if isinstance(fact, facts.Deleted):
        return object_key(fact.kind, fact.namespace, fact.name)
    return "Configuration" if isinstance(fact, facts.Configured) else ""


def _essence(found: QueueObject | None) -> QueueObject | None:
    """Without what a cluster and its tools add."""
    if found is None:
        return None
    metadata = found.metadata
    ours = {name: value for name, value in metadata.annotations.items() if name.startswith("tidegate/")}
    labels = metadata.labels if found.kind == "Namespace" else {}
    bare = ObjectMeta(name=metadata.name, namespace=metadata.namespace, labels=labels, annotations=ours)
    return replace(found, metadata=bare)


def _bare(node: Node | None) -> Node | None:
    return node and replace(node, metadata=ObjectMeta(name=node.metadata.name, labels=node.metadata.labels))
