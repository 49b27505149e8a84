"""A worker's side of its machine: taking the name, and saying again and again that it is there."""

import contextlib
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from tidegate.adapters.rq.machine.devices import Devices
from tidegate.adapters.rq.machine.inventory import Inventory
from tidegate.engine.protocol.commands import MachineState, ReportMachine
from tidegate.engine.protocol.records import Inbox
from tidegate.engine.protocol.users import user_inbox
from tidegate.engine.protocol.workers.machines import GPU, is_machine
from tidegate.engine.store.redis.connection import RedisError, StoreError
from tidegate.engine.store.redis.failures import is_denied
from tidegate.engine.store.rq.heartbeats import Heartbeat, Heartbeats
from tidegate.engine.store.store import Store

_BEAT_EVERY_S = 1.0
_SILENT_BEATS_OF_THE_DEAD = 3

log = logging.getLogger(__name__)


class Machine:
    """Made in the supervisor, so that it keeps the name when the process that runs the work is replaced."""

    def __init__(self, store: Store, inventory: Inventory, worker: str, lease_s: float) -> None:
        self.inventory, self.name = inventory, inventory.name
        self.devices = Devices(inventory.gpus, f"{store.instance}/{self.name}")
        self.inbox: Inbox = user_inbox(self.name) if store.login == self.name else "control"
        """Where its reports go. A machine's login may write only to its own."""
        self._store, self._heartbeats = store, Heartbeats(store)
        self._beat = Heartbeat(inventory.report, worker, secrets.token_hex(8), lease_s)
        self._lock = threading.Lock()
        self._told: ReportMachine | None = None

    def claim(self) -> None:
        """Raises `StoreError` if a live worker has the name. One that was killed gives it up in a few seconds."""
        known = self._store.views.nodes([self.name]).get(self.name)
        if known and not is_machine(known.node):
            raise StoreError(f"there is a Node {self.name} that is no worker's machine; use another name")
        other = self._heartbeats.get([self.name]).get(self.name)
        is_alive = False
        if other and other.is_held and other.token != self._beat.token:
            time.sleep(_SILENT_BEATS_OF_THE_DEAD * _BEAT_EVERY_S)
            latest = self._heartbeats.get([self.name]).get(self.name)
            is_alive = bool(latest and latest.is_held and latest != other)
        try:
            if is_alive or not self._heartbeats.send(self._beat_in("Serving"), other.token if other else ""):
                raise StoreError(f"machine {self.name} has a worker already{f', {other.worker}' if other else ''}")
        except RedisError as error:
            if not is_denied(error):
                raise
            advice = f"An administrator makes one that may with: tidegate create user {self.name} --machine"
            raise StoreError(f"this Redis login may not register machine {self.name}. {advice}") from None

    @contextlib.contextmanager
    def present(self, is_leaving: Callable[[], bool], on_replaced: Callable[[], None]) -> Iterator[None]:
        has_ended = threading.Event()

        def keep_beating() -> None:
            while not has_ended.is_set():
                if not self.announce("Leaving" if is_leaving() else "Serving"):
                    log.error("another worker has taken over machine %s", self.name)
                    on_replaced()
                    return
                has_ended.wait(_BEAT_EVERY_S)

        (thread := threading.Thread(target=keep_beating, daemon=True)).start()
        try:
            yield
        finally:
            has_ended.set()
            thread.join()
        self.announce("Stopped")

    def announce(self, state: MachineState) -> bool:
        """False if the name is no longer this worker's. The adapter repeats a change that the engine has missed."""
        with self._lock, contextlib.suppress(RedisError):
            if not self._heartbeats.send(beat := self._beat_in(state)):
                return False
            if beat.report != self._told:
                self._store.inboxes.send([beat.report], self.inbox)
                self._told = beat.report
        return True

    def _beat_in(self, state: MachineState) -> Heartbeat:
        report = self.inventory.report
        usable = {GPU: str(self.devices.usable())} if self.inventory.gpus else {}
        return replace(self._beat, report=replace(report, state=state, allocatable={**report.allocatable, **usable}))
