"""A workload's attempts, from the log and from its record."""

from tests.support.stories.story import MINUTE, START, Story, queue
from tidegate.engine.answers.history import history
from tidegate.engine.fold.evolve import fold
from tidegate.engine.protocol.arrays import ARRAY_LABEL

OWNER = {"apiVersion": "batch/v1", "kind": "Job", "name": "nightly", "uid": "j1"}


def three_attempts():
    story = Story(*queue("a", 1, preemption={"withinClusterQueue": "LowerPriority"}))
    story.submit("x", uid="u1", owner=OWNER, annotations={"tidegate/retries": "1"})
    steps = [
        lambda: story.submit("urgent", priority=1),
        lambda: story.release("x"),
        lambda: story.finish("urgent"),
        lambda: story.finish("x", "Failed", exitCode=3),
        lambda: story.finish("x"),
    ]
    for step in steps:
        story.wait(MINUTE)
        step()
    return story


def minutes(attempt):
    times = attempt.queued_at, attempt.admitted_at, attempt.evicted_at, attempt.ended_at
    return [at and (at - START) // MINUTE for at in times]


def test_every_attempt_is_told_by_the_name_of_a_deleted_job():
    story = three_attempts()
    story.send(("delete", {"kind": "Workload", "name": "x", "uid": "u1"}))
    (life,) = history("default/nightly", story.events)
    assert [(minutes(each), each.result, each.exit_code) for each in life.attempts] == [
        ([0, 0, 1, 2], "Preempted", None),
        ([2, 3, None, 4], "Failed", 3),
        ([4, 4, None, 5], "Succeeded", None),
    ]
    assert life.attempts[0].eviction.preemptor == "default/urgent"
    assert (life.is_complete, life.outcome, life.deleted_at) == (True, "Succeeded", story.now)
    assert life.entries[4].text == "attempt 2 in ClusterQueue a, flavor default, after waiting 1m"


def test_a_name_that_is_used_again_has_two_lives():
    story = three_attempts()
    story.submit("x", uid="u2")
    assert [(life.uid, len(life.attempts)) for life in history("default/x", story.events)] == [("u1", 3), ("u2", 1)]
    assert [life.uid for life in history("default/nightly", story.events)] == ["u1"]


def test_the_record_stands_in_for_trimmed_events():
    events = three_attempts().events
    cut = next(index for index, event in enumerate(events) if event.type == "Retried")
    (life,) = history("default/x", events[cut:], fold(events[:cut]).workloads["default/x"])
    assert not life.is_complete
    assert [(each.number, minutes(each)) for each in life.attempts] == [(2, [2, 3, None, 4]), (3, [4, 4, None, 5])]


def test_an_array_is_told_member_by_member():
    story = Story(*queue("a"))
    story.submit("sweep-0", labels={ARRAY_LABEL: "sweep"})
    trimmed = len(story.events)
    story.submit("sweep-1", labels={ARRAY_LABEL: "sweep"})
    story.submit("sweep-stakes")
    assert [life.name for life in history("default/sweep", story.events)] == ["sweep-0", "sweep-1"]
    assert history("other/sweep", story.events) == []
    lives = history("default/sweep", story.events[trimmed:], members=fold(story.events[:trimmed]).workloads.values())
    assert [(life.name, life.is_complete) for life in lives] == [("sweep-0", False), ("sweep-1", True)]
