"""Backfill, minimum run time, budgets, dependencies and retries."""

import pytest

from tests.support.stories.story import DAY, HOUR, MINUTE, START, Story, local_queue, queue
from tidegate.engine.rules.budgets import balances, period_around

BACKFILL = {"tidegate/backfill-after": "10m"}


def blocked_for(length_ms, **first):
    """Four CPUs: `first` has two, and `large` has waited so long for three."""
    story = Story(*queue("a", cpu=4, annotations=BACKFILL, cohortName="c"), *queue("b", cpu=0, cohortName="c"))
    story.submit("first", cpu=2, **first)
    story.submit("large", cpu=3)
    story.wait(length_ms)
    story.change_leader()
    return story


def test_nothing_is_held_before_the_wait_has_passed():
    story = blocked_for(10 * MINUTE - 1)
    story.submit("small", cpu=2)
    assert story["small"].state == "Admitted"


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"cpu": 2}, "Pending"),
        ({"cpu": 2, "queue": "b"}, "Pending"),
        ({"cpu": 2, "maxExecutionSeconds": 50 * 60 + 1}, "Pending"),
        ({"cpu": 2, "maxExecutionSeconds": 50 * 60}, "Admitted"),
        ({"cpu": 1}, "Admitted"),
        ({"cpu": 2, "priority": 1}, "Admitted"),
    ],
)
def test_a_smaller_workload_passes_only_if_it_ends_in_time_or_leaves_room(fields, state):
    story = blocked_for(10 * MINUTE, maxExecutionSeconds=3600)
    story.submit("small", **fields)
    assert story["small"].state == state


def test_without_a_known_start_only_spare_quota_is_given_away():
    story = blocked_for(10 * MINUTE)
    story.submit("brief", cpu=2, maxExecutionSeconds=1)
    story.submit("spare")
    story.submit("one-too-many")
    assert [story[name].state for name in ("brief", "spare", "one-too-many")] == ["Pending", "Admitted", "Pending"]
    assert "backfill" in story.reason("brief")
    story.finish("first")
    assert story["large"].state == "Admitted"


def test_nothing_is_held_for_a_workload_that_can_never_fit():
    story = Story(*queue("a", annotations=BACKFILL))
    story.submit("first")
    story.submit("impossible", cpu=5)
    story.wait(HOUR)
    story.submit("small", cpu=3)
    assert story["small"].state == "Admitted"


def test_a_workload_is_preempted_when_its_minimum_run_time_is_over_and_not_before():
    preemption = {"withinClusterQueue": "LowerPriority"}
    story = Story(*queue("a", cpu=1, annotations={"tidegate/min-run-time": "5m"}, preemption=preemption))
    story.submit("low")
    story.submit("urgent", priority=9)
    story.change_leader()
    story.wait(5 * MINUTE - 1)
    assert story["low"].state == "Admitted"
    story.wait(1)
    assert story["low"].state == "Evicting"


@pytest.mark.parametrize("on_cluster_queue", [False, True])
def test_a_spent_budget_holds_new_work_until_the_next_period(on_cluster_queue):
    budget = {"tidegate/budget": "cpu=6", "tidegate/budget-period": "day"}
    cluster_queue, _ = queue("a", queueingStrategy="StrictFIFO", annotations=budget if on_cluster_queue else {})
    story = Story(
        cluster_queue, local_queue("a", "a", annotations={} if on_cluster_queue else budget), local_queue("b", "a")
    )
    story.submit("long", cpu=2)
    story.wait(3 * HOUR - 1)
    story.submit("in-time")
    story.finish("in-time")
    story.change_leader()
    story.wait(1)
    story.submit("late")
    story.submit("neighbour", queue="b")
    assert story.reason("late").endswith("a is spent until 2024-01-02T00:00:00Z")
    assert (story["long"].state, story["neighbour"].state) == (
        "Admitted",
        "Pending" if on_cluster_queue else "Admitted",
    )

    story.finish("neighbour")
    story.wait(21 * HOUR)
    assert story["late"].state == "Admitted"
    story.wait(HOUR)
    story.send()
    (balance,) = balances(
        story.state, story.state.scope("ClusterQueue/a" if on_cluster_queue else "LocalQueue/default/a")
    )
    assert (balance.allowed, balance.spent) == (6000, 3000)


@pytest.mark.parametrize(
    ("period", "days"), [("day", (45, 46)), ("week", (42, 49)), ("month", (31, 60)), ("12h", (45, 45.5))]
)
def test_periods(period, days):
    assert period_around(period, START + 45 * DAY + HOUR) == (START + days[0] * DAY, START + days[1] * DAY)


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ({"tidegate/backfil-after": "1m"}, "metadata.annotations[tidegate/backfil-after]: unknown"),
        ({"tidegate/min-run-time": "5"}, "metadata.annotations[tidegate/min-run-time]: "),
        ({"tidegate/budget": "cpu=1"}, "metadata.annotations[tidegate/budget-period]: "),
        ({"tidegate/budget": "cpu", "tidegate/budget-period": "day"}, "metadata.annotations[tidegate/budget]: "),
        (
            {"tidegate/budget": "cpu=1", "tidegate/budget-period": "0s"},
            "metadata.annotations[tidegate/budget-period]: ",
        ),
    ],
)
def test_a_bad_annotation_is_refused_by_name(annotations, message):
    story = Story()
    story.send(("apply", queue("a", annotations=annotations)[0]), may_fail=True)
    assert story.events[-1].fact.message.startswith(message)


@pytest.mark.parametrize(
    ("annotation", "outcome", "state"),
    [("after", "Succeeded", "Admitted"), ("after", "Failed", "Finished"), ("after-any", "Failed", "Admitted")],
)
def test_a_child_waits_for_all_its_parents(annotation, outcome, state):
    story = Story(*queue("a"))
    story.submit("one")
    story.submit("two")
    story.submit("child", annotations={f"tidegate/{annotation}": "one, two"})
    story.submit("grandchild", annotations={"tidegate/after": "child"})
    story.finish("one")
    assert story.reason("child") == "waiting for two to finish"
    story.change_leader()
    story.finish("two", outcome)
    assert story["child"].state == state
    if state == "Finished":
        assert (story["child"].message, story["grandchild"].reason) == ("two ended as Failed", "DependencyFailed")


def test_an_unknown_parent_is_refused():
    story = Story(*queue("a"))
    story.send(("submit", {"name": "child", "queue": "a", "annotations": {"tidegate/after": "nobody"}}), may_fail=True)
    assert (
        story.events[-1].fact.message == "annotations[tidegate/after]: there is no workload or array nobody in default"
    )


def test_jobs_from_a_cluster_may_arrive_before_their_parents_and_a_cycle_fails_them():
    story = Story(*queue("a"))
    for name, parent in (("x", "y"), ("y", "x")):
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": name}
        story.submit(f"job-{name}", owner=owner, annotations={"tidegate/after": parent})
    assert (story["job-x"].reason, story["job-y"].reason) == ("DependencyFailed", "DependencyCycle")


def test_each_retry_passes_through_admission():
    story = Story(*queue("a", cpu=1))
    story.submit("flaky", executor="rq", annotations={"tidegate/retries": "1"})
    story.submit("urgent", priority=9)
    story.finish("flaky", "Failed", attempt=1)
    story.finish("flaky", "Failed", attempt=1)
    assert (story["flaky"].state, story["urgent"].state) == ("Pending", "Admitted")
    story.finish("urgent")
    story.finish("flaky", "Failed", attempt=2, exitCode=3)
    assert (story["flaky"].outcome, story["flaky"].exit_code) == ("Failed", 3)


@pytest.mark.parametrize(("outcome", "state"), [("Succeeded", "Admitted"), ("Failed", "Finished")])
@pytest.mark.parametrize("then", [("delete", {"kind": "Workload"}), ("submit", {"queue": "a", "uid": "again"})])
def test_a_child_learns_how_its_parent_ended_even_if_that_is_gone_within_the_batch(outcome, state, then):
    story = Story(*queue("a"))
    story.submit("parent")
    story.submit("child", annotations={"tidegate/after": "parent"})
    story.send(("finish", {"name": "parent", "outcome": outcome}), (then[0], {"name": "parent", **then[1]}))
    assert story["child"].state == state
    assert story["child"].message == ("parent ended as Failed" if outcome == "Failed" else "")


@pytest.mark.parametrize(("annotation", "state"), [("tidegate/after", "Finished"), ("tidegate/after-any", "Admitted")])
def test_deleting_a_parent_ends_it_as_cancelling_would(annotation, state):
    story = Story(*queue("a"))
    story.submit("parent")
    story.submit("child", annotations={annotation: "parent"})
    story.send(("delete", {"kind": "Workload", "name": "parent"}))
    assert story["child"].state == state


def submit_job(story, name, uid, **annotations):
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid}
    annotations = {f"tidegate/{key.replace('_', '-')}": value for key, value in annotations.items()}
    story.submit(uid, uid=uid, owner=owner, annotations=annotations)


@pytest.mark.parametrize("parent_is_a_job", [True, False])
@pytest.mark.parametrize("others", [0, 100])
def test_deleting_a_parent_ends_the_wait_of_the_jobs_that_are_there_and_of_no_later_one(parent_is_a_job, others):
    story = Story(*queue("a"))
    submit_job(story, "parent", "old") if parent_is_a_job else story.submit("parent", uid="old")
    listed = ",".join(["parent", *(f"p{number}" for number in range(others))])
    submit_job(story, "child", "child", after=listed)
    submit_job(story, "cleanup", "cleanup", after_any=listed)
    kind, name = ("Job", "old") if parent_is_a_job else ("Workload", "parent")
    story.send(("delete", {"kind": kind, "name": name, "uid": "old"}))
    assert (story["child"].reason, story["child"].message) == (
        "DependencyFailed",
        "parent was deleted before it finished",
    )
    submit_job(story, "later", "later", after_any="parent")
    story.change_leader()
    submit_job(story, "parent", "new")
    for number in range(others):
        story.submit(f"p{number}")
        story.finish(f"p{number}")
    assert (story["cleanup"].state, story["later"].state) == ("Admitted", "Pending")
    story.finish("new")
    assert story["later"].state == "Admitted"


def test_a_job_waits_on_for_a_parent_that_is_only_queued_anew():
    story = Story(*queue("a"))
    submit_job(story, "parent", "parent")
    submit_job(story, "child", "child", after="parent")
    story.send(("delete", {"kind": "Workload", "name": "parent", "uid": "parent"}))
    submit_job(story, "parent", "parent")
    story.finish("parent")
    assert story["child"].state == "Admitted"


def edit_parents(story, name, **lists):
    annotations = {f"tidegate/{key.replace('_', '-')}": value for key, value in lists.items()}
    story.send(("update", {"name": name, "annotations": annotations}))


@pytest.mark.parametrize("others", [0, 100])
def test_an_edit_of_a_jobs_parents_keeps_those_that_have_been_met_and_gone(others):
    story = Story(*queue("a"))
    for name in ("gone", "added"):
        submit_job(story, name, name)
    submit_job(story, "child", "child", after=",".join(["gone", "typo", *(f"p{number}" for number in range(others))]))
    story.finish("gone")
    story.send(("delete", {"kind": "Job", "name": "gone", "uid": "gone"}))
    edit_parents(story, "child", after="gone,added")
    story.change_leader()
    assert [each.name for each in story["child"].after] == ["added"]
    story.finish("added")
    assert story["child"].state == "Admitted"


@pytest.mark.parametrize(
    ("lists", "state", "reason"),
    [
        ({"after_any": ""}, "Admitted", ""),
        ({"after_any": "bad"}, "Admitted", ""),
        ({}, "Pending", ""),
        ({"after_any": "typo", "after": "bad"}, "Finished", "DependencyFailed"),
        ({"after_any": "sequel"}, "Finished", "DependencyCycle"),
    ],
)
def test_what_an_edit_of_a_jobs_parents_leads_to(lists, state, reason):
    story = Story(*queue("a"))
    submit_job(story, "bad", "bad")
    submit_job(story, "child", "child", after_any="bad,typo")
    submit_job(story, "sequel", "sequel", after="child")
    story.finish("bad", outcome="Failed")
    edit_parents(story, "child", **lists)
    assert (story["child"].state, story["child"].reason) == (state, reason)


def test_an_edit_with_an_invalid_parent_changes_nothing():
    story = Story(*queue("a"))
    submit_job(story, "child", "child", after="typo")
    story.send(("update", {"name": "child", "annotations": {"tidegate/after": "Not a name"}}), may_fail=True)
    assert story["child"].annotations == {"tidegate/after": "typo"}


def test_a_line_that_waited_before_a_budget_ran_out_is_held_like_a_new_one():
    story = Story(*queue("a", cpu=1, annotations={"tidegate/budget": "cpu=1", "tidegate/budget-period": "day"}))
    story.submit("spender")
    story.submit("early")
    story.wait(2 * HOUR)
    story.submit("late", priority=1)
    story.finish("spender")
    assert "budget" in story.reason("early") and "budget" in story.reason("late")
    story.wait(22 * HOUR)
    assert story["late"].state == "Admitted"
