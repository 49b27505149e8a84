"""What the core holds for work that a worker runs, whichever client sends it."""

import json

import pytest

from tests.support.stories.story import Story, queue
from tidegate.engine.core import decide
from tidegate.engine.protocol.commands import InboxEntry


@pytest.mark.parametrize(
    ("counted", "asked", "charged"),
    [
        ({"cpu": 4, "memory": "8Gi"}, {"memory": "1Gi"}, {"cpu": "1", "memory": "1Gi"}),
        ({"cpu": 4}, {}, {"cpu": "1"}),
        ({"cpu": 4}, {"cpu": 0}, {"cpu": "0"}),
        ({"nvidia.com/gpu": 4}, {"nvidia.com/gpu": 1}, {"nvidia.com/gpu": "1"}),
    ],
)
def test_a_command_takes_one_cpu_unless_told_where_its_queue_counts_them(counted, asked, charged):
    story = Story(*queue("a", flavors={"default": counted}))
    story.submit("x", requests=asked, executor="rq")
    assert (story["x"].state, story["x"].pod_sets[0].requests) == ("Admitted", charged)


REPORTS = [("finish", {"outcome": "Succeeded"}), ("release", {"attempt": 1}), ("reclaim", {"pods": {"main": 1}})]


def report_on_submissions(story, op, fields):
    story.send(("cancel", {"name": "x"}))
    entry = InboxEntry("submissions", "1-0", op, json.dumps({"name": "x", **fields}).encode())
    return decide(story.state, [entry], story.now).events


@pytest.mark.parametrize(("op", "fields"), REPORTS)
def test_only_its_worker_can_free_the_quota_of_a_running_command(op, fields):
    story = Story(*queue("a"))
    story.submit("x", executor="rq")
    story.send(("start", {"name": "x", "attempt": 1}))
    (event,) = report_on_submissions(story, op, fields)
    assert "a worker is running x, and reports its end" in event.fact.message
    assert story["x"].holds_quota


@pytest.mark.parametrize("executor", ["rq", "kubernetes"])
@pytest.mark.parametrize(("op", "fields"), REPORTS)
def test_a_client_with_full_access_reports_on_work_that_no_worker_runs(executor, op, fields):
    story = Story(*queue("a"))
    story.submit("x", executor=executor)
    (event,) = report_on_submissions(story, op, fields)
    assert event.type == ("Reclaimed" if op == "reclaim" else "Finished")
