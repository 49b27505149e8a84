"""A running workload grows into quota and shrinks again, within one attempt."""

import msgspec
import pytest

from tests.support.auditors.nodes import NodeAuditor
from tests.support.stores.instance import facts_of
from tests.support.stories.gangs import HOST, RACK, gang, racks, where
from tests.support.stories.mixed_story import mixed_story
from tests.support.stories.story import HOUR, MINUTE, SECOND, Story, flavor, manifest, queue
from tidegate.engine.answers.explain import explain
from tidegate.engine.answers.history import history
from tidegate.engine.answers.usage import usage
from tidegate.engine.core import decide
from tidegate.engine.fold.evolve import fold
from tidegate.engine.protocol.commands import InboxEntry

PREEMPTS = {"withinClusterQueue": "LowerPriority"}


def resize(story, name, count, **fields):
    story.send(("resize", {"name": name, "pods": {"main": count}, **fields}))


def held(story, name):
    return story[name].admission.counts["main"]


def used(story, name="a"):
    return {flavor: cell.used // 1000 for (flavor, _), cell in story.state.queues[name].held.items() if cell.used}


def test_it_grows_when_quota_comes_free_and_what_it_gives_back_goes_to_others():
    story = Story(*queue("a", 4))
    story.submit("x", count=2)
    story.submit("other", cpu=2)
    resize(story, "x", 4)
    assert (held(story, "x"), story.status("ClusterQueue/a").pending_workloads) == (2, 1)
    story.change_leader()
    story.finish("other")
    assert (held(story, "x"), story["x"].attempt, story["x"].growth, used(story)) == (4, 1, None, {"default": 4})
    story.submit("next", cpu=3)
    resize(story, "x", 1)
    assert (story["next"].state, story["x"].pod_sets[0].count, used(story)) == ("Admitted", 1, {"default": 4})


def test_a_growth_stands_in_line_from_when_it_was_first_asked_for():
    story = Story(*queue("a", 4, queueingStrategy="StrictFIFO"))
    story.submit("x")
    for name in "pqr":
        story.submit(name)
    for step in (lambda: story.submit("early"), lambda: resize(story, "x", 2), lambda: story.submit("late")):
        story.wait(SECOND)
        step()
    resize(story, "x", 3)
    story.finish("p")
    story.finish("q")
    assert (story["early"].state, held(story, "x"), story["late"].state) == ("Admitted", 1, "Pending")
    resize(story, "x", 1)
    assert story["late"].state == "Admitted"


def test_it_keeps_its_flavor_and_may_borrow():
    quotas = {"default": {"cpu": 2}, "spot": {"cpu": 9}}
    story = Story(flavor("spot"), *queue("a", flavors=quotas, cohortName="c"))
    story.submit("x", count=2)
    resize(story, "x", 3)
    assert used(story) == {"default": 2}
    story.apply(*queue("b", 1, cohortName="c"))
    assert used(story) == {"default": 3}


def test_it_preempts_for_the_difference_and_claims_it():
    story = Story(*queue("a", 4, preemption=PREEMPTS))
    story.submit("x", count=2, priority=5)
    story.submit("spared")
    story.submit("victim")
    resize(story, "x", 3)
    assert [story[each].state for each in ("x", "spared", "victim")] == ["Admitted", "Admitted", "Evicting"]
    assert explain(story.state, "default/x", story.now).growth == "Starting"
    story.change_leader()
    story.release("victim")
    assert (held(story, "x"), story["x"].claim, story["victim"].state) == (3, None, "Pending")


def test_it_never_preempts_itself():
    story = Story(*queue("a", 2, preemption={"withinClusterQueue": "LowerOrNewerEqualPriority"}))
    story.submit("x", count=2)
    resize(story, "x", 3, askedAt=1)
    assert (story["x"].state, held(story, "x")) == ("Admitted", 2)


def test_an_eviction_stops_all_of_it_and_ends_its_growth():
    story = Story(*queue("a", 2, preemption=PREEMPTS))
    story.submit("x", count=2)
    resize(story, "x", 3)
    story.submit("urgent", priority=1)
    assert (story["x"].state, story["x"].growth, story.state.increments) == ("Evicting", None, {})
    story.release("x")
    resize(story, "x", 1)
    assert (story["x"].attempt, held(story, "x")) == (2, 1)


def test_a_resize_for_another_revision_changes_nothing():
    story = Story(*queue("a", 4))
    story.submit("x", count=2)
    resize(story, "x", 1, revision=0)
    resize(story, "x", 4, revision=1)
    resize(story, "x", 1, revision=0)
    assert (held(story, "x"), story["x"].revision) == (4, 3)


def test_the_commit_script_is_asked_to_check_a_growth():
    story = racks("a1-1 a1-2")
    story.send(gang("x"))
    entry = InboxEntry("control", "9-0", "resize", b'{"name":"x","pods":{"main":2}}')
    decision = decide(story.state, [entry], story.now)
    assert decision.quota_changes == [("reserve", "ClusterQueue/a", ("racks", "nvidia.com/gpu"), 4)]
    assert decision.place_changes == [("place", "a1-2", {"nvidia.com/gpu": 4, "pods": 1})]


def test_admission_checks_are_asked_again():
    status = {"conditions": [{"type": "Active", "status": "True"}]}
    check = manifest("AdmissionCheck", "gate", spec={"controllerName": "test"}, status=status)
    story = Story(check, *queue("a", admissionChecksStrategy={"admissionChecks": [{"name": "gate"}]}))
    story.submit("x")
    story.send(("check", {"name": "x", "check": "gate", "state": "Ready"}))
    resize(story, "x", 2)
    story.send(("check", {"name": "x", "check": "gate", "state": "Ready", "revision": 0}))  # It was on its way.
    assert (story["x"].state, held(story, "x"), story["x"].checks[0].state) == ("Admitted", 2, "Pending")
    story.send(("check", {"name": "x", "check": "gate", "state": "Ready", "revision": story["x"].revision}))
    assert story["x"].checks[0].state == "Ready"


def test_a_growth_that_the_log_has_lost_is_adopted_even_over_quota():
    story = Story(*queue("a", 2))
    story.submit("x")
    assigned = {"name": "main", "count": 3, "flavors": {"cpu": "default"}, "usage": {"cpu": "3"}}
    admission = {"attempt": 1, "clusterQueue": "a", "podSets": [assigned]}
    story.send(*[("adopt", {"name": "x", "queue": "a", "requests": {"cpu": 1}, "admission": admission})] * 2)
    assert (held(story, "x"), used(story)) == (3, {"default": 3})


@pytest.mark.parametrize(
    ("fields", "pods", "problem"),
    [
        ({"count": 2, "minCount": 1}, {"main": 3}, "has a minCount"),
        ({}, {"workers": 3}, "has no pod set"),
        ({"executor": "rq", "payload": {"command": ["true"]}}, {"main": 3}, "on workers cannot be resized"),
    ],
)
def test_what_cannot_be_resized_is_refused(fields, pods, problem):
    story = Story(*queue("a"))
    story.submit("x", **fields)
    story.send(("resize", {"name": "x", "pods": pods}), may_fail=True)
    assert problem in story.events[-1].fact.message


def test_placed_pods_stay_where_they_are_and_new_ones_join_their_required_domain():
    story = racks("a1-1 a1-2 a2-1 a2-2 a2-3")
    story.send(gang("x", 2, request={"required": RACK}))
    assert where(story, "x") == {"a1-1": 1, "a1-2": 1}
    resize(story, "x", 3)
    assert held(story, "x") == 2
    resize(story, "x", 1, occupied={"main": [{"values": ["a1-2"], "count": 1}]})
    assert where(story, "x") == {"a1-2": 1}
    resize(story, "x", 2)
    assert where(story, "x") == {"a1-1": 1, "a1-2": 1}


def test_it_grows_from_no_pods_and_preempts_for_room_on_a_node_that_it_uses():
    story = racks("a1-1", preemption=PREEMPTS)
    story.send(gang("x", 0, 2, request={"required": HOST}, priority=1), gang("victim", 1, 2))
    resize(story, "x", 1)
    resize(story, "x", 2)
    story.release("victim")
    assert where(story, "x") == {"a1-1": 2}


def test_explain_history_usage_and_metrics_tell_of_it():
    story = Story(*queue("a", 4))
    story.submit("x")
    story.submit("other", cpu=3, maxExecutionSeconds=3600)
    resize(story, "x", 5)
    assert explain(story.state, "default/x", story.now).growth == "NeverFits"
    resize(story, "x", 3)
    story.wait(MINUTE)
    answer = explain(story.state, "default/x", story.now)
    assert (answer.verdict, answer.growth, answer.estimate.starts_at) == ("Running", "NotYet", story.now + 59 * MINUTE)
    assert answer.summary.endswith("Its growth fits ClusterQueue a, but not yet: too little cpu is free.")
    assert [each.workload for each in answer.holders] == ["default/other"]
    story.wait(59 * MINUTE - 1)
    story.finish("other")
    story.wait(HOUR)
    resize(story, "x", 2)
    story.wait(HOUR)
    assert usage(story.state, "clusterqueue", None, None, story.now).rows[0].hours["cpu"] == pytest.approx(3 + 6)
    (life,) = history("default/x", story.events)
    assert [(each.type, each.text) for each in life.entries[-3:]] == [
        ("ResizeAsked", "it asks to grow from 1 to 3 pods"),
        ("Grown", "from 1 to 3 pods"),
        ("Shrunk", "from 3 to 2 pods"),
    ]
    assert fold(story.events).base.tallies.scopes["ClusterQueue/a"]["grown"]


def test_a_preemption_loses_what_it_held_at_every_size_of_that_attempt():
    story = Story(*queue("a", 4, preemption=PREEMPTS))
    story.submit("x", count=2)
    for lost in (8, 16):
        for count in (4, 2):
            story.wait(HOUR)
            resize(story, "x", count)
        story.wait(HOUR)
        story.submit(f"urgent-{lost}", cpu=4, priority=1)
        story.release("x")
        story.finish(f"urgent-{lost}")
        [row] = usage(story.state, "clusterqueue", None, None, story.now).rows
        assert row.lost_hours["cpu"] == pytest.approx(lost, abs=0.01)


@pytest.mark.parametrize("nodes", [False, True], ids=["quota", "nodes"])
@pytest.mark.parametrize("seed", range(6))
def test_random_resizes_fare_the_same_without_shortcuts_and_fold_again(seed, nodes):
    settings = ({"scheduler": {"shortcuts": each}} for each in (True, False))
    on, off = (mixed_story(seed, each, length=25, nodes=nodes, resizes=3) for each in settings)
    assert on.events[2:] == off.events[2:]
    assert "ResizeAsked" in [event.type for event in on.events]
    assert facts_of(fold(on.events)) == facts_of(on.state)
    auditor = NodeAuditor()
    for event in on.events if nodes else ():
        assert not auditor.see(event.type, event.workload, msgspec.json.decode(msgspec.json.encode(event.fact)))
    for key in list(on.state.increments)[:2]:
        assert explain(on.state, key, on.now).growth
