"""Notices when the reason for waiting changes. No event says so, and one reason serves every workload of a shape."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from tidegate.engine.protocol.records import EXACT_PARENTS, Workload, workload_key
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.protocol.waiting import own_reason, waits_for_parents
from tidegate.engine.store.store import Store
from tidegate.engine.store.views import Views


def with_missing_parents(views: Views, record: Workload, waiting: Waiting) -> Waiting:
    """A long list may still name parents that have ended and gone."""
    if not (record.owner and waits_for_parents(record)) or len(record.after) > EXACT_PARENTS:
        return waiting
    keys = {workload_key(record.namespace, each.name): each.name for each in record.after if not each.array}
    if missing := [keys[key] for key in views.unknown_names(list(keys))]:
        problem = f"no queued job named {' or '.join(missing[:3])} exists yet in this namespace"
        return replace(waiting, message=f"{waiting.message}, but {problem}")
    return waiting


@dataclass
class _Line:
    sample: Workload
    shown: dict[str, Waiting | None] = field(default_factory=dict)
    """By workload, the reason that was last read for it."""


class WaitingLines:
    def __init__(self, store: Store, changed: Callable[[str], None]) -> None:
        self._store = store
        self._changed = changed
        self._lines: dict[str, _Line] = {}
        self._shapes: dict[str, str] = {}
        self._own_reasons: dict[str, Waiting] = {}

    def note(self, key: str, record: Workload | None, waiting: Waiting | None) -> bool:
        """Follows the workload for as long as it waits. True if `waiting` is not what it was."""
        before = self._forget(key)
        if record and (record.state == "Pending" or record.growth):
            if reason := own_reason(record):
                self._own_reasons[key] = waiting or reason
            else:
                shape = self._shapes[key] = record.growth_shape if record.growth else record.shape
                self._lines.setdefault(shape, _Line(record)).shown[key] = waiting
        return waiting != before

    def _forget(self, key: str) -> Waiting | None:
        shape = self._shapes.pop(key, None)
        if shape is None:
            return self._own_reasons.pop(key, None)
        before = self._lines[shape].shown.pop(key)
        if not self._lines[shape].shown:
            del self._lines[shape]
        return before

    async def refresh(self) -> None:
        lines = list(self._lines.values())
        # Numbered, since a workload whose shape has changed can be the sample of two lines.
        samples = [replace(line.sample, name=str(index)) for index, line in enumerate(lines)]
        reasons = await asyncio.to_thread(self._store.views.waiting, samples)
        for line, sample in zip(lines, samples, strict=True):
            reason = reasons.get(sample.key)
            for key in [key for key, shown in line.shown.items() if shown != reason]:
                self._changed(key)
