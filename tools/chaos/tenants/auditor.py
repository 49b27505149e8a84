"""Judges a run by what the API server's watches showed. It reads nothing that Tidegate wrote, not even a label."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from typing import NamedTuple

from tidegate.adapters.kubernetes.kube.resources import dig
from tools.chaos.tenants.view import Json, has_ended, is_deleting

_ELASTIC_GATE = {"name": "kueue.x-k8s.io/elastic-job"}
_LOOP_WINDOW_S = 5
_LOOP_WRITES = 60


class _PodChange(NamedTuple):
    at: float
    uid: str
    namespace: str
    name: str
    millicores: int
    """0 unless it is live and ungated."""


class Auditor:
    """A namespace has one ClusterQueue. `limits` are in CPUs, with borrowing, and `cohort_limit` is for them all."""

    def __init__(self, limits: Mapping[str, int], cohort_limit: int) -> None:
        self._limits, self._cohort_limit = limits, cohort_limit
        self._changes: list[_PodChange] = []
        self._never_ran: set[str] = set()
        self._writes: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_LOOP_WRITES))
        self._looping: set[str] = set()
        self.began = self.last_write_at = time.monotonic()
        self.last_written = ""
        self.counts: Counter[str] = Counter()
        self.violations: list[str] = []

    def see(self, old: Json | None, new: Json | None) -> None:
        obj, now = new or old or {}, time.monotonic()
        metadata = obj["metadata"]
        if metadata["namespace"] not in self._limits:
            return
        self.last_write_at, self.last_written = now, f"{obj['kind']} {metadata['namespace']}/{metadata['name']}"
        self.counts["writes"] += 1
        writes = self._writes[self.last_written]
        writes.append(now)
        if len(writes) == _LOOP_WRITES and now - writes[0] < _LOOP_WINDOW_S and self.last_written not in self._looping:
            self._looping.add(self.last_written)
            self.violations.append(f"{self.last_written} was written {_LOOP_WRITES} times in {_LOOP_WINDOW_S} s")
        if obj["kind"] == "Pod":
            is_live = new is not None and not has_ended(new) and not new["spec"].get("schedulingGates")
            self.counts["elastic pods released"] += is_live and _ELASTIC_GATE in dig(
                old, "spec", "schedulingGates", default=()
            )
            has_failed = dig(new, "status", "phase") == "Failed" and not (is_deleting(obj) or has_ended(old or {}))
            self.counts["pods failed"] += has_failed
            size = _millicores(obj) if is_live else 0
            self._changes.append(_PodChange(now, metadata["uid"], metadata["namespace"], metadata["name"], size))
            if _is_deleted_before_it_ran(obj, is_gone=new is None):
                self._never_ran.add(metadata["uid"])

    def conclude(self) -> None:
        live: dict[str, _PodChange] = {}
        was_over = False
        for change in (each for each in self._changes if each.uid not in self._never_ran):
            self.counts["pods started"] += bool(change.millicores) and change.uid not in live
            if change.millicores:
                live[change.uid] = change
            else:
                live.pop(change.uid, None)
            used: Counter[str] = Counter()
            for each in live.values():
                used[each.namespace] += each.millicores
            self.counts["peak millicores"] = max(self.counts["peak millicores"], used.total())
            is_over = used.total() > 1000 * self._cohort_limit
            is_over |= any(used[name] > 1000 * limit for name, limit in self._limits.items())
            if is_over and not was_over:
                pods = ", ".join(f"{each.namespace}/{each.name} {each.millicores}m" for each in live.values())
                self.violations.append(f"over quota at {change.at - self.began:.1f} s: {pods}")
            was_over = is_over


def _is_deleted_before_it_ran(pod: Json, *, is_gone: bool) -> bool:
    """A controller whose cache is behind may make a pod and delete it at once.

    The API server gives no grace period to a pod without a node, even if it is bound while that deletion is under way.
    """
    if not pod["spec"].get("nodeName"):
        return is_gone or is_deleting(pod)
    return pod["metadata"].get("deletionGracePeriodSeconds") == 0 and dig(pod, "status", "phase") == "Pending"


def _millicores(pod: Json) -> int:
    amounts = (each["resources"]["requests"]["cpu"] for each in pod["spec"]["containers"])
    return sum(int(each[:-1]) if each.endswith("m") else 1000 * int(each) for each in amounts)
