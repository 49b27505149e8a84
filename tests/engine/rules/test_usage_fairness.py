import pytest

from tests.support.stories.story import MINUTE, Story, local_queue, manifest, queue
from tidegate.engine.rules.usage_fairness import local_queue_usage

CONFIGURATION = {"admissionFairSharing": {"usageHalfLifeTime": "10m", "usageSamplingInterval": "5m"}}
BY_USAGE = {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}}
ALPHA = 1 - 0.5**0.5


def shared(cpu, **spec):
    return Story(*queue("a", cpu=cpu, **spec), local_queue("b", "a"), configuration=CONFIGURATION)


def usage(story, name):
    return local_queue_usage(story.state, story.state.local_queues["default", name])


def test_usage_takes_an_entry_penalty_moves_towards_what_runs_and_then_halves_each_half_life():
    story = shared(4, **BY_USAGE)
    story.submit("job", cpu=4)
    assert usage(story, "a") == pytest.approx(4 * ALPHA)
    story.wait(5 * MINUTE)
    assert usage(story, "a") == pytest.approx(2)
    story.finish("job")
    story.change_leader()
    story.wait(10 * MINUTE)
    assert usage(story, "a") == pytest.approx(1)
    assert story.status("LocalQueue/default/a").fair_sharing.admission_fair_sharing_status.consumed_resources == {
        "cpu": "1"
    }


@pytest.mark.parametrize(("spec", "winner"), [(BY_USAGE, "newcomer"), ({}, "regular")])
def test_the_local_queue_that_used_less_goes_first_whatever_the_priority(spec, winner):
    story = shared(1, **spec)
    story.submit("earlier")
    story.submit("regular", priority=9)
    story.submit("newcomer", queue="b")
    story.finish("earlier")
    assert story[winner].state == "Admitted"


def test_a_burst_is_split_by_weight():
    story = shared(8, **BY_USAGE)
    story.apply(manifest("LocalQueue", "b", spec={"clusterQueue": "a", "fairSharing": {"weight": 3}}))
    story.send(*(("submit", {"name": f"{q}{n}", "queue": q, "requests": {"cpu": 1}}) for q in "ab" for n in range(8)))
    assert [story.status(f"LocalQueue/default/{name}").admitted_workloads for name in "ab"] == [2, 6]


def test_the_heavier_user_is_preempted_first():
    story = shared(4, **BY_USAGE, preemption={"withinClusterQueue": "LowerPriority"})
    story.submit("heavy", cpu=3, priority=5)
    story.submit("light", queue="b")
    story.submit("urgent", queue="b", priority=9)
    assert (story["heavy"].state, story["light"].state) == ("Evicting", "Admitted")
