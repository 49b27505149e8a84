"""Waiting for many workloads at once, at a cost that follows the log rather than their number."""

import time
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial

from tidegate.engine.client.errors import NotFoundError, WorkloadEndedError, raise_if_deactivated
from tidegate.engine.client.reading.blockage import BlockageWatch
from tidegate.engine.client.reading.lookup import current_array, workloads_in
from tidegate.engine.client.session import Session
from tidegate.engine.errors import TidegateError
from tidegate.engine.protocol.arrays import Array, Work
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

_RULED_OUT_BY: dict[str, Callable[[Array], int]] = {
    "finished": lambda _: 0,
    "succeeded": lambda array: array.failed + array.cancelled,
    "complete": lambda array: array.failed + array.cancelled,
    "failed": lambda array: array.succeeded + array.cancelled,
}
"""For each condition on an outcome, how many of an array's members have ended otherwise."""

_FEW = 100
# With many, each poll looks at those that the log names, and only one in so many looks at them all.
_POLLS_PER_SWEEP = 40


def wait_for(session: Session, work: Sequence[Work], condition: str, timeout_s: float | None) -> Iterator[Work]:
    """Yield each workload and member as it meets the condition, and then each array if it is about an outcome.

    An array is judged by its record, which also counts the members that are gone or yet to come.
    """
    arrays = {each.uid: each for each in work if isinstance(each, Array) and condition in _RULED_OUT_BY}
    for array in arrays.values():
        _require_possible(array, condition)
    started, workloads = time.monotonic(), workloads_in(session, work)
    if work and not (workloads or arrays or condition == "delete"):
        raise NotFoundError(f"array {work[0].key} has no member left")
    members_left = Counter(each.array.uid for each in workloads if each.array)
    for met in as_they_meet(session, workloads, condition, timeout_s, arrays):
        if met.array and met.array.uid in arrays:
            members_left[uid := met.array.uid] -= 1
            if not members_left[uid]:
                # Read now, because the record may expire while other work is waited for.
                arrays[uid] = current_array(session, arrays[uid])
        yield met
    for array in arrays.values():
        left_s = None if timeout_s is None else timeout_s - (time.monotonic() - started)
        for _ in session.polls(f"array {array.key} to meet the condition {condition}", left_s):
            found = array if array.outcome else current_array(session, array)
            _require_possible(found, condition)
            if found.outcome:
                yield found
                break


def _require_possible(array: Array, condition: str) -> None:
    if _RULED_OUT_BY[condition](array):
        raise TidegateError(f"array {array.key} cannot meet the condition {condition}: {array.message}")


def as_they_meet(
    session: Session,
    workloads: Sequence[Workload],
    condition: str,
    timeout_s: float | None,
    array_uids: Container[str] = (),
) -> Iterator[Workload]:
    """Yield each as it meets the condition. Raises as soon as one no longer can.

    Members of the given arrays may be deleted or expire meanwhile.
    """
    store, meets = session.store, CONDITIONS[condition]
    remaining = {workload.key: workload for workload in workloads}
    what = f"workload {workloads[0].key}" if len(workloads) == 1 else f"{len(workloads)} workloads"
    # Whoever waits for an admission starts the work next, so a failover must not take it back.
    read = session.confirmed if condition == "admitted" else session.call
    after, blockage = "", BlockageWatch(session, timeout_s)
    for count, _ in enumerate(session.polls(f"{what} to meet the condition {condition}", timeout_s)):
        if len(remaining) <= _FEW or count % _POLLS_PER_SWEEP == 0:
            after, keys = session.call(store.log.tail), list(remaining)
        else:
            events = session.call(partial(store.log.read, after))
            after = events[-1].id if events else after
            keys = list(remaining.keys() & {event.workload for event in events})
        current = read(partial(store.views.workloads, keys))
        for key in keys:
            found = current.get(key)
            if not found or found.uid != remaining[key].uid:
                gone = remaining.pop(key)
                if condition == "delete":
                    yield gone
                elif not (gone.array and gone.array.uid in array_uids):
                    raise NotFoundError(f"workload {key} has been deleted")
            elif meets(found):
                del remaining[key]
                yield found
            elif condition != "delete":
                raise_if_deactivated(found)
                if found.outcome:
                    raise WorkloadEndedError(found)
                remaining[key] = found
        if not remaining:
            return
        if condition != "delete":
            blockage.raise_if_blocked(remaining.values())
