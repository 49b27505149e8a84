"""No attempt is enqueued or started twice, wherever an adapter dies or is overtaken by another."""

import itertools
from types import SimpleNamespace

import pytest
import redis

from tests.support.stack import Team, running_stack
from tests.support.waiting import eventually_equal
from tidegate.adapters.rq import leases
from tidegate.adapters.rq.adapter import RQAdapter
from tidegate.adapters.rq.jobs import job_id, job_key, pool_queue
from tidegate.engine.protocol.commands import Cancel, Submit
from tidegate.engine.protocol.workers.task import run_id
from tidegate.engine.store.rq.runs import RunEnding, Runs
from tidegate.engine.store.store import Store

SUCCEEDED = RunEnding("Succeeded", exit_code=0)


class Crash(BaseException):
    pass


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("once")) as running:
        yield running


class Scene:
    """One admitted command in a pool of its own, with the test playing adapters and workers."""

    pools = (f"pool-{number}" for number in itertools.count())

    def __init__(self, team):
        self.store, self.pool = team.stack.store, next(self.pools)
        self.work = team.shell("true", pool=self.pool, requests={"cpu": 0})
        self.key = f"{team.name}/{self.work.name}"
        self.run = run_id(self.key, self.work.uid, 1)
        self.runs, self.queue = Runs(self.store), pool_queue(self.store, self.pool)

    def claim(self, token, lease_s=600):
        run = self.runs.hold(self.run, job_key(job_id(self.store, self.run)), token, "a worker", lease_s)
        return "refused" if run is None else "stop" if run.stop else "run"

    def settle(self):
        """Let a healthy adapter work until nothing is left to do."""
        RQAdapter(self.store).resync()
        eventually_equal(lambda: self.work.status().state, "Finished")
        RQAdapter(self.store).resync()
        assert self.runs.get([self.run]) == {}

    def play_to_the_end(self):
        RQAdapter(self.store).resync()
        if self.claim("holder") == "run":
            self.runs.end(self.run, "holder", SUCCEEDED)
        self.settle()


def interrupted_adapter(url, step, interruption):
    """An adapter that calls `interruption` just before its `step`th request to Redis. Also returns who was called."""
    steps, called = itertools.count(), []

    class Connection(redis.Connection):
        def send_packed_command(self, *args, **kwargs):
            if not called and next(steps) == step:
                called.append(step)
                interruption()
            super().send_packed_command(*args, **kwargs)

    return RQAdapter(Store(redis.Redis.from_url(url, protocol=2, connection_class=Connection))), called


def crash():
    raise Crash


@pytest.mark.parametrize("entry", ["resync", "reconcile"])
@pytest.mark.parametrize("interruption", ["crash", "another enqueues", "another sees it through"])
def test_one_enqueue_whatever_happens_between_two_steps(stack, entry, interruption):
    team = Team(stack)
    for step in itertools.count():
        scene = Scene(team)
        others = {"crash": crash, "another enqueues": RQAdapter(stack.store).resync}
        adapter, called = interrupted_adapter(stack.redis_url, step, others.get(interruption, scene.play_to_the_end))
        try:
            adapter.resync() if entry == "resync" else adapter.reconcile([scene.key])
        except Crash:
            assert called
        scene.play_to_the_end()
        assert (scene.queue.count, scene.work.status().outcome) == (1, "Succeeded"), f"at step {step}"
        if not called:
            break
    assert step > 5


def test_an_ending_is_reported_wherever_an_adapter_dies(stack):
    team = Team(stack)
    for step in itertools.count():
        scene = Scene(team)
        RQAdapter(stack.store).resync()
        scene.claim("holder")
        scene.runs.end(scene.run, "holder", RunEnding("Failed", exit_code=7))
        adapter, called = interrupted_adapter(stack.redis_url, step, crash)
        try:
            adapter.resync()
        except Crash:
            assert called
        scene.settle()
        assert (scene.queue.count, scene.work.status().exit_code) == (1, 7)
        if not called:
            break


def test_only_one_holder_ever_claims_a_run(stack):
    scene = Scene(Team(stack))
    assert scene.claim("early") == "refused"
    RQAdapter(stack.store).resync()
    assert [scene.claim(token) for token in ("first", "second", "first")] == ["run", "refused", "run"]
    assert scene.runs.end(scene.run, "second", SUCCEEDED) is None
    seen = scene.runs.get([scene.run])[scene.run]
    scene.claim("first")
    assert scene.runs.end_unless_renewed(scene.run, seen, SUCCEEDED) is None
    assert scene.runs.end(scene.run, "first", SUCCEEDED) == SUCCEEDED
    assert scene.claim("first") == "refused"
    scene.settle()


def test_a_lease_lapses_only_over_time_in_which_the_adapter_could_see_renewals(stack, monkeypatch):
    scene, adapter, clock = Scene(Team(stack)), RQAdapter(stack.store), SimpleNamespace(now=0)
    monkeypatch.setattr(leases, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def state_after(*gaps_s):
        for gap_s in gaps_s:
            clock.now += gap_s
            adapter.resync()
        return scene.runs.get([scene.run])[scene.run].state

    adapter.resync()
    scene.claim("holder", lease_s=10)
    assert state_after(0, 3600, 2, 2, 2, 2) == "running"
    scene.claim("holder", lease_s=10)
    assert state_after(2, 2, 2, 2, 2, 2) == "running"
    assert state_after(2) == "ended"
    scene.settle()
    assert (scene.work.status().reason, scene.claim("holder")) == ("WorkerLost", "refused")


def test_quota_is_held_until_the_holder_says_that_the_command_is_gone(stack):
    scene = Scene(Team(stack))
    RQAdapter(stack.store).resync()
    scene.claim("holder")
    scene.work.cancel()
    RQAdapter(stack.store).resync()
    assert scene.claim("holder") == "stop"
    inboxes = stack.store.inboxes
    inboxes.rejections(inboxes.send([Cancel(name="behind-any-report")], "control"), 60)
    assert scene.work.status().state == "Evicting"
    scene.runs.end(scene.run, "holder", RunEnding("Stopped"))
    scene.settle()
    assert scene.work.status().outcome == "Cancelled"


@pytest.mark.parametrize("enqueued", [False, True])
def test_work_cancelled_before_a_worker_takes_it_never_starts(stack, enqueued):
    scene = Scene(Team(stack))
    if enqueued:
        RQAdapter(stack.store).resync()
    scene.work.cancel()
    scene.settle()
    assert (scene.work.status().outcome, scene.claim("holder")) == ("Cancelled", "refused")


def test_a_job_that_a_dying_worker_took_is_put_back(stack):
    scene = Scene(Team(stack))
    adapter = RQAdapter(stack.store, put_back_after_s=0)
    adapter.resync()
    adapter.resync()
    taken = scene.queue.pop_job_id()
    assert scene.queue.count == 0
    adapter.resync()
    assert scene.queue.get_job_ids() == [taken]
    assert scene.queue.fetch_job(taken).timeout == -1
    scene.play_to_the_end()


@pytest.mark.parametrize("payload", [None, {"command": "ls"}, {"function": "a:b", "env": {"PYTHONPATH": "/tmp"}}])
def test_a_payload_that_no_worker_could_run_fails_with_the_reason(stack, payload):
    team = Team(stack)
    submit = Submit(name="a", namespace=team.name, queue=team.name, executor="rq", payload=payload)
    refusals = stack.store.inboxes.rejections(stack.store.inboxes.send([submit]), 60)
    RQAdapter(stack.store).resync()
    assert "payload" in (refusals.get(0) or team.client.workload("a").wait().message)
