"""RQ workers that run the real `AttemptRunner`. Only the command, and the keeper that pauses it, are made up."""

import contextlib
import signal
from functools import partial
from types import SimpleNamespace

from tests.system.simulation.scheduler import Process
from tests.system.simulation.wire import IDLE_MS
from tidegate.adapters.rq.jobs import pool_queue
from tidegate.adapters.rq.keeper.channel import Exited, Late
from tidegate.adapters.rq.reports import worker_lost
from tidegate.adapters.rq.worker.attempt import AttemptRunner, Host
from tidegate.adapters.rq.worker.settings import WorkerSettings
from tidegate.adapters.rq.worker.shutdown import Shutdown, Stage
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.rq.runs import Runs

SETTINGS = WorkerSettings(
    allow_commands=True,
    allowed_modules=(),
    pool="default",
    concurrency=1,
    shares_files=False,
    lease_s=2.25,
    output_ttl_s=3600,
    output_budget_bytes=0,
)
_CUT_OFFS_MS = 2_500, 12_000
"""Long enough for a command with work left to be paused and resumed, or for the adapter to give its worker up."""
_KILLED, _TERMINATED = 128 + signal.SIGKILL, 128 + signal.SIGTERM


class Command:
    """Stands in for `KeptProcess`. Its arguments are the workload's uid, its run time and its failing attempts."""

    output = SimpleNamespace(after=lambda offset: (b"", offset), file_error="")

    def __init__(self, world):
        self._scheduler, self._auditor = world.scheduler, world.auditor
        self._exited = self._paused_at = None
        self._was_stopped = False
        self.paused_ms = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A crash has killed the command already."""

    def start(self, launch):
        if launch.deadline * 1000 <= self._scheduler.now:
            return Late()
        self._uid, self._run_ms, failures = launch.argv[0], *map(int, launch.argv[1:])
        self._attempt, self._grace_ms = int(launch.env["TIDEGATE_ATTEMPT"]), 1000 * launch.grace_s
        self._exit_code, self._started_at = int(self._attempt <= failures), self._scheduler.now
        self._scheduler.process.command = self
        if self._scheduler.fault_rates and self._scheduler.random.random() < 0.12:
            self._scheduler.counts["cut-off workers"] += 1
            self._run_ms += (cut_off_ms := self._scheduler.random.choice(_CUT_OFFS_MS))
            self._scheduler.process.frozen_until = self._scheduler.now + cut_off_ms
        self._auditor.started(self._uid, self._attempt)
        self._scheduler.after(self._run_ms, self._end_if_done)
        self.extend(launch.deadline)
        return None

    def _ran_ms(self):
        return (self._paused_at or self._scheduler.now) - self._started_at - self.paused_ms

    def _end_if_done(self):
        if not self._paused_at and self._ran_ms() >= self._run_ms:
            self._end(self._exit_code)

    def _end(self, exit_code):
        if not self._exited:
            self._exited = Exited(exit_code, self._ran_ms(), 0, was_stopped=self._was_stopped)
            if not self._paused_at:
                self._auditor.stopped(self._uid, succeeded=exit_code == 0)

    def _pause(self, deadline_s):
        if self._deadline_s == deadline_s and not (self._exited or self._paused_at):
            self._paused_at = self._scheduler.now
            self._auditor.stopped(self._uid)

    def extend(self, deadline_s):
        self._deadline_s, now = deadline_s, self._scheduler.now
        if self._paused_at and not self._exited and deadline_s * 1000 > now:
            self.paused_ms, self._paused_at = self.paused_ms + now - self._paused_at, None
            self._auditor.resumed(self._uid, self._attempt)
            self._scheduler.after(max(0, self._run_ms - self._ran_ms()), self._end_if_done)
        self._scheduler.after(max(0, int(deadline_s * 1000) + 1 - now), partial(self._pause, deadline_s))

    def stop(self, at_once=False):
        self._was_stopped = True
        if at_once:
            self._end(_KILLED)
        else:
            takes_ms = min(self._grace_ms, self._scheduler.random.choice((5, 400, 5000)))
            self._scheduler.after(takes_ms, partial(self._end, _TERMINATED))

    def wait(self, _timeout_s):
        self._scheduler.wait(lambda: self._exited, 700)
        return self._exited

    def measure(self):
        return 0, 0


def work(world):
    scheduler, wire, store = world.scheduler, world.wire, world.store()
    queue_key = pool_queue(store, SETTINGS.pool).key
    while True:
        with contextlib.suppress(RedisError):
            pushes = wire.pushes
            if job_id := store.connection.lpop(queue_key):
                _perform(world, store, job_id.decode())
            else:
                scheduler.wait(lambda seen=pushes: wire.pushes > seen, 5 * IDLE_MS)


def _perform(world, store, job_id):
    scheduler, shutdown, ended = world.scheduler, Shutdown(), []
    host = Host(scheduler.process.name, "", SETTINGS, store, Runs(store), None, partial(Command, world), shutdown)
    attempt = AttemptRunner(host, job_id)

    def on_crash():
        if thread.command:
            thread.command.stop(at_once=True)
        ended.append("killed")

    def perform():
        with contextlib.suppress(RedisError):  # A stopping worker gives up on Redis.
            attempt.perform()
        ended.append("done")

    thread = Process(f"attempt on {scheduler.process.name}", on_crash=on_crash)
    thread.command = None
    scheduler.spawn(thread, perform)
    if scheduler.fault_rates and scheduler.random.random() < 0.1:
        scheduler.counts["stopped workers"] += 1
        scheduler.after(scheduler.random.choice((2, 200, 1000)), partial(shutdown.advance, Stage.STOPPING))
    while not scheduler.wait(lambda: ended, 60_000):
        pass
    # Half the time the whole machine is lost, and only the lease tells.
    if ended == ["killed"] and scheduler.random.random() < 0.5:
        attempt.abandon(worker_lost("its worker was killed"))
