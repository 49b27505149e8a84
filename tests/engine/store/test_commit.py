"""`commit.lua` on every server: what it refuses, and that it has then written nothing."""

import pytest

from tests.support.stores.instance import facts_of
from tests.support.stories.story import flavor, manifest, queue
from tidegate.engine.protocol.events import Event, LeaderElected
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.commit.batch import Batch
from tidegate.engine.store.commit.writer import RefusedError, Writer
from tidegate.engine.store.history.replica import Replica
from tidegate.engine.store.log import seq_of
from tidegate.engine.store.redis.connection import NewerFormatError, RedisError
from tidegate.engine.store.redis.keys import FORMAT
from tidegate.engine.store.store import ADMITTER

CPU = "ClusterQueue/a|default|cpu"


def take_over(instance):
    lease = instance.store.lease(ADMITTER, term_ms=600_000)
    instance.redis.delete(lease.key)
    assert lease.hold()
    return Writer(instance.store, lease)


def next_batch(instance, *quota):
    """One that writes to every kind of key."""
    tail = instance.store.log.tail()
    event = Event(instance.store.now_ms(), seq_of(tail) + 1, "", LeaderElected("test"))
    return Batch(tail, [event], list(quota), {"workloads": {"x": b"{}"}}, {"submissions": "1-1"}, at_rest=True)


def assert_refused(instance, writer, batch, reason):
    before = instance.contents()
    with pytest.raises(RefusedError) as refusal:
        writer.commit(batch)
    assert refusal.value.reason == reason
    assert instance.contents() == before


def test_a_deposed_leader_is_refused(instance):
    instance.lead()
    deposed = take_over(instance)
    take_over(instance)
    assert_refused(instance, deposed, next_batch(instance), "deposed")
    with pytest.raises(RefusedError):
        deposed.run_fenced("XTRIM", instance.keys.log, "MAXLEN", 0)
    assert instance.store.log.first_seq() == 1


def test_a_stale_tail_is_refused(instance):
    instance.lead()
    stale = next_batch(instance)
    instance.submit("a")
    assert_refused(instance, take_over(instance), stale, "stale")


@pytest.mark.parametrize(
    "quota",
    [
        [("reserve", CPU, 3001)],
        [("reserve", CPU, 2000), ("reserve", CPU, 1001)],
        [("add", CPU, -1001)],
        [("reserve", "ClusterQueue/unknown|default|cpu", 1)],
    ],
)
def test_a_wrong_batch_is_refused(instance, quota):
    instance.lead(cpu=4)
    instance.submit("holds-one")
    writer = take_over(instance)
    assert_refused(instance, writer, next_batch(instance, *quota), "quota")
    writer.commit(next_batch(instance, ("reserve", CPU, 3000)))
    assert instance.redis.hget(instance.keys.usage, CPU) == b"4000"


@pytest.mark.parametrize(
    ("own", "lender", "most"), [({}, {}, 8), ({"borrowingLimit": 1}, {}, 5), ({}, {"lendingLimit": 2}, 6)]
)
def test_borrowing_is_checked_against_the_cohort(instance, own, lender, most):
    instance.lead()
    for name, limits in (("a", own), ("b", lender)):
        instance.apply(*queue(name, {"nominalQuota": 4, **limits}, cohortName="all"))
    writer = take_over(instance)
    assert_refused(instance, writer, next_batch(instance, ("reserve", CPU, 1000 * most + 1)), "quota")
    writer.commit(next_batch(instance, ("reserve", CPU, 1000 * most)))


@pytest.mark.parametrize("key", ["usage", "workloads"])
def test_a_key_of_the_wrong_type_fails_before_the_first_write(instance, key):
    instance.lead()
    instance.redis.set(getattr(instance.keys, key), "text")
    writer, before = take_over(instance), instance.contents()
    with pytest.raises(RedisError):
        writer.commit(next_batch(instance))
    assert instance.contents() == before


def test_a_newer_format_is_refused_untouched(instance):
    instance.lead()
    instance.redis.hset(instance.keys.head, "format", FORMAT + 1)
    assert_refused(instance, take_over(instance), next_batch(instance), "format")
    instance.redis.delete(instance.keys.lease(ADMITTER))
    before = instance.contents()
    with pytest.raises(NewerFormatError, match="upgrade"):
        instance.admitter().step(None)
    assert (instance.contents(), instance.store.leader()) == (before, None)


def test_large_amounts_stay_exact(instance):
    instance.lead()
    instance.apply(*queue("a", flavors={"default": {"memory": str(2**50 + 3)}}, cohortName="all"))
    for name, amount in (("large", 2**50 + 1), ("too-large", 3), ("fits", 2)):
        instance.submit(name, requests={"memory": str(amount)})
    assert instance.states() == {"large": "Admitted", "too-large": "Pending", "fits": "Admitted"}
    assert set(instance.redis.hvals(instance.keys.usage)) == {str(2**50 + 3).encode()}
    instance.finish("fits")
    assert set(instance.redis.hvals(instance.keys.usage)) == {str(2**50 + 1).encode()}
    cell = "ClusterQueue/a|default|memory"
    assert_refused(instance, take_over(instance), next_batch(instance, ("reserve", cell, 3)), "quota")


def test_usage_follows_a_queue_between_cohorts(instance):
    instance.lead()
    instance.apply(*queue("a", 1, cohortName="left"), *queue("b", 4, cohortName="left"))
    instance.submit(*"xyz")
    for change in (
        manifest("Cohort", "left", spec={"parentName": "root"}),
        queue("a", 1, cohortName="right")[0],
        flavor("other"),
        queue("a", flavors={"other": {"cpu": 1}})[0],
    ):
        instance.apply(change)
        assert verify(instance.store).differences == []
    instance.finish(*"xyz")
    assert not instance.redis.exists(instance.keys.usage)


def test_a_batch_may_be_larger_than_lua_can_unpack(instance):
    instance.lead()
    batch = next_batch(instance)
    batch.views = {"aliases": {f"n/{number}": b"x" for number in range(4500)}}
    take_over(instance).commit(batch)
    assert instance.redis.hlen(instance.keys.aliases) == 4500


def test_the_state_is_rebuilt_on_a_restart(instance):
    leader = instance.lead(cpu=2)
    instance.submit(*"abcd")
    instance.finish("a")
    assert facts_of(Replica(instance.store).catch_up()) == facts_of(leader.replica.state)
    instance.elect(instance.admitter())
    instance.finish("b")
    assert instance.states() == {"a": "Finished", "b": "Finished", "c": "Admitted", "d": "Admitted"}
    assert verify(instance.store).differences == []
