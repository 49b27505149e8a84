"""Kueue's series, from commands played through the core at known times."""

import math
import random

import msgspec
import pytest

from tests.support.scrapes import scrape_state
from tests.support.stories.story import HOUR, SECOND, Story, local_queue, manifest, queue
from tidegate.engine.fold.evolve import fold, restore
from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.state import Base
from tidegate.engine.state.totals.custom_labels import UNTRACKED
from tidegate.workers.admitter.metrics.backlog import PendingResources

RESOURCES = {"metrics": {"enableClusterQueueResources": True}}
PREEMPTS = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
WAITS = ["1", "2.5", "5", "10", "20", "40", "80", "160", "320", "640", "1280", "2560", "5120", "10240"]
OWNER = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "1"}

# What panels and alerts written for Kueue select on, besides replica_role.
CLUSTER_QUEUE_LABELS = {
    "pending_workloads": "status",
    "reserving_active_workloads": "",
    "admitted_active_workloads": "",
    "finished_workloads": "",
    "cluster_queue_status": "status",
    "cluster_queue_info": "parent_cohort root_cohort",
    "admission_cycle_preemption_skips": "",
    "quota_reserved_workloads_total": "priority_class",
    "quota_reserved_wait_time_seconds_count": "priority_class",
    "admitted_workloads_total": "priority_class",
    "admission_wait_time_seconds_count": "priority_class",
    "finished_workloads_total": "priority_class",
    "evicted_workloads_total": "reason underlying_cause priority_class",
    "evicted_workloads_once_total": "reason underlying_cause priority_class",
    "workload_eviction_latency_seconds_count": "reason",
    "cluster_queue_nominal_quota": "cohort flavor resource",
    "cluster_queue_borrowing_limit": "cohort flavor resource",
    "cluster_queue_lending_limit": "cohort flavor resource",
    "cluster_queue_resource_reservation": "cohort flavor resource",
    "cluster_queue_resource_usage": "cohort flavor resource",
    "cluster_queue_resource_pending": "resource",
}
LOCAL_QUEUE_LABELS = {
    "pending_workloads": "status",
    "reserving_active_workloads": "",
    "admitted_active_workloads": "",
    "finished_workloads": "",
    "status": "active",
    "resource_reservation": "flavor resource",
    "resource_usage": "flavor resource",
    "quota_reserved_workloads_total": "priority_class",
    "quota_reserved_wait_time_seconds_count": "priority_class",
    "admitted_workloads_total": "priority_class",
    "admission_wait_time_seconds_count": "priority_class",
    "finished_workloads_total": "priority_class",
    "evicted_workloads_total": "reason underlying_cause priority_class",
}
COHORT_LABELS = {
    "info": "parent_cohort root_cohort",
    "subtree_quota": "flavor resource",
    "subtree_resource_reservations": "flavor resource",
    "subtree_admitted_active_workloads": "",
    "subtree_admitted_workloads_total": "priority_class",
}


def labelled(each, **labels):
    return each | {"metadata": each["metadata"] | {"labels": labels}}


def custom(*entries, **settings):
    return {"featureGates": {"CustomMetricLabels": True}, "metrics": {"customLabels": list(entries), **settings}}


def preempted_once():
    story = Story(*queue("a", 2, cohortName="all", preemption=PREEMPTS), configuration=RESOURCES)
    story.apply(manifest("WorkloadPriorityClass", "high", value=10))
    story.submit("low", cpu=2)
    story.submit("high", cpu=2, priorityClass="high")
    story.wait(3 * SECOND)
    story.release("low")
    story.wait(7 * SECOND)
    story.finish("high")
    return story


def test_names_labels_and_buckets_are_kueues():
    scrape = scrape_state(preempted_once().state)
    expected = {
        **{f"kueue_{name}": f"cluster_queue {labels}" for name, labels in CLUSTER_QUEUE_LABELS.items()},
        **{f"kueue_local_queue_{name}": f"name namespace {labels}" for name, labels in LOCAL_QUEUE_LABELS.items()},
        **{f"kueue_cohort_{name}": f"cohort {labels}" for name, labels in COHORT_LABELS.items()},
        "kueue_preempted_workloads_total": "preempting_cluster_queue reason",
    }
    ours = [each for each in scrape.samples if each.name.startswith("kueue_")]
    assert {each.name: set(each.labels) for each in ours if not each.name.endswith(("_bucket", "_sum"))} == {
        name: {*labels.split(), "replica_role"} for name, labels in expected.items()
    }
    for name, bounds in {
        "admission_wait_time": [*WAITS, "20480", "40960"],
        "quota_reserved_wait_time": WAITS,
        "local_queue_admission_wait_time": WAITS,
    }.items():
        assert list(scrape.by(f"kueue_{name}_seconds_bucket", "le", priority_class="")) == [*bounds, "+Inf"]


def test_a_preemption_is_counted_and_timed():
    scrape = scrape_state(preempted_once().state)
    assert scrape.by("kueue_admitted_workloads_total", "priority_class") == {"": 2, "high": 1}
    # The victim's second wait counts from its release.
    assert scrape.by("kueue_admission_wait_time_seconds_sum", "priority_class") == {"": 7, "high": 3}
    buckets = scrape.by("kueue_admission_wait_time_seconds_bucket", "le", priority_class="")
    assert [buckets[bound] for bound in ("1", "5", "10", "+Inf")] == [1, 1, 2, 2]
    assert scrape.value("kueue_evicted_workloads_total", reason="Preempted", underlying_cause="") == 1
    assert scrape.value("kueue_preempted_workloads_total", preempting_cluster_queue="a", reason="InClusterQueue") == 1
    assert scrape.value("kueue_workload_eviction_latency_seconds_sum", reason="Preempted") == 3
    assert scrape.value("kueue_finished_workloads_total", cluster_queue="a", priority_class="high") == 1
    assert scrape.value("kueue_finished_workloads") == scrape.value("kueue_local_queue_finished_workloads") == 1


def test_a_second_eviction_of_one_kind_is_not_a_first():
    story = preempted_once()
    story.submit("higher", cpu=2, priorityClass="high")
    scrape = scrape_state(story.state)
    assert scrape.value("kueue_evicted_workloads_total") == 2
    assert scrape.value("kueue_evicted_workloads_once_total") == 1


def test_a_wait_beyond_the_last_bucket_is_still_counted():
    story = Story(*queue("a", 0))
    story.submit("slow")
    story.wait(3 * HOUR)
    story.apply(*queue("a", 1))
    scrape = scrape_state(story.state)
    assert list(scrape.by("kueue_admission_wait_time_seconds_bucket", "le").values())[-4:] == [0, 1, 1, 1]
    assert list(scrape.by("kueue_local_queue_admission_wait_time_seconds_bucket", "le").values())[-2:] == [0, 1]


def test_a_growth_is_pending_until_it_is_granted_and_is_no_second_admission():
    def figures():
        scrape = scrape_state(story.state)
        pending = sum(scrape.by("kueue_pending_workloads", "status").values())
        return (
            pending,
            scrape.value("kueue_cluster_queue_resource_usage"),
            scrape.value("kueue_admitted_workloads_total"),
        )

    story = Story(*queue("a", 2), configuration=RESOURCES)
    story.submit("x")
    story.send(("resize", {"name": "x", "pods": {"main": 3}}))
    assert figures() == (1, 1, 1)
    story.wait(10 * SECOND)
    story.apply(*queue("a", 3))
    assert figures() == (0, 3, 1)
    assert scrape_state(story.state).value("tidegate_growth_wait_time_seconds_sum") == pytest.approx(10, abs=0.1)


def test_checks_and_readiness_are_timed():
    active = {"conditions": [{"type": "Active", "status": "True"}]}
    check = manifest("AdmissionCheck", "gate", spec={"controllerName": "example.com/gate"}, status=active)
    strategy = {"admissionChecks": [{"name": "gate"}]}
    story = Story(check, *queue("a", admissionChecksStrategy=strategy), configuration=RESOURCES)
    story.submit("w", executor="kubernetes", owner=OWNER, createdAt=story.now - 500)
    reserved = scrape_state(story.state)
    assert reserved.value("kueue_cluster_queue_resource_reservation") == 1
    assert reserved.value("kueue_cluster_queue_resource_usage") == 0
    assert reserved.value("kueue_admitted_workloads_total") is None
    for seconds, op, fields in (
        (4, "check", {"check": "gate", "state": "Ready"}),
        (2, "ready", {}),
        (9, "update", {"active": False}),
    ):
        story.wait(seconds * SECOND)
        story.send((op, {"name": "w", **fields}))
    scrape = scrape_state(story.state)
    expected = {
        "workload_creation_latency": 0.5,
        "quota_reserved_wait_time": 0.5,
        "admission_checks_wait_time": 4,
        "admission_wait_time": 4.5,
        "ready_wait_time": 6.5,
        "local_queue_admitted_until_ready_wait_time": 2,
        "pods_ready_to_evicted_time": 9,
    }
    assert {name: scrape.value(f"kueue_{name}_seconds_sum") for name in expected} == expected
    assert scrape.value("kueue_quota_reserved_workloads_total") == 1
    assert scrape.value("kueue_evicted_workloads_total", reason="Deactivated", underlying_cause="") == 1


@pytest.mark.parametrize(
    ("spec", "pending"),
    [
        ({}, {"active": 0, "inadmissible": 3}),
        ({"queueingStrategy": "StrictFIFO"}, {"active": 3, "inadmissible": 0}),
        ({"queueingStrategy": "StrictFIFO", "stopPolicy": "Hold"}, {"active": 0, "inadmissible": 3}),
    ],
)
def test_pending_workloads_and_what_they_ask_for(spec, pending):
    story = Story(*queue("a", flavors={"default": {"cpu": 0, "memory": "1Gi"}}, **spec), configuration=RESOURCES)
    story.submit("one", cpu="500m", count=3)
    story.submit("two", cpu=2)
    story.submit("three", cpu=2)
    story.submit("inactive", cpu=100, active=False)
    scrape = scrape_state(story.state)
    assert scrape.by("kueue_pending_workloads", "status") == pending
    assert scrape.by("kueue_local_queue_pending_workloads", "status") == pending
    assert scrape.by("kueue_cluster_queue_resource_pending", "resource") == {"cpu": 5.5, "memory": 0}
    assert scrape.value("kueue_cluster_queue_status", status="pending") == ("stopPolicy" in spec)
    assert scrape.value("kueue_local_queue_status", active="True") == ("stopPolicy" not in spec)


def test_pending_resources_include_a_preemptor_and_follow_a_limit_range():
    story, remembered = Story(*queue("a", 2, preemption=PREEMPTS), configuration=RESOURCES), PendingResources()
    story.submit("low", cpu=2)
    story.submit("high", cpu=2, priority=1)
    story.submit("bare", requests={"example.com/none": "1"})
    assert scrape_state(story.state, remembered).by("kueue_cluster_queue_resource_pending", "resource") == {"cpu": 2}
    limits = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "5"}}]}
    story.apply(manifest("LimitRange", "defaults", "default", spec=limits) | {"apiVersion": "v1"})
    assert scrape_state(story.state, remembered).value("kueue_cluster_queue_resource_pending") == 7


def test_cohorts_sum_their_subtrees_and_shares_are_unrounded():
    lends_one = {"default": {"cpu": {"nominalQuota": 4, "lendingLimit": 1, "borrowingLimit": "1500m"}}}
    fair = {"fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]}}
    story = Story(
        manifest("Cohort", "left", spec={"parentName": "root", "fairSharing": {"weight": 0}}),
        *queue("a", 2, cohortName="left"),
        *queue("b", flavors=lends_one, cohortName="root"),
        configuration=RESOURCES | fair,
    )
    story.submit("borrower", "a", cpu=3)
    story.submit("owner", "b", cpu=2)
    scrape = scrape_state(story.state)
    assert scrape.by("kueue_cohort_subtree_quota", "cohort") == {"left": 2, "root": 3}
    assert scrape.by("kueue_cohort_subtree_resource_reservations", "cohort") == {"left": 3, "root": 5}
    assert scrape.by("kueue_cohort_subtree_admitted_active_workloads", "cohort") == {"left": 1, "root": 2}
    assert scrape.by("kueue_cohort_subtree_admitted_workloads_total", "cohort") == {"left": 1, "root": 2}
    assert scrape.value("kueue_cluster_queue_info", cluster_queue="a", parent_cohort="left", root_cohort="root") == 1
    assert scrape.value("kueue_cohort_info", cohort="root", parent_cohort="", root_cohort="root") == 1
    assert scrape.by("kueue_cluster_queue_borrowing_limit", "cluster_queue") == {"a": math.inf, "b": 1.5}
    assert scrape.by("kueue_cluster_queue_weighted_share", "cluster_queue") == {"a": 1000 / 3, "b": 0}
    assert scrape.by("kueue_cohort_weighted_share", "cohort") == {"left": math.inf, "root": 0}


def test_what_is_deleted_leaves_no_series_and_starts_afresh():
    story = preempted_once()
    story.finish("low")
    story.send(*(("delete", {"kind": kind, "name": "a"}) for kind in ("LocalQueue", "ClusterQueue")))
    assert not [name for name in scrape_state(story.state).names if name.startswith("kueue_")]
    assert story.state.base.tallies.scopes == {}
    story.apply(*queue("a", cohortName="all"))
    story.submit("again")
    assert scrape_state(story.state).value("kueue_cohort_subtree_admitted_workloads_total") == 1


def test_submitters_cannot_make_series():
    story = Story(*queue("a", 0), configuration=RESOURCES)
    for number in range(5):
        story.submit(f"w{number}", priorityClass=f"class-{number}", requests={f"example.com/r{number}": "1"})
        story.submit(f"lost{number}", queue=f"queue-{number}")
        story.send(("cancel", {"name": f"w{number}"}), (f"op-{number}", {}), may_fail=True)
    scrape = scrape_state(story.state)
    assert scrape.value("kueue_finished_workloads_total", cluster_queue="", priority_class="") == 5
    assert scrape.by("tidegate_rejections_total", "inbox") == {"submissions": 0, "control": 5}
    assert scrape.by("tidegate_workloads", "state") == {"waiting": 5, "holding": 0, "finished": 5}
    assert not [each for each in scrape.samples if "-4" in str(each.labels) or "r4" in str(each.labels)]


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({}, {"a", "b"}),
        ({"localQueueMetrics": {}}, set()),
        ({"localQueueMetrics": {"enable": True, "localQueueSelector": {"matchLabels": {"watch": "yes"}}}}, {"b"}),
    ],
)
def test_the_switches(settings, names):
    story = Story(*queue("a"), labelled(local_queue("b", "a"), watch="yes"), configuration={"metrics": settings})
    story.submit("w")
    scrape = scrape_state(story.state)
    assert {each.labels["name"] for each in scrape.samples if "local_queue" in each.name} == names
    assert not {"kueue_cluster_queue_nominal_quota", "kueue_cluster_queue_resource_pending"} & scrape.names


def test_each_kind_of_custom_label_goes_on_its_own_series():
    awkward = 'a "quoted"\\ line\nand é'
    configuration = custom(
        {"name": "team"},
        {"name": "note", "sourceAnnotationKey": "example.com/note"},
        {"name": "tier", "sourceKind": "LocalQueue", "trackedValues": ["gold"]},
        {"name": "org", "sourceKind": "Cohort", "sourceLabelKey": "unit"},
        {"name": "kind", "sourceKind": "Workload", "sourceAnnotationKey": "kind", "trackedValues": ["train", ""]},
    )
    a, local_a = queue("a", cohortName="all", annotations={"example.com/note": awkward})
    cohort = labelled(manifest("Cohort", "all"), unit="science")
    objects = cohort, labelled(a, team="x"), labelled(local_a, tier="gold"), *queue("b", cohortName="all")
    story = Story(*objects, configuration=configuration)
    story.submit("one", annotations={"kind": "train"}, owner=OWNER)
    story.submit("two", annotations={"kind": "other"})
    story.submit("three")
    story.submit("four", "b")
    scrape = scrape_state(story.state)
    for sample in (each for each in scrape.samples if each.name.startswith("kueue_")):
        expected = {"team", "note", "kind"} if sample.name == "kueue_admitted_active_workloads" else {"team", "note"}
        if "local_queue" in sample.name or "creation" in sample.name:
            expected = {"tier"}
        elif "cohort_" in sample.name and "admitted_active" not in sample.name:
            expected = {"org"}
        assert {name[7:] for name in sample.labels if name.startswith("custom_")} == expected, sample
    admitted = scrape.by("kueue_admitted_active_workloads", "custom_kind", custom_team="x", custom_note=awkward)
    assert admitted == {"train": 1, UNTRACKED: 1, "": 1}
    assert scrape.by("kueue_local_queue_admitted_workloads_total", "custom_tier") == {"gold": 3, UNTRACKED: 1}
    assert scrape.by("kueue_cohort_subtree_admitted_active_workloads", "custom_team") == {"x": 3, "": 1}
    assert scrape.by("kueue_cohort_subtree_admitted_workloads_total", "custom_org") == {"science": 4}
    assert scrape.by("kueue_workload_creation_latency_seconds_count", "custom_tier") == {"gold": 1}

    story.send(("update", {"name": "two", "annotations": {"kind": "train"}}))
    story.apply(labelled(a, team="y"))
    scrape = scrape_state(story.state)
    assert scrape.by("kueue_admitted_active_workloads", "custom_kind", custom_team="y") == {"train": 2, "": 1}
    assert not [each for each in scrape.samples if each.labels.get("custom_team") == "x"]
    assert scrape.value("kueue_admitted_workloads_total", cluster_queue="a") is None


def test_custom_labels_need_their_gate():
    story = Story(*queue("a"), configuration={"metrics": {"customLabels": [{"name": "team"}]}})
    [sample] = scrape_state(story.state).find("kueue_admitted_active_workloads")
    assert sample.labels == {"cluster_queue": "a", "replica_role": "leader"}


def test_the_oldest_eviction_is_shown_until_its_work_has_stopped():
    def shown():
        return scrape_state(story.state).value("tidegate_oldest_eviction_timestamp_seconds", cluster_queue="a")

    story, evicted_at = Story(*queue("a")), {}
    for name in ("first", "second"):
        story.submit(name)
        story.wait(HOUR)
        story.send(("update", {"name": name, "active": False}))
        evicted_at[name] = story.now / SECOND
    for name, at in evicted_at.items():
        assert shown() == at
        story.release(name)
    assert shown() is None


def test_budgets_and_recent_usage():
    sharing = {"admissionFairSharing": {"usageHalfLifeTime": "1h", "usageSamplingInterval": "30m"}}
    budget = {"tidegate/budget": "cpu=10", "tidegate/budget-period": "day"}
    story = Story(*queue("a", annotations=budget), configuration=sharing)
    story.submit("w", cpu=3)
    story.wait(2 * HOUR)
    scrape = scrape_state(story.state)
    assert scrape.value("tidegate_budget_resource_hours", kind="ClusterQueue", name="a", resource="cpu") == 10
    assert scrape.value("tidegate_budget_spent_resource_hours") == 6
    assert 2 < scrape.value("kueue_local_queue_admission_fair_sharing_usage", cluster_queue="a") < 3


@pytest.mark.parametrize("seed", range(4))
def test_a_follower_and_a_snapshot_agree_with_the_leader_and_with_the_workloads(seed):
    dice = random.Random(seed)
    kind = {"name": "kind", "sourceKind": "Workload", "trackedValues": ["x"]}
    story = Story(configuration=custom({"name": "team"}, kind, enableClusterQueueResources=True))
    for step in range(250):
        name, queue_name = f"w{dice.randrange(step + 1)}", dice.choice("ab")
        if step % 25 < 2:
            cluster_queue, local = queue(queue_name, 3, cohortName=dice.choice("ppq"), preemption=PREEMPTS)
            story.apply(labelled(cluster_queue, team=dice.choice("ttu")), local)
        labels = {"kind": dice.choice("xy")}
        story.submit(f"w{step}", queue_name, dice.randint(1, 3), priority=dice.randrange(3), labels=labels)
        holder = story.state.workloads[dice.choice([*story.state.holders, f"default/w{step}"])]
        commands = [
            ("cancel", {"name": name}),
            ("delete", {"kind": "Workload", "name": name}),
            ("update", {"name": holder.name, "labels": labels}),
            ("finish", {"name": holder.name, "outcome": "Succeeded"}),
            ("release", {"name": holder.name, "attempt": holder.attempt}),
        ]
        story.send(*dice.sample(commands, 2), may_fail=True)
        story.wait(dice.randrange(5 * SECOND))

    def comparable(state):
        """Only a leader knows which waiting workloads it has tried."""
        samples = scrape_state(state).samples
        return sorted(repr(each) for each in samples if not each.name.endswith(("pending_workloads", "_skips")))

    base, records = msgspec.json.decode(
        msgspec.json.encode((story.state.base, list(story.state.workloads.values()))), type=tuple[Base, list[Workload]]
    )
    assert comparable(story.state) == comparable(fold(story.events)) == comparable(restore(base, records))

    def total(metric, **labels):
        return sum(each.value for each in scrape_state(story.state).find(metric, **labels))

    admitted = [each for each in records if each.holds_quota and each.labels["kind"] == "x"]
    waiting = [each for each in records if each.state == "Pending"]
    assert total("kueue_admitted_active_workloads", custom_kind="x") == len(admitted)
    assert total("kueue_finished_workloads") == sum(each.state == "Finished" for each in records) > 0
    assert total("kueue_pending_workloads") == len(waiting) > 0
    assert total("kueue_cluster_queue_resource_pending") == sum(int(w.pod_sets[0].requests["cpu"]) for w in waiting)


def test_a_scrape_looks_at_no_workload():
    class Unwalkable(dict):
        __iter__ = values = items = __getitem__ = get = None

    story = preempted_once()
    story.submit("waits", cpu=2)
    expected = scrape_state(story.state).samples
    for index in ("workloads", "finished", "holders", "sidelined"):
        setattr(story.state, index, Unwalkable(getattr(story.state, index)))
    assert scrape_state(story.state).samples == expected


def test_each_pod_that_loses_its_gate_is_timed_once_an_attempt():
    def report(pods):
        story.send(("ungate", {"name": "group", "pods": pods, "isGroup": True}))
        scrape, labels = scrape_state(story.state), {"name": "kueue.x-k8s.io/admission", "is_group": "true"}
        name = "kueue_pod_scheduling_gate_removal_seconds"
        return [scrape.value(f"{name}_{part}", cluster_queue="a", **labels) for part in ("count", "sum")]

    story = Story(*queue("a", 3))
    story.submit("group", count=3)
    story.wait(SECOND)
    assert report(2) == report(2) == report(1) == [2, 2]
    story.change_leader()
    story.wait(SECOND)
    assert report(3) == [3, 4]
    story.send(("update", {"name": "group", "active": False}))
    story.release("group")
    story.send(("update", {"name": "group", "active": True}))
    assert report(3) == [6, 4]
