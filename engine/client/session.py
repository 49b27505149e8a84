"""Asking the engine and waiting on it, riding out a restart for a limited time."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from tidegate.engine.client.errors import DeniedError, RejectedError, UnavailableError, WaitTimeoutError
from tidegate.engine.defaults import unix_user
from tidegate.engine.protocol.commands import MAX_COMMAND_BYTES, NAMING_THEIR_SENDER, AnyCommand, encode_command
from tidegate.engine.protocol.records import Inbox
from tidegate.engine.store.inbox import NotSettledError
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.redis.failures import explain_failure, is_denied, is_outage, is_refused_login
from tidegate.engine.store.store import Store

T = TypeVar("T")

NO_ADMITTER = "no admitter is running. Start one with `tidegate admitter`, or everything with `tidegate dev`"
OUTAGE_S = 60.0

_BATCH = 2000  # A larger transaction would hold up Redis.
_TAKEOVER_S = 5.0
_SETTLE_S = 30.0
_LOGIN_S = 3.0
_FIRST_PAUSE_S = 0.005
_LONGEST_PAUSE_S = 0.25


def require_sendable(command: AnyCommand) -> None:
    if (size := len(encode_command(command))) > MAX_COMMAND_BYTES:
        raise RejectedError(f"a request of {size} bytes is over the limit of {MAX_COMMAND_BYTES}")


class Session:
    """Safe to share between threads."""

    def __init__(self, redis_url: str, instance: str, outage_s: float = OUTAGE_S) -> None:
        self.store = Store.open(redis_url, instance)
        self._redis_url = redis_url
        self._outage_s = outage_s
        self._has_answered = False
        self.inbox_for_objects: Inbox = "submissions" if self.store.login else "control"
        """A login changes queues through its own inbox, which proves who did it."""

    def call(self, step: Callable[[], T]) -> T:
        """Run a step that is safe to repeat. A Redis that has answered before is given `outage_s` to come back."""
        failed_at = None
        while True:
            try:
                if not self._has_answered:
                    self.store.check_format()
                    self._has_answered = True
                return step()
            except RedisError as error:
                failed_at = failed_at or time.monotonic()
                if time.monotonic() - failed_at >= self._patience_s(error):
                    kind = DeniedError if is_denied(error) else UnavailableError
                    raise kind(explain_failure(error, self._redis_url)) from error
                time.sleep(_LONGEST_PAUSE_S)

    def confirmed(self, step: Callable[[], T]) -> T:
        """As `call`, but returns only once Redis's replicas, if it has any, have what the step wrote and read."""

        def replicated() -> T:
            with self.store.replicas.confirming():
                return step()

        return self.call(replicated)

    def _patience_s(self, error: RedisError) -> float:
        # A server that has just started knows no login until the admitter has told it.
        if self.store.login and is_refused_login(error):
            return self._outage_s if self._has_answered else _LOGIN_S
        return self._outage_s if self._has_answered and is_outage(error) else 0

    def require_admitter(self) -> None:
        """A standby is given the time that it needs to take over. Time in which Redis is away does not count."""
        waited_s, pause_s = 0.0, _LONGEST_PAUSE_S / 4
        while not self.call(self.store.leader):
            if waited_s >= _TAKEOVER_S:
                raise UnavailableError(NO_ADMITTER)
            time.sleep(pause_s)
            waited_s += pause_s

    def send(self, commands: Sequence[AnyCommand], inbox: Inbox = "submissions") -> dict[int, str]:
        """Returns once the admitter has acted, with the message for each rejected command by its position."""
        if not commands:
            return {}
        user = unix_user()
        commands = [replace(each, user=user) if isinstance(each, NAMING_THEIR_SENDER) else each for each in commands]
        for command in commands:
            require_sendable(command)
        self.require_admitter()
        rejections: dict[int, str] = {}
        for start in range(0, len(commands), _BATCH):
            # Sent again after an outage, which may have lost the commands or only the reply.
            refused = self.confirmed(partial(self._settle, commands[start : start + _BATCH], inbox))
            rejections |= {start + position: message for position, message in refused.items()}
        return rejections

    def ask(self, command: AnyCommand, inbox: Inbox = "submissions") -> None:
        if rejections := self.send([command], inbox):
            raise RejectedError(rejections[0])

    def report(self, command: AnyCommand) -> None:
        """Send a report. It stays valid however late it is read, so no admitter need be running."""
        if self.call(self.store.leader):
            with contextlib.suppress(NotSettledError):
                self.ask(command)
        else:
            self.confirmed(lambda: self.store.inboxes.send([command]))

    def polls(self, what: str, timeout_s: float | None = None) -> Iterator[None]:
        """Yield at once and then at growing intervals, for as long as it makes sense to wait for `what`."""
        started = time.monotonic()
        pause_s, leader_due_at = _FIRST_PAUSE_S, started + _TAKEOVER_S
        while True:
            yield
            has_leader = self.call(self.store.leader)
            now = time.monotonic()
            if timeout_s is not None and now - started >= timeout_s:
                raise WaitTimeoutError(f"timed out waiting for {what}" + ("" if has_leader else f": {NO_ADMITTER}"))
            if has_leader:
                leader_due_at = now + self._outage_s + _TAKEOVER_S
            elif now > leader_due_at:
                raise UnavailableError(NO_ADMITTER)
            time.sleep(pause_s)
            pause_s = min(pause_s * 1.5, _LONGEST_PAUSE_S)

    def _settle(self, commands: Sequence[AnyCommand], inbox: Inbox) -> dict[int, str]:
        return self.store.inboxes.rejections(self.store.inboxes.send(commands, inbox), _SETTLE_S)
