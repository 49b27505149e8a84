"""A budget for a resource that its queue has no quota for is valid, but is never spent, and so limits nothing."""

from collections.abc import Iterator, Mapping, Sequence

from tidegate.engine.client.objects.changes import parse_in_namespace
from tidegate.engine.client.session import Session
from tidegate.engine.model.files import Document
from tidegate.engine.model.objects.manifests import Manifest, key_of, object_key
from tidegate.engine.model.objects.queue_options import BUDGET, queue_options
from tidegate.engine.model.objects.queues import ClusterQueue, LocalQueue


def budget_warnings(session: Session, documents: Sequence[Document], namespace: str | None) -> Iterator[str]:
    """For documents that are known to be valid."""
    queues = [(each, parse_in_namespace(each, namespace)) for each in documents if "Queue" in each.data["kind"]]
    if not any(BUDGET in queue.metadata.annotations for _, queue in queues):
        return
    objects = {**session.call(session.store.views.objects), **{key_of(queue): queue for _, queue in queues}}
    for document, queue in queues:
        budget, covered = queue_options(queue.kind, queue.metadata.annotations).budget, _covered(queue, objects)
        if budget and covered and (unknown := [name for name in budget.amount_hours if name not in covered]):
            yield (
                f"{document.source}: the budget for {', '.join(unknown)} limits nothing, "
                f"as the queue has quota only for {', '.join(covered)}"
            )


def _covered(queue: Manifest | None, objects: Mapping[str, Manifest]) -> list[str]:
    if isinstance(queue, LocalQueue):
        queue = objects.get(object_key("ClusterQueue", "", queue.spec.cluster_queue))
    groups = queue.spec.resource_groups if isinstance(queue, ClusterQueue) else ()
    return [resource for group in groups for resource in group.covered_resources]
