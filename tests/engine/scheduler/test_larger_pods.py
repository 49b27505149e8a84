"""A running workload whose pods turn out to be larger waits for the difference, and keeps its attempt."""

import pytest

from tests.engine.scheduler.test_growth import PREEMPTS, held, resize, used
from tests.support.stories.story import SECOND, Story, flavor, queue
from tidegate.engine.answers.explain import explain


def submit(story, name, count=1, **fields):
    story.submit(name, count=count, executor="kubernetes", **fields)


def enlarge(story, name, **requests):
    sizes = {"main": {resource: str(each) for resource, each in requests.items()}} if requests else {}
    story.send(("resize", {"name": name, "realRequests": sizes}))


def test_the_difference_waits_for_quota_at_the_age_of_its_workload():
    story = Story(*queue("a", 5, queueingStrategy="StrictFIFO"))
    submit(story, "x", 2)
    story.submit("other", cpu=3)
    story.wait(SECOND)
    story.submit("younger", cpu=2)
    story.wait(SECOND)
    enlarge(story, "x", cpu=2)
    assert (used(story), story["x"].pod_sets[0].real_requests) == ({"default": 5}, {})
    assert "to larger pods, cpu=2 each" in str(explain(story.state, "default/x", story.now).findings)
    story.change_leader()
    story.finish("other")
    assert (used(story), story["x"].attempt, story["x"].growth) == ({"default": 4}, 1, None)
    assert (story["x"].pod_sets[0].real_requests, story["younger"].state) == ({"cpu": "2"}, "Pending")


def test_a_wish_can_be_taken_back():
    story = Story(*queue("a", 1))
    submit(story, "x")
    enlarge(story, "x", cpu=2)
    enlarge(story, "x")
    story.apply(*queue("a", 2))
    assert (used(story), story["x"].growth) == ({"default": 1}, None)


def test_it_needs_nothing_for_pods_that_are_done_or_were_not_admitted():
    story = Story(*queue("a", 3))
    submit(story, "x", 5, minCount=1)
    enlarge(story, "x", cpu=3)
    story.send(("reclaim", {"name": "x", "pods": {"main": 4}}))
    assert (used(story), story["x"].growth, story["x"].pod_sets[0].count) == ({"default": 3}, None, 5)


def test_a_new_resource_comes_from_the_flavor_that_it_runs_on():
    quotas = {"default": {"cpu": 1, "memory": 0}, "spot": {"cpu": 9, "memory": 9}}
    story = Story(flavor("spot"), *queue("a", flavors=quotas))
    submit(story, "x")
    enlarge(story, "x", cpu=1, memory=1)
    assert story["x"].growth
    story.apply(*queue("a", flavors=quotas | {"default": {"cpu": 0, "memory": 1}}))
    assert story["x"].admission.pod_sets[0].flavors == {"cpu": "default", "memory": "default"}


def test_of_what_the_queue_does_not_cover_only_what_any_sidecar_needs_is_free():
    story = Story(*queue("a", 1))
    submit(story, "x")
    enlarge(story, "x", memory="1Gi")
    assert story["x"].growth is None
    enlarge(story, "x", **{"example.com/gpu": 1})
    assert story["x"].growth


def test_it_preempts_for_the_difference_and_more_pods_come_at_the_new_size():
    story = Story(*queue("a", 4, preemption=PREEMPTS))
    submit(story, "x", priority=1)
    story.submit("low", cpu=3)
    enlarge(story, "x", cpu=2)
    resize(story, "x", 2)
    story.send(("release", {"name": "low", "attempt": 1}))
    assert (held(story, "x"), used(story), story["low"].state) == (2, {"default": 4}, "Pending")


def test_pods_that_asked_for_nothing_are_charged_on_the_flavor_that_counts_them():
    quotas = {"default": {"cpu": 1, "pods": 0}, "spot": {"cpu": 1, "pods": 1}}
    story = Story(flavor("spot"), *queue("a", flavors=quotas))
    submit(story, "x", requests={})
    enlarge(story, "x", cpu=1)
    assert story["x"].admission.pod_sets[0].flavors == {"cpu": "spot", "pods": "spot"}


@pytest.mark.parametrize("wish", [{"realRequests": {"main": {"memory": "2"}}}, {"pods": {"main": 2}}])
def test_work_on_two_flavors_of_one_group_does_not_grow_on_one_by_the_room_of_the_other(wish):
    quotas = {"default": {"cpu": 9, "memory": 9}, "spot": {"cpu": 9, "memory": 1}}
    story = Story(flavor("spot"), *queue("a", flavors=quotas))
    requests, flavors = {"cpu": "1", "memory": "1"}, {"cpu": "default", "memory": "spot"}
    assigned = {"name": "main", "count": 1, "flavors": flavors, "usage": requests}
    admission = {"attempt": 1, "clusterQueue": "a", "podSets": [assigned]}
    story.send(
        ("adopt", {"name": "x", "queue": "a", "executor": "kubernetes", "requests": requests, "admission": admission})
    )
    story.send(("resize", {"name": "x", **wish}))
    assert story.state.queues["a"].held["spot", "memory"].used == 1
    assert "flavors default and spot" in str(explain(story.state, "default/x", story.now).findings)


def test_a_workload_that_is_not_ready_does_not_block_its_own_larger_pods():
    story = Story(*queue("a", 5), configuration={"waitForPodsReady": {"timeout": "5m", "blockAdmission": True}})
    submit(story, "x")
    submit(story, "next")
    enlarge(story, "x", cpu=2)
    assert (used(story), story["x"].growth, story["next"].state) == ({"default": 2}, None, "Pending")


def test_resources_do_not_pile_up_past_their_limit():
    story = Story(*queue("a", 5), configuration={"resources": {"quotaCheckStrategy": "IgnoreUndeclared"}})
    submit(story, "x")
    enlarge(story, "x", **{f"a.io/r{number}": 1 for number in range(200)})
    with pytest.raises(AssertionError, match="at most 256"):
        enlarge(story, "x", **{f"b.io/r{number}": 1 for number in range(200)})
