"""Checks backfill's promise on a log: whoever passes a long-blocked workload does not put off its reserved start.

It works on plain JSON, imports nothing of the engine, and knows what `Auditor` knows of quota. A LocalQueue is taken to
have the name of its ClusterQueue. Queues with a budget are left out, as a spent budget ends a hold.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace

from tests.support.auditors.quota import Auditor as QuotaTree

NOW = -math.inf, 0


@dataclass
class Work:
    key: str
    spec: dict
    born: tuple
    age: tuple
    active: bool
    backs_off: bool = False
    is_refused_by_a_check: bool = False
    has_turn: bool = False
    spent_ms: int = 0
    holding: tuple | None = None
    claim: tuple | None = None
    reserved_number: int = 0
    admitted_at: int = 0
    eviction: dict | None = None
    growth_age: tuple | None = None

    @property
    def queue(self):
        return "ClusterQueue", self.spec["queue"]

    @property
    def rank(self):
        return -self.spec["priority"], self.age

    @property
    def is_in_line(self):
        kept_out = self.spec.get("after") or self.backs_off or self.is_refused_by_a_check
        is_throttled = self.spec.get("array", {}).get("maxRunning") and not self.has_turn
        return self.active and not (self.holding or self.claim or kept_out or is_throttled)

    def ends_at(self, started_at):
        limit_s = self.spec.get("maxExecutionSeconds")
        return started_at + 1000 * limit_s - self.spent_ms if limit_s and started_at else math.inf

    @property
    def end(self):
        """Work with no known end is expected to end last, in the order in which it began."""
        ends_at = self.ends_at(self.admitted_at)
        return ends_at, self.reserved_number if ends_at == math.inf else 0


class BackfillAuditor:
    def __init__(self, counts=None):
        self.counts = Counter() if counts is None else counts
        self._tree = QuotaTree()
        self._after_ms = {}
        self._local_queues = set()
        self._works = {}
        self._number = 0

    def see(self, at, kind, key, data):
        """Returns how the event breaks the promise, if it does."""
        self._number += 1
        work, breach = self._works.get(key), None
        if kind == "Applied":
            self._apply(data["object"])
        elif kind == "Submitted":
            born = data["createdAt"], self._number
            self._works[key] = Work(key, data, born, born, data.get("active", True))
        elif kind in ("Finished", "Removed"):
            self._works.pop(key, None)
        elif work:
            # One that preempts is not bound.
            if kind in ("Reserved", "Admitted") and not work.holding and not work.claim:
                breach = self._audit(at, work, self._tree.holding_of(data))
            elif kind == "Grown" and not work.claim:
                extra = self._resized(work, data) - work.holding[1]
                # The extra pods end with the rest, and stand in line from when they were asked for.
                passer = replace(work, age=work.growth_age)
                breach = self._audit(at, passer, (work.holding[0], extra))
            self._follow(at, kind, work, data)
        return breach

    def _apply(self, applied):
        scope, annotations = (applied["kind"], applied["metadata"]["name"]), applied["metadata"].get("annotations", {})
        if applied["kind"] == "LocalQueue":
            self._local_queues.add(scope[1])
        elif applied["kind"] in ("ClusterQueue", "Cohort"):
            self._tree.scopes[scope] = applied["spec"]
            self._after_ms.pop(scope, None)
            if "tidegate/backfill-after" in annotations and "tidegate/budget" not in annotations:
                self._after_ms[scope] = 1000 * int(annotations["tidegate/backfill-after"].removesuffix("s"))

    def _resized(self, work, data):
        return self._tree.holding_of(data | {"clusterQueue": work.holding[0][1]})[1]

    def _follow(self, at, kind, work, data):
        if kind in ("Reserved", "Admitted", "Adopted"):
            work.reserved_number = work.reserved_number if work.holding else self._number
            work.holding, work.claim, work.age = self._tree.holding_of(data), None, work.born
            work.admitted_at = 0 if kind == "Reserved" else data.get("admittedAt", at)
        elif kind == "ResizeAsked":
            grows = any(data["pods"].get(each["name"], 0) > each["count"] for each in work.spec["podSets"])
            work.claim = work.claim if data.get("keepsClaim") else None
            work.growth_age = (work.growth_age or (at, self._number)) if grows else None
        elif kind in ("Grown", "Shrunk"):
            work.holding = work.holding[0], self._resized(work, data)
            pairs = zip(work.spec["podSets"], data["podSets"], strict=True)
            work.spec = work.spec | {"podSets": [asked | {"count": held["count"]} for asked, held in pairs]}
            if kind == "Grown":
                work.claim = work.growth_age = None
        elif kind == "Claimed":
            work.claim = self._tree.holding_of(data)
        elif kind in ("Unclaimed", "Updated", "Amended", "Deactivated"):
            work.claim = work.claim if data.get("keepsClaim") else None
            if kind in ("Updated", "Amended"):
                work.spec = data | {field: work.spec[field] for field in data.get("unchanged", ())}
            if kind == "Deactivated":
                work.active = work.backs_off = work.has_turn = False
        elif kind == "Activated":
            work.active = True
        elif kind == "Unthrottled":
            work.has_turn = True
        elif kind == "BackoffFinished":
            work.backs_off = False
        elif kind == "ChecksChanged":
            work.is_refused_by_a_check = any(check["state"] in ("Retry", "Rejected") for check in data["checks"])
        elif kind == "Evicted":
            work.claim = work.growth_age = None
            work.eviction, work.backs_off, work.is_refused_by_a_check = data, bool(data.get("requeueAt")), False
            work.age = (at, self._number) if data["reason"] in ("AdmissionCheck", "PodsReadyTimeout") else work.born
        elif kind in ("Released", "Retried", "Unreserved"):
            work.claim = work.growth_age = None
            ran_out = work.eviction and work.eviction.get("cause") == "MaximumExecutionTimeExceeded"
            ran_ms = data["used"]["runMs"] if "used" in data else at - (work.admitted_at or at)
            work.spent_ms = 0 if ran_out else work.spent_ms + ran_ms
            work.holding, work.admitted_at, work.eviction = None, 0, None

    def _audit(self, at, passer, holding):
        queue, usage = holding
        if not self._after_ms:
            return None
        taken = [*self._holdings_after(NOW), holding]
        borrows = any(self._tree.used(queue, pair, taken) > self._tree.total(queue, pair) for pair in usage)
        for other in self._after_ms:
            if other != queue and not (borrows and self._tree.root(other) == self._tree.root(queue)):
                continue
            for waiter, start in self._long_waiting(at, other, passer):
                if start == NOW and (waiter.age > passer.age or self._may_be_held(at, waiter)):
                    continue
                if self._fits(waiter, [*self._holdings_after(start), holding]):
                    self.counts["backfills beside a hold"] += start != NOW
                elif passer.ends_at(at) <= start[0] < math.inf:
                    self.counts["backfills before a reserved start"] += 1
                else:
                    when = "now" if start == NOW else "later" if start[0] == math.inf else f"in {start[0] - at} ms"
                    return f"{passer.key} took quota that backfill held for {waiter.key}, which was to start {when}"
                if start != NOW:
                    break  # Quota is held for the oldest blocked one alone.
        return None

    def _long_waiting(self, at, queue, passer):
        """Oldest first, with the end after which each fits. None that comes after the passer in the same line."""
        if self._tree.scopes[queue]["stopPolicy"] != "None" or queue[1] not in self._local_queues:
            return
        ends = [NOW, *sorted(work.end for work in self._works.values() if work.holding)]
        for work in sorted(self._works.values(), key=lambda work: work.age):
            is_ahead = passer.queue != queue or work.rank < passer.rank
            if work.queue == queue and work.is_in_line and is_ahead and at - work.age[0] >= self._after_ms[queue]:
                start = next((end for end in ends if self._fits(work, self._holdings_after(end))), None)
                yield from [(work, start)] if start else []

    def _may_be_held(self, at, waiter):
        """One that fits, and is itself kept back for a blocked one, is not about to start."""
        queues = [queue for queue in self._after_ms if self._tree.root(queue) == self._tree.root(waiter.queue)]
        return any(start != NOW for queue in queues for _, start in self._long_waiting(at, queue, waiter))

    def _holdings_after(self, end):
        works = self._works.values()
        staying = [work.holding for work in works if work.holding and not work.eviction and work.end > end]
        return staying + [work.claim for work in works if work.claim]

    def _fits(self, work, holdings):
        (pods,) = work.spec["podSets"]
        count = pods.get("minCount", pods["count"])
        return any(
            self._tree.fits(
                work.queue,
                {(flavor["name"], name): count * int(text) for name, text in pods["requests"].items()},
                holdings,
            )
            for flavor in self._tree.scopes[work.queue]["resourceGroups"][0]["flavors"]
        )
