"""What the engine makes of machines: how often work may lose one, and who may run on one."""

import pytest

from tests.support.stories.story import Story, flavor, queue


def report(story, state="Serving", name="m", **fields):
    story.send(
        ("machine", {"name": name, "pool": "default", "allocatable": {"cpu": 2, "pods": 9}, "state": state} | fields)
    )


@pytest.fixture
def story():
    story = Story(*queue("a"))
    report(story)
    story.submit("work", executor="rq", payload={"command": ["true"]}, tolerations=[{"operator": "Exists"}])
    return story


def lose_by_silence(story):
    report(story, "Lost")
    story.release("work")
    report(story)


def lose_by_report(story):
    story.send(("requeue", {"name": "work", "attempt": story["work"].attempt, "reason": "MachineLost"}))


@pytest.mark.parametrize("lose", [lose_by_silence, lose_by_report])
def test_work_outlives_five_lost_machines_and_not_a_sixth(story, lose):
    for _ in range(5):
        lose(story)
        story.change_leader()
    assert (story["work"].state, story["work"].attempt, story["work"].failures) == ("Admitted", 6, 0)
    lose(story)
    assert (story["work"].outcome, story["work"].reason) == ("Failed", "MachineLost")


def test_drains_and_reboots_are_not_losses_and_no_toleration_resists_a_drain(story):
    for _ in range(7):
        story.send(("drain", {"name": "m", "policy": "HoldAndDrain"}))
        story.release("work")
        report(story)
        assert story["work"].state == "Pending"
        story.send(("drain", {"name": "m", "policy": "None"}))
        report(story, "Stopped")
        story.release("work")
        report(story)
    assert (story["work"].state, story["work"].attempt) == ("Admitted", 15)


def test_a_repeated_report_logs_nothing(story):
    before = len(story.events)
    report(story)
    assert len(story.events) == before


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"nodes": 2}, "nodes: is only for a command"),
        ({"nodes": 2, "count": 2, "executor": "rq"}, "cannot be given with"),
    ],
)
def test_nodes_is_refused_where_it_would_mean_nothing(story, fields, message):
    story.send(("submit", {"name": "other", "queue": "a", **fields}), may_fail=True)
    assert message in story.events[-1].fact.message


def test_a_flavors_labels_choose_among_machines(story):
    story.apply(flavor("fast", nodeLabels={"speed": "high"}), *queue("b", flavors={"fast": {"cpu": 4}}))
    story.submit("choosy", "b", executor="rq", payload={"command": ["true"]})
    assert story["choosy"].state == "Pending"
    report(story, name="n", labels={"speed": "high"})
    assert story["choosy"].hosts == ["n"]
