"""Replays, traces, dry runs and histories in which work is placed on nodes."""

import json
import random
import runpy

import pytest

from tests.support.paths import ROOT
from tests.support.stories.mixed_story import mixed_story
from tests.support.stories.racks import (
    BLOCK,
    HOST,
    RACK,
    gang,
    gpu_flavor,
    gpu_queue,
    host,
    one_host_of_each_rack,
    racks,
)
from tests.support.stories.story import HOUR, MINUTE, SECOND, Story
from tidegate.engine.answers.dry_run import dry_run
from tidegate.engine.answers.history import history
from tidegate.engine.answers.simulation.proposal import Proposal
from tidegate.engine.answers.simulation.trace import read_trace
from tidegate.engine.answers.simulation.what_if import replay, run_trace
from tidegate.engine.client.answers import read_change
from tidegate.engine.client.reading.selectors import parse_selector
from tidegate.engine.errors import TidegateError
from tidegate.engine.fold.evolve import fold
from tidegate.engine.model.objects.manifests import parse_manifest
from tidegate.engine.protocol.commands import Delete, ManifestCommand
from tidegate.engine.protocol.records import NodeRecord
from tidegate.engine.state.state import State

EXAMPLE = ROOT / "examples" / "racks"


def eventful(seed):
    """Work comes and goes, while nodes join, leave, fail and are cordoned."""
    chance = random.Random(seed)
    options = {"preemption": {"withinClusterQueue": "LowerPriority"}, "annotations": {"tidegate/backfill-after": "2m"}}
    story = Story(*gpu_flavor(), *gpu_queue(gpus=40, **options), *gpu_queue("b", 12), *racks(3, 3))
    for number in range(80):
        story.wait(chance.randrange(1, 60) * SECOND)
        held = [each for each in story.state.workloads.values() if each.holds_quota]
        where, roll = (chance.randrange(4), chance.randrange(3)), chance.random()
        name, one = "r{}-h{}".format(*where), chance.choice(held or [None])
        if roll < 0.4 or one is None:
            size = chance.randint(1, 3), chance.randint(1, 4), chance.choice((BLOCK, RACK))
            story.send(gang(f"w{number}", *size, queue=chance.choice("aab"), priority=chance.randrange(2)))
        elif roll < 0.75:
            story.release(one.name) if one.state == "Evicting" else story.finish(one.name)
        elif roll < 0.85:
            story.apply(host(*where, unschedulable=chance.random() < 0.3))
        elif roll < 0.9:
            story.send(("delete", {"kind": "Node", "name": name}))
        elif roll < 0.95:
            story.send(("occupy", {"node": name, "requests": {"pods": str(chance.choice((0, 109)))}}))
        else:
            story.apply(host(*where, ready=False))
        yield story


@pytest.mark.parametrize("seed", range(12))
def test_with_no_change_the_log_is_reproduced(seed):
    for step, story in enumerate(eventful(seed)):
        if step == 30:
            cut = len(story.events)
    for start, events in ((State(), story.events), (fold(story.events[:cut]), story.events[cut:])):
        comparison = replay(start, events, Proposal(), story.now)
        assert comparison.same_order
        assert comparison.after.total == comparison.before.total
    assert replay(State(), story.events, Proposal(removed_nodes=["r0-h0"]), story.now).changed == [
        "Node/r0-h0 (removed)"
    ]


@pytest.mark.parametrize("seed", range(21, 27))
def test_so_is_one_with_slices_leaders_and_fair_sharing(seed):
    story = mixed_story(seed, nodes=True, length=14)
    assert replay(State(), story.events, Proposal(), story.now).same_order


def two_at_a_time():
    story = Story(*gpu_flavor(), *gpu_queue(), *racks(2))
    story.send(("occupy", {"node": "r1-h0", "requests": {"cpu": "1"}}), *(gang(name, pods=2) for name in "abc"))
    for names in ("ab", "c"):
        story.wait(HOUR)
        story.send(*(("finish", {"name": name, "outcome": "Succeeded"}) for name in names))
    story.wait(2 * HOUR)
    return story


@pytest.mark.parametrize(
    ("change", "longest_wait_ms"),
    [
        (Proposal(), HOUR),
        (Proposal(nodes=[NodeRecord(parse_manifest(host(2, number))) for number in (0, 1)]), 0),
        (Proposal(removed_by_label=parse_selector(f"{RACK}=r1")), 2 * HOUR),
        (Proposal(removed_nodes=["r1-h0"]), 2 * HOUR),
    ],
)
def test_waits_follow_the_racks(change, longest_wait_ms):
    story = two_at_a_time()
    assert replay(State(), story.events, change, story.now).after.total.max_wait_ms == longest_wait_ms


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (Proposal(removed_nodes=["r1-h00"]), "did you mean r1-h0"),
        (Proposal(removed_by_label=parse_selector(f"{RACK}=r9")), "no node has the labels"),
    ],
)
def test_removing_what_was_never_there_is_an_error(change, message):
    story = two_at_a_time()
    with pytest.raises(TidegateError, match=message):
        replay(State(), story.events, change, story.now)


def test_backfill_holds_a_rack_against_small_jobs(tmp_path):
    lines = runpy.run_path(EXAMPLE / "make_trace.py")["make_trace"](days=2)
    (path := tmp_path / "trace").write_text("\n".join(map(json.dumps, lines)))

    def read(*names):
        return read_change([EXAMPLE / f"{name}.yaml" for name in names], None, None, recursive=False)

    comparison = run_trace(read("queues", "nodes"), read_trace(path), read("backfill"))
    without, held = (each.local_queues["default/large"] for each in (comparison.before, comparison.after))
    longest_limit_ms = 1000 * max(each["maxExecutionSeconds"] for each in lines)
    assert held.max_wait_ms <= 30 * MINUTE + longest_limit_ms < without.max_wait_ms / 4
    assert comparison.after.total.still_waiting == 0


def test_a_dry_run_says_what_new_nodes_would_start():
    story = Story(*gpu_flavor(), *gpu_queue(), *racks())
    story.send(*one_host_of_each_rack(), gang("big", pods=2))
    [start] = dry_run(story.state, [("control", ManifestCommand("apply", host(1, 2)))], story.now).started
    assert (start.workload, start.text) == (
        "default/big",
        "would start in ClusterQueue a, flavor gpu, on r1-h1 and r1-h2",
    )


def test_a_dry_run_of_the_first_topology_finds_the_nodes():
    story = Story(*gpu_queue(), *racks())
    story.send(gang("big", pods=2))
    commands = [("control", ManifestCommand("apply", each)) for each in gpu_flavor()]
    assert [each.workload for each in dry_run(story.state, commands, story.now).started] == ["default/big"]


def test_a_lost_node_is_foreseen_and_then_told_in_the_history():
    story = Story(*gpu_flavor(), *gpu_queue(), *racks(1, 4))
    story.send(gang("train", pods=2), gang("pinned", on="r0-h3", level=HOST))
    deletions = [("control", Delete(kind="Node", name=name)) for name in ("r0-h0", "r0-h3")]
    foreseen = dry_run(story.state, deletions, story.now)
    assert [(each.workload, each.text) for each in foreseen.moved] == [
        ("default/train", "would have its pods moved from r0-h0 to r0-h2")
    ]
    assert [each.workload for each in foreseen.evicted] == ["default/pinned"]

    story.send(("delete", {"kind": "Node", "name": "r0-h0"}))
    [life] = history("default/train", story.events)
    assert [each.text for each in life.entries[1:]] == [
        "attempt 1 in ClusterQueue a, flavor gpu, on r0-h0 and r0-h1, after waiting 0s",
        "node r0-h0 has failed",
        "its pods moved from r0-h0 to r0-h2",
    ]
    assert life.attempts[0].pod_sets[0].hosts == ["r0-h1", "r0-h2"]
