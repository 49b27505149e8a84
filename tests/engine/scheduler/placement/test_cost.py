"""What a change costs does not grow with the nodes. Work is counted in function calls."""

import random

import pytest

from tests.support.stories.gangs import GPU, RACK, gang, gpu_node, gpu_queue, placed_flavor, pod_set, racks
from tests.support.stories.story import Story, flavor, queue
from tests.support.work import counted_calls

BACKFILLS = {"tidegate/backfill-after": "0s"}


def cluster(nodes):
    names = (f"a0-{number}" for number in range(nodes))
    story = racks("")
    story.apply(*queue("a", flavors={"racks": {GPU: 10**6, "cpu": 10**6}}))
    story.apply(*(gpu_node(name, labels={RACK: f"r{number // 10}"}) for number, name in enumerate(names)))
    return story


def calls_for(story, *commands):
    with counted_calls(10**7) as work:
        story.send(*commands)
    return work.calls


def test_a_change_to_a_node_costs_the_same_beside_many():
    small, large = (calls_for(cluster(nodes), ("apply", gpu_node("a0-1", 2))) for nodes in (20, 1000))
    assert large <= small


def test_a_finish_in_a_full_cluster_costs_about_the_same_with_ten_times_the_nodes():
    def calls(nodes):
        story, pick = cluster(nodes), random.Random(1)

        def asking(name, count, gpus):
            requests = {GPU: gpus, "cpu": f"{pick.randint(1000, 9000)}m"}
            return gang(name, count, request={"required": RACK}, requests=requests)

        # Three GPUs of four are taken on each node, so every rack has enough free in all, and no room.
        story.send(*(asking(f"running-{number}", 5, 3) for number in range(nodes // 5)))
        story.send(*(asking(f"waiting-{number}", pick.randint(2, 5), pick.randint(2, 4)) for number in range(100)))
        finishes = [("finish", {"name": f"running-{number}", "outcome": "Succeeded"}) for number in range(10)]
        total = [calls_for(story, finish) for finish in finishes]
        assert story["waiting-0"].holds_quota
        return sum(total[2:])

    assert calls(1000) <= 1.5 * calls(100)


def test_a_change_to_a_wide_preemptor_keeps_its_claim_and_does_not_log_it_again():
    story = cluster(150)
    story.apply(*queue("a", flavors={"racks": {GPU: 10**6}}, preemption={"withinClusterQueue": "LowerPriority"}))
    story.send(gang("victim", 150))
    story.send(gang("wide", 150, priority=1))
    claim, before = story["wide"].claim, len(story.events)
    updates = [("update", {"name": "wide", "priority": number}) for number in range(2, 42)]
    assert calls_for(story, *updates) <= 1.5 * calls_for(story, ("update", {"name": "wide", "priority": 50})) + 40 * 300
    assert {event.type for event in story.events[before:]} == {"Updated"}
    story.change_leader()
    assert claim and story["wide"].claim == claim
    story.release("victim")
    assert (story["wide"].state, story["victim"].state) == ("Admitted", "Pending")
    story.finish("wide")
    assert story["victim"].state == "Admitted"


def test_a_change_to_a_gang_that_has_claimed_a_growth_costs_the_same_however_wide_the_claim():
    def calls(nodes):
        story = cluster(nodes + 1)
        story.apply(*queue("a", flavors={"racks": {GPU: 10**6}}, preemption={"withinClusterQueue": "LowerPriority"}))
        story.send(gang("growing", 1, priority=1), gang("victim", nodes))
        name = story["growing"].pod_sets[0].name
        story.send(("resize", {"name": "growing", "pods": {name: nodes + 1}}))
        before = len(story.events)
        story.send(("resize", {"name": "growing", "pods": {name: nodes + 1}, "revision": 1}))
        updates = [("update", {"name": "growing", "priority": number}) for number in range(2, 40)]
        total = calls_for(story, *updates[1:]) - calls_for(story, updates[0])
        assert {event.type for event in story.events[before:]} == {"ResizeAsked", "Updated"}
        story.release("victim")
        assert story["growing"].admission.counts == {name: nodes + 1}
        return total

    assert calls(200) <= 1.5 * calls(20)


def test_a_change_to_a_running_gang_costs_the_same_however_many_nodes_it_has():
    def calls(nodes):
        story = cluster(nodes)
        story.send(gang("wide", nodes), gang("next"))
        total = calls_for(story, *(("update", {"name": "wide", "priority": number}) for number in range(1, 20)))
        assert not story["next"].holds_quota
        story.finish("wide")
        assert story["next"].holds_quota
        return total

    assert calls(500) <= 1.2 * calls(20)


@pytest.mark.parametrize("nodes", ["in a pool", "of a flavor"])
def test_a_new_queue_costs_the_same_beside_many_that_hold_places(nodes):
    def calls(queues):
        placed = gpu_node("a1-1", labels={"tidegate/pool": "lab"} if nodes == "in a pool" else {})
        flavors = ("default",) if nodes == "in a pool" else ("racks",)
        made = [gpu_queue(f"q{n}", flavors=flavors, annotations=BACKFILLS) for n in range(queues + 1)]
        story = Story(*placed_flavor(), placed, *(each for pair in made[1:] for each in pair))
        return calls_for(story, ("apply", made[0][0]))

    assert calls(300) <= 1.1 * calls(10)


def test_backfill_does_not_read_every_node_for_each_workload_that_can_never_fit():
    def calls(nodes, hopeless):
        story = cluster(nodes)
        story.apply(*queue("a", flavors={"racks": {GPU: 10**6}}, annotations=BACKFILLS))
        story.send(gang("running", nodes, 3))
        story.send(*(gang(f"huge-{number}", 1, 5 + number) for number in range(hopeless)), gang("blocked", nodes))
        total = calls_for(story, gang("small", 1, 1))
        assert "held by backfill" in story.reason("small")
        return total

    assert calls(100, 120) <= 2 * calls(100, 30)


def requiring(terms):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return {"affinity": {"nodeAffinity": required}}


def on_rank(operator, *values):
    return {"matchExpressions": [{"key": "rank", "operator": operator, "values": list(map(str, values))}]}


CHOOSY_PODS = {
    "terms": lambda size: requiring([on_rank("In", -n) for n in range(size, -1, -1)]),
    "bounds": lambda size: requiring([on_rank("Lt", -n) for n in range(size, -2, -1)]),
    "tolerations": lambda size: {"tolerations": [{"key": "rank", "value": str(n * 1000)} for n in range(size, -1, -1)]},
}


@pytest.mark.parametrize("among", ["nodes", "flavors"])
@pytest.mark.parametrize("asking", CHOOSY_PODS)
def test_what_a_pod_asks_of_its_nodes_is_not_gone_through_for_each_node_or_flavor(asking, among):
    def calls(choices, size):
        ranks = [str(number) for number in range(choices)]
        taints = {n: [{"key": "rank", "value": n, "effect": "NoSchedule"}] * (asking == "tolerations") for n in ranks}
        if among == "nodes":
            story = racks("", *(gpu_node(f"a1-{n}", labels={"rank": n}, taints=taints[n]) for n in ranks))
        else:
            flavors = (flavor(n, nodeLabels={"rank": n}, nodeTaints=taints[n]) for n in ranks)
            story = Story(*flavors, *gpu_queue(flavors=ranks[::-1]))
        pods = pod_set("main", 1, 1, pod=CHOOSY_PODS[asking](size))
        total = calls_for(story, ("submit", {"name": "choosy", "queue": "a", "podSets": [pods]}))
        assigned = story["choosy"].admission.pod_sets[0]
        assert [*assigned.hosts] == ["a1-0"] if among == "nodes" else assigned.flavors == {GPU: "0"}
        return total

    assert calls(64, 900) <= 1.3 * (calls(64, 1) + calls(1, 900))
