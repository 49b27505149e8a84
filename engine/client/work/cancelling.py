"""Cancelling several workloads, in an order that starts none of them on the way."""

from collections.abc import Iterable

from tidegate.engine.client.session import Session
from tidegate.engine.protocol.commands import Cancel
from tidegate.engine.protocol.records import Workload


def cancel_workloads(session: Session, workloads: Iterable[Workload]) -> list[tuple[Workload, str | None]]:
    """Returns each that had not finished, with the admitter's reason if it refused."""
    # The waiting ones first, or the quota that the running ones free would start them.
    unfinished = sorted((each for each in workloads if not each.outcome), key=lambda each: each.holds_quota)
    rejections = session.send([Cancel(name=each.name, namespace=each.namespace, uid=each.uid) for each in unfinished])
    return [(workload, rejections.get(position)) for position, workload in enumerate(unfinished)]
