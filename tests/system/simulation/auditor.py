"""Holds the log against the rules, and against what really runs. It reads plain JSON and uses none of the engine."""

import json
from dataclasses import dataclass, field

from tests.support.auditors.backfill import BackfillAuditor
from tests.support.auditors.nodes import NodeAuditor
from tests.support.auditors.quota import Auditor as QuotaTree

HOUR_MS = 3_600_000
_GIVING_BACK = ("Released", "Retried", "Finished", "Unreserved", "Removed")


class ViolationError(Exception):
    pass


@dataclass
class Life:
    key: str
    spec: dict
    attempt: int = 0
    holding: tuple | None = None
    admitted_at: int = 0
    eviction: str = ""
    has_claim: bool = False
    failures: int = 0
    outcome: str = ""
    after: list = field(default_factory=list)
    counts: dict = field(default_factory=dict)
    revision: int = 0
    resized_at: int = 0
    running_pods: dict = field(default_factory=dict)
    """Known only for work that resizes itself."""

    @property
    def charged_since(self):
        return max(self.admitted_at, self.resized_at)


def _counts(admission):
    return {each["name"]: each["count"] for each in admission["podSets"]}


class Auditor:
    def __init__(self, scheduler, with_backfill=True):
        """The auditor of backfill knows only quota."""
        self._scheduler = scheduler
        self._tree = QuotaTree()
        self._backfill = BackfillAuditor(scheduler.counts) if with_backfill else None
        self.nodes = NodeAuditor()
        self._options = {}
        self._spent = []
        self._by_key = {}
        self._array_sizes, self._closed_arrays = {}, set()
        self._started, self._succeeded = set(), set()
        self._running = {}
        self.lives = {}
        self.rejected = set()
        self.history = []
        self.listeners = []

    def require(self, condition, message):
        if not condition:
            self._scheduler.fail(ViolationError(message))

    # What really runs.

    def started(self, uid, attempt):
        self._scheduler.note(f"{uid} starts attempt {attempt}")
        self._scheduler.counts["starts"] += 1
        life = self.lives[uid]
        self.require((uid, attempt) not in self._started, f"attempt {attempt} of {uid} started twice")
        self.require(life.attempt == attempt and life.admitted_at, f"attempt {attempt} of {uid} started without quota")
        self._started.add((uid, attempt))
        self._running[uid] = attempt

    def resumed(self, uid, attempt):
        self._scheduler.note(f"{uid} resumes attempt {attempt}")
        self._scheduler.counts["resumed commands"] += 1
        life = self.lives[uid]
        self.require(life.attempt == attempt and life.admitted_at, f"attempt {attempt} of {uid} resumed without quota")
        self._running[uid] = attempt

    def stopped(self, uid, succeeded=False):
        self._scheduler.note(f"{uid} stops")
        self._running.pop(uid, None)
        if succeeded:
            self._succeeded.add(uid)

    # What the log says.

    def see(self, entries):
        for entry_id, values in entries:
            fields = dict(zip(values[::2], values[1::2], strict=True))
            at, number = map(int, entry_id.split(b"-"))
            kind, key, data = (
                fields[b"type"].decode(),
                fields.get(b"workload", b"").decode(),
                json.loads(fields[b"data"]),
            )
            self.history.append((at, kind, key))
            self._scheduler.note(f"event {number} {kind} {key} {fields[b'data'].decode()}")
            self._scheduler.counts[kind] += 1
            self.require(number == len(self.history), f"two histories: event {len(self.history)} has number {number}")
            if self._scheduler.failure:
                return
            self._follow(at, kind, key, data)

    def _follow(self, at, kind, key, data):
        life = self._by_key.get(key)
        breach = self.nodes.see(kind, key, data) or (self._backfill and self._backfill.see(at, kind, key, data))
        self.require(not breach, breach)
        if kind == "Applied" and data["object"]["kind"] in ("ClusterQueue", "Cohort"):
            scope = data["object"]["kind"], data["object"]["metadata"]["name"]
            self._tree.scopes[scope] = data["object"]["spec"]
            self._options[scope] = data["object"]["metadata"].get("annotations", {})
        elif kind == "Rejected":
            self.rejected.add(data["submission"])
        elif kind == "Submitted":
            self._submit(key, data)
        elif kind == "ArraySubmitted":
            self.require(data["uid"] not in self._array_sizes, f"array {data['uid']} was submitted twice")
            self._array_sizes[data["uid"]] = data["size"]
        elif kind == "ArrayClosed":
            self._closed_arrays.add(data["uid"])
        elif kind in ("Reserved", "Admitted", "Adopted"):
            self._admit(at, kind, life, data)
        elif kind in ("Claimed", "Unclaimed"):
            if kind == "Claimed":
                self._check_budget(at, life, self._tree.holding_of(data)[0])
            life.has_claim = kind == "Claimed"
        elif kind in ("ResizeAsked", "Grown", "Shrunk"):
            self._resize(at, kind, life, data)
        elif kind == "Evicted":
            self._evict(at, life, data)
        elif kind in _GIVING_BACK:
            self._give_back(at, kind, life, data)
        for listener in self.listeners:
            listener(kind, self._by_key.get(key))

    def _submit(self, key, spec):
        uid, before = spec["uid"], self._by_key.get(key)
        # A late copy may bring back the record of a deleted Job, until its adapter removes it again.
        self.require(uid not in self.lives or self.lives[uid].outcome == "Removed", f"{uid} was submitted twice")
        self.require(before is None or before.outcome, f"{uid} took the name of a workload that has not finished")
        self.lives[uid] = self._by_key[key] = Life(key, spec, after=spec.get("after", []))

    def _admit(self, at, kind, life, admission):
        queue, usage = holding = self._tree.holding_of(admission)
        if life.holding is None:
            others = [each.holding for each in self.lives.values() if each.holding]
            self.require(self._tree.fits(queue, usage, others), f"{life.key} was given quota over a limit")
            self._check_array_limit(life)
            self.require(admission["attempt"] == life.attempt + 1, f"{life.key} skipped or repeated an attempt")
            self.require(not life.outcome, f"{life.key} was given quota after it had finished")
            self.require(self._tree.scopes[queue]["stopPolicy"] == "None", f"{life.key} got into a stopped queue")
            if (
                not life.has_claim
            ):  # Its victims have stopped for it, so it starts even if the budget ran out meanwhile.
                self._check_budget(at, life, queue)
        else:
            is_reserved = kind == "Admitted" and not life.admitted_at and admission["attempt"] == life.attempt
            self.require(is_reserved and holding == life.holding, f"{life.key} was given quota twice")
        for parent in life.after:
            outcome = self._outcome_of(life.spec["namespace"], parent)
            self.require(outcome == "Succeeded" or (outcome and parent.get("anyOutcome")), f"{life.key} did not wait")
        life.attempt, life.holding, life.eviction = admission["attempt"], holding, ""
        life.admitted_at, life.has_claim = 0 if kind == "Reserved" else at, False
        life.counts, life.running_pods = _counts(admission), {}

    def _resize(self, at, kind, life, data):
        is_running = life.admitted_at and not life.eviction and data["attempt"] == life.attempt
        self.require(is_running, f"{life.key} was resized while it did not run")
        life.revision += kind != "Shrunk"
        if kind == "ResizeAsked" or not is_running:
            return
        queue, before = life.holding
        _, after = self._tree.holding_of(data | {"clusterQueue": queue[1]})
        holdings = [each.holding for each in self.lives.values() if each.holding]
        self.require(self._tree.fits(queue, after - before, holdings), f"{life.key} grew over a limit")
        self.require(after.keys() == before.keys(), f"{life.key} changed its flavors as it ran")
        self._spent.append((life.holding, life.charged_since, at))
        life.holding, life.counts, life.resized_at = (queue, after), _counts(data), at
        life.has_claim &= kind == "Shrunk"
        is_covered = all(count <= life.counts[name] for name, count in life.running_pods.items())
        self.require(is_covered, f"{life.key} lost the quota of pods that ran")

    def _check_array_limit(self, life):
        if limit := (array := life.spec.get("array", {})).get("maxRunning"):
            holders = [each.spec.get("array", {}).get("uid") for each in self.lives.values() if each.holding]
            self.require(holders.count(array["uid"]) < limit, f"{life.key} was given quota over its array's limit")

    def _outcome_of(self, namespace, parent):
        if not (uid := parent.get("array")):
            return self._by_key[f"{namespace}/{parent['name']}"].outcome
        self._scheduler.counts["starts after an array"] += 1
        outcomes = [each.outcome for each in self.lives.values() if each.spec.get("array", {}).get("uid") == uid]
        outcomes += ["Cancelled" if uid in self._closed_arrays else ""] * (self._array_sizes[uid] - len(outcomes))
        return "" if "" in outcomes else "Succeeded" if set(outcomes) == {"Succeeded"} else "Failed"

    def _check_budget(self, at, life, queue):
        if budget := self._options[queue].get("tidegate/budget"):
            start = at - at % (1000 * int(self._options[queue]["tidegate/budget-period"].removesuffix("s")))
            running = [(each.holding, each.charged_since, at) for each in self.lives.values() if each.admitted_at]
            spent = sum(
                usage.total() * max(0, until - max(since, start))
                for (its_queue, usage), since, until in self._spent + running
                if its_queue == queue
            )
            allowed = round(float(budget.removeprefix("cpu=")) * HOUR_MS)
            self.require(spent < allowed, f"{life.key} was given quota from a spent budget")

    def _evict(self, at, life, eviction):
        self.require(life.holding and eviction["attempt"] == life.attempt, f"{life.key} was evicted without quota")
        life.eviction = eviction["reason"]
        self._scheduler.counts["evictions for a failed node"] += life.eviction == "NodeFailures"
        if life.eviction == "Preempted" and life.admitted_at:
            self._scheduler.counts["preemptions"] += 1
            minimum_ms = 1000 * int(self._options[life.holding[0]].get("tidegate/min-run-time", "0s")[:-1])
            self.require(at - life.admitted_at >= minimum_ms, f"{life.key} was preempted within its minimum run time")

    def _give_back(self, at, kind, life, data):
        uid, outcome = life.spec["uid"], data.get("outcome", "")
        if life.spec["executor"] == "external" and outcome == "Cancelled":  # Its client is taken at its word.
            self._running.pop(uid, None)
        self.require(uid not in self._running, f"the quota of {life.key} was given back while it ran ({kind})")
        self.require(not life.outcome or kind == "Removed", f"{life.key} was {kind} after it had finished")
        self.require(outcome != "Succeeded" or uid in self._succeeded, f"{life.key} has not really succeeded")
        life.failures += kind == "Retried"
        self.require(life.failures <= life.spec.get("retries", 0), f"{life.key} was retried too often")
        if life.admitted_at:
            self._spent.append((life.holding, life.charged_since, at))
        life.holding, life.admitted_at = None, 0
        life.outcome = "Removed" if kind == "Removed" else outcome

    def unfinished(self):
        return [life.key for life in self.lives.values() if not life.outcome]
