"""One namespace cannot use up Redis."""

from tidegate.engine.protocol.commands import Delete, Finish, Submit, Update
from tidegate.engine.store.admin.verify import verify

LIMIT = 100_000
NOTE = {"note": "x" * 30_000}


def lead(instance, limit=LIMIT):
    instance.lead(cpu=1, limits={"bytesPerNamespace": limit})


def refusals(instance, *commands):
    receipt = instance.store.inboxes.send(commands, "control")
    instance.settle()
    return instance.store.inboxes.rejections(receipt, 60)


def big(name, namespace="default", **fields):
    return Submit(name=name, namespace=namespace, queue="none", **{"annotations": NOTE} | fields)


def test_a_full_namespace_is_refused_and_others_are_not(real_instance):
    lead(real_instance)
    refused = refusals(real_instance, *map(big, "abcd"), big("e", "other"), big("small", annotations={}))
    assert list(refused) == [3]
    assert f"would pass its limit of {LIMIT}" in refused[3]
    assert list(refusals(real_instance, Update(name="small", annotations=NOTE))) == [0]
    assert refusals(real_instance, Delete(kind="Workload", name="a"), Update(name="small", annotations=NOTE)) == {}


def test_a_new_leader_counts_what_is_there_and_a_payload_counts_once(real_instance):
    lead(real_instance)
    assert refusals(real_instance, *(big(name, annotations={}, payload=NOTE) for name in "abcde")) == {}
    assert refusals(real_instance, *(big(name, annotations={}, payload=NOTE | {"n": name}) for name in "fg")) == {}
    real_instance.elect(real_instance.admitter(limits={"bytesPerNamespace": LIMIT}))
    assert list(refusals(real_instance, big("h"))) == [0]


def test_its_oldest_finished_workloads_make_room(real_instance):
    lead(real_instance)
    ends = [Finish(name=name, outcome="Succeeded") for name in "ba"]
    assert refusals(real_instance, *map(big, "abc"), *ends, big("d")) == {}
    assert sorted(real_instance.states()) == ["a", "c", "d"]
    assert verify(real_instance.store).differences == []


def test_submitting_and_deleting_cannot_fill_the_log(real_instance):
    lead(real_instance)
    cycles = [(big(f"w{number}"), Delete(kind="Workload", name=f"w{number}")) for number in range(10)]
    refused = refusals(real_instance, *(command for cycle in cycles for command in cycle))
    assert list(refused) == [12, 14, 16, 18]
    assert "in 10 minutes" in refused[12]


def test_the_default_is_a_tenth_of_maxmemory_and_none_without_one(real_instance, monkeypatch):
    monkeypatch.setattr("tidegate.engine.store.memory._CHECK_EVERY_MS", 0)
    real_instance.lead(cpu=1)
    assert refusals(real_instance, *(big(f"w{number}") for number in range(220))) == {}
    real_instance.redis.config_set("maxmemory", 64_000_000)
    assert "limit of 6400000" in refusals(real_instance, big("more"))[0]
