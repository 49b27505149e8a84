"""What a seed's users do: the queues that they make, the work that they submit, and their second thoughts."""

import json
from functools import partial

from tests.support.stories.story import flavor, manifest, queue
from tests.system.simulation.actors.nodes import placed_fields, placed_objects, trouble_nodes
from tests.system.simulation.mixed import mixed_fields, mixed_flavors, mixed_queue
from tests.system.simulation.scheduler import NETWORK_FAULTS, Process
from tidegate.engine.protocol.commands import CloseArray
from tidegate.engine.store.redis.connection import RedisError

_CLIENT_FAULTS = ("freeze", *NETWORK_FAULTS)
_REUSED_NAME = "again"


class Users:
    """They repeat a command until Redis acknowledges it, and run their `external` work themselves."""

    def __init__(self, world):
        self._world, self._scheduler, self._random = world, world.scheduler, world.random
        self._store = world.store()
        self._plans = {}
        self.queues = ["a", "b", "c"][: self._random.choice((1, 1, 2, 2, 3))]
        if world.is_crowded:
            del self.queues[2:]
        self.acknowledged = {}
        self.busy = 0
        world.auditor.listeners.append(self._on_event)

    def act(self, work, delay_ms=0, faults=_CLIENT_FAULTS):
        def run():
            work()
            self.busy -= 1

        self.busy += 1
        self._scheduler.spawn(Process("a client", faults), run, delay_ms)

    def send(self, op, data, inbox="submissions"):
        while True:
            try:
                entry = {"op": op, "data": json.dumps(data)}
                return self._store.connection.xadd(self._store.keys.inboxes[inbox], entry).decode()
            except RedisError:
                self._scheduler.sleep(self._random.randint(1, 500))

    def begin(self, storm_ms):
        random = self._random
        manifests = [flavor(), *(each for name in self.queues for each in self._queue(name))]
        if self._world.is_mixed:
            manifests[:1] = mixed_flavors()
        if self._world.has_nodes:
            manifests[:1] = placed_objects(random)
            trouble_nodes(self._world, self, storm_ms)
        if any("admissionChecksStrategy" in each["spec"] for each in manifests):
            status = {"conditions": [{"type": "Active", "status": "True"}]}
            manifests.insert(0, manifest("AdmissionCheck", "gate", spec={"controllerName": "test"}, status=status))
        self.act(lambda: [self.send("apply", each, "control") for each in manifests], faults=())
        count = random.randint(2, 4) if self._world.has_kubernetes else random.randint(4, 8)
        count += 4 * self._world.is_crowded
        for number, at in enumerate(sorted(random.randint(50, storm_ms // 2) for _ in range(count))):
            self.act(partial(self._submit, self._workload(number)), at)
        if random.random() < 0.3:
            self.act(partial(self._submit_array, *self._array(count)), random.randint(50, storm_ms // 2))
        for _ in range(random.randint(0, 2)):
            self.act(partial(self._interfere), random.randint(100, storm_ms * 2 // 3))

    def _queue(self, name):
        random, quota = self._random, {"nominalQuota": self._random.randint(2, 3)}
        spec = {
            "queueingStrategy": random.choice(("BestEffortFIFO", "BestEffortFIFO", "StrictFIFO")),
            "preemption": {"withinClusterQueue": random.choice(("LowerPriority", "LowerPriority", "Never"))},
        }
        if random.random() < 0.7:
            spec["cohortName"] = "all"
            spec["preemption"]["reclaimWithinCohort"] = random.choice(("Never", "LowerPriority", "Any"))
            quota |= {limit: random.randint(0, 2) for limit in self._some(0.3, "borrowingLimit", "lendingLimit")}
        if random.random() < 0.15:
            spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": "gate"}]}
        if self._world.is_mixed:
            return mixed_queue(random, name, spec)
        may_backfill = spec["queueingStrategy"] == "BestEffortFIFO"
        policies = self._some(
            0.25,
            {"tidegate/backfill-after": random.choice(("0s", "1s"))} if may_backfill else {},
            {"tidegate/min-run-time": "1s"},
            {"tidegate/budget": "cpu=0.001", "tidegate/budget-period": "4s"},
        )
        annotations = {key: value for policy in policies for key, value in policy.items()}
        if self._world.is_crowded:
            quota = {"nominalQuota": 4 // len(self.queues)}
            spec |= {"queueingStrategy": "BestEffortFIFO", "cohortName": "all"}
            annotations = {"tidegate/backfill-after": random.choice(("0s", "0s", "1s"))}
        return queue(name, flavors={"default": {"cpu": quota}}, annotations=annotations, **spec)

    def _some(self, chance, *choices):
        return [choice for choice in choices if self._random.random() < chance]

    def _workload(self, number):
        random, uid = self._random, f"w{number}"
        run_ms, failures = random.choice((10, 300, 1000, 2500)), random.choice((0, 0, 0, 1, 2))
        parents = [name for name, _, _ in self._plans.values() if name != _REUSED_NAME]
        workload = {
            "name": _REUSED_NAME if random.random() < 0.15 else uid,
            "uid": uid,
            "queue": random.choice(self.queues),
            "requests": {"cpu": str(random.randint(1, 2))},
            "priority": random.randint(0, 2) + number // 2,
            "annotations": {"tidegate/retries": str(random.randint(0, 2))},
        }
        if parents and random.random() < 0.2:
            workload["annotations"][random.choice(("tidegate/after", "tidegate/after-any"))] = random.choice(parents)
        if random.random() < 0.3:
            workload["maxExecutionSeconds"] = random.choice((2, 4, 60))
        if self._world.is_crowded:
            run_ms = max(run_ms, 1000)
            workload |= self._for_backfill()
        if self._world.has_nodes:
            workload |= placed_fields(random)
        if self._world.is_mixed:
            del workload["requests"]
            workload |= mixed_fields(random)
        if self._world.has_rq and random.random() < 0.7:
            payload = {"command": [uid, str(run_ms), str(failures)], "graceSeconds": 1}
            workload |= {"executor": "rq", "payload": payload}
        elif random.random() < 0.1:
            workload["leaseSeconds"] = 1  # Its client vanishes.
        self._plans[uid] = workload["name"], run_ms, failures
        return workload

    def _array(self, first):
        """Its members, and a workload that waits for them all."""
        size = self._random.randint(1, 3)
        *members, follower = (self._workload(first + index) for index in range(size + 1))
        for index, member in enumerate(members):
            member["array"] = {
                "name": "array",
                "uid": "the-array",
                "size": size,
                "index": index,
                "maxRunning": size - 1,
            }
            member["name"] = f"array-{index}"
        follower["name"] = "follower"
        for each in (*members, follower):
            each["annotations"] = {"tidegate/retries": each["annotations"]["tidegate/retries"]}
            self._plans[each["uid"]] = each["name"], *self._plans[each["uid"]][1:]
        follower["annotations"][self._random.choice(("tidegate/after", "tidegate/after-any"))] = "array"
        return members, follower

    def _submit_array(self, members, follower):
        """The follower may come before the last members, which may never come."""
        sent = members[: self._random.randint(1, len(members))] if self._random.random() < 0.3 else members[:]
        sent.insert(self._random.randint(1, len(sent)), follower)
        for workload in sent:
            self._submit(workload)
        if len(sent) <= len(members):
            self.send(CloseArray.op, {"name": "array", "uid": "the-array"})

    def _for_backfill(self):
        random = self._random
        fields = {"requests": {"cpu": str(random.choice((1, 1, 1, 2, 3, 4)))}, "priority": random.choice((0, 0, 0, 1))}
        return fields | ({"maxExecutionSeconds": random.choice((3, 3, 10, 60))} if random.random() < 0.8 else {})

    def _submit(self, workload):
        self.acknowledged[workload["uid"]] = self.send("submit", workload)

    def _interfere(self):
        random, uid = self._random, self._random.choice(list(self._plans))
        subject = {"name": self._plans[uid][0], "uid": uid}
        op, change, undoing = random.choice(
            (
                ("cancel", subject, None),
                ("update", subject | {"priority": 9}, None),
                ("update", subject | {"active": False}, subject | {"active": True}),
            )
        )
        self._change(op, change, undoing)

    def _drain(self, name):
        stop = {"kind": "ClusterQueue", "name": name}
        self._change("stop", stop | {"policy": "HoldAndDrain"}, stop | {"policy": "None"})

    def _change(self, op, change, undoing):
        self.send(op, change, "control")
        if undoing:
            self._scheduler.sleep(self._random.randint(1, 1000))
            self.send(op, undoing, "control")
            # A late copy of the change may yet undo that.
            self._scheduler.wait(lambda: not self._scheduler.fault_rates, 60_000)
            self.send(op, undoing, "control")

    def _on_event(self, kind, life):
        if life is None:
            return
        subject = {field: life.spec[field] for field in ("name", "namespace", "uid")}
        drain_chance = 0.3 if life.spec["executor"] == "kubernetes" else 0.08
        if kind == "Admitted" and self._scheduler.fault_rates and self._random.random() < drain_chance:
            # The worst moment for an eviction is while the work is being started.
            self.act(partial(self._drain, life.holding[0][1]), self._random.choice((2, 8, 300)))
        if kind == "Reserved":
            state = "Retry" if life.attempt == 1 and self._random.random() < 0.3 else "Ready"
            answer = subject | {"attempt": life.attempt, "check": "gate", "state": state}
            self.act(partial(self.send, "check", answer, "control"), self._random.randint(1, 500))
        elif kind == "Admitted" and life.spec["executor"] == "external" and "leaseSeconds" not in life.spec:
            self.act(partial(self._run, life, subject | {"attempt": life.attempt}))
            if self._random.random() < 0.4:
                self.act(partial(self._grow_and_shrink, life, subject | {"attempt": life.attempt}))
        elif kind == "Deactivated" and "maxExecutionSeconds" in life.spec:
            self.act(partial(self.send, "cancel", subject), self._random.randint(1, 1000))

    def _grow_and_shrink(self, life, subject):
        """It ends at its first size or below, so that it still fits its queue if it has to run again."""

        def has_stopped():
            return life.eviction or life.attempt != subject["attempt"] or not life.holding

        def ask_for(count):
            revision = life.revision
            self.send("resize", subject | {"pods": {name: count}, "revision": revision})
            self._scheduler.wait(lambda: life.revision != revision or has_stopped(), 2000)

        name, first_count = next(iter(life.counts.items()))
        if has_stopped():
            return
        ask_for(first_count + 1)
        if self._scheduler.wait(lambda: life.counts[name] > first_count or has_stopped(), 500) and not has_stopped():
            life.running_pods = {name: first_count + 1}
            self._scheduler.sleep(self._random.randint(1, 200))
        if not has_stopped():
            life.running_pods = {name: 1}
            ask_for(1)
        # An eviction may have found it grown, and then it waits at that size.
        while life.counts[name] > first_count and not life.outcome and life.attempt == subject["attempt"]:
            if not life.holding:
                self.send("resize", subject | {"attempt": None, "pods": {name: 1}, "revision": life.revision})
            elif not life.eviction:
                ask_for(1)
            self._scheduler.wait(lambda: life.outcome, 300)

    def _run(self, life, subject):
        _, run_ms, failures = self._plans[subject["uid"]]
        if life.outcome:
            return
        self._world.auditor.started(subject["uid"], subject["attempt"])
        if self._scheduler.wait(lambda: life.eviction or life.outcome, run_ms):
            self._scheduler.sleep(self._random.randint(1, 500))
            self._world.auditor.stopped(subject["uid"])
            self.send("release", subject)
        else:
            succeeded = subject["attempt"] > failures
            self._world.auditor.stopped(subject["uid"], succeeded)
            self.send("finish", subject | {"outcome": "Succeeded" if succeeded else "Failed"})
