"""Cancelling several workloads, in an order that starts none of them on the way."""

from collections.abc import Sequence

from tidegate.engine.client.reading.lookup import current_array, workloads_in
from tidegate.engine.client.session import Session
from tidegate.engine.protocol.arrays import Array, Work
from tidegate.engine.protocol.commands import Cancel, CloseArray
from tidegate.engine.protocol.records import Workload


def cancel_work(session: Session, work: Sequence[Work]) -> list[tuple[Workload, str | None]]:
    """Returns each workload that had not finished, with the admitter's reason if it refused."""
    workloads = workloads_in(session, [_closed(session, each) if isinstance(each, Array) else each for each in work])
    # The waiting ones first, or the quota that the running ones free would start them. So would a turn that is freed.
    unfinished = [each for each in workloads if not each.outcome]
    unfinished.sort(key=lambda each: (each.holds_quota, not each.is_throttled))
    rejections = session.send([Cancel(name=each.name, namespace=each.namespace, uid=each.uid) for each in unfinished])
    return [(workload, rejections.get(position)) for position, workload in enumerate(unfinished)]


def _closed(session: Session, array: Array) -> Array:
    """Members that are still on their way would otherwise run."""
    if not array.is_open:
        return array
    session.ask(CloseArray(name=array.name, namespace=array.namespace, uid=array.uid))
    return current_array(session, array)
