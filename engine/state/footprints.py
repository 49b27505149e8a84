"""How many bytes of Redis each namespace's workloads take.

It is built from the records when a limit first applies, so a Redis without one pays nothing for it.
"""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from tidegate.engine.protocol.records import Workload, WorkloadSpec

_OTHER_FIELDS_BYTES = 300


def record_bytes(spec: WorkloadSpec) -> int:
    """What its submitter chose, as JSON, and an allowance for the rest."""
    chosen = spec.name, spec.pod_sets, spec.labels, spec.annotations, spec.gates
    return len(msgspec.json.encode(chosen)) + _OTHER_FIELDS_BYTES


class _Entry(NamedTuple):
    record_bytes: int
    payload: str
    payload_bytes: int


class Footprint:
    """One namespace's. A payload counts once, however many of its workloads share it."""

    def __init__(self) -> None:
        self.stored_bytes = 0
        self._finished: OrderedDict[str, None] = OrderedDict()
        self.payload_users: Counter[str] = Counter()
        self.logged_bytes = 0.0
        self.logged_at = 0
        """What it had lately added to the log at that time. A new leader starts from nothing."""
        self._entries: dict[str, _Entry] = {}

    def put(self, key: str, workload: Workload | None) -> None:
        if old := self._entries.pop(key, None):
            self.payload_users[old.payload] -= 1
            self.stored_bytes -= old.record_bytes
            if not self.payload_users[old.payload]:
                del self.payload_users[old.payload]
                self.stored_bytes -= old.payload_bytes
            self._finished.pop(key, None)
        if workload:
            new = self._entries[key] = _Entry(record_bytes(workload), workload.payload, workload.payload_bytes)
            self.stored_bytes += new.record_bytes + (0 if new.payload in self.payload_users else new.payload_bytes)
            self.payload_users[new.payload] += 1
            if workload.state == "Finished":
                self._finished[key] = None

    def oldest_finished(self, needed_bytes: int) -> list[str]:
        """As few as free that much. None at all if they cannot."""
        keys, leaving = [], Counter[str]()
        for key in self._finished:
            entry = self._entries[key]
            keys.append(key)
            leaving[entry.payload] += 1
            is_last_user = leaving[entry.payload] == self.payload_users[entry.payload]
            needed_bytes -= entry.record_bytes + (entry.payload_bytes if is_last_user else 0)
            if needed_bytes <= 0:
                return keys
        return []


class Footprints:
    def __init__(self, workloads: Iterable[Workload]) -> None:
        self.by_namespace: defaultdict[str, Footprint] = defaultdict(Footprint)
        for workload in sorted(workloads, key=lambda each: each.finished_at):
            self.put(workload.key, workload)

    def put(self, key: str, workload: Workload | None) -> None:
        self.by_namespace[key.partition("/")[0]].put(key, workload)
