"""Nodes in Redis: the script's own count of each, snapshots, `verify` and backups."""

import itertools
import json

import pytest

from tests.engine.store.test_commit import assert_refused, next_batch, take_over
from tests.support.stack import run_cli, running_stack
from tests.support.stores.instance import Instance, facts_of
from tests.support.stories.gangs import GPU, RACK, gang, gpu_node, gpu_queue, placed_flavor, remove_node
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.history.replica import Replica


def half_full(instance, **settings):
    """One GPU of a1-1's four is unplaced, and two are placed."""
    instance.lead(**settings)
    instance.apply(*placed_flavor(), *placed_flavor("wide", (RACK,)), gpu_node("a1-1"), *gpu_queue("g"))
    instance.add("occupy", {"node": "a1-1", "requests": {GPU: 1}}, "control")
    instance.settle()
    instance.add(*gang("w", 1, 2, queue="g"))
    instance.settle()


def placing(instance, *operations):
    batch = next_batch(instance)
    batch.places = [(how, leaf, json.dumps({GPU: gpus}).replace(" ", "").encode()) for how, leaf, gpus in operations]
    return batch


@pytest.mark.parametrize(
    "operations",
    [
        [("place", "a1-1", 2)],
        [("place", "a1-1", 1), ("place", "a1-1", 1)],
        [("capacity", "a1-1", 2), ("place", "a1-1", 1)],
        [("shift", "a1-1", -3)],
        [("place", "unknown", 1)],
        [("place", "wide/1", 4)],
    ],
)
def test_the_script_refuses_more_than_a_leaf_holds(instance, operations):
    half_full(instance)
    writer = take_over(instance)
    assert_refused(instance, writer, placing(instance, *operations), "place")
    writer.commit(placing(instance, ("place", "a1-1", 1)))
    assert instance.store.views.placed() == {"a1-1": {GPU: 3, "pods": 1}}


def test_a_move_is_checked_like_a_reservation(instance):
    half_full(instance)
    instance.apply(gpu_node("a1-2"))
    instance.redis.hset(instance.keys.capacity, "a1-2", '{"pods":1}')
    instance.add(*remove_node("a1-1"), "control")
    instance.leader.step(None)
    instance.leader.step(None)
    assert instance.store.views.placed() == {"a1-1": {GPU: 2, "pods": 1}}
    assert instance.store.views.workload("default/w").hosts == ["a1-1"]


@pytest.mark.parametrize("key", ["nodes", "capacity", "placed"])
def test_verify_notices_a_wrong_entry(instance, key):
    half_full(instance)
    assert verify(instance.store).differences == []
    instance.redis.hset(getattr(instance.keys, key), "a1-1", "{}")
    assert [(each.key, each.field) for each in verify(instance.store).differences] == [(key, "a1-1")]


def test_nodes_and_places_survive_a_snapshot_and_a_backup(instance, tmp_path, monkeypatch):
    monkeypatch.setattr("tidegate.engine.store.commit.upkeep._ROUND_MS", 0)
    monkeypatch.setattr("tidegate.engine.store.history.retention._SHORTEST_GAP_MS", 0)
    half_full(instance, retention={"events": "0s"})
    instance.trim()
    run_cli(instance.url, "backup", tmp_path / "backup")
    run_cli(instance.url, "--instance", "copy", "restore", tmp_path / "backup")
    with Instance(instance.url, "copy") as copy:
        assert facts_of(Replica(copy.store).catch_up()) == facts_of(instance.leader.replica.state)
        assert verify(copy.store).differences == []
        copy.elect(copy.admitter())
        copy.add(*gang("too-much", 1, 2, queue="g"))
        copy.add(*gang("fits", 1, 1, queue="g"))
        copy.settle()
        assert copy.states() == {"w": "Admitted", "too-much": "Pending", "fits": "Admitted"}
        copy.finish("w", "fits", "too-much")
        assert copy.store.views.placed() == {}


@pytest.mark.server
def test_nodes_as_kubectl_lists_them_can_be_applied_changed_and_deleted(tmp_path):
    def apply(gpus):
        listed = gpu_node("a1-1", gpus)
        listed["metadata"] |= {"uid": "from-a-cluster", "resourceVersion": str(next(versions))}
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [listed]}))
        return run_cli(stack.redis_url, "apply", "-f", path).stdout.strip()

    path, versions = tmp_path / "nodes.json", itertools.count()
    with running_stack(tmp_path) as stack:
        assert [apply(4), apply(4), apply(8)] == [
            f"node/a1-1 {each}" for each in ("created", "unchanged", "configured")
        ]
        assert "a1-1" in run_cli(stack.redis_url, "get", "nodes").stdout
        run_cli(stack.redis_url, "delete", "-f", path)
        assert stack.store.views.nodes() == {}
