"""Ends a wait for work that can never fit, or whose parent cannot, or was deactivated by the system."""

import time
from collections.abc import Iterable, Iterator

from tidegate.engine.client.errors import BlockedError, DeactivatedError, raise_if_deactivated
from tidegate.engine.client.reading.lookup import find_work, workloads_in
from tidegate.engine.client.session import Session
from tidegate.engine.protocol.arrays import Work
from tidegate.engine.protocol.records import EXACT_PARENTS, Workload

_LEAST_PAUSE_S = 1.0
_PAUSE_PER_LOOK = 50
"""A look that reads a large array is repeated less often."""
_ORDINARY_REASONS = ("insufficient unused quota", "waiting for its turn", "waits for room", " in service")
"""A machine that is out of service may be back in a minute."""
_BEYOND_THE_QUOTA = ("can ever have", "has no quota for")


def _may_be_meant(child: Workload, parent: Work) -> bool:
    """A long list may still name a parent that has ended, and whose name newer work has taken."""
    return parent.seq < child.seq or len(child.after) <= EXACT_PARENTS


class BlockageWatch:
    def __init__(self, session: Session, timeout_s: float | None = None) -> None:
        """A caller that gives a timeout has chosen how long to wait for its own work's quota to be raised."""
        self._session = session
        self._has_timeout = timeout_s is not None
        self._due_at = 0.0
        self._cleared: set[tuple[str, str]] = set()

    def raise_if_blocked(self, workloads: Iterable[Workload]) -> None:
        """Cheap enough to call at every poll."""
        if (started := time.monotonic()) < self._due_at:
            return
        seen: set[tuple[str, str]] = set()
        in_line: dict[str, Workload] = {}
        for child in workloads:
            if child.state == "Pending" and child.active and not (child.after or self._has_timeout):
                in_line.setdefault(child.shape, child)
            if ancestors := [each for each in self._ancestors(child, seen) if each.state == "Pending"]:
                self._check(child, ancestors)
        for workload, message in self._reasons(list(in_line.values())):
            if any(each in message for each in _BEYOND_THE_QUOTA):
                self._require_fit(workload, message, "")
        now = time.monotonic()
        self._due_at = now + max(_LEAST_PAUSE_S, _PAUSE_PER_LOOK * (now - started))

    def _ancestors(self, workload: Workload, seen: set[tuple[str, str]]) -> Iterator[Workload]:
        children = [workload]
        for child in children:
            for name in ((child.namespace, each.name) for each in child.after):
                if name not in seen:
                    seen.add(name)
                    parent = find_work(self._session, *name)
                    if parent and not parent.outcome and _may_be_meant(child, parent):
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
        for ancestor, message in self._reasons(list(in_line.values())):
            if "can ever have" in message or not any(each in message for each in _ORDINARY_REASONS):
                self._require_fit(ancestor, message, f"{start} {ancestor.name}, and ")

    def _reasons(self, workloads: list[Workload]) -> list[tuple[Workload, str]]:
        reasons = self._session.call(lambda: self._session.store.views.waiting(workloads)) if workloads else {}
        return [(each, reasons[each.key].message) for each in workloads if each.key in reasons]

    def _require_fit(self, workload: Workload, message: str, start: str) -> None:
        if message and (workload.shape, message) not in self._cleared:
            if why := self._why_it_never_fits(workload):
                see = f"It stays queued. See `tidegate explain {workload.name} -n {workload.namespace}`."
                raise BlockedError(f"{start}{why}\n{see}")
            self._cleared.add((workload.shape, message))

    def _why_it_never_fits(self, workload: Workload) -> str:
        """Only the policy can tell for certain. It needs the whole state, so it is asked, and imported, seldom."""
        from tidegate.engine.answers.explain import explain
        from tidegate.engine.store.history.replica import Replica

        state = self._session.call(lambda: Replica(self._session.store).catch_up())
        told = explain(state, workload.key, state.base.at) if workload.key in state.workloads else None
        return told.summary if told and told.verdict == "NeverFits" else ""
