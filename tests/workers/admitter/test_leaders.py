"""Admitters that are deposed, lose replies, fail, or find that the log has changed under them."""

import signal
import threading

import pytest
import redis

from tests.support.stores.instance import Instance, facts_of
from tests.support.stories.story import flavor, queue
from tests.support.waiting import eventually, eventually_equal
from tidegate.engine.core import decide
from tidegate.engine.protocol.commands import Cancel
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.commit.writer import RefusedError, Writer
from tidegate.engine.store.history.replica import Replica
from tidegate.engine.store.inbox import LostError, NotSettledError
from tidegate.engine.store.store import ADMITTER
from tidegate.workers.admitter import admitter as admitter_module


def admitted(instance):
    return [event.workload for event in instance.store.log.scan() if event.type == "Admitted"]


def test_a_warm_standby_takes_over(instance):
    old, standby = instance.lead(cpu=1), instance.admitter()
    instance.submit("a", "b")
    instance.redis.persist(instance.keys.lease(ADMITTER))
    standby.step(None)
    warm = standby.replica.state
    assert not standby.is_leader
    assert facts_of(warm) == facts_of(old.replica.state)

    instance.elect(standby)
    instance.redis.persist(instance.keys.lease(ADMITTER))
    instance.add("finish", {"name": "a", "outcome": "Succeeded"})
    before = instance.contents()
    old.step(None)
    assert not old.is_leader
    assert instance.contents() == before
    instance.settle()
    assert standby.replica.state is warm
    assert admitted(instance) == ["default/a", "default/b"]


def test_a_leader_deposed_between_deciding_and_committing_writes_nothing(instance, monkeypatch):
    old = instance.lead(cpu=1)

    def frozen_meanwhile(state, submissions, *times):
        monkeypatch.undo()
        instance.elect(instance.admitter())
        instance.redis.delete(instance.keys.lease(ADMITTER))  # even a free lease does not help it
        return decide(state, submissions, *times)

    monkeypatch.setattr(admitter_module, "decide", frozen_meanwhile)
    instance.submit("a", settle=False)
    old.step(None)
    assert not old.is_leader
    assert admitted(instance) == ["default/a"]
    assert facts_of(old.replica.catch_up()) == facts_of(instance.leader.replica.state)


def test_a_lease_that_ran_out_unnoticed_costs_no_reload(instance):
    state = instance.lead().replica.state
    instance.redis.delete(instance.keys.lease(ADMITTER))
    instance.redis.script_flush()
    instance.submit("a", settle=False)
    instance.leader.step(50)
    assert instance.states() == {"a": "Admitted"}
    assert instance.leader.replica.state is state


@pytest.mark.parametrize("arrived", [True, False])
def test_a_commit_with_no_reply_happens_once(instance, monkeypatch, arrived):
    leader, script = instance.lead(), Writer.commit

    def lose(writer, batch):
        monkeypatch.undo()
        if arrived:
            remembered = dict(vars(writer))
            script(writer, batch)
            vars(writer).update(remembered)
        raise redis.TimeoutError

    monkeypatch.setattr(Writer, "commit", lose)
    instance.submit("a", settle=False)
    state = leader.replica.state
    with pytest.raises(redis.TimeoutError):
        leader.step(None)
    assert leader.is_ahead
    instance.settle()
    assert (leader.is_ahead, leader.replica.state) == (False, state)
    assert admitted(instance) == ["default/a"]
    assert verify(instance.store).differences == []


def test_everyone_notices_an_emptied_redis(instance):
    leader, replica, log = instance.lead(), Replica(instance.store), instance.store.log
    instance.submit("before")
    replica.catch_up()
    log.changed_workloads("rq", 1)
    instance.redis.flushall()

    instance.step_until(lambda: instance.facts("LeaderElected"))
    assert leader.replica.state.workloads == replica.catch_up().workloads == {}
    assert log.changed_workloads("rq", 1) is None


def test_everyone_notices_a_log_that_went_backwards(real_instance):
    instance = real_instance
    leader, replica, log = instance.lead(), Replica(instance.store), instance.store.log
    instance.submit("kept")
    log.changed_workloads("rq", 1)
    saved = {key: instance.redis.dump(key) for key in instance.redis.keys()}  # noqa: SIM118
    instance.submit("lost")
    replica.catch_up()
    assert log.changed_workloads("rq", 1) == {"default/lost"}
    instance.redis.flushall()
    for key, value in saved.items():
        instance.redis.restore(key, 0, value)

    instance.submit("later", "last")  # so that the log is longer again than what they had read
    assert set(instance.states()) == {"kept", "later", "last"}
    assert facts_of(replica.catch_up()) == facts_of(leader.replica.state)
    assert log.changed_workloads("rq", 1) is None


def test_a_sender_is_told_when_redis_has_lost_its_command(instance):
    inboxes = instance.store.inboxes
    receipt = inboxes.send([Cancel(name="a")])
    with pytest.raises(NotSettledError, match="stays queued"):
        inboxes.rejections(receipt, 0)
    instance.redis.flushall()
    with pytest.raises(LostError):
        inboxes.rejections(receipt, 0)


@pytest.mark.parametrize("fault", ["exception", "over quota"])
def test_a_command_that_breaks_the_core_is_rejected_alone(one_instance, monkeypatch, fault):
    def faulty(state, submissions, *times):
        decision = decide(state, submissions, *times)
        if "default/poison" in state.workloads:
            if fault == "exception":
                raise KeyError("a fault in the policy")
            decision.quota_changes.append(("reserve", "ClusterQueue/a", ("default", "cpu"), 10**6))
        return decision

    one_instance.lead()
    monkeypatch.setattr(admitter_module, "decide", faulty)
    one_instance.submit("a", "poison", "b")
    assert one_instance.states() == {"a": "Admitted", "b": "Admitted"}
    (rejected,) = one_instance.facts("Rejected")
    assert "admitter failed on this command" in rejected.message
    assert verify(one_instance.store).differences == []


def test_a_failure_that_a_reload_cures_costs_no_command(one_instance):
    one_instance.lead().replica.state.lines = None
    one_instance.submit("a")
    assert one_instance.states() == {"a": "Admitted"}


class Pauses(threading.Event):
    """A `stop` whose waits take no time. `then` is called with all the pauses so far."""

    def __init__(self, then):
        super().__init__()
        self.then, self.pauses = then, []

    def wait(self, timeout=None):
        self.pauses.append(timeout)
        self.then(self.pauses)


def test_a_failure_that_no_command_causes_is_waited_out_and_costs_none(one_instance, monkeypatch, caplog):
    leader = one_instance.lead()
    one_instance.submit("a", "b", settle=False)

    def failing(state, submissions, *times):
        if len(stop.pauses) < 7:
            raise KeyError("a bug")
        if one_instance.is_settled():
            stop.set()
        return decide(state, submissions, *times)

    leaders = []
    stop = Pauses(lambda _: leaders.append(one_instance.store.leader()))
    monkeypatch.setattr(admitter_module, "decide", failing)
    leader.run(stop)
    assert stop.pauses == [1, 2, 4, 8, 16, 30, 30]
    assert set(leaders) == {None}
    assert one_instance.states() == {"a": "Admitted", "b": "Admitted"}
    assert "No command caused it" in caplog.text


def test_a_quota_refusal_that_no_command_causes_is_waited_out(one_instance, caplog):
    leader = one_instance.lead()
    one_instance.submit("a", settle=False)

    def refuse(writer, batch):
        if not any(event.type == "LeaderElected" for event in batch.events):
            raise RefusedError("quota", "")
        commit(writer, batch)

    stop, commit = Pauses(lambda pauses: len(pauses) == 3 and stop.set()), Writer.commit
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Writer, "commit", refuse)
        leader.run(stop)
    assert stop.pauses == [1, 2, 4]
    assert "`tidegate verify`" in caplog.text


def test_the_lease_is_renewed_during_a_long_step(one_instance, monkeypatch):
    leader, stop, lease = one_instance.lead(), threading.Event(), one_instance.keys.lease(ADMITTER)
    renewed = []

    def slow(state, submissions, *times):
        one_instance.redis.persist(lease)
        renewed.append(eventually(lambda: one_instance.redis.pttl(lease) > 0))
        stop.set()
        return decide(state, submissions, *times)

    monkeypatch.setattr(admitter_module, "decide", slow)
    leader.run(stop)
    assert renewed == [True]
    assert one_instance.store.leader() is None


def test_processes_take_over_from_each_other(tidegate):
    processes = [tidegate.start("admitter") for _ in range(3)]
    with Instance(tidegate.redis_url) as instance:

        def leading():
            return next((each for each in processes if f"{instance.store.leader()}".endswith(f":{each.pid}")), None)

        def admit(name):
            instance.submit(name, settle=False)
            eventually_equal(lambda: instance.states().get(name), "Admitted")

        for each in (flavor(), *queue("a")):
            instance.add("apply", each, "control")
        admit("first")
        frozen = eventually(leading)
        frozen.send_signal(signal.SIGSTOP)
        admit("after-freeze")
        frozen.send_signal(signal.SIGCONT)
        eventually(lambda: "no longer leading" in frozen.log())
        eventually(leading).kill()
        admit("after-kill")
        assert eventually(leading).stop() == 0
        admit("after-stop")
        assert len(admitted(instance)) == 4
        assert verify(instance.store).differences == []
    assert "Traceback" not in tidegate.logs()
