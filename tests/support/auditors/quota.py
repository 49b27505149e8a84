"""Checks a log against the rules of quota, naively. It works on plain JSON and imports nothing of the engine."""

import math
from collections import Counter


class Auditor:
    """Knows integer quantities, one pod set a workload and one resource group a queue."""

    def __init__(self):
        self.scopes = {}
        self.workloads = {}
        self.holding = {}
        self.claims = {}
        self.evicting = set()

    # The quota tree, recomputed from nothing for every question.

    def parent(self, scope):
        spec = self.scopes.get(scope, {})
        name = spec.get("cohortName") or spec.get("parentName")
        return ("Cohort", name) if name else None

    def root(self, scope):
        return self.root(self.parent(scope)) if self.parent(scope) else scope

    def children(self, scope):
        return [other for other in self.scopes if self.parent(other) == scope]

    def quota(self, scope, pair, field, default):
        for group in self.scopes.get(scope, {}).get("resourceGroups", []):
            for flavor in group["flavors"]:
                for entry in flavor["resources"]:
                    if (flavor["name"], entry["name"]) == pair:
                        return entry.get(field, default)
        return default

    def total(self, scope, pair):
        lent = sum(self.total(child, pair) - self.guaranteed(child, pair) for child in self.children(scope))
        return self.quota(scope, pair, "nominalQuota", 0) + lent

    def guaranteed(self, scope, pair):
        return max(0, self.total(scope, pair) - self.quota(scope, pair, "lendingLimit", math.inf))

    def used(self, scope, pair, holdings):
        if scope[0] == "ClusterQueue":
            return sum(usage[pair] for queue, usage in holdings if queue == scope)
        spills = (self.used(child, pair, holdings) - self.guaranteed(child, pair) for child in self.children(scope))
        return sum(max(0, spill) for spill in spills)

    def available(self, scope, pair, holdings):
        total, guaranteed, used = (
            self.total(scope, pair),
            self.guaranteed(scope, pair),
            self.used(scope, pair, holdings),
        )
        if not self.parent(scope):
            return total - used
        limit = total - guaranteed - max(0, used - guaranteed) + self.quota(scope, pair, "borrowingLimit", math.inf)
        return max(0, guaranteed - used) + min(self.available(self.parent(scope), pair, holdings), limit)

    def fits(self, queue, usage, holdings):
        return all(amount <= max(0, self.available(queue, pair, holdings)) for pair, amount in usage.items())

    # Following the log.

    def see_batch(self, events):
        victims, first_preemption = [], True
        for kind, key, data in events:
            if kind == "Applied" and data["object"]["kind"] in ("ClusterQueue", "Cohort"):
                self.scopes[data["object"]["kind"], data["object"]["metadata"]["name"]] = data["object"]["spec"]
            elif kind == "Submitted":
                self.workloads[key] = data | {"order": len(self.workloads), "attempts": 0, "waiting": True}
            elif kind == "Updated":
                self.workloads[key] |= data
                if not data.get("keepsClaim"):
                    self.claims.pop(key, None)
            elif kind == "Admitted":
                self.admit(key, data)
            elif kind in ("ResizeAsked", "Grown", "Shrunk"):
                self.resize(kind, key, data)
            elif kind == "Evicted":
                assert key in self.holding
                self.claims.pop(key, None)
                self.evicting.add(key)
                victims += [key] * (data["reason"] == "Preempted")
            elif kind == "Claimed":
                # Heads of one cycle choose from one snapshot, so a later one cannot count on an earlier one's victims.
                if first_preemption:
                    self.check_victims(self.holding_of(data), victims)
                self.claims[key] = self.holding_of(data)
                victims, first_preemption = [], False
            elif kind in ("Released", "Retried", "Finished", "Unclaimed", "Deactivated", "Activated"):
                self.claims.pop(key, None)
                self.workloads[key]["outcome"] = data.get("outcome")
                self.leave(kind, key)

    def holding_of(self, admission):
        usage = Counter()
        for pods in admission["podSets"]:
            usage.update({(pods["flavors"][resource], resource): int(text) for resource, text in pods["usage"].items()})
        return ("ClusterQueue", admission["clusterQueue"]), usage

    def admit(self, key, admission):
        queue, usage = self.holding_of(admission)
        workload = self.workloads[key]
        assert self.fits(queue, usage, self.holding.values()), f"{key} was admitted over a limit"
        assert key not in self.holding
        assert workload["waiting"]
        assert workload.get("active", True)
        for parent in filter(None, [workload.get("annotations", {}).get("tidegate/after")]):
            assert self.workloads[f"default/{parent}"].get("outcome") == "Succeeded"
        assert self.scopes[queue]["stopPolicy"] == "None"
        assert admission["attempt"] == workload["attempts"] + 1
        workload["attempts"] += 1
        self.holding[key] = queue, usage
        self.claims.pop(key, None)

    def resize(self, kind, key, data):
        if kind != "Shrunk" and not data.get("keepsClaim"):
            self.claims.pop(key, None)
        if kind == "ResizeAsked":
            return
        queue, before = self.holding[key]
        _, after = self.holding_of(data | {"clusterQueue": queue[1]})
        assert key not in self.evicting
        assert {flavor for flavor, _ in after} == {flavor for flavor, _ in before}, f"{key} changed its flavor"
        assert self.fits(queue, after - before, self.holding.values()), f"{key} grew over a limit"
        self.holding[key] = queue, after
        (pods,) = self.workloads[key]["podSets"]
        if sizes := data.get("realRequests"):
            requests = Counter({name: int(text) for name, text in pods["requests"].items()})
            change = {"requests": requests | Counter({name: int(text) for name, text in sizes["main"].items()})}
        else:
            assert after.keys() == before.keys(), f"{key} changed its resources"
            change = {"count": data["podSets"][0]["count"]}
        self.workloads[key]["podSets"] = [pods | change]

    def leave(self, kind, key):
        if kind in ("Released", "Retried", "Finished"):
            self.holding.pop(key, None)
            self.evicting.discard(key)
        if kind == "Finished":
            self.workloads[key]["waiting"] = False
        if kind in ("Deactivated", "Activated"):
            self.workloads[key]["active"] = kind == "Activated"

    def check_victims(self, claim, victims):
        queue, usage = claim
        after = [held for key, held in self.holding.items() if key not in self.evicting] + [*self.claims.values()]
        assert self.fits(queue, usage, after), "the victims do not make room"

        def borrows(holdings):
            return any(self.used(queue, pair, holdings) + x > self.total(queue, pair) for pair, x in usage.items())

        for victim in victims:
            spared = [*after, self.holding[victim]]
            assert not self.fits(queue, usage, spared) or borrows(spared) > borrows(after), f"{victim} was not needed"

    # What must hold once nothing is stopping.

    def waiting_in(self, queue):
        keys = [
            key
            for key, workload in self.workloads.items()
            if workload["waiting"] and workload.get("active", True) and key not in self.holding
            if workload["queue"] == queue[1]
        ]
        return sorted(keys, key=lambda key: (-self.workloads[key]["priority"], self.workloads[key]["order"]))

    def check_nothing_is_left_waiting(self):
        assert not self.claims
        queues = [scope for scope, spec in self.scopes.items() if spec.get("stopPolicy") == "None"]
        for queue in queues:
            strict = self.scopes[queue]["queueingStrategy"] == "StrictFIFO"
            rivals = [other for other in queues if other != queue and self.root(other) == self.root(queue)]
            if any(self.keeps_quota_for_its_head(other) for other in rivals):
                continue
            for key in self.waiting_in(queue)[: 1 if strict else None]:
                (pods,) = self.workloads[key]["podSets"]
                count = pods.get("minCount", pods["count"])
                for flavor in self.scopes[queue]["resourceGroups"][0]["flavors"]:
                    usage = {(flavor["name"], name): count * int(text) for name, text in pods["requests"].items()}
                    assert not self.fits(queue, usage, self.holding.values()), f"{key} fits {flavor['name']}"

    def keeps_quota_for_its_head(self, queue):
        spec = self.scopes[queue]
        strict = spec["queueingStrategy"] == "StrictFIFO"
        return strict and spec["preemption"]["reclaimWithinCohort"] != "Any" and self.waiting_in(queue)
