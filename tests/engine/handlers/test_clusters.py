"""An instance belongs to one cluster."""

import pytest

from tests.support.stories.story import Story, queue
from tidegate.engine.fold.evolve import fold
from tidegate.engine.protocol.events import ClusterAttached, Event


def attach(cluster, synced=True):
    return "attach", {"cluster": cluster, "synced": synced}


@pytest.mark.parametrize("command", [attach("b"), attach("b", False), ("detach", {"cluster": "b"})])
@pytest.mark.parametrize("synced", [True, False])
def test_another_cluster_is_refused(command, synced):
    story = Story()
    story.send(attach("a", synced), command, may_fail=True)
    assert "belongs to the cluster a, not to b" in story.events[-1].fact.message
    assert story.state.base.clusters == {"a": synced}


def test_detaching_ends_the_hold_and_frees_the_instance():
    story = Story(*queue("a"))
    story.send(attach("first", False))
    story.submit("waiting")
    story.change_leader()
    assert story["waiting"].state == "Pending"
    story.send(*[("detach", {"cluster": "first"})] * 2)
    assert story["waiting"].state == "Admitted"
    story.send(attach("second"))
    assert fold(story.events).base.clusters == {"second": True}


def test_of_several_in_an_old_log_the_first_to_come_back_keeps_the_instance():
    story = Story(*queue("a"))
    for fact in (ClusterAttached("gone", False), ClusterAttached("live", True)):
        story.events.append(Event(story.now, story.events[-1].seq + 1, "", fact))
    story.change_leader()
    story.submit("waiting")
    story.send(attach("third"), attach("live"), attach("gone"), may_fail=True)
    assert story.state.base.clusters == {"live": True}
    assert story["waiting"].state == "Admitted"
