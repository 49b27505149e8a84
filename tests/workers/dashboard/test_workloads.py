"""What a workload's page is given."""

from tests.engine.handlers.test_many_parents import after_many, finish
from tidegate.workers.dashboard.workloads import detail


def test_it_does_not_wait_for_newer_work_under_the_name_of_a_parent_that_has_succeeded():
    story = after_many(100)
    finish(story, [0])
    story.submit("p0", uid="again")
    assert detail(story.state, story["child"])["after"] == [f"p{number}" for number in range(1, 100)]
