"""A job that someone else admitted is charged what its pods take, not what it was charged there."""

from tests.support.stories.story import Story, queue

OWNER = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "u"}


def adopt(count, usage, requests, attempt=0):
    template = {"spec": {"containers": [{"resources": {"requests": requests}}]}}
    assigned = {"name": "main", "count": count, "flavors": dict.fromkeys(usage, "default"), "usage": usage}
    job = {"name": "job", "uid": "u", "queue": "a", "executor": "kubernetes", "owner": OWNER}
    admission = {"attempt": attempt, "clusterQueue": "a", "podSets": [assigned]}
    return "adopt", job | {"podSets": [{"count": count, "template": template}], "admission": admission}


def usage(story):
    return story["job"].admission.pod_sets[0].usage


def test_usage_is_worked_out_again_and_what_the_pods_do_not_show_is_kept():
    story = Story(*queue("a", flavors={"default": {"cpu": 4, "memory": "8Gi"}}))
    story.send(adopt(2, {"cpu": "16", "example.com/claimed": "2"}, {"cpu": "1", "memory": "1Gi"}))
    assert usage(story) == {"cpu": "2", "memory": "2Gi", "example.com/claimed": "2"}


def test_an_admission_of_our_own_is_taken_as_it_is():
    story = Story(*queue("a", cpu=4))
    story.send(adopt(2, {"cpu": "3"}, {"cpu": "1"}, attempt=1))
    assert usage(story) == {"cpu": "3"}


def test_a_running_job_is_charged_for_more_pods_within_its_attempt_even_over_quota():
    story = Story(*queue("a", cpu=4))
    story.send(adopt(0, {}, {"cpu": "1"}, attempt=3))
    admitted_at = story["job"].admitted_at
    story.send(adopt(5, {}, {"cpu": "1"}), adopt(5, {}, {"cpu": "1"}))
    story.submit("next")
    assert (usage(story), story["job"].attempt, story["job"].admitted_at) == ({"cpu": "5"}, 3, admitted_at)
    assert story["next"].state == "Pending"
    story.finish("job", attempt=3)
    assert story["next"].state == "Admitted"
