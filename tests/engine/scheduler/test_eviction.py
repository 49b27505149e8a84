"""Eviction as a life cycle: quota is held until the work has stopped, and is then kept for the preemptor."""

import pytest

from tests.support.stories.story import SECOND, Story, local_queue, manifest, queue
from tidegate.engine.core import next_due_at

PREEMPTING = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def states(story):
    return {workload.name: workload.state for workload in story.state.workloads.values()}


def test_a_victim_holds_its_quota_until_it_releases_and_then_waits_in_its_old_place():
    story = Story(*queue("a", cpu=2, **PREEMPTING))
    story.submit("old", cpu=2)
    story.submit("young", cpu=2)
    story.submit("urgent", cpu=2, priority=9)
    story.wait(60 * SECOND)
    assert states(story) == {"old": "Evicting", "young": "Pending", "urgent": "Pending"}
    eviction = story["old"].eviction
    assert (eviction.reason, eviction.cause, eviction.preemptor) == ("Preempted", "InClusterQueue", "default/urgent")

    story.release("old")
    story.finish("urgent")
    assert states(story) == {"old": "Admitted", "young": "Pending", "urgent": "Finished"}
    assert story["old"].attempt == 2


@pytest.mark.parametrize("new_leader", [False, True])
def test_what_an_early_victim_frees_is_kept_until_the_last_has_gone(new_leader):
    story = Story(*queue("a", cpu=2, **PREEMPTING))
    story.submit("quick")
    story.submit("slow")
    story.submit("urgent", cpu=2, priority=9)
    story.release("quick")
    if new_leader:
        story.change_leader()
    story.submit("opportunist", priority=5)
    story.wait(60 * SECOND)
    assert states(story) == {"quick": "Pending", "slow": "Evicting", "urgent": "Pending", "opportunist": "Pending"}

    story.release("slow")
    assert [name for name, state in states(story).items() if state == "Admitted"] == ["urgent"]
    assert [event.workload for event in story.events if event.type == "Evicted"] == ["default/slow", "default/quick"]


def test_a_victim_that_never_stops_does_not_hold_up_work_that_fits_elsewhere():
    story = Story(
        *queue("a", cpu=2, cohortName="c", **PREEMPTING),
        *queue("b", flavors={"default": {"memory": 1}}, cohortName="c"),
    )
    story.submit("stuck", cpu=2)
    urgent = {"name": "urgent", "queue": "a", "requests": {"cpu": 2}, "priority": 9}
    others = [{"name": name, "queue": "b", "requests": {"memory": 0}} for name in ("first", "second")]
    story.send(*(("submit", each) for each in (urgent, *others)))
    story.wait(SECOND)
    assert (story["stuck"].state, story["second"].state) == ("Evicting", "Admitted")


def test_cancelling_a_preemptor_frees_its_claim():
    story = Story(*queue("a", cpu=2, **PREEMPTING))
    story.submit("low", cpu=2)
    story.submit("urgent", cpu=2, priority=9)
    story.send(("cancel", {"name": "urgent"}))
    story.release("low")
    assert story["low"].state == "Admitted"


def test_reports_about_an_earlier_attempt_or_another_uid_change_nothing():
    story = Story(*queue("a", cpu=1, **PREEMPTING))
    story.submit("low", uid="mine")
    story.submit("urgent", priority=9)
    story.release("low")
    story.finish("low", attempt=1)
    story.finish("urgent")
    before = len(story.events)
    story.finish("low", attempt=1)
    story.finish("low", uid="another")
    story.send(("release", {"name": "low", "attempt": 1}), ("release", {"name": "low", "attempt": 2}))
    story.finish("never-submitted")
    assert story.events[before:] == []
    assert (story["low"].state, story["low"].attempt) == ("Admitted", 2)


@pytest.mark.parametrize("kind", ["ClusterQueue", "LocalQueue"])
def test_hold_admits_nothing_and_drain_also_evicts(kind):
    story = Story(*queue("a"))

    def stop(policy):
        story.send(("stop", {"kind": kind, "name": "a", "policy": policy}))

    story.submit("running")
    stop("Hold")
    story.submit("new")
    assert states(story) == {"running": "Admitted", "new": "Pending"}
    stop("HoldAndDrain")
    assert story["running"].eviction.reason == f"{kind}Stopped"
    story.release("running")
    assert states(story) == {"running": "Pending", "new": "Pending"}
    stop("None")
    assert states(story) == {"running": "Admitted", "new": "Admitted"}


def test_a_deactivated_workload_holds_its_quota_until_it_stops_and_queues_again_when_activated():
    story = Story(*queue("a", cpu=1))
    story.submit("paused")
    story.submit("next")
    story.send(("update", {"name": "paused", "active": False}))
    assert states(story) == {"paused": "Evicting", "next": "Pending"}
    story.release("paused")
    story.finish("next")
    assert story["paused"].state == "Pending"
    story.send(("update", {"name": "paused", "active": True}))
    assert story["paused"].state == "Admitted"


@pytest.mark.parametrize(
    ("executor", "state"), [("external", "Finished"), ("rq", "Evicting"), ("kubernetes", "Evicting")]
)
def test_cancelling_waits_for_an_adapter_to_stop_the_work(executor, state):
    story = Story(*queue("a"))
    story.submit("work", executor=executor)
    story.send(("cancel", {"name": "work"}))
    assert story["work"].state == state
    story.release("work")
    assert story["work"].outcome == "Cancelled"


def test_a_deleted_queue_stays_until_its_last_workload_ends_and_a_flavor_until_its_last_queue():
    story = Story(*queue("a"))
    story.submit("running")
    story.send(
        *(
            ("delete", {"kind": kind, "name": name})
            for kind, name in [("ResourceFlavor", "default"), ("ClusterQueue", "a")]
        )
    )
    story.submit("late")
    assert story.status("ClusterQueue/a").conditions[0].reason == "Terminating"
    story.finish("running")
    assert list(story.state.objects) == ["LocalQueue/default/a"]
    assert story.reason("late") == "ClusterQueue a does not exist"


def test_a_cohort_cycle_stops_only_its_own_queues():
    def cohort(name, parent):
        return manifest("Cohort", name, spec={"parentName": parent})

    story = Story(cohort("x", "y"), cohort("y", "x"), *queue("a", cohortName="x"), *queue("b"))
    story.submit("caught")
    story.submit("free", queue="b")
    assert states(story) == {"caught": "Pending", "free": "Admitted"}
    assert story.status("ClusterQueue/a").conditions[0].reason == "CohortCycle"
    story.apply(cohort("y", ""))
    assert story["caught"].state == "Admitted"


def test_adopted_work_is_taken_in_over_quota_while_admission_is_held():
    story = Story(*queue("a", cpu=2), local_queue("b", "a"))
    story.send(("attach", {"cluster": "prod", "synced": False}))
    story.submit("waiting")
    pods = {"name": "main", "count": 1, "flavors": {"cpu": "default"}, "usage": {"cpu": "3"}}
    admission = {"attempt": 4, "clusterQueue": "a", "podSets": [pods]}
    adopt = "adopt", {"name": "running", "uid": "u", "queue": "b", "requests": {"cpu": 3}, "admission": admission}
    story.send(adopt, adopt, ("attach", {"cluster": "prod", "synced": True}))
    assert states(story) == {"waiting": "Pending", "running": "Admitted"}
    assert story.status("ClusterQueue/a").flavors_usage[0].resources[0].total == "3"
    story.finish("running", attempt=4)
    assert story["waiting"].state == "Admitted"


def test_reclaimable_pods_free_their_share_and_are_not_asked_for_again():
    story = Story(*queue("a", cpu=4))
    story.submit("wide", count=4)
    story.submit("next", cpu=3)
    story.send(("reclaim", {"name": "wide", "pods": {"main": 3}}), ("reclaim", {"name": "wide", "pods": {"main": 1}}))
    assert story["next"].state == "Admitted"
    assert story["wide"].admission.pod_sets[0].usage == {"cpu": "4"}

    story.send(("update", {"name": "wide", "active": False}), ("update", {"name": "wide", "active": True}))
    story.release("wide")
    assert story["wide"].admission.pod_sets[0].usage == {"cpu": "1"}


def test_pods_that_were_done_do_not_count_against_a_pod_set_of_another_size():
    story = Story(*queue("a", cpu=10))
    story.submit("job", count=10)
    story.send(("reclaim", {"name": "job", "pods": {"main": 8}}), ("update", {"name": "job", "active": False}))
    story.release("job")
    template = {"spec": {"containers": [{"resources": {"requests": {"cpu": 1}}}]}}
    story.send(("update", {"name": "job", "active": True, "podSets": [{"count": 3, "template": template}]}))
    assert story["job"].admission.pod_sets[0].usage == {"cpu": "3"}


def test_nothing_is_overdue_while_admission_is_held_for_a_cluster():
    story = Story(*queue("a", cpu=1, preemption={"withinClusterQueue": "LowerPriority"}))
    story.submit("low")
    story.submit("high", priority=1)
    story.send(("attach", {"cluster": "c", "synced": False}))
    story.now += 5 * SECOND
    story.send()
    assert next_due_at(story.state) is None


@pytest.mark.parametrize(
    "edit",
    [
        ("update", {"labels": {"a": "b"}}),
        ("update", {"priority": 8}),
        ("update", {"maxExecutionSeconds": 60}),
        ("reclaim", {"pods": {"main": 1}}),
    ],
)
def test_a_preemptor_that_is_edited_keeps_its_claim(edit):
    story = Story(*queue("a", cpu=4, **PREEMPTING))
    story.submit("quick", cpu=2)
    story.submit("slow", cpu=2)
    story.submit("urgent", count=4, priority=9)
    story.release("quick")
    story.send((edit[0], {"name": "urgent", **edit[1]}))
    story.wait(2 * SECOND)
    assert story["urgent"].claim
    story.release("slow")
    assert states(story) == {"quick": "Pending", "slow": "Pending", "urgent": "Admitted"}
    assert story["quick"].attempt == 1


def test_a_preemptor_that_moves_to_another_queue_gives_up_its_claim():
    story = Story(*queue("a", cpu=1, **PREEMPTING), *queue("b", cpu=1))
    story.submit("low")
    story.submit("urgent", priority=9)
    story.send(("update", {"name": "urgent", "queue": "b"}))
    story.release("low")
    assert states(story) == {"low": "Admitted", "urgent": "Admitted"}


RECLAIMING = {"cohortName": "c", "preemption": {"reclaimWithinCohort": "Any"}}
FAIR = {"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare"]}}
BACKLOGS = {
    "own queue": (queue("a", 200, **PREEMPTING), "a", 1, None),
    "larger victims": (queue("a", 200, **PREEMPTING), "a", 2, None),
    "StrictFIFO": (queue("a", 200, queueingStrategy="StrictFIFO", **PREEMPTING), "a", 1, None),
    "reclaiming": (queue("a", 200, **RECLAIMING) + queue("b", 0, cohortName="c"), "b", 1, None),
    "fair sharing": (queue("a", 200, **RECLAIMING) + queue("b", 0, cohortName="c"), "b", 2, FAIR),
}


@pytest.mark.parametrize("alike", [True, False])
@pytest.mark.parametrize("backlog", BACKLOGS)
def test_all_the_victims_of_a_backlog_are_told_to_stop_at_once(backlog, alike):
    queues, victims_queue, victims_cpu, configuration = BACKLOGS[backlog]
    story = Story(*queues, configuration=configuration)
    victims, urgent = [f"low-{n}" for n in range(200 // victims_cpu)], [f"urgent-{n}" for n in range(200)]
    story.send(*(("submit", {"name": n, "queue": victims_queue, "requests": {"cpu": victims_cpu}}) for n in victims))
    priorities = [9] * 200 if alike else range(200, 0, -1)
    fields = {"queue": "a", "requests": {"cpu": 1}}
    story.send(*(("submit", {"name": n, "priority": p, **fields}) for n, p in zip(urgent, priorities, strict=True)))
    assert {story[name].state for name in victims} == {"Evicting"}

    for name in victims:
        story.release(name)
    story.wait(SECOND)
    assert [event.workload[8:] for event in story.events if event.type == "Admitted"] == victims + urgent


@pytest.mark.parametrize("stops", [True, False])
def test_victims_of_too_many_shapes_to_try_put_off_the_next_preemptor_by_a_second_at_most(stops):
    story = Story(*queue("a", cpu=140, **PREEMPTING))
    victims = [f"low-{n}" for n in range(140)]
    fields = {"queue": "a", "requests": {"cpu": 1}}
    story.send(*(("submit", {"name": name, "priority": -n, **fields}) for n, name in enumerate(victims)))
    story.send(*(("submit", {"name": n, "queue": "a", "priority": 9, "requests": {"cpu": 70}}) for n in ("one", "two")))
    if stops:
        story.send(*(("release", {"name": name, "attempt": 1}) for name in victims[70:]))
    else:
        story.wait(SECOND)
    assert {story[name].state for name in victims[:70]} == {"Evicting"}
    story.send(*(("release", {"name": name, "attempt": 1}) for name in victims[: 70 if stops else 140]))
    assert story["one"].state == story["two"].state == "Admitted"
    assert sum(event.type == "Evicted" for event in story.events) == 140


def test_under_strict_fifo_preemptors_start_in_their_order():
    story = Story(*queue("a", cpu=3, queueingStrategy="StrictFIFO", **PREEMPTING))
    story.submit("small", cpu=1)
    story.submit("large", cpu=2)
    story.submit("first", cpu=2, priority=9)
    story.submit("second", cpu=1, priority=9)
    story.release("small")
    story.wait(2 * SECOND)
    assert story["second"].state == "Pending"
    story.release("large")
    assert (story["first"].state, story["second"].state) == ("Admitted", "Admitted")
