"""However a workload or a backlog is shaped, one decision does a bounded amount of work."""

import json

import pytest

from tests.support.stories.story import Story, flavor, local_queue, manifest, queue
from tests.support.work import counted_calls
from tidegate.engine.core import decide
from tidegate.engine.fold import decision
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.scheduler import cycle, heads, loop

GPU = "nvidia.com/gpu"


def group(resource, flavors, quota):
    listed = [{"name": name, "resources": [{"name": resource, "nominalQuota": quota}]} for name in flavors]
    return {"coveredResources": [resource], "flavors": listed}


def pod_set(name, requests, allowed=None, **fields):
    spec = {"containers": [{"resources": {"requests": requests}}]}
    if allowed:
        terms = [{"matchExpressions": [{"key": "kind", "operator": "In", "values": allowed}]}]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        spec["affinity"] = {"nodeAffinity": required}
    return {"name": name, "template": {"spec": spec}, **fields}


def decide_once(story, *commands):
    entries = [InboxEntry("control", f"9-{n}", op, json.dumps(data).encode()) for n, (op, data) in enumerate(commands)]
    return decide(story.state, entries, story.now)


@pytest.mark.parametrize(
    ("flavors", "allowed", "gpus"),
    [(13, (5, 7, 8, 9, 11, 13), {}), (64, range(47, 64), {"count": 2**30, "minCount": 1})],
)
def test_pod_sets_with_different_numbers_of_flavors_are_not_tried_in_every_combination(flavors, allowed, gpus):
    names = [f"f{number}" for number in range(flavors)]
    spec = {"namespaceSelector": {}, "resourceGroups": [group("cpu", names, 100), group(GPU, ["default"], 1)]}
    labelled = [flavor(name, nodeLabels={"kind": name}) for name in names]
    story = Story(*labelled, manifest("ClusterQueue", "a", spec=spec), local_queue("a", "a"))
    story.send(("submit", {"name": "holder", "queue": "a", "requests": {GPU: 1}}))
    pod_sets = [pod_set(f"p{each}", {"cpu": 1}, names[:each]) for each in allowed] + [pod_set("g", {GPU: 1}, **gpus)]

    outcome = decide_once(story, ("submit", {"name": "many", "queue": "a", "podSets": pod_sets}))
    assert outcome.at_rest
    assert outcome.steps < 25_000
    assert f"quota for {GPU}" in story.reason("many")
    story.finish("holder")
    assert story["many"].state == "Admitted"


@pytest.mark.parametrize("form", ["short", "long"])
def test_a_node_selector_with_more_labels_than_a_node_may_have_is_refused_unless_the_work_runs(form):
    def asking(name, labels):
        selector = {"nodeSelector": {f"k{number}": "v" for number in range(labels)}}
        pods = selector if form == "short" else {"podSets": [{"name": "main", "template": {"spec": selector}}]}
        return {"name": name, "queue": "a", **pods}

    story, assigned = Story(*queue("a")), {"name": "main", "count": 1, "flavors": {}, "usage": {}}
    admission = {"attempt": 1, "clusterQueue": "a", "podSets": [assigned]}
    story.send(("submit", asking("most", 1000)), ("adopt", asking("running", 1001) | {"admission": admission}))
    assert story["most"].state == story["running"].state == "Admitted"
    story.send(("submit", asking("more", 1001)), may_fail=True)
    assert "nodeSelector: may have at most 1000 labels" in story.events[-1].fact.message


def test_a_long_backlog_is_worked_out_over_several_decisions_while_other_queues_go_on(monkeypatch):
    story = Story(*queue("a", cpu=0), *queue("b"))
    story.send(*(("submit", {"name": f"w{n}", "queue": "a", "requests": {"cpu": f"{n + 1}m"}}) for n in range(300)))
    monkeypatch.setattr(decision, "STEP_BUDGET", 1000)
    monkeypatch.setattr(loop, "STEP_BUDGET", 1000)

    other = "submit", {"name": "other", "queue": "b", "requests": {"cpu": 1}}
    outcomes = [decide_once(story, ("apply", queue("a", cpu="6m")[0]), other)]
    assert story["other"].state == "Admitted"
    while not outcomes[-1].at_rest:
        outcomes.append(decide_once(story))
    assert len(outcomes) > 10
    assert max(each.steps for each in outcomes) < 1100
    assert sorted(story.state.holders) == ["default/other", "default/w0", "default/w1", "default/w2"]


def test_a_release_seeks_no_victims_for_the_claims_that_still_wait():
    flavors = {"default": {"cpu": 100, "memory": "1Ti"}, "other": {"cpu": 100, "memory": "1Ti"}}
    story = Story(flavor("other"), *queue("a", flavors=flavors, preemption={"withinClusterQueue": "LowerPriority"}))
    story.send(*(("submit", {"name": f"v{n}", "queue": "a", "requests": {"cpu": 1}}) for n in range(200)))
    urgent = ({"name": f"u{n}", "requests": {"cpu": 1, "memory": n + 1}} for n in range(100))
    story.send(*(("submit", {"queue": "a", "priority": 1, **each}) for each in urgent))
    story.wait(2000)
    victim = next(each.workload for each in story.state.holders.values() if each.workload.state == "Evicting")

    outcome = decide_once(story, ("release", {"name": victim.name, "attempt": 1}))
    assert story["u0"].state == "Admitted"
    assert 100 < outcome.steps < 1100


def test_a_queue_counts_the_backlog_of_its_running_local_queues():
    story = Story(*queue("a", cpu=0), local_queue("b", "a"))
    for name, local in (("one", "a"), ("two", "b"), ("three", "b"), ("four", "c")):
        story.submit(name, local)
    counts = [story.state.queues["a"].pending_count]
    for command in (
        ("stop", {"kind": "LocalQueue", "name": "b", "policy": "Hold"}),
        ("cancel", {"name": "two"}),
        ("stop", {"kind": "LocalQueue", "name": "b", "policy": "None"}),
        ("apply", local_queue("c", "a")),
        ("delete", {"kind": "LocalQueue", "name": "a"}),
    ):
        story.send(command)
        counts.append(story.state.queues["a"].pending_count)
    assert counts == [3, 1, 1, 2, 3, 2]


def test_an_update_to_a_large_workload_wakes_its_queue_and_is_charged_for_what_changed():
    limits = {"tidegate": {"limits": {"bytesPerNamespace": 100_000}}}
    story = Story(*queue("a", cpu=1, preemption={"withinClusterQueue": "LowerPriority"}), configuration=limits)
    story.submit("large", priority=50, labels={f"label-{number}": "v" for number in range(2000)})
    story.submit("waiting", priority=5)
    for priority in range(40, 0, -1):
        story.send(("update", {"name": "large", "priority": priority}))
    assert story["large"].state == "Evicting"
    assert len(story["large"].labels) == 2000


def test_a_brief_decision_hands_over_the_first_of_a_backlog_and_the_next_admits_the_rest_in_order():
    story, names = Story(*queue("a", 0)), [f"w{number}" for number in range(300)]
    story.send(*(("submit", {"name": name, "queue": "a", "requests": {"cpu": "1"}}) for name in names))
    raised = InboxEntry("control", "999-0", "apply", json.dumps(queue("a", 300)[0]).encode())
    first = decide(story.state, [raised], story.now, is_brief=True)
    second = decide(story.state, [], story.now)
    assert (len(first.events), first.at_rest, second.at_rest) == (100, False, True)
    admitted = [event.workload for event in first.events + second.events if event.type == "Admitted"]
    assert admitted == [f"default/{name}" for name in names]


@pytest.mark.parametrize("urgent", [0, 17, 29])
def test_a_cycle_does_not_seek_victims_for_every_one_of_many_large_preemptors(urgent, monkeypatch):
    def first_decision(search_steps):
        for module in (heads, cycle):
            monkeypatch.setattr(module, "SEARCH_STEPS", search_steps)
        monkeypatch.setattr(decision, "STEP_BUDGET", 700)
        lenders = (queue(f"q{n}", 100, cohortName="c", preemption={"reclaimWithinCohort": "Any"}) for n in range(30))
        story = Story(*queue("a", 0, cohortName="c"), *(each for pair in lenders for each in pair))
        story.send(*(("submit", {"name": f"v{n}", "queue": "a", "requests": {"cpu": 2}}) for n in range(1500)))
        asking = [{"name": f"g{n}", "queue": f"q{n}", "priority": int(n == urgent)} for n in range(30)]
        first = decide_once(story, *(("submit", {**each, "requests": {"cpu": 100}}) for each in asking))
        story.send()
        while stopping := [each for each in story.state.workloads.values() if each.state == "Evicting"]:
            story.send(*(("release", {"name": each.name, "attempt": each.attempt}) for each in stopping))
        assert all(story[f"g{n}"].state == "Admitted" for n in range(30))
        return first

    bounded, whole = first_decision(200), first_decision(10**9)
    assert bounded.steps < whole.steps / 3
    for each in (bounded, whole):
        assert next(event.workload for event in each.events if event.type == "Claimed") == f"default/g{urgent}"


@pytest.mark.parametrize("is_fair", [False, True])
def test_a_finish_in_a_wide_cohort_costs_in_proportion_to_its_queues(is_fair):
    def calls(count):
        spec = {"cohortName": "c", "preemption": {"reclaimWithinCohort": "Any" if is_fair else "LowerPriority"}}
        story = Story(
            *(each for number in range(count) for each in queue(f"q{number}", 2, **spec)),
            configuration={"fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]}} if is_fair else {},
        )
        for name, sizes in (("running", (1, 3)), ("waiting", (3, 3) if is_fair else (1, 3))):
            asked = ({"queue": f"q{number}", "requests": {"cpu": sizes[number % 2]}} for number in range(count))
            story.send(*(("submit", {"name": f"{name}{number}", **each}) for number, each in enumerate(asked)))
        with counted_calls() as work:
            story.finish("running0")
        return work.calls

    assert calls(200) <= 5 * calls(50)


def test_workloads_of_many_containers_are_worked_out_over_several_decisions():
    story, pod_sets = Story(*queue("a", 0)), [pod_set("main", {"cpu": 1})]
    pod_sets[0]["template"]["spec"]["containers"] *= 1000
    asked = ({"name": f"w{number}", "queue": "a", "priority": number, "podSets": pod_sets} for number in range(20))
    decide_once(story, *(("submit", each) for each in asked))
    assert 0 < sum(line.demand is not None for line in story.state.lines.values()) < 10
