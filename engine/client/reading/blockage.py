"""Ends a wait for work whose parent will not end by itself: it was deactivated by the system, or can never fit."""

import time
from collections.abc import Iterable, Iterator

from tidegate.engine.client.errors import BlockedError, DeactivatedError, raise_if_deactivated
from tidegate.engine.client.reading.lookup import find_work, workloads_in
from tidegate.engine.client.session import Session
from tidegate.engine.protocol.records import Workload

_LEAST_PAUSE_S = 1.0
_PAUSE_PER_LOOK = 50
"""A look that reads a large array is repeated less often."""
_ORDINARY_REASONS = ("insufficient unused quota", "waiting for its turn")


class ParentWatch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._due_at = 0.0
        self._cleared: set[tuple[str, str]] = set()

    def raise_if_blocked(self, workloads: Iterable[Workload]) -> None:
        """Cheap enough to call at every poll."""
        if (started := time.monotonic()) < self._due_at:
            return
        seen: set[tuple[str, str]] = set()
        for child in workloads:
            if ancestors := [each for each in self._ancestors(child, seen) if each.state == "Pending"]:
                self._check(child, ancestors)
        now = time.monotonic()
        self._due_at = now + max(_LEAST_PAUSE_S, _PAUSE_PER_LOOK * (now - started))

    def _ancestors(self, workload: Workload, seen: set[tuple[str, str]]) -> Iterator[Workload]:
        children = [workload]
        for child in children:
            for name in ((child.namespace, each.name) for each in child.after):
                if name not in seen:
                    seen.add(name)
                    parent = find_work(self._session, *name)
                    if parent and not parent.outcome:
                        children.extend(members := workloads_in(self._session, [parent]))
                        yield from members

    def _check(self, child: Workload, ancestors: list[Workload]) -> None:
        start = f"workload {child.key} is blocked, as it comes after"
        for ancestor in ancestors:
            try:
                raise_if_deactivated(ancestor)
            except DeactivatedError as error:
                raise DeactivatedError(f"{start} {ancestor.name}, and {error}") from None
        in_line = {each.shape: each for each in ancestors if each.active and not each.after}
        reasons = self._session.call(lambda: self._session.store.views.waiting(list(in_line.values())))
        for ancestor in in_line.values():
            message = reasons[ancestor.key].message if ancestor.key in reasons else ""
            is_ordinary = "can ever have" not in message and any(each in message for each in _ORDINARY_REASONS)
            if message and not is_ordinary and (ancestor.shape, message) not in self._cleared:
                if why := self._why_it_never_fits(ancestor):
                    see = f"See `tidegate explain {ancestor.name} -n {ancestor.namespace}`."
                    raise BlockedError(f"{start} {ancestor.name}, and {why}\n{see}")
                self._cleared.add((ancestor.shape, message))

    def _why_it_never_fits(self, workload: Workload) -> str:
        """Only the policy can tell for certain. It needs the whole state, so it is asked, and imported, seldom."""
        from tidegate.engine.answers.explain import explain
        from tidegate.engine.store.history.replica import Replica

        state = self._session.call(lambda: Replica(self._session.store).catch_up())
        told = explain(state, workload.key, state.base.at) if workload.key in state.workloads else None
        return told.summary if told and told.verdict == "NeverFits" else ""
