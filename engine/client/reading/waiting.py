"""Waiting for many workloads at once, at a cost that follows the log rather than their number."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from tidegate.engine.client.errors import NotFoundError, WorkloadEndedError, raise_if_deactivated
from tidegate.engine.client.session import Session
from tidegate.engine.protocol.records import Workload

CONDITIONS: dict[str, Callable[[Workload], bool]] = {
    "admitted": lambda workload: workload.state in ("Admitted", "Finished") and workload.admitted_at > 0,
    "quotareserved": lambda workload: workload.admission is not None,
    "finished": lambda workload: workload.state == "Finished",
    "succeeded": lambda workload: workload.outcome == "Succeeded",
    "complete": lambda workload: workload.outcome == "Succeeded",
    "failed": lambda workload: workload.outcome == "Failed",
    "delete": lambda _: False,
}

_FEW = 100
# With many, each poll looks at those that the log names, and only one in so many looks at them all.
_POLLS_PER_SWEEP = 40


def as_they_meet(
    session: Session, workloads: Sequence[Workload], condition: str, timeout_s: float | None
) -> Iterator[Workload]:
    """Yield each as it meets the condition. Raises as soon as one no longer can."""
    store, meets = session.store, CONDITIONS[condition]
    remaining = {workload.key: workload for workload in workloads}
    what = f"workload {workloads[0].key}" if len(workloads) == 1 else f"{len(workloads)} workloads"
    after = ""
    for count, _ in enumerate(session.polls(f"{what} to meet the condition {condition}", timeout_s)):
        if len(remaining) <= _FEW or count % _POLLS_PER_SWEEP == 0:
            after, keys = session.call(store.log.tail), list(remaining)
        else:
            events = session.call(partial(store.log.read, after))
            after = events[-1].id if events else after
            keys = list(remaining.keys() & {event.workload for event in events})
        current = session.call(partial(store.views.workloads, keys))
        for key in keys:
            found = current.get(key)
            if not found or found.uid != remaining[key].uid:
                if condition != "delete":
                    raise NotFoundError(f"workload {key} has been deleted")
                yield remaining.pop(key)
            elif meets(found):
                del remaining[key]
                yield found
            elif condition != "delete":
                raise_if_deactivated(found)
                if found.outcome:
                    raise WorkloadEndedError(found)
        if not remaining:
            return
