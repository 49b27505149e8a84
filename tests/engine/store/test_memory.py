"""Near Redis's `maxmemory`, and at it."""

import pytest
import redis

from tidegate.engine.protocol.commands import Finish, Submit
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.memory import memory_of


@pytest.fixture(autouse=True)
def asked_each_time(monkeypatch):
    monkeypatch.setattr("tidegate.engine.store.memory._CHECK_EVERY_MS", 0)
    monkeypatch.setattr("tidegate.engine.store.commit.upkeep._ROUND_MS", 0)
    monkeypatch.setattr("tidegate.engine.store.history.retention._SHORTEST_GAP_MS", 0)


def test_near_the_limit_only_new_workloads_are_rejected(real_instance):
    instance = real_instance
    instance.lead(cpu=1)
    instance.submit("a", "b")
    instance.redis.set("ballast", bytes(40_000_000))
    instance.redis.config_set("maxmemory", int(memory_of(instance.store).used_bytes / 0.92))

    instance.submit("refused", "b")
    instance.finish("a")
    assert instance.states() == {"a": "Finished", "b": "Admitted"}
    (rejected,) = instance.facts("Rejected")
    assert "near its maxmemory" in rejected.message

    instance.redis.delete("ballast")
    instance.submit("taken")
    assert instance.states()["taken"] == "Pending"


def test_at_the_limit_work_still_finishes_and_the_log_is_trimmed(real_instance):
    instance, inboxes = real_instance, real_instance.store.inboxes
    instance.lead(cpu=1)
    instance.submit("a", "b", "c")
    instance.store.log.changed_workloads("rq", 1)
    instance.redis.config_set("maxmemory", 1)

    with pytest.raises(redis.exceptions.OutOfMemoryError):
        inboxes.send([Submit(name="d", queue="a")])
    instance.elect(instance.admitter(retention={"events": "0s"}))
    receipt = inboxes.send([Finish(name="a", outcome="Succeeded")])
    instance.settle()
    assert inboxes.rejections(receipt, 60) == {}
    inboxes.send([Submit(name="d", queue="a"), Finish(name="b", outcome="Succeeded")], "control")
    instance.settle()
    assert instance.states() == {"a": "Finished", "b": "Finished", "c": "Admitted"}

    instance.trim()
    assert instance.store.log.changed_workloads("rq", 1) is None
    assert verify(instance.store).differences == []
