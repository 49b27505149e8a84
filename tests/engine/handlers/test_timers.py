"""Everything that happens because time has passed. Each test changes leader while its timer runs."""

import pytest

from tests.support.stories.story import HOUR, MINUTE, SECOND, Story, queue


def pods_ready(**settings):
    return {"waitForPodsReady": {"timeout": "1m", **settings}}


def test_pods_that_are_not_ready_in_time_back_off_for_longer_each_time_and_are_then_deactivated():
    backoff = {"backoffBaseSeconds": 10, "backoffMaxSeconds": 30, "backoffLimitCount": 3}
    story = Story(*queue("a"), configuration=pods_ready(requeuingStrategy=backoff))
    story.submit("job", executor="kubernetes")
    for wait_s in (10, 20, 30):
        story.wait(MINUTE - 1)
        story.change_leader()
        assert story["job"].state == "Admitted"
        story.wait(1)
        assert (story["job"].eviction.reason, story["job"].eviction.cause) == ("PodsReadyTimeout", "WaitForStart")
        story.release("job")
        story.change_leader()
        story.wait(wait_s * SECOND - 1)
        assert story["job"].state == "Pending"
        assert story.status("LocalQueue/default/a").pending_workloads == 1
        story.wait(1)
    story.wait(MINUTE)
    assert (story["job"].active, story["job"].deactivation_cause) == (False, "RequeuingLimitExceeded")

    story.release("job")
    story.send(("update", {"name": "job", "active": True}))
    assert (story["job"].state, story["job"].requeue_count) == ("Admitted", 0)


@pytest.mark.parametrize(("timestamp", "first"), [("Eviction", "younger"), ("Creation", "slow")])
def test_a_timed_out_workload_queues_by_the_configured_timestamp(timestamp, first):
    strategy = {"timestamp": timestamp, "backoffBaseSeconds": 0}
    story = Story(*queue("a", cpu=1), configuration=pods_ready(requeuingStrategy=strategy))
    story.submit("slow", executor="kubernetes")
    story.submit("younger")
    story.wait(MINUTE)
    story.release("slow")
    assert story[first].state == "Admitted"


def test_a_new_leaders_timestamp_setting_reorders_those_that_wait():
    story = Story(*queue("a", cpu=1), configuration=pods_ready(requeuingStrategy={"backoffBaseSeconds": 0}))
    story.submit("slow", executor="kubernetes")
    story.submit("younger")
    story.submit("youngest")
    story.wait(MINUTE)
    story.release("slow")
    story.change_leader(pods_ready(requeuingStrategy={"timestamp": "Creation"}))
    story.finish("younger")
    assert story["slow"].state == "Admitted"


@pytest.mark.parametrize(("recovery", "state"), [("10s", "Evicting"), ("0s", "Admitted")])
def test_a_lapse_has_its_own_timeout(recovery, state):
    story = Story(*queue("a"), configuration=pods_ready(recoveryTimeout=recovery))
    story.submit("job", executor="kubernetes")
    story.send(("ready", {"name": "job"}))
    story.wait(HOUR)
    story.send(("ready", {"name": "job", "ready": False}))
    story.change_leader()
    story.wait(10 * SECOND - 1)
    assert story["job"].state == "Admitted"
    story.wait(1)
    assert story["job"].state == state


@pytest.mark.parametrize("cause", ["WaitForStart", "WaitForRecovery"])
def test_each_turn_of_pods_gets_the_timeout_once(cause):
    story = Story(*queue("a"), configuration=pods_ready())
    story.submit("job", executor="kubernetes")
    if cause == "WaitForRecovery":
        story.send(("ready", {"name": "job"}), ("ready", {"name": "job", "ready": False}))
    for _ in range(3):
        story.wait(MINUTE - 1)
        turn = "ready", {"name": "job", "ready": False, "askedAt": story.now}
        story.send(turn)
    story.change_leader()
    story.wait(MINUTE - 1)
    story.send(turn)
    assert story["job"].state == "Admitted"
    story.wait(1)
    assert (story["job"].eviction.reason, story["job"].eviction.cause) == ("PodsReadyTimeout", cause)


def test_a_turn_that_a_fast_clock_puts_in_the_future_is_not_recorded_again_and_again():
    """The adapter repeats its report after each event, for as long as the turn is later than the timeout's start."""
    story = Story(*queue("a"), configuration=pods_ready())
    story.submit("job", executor="kubernetes")
    story.wait(MINUTE // 2)
    began_at, turn = story.now, ("ready", {"name": "job", "ready": False, "askedAt": story.now + MINUTE})
    for _ in range(3):
        story.send(turn)
        story.wait(5)
    assert story["job"].awaits_pods_since == began_at


def test_only_kubernetes_work_waits_for_pods_and_a_gate_turns_that_off():
    story = Story(*queue("a"))
    gated = Story(*queue("a"), configuration={"featureGates": {"DisableWaitForPodsReady": True}})
    for each in (story, gated):
        each.submit("job", executor="kubernetes")
        each.submit("command", executor="rq")
        each.wait(30 * MINUTE)
    assert [story["job"].state, story["command"].state, gated["job"].state] == ["Evicting", "Admitted", "Admitted"]


def test_adopted_work_has_a_whole_timeout_to_be_reported_ready():
    story = Story(*queue("a"), configuration=pods_ready())
    admission = {"attempt": 1, "clusterQueue": "a", "podSets": []}
    fields = {"executor": "kubernetes", "admission": admission, "admittedAt": story.now - HOUR}
    story.send(("adopt", {"name": "job", "queue": "a", **fields}))
    story.wait(MINUTE - 1)
    assert story["job"].state == "Admitted"
    story.wait(1)
    assert story["job"].state == "Evicting"


def test_block_admission_admits_one_at_a_time_across_all_queues():
    story = Story(*queue("a"), *queue("b"), configuration=pods_ready(blockAdmission=True))
    story.submit("first", executor="kubernetes")
    story.submit("second", queue="b", executor="kubernetes")
    story.submit("third", queue="b", executor="kubernetes")
    assert "ready" in story.reason("second")
    story.send(("ready", {"name": "first"}))
    assert (story["second"].state, story["third"].state) == ("Admitted", "Pending")


def test_maximum_execution_time_counts_every_attempt_and_starts_afresh_on_activation():
    story = Story(*queue("a", cpu=1, preemption={"withinClusterQueue": "LowerPriority"}))
    story.submit("job", maxExecutionSeconds=100)
    story.wait(60 * SECOND)
    story.submit("urgent", priority=9)
    story.release("job")
    story.wait(HOUR)
    story.finish("urgent")
    story.change_leader()
    story.wait(40 * SECOND - 1)
    assert story["job"].state == "Admitted"
    story.wait(1)
    assert (story["job"].eviction.reason, story["job"].eviction.cause) == (
        "Deactivated",
        "MaximumExecutionTimeExceeded",
    )

    story.release("job")
    story.send(("update", {"name": "job", "active": True}))
    story.wait(99 * SECOND)
    assert story["job"].state == "Admitted"


def test_a_lease_that_is_not_renewed_fails_the_workload_but_a_new_leader_gives_it_a_fresh_term():
    story = Story(*queue("a", cpu=1))
    story.submit("held", leaseSeconds=10)
    story.submit("next")
    story.wait(9 * SECOND)
    story.send(("renew", {"name": "held", "attempt": 1}))
    story.wait(9 * SECOND)
    story.change_leader()
    story.wait(9 * SECOND)
    assert story["held"].state == "Admitted"
    story.wait(SECOND)
    assert (story["held"].outcome, story["held"].reason, story["next"].state) == ("Failed", "LeaseExpired", "Admitted")


def test_retention_forgets_finished_workloads_and_those_that_the_system_deactivated():
    retention = {"objectRetentionPolicies": {"workloads": {"afterFinished": "1m", "afterDeactivatedByKueue": "2m"}}}
    story = Story(*queue("a"), configuration=retention)
    story.submit("overran", maxExecutionSeconds=1)
    story.submit("paused", active=False)
    story.submit("done")
    story.wait(SECOND)
    story.release("overran")
    story.finish("done")
    story.change_leader()
    story.wait(MINUTE)
    assert list(story.state.workloads) == ["default/overran", "default/paused"]
    story.wait(MINUTE)
    assert list(story.state.workloads) == ["default/paused"]


def test_only_so_many_finished_workloads_are_kept_and_their_payload_goes_with_the_last():
    story = Story(*queue("a"), configuration={"tidegate": {"retention": {"maxFinishedWorkloads": 1}}})
    for name, payload in (("one", "shared"), ("two", "shared"), ("three", "own")):
        story.submit(name, payload={"run": payload})
        story.finish(name)
    assert list(story.state.workloads) == ["default/three"]
    assert list(story.state.payload_users) == [story["three"].payload]


def test_a_backoff_and_the_time_run_under_another_controller_still_count():
    story = Story(*queue("a"))
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "u"}
    past = {"executionMs": 60 * SECOND, "requeueAt": story.now + MINUTE}
    story.submit("job", maxExecutionSeconds=100, owner=owner, past=past)
    story.change_leader()
    story.wait(MINUTE - 1)
    assert story["job"].state == "Pending"
    story.wait(1)
    story.wait(40 * SECOND - 1)
    assert story["job"].state == "Admitted"
    story.wait(1)
    assert story["job"].eviction.cause == "MaximumExecutionTimeExceeded"


def test_maximum_execution_time_starts_afresh_even_if_activation_comes_while_the_work_is_stopping():
    story = Story(*queue("a"))
    story.submit("job", maxExecutionSeconds=60)
    story.wait(MINUTE)
    story.send(("update", {"name": "job", "active": True}))
    story.release("job")
    story.wait(MINUTE - 1)
    assert (story["job"].state, story["job"].attempt) == ("Admitted", 2)


def test_a_postponed_start_gives_its_quota_back_for_ever_longer():
    story = Story(*queue("a", cpu=1))
    story.submit("w")
    for attempt, wait_s in enumerate((2, 4, 8, 16, 32, 64, 128, 256, 300, 300), 1):
        assert (story["w"].state, story["w"].attempt) == ("Admitted", attempt)
        story.send(("postpone", {"name": "w", "attempt": attempt, "message": "not now"}))
        story.release("w")
        story.wait(1000 * wait_s - 1)
        assert story["w"].state == "Pending"
        story.wait(1)
    story.send(("postpone", {"name": "w", "attempt": 1}))
    assert story["w"].state == "Admitted"
