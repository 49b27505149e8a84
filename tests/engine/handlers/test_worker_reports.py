"""What workers report beside an end: a command's start and pauses, and that it must queue again."""

from tests.support.stories.story import HOUR, SECOND, Story, queue
from tidegate.engine.answers.simulation.what_if import Proposal, replay
from tidegate.engine.state.state import State


def on_a_worker(limit_s):
    story = Story(*queue("a", 1))
    story.submit("job", executor="rq", maxExecutionSeconds=limit_s)
    return story


def report(story, op, attempt=1, **fields):
    story.send((op, {"name": "job", "attempt": attempt, **fields}))


def runs_for_exactly(story, length_ms):
    story.wait(length_ms - 1)
    assert story["job"].state == "Admitted"
    story.wait(1)
    assert story["job"].deactivation_cause == "MaximumExecutionTimeExceeded"


def test_a_time_limit_leaves_out_the_wait_for_a_worker_and_pauses_and_repeats_change_nothing():
    story = on_a_worker(100)
    story.wait(HOUR)
    report(story, "start", sinceMs=2 * SECOND)
    story.wait(30 * SECOND)
    for paused_ms in (0, 20 * SECOND, 20 * SECOND, 5 * SECOND):
        report(story, "start", pausedMs=paused_ms)
    runs_for_exactly(story, 88 * SECOND)


def test_a_new_leader_waits_briefly_to_hear_of_a_pause():
    story = on_a_worker(100)
    report(story, "start")
    story.now += HOUR
    story.change_leader()
    runs_for_exactly(story, 10 * SECOND)


def test_requeued_work_uses_no_retry_and_is_charged_only_the_time_that_it_ran():
    story = on_a_worker(100)
    story.wait(HOUR)
    for _ in range(2):
        report(story, "requeue", reason="WorkerStopped", used={"runMs": 40 * SECOND})
    assert (story["job"].state, story["job"].attempt, story["job"].failures) == ("Admitted", 2, 0)
    story.wait(HOUR)
    report(story, "requeue", attempt=2, reason="WorkerStopped")
    report(story, "start", attempt=3)
    runs_for_exactly(story, 60 * SECOND)


def test_cancelled_work_does_not_queue_again():
    story = on_a_worker(100)
    story.send(("cancel", {"name": "job"}))
    report(story, "requeue", reason="WorkerStopped")
    assert story["job"].outcome == "Cancelled"


def test_a_replay_repeats_late_starts_and_stopped_workers():
    story = on_a_worker(100)
    story.submit("next")
    story.wait(HOUR)
    report(story, "start")
    story.wait(40 * SECOND)
    report(story, "requeue", reason="WorkerStopped")
    story.wait(SECOND)
    report(story, "start", attempt=2)
    story.wait(60 * SECOND)
    story.release("job")
    story.wait(SECOND)
    story.finish("next")
    comparison = replay(State(), story.events, Proposal([], None), story.now)
    assert (comparison.same_order, comparison.before.total.admissions) == (True, 3)
    assert comparison.after.total == comparison.before.total
