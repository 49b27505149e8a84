"""What `explain` says, and that following its advice works."""

import re

import msgspec
import pytest

from tests.support.stories.random_story import ACTIVE, random_steps
from tests.support.stories.story import HOUR, MINUTE, START, Story, flavor, local_queue, manifest, queue
from tidegate.engine.answers.dry_run import dry_run
from tidegate.engine.answers.explain import explain, forecast
from tidegate.engine.answers.history import history
from tidegate.engine.fold.evolve import fold
from tidegate.engine.protocol.commands import Update

LOWER = {"withinClusterQueue": "LowerPriority"}
RECLAIM = {"reclaimWithinCohort": "Any"}


class Told:
    def __init__(self, story, name):
        self.answer = explain(story.state, f"default/{name}", story.now)
        self.verdict, self.summary = self.answer.verdict, self.answer.summary

    def __getitem__(self, topic):
        return [finding.text for finding in self.answer.findings if finding.topic == topic]


def test_a_shortage_is_told_in_full():
    story = Story(
        flavor("spot", nodeTaints=[{"key": "spot", "value": "true", "effect": "NoSchedule"}]),
        manifest("WorkloadPriorityClass", "urgent", value=1000),
        *queue("a", flavors={"default": {"cpu": 8}, "spot": {"cpu": 8}}, preemption=LOWER),
    )
    story.submit("etl", cpu=4, priority=100, maxExecutionSeconds=3600)
    story.submit("notebook", cpu=1.5)
    story.submit("first", cpu=7, priority=100, maxExecutionSeconds=600)
    story.submit("train", cpu=6, priority=100)
    story.wait(5 * MINUTE)
    told = Told(story, "train")
    assert told.summary == "train fits ClusterQueue a, but not yet: too little cpu is free."
    assert [f"{finding.topic}: {finding.text}" for finding in told.answer.findings] == [
        "Asks for: 6 cpu, at priority 100",
        "Place: 2nd of 2 in the line of ClusterQueue a, which starts with first; waiting for 5m",
        "Flavors: default is short of 3.5 cpu (needs 6, 2.5 of 8 free)",
        "Flavors: spot is ruled out: taint spot=true:NoSchedule is not tolerated",
        "Held by: etl: 4 cpu (priority 100, for 5m)",
        "Held by: notebook: 1.5 cpu (priority 0, for 5m)",
        "Borrowing: none: ClusterQueue a is in no cohort",
        "Preemption: cannot take etl (priority 100): withinClusterQueue takes only priorities below 100",
        "Preemption: evicting all that it may (notebook) would leave it short of 2 cpu, so it evicts nobody",
        "To start: wait for running work to end: etl would be enough",
        "To start: or raise its priority to 101 or more (class urgent has 1000), which preempts etl",
        "To start: or change its tolerations or node selector to suit spot, which has room",
        "To start: or ask for at most 2500m cpu in all",
        "To start: or raise the nominalQuota of ClusterQueue a: cpu in default from 8 to 11500m",
        "To change: tidegate cancel train -n default, and submit it again",
        "Estimate: in about 1h5m (2024-01-01T01:10:00Z), going by the maximum execution time of 2 workloads, "
        "and if nothing new gets ahead of it; work with no known run time (1) is taken to keep running",
    ]
    assert msgspec.to_builtins(told.answer.flavors[0].shortages) == [
        {"resource": "cpu", "needs": "6", "free": "2500m", "shortBy": "3500m", "ceiling": "8"}
    ]


def test_never_is_told_from_not_yet_by_what_the_cohort_could_lend():
    story = Story(*queue("a", 4, cohortName="lab"), *queue("b", 4, cohortName="lab"), *queue("big", 64))
    story.submit("other", "b", 4)
    story.submit("just", cpu=8)
    story.submit("over", cpu=9)
    assert Told(story, "just").verdict == "NotYet"
    over = Told(story, "over")
    assert (over.verdict, over.answer.estimate) == ("NeverFits", None)
    assert over["Flavors"] == ["default is too small by 1 cpu (needs 9, at most 8)"]
    assert over["To start"] == [
        "ask for at most 8 cpu in all",
        "or raise the nominalQuota of ClusterQueue a: cpu in default from 4 to 5",
        "or submit it to LocalQueue big, where it can fit",
    ]


def test_advice_covers_all_that_keeps_it_from_fitting():
    story = Story(*queue("a", 4))
    story.submit("x", requests={"cpu": 8, "nvidia.com/gpu": 1})
    assert Told(story, "x")["To start"] == [
        "stop asking for nvidia.com/gpu, and ask for at most 4 cpu in all",
        "or add 1 nvidia.com/gpu to the resourceGroups of ClusterQueue a, "
        "and raise the nominalQuota of ClusterQueue a: cpu in default from 4 to 8",
    ]
    story.apply(*queue("a", flavors={"default": {"cpu": 8, "nvidia.com/gpu": 1}}))
    assert story["x"].state == "Admitted"


def test_advice_about_a_flavor_also_says_if_that_is_too_small():
    story = Story(flavor("arm", nodeLabels={"arch": "arm"}), *queue("a", flavors={"arm": {"cpu": 2}}))
    story.submit("x", cpu=3, nodeSelector={"arch": "x86"})
    advice = "change its tolerations or node selector to suit arm, and ask for at most 2 cpu in all"
    assert Told(story, "x")["To start"] == [advice]


@pytest.mark.parametrize(
    ("fields", "cause", "advice"),
    [
        ({"maxExecutionSeconds": 60}, "is deactivated", "tidegate resume workload first -n default --max-time 2m"),
        ({"cpu": 9}, "will never fit", "ask for at most 4 cpu in all"),
        ({"queue": "nowhere"}, "cannot start", "submit to a LocalQueue that the namespace has: a"),
    ],
)
def test_what_blocks_an_ancestor_blocks_its_descendants(fields, cause, advice):
    story = Story(*queue("a", 4))
    story.submit("first", **fields)
    story.submit("second", annotations={"tidegate/after": "first"})
    story.submit("third", annotations={"tidegate/after-any": "second"})
    story.wait(2 * MINUTE)
    if story["first"].holds_quota:
        story.release("first")
    told = Told(story, "third")
    assert (told.verdict, told.answer.blocked_by) == ("Blocked", "default/first")
    assert told.summary.startswith(f"third cannot start until first has ended, and first {cause}")
    assert told["To start"][0] == f"for first: {advice}"


def test_a_child_that_can_never_fit_is_told_so_before_its_parent_ends():
    story = Story(*queue("a", 4))
    story.submit("first")
    story.submit("second", cpu=9, annotations={"tidegate/after": "first"})
    assert Told(story, "second").verdict == "NeverFits"


def test_a_selector_that_no_flavor_meets_never_fits():
    story = Story(flavor("arm", nodeLabels={"arch": "arm"}), *queue("a", flavors={"arm": {"cpu": 8}}))
    story.submit("x", nodeSelector={"arch": "x86"})
    told = Told(story, "x")
    assert told.verdict == "NeverFits"
    assert "node selector arch=x86 does not match" in told["Flavors"][0]


@pytest.mark.parametrize(
    ("resource", "advice"), [("gpu", "ask for nvidia.com/gpu instead of gpu"), ("tpu", "stop asking for tpu")]
)
def test_a_resource_that_the_queue_lacks(resource, advice):
    story = Story(*queue("a", flavors={"default": {"cpu": 1, "nvidia.com/gpu": 1}}))
    story.submit("x", requests={resource: 1})
    told = Told(story, "x")
    assert (told.verdict, told["To start"][0]) == ("NeverFits", advice)


@pytest.mark.parametrize(
    ("objects", "fields", "advice"),
    [
        ([], {"queue": "vison"}, "did you mean vision?"),
        ([local_queue("ml", "vision", "other")], {"queue": "ml"}, "submit in namespace other"),
        ([local_queue("a", "vison")], {}, "did you mean vision? Correct the name in LocalQueue a"),
        (queue("a", flavors={"defualt": {"cpu": 1}}), {}, "did you mean default?"),
        (
            [manifest("WorkloadPriorityClass", "urgent", value=1)],
            {"queue": "vision", "priorityClass": "urgnet"},
            "did you mean urgent?",
        ),
        (queue("a", stopPolicy="Hold"), {}, "tidegate resume clusterqueue a"),
        (queue("a", namespaceSelector={"matchLabels": {"team": "x"}}), {}, "label namespace default so that team=x"),
        (queue("a", namespaceSelector=None), {}, "namespaceSelector: {}"),
        (queue("a"), {"active": False}, "tidegate resume workload x -n default"),
        (queue("a"), {"gates": ["example.com/data"]}, "must remove it"),
    ],
)
def test_what_somebody_must_change_is_named(objects, fields, advice):
    story = Story(*queue("vision"), *objects)
    story.submit("x", **fields)
    told = Told(story, "x")
    assert told.verdict == "Blocked"
    assert advice in " ".join(told["To start"])


@pytest.mark.parametrize(
    ("ours", "theirs", "reason"),
    [
        ({"borrowingLimit": 1}, {}, "ClusterQueue a has a borrowingLimit of 1 cpu in default, and borrows 1 already"),
        (
            {},
            {"lendingLimit": 1},
            "Cohort lab has no cpu to spare in default; a borrows 1; a lendingLimit keeps back an idle 3 in b",
        ),
    ],
)
def test_why_it_cannot_borrow(ours, theirs, reason):
    def member(name, limits):
        return queue(name, {"nominalQuota": 4, **limits}, cohortName="lab")

    story = Story(*member("a", ours), *member("b", theirs))
    story.submit("held", cpu=5)
    story.submit("x")
    assert Told(story, "x")["Borrowing"] == [reason]


@pytest.mark.parametrize(
    ("preemption", "cpu", "configuration", "reason"),
    [
        ({}, 4, {}, "none: ClusterQueue a does not preempt"),
        (LOWER, 4, {}, "cannot take from the queues that borrow: reclaimWithinCohort is Never"),
        ({"reclaimWithinCohort": "LowerPriority"}, 4, {}, "reclaimWithinCohort takes only priorities below 0"),
        (RECLAIM, 6, {}, "it would go over the nominal quota of a, and borrowWithinCohort is Never"),
        (
            RECLAIM,
            7,
            {"fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]}},
            "its queue's share would be 375, against 250 for b now",
        ),
    ],
)
def test_why_it_cannot_preempt(preemption, cpu, configuration, reason):
    ours, theirs = queue("a", cohortName="lab", preemption=preemption), queue("b", cohortName="lab")
    story = Story(*ours, *theirs, configuration=configuration)
    story.submit("borrower", "b", 6)
    story.submit("x", cpu=cpu)
    told = Told(story, "x")
    assert told["Held by"] == ["borrower in ClusterQueue b: 6 cpu (priority 0, for 0s)"]
    assert reason in told["Preemption"][0]


def test_both_sides_of_a_preemption():
    story = Story(*queue("a", cohortName="lab", preemption=RECLAIM), *queue("b", cohortName="lab"))
    story.submit("borrower", "b", 8)
    story.submit("owner")
    assert (Told(story, "owner").verdict, Told(story, "owner")["Stopping"]) == ("Starting", ["borrower"])
    assert Told(story, "borrower").verdict == "Stopping"
    story.release("borrower")
    story.wait(MINUTE)
    assert Told(story, "borrower")["Evicted"] == [
        "1m ago: preempted by owner, whose ClusterQueue a took back quota that it had lent (InCohortReclamation)"
    ]
    assert Told(story, "owner").verdict == "Running"


def test_strict_order_names_the_head_and_says_if_that_is_for_ever():
    story = Story(*queue("a", queueingStrategy="StrictFIFO"))
    story.submit("held", cpu=2)
    story.submit("head", cpu=4)
    story.submit("x")
    assert Told(story, "x").summary == "x fits now, but StrictFIFO lets nothing pass head, which is first in line."
    story.submit("giant", cpu=5, priority=1)
    assert (Told(story, "x").verdict, Told(story, "x").answer.place.position) == ("Blocked", 3)
    assert Told(story, "x")["To start"][0].startswith("cancel giant")


def test_a_spent_budget_and_its_renewal():
    story = Story(*queue("a", annotations={"tidegate/budget": "cpu=2", "tidegate/budget-period": "day"}))
    story.submit("spender", cpu=2)
    story.wait(90 * MINUTE)
    story.finish("spender")
    story.submit("x")
    told = Told(story, "x")
    assert told.summary == "x is held: ClusterQueue a has spent its cpu budget."
    assert told["Budget"] == ["3 of 2 cpu-hours are spent; it renews in 22h30m (2024-01-02T00:00:00Z)"]
    assert told.answer.estimate.starts_at == START + 24 * HOUR
    assert told.answer.estimate.basis == "going by the renewal of its budget, and if nothing new gets ahead of it"


def test_quota_that_backfill_holds_and_how_to_slip_in():
    story = Story(*queue("a", annotations={"tidegate/backfill-after": "10m"}))
    story.submit("held", cpu=2, maxExecutionSeconds=3600)
    story.submit("large", cpu=4)
    story.wait(20 * MINUTE)
    story.submit("x")
    told = Told(story, "x")
    assert told.summary == "x fits now, but backfill holds that quota for large, which it could delay."
    assert told["To start"] == ["wait for large to start, or give a maximum execution time under 40m"]
    assert told["Estimate"] == ["none: there is no maximum execution time, and no history to go by, for large"]
    assert Told(story, "large")["Backfill"] == ["quota is held for it, to start within 40m (2024-01-01T01:00:00Z)"]
    story.send(("update", {"name": "x", "maxExecutionSeconds": 39 * 60}))
    assert story["x"].state == "Admitted"
    story.finish("x")
    story.submit("y")
    story.wait(40 * MINUTE)
    told = Told(story, "y")
    assert told["Backfill"] == ["large has waited 1h, and starts as soon as the work that is being stopped has gone"]
    assert told["To start"] == ["wait for large to start"]


def test_a_victim_that_its_minimum_run_time_protects():
    story = Story(*queue("a", 1, annotations={"tidegate/min-run-time": "30m"}, preemption=LOWER))
    story.submit("young")
    story.wait(10 * MINUTE)
    story.submit("x", priority=1)
    told = Told(story, "x")
    assert told["Preemption"] == ["the minimum run time of ClusterQueue a (30m) protects young for another 20m"]
    assert told.answer.estimate.starts_at == START + 30 * MINUTE
    assert told.answer.estimate.basis.startswith("going by the end of a minimum run time")
    assert "another 20m" in Told(story, "young")["Protected"][0]


def test_an_estimate_needs_a_run_time_and_history_gives_one():
    story = Story(*queue("a", 1))
    for name in ("one", "two", "three"):
        story.submit(name)
    assert Told(story, "three").answer.estimate is None
    story.wait(10 * MINUTE)
    story.finish("one")
    story.wait(4 * MINUTE)
    estimate = Told(story, "three").answer.estimate
    assert estimate.starts_at == START + 20 * MINUTE
    assert "earlier runs" in estimate.basis
    story.wait(7 * MINUTE)
    assert Told(story, "three").answer.estimate is None, "the run has outlasted all that history knows"


def test_a_long_line_is_explained_without_being_played_through(monkeypatch):
    monkeypatch.setattr(forecast, "MAX_WAITING", 5)
    story = Story(*queue("a", 1, queueingStrategy="StrictFIFO"))
    for number in range(10):
        story.submit(f"w{number}", maxExecutionSeconds=60)
    assert Told(story, "w3").answer.estimate.starts_at == START + 3 * MINUTE
    last = Told(story, "w9").answer
    assert (last.place.position, last.place.of, last.estimate) == (9, 9, None)


def test_a_child_of_many_is_told_of_a_few_and_of_no_stranger():
    story = Story(*queue("a", 1), *queue("b"))
    story.submit("stranger", "b")
    for number in range(7):
        story.submit(f"p{number}")
    story.submit("child", "b", annotations={"tidegate/after": ",".join(f"p{number}" for number in range(7))})
    assert story.reason("child") == "waiting for p0, p1, p2, p3, p4 and 2 more to finish"
    assert Told(story, "child")["Estimate"][0].endswith("no history to go by, for p0")


@pytest.mark.parametrize(("message", "because"), [("exit code 3", "exit code 3"), ("no disk", "exit code 3: no disk")])
def test_an_exit_code_is_said_once(message, because):
    story = Story(*queue("a"))
    story.submit("x")
    story.finish("x", "Failed", exitCode=3, message=message)
    assert Told(story, "x")["Because"] == [because]
    assert history("default/x", story.events)[0].entries[-1].text == f"Failed with {because}"


def test_parents_checks_and_endings():
    gate = manifest("AdmissionCheck", "gate", spec={"controllerName": "example.com/gate"}, status=ACTIVE)
    story = Story(gate, *queue("a"), *queue("b", admissionChecksStrategy={"admissionChecks": [{"name": "gate"}]}))
    story.submit("parent", maxExecutionSeconds=600)
    story.submit("child", "b", annotations={"tidegate/after": "parent"})
    assert Told(story, "child")["After"] == ["parent, which must succeed, is running"]
    assert Told(story, "child").answer.estimate.starts_at == START + 10 * MINUTE
    story.finish("parent")
    story.wait(MINUTE)
    assert Told(story, "child")["Check"] == ["gate has been Pending for 1m"]
    assert Told(story, "parent").summary == "parent finished 1m ago: Succeeded."


@pytest.mark.parametrize("seed", range(12))
def test_every_workload_of_any_story_is_explained_truly(seed):
    *_, story = random_steps(seed, 50)
    state = fold(story.events)
    before = msgspec.json.encode((state.base, state.workloads))
    for key, workload in state.workloads.items():
        told = explain(state, key, story.now)
        assert told.summary.startswith(f"{workload.name} ")
        if workload.state == "Pending" and told.verdict == "NotYet":
            assert told.findings or workload.requeue_at
        for finding in told.findings:
            if advice := re.search(r"raise its priority to (\d+)", finding.text):
                raised = Update(name=workload.name, priority=int(advice[1]))
                assert dry_run(state, [("control", raised)], story.now).evicted, finding.text
        if told.verdict == "NeverFits" and (raised := _with_advised_quota(state, told)):
            later = Story()
            later.state, later.now = fold(story.events), story.now
            later.apply(raised)
            assert explain(later.state, key, story.now).verdict != "NeverFits"
    assert msgspec.json.encode((state.base, state.workloads)) == before


def _with_advised_quota(state, told):
    advice = re.findall(r"cpu in (\w+) from \w+ to (\w+)", " ".join(finding.text for finding in told.findings))
    changed = msgspec.json.decode(msgspec.json.encode(state.objects[f"ClusterQueue/{told.cluster_queue}"]))
    for each in changed["spec"]["resourceGroups"][0]["flavors"]:
        each["resources"][0]["nominalQuota"] = dict(advice).get(each["name"], each["resources"][0]["nominalQuota"])
    return changed if advice else None


def test_an_overrun_job_in_a_cluster_is_told_to_raise_its_label_first():
    story = Story(*queue("a"))
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "x", "uid": "u"}
    story.submit("job-x", owner=owner, executor="kubernetes", maxExecutionSeconds=60)
    story.wait(2 * MINUTE)
    story.release("job-x")
    (advice,) = Told(story, "job-x")["To start"]
    assert advice.startswith("kubectl label job x -n default kueue.x-k8s.io/max-exec-time-seconds=120 --overwrite && ")
