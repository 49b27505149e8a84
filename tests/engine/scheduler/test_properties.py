"""Random trees and commands, through the real core and the real `commit.lua`, audited by naive code."""

import json
import os
from contextlib import closing
from itertools import count, product

import msgspec
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.support.auditors.backfill import BackfillAuditor
from tests.support.auditors.quota import Auditor
from tests.support.stories.story import START, flavor, local_queue, manifest
from tidegate.engine.core import decide, next_due_at, take_office
from tidegate.engine.fold.evolve import fold, restore
from tidegate.engine.model.config.configuration import parse_configuration
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.scheduler import cycle, heads
from tidegate.engine.state.state import Base, State
from tidegate.engine.store.commit.batch import Batch, BatchWriter, cell_name
from tidegate.engine.store.commit.writer import RefusedError, Writer
from tidegate.engine.store.store import ADMITTER, Store

FLAVORS, RESOURCES = ["spot", "fixed"], ["a.io/gpu", "a.io/disk"]
QUEUES = ["q0", "q1", "q2", "q3"]
COHORTS = ["root", "east", "west"]
STRATEGIES = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
POLICIES = [{"tidegate/min-run-time": "5s"}, {"tidegate/backfill-after": "2s"}]
POLICIES += [{"tidegate/budget": "a.io/gpu=2m", "tidegate/budget-period": "20s"}]


@st.composite
def resource_groups(draw, has_parent):
    def quota(resource):
        entry = {"name": resource, "nominalQuota": draw(st.integers(0, 6))}
        if has_parent and draw(st.integers(0, 3)) == 3:
            entry["borrowingLimit"] = draw(st.integers(0, 4))
        if has_parent and draw(st.integers(0, 3)) == 3:
            entry["lendingLimit"] = draw(st.integers(0, entry["nominalQuota"]))
        return entry

    names = draw(st.lists(st.sampled_from(FLAVORS), min_size=1, unique=True))
    flavors = [{"name": name, "resources": [quota(resource) for resource in RESOURCES]} for name in names]
    return [{"coveredResources": RESOURCES, "flavors": flavors}]


@st.composite
def cohorts(draw, name):
    parent = draw(st.sampled_from([*COHORTS[: COHORTS.index(name)], ""]))
    groups = draw(st.just([]) | resource_groups(bool(parent)))
    weight = {"weight": draw(st.sampled_from([1, 0, 2]))}
    return manifest("Cohort", name, spec={"parentName": parent, "resourceGroups": groups, "fairSharing": weight})


@st.composite
def cluster_queues(draw, name, with_policies):
    def one_of(*values):
        return draw(st.sampled_from(values))

    cohort, reclaim = one_of(*COHORTS, ""), one_of("Any", "LowerPriority", "Never")
    annotations = one_of(*POLICIES) if with_policies else {}
    spec = {
        "namespaceSelector": {},
        "cohortName": cohort,
        "resourceGroups": draw(resource_groups(bool(cohort))),
        "queueingStrategy": one_of(
            "BestEffortFIFO", "BestEffortFIFO", "BestEffortFIFO" if annotations else "StrictFIFO"
        ),
        "stopPolicy": one_of(*["None"] * 8, "Hold", "HoldAndDrain"),
        "fairSharing": {"weight": one_of(1, 0, 3)},
        "flavorFungibility": {
            "whenCanBorrow": one_of("MayStopSearch", "TryNextFlavor"),
            "whenCanPreempt": one_of("MayStopSearch", "TryNextFlavor"),
        },
        "preemption": {
            "withinClusterQueue": one_of("LowerPriority", "LowerOrNewerEqualPriority", "Never"),
            "reclaimWithinCohort": reclaim,
            "borrowWithinCohort": {"policy": "Never" if reclaim == "Never" else one_of("Never", "LowerPriority")},
        },
    }
    return manifest("ClusterQueue", name, annotations=annotations, spec=spec)


submissions = st.fixed_dictionaries(
    {
        "queue": st.sampled_from(QUEUES),
        "priority": st.integers(0, 3),
        "count": st.integers(1, 3),
        "requests": st.dictionaries(st.sampled_from(RESOURCES), st.integers(1, 3), min_size=1),
    },
    optional={"minCount": st.just(1)},
)


class Engine(RuleBasedStateMachine):
    def __init__(self, store, with_policies):
        super().__init__()
        store.connection.flushall()
        self.store, self.with_policies = store, with_policies
        self.lease = store.lease(ADMITTER, 600_000)
        self.auditor, self.now, self.numbers = Auditor(), START, count(1)
        self.backfill_auditor = BackfillAuditor()

    @initialize(data=st.data(), strategies=st.sampled_from([None, STRATEGIES, STRATEGIES[:1], STRATEGIES[1:]]))
    def set_up(self, data, strategies):
        fair_sharing = {"fairSharing": {"preemptionStrategies": strategies}} if strategies else {}
        self.configuration = parse_configuration(fair_sharing)
        self.lead(State())
        objects = [flavor(name) for name in FLAVORS] + [data.draw(cohorts(name)) for name in COHORTS]
        objects += [data.draw(cluster_queues(name, self.with_policies)) for name in QUEUES]
        self.send(*(("apply", each) for each in objects), *(("apply", local_queue(name, name)) for name in QUEUES))

    def lead(self, state):
        assert self.lease.hold()
        self.state, self.writer = state, Writer(self.store, self.lease)
        self.batches = BatchWriter(self.writer.stored_limits(), state.tail)
        self.commit(take_office(state, "leader", self.configuration, self.now))

    def commit(self, decision):
        self.writer.commit(self.batches.batch(decision))
        assert "Rejected" not in [event.type for event in decision.events]
        plain = [(event.type, event.workload, json.loads(msgspec.json.encode(event.fact))) for event in decision.events]
        self.auditor.see_batch(plain)
        for event, fields in zip(decision.events, plain, strict=True):
            assert self.backfill_auditor.see(event.at, *fields) is None

    def send(self, *commands):
        batch = [
            InboxEntry("control", f"{next(self.numbers)}-0", op, json.dumps(data).encode()) for op, data in commands
        ]
        decision = decide(self.state, batch, self.now)
        self.commit(decision)
        assert decision.at_rest

    def pick(self, data, *states):
        found = [workload for workload in self.state.workloads.values() if workload.state in states]
        return [data.draw(st.sampled_from(found), label="workload")] if found else []

    @rule(batch=st.lists(submissions, min_size=1, max_size=6), limit_s=st.integers(1, 8))
    def submit(self, batch, limit_s):
        extra = {"maxExecutionSeconds": limit_s} if self.with_policies else {"executor": "kubernetes"}
        for fields in batch:
            self.send(("submit", {"name": f"w{next(self.numbers)}", **fields, **extra}))

    @rule(batch=st.lists(submissions, min_size=2, max_size=6))
    def submit_together(self, batch):
        self.send(*(("submit", {"name": f"w{next(self.numbers)}", **fields}) for fields in batch))

    @rule(parents=st.data(), fields=submissions, retries=st.integers(0, 2))
    def submit_dependent(self, parents, fields, retries):
        for parent in self.pick(parents, "Pending", "Admitted", "Finished") if self.with_policies else []:
            annotations = {"tidegate/after": parent.name, "tidegate/retries": str(retries)}
            self.send(("submit", {"name": f"w{next(self.numbers)}", "annotations": annotations, **fields}))

    @rule(data=st.data(), outcome=st.sampled_from(["Succeeded", "Failed"]))
    def finish(self, data, outcome):
        for workload in self.pick(data, "Admitted", "Evicting"):
            self.send(*[("finish", {"name": workload.name, "attempt": workload.attempt, "outcome": outcome})] * 2)

    @rule(data=st.data())
    def cancel(self, data):
        self.send(*(("cancel", {"name": each.name}) for each in self.pick(data, "Pending", "Admitted", "Evicting")))

    @rule(
        data=st.data(), change=st.sampled_from([{"active": False}, {"active": True}, {"priority": 0}, {"priority": 4}])
    )
    def update(self, data, change):
        self.send(*(("update", {"name": each.name} | change) for each in self.pick(data, "Pending", "Admitted")))

    @rule(data=st.data(), count=st.integers(1, 5))
    def resize(self, data, count):
        elastic = [each for each in self.pick(data, "Admitted") if not each.pod_sets[0].min_count]
        self.send(*(("resize", {"name": each.name, "pods": {"main": count}}) for each in elastic))

    @rule(data=st.data(), sizes=st.dictionaries(st.sampled_from(RESOURCES), st.sampled_from("1234")))
    def enlarge(self, data, sizes):
        pods = [each for each in self.pick(data, "Admitted") if each.executor == "kubernetes"]
        self.send(*(("resize", {"name": each.name, "realRequests": {"main": sizes}}) for each in pods))

    @rule(data=st.data())
    def release_one(self, data):
        self.send(*(("release", {"name": w.name, "attempt": w.attempt}) for w in self.pick(data, "Evicting")))

    @rule(data=st.data(), name=st.sampled_from(QUEUES + COHORTS))
    def edit(self, data, name):
        self.send(("apply", data.draw(cluster_queues(name, self.with_policies) if name in QUEUES else cohorts(name))))

    @rule(length_ms=st.sampled_from([1500, 6000]))
    def let_time_pass(self, length_ms):
        self.now += length_ms
        self.send()
        assert (next_due_at(self.state) or self.now + 1) > self.now

    @rule(from_records=st.booleans())
    def change_leader(self, from_records):
        """The log, and also the records alone, must give the live state."""
        if from_records:
            base = msgspec.json.decode(msgspec.json.encode(self.state.base), type=Base)
            rebuilt = restore(base, self.store.views.scan_workloads())
        else:
            rebuilt = fold(self.store.log.scan())
        assert rebuilt.workloads == self.state.workloads
        assert rebuilt.base == self.state.base
        assert self.cells(rebuilt, "held") == self.cells(self.state, "held")
        assert self.cells(rebuilt, "planned") == self.cells(self.state, "planned")
        self.lead(rebuilt)
        self.send()

    @rule()
    def come_to_rest(self):
        # Each workload is preempted at most once, and drained at most once.
        for _ in range(2 * len(self.state.workloads) + 2):
            stopping = [workload for workload in self.state.workloads.values() if workload.state == "Evicting"]
            self.send(*(("release", {"name": each.name, "attempt": each.attempt}) for each in stopping))
            if not stopping:
                break
        assert not self.auditor.evicting
        if not self.with_policies:  # they hold back work that fits, on purpose
            self.auditor.check_nothing_is_left_waiting()

    @rule(queue=st.sampled_from(QUEUES), pair=st.tuples(st.sampled_from(FLAVORS), st.sampled_from(RESOURCES)))
    def lua_allows_exactly_what_python_does(self, queue, pair):
        cell = self.state.queues[queue].held.get(pair)
        if cell is None:
            return
        name, room = cell_name(f"ClusterQueue/{queue}", pair), max(0, cell.available())
        assert room == max(0, self.auditor.available(("ClusterQueue", queue), pair, self.auditor.holding.values()))
        if room:
            self.writer.commit(Batch(self.state.tail, quota=[("reserve", name, room), ("add", name, -room)]))
        with pytest.raises(RefusedError, match="quota"):
            self.writer.commit(Batch(self.state.tail, quota=[("reserve", name, room + 1)]))

    @invariant()
    def usage_is_the_sum_of_the_holders(self):
        audited = {
            cell_name("/".join(scope), pair): used
            for scope, pair in product(self.auditor.scopes, product(FLAVORS, RESOURCES))
            if (used := self.auditor.used(scope, pair, self.auditor.holding.values()))
        }
        stored = self.store.connection.hgetall(self.store.keys.usage)
        assert {name.decode(): int(used) for name, used in stored.items()} == audited
        assert self.cells(self.state, "held") == audited

    def cells(self, state, which):
        scopes = [*state.queues.values(), *state.cohorts.values()]
        return {cell_name(n.key, pair): c.used for n in scopes for pair, c in getattr(n, which).items() if c.used}

    def teardown(self):
        if self.auditor.scopes:
            self.come_to_rest()


@pytest.mark.parametrize("mode", ["kueue", "backfill-budgets-dependencies", "searches-put-off"])
def test_random_trees_and_commands_keep_every_promise(redis_url, mode, monkeypatch):
    with_policies = mode == "backfill-budgets-dependencies"
    for module in (heads, cycle) if mode == "searches-put-off" else ():
        monkeypatch.setattr(module, "SEARCH_STEPS", 0)
    quick = settings(
        max_examples=int(os.environ.get("PROPERTY_EXAMPLES", "40")),
        stateful_step_count=30,
        derandomize=True,
        database=None,
        phases=[Phase.generate],  # shrinking takes minutes; allow it when there is a failure to study
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    with closing(Store.open(redis_url)) as store:
        run_state_machine_as_test(lambda: Engine(store, with_policies), settings=quick)
