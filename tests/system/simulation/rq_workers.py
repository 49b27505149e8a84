"""RQ workers whose horses run the real `AttemptRunner`. Only the command, and the keeper that kills it, are made up."""

import contextlib
import os
import signal

from tests.system.simulation.scheduler import Process
from tests.system.simulation.wire import IDLE_MS
from tidegate.adapters.rq.attempt import AttemptRunner
from tidegate.adapters.rq.jobs import pool_queue
from tidegate.adapters.rq.reports import worker_lost
from tidegate.adapters.rq.settings import WorkerSettings
from tidegate.engine.store.redis.connection import RedisError

SETTINGS = WorkerSettings(allow_commands=True, allowed_modules=(), pool="default", lease_s=4.5, output_ttl_s=3600)
_KILLED, _TERMINATED = 128 + signal.SIGKILL, 128 + signal.SIGTERM


class Command:
    """Stands in for `KeptProcess`. Its arguments are the workload's uid, its run time and its failing attempts."""

    def __init__(self, world, argv, env, _folder, deadline_s, _max_output_bytes):
        self._scheduler, self._auditor = world.scheduler, world.auditor
        self._uid, run_ms, failures = argv[0], int(argv[1]), int(argv[2])
        self._exit_code = None
        if deadline_s * 1000 <= self._scheduler.now:
            self._exit_code = _KILLED
            return
        attempt = int(env["TIDEGATE_ATTEMPT"])
        self._scheduler.process.command = self
        self._auditor.started(self._uid, attempt)
        self._scheduler.after(run_ms, lambda: self._end(int(attempt <= failures)))
        self.extend(deadline_s)

    def _end(self, exit_code):
        if self._exit_code is None:
            self._exit_code = exit_code
            self._auditor.stopped(self._uid, succeeded=exit_code == 0)

    def extend(self, deadline_s):
        self._deadline_s = deadline_s
        left_ms = max(0, int(deadline_s * 1000) + 1 - self._scheduler.now)
        self._scheduler.after(left_ms, lambda: self._deadline_s == deadline_s and self.kill())

    def terminate(self):
        self._scheduler.after(self._scheduler.random.choice((5, 400, 5000)), lambda: self._end(_TERMINATED))

    def kill(self):
        self._end(_KILLED)

    def wait(self, _timeout_s):
        self._scheduler.wait(lambda: self._exit_code is not None, 700)
        return self._exit_code

    def output_after(self, offset):
        return b"", offset

    def measure(self):
        return 0, 0


def work(world):
    scheduler, wire, store = world.scheduler, world.wire, world.store()
    queue_key = pool_queue(store, SETTINGS.pool).key
    while True:
        with contextlib.suppress(RedisError):
            pushes = wire.pushes
            if job_id := store.connection.lpop(queue_key):
                _perform(world, store, job_id.decode().rpartition("_")[2])
            else:
                scheduler.wait(lambda seen=pushes: wire.pushes > seen, 5 * IDLE_MS)


def _perform(world, store, run_id):
    scheduler, attempt, ended = world.scheduler, AttemptRunner(store, SETTINGS, run_id), []
    attempt._worker_pid = os.getppid()  # As a forked horse finds it.

    def on_crash():
        if horse.command:
            horse.command.kill()
        ended.append("killed")

    horse = Process(f"horse of {scheduler.process.name}", on_crash=on_crash)
    horse.command = None
    scheduler.spawn(horse, lambda: ended.append(attempt.perform()))
    while not scheduler.wait(lambda: ended, 60_000):
        pass
    # Half the time the whole machine is lost, and only the lease tells.
    if ended == ["killed"] and scheduler.random.random() < 0.5:
        attempt.end(worker_lost("its work horse was killed"))
