"""The leader's side of the store: reading the inboxes, and committing batches through `commit.lua`."""

import secrets
from collections.abc import Callable
from heapq import merge
from itertools import islice
from typing import Any, NamedTuple

import redis

from tidegate.engine.protocol.commands import MAX_COMMAND_BYTES, InboxEntry, too_large
from tidegate.engine.protocol.records import Inbox
from tidegate.engine.store.commit.batch import VIEWS, Batch
from tidegate.engine.store.commit.sections import batch_sections
from tidegate.engine.store.log import START
from tidegate.engine.store.redis.connection import StoreError, load_script
from tidegate.engine.store.redis.keys import FORMAT
from tidegate.engine.store.redis.lease import Lease
from tidegate.engine.store.redis.script_call import call_script
from tidegate.engine.store.store import Store

COMMANDS_PER_READ = 500
"""A commit of this many holds Redis for about 8 ms, and several times that while it rewrites its append-only file."""
INBOXES: tuple[Inbox, ...] = ("submissions", "control")
LAST_ID = f"{2**64 - 1}-{2**64 - 1}"

_BYTES_PER_READ = 2 * 1024 * 1024
_Call = tuple[list[str], list[str | bytes | int]]
"""A script's keys and arguments."""


class RefusedError(StoreError):
    """The script wrote nothing, because the leader is deposed, stale or wrong."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"a write was refused ({reason}) {detail}".strip())
        self.reason = reason


class Intake(NamedTuple):
    entries: list[InboxEntry]
    now: int
    """Redis's time, once they had been read."""


class Writer:
    """Serves one term of one leader, from the head of the log as it was when the lease was taken."""

    def __init__(self, store: Store, lease: Lease) -> None:
        self._redis, self._keys, self._lease = store.connection, store.keys, lease
        self._commit = load_script(self._redis, "commit")
        self._read = load_script(self._redis, "read")
        self._fenced = load_script(self._redis, "fenced")
        head = {field.decode(): value.decode() for field, value in self._redis.hgetall(self._keys.head).items()}
        self.cursors: dict[Inbox, str] = {inbox: head.get(inbox, START) for inbox in INBOXES}
        self._last_batch_id: str = head.get("commit", "")
        self._term = secrets.token_hex(8)
        self._commits = 0
        self._encoded: tuple[Batch, _Call] | None = None

    def stored_limits(self) -> dict[str, str]:
        return {name.decode(): text.decode() for name, text in self._redis.hscan_iter(self._keys.quota, count=2000)}

    def read(self, block_ms: int | None, count: int = COMMANDS_PER_READ) -> Intake:
        """The next commands of both inboxes, in the order of their arrival. Renews the lease."""
        keys, arguments = self._reading(self.cursors, count)
        if block_ms:
            # One round trip. XREAD only waits: it cannot limit the size of its reply, as the script does.
            pipe = self._redis.pipeline(transaction=False)
            pipe.xread({self._keys.inboxes[inbox]: self.cursors[inbox] for inbox in INBOXES}, count=1, block=block_ms)
            pipe.evalsha(self._read.sha, len(keys), *keys, *arguments)
            try:
                return _intake(pipe.execute()[-1], count)
            except redis.exceptions.NoScriptError:
                pass
        return _intake(self._read(keys=keys, args=arguments), count)

    def read_past(self, batch: Batch, count: int = COMMANDS_PER_READ) -> Intake:
        """The commands after those of the batch that is to be committed next. That is encoded while Redis reads."""

        def encode() -> None:
            self._encoded = batch, self._committing(batch)

        keys, arguments = self._reading(self.cursors | batch.cursors, count)
        return _intake(call_script(self._redis, self._read, keys, arguments, encode), count)

    def _reading(self, cursors: dict[Inbox, str], count: int) -> _Call:
        keys = [self._lease.key, self._keys.head, *(self._keys.inboxes[inbox] for inbox in INBOXES)]
        limits = count, _BYTES_PER_READ, MAX_COMMAND_BYTES
        return keys, [*self._credentials(), *limits, *(cursors[inbox] for inbox in INBOXES)]

    def run_fenced(self, command: str, key: str, *arguments: str | bytes | int) -> Any:
        """Runs one command, even on a full Redis, unless another has led or the log has gone backwards."""
        keys = [self._lease.key, self._keys.head, key]
        return _accepted(self._fenced(keys=keys, args=[*self._credentials(), command, *arguments]))[0]

    def reopen(self, inbox: Inbox, now: int) -> None:
        """For an inbox that has been read up to `LAST_ID`, and so takes no more entries."""
        keys, cursor = self._keys, f"{now - 1}-0"
        names = [self._lease.key, keys.head, keys.inboxes[inbox], keys.settled[inbox]]
        _accepted(load_script(self._redis, "reopen")(keys=names, args=[*self._credentials(), inbox, cursor]))
        self.cursors[inbox] = cursor

    def _credentials(self) -> tuple[str, int, str]:
        return self._lease.token, self._lease.term_ms, self._last_batch_id

    def commit(self, batch: Batch, meanwhile: Callable[[], None] | None = None) -> None:
        """If this raises `RedisError`, the outcome is unknown: call it again with the same batch.

        `meanwhile` runs while Redis works, if the batch could be sent.
        """
        encoded, self._encoded = self._encoded, None
        keys, arguments = encoded[1] if encoded and encoded[0] is batch else self._committing(batch)
        _accepted(call_script(self._redis, self._commit, keys, arguments, meanwhile))
        self.cursors, self._last_batch_id = self.cursors | batch.cursors, self._next_batch_id()
        self._commits += 1

    def _next_batch_id(self) -> str:
        return f"{self._term}:{self._commits}"

    def _committing(self, batch: Batch) -> _Call:
        keys, batch_id = self._keys, self._next_batch_id()
        cursors = self.cursors | batch.cursors
        settled = [cursors[inbox] if batch.at_rest and cursors[inbox] != START else "" for inbox in INBOXES]
        arguments: list[str | bytes | int] = [self._lease.token, self._lease.term_ms, FORMAT, batch_id]
        arguments += self._last_batch_id, batch.expected_tail, *settled
        arguments += batch_sections(batch, cursors)
        names = [self._lease.key, keys.head, keys.log, keys.quota, keys.usage]
        names += *(keys.settled[inbox] for inbox in INBOXES), *(getattr(keys, view) for view in VIEWS)
        return names, arguments


def _accepted(reply: list[Any]) -> list[Any]:
    if reply[0] != b"ok":
        raise RefusedError(reply[0].decode(), reply[1].decode())
    return reply[1:]


def _intake(reply: list[Any], count: int) -> Intake:
    (seconds, microseconds), *pages = _accepted(reply)
    now = int(seconds) * 1000 + int(microseconds) // 1000
    users, control = (_entries(inbox, page) for inbox, page in zip(INBOXES, pages, strict=True))
    if not (users and control):
        return Intake(users or control, now)

    if max(_arrival(users[-1]), _arrival(control[-1])) > now:
        # An ID in the future was its sender's choice, and all later ones follow it. They must not starve.
        return Intake([*control, *users] if count > 1 else control, now)
    merged: list[InboxEntry] = []
    # On a tie `control` goes first: it carries the queues that a submission needs.
    cut_short = {page[-1].id for page in (users, control) if _may_have_more(page, count)}
    for entry in islice(merge(control, users, key=_arrival), count):
        merged.append(entry)
        if entry.id in cut_short:
            break
    return Intake(merged, now)


def _arrival(entry: InboxEntry) -> int:
    return int(entry.id.partition("-")[0])


def _may_have_more(page: list[InboxEntry], count: int) -> bool:
    return len(page) >= count or sum(len(each.data) for each in page) >= _BYTES_PER_READ


def _entries(inbox: Inbox, page: list[Any]) -> list[InboxEntry]:
    """In place of data that is over the limit, the script gives its size."""
    return [
        InboxEntry(inbox, entry_id.decode(), op.decode(errors="replace"), data)
        if isinstance(data, bytes)
        else InboxEntry(inbox, entry_id.decode(), op.decode(errors="replace"), b"", too_large(data))
        for entry_id, op, data in zip(page[::3], page[1::3], page[2::3], strict=True)
    ]
