"""The dashboard over a log that is trimmed beneath it."""

from tests.support.instance import Instance
from tidegate.engine.store import retention, upkeep
from tidegate.workers.dashboard.api import ENDPOINTS
from tidegate.workers.dashboard.follower import Follower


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
