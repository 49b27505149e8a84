"""A tenant is told all that an administrator is, but for the names of others."""

import random

import msgspec
import pytest

from tests.support.stories.racks import BLOCK, GPU, HOST, RACK, gpu_flavor, racks
from tests.support.stories.story import MINUTE, Story, local_queue, queue
from tidegate.engine.answers.explain import explain, forecast
from tidegate.engine.answers.history import history
from tidegate.engine.answers.visibility import own_work
from tidegate.engine.answers.visibility.disguise import Disguise
from tidegate.engine.answers.visibility.own_work import explain_own, own_history
from tidegate.engine.answers.visibility.pending import pending_workloads
from tidegate.engine.fold.evolve import fold
from tidegate.engine.model.basics.labels import NAMESPACE_NAME
from tidegate.engine.protocol.records import Workload

TENANTS = "north", "south", "polar"
USAGE_FAIRNESS = {"admissionFairSharing": {"usageHalfLifeTime": "10m", "usageSamplingInterval": "1m"}}


def queues_of(pick, tenant, is_placed, by_usage):
    """Everything of a tenant's has its name in it."""
    strategy = pick.choice(("BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"))
    options = [{}, {"tidegate/min-run-time": "3m"}, {"tidegate/backfill-after": "1m"}]
    named = {"matchExpressions": [{"key": NAMESPACE_NAME, "operator": "In", "values": pick.sample(TENANTS, 2)}]}
    limits = pick.choice(({}, {"borrowingLimit": 2}, {"lendingLimit": 1}))
    cluster_queue, _ = queue(
        f"{tenant}-quota",
        flavors={"gpu" if is_placed else "default": {GPU: {"nominalQuota": pick.randint(2, 9), **limits}}},
        annotations=pick.choice(options[: 2 if strategy == "StrictFIFO" else 3]),
        cohortName="all",
        queueingStrategy=strategy,
        namespaceSelector=pick.choice(({}, {}, {}, named, {"matchLabels": {"team": "south"}})),
        preemption={"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": pick.choice(("Never", "Any"))},
    )
    mode = {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}} if by_usage else {}
    shared, _ = queue(
        "shared", flavors={"default": {GPU: 4}}, preemption={"withinClusterQueue": "LowerPriority"}, **mode
    )
    shared["spec"]["queueingStrategy"] = strategy
    targets = {"own": f"{tenant}-quota", "common": "shared", "lost": "quota"}
    limit_range = {"apiVersion": "v1", "kind": "LimitRange", "spec": {"limits": []}}
    limit_range["metadata"] = {"name": f"{tenant}-limits", "namespace": tenant}
    return [
        limit_range,
        cluster_queue,
        shared,
        *(local_queue(f"{tenant}-{name}", to, tenant) for name, to in targets.items()),
    ]


def story_of_tenants(seed, length=36):
    pick, is_placed, by_usage = random.Random(seed), seed % 2, seed % 3 == 0
    nodes = [*gpu_flavor((BLOCK, RACK, HOST)), *racks(2)] if is_placed else []
    queues = [each for tenant in TENANTS for each in queues_of(pick, tenant, is_placed, by_usage)]
    blocking = {"waitForPodsReady": {"timeout": "1h", "blockAdmission": True}}
    fair = {"fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]}}
    settings = pick.choice(({}, {}, {}, fair, blocking)) | (USAGE_FAIRNESS if by_usage else {})
    story = Story(*nodes, *queues, configuration=settings)
    for number in range(length):
        tenant = pick.choice(TENANTS)
        target = pick.choice(("own",) * 8 + ("common",) * 5 + ("lost", "typo"))
        fields = {
            "name": f"{tenant}-job-{number}",
            "namespace": tenant,
            "uid": f"{tenant}-uid-{number}",
            "queue": f"{tenant}-{target}",
            "user": f"{tenant}-person",
            "labels": {"project": tenant},
            "annotations": {"note": tenant},
            "priority": pick.choice((0, 0, 1, 5)),
            "requests": {GPU: str(pick.choice((1, 2, 2, 3, 4, 4, 40)))},
            "maxExecutionSeconds": pick.choice((None, 3600, 7200)),
        }
        earlier = [each.name for each in story.state.workloads.values() if each.namespace == tenant]
        if earlier and pick.random() < 0.1:
            fields["annotations"]["tidegate/after"] = pick.choice(earlier)
        if is_placed and target == "own":
            fields |= {"count": pick.choice((1, 2)), "topologyRequest": {"required": RACK}}
        elif number % 2:
            pod = {"containers": [{"resources": {"requests": fields.pop("requests")}}]}
            fields["podSets"] = [{"name": f"{tenant}-pods", "count": 1, "template": {"spec": pod}}]
        story.send(("submit", fields))
        for each in [each for each in story.state.workloads.values() if each.holds_quota]:
            named = {"name": each.name, "namespace": each.namespace}
            if each.state == "Evicting" and pick.random() < 0.4:
                story.send(("release", named | {"attempt": each.attempt}))
            elif each.state == "Admitted" and pick.random() < 0.03:
                story.send(("finish", named | {"outcome": "Succeeded"}))
        story.wait(MINUTE // 3)
    return story


def names_of_others(namespace, *told):
    text = msgspec.json.encode(told).decode()
    return [text[max(0, at - 80) : at + 40] for each in TENANTS if each != namespace and (at := text.find(each)) >= 0]


def figures(answer):
    rooms = [(each.free, each.nearest, len(each.occupants)) for each in answer.room]
    place = answer.place and (answer.place.position, answer.place.of)
    starts_at = answer.estimate and answer.estimate.starts_at
    topics = {finding.topic for finding in answer.findings}
    return answer.verdict, place, answer.flavors, rooms, len(answer.holders), starts_at, topics


@pytest.mark.parametrize("seed", range(12))
def test_answers_have_the_same_figures_and_no_names_of_others(seed):
    story, told_to_admins = story_of_tenants(seed), []
    state = fold(story.events)
    for key, workload in state.workloads.items():
        whole, own = explain(state, key, story.now), explain_own(state, key, story.now)
        events = [each for each in story.events if each.workload == key]
        first = fold(story.events[: story.events.index(events[0]) + 1]).workloads[key]
        life = own_history(state, first, events[1:])
        assert names_of_others(workload.namespace, own, life, own_history(state, workload, ())) == []
        assert figures(own) == figures(whole)
        (whole_life,) = history(key, events)
        assert [each.type for each in life.entries] == [each.type for each in whole_life.entries]
        told_to_admins += names_of_others(workload.namespace, whole)
    assert told_to_admins, "the story gives nothing to withhold"


@pytest.mark.parametrize("seed", range(4))
def test_the_state_that_answers_are_worked_out_on_has_no_names_of_others(seed, monkeypatch):
    story = story_of_tenants(seed)
    monkeypatch.setattr(own_work, "explain", lambda seen, *_: (seen.base, seen.workloads, list(seen.aliases)))
    for key, workload in story.state.workloads.items():
        assert names_of_others(workload.namespace, explain_own(story.state, key, story.now)) == []


def test_a_field_that_is_added_to_a_record_is_withheld():
    class Later(Workload):
        team: str = ""
        level: int = 0

    story, submit, _ = two_tenants()
    submit("south", "job")
    later = Later(**msgspec.structs.asdict(story.state.workloads["south/south-job"]), team="south", level=3)
    seen = Disguise(story.state, "north").workload(later)
    assert (seen.team, seen.level) == ("", 3)


def two_tenants(**spec):
    queues = queue("shared", cpu=2, **spec)[0], *(local_queue(f"{each}-queue", "shared", each) for each in TENANTS)
    story = Story(*queues)

    def submit(tenant, name, cpu=2, **fields):
        story.submit(f"{tenant}-{name}", f"{tenant}-queue", cpu, namespace=tenant, **fields)

    def told(name):
        answer = explain_own(story.state, f"north/north-{name}", story.now)
        return [answer.summary, *(f"{each.topic}: {each.text}" for each in answer.findings)]

    return story, submit, told


def test_others_are_numbered_and_ones_own_are_named():
    story, submit, told = two_tenants(preemption={"withinClusterQueue": "LowerPriority"})
    submit("north", "early", 1)
    submit("north", "late", 1)
    submit("south", "urgent", 1, priority=9)
    rule = "which outranks it in the same ClusterQueue (InClusterQueue)"
    assert f"Evicted: just now: preempted by other workload #1, {rule}" in told("late")
    message = story.state.workloads["north/north-late"].eviction.message
    assert message == "preempted by a workload of another namespace (InClusterQueue)"
    submit("north", "next")
    assert "Held by: north-early: 1 cpu (priority 0, for 0s)" in told("next")


def test_advice_about_another_tenants_workload_is_to_ask():
    _, submit, told = two_tenants(queueingStrategy="StrictFIFO")
    submit("south", "huge", 9)
    submit("north", "small", 1)
    assert "To start: ask an administrator to cancel other workload #1" in told("small")


def test_a_local_queue_of_another_namespace_is_not_suggested():
    story, _, told = two_tenants()
    story.submit("north-lost", "south-queue", namespace="north")
    assert not any("namespace south" in line for line in told("lost"))
    assert any("namespace south" in each.text for each in explain(story.state, "north/north-lost", story.now).findings)


def test_a_long_backlog_of_unlike_workloads_is_not_copied_and_the_place_is_exact(monkeypatch):
    for module in (forecast, own_work):
        monkeypatch.setattr(module, "MAX_WAITING", 10)
    story, submit, told = two_tenants()
    for number in range(60):
        submit("south", number, maxExecutionSeconds=100 + number)
    submit("north", "last")
    assert told("last")[2].startswith("Place: 60th of 60 in the line of ClusterQueue shared, which starts with other")
    assert told("last")[-1].startswith("Estimate: none: more than 10 workloads")
    monkeypatch.setattr(own_work, "explain", lambda seen, *_: len(seen.workloads))
    assert explain_own(story.state, "north/north-last", story.now) == 12


@pytest.mark.parametrize("seed", range(6))
def test_pending_workloads_are_those_that_the_status_counts(seed):
    state = story_of_tenants(seed).state
    for each in state.queues.values():
        assert len(list(pending_workloads(state, each))) == each.pending_count


@pytest.mark.parametrize("by_usage", [False, True])
def test_positions_are_the_order_of_admission(by_usage):
    mode = {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}} if by_usage else {}
    locals_ = (local_queue(each, "shared", each) for each in TENANTS)
    story = Story(queue("shared", cpu=1, **mode)[0], *locals_, configuration=USAGE_FAIRNESS)
    pick = random.Random(1)
    for number in range(30):
        tenant = pick.choice(TENANTS)
        story.submit(f"job-{number}", tenant, namespace=tenant, priority=pick.randint(0, 3))
    while pending := list(pending_workloads(story.state, story.state.queues["shared"])):
        assert [each.in_cluster_queue for each in pending] == list(range(len(pending)))
        north = [each.in_local_queue for each in pending if each.workload.namespace == "north"]
        assert north == list(range(len(north)))
        (running,) = (holder.workload for holder in story.state.holders.values())
        story.finish(running.name, namespace=running.namespace)
        assert list(story.state.holders) == [pending[0].workload.key]


def test_a_preemptor_is_first_while_its_victims_stop():
    story, submit, _ = two_tenants(preemption={"withinClusterQueue": "LowerPriority"})
    submit("north", "running")
    submit("polar", "huge", 9, priority=9)
    submit("south", "urgent", priority=5)
    pending = pending_workloads(story.state, story.state.queues["shared"])
    assert [each.workload.name for each in pending] == ["south-urgent", "polar-huge"]


def test_a_running_workload_that_waits_to_grow_is_in_line():
    story, submit, told = two_tenants()
    submit("south", "beside", 1)
    submit("north", "elastic", 1)
    submit("south", "waiting", 1)
    story.send(("resize", {"name": "north-elastic", "namespace": "north", "attempt": 1, "pods": {"main": 2}}))
    pending = pending_workloads(story.state, story.state.queues["shared"])
    assert [each.workload.name for each in pending] == ["south-waiting", "north-elastic"]
    assert any(line.startswith("Place: 2nd of 2") for line in told("elastic"))
    assert names_of_others("north", told("elastic")) == []
