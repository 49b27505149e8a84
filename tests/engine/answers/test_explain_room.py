"""`explain` tells quota from room, and following its advice gives a place."""

import msgspec
import pytest

from tests.support.stories.mixed_story import mixed_story
from tests.support.stories.racks import (
    BLOCK,
    GPU,
    HOST,
    RACK,
    gang,
    gpu_flavor,
    gpu_queue,
    host,
    node,
    one_host_of_each_rack,
    racks,
)
from tests.support.stories.story import HOUR, MINUTE, START, Story, queue
from tidegate.engine.answers.explain import explain

TAINT = {"taints": [{"key": "repair", "effect": "NoSchedule"}]}


def told(story, name="big"):
    answer = explain(story.state, f"default/{name}", story.now)
    return answer, lambda topic: [finding.text for finding in answer.findings if finding.topic == topic]


def fragmented(*more, gpus=100, holders="a", **options):
    story = Story(*gpu_flavor(), *gpu_queue(gpus=gpus, **options), *gpu_queue("other"), *racks(), *more)
    story.send(*one_host_of_each_rack(queue=holders, maxExecutionSeconds=3600))
    return story


def test_a_lack_of_room_is_told_in_full():
    story = fragmented(host(0, 2, **TAINT), host(1, 2, unschedulable=True), host(2, 2, ready=False))
    story.send(gang("big", pods=2))
    story.wait(5 * MINUTE)
    answer, _ = told(story)
    pieces = f"12 {GPU} are free, but at most 4 in one rack; 8 are needed"
    assert answer.summary == f"big has quota in ClusterQueue a, but no room yet: {pieces}."
    assert [f"{finding.topic}: {finding.text}" for finding in answer.findings][:-2] == [
        f"Asks for: 2 pods of 4 {GPU} in one rack, at priority 0",
        "Place: 1st of 1 in the line of ClusterQueue a; waiting for 5m",
        "Flavors: gpu has the quota, but no room on its nodes",
        f"Room: {pieces}",
        f"Nearest: rack b0/r0, with 4 {GPU} free, enough for 1 of its 2 pods; the rest is held by small-0 (4)",
        "Ruled out: 1 node as cordoned: r1-h2",
        "Ruled out: 1 node as not ready: r2-h2",
        'Ruled out: 1 node by taint "repair:NoSchedule": r0-h2',
        "Preemption: none: ClusterQueue a does not preempt",
        "To start: wait for running work to end: small-0 would be enough",
        f"To start: or require {BLOCK} instead of {RACK}",
        f"To start: or prefer {RACK} instead of requiring it",
        "To start: or ask for at most 1 pod",
        f"To start: or ask for at most 2 {GPU} for each pod",
        "To start: or tolerate the taints that rule nodes out",
        "To start: or uncordon r1-h2",
        "To start: or bring back r2-h2",
    ]
    assert answer.estimate.starts_at == START + HOUR
    assert msgspec.structs.astuple(answer.room[0])[:-1] == (
        "main",
        "gpu",
        RACK,
        GPU,
        "8",
        "12",
        "4",
        1,
        ("b0", "r0"),
        ["default/small-0"],
    )


@pytest.mark.parametrize(
    "remedy",
    [
        gang("next", pods=2, level=BLOCK),
        gang("next", pods=2, gpus=2),
        gang("next", pods=2, tolerations=[{"operator": "Exists"}]),
        ("apply", host(1, 2)),
        ("finish", {"name": "small-0", "outcome": "Succeeded"}),
    ],
)
def test_following_that_advice_starts_it(remedy):
    story = fragmented(host(0, 2, **TAINT), host(1, 2, unschedulable=True))
    story.send(gang("big", pods=2))
    story.send(remedy)
    assert story["next" if remedy[0] == "submit" else "big"].state == "Admitted"


def test_less_and_more_quota_are_not_promised_where_no_node_has_room():
    story = fragmented(gpus=18)
    story.send(gang("big", pods=2))
    answer, said = told(story)
    assert answer.summary.endswith(f"too little {GPU} is free, nor is there room on the nodes.")
    assert not [each for each in said("To start") if "nominalQuota" in each or "in all" in each]
    assert "or ask for at most 1 pod" in said("To start")

    story.send(gang("wide", pods=2, level=BLOCK))
    assert told(story, "wide")[1]("To start")[1:] == [
        f"or ask for at most 6 {GPU} in all",
        f"or raise the nominalQuota of ClusterQueue a: {GPU} in gpu from 18 to 20",
    ]


def test_the_work_of_another_cohort_on_its_nodes_is_waited_for():
    story = fragmented(holders="other")
    story.send(gang("big", pods=2))
    answer, said = told(story)
    assert (answer.verdict, answer.estimate.starts_at) == ("NotYet", START + HOUR)
    assert said("To start")[0] == "wait for running work to end: small-0 would be enough"


def test_a_higher_priority_is_tried_for_a_place():
    story = fragmented(preemption={"withinClusterQueue": "LowerPriority"})
    story.send(gang("big", pods=2))
    assert told(story)[1]("To start")[1] == "or raise its priority to 1 or more, which preempts small-2"
    story.send(gang("urgent", pods=2, priority=1))
    assert story["small-2"].state == "Evicting"


@pytest.mark.parametrize(
    ("submit", "why", "first_advice"),
    [
        (
            gang("big", pods=3),
            "have 24 G, but at most 8 in one rack; 12 are needed",
            f"require {BLOCK} instead of {RACK}",
        ),
        (gang("big", gpus=8), "have 24 G, but at most 4 on one node; 8 are needed", "ask for at most 4 G for each pod"),
        (gang("big", pods=7, level=BLOCK), "have 24 G; 28 are needed", "ask for at most 6 pods"),
        (gang("big", pods=7, gpus=3, level=BLOCK), "hold only 6 of its 7 pods in one block", "ask for at most 6 pods"),
        (
            gang("big", on="r9-h9"),
            'it may use none of the nodes of topology "racks"',
            "drop its node selector and affinity",
        ),
        (
            gang("big", gpus=128, level=HOST),
            "can ever have",
            "ask for at most 100 G in all, and ask for at most 4 G for each pod",
        ),
    ],
)
def test_what_no_nodes_could_hold_never_fits(submit, why, first_advice):
    story = fragmented(holders="other")
    story.send(submit)
    answer, said = told(story)
    assert answer.verdict == "NeverFits"
    assert answer.summary.replace(GPU, "G").endswith(f"{why}.")
    assert said("To start")[0].replace(GPU, "G") == first_advice


def test_a_pool_of_machines():
    def pods(name, gpus):
        pod = {"spec": {"containers": [{"name": "main", "resources": {"limits": {GPU: str(gpus)}}}]}}
        return "submit", {
            "name": name,
            "queue": "a",
            "podSets": [{"name": "main", "count": 1, "nodePool": "lab", "template": pod}],
        }

    story = Story(
        *queue("a", flavors={"default": {GPU: 16}}), *(node(each, {"tidegate/pool": "lab"}) for each in ("ws1", "ws2"))
    )
    story.send(pods("one", 3), pods("two", 2), pods("big", 3))
    answer, said = told(story)
    assert answer.summary.endswith(f"no room yet: 3 {GPU} are free, but at most 2 on one node; 3 are needed.")
    assert said("Nearest") == [f"node ws2, with 2 {GPU} free; the rest is held by two (2)"]


def test_a_running_workload_is_told_where_it_is():
    assert told(fragmented(), "small-1")[1]("Quota") == ["ClusterQueue a, flavor gpu, on r1-h0 (attempt 1)"]


def test_resources_that_are_free_on_different_nodes():
    story = Story(*gpu_flavor(), *gpu_queue(), *racks(1))
    story.send(gang("gpus", on="r0-h0"), ("occupy", {"node": "r0-h1", "requests": {"pods": "110"}}), gang("big"))
    assert told(story)[1]("Room") == [f"no node that it may use has enough {GPU} and pod slots free at once"]


@pytest.mark.parametrize("seed", range(3, 6))
def test_any_wait_among_nodes_is_explained_as_the_scheduler_sees_it(seed):
    story = mixed_story(seed, nodes=True, length=8)
    waiting = [story.state.workloads[line.members.first()[-1]] for line in story.state.lines.values()]
    answers = {each.name: told(story, each.name)[0] for each in waiting}
    assert answers
    for name, answer in answers.items():
        if "until other work ends" in story.reason(name) and "insufficient" not in story.reason(name):
            assert answer.room and answer.verdict != "NeverFits", name
