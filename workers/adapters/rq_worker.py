"""`tidegate worker`: a supervisor that takes the signals, and under it the process that runs the work.

Whichever of the two is killed, the other sees that the commands are gone and says so in Redis.
"""

import contextlib
import logging
import multiprocessing
import os
import secrets
import signal
import socket
import subprocess
import threading
import time
from multiprocessing.connection import Connection

from tidegate.adapters.rq.keeper.process_tree import adopt_orphans, kill_descendants
from tidegate.adapters.rq.machine.inventory import Inventory
from tidegate.adapters.rq.machine.presence import Machine
from tidegate.adapters.rq.reports import lost_ending
from tidegate.adapters.rq.worker.credentials import hide_credentials
from tidegate.adapters.rq.worker.settings import WorkerSettings
from tidegate.adapters.rq.worker.shutdown import Shutdown, Stage
from tidegate.adapters.rq.worker.slots import Slots
from tidegate.engine.store.redis.connection import RedisError, StoreError
from tidegate.engine.store.rq.runs import Runs
from tidegate.engine.store.store import Store

_CHECK_S = 0.25
_RESTART_S = 1.0
_SYSTEMCTL_TIMEOUT_S = 2
_ANNOUNCEMENTS = {
    Stage.DRAINING: "stopping once running commands have finished; signal again to stop them and queue them again",
    Stage.STOPPING: "stopping: running commands get SIGTERM and their grace period, and then queue again",
}

log = logging.getLogger(__name__)


def run_worker(redis_url: str, instance: str, settings: WorkerSettings, inventory: Inventory | None = None) -> None:
    """The first SIGTERM or Ctrl-C lets running commands finish. The second, SIGHUP or a reboot stops them."""
    hide_credentials(redis_url)
    shutdown = Shutdown()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: shutdown.advance(Stage.STOPPING if shutdown.stage else Stage.DRAINING))
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        signal.signal(signal.SIGHUP, lambda *_: shutdown.advance(Stage.STOPPING))
    store = Store.open(redis_url, instance)
    store.refuse_cluster("an RQ worker")
    adopt_orphans()
    machine = Machine(store, inventory, _worker_name(), settings.lease_s) if inventory else None
    log.info("%s pool %s", f"{inventory} serves" if inventory else f"{settings.concurrency} slots serve", settings.pool)
    while not shutdown.stage:
        if machine and not _claim(store, machine, shutdown):
            return
        with contextlib.suppress(RedisError):
            store.check_format()
        token_prefix = secrets.token_hex(8)
        if _supervise(store, settings, shutdown, token_prefix, machine):
            kill_descendants()
            _end_runs(Runs(store, machine.inbox if machine else "control"), token_prefix)
        if not shutdown.stage:
            time.sleep(_RESTART_S)


def _worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def _claim(store: Store, machine: Machine, shutdown: Shutdown) -> bool:
    """Waits for Redis, which after a power cut may start later than this machine. False if told to stop first."""
    has_warned = False
    while not shutdown.stage:
        try:
            store.check_format()
            machine.claim()
        except RedisError as error:
            if not has_warned:
                log.warning("Redis failed, and will be tried again: %s", error)
            has_warned = True
            store.reconnect()
            time.sleep(_RESTART_S)
        else:
            return True
    return False


def _supervise(
    store: Store, settings: WorkerSettings, shutdown: Shutdown, token_prefix: str, machine: Machine | None
) -> int | None:
    """Returns the exit code of the process that ran the work."""
    name, (orders, ours) = _worker_name(), multiprocessing.Pipe(duplex=False)

    def work() -> None:
        ours.close()
        os.setpgrp()  # Ctrl-C goes to the supervisor alone.
        # Whoever signals this process too is signalling them all, the commands included.
        signal.signal(signal.SIGTERM, lambda *_: shutdown.advance(Stage.STOPPING))
        threading.Thread(target=_follow, args=(orders, shutdown), daemon=True).start()
        with contextlib.suppress(StoreError):  # The supervisor meets it too, and ends with its message.
            Slots(store, settings, shutdown, name, token_prefix, machine).serve()

    process, told = multiprocessing.get_context("fork").Process(target=work), Stage.SERVING
    with ours, orders:
        process.start()
        while process.exitcode is None:
            process.join(_CHECK_S)
            if shutdown.stage == Stage.DRAINING and not told and _is_machine_stopping():
                shutdown.advance(Stage.STOPPING)
            if shutdown.stage > told:
                ours.send_bytes(bytes([told := shutdown.stage]))
                log.info(_ANNOUNCEMENTS[told])
    return process.exitcode


def _follow(orders: Connection, shutdown: Shutdown) -> None:
    with contextlib.suppress(EOFError):
        while True:
            shutdown.advance(Stage(orders.recv_bytes()[0]))
    shutdown.advance(Stage.KILLED)


def _is_machine_stopping() -> bool:
    """At a reboot, systemd sends one SIGTERM and does not wait for long commands to finish."""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        asked = subprocess.run(["systemctl", "is-system-running"], capture_output=True, timeout=_SYSTEMCTL_TIMEOUT_S)
        return asked.stdout.strip() == b"stopping"
    return False


def _end_runs(runs: Runs, token_prefix: str) -> None:
    """Of a process that died, once its commands are gone. If Redis is away, their leases lapse instead."""
    with contextlib.suppress(RedisError):
        for name, run in runs.all().items():
            if run.state == "running" and run.token.startswith(token_prefix):
                runs.end(name, run.token, lost_ending(run, "its worker was killed"))
