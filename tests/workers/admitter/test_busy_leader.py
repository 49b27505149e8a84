"""A leader with a backlog of commands decides the next batch while Redis writes the last."""

import pytest
import redis

from tidegate.engine.core import decide
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.commit.writer import Writer
from tidegate.engine.store.store import ADMITTER
from tidegate.workers.admitter import admitter as admitter_module

NAMES = [f"w{number}" for number in range(9)]


@pytest.fixture(autouse=True)
def batches_of_three(monkeypatch):
    monkeypatch.setattr(admitter_module, "COMMANDS_PER_READ", 3)
    monkeypatch.setattr(admitter_module, "_BUSY_EVENTS", 3)


def assert_admitted_once(instance, names):
    assert [event.workload for event in instance.store.log.scan() if event.type == "Admitted"] == [
        f"default/{name}" for name in names
    ]
    assert verify(instance.store).differences == []
    assert not instance.leader.is_ahead


def when_deciding(monkeypatch, name, action):
    def watched(state, submissions, *times):
        decision = decide(state, submissions, *times)
        if any(event.workload == f"default/{name}" for event in decision.events):
            action(decision)
        return decision

    monkeypatch.setattr(admitter_module, "decide", watched)


def test_one_step_commits_them_all_and_reports_each(instance):
    leader, reported = instance.lead(cpu=9), []
    leader.on_commit = lambda batch, *_: reported.append((len(batch.events), leader.is_ahead))
    instance.submit(*NAMES, settle=False)
    leader.step(None)
    assert reported == [(6, True), (6, True), (6, False)]
    assert instance.is_settled()
    assert_admitted_once(instance, NAMES)


@pytest.mark.parametrize("fate", ["never sent", "request lost", "reply lost"])
def test_a_commit_that_fails_midway_is_made_once_and_so_is_the_next(instance, monkeypatch, fate):
    leader, commit = instance.lead(cpu=9), Writer.commit

    def fail_once(writer, batch, meanwhile):
        monkeypatch.setattr(Writer, "commit", commit)
        if fate == "request lost":
            meanwhile()
        elif fate == "reply lost":
            remembered = dict(vars(writer))
            commit(writer, batch, meanwhile)
            vars(writer).update(remembered)
        raise redis.TimeoutError

    monkeypatch.setattr(Writer, "commit", fail_once)
    instance.submit(*NAMES, settle=False)
    state = leader.replica.state
    with pytest.raises(redis.TimeoutError):
        leader.step(None)
    assert leader.is_ahead
    instance.settle()
    assert leader.replica.state is state
    assert_admitted_once(instance, NAMES)


@pytest.mark.parametrize("loss", ["lease", "scripts"])
def test_what_redis_forgets_midway_is_put_back(instance, monkeypatch, loss):
    leader, commit = instance.lead(cpu=9), Writer.commit

    def forget_first(writer, batch, meanwhile):
        monkeypatch.setattr(Writer, "commit", commit)
        instance.redis.delete(instance.keys.lease(ADMITTER)) if loss == "lease" else instance.redis.script_flush()
        commit(writer, batch, meanwhile)

    monkeypatch.setattr(Writer, "commit", forget_first)
    instance.submit(*NAMES, settle=False)
    state = leader.replica.state
    instance.settle()
    assert leader.replica.state is state
    assert_admitted_once(instance, NAMES)


@pytest.mark.parametrize("poison", ["w1", "w4", "w8"])
@pytest.mark.parametrize("fault", ["exception", "over quota"])
def test_a_command_that_breaks_the_core_is_rejected_alone(one_instance, monkeypatch, fault, poison):
    def spoil(decision):
        if fault == "exception":
            raise KeyError("a fault in the policy")
        decision.quota_changes.append(("reserve", "ClusterQueue/a", ("default", "cpu"), 10**6))

    one_instance.lead(cpu=9)
    when_deciding(monkeypatch, poison, spoil)
    one_instance.submit(*NAMES)
    assert len(one_instance.facts("Rejected")) == 1
    assert_admitted_once(one_instance, [name for name in NAMES if name != poison])
