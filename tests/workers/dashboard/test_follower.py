"""The dashboard over a log that is trimmed beneath it, and a Redis that goes away."""

import threading

import pytest

from tests.support.stores.instance import Instance
from tests.support.waiting import eventually, eventually_equal
from tidegate.engine.store.commit import upkeep
from tidegate.engine.store.history import retention
from tidegate.engine.store.history.replica import Replica
from tidegate.workers.dashboard.api import ENDPOINTS
from tidegate.workers.dashboard.follower import Follower
from tools.redis_server import RedisServer


def catch_up(follower):
    while follower.step():
        pass


def timeline(follower, name):
    return [entry.type for entry in ENDPOINTS["workload"](follower, {"key": f"default/{name}"})["life"].entries]


def test_it_goes_on_from_a_snapshot_when_the_log_is_trimmed_past_it(redis_url, monkeypatch):
    monkeypatch.setattr(upkeep, "_ROUND_MS", 0)
    monkeypatch.setattr(retention, "_SHORTEST_GAP_MS", 0)
    with Instance(redis_url) as instance:
        instance.lead(cpu=1, retention={"events": "0s"})
        instance.submit("first")
        follower = Follower(instance.store)
        catch_up(follower)
        before = follower.state

        instance.submit("second", "third")
        instance.finish("first")
        instance.trim()
        catch_up(follower)

        assert follower.state is not before
        assert timeline(follower, "first") == ["Submitted", "Admitted", "Finished"]
        assert ENDPOINTS["trend"](follower, {})["points"][-1][1:] == (1, 1)
        instance.finish("second")
        catch_up(follower)
        assert timeline(follower, "second") == ["Submitted", "Admitted", "Finished"]


@pytest.mark.parametrize(("lookback", "replayed"), [(0, 0), (3, 0), (10, 10), (1000, None)])
def test_a_start_replays_no_more_than_its_lookback(redis_url, monkeypatch, lookback, replayed):
    monkeypatch.setattr(upkeep, "_ROUND_MS", 0)
    with Instance(redis_url) as instance:
        state, snapshots = instance.lead(cpu=0).replica.state, instance.store.snapshots
        monkeypatch.setattr(upkeep, "to_keep", lambda window, usable, present: usable)
        for part in "ab":
            instance.submit(*(f"{part}{number}" for number in range(10)))
            with monkeypatch.context() as patch:
                patch.setattr(upkeep, "is_snapshot_due", lambda *_: True)
                instance.step_until(lambda: state.base.seq in [each.seq for each in snapshots.listed()])
            instance.step_until(lambda: not instance.leader._term.upkeep.is_busy)
        seen = []
        Replica(instance.store, lambda _, event: seen.append(event), lookback).catch_up()
        assert len(seen) == (state.base.seq if replayed is None else replayed)


@pytest.mark.server
def test_it_rides_out_a_restart_and_an_emptied_redis(tmp_path):
    def names():
        return [each["name"] for each in ENDPOINTS["workloads"](follower, {"sort": "oldest"})["items"]]

    with RedisServer(tmp_path) as server, Instance(server.url) as instance:
        instance.lead()
        instance.submit("kept")
        server.client.save()
        instance.submit("lost")
        follower, stop = Follower(instance.store), threading.Event()
        following = threading.Thread(target=follower.run, args=(stop,))
        following.start()
        try:
            eventually_equal(names, ["kept", "lost"])
            server.kill()
            eventually(lambda: follower.status()["problem"] == "Redis cannot be read.")
            assert names() == ["kept", "lost"]
            server.start()
            eventually_equal(lambda: (names(), follower.problem), (["kept"], ""))
            server.client.flushall()
            eventually_equal(names, [])
            instance.lead()
            instance.submit("new")
            eventually_equal(names, ["new"])
        finally:
            stop.set()
            following.join()
