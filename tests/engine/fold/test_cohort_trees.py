"""A change rebuilds its own trees and no others, and trees have a greatest depth."""

import json
import random

import msgspec
import pytest

from tests.support.stories.story import Story, flavor, local_queue, manifest, queue
from tests.support.work import counted_calls
from tidegate.engine.core import decide
from tidegate.engine.fold.decision import Decision
from tidegate.engine.fold.evolve import restore
from tidegate.engine.model.objects.manifests import parse_manifest
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.protocol.events import Applied
from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.state import Base
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.commit.batch import BatchWriter


def cohort(name, parent=""):
    return manifest("Cohort", name, spec={"parentName": parent} if parent else {})


def chain(length, prefix="c"):
    return [cohort(f"{prefix}{n}", f"{prefix}{n - 1}" if n else "") for n in range(length)]


def rejections(story):
    return [event.fact.message for event in story.events if event.type == "Rejected"]


@pytest.mark.parametrize(
    "change",
    [queue("new"), [flavor("new")], [cohort("new")], queue("q0", 9, cohortName="c0"), [cohort("c0", "c1")]],
    ids=["queue", "flavor", "cohort", "quota", "parent"],
)
def test_a_change_costs_the_same_however_many_other_trees_there_are(change):
    def cost(queues):
        story = Story(*(each for n in range(queues) for each in queue(f"q{n}", cohortName=f"c{n // 5}")))
        batches = BatchWriter({}, story.state.tail)
        batches.batch(Decision(story.state, story.now))
        entries = [InboxEntry("control", "9-0", "apply", json.dumps(each).encode()) for each in change]
        with counted_calls() as work:
            batch = batches.batch(decide(story.state, entries, story.now))
        return work.calls, len(batch.quota), len(batch.views["statuses"])

    few, many = cost(20), cost(400)
    assert many[0] <= 1.1 * few[0]
    assert many[1:] == few[1:]


def test_many_objects_in_one_batch_cost_their_sum_and_not_their_product():
    def cost(count):
        story = Story(*queue("a"), *(local_queue("l", "a", f"n{n}") for n in range(count)))
        story.send(*(("submit", {"name": f"w{n}", "queue": "a", "active": False}) for n in range(count)))
        namespaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"n{n}"}} for n in range(count)]
        classes = [manifest("WorkloadPriorityClass", f"p{n}", value=n) for n in range(count)]
        with counted_calls() as work:
            story.apply(*namespaces, *classes, *(queue("a", n)[0] for n in range(count)))
        return work.calls

    cost(200)  # Fills the caches of parsed names and quantities.
    assert cost(200) < 4.4 * cost(50)


def test_a_tree_may_be_32_cohorts_deep():
    story = Story(*chain(32), *queue("a", cohortName="c31"))
    story.submit("w")
    assert story["w"].state == "Admitted"
    for too_deep in (cohort("c32", "c31"), cohort("c0", "above")):
        story.send(("apply", too_deep), may_fail=True)
    assert [each.endswith("more than 32 Cohorts deep") for each in rejections(story)] == [True, True]


def test_two_trees_cannot_be_joined_into_one_that_is_too_deep():
    story = Story(*chain(20), *chain(20, "d"))
    story.send(("apply", cohort("d0", "c12")), may_fail=True)
    assert "spec.parentName" in rejections(story)[0]
    story.apply(cohort("d0", "c11"))


@pytest.mark.parametrize("order", [list, reversed])
def test_a_long_chain_costs_its_length(order):
    def cost(length):
        story = Story()
        with counted_calls() as work:
            story.send(*(("apply", each) for each in order(chain(length))), may_fail=True)
        return work.calls

    assert cost(1100) < 4.5 * cost(275)


def test_an_old_log_with_a_long_chain_opens_and_can_be_mended():
    story = Story(*queue("deep", cohortName="c1099"), *queue("a", cohortName="c3"))
    story.submit("running", "deep")
    old = Decision(story.state, story.now)
    for each in chain(1100):
        old.emit(Applied(parse_manifest(each)))
    story.events += old.events
    story.change_leader()
    story.submit("near")
    story.submit("far", "deep")
    assert [story[name].state for name in ("running", "near", "far")] == ["Admitted", "Admitted", "Pending"]
    assert story.status("ClusterQueue/deep").conditions[0].reason == "CohortTooDeep"
    story.apply(cohort("c1090"))
    assert story["far"].state == "Admitted"


def random_change(draw):
    name, group, other = f"q{draw.randrange(5)}", f"c{draw.randrange(5)}", f"c{draw.randrange(5)}"
    flavors = {draw.choice(("default", "spot")): {"cpu": {"nominalQuota": draw.randint(2, 4), "lendingLimit": 2}}}
    return draw.choice(
        [
            ("apply", queue(name, flavors=flavors, cohortName=group)[0]),
            ("apply", queue(name, flavors=flavors, cohortName=other)[0]),
            ("apply", queue(name)[0]),
            ("apply", local_queue(name, f"q{draw.randrange(5)}")),
            ("apply", cohort(group, other)),
            ("apply", cohort(group)),
            ("apply", flavor("spot")),
            ("delete", {"kind": draw.choice(("ClusterQueue", "LocalQueue")), "name": name}),
            ("delete", {"kind": "Cohort", "name": group}),
            ("submit", {"name": f"w{draw.randrange(30)}", "queue": name, "requests": {"cpu": draw.randint(1, 3)}}),
            ("finish", {"name": f"w{draw.randrange(30)}", "outcome": "Succeeded"}),
        ]
    )


def described(state):
    return {
        scope.key: (
            scope.tree.root.key,
            sorted(each.name for each in scope.tree.queues),
            getattr(scope, "inactive", None),
            {pair: (cell.used, cell.available()) for pair, cell in scope.held.items() if cell.used or cell.subtree},
        )
        for scope in (*state.cohorts.values(), *state.queues.values())
        if scope.key in state.objects or scope.key in state.referrers
    }


@pytest.mark.parametrize("seed", range(10))
def test_trees_that_are_rebuilt_in_parts_equal_those_built_afresh(seed):
    draw, story = random.Random(seed), Story()
    for _ in range(60):
        story.send(*(random_change(draw) for _ in range(draw.randint(1, 4))), may_fail=True)
        stored = msgspec.json.encode((story.state.base, list(story.state.workloads.values())))
        assert described(story.state) == described(
            restore(*msgspec.json.decode(stored, type=tuple[Base, list[Workload]]))
        )


def test_redis_follows_trees_that_are_rebuilt_in_parts(one_instance):
    draw = random.Random(1)
    one_instance.lead()
    for _ in range(60):
        for _ in range(draw.randint(1, 5)):
            one_instance.add(*random_change(draw), "control")
        one_instance.settle()
        assert verify(one_instance.store).differences == []
    assert len(one_instance.facts("LeaderElected")) == 1
