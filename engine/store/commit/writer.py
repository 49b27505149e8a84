"""The leader's side of the store: reading the inboxes, and committing batches through `commit.lua`."""

import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

import redis

from tidegate.engine.protocol.commands import MAX_COMMAND_BYTES, InboxEntry, too_large
from tidegate.engine.protocol.records import Inbox
from tidegate.engine.protocol.users import Login, user_inbox
from tidegate.engine.store.commit.arrivals import Arrivals, Cursors, Page
from tidegate.engine.store.commit.batch import Batch
from tidegate.engine.store.commit.sections import batch_sections, changed_hashes, stage_large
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
_OFFSET_PRECISION_MS = 100
_Call = tuple[list[str], list[str | bytes | int]]
"""A script's keys and arguments."""


class RefusedError(StoreError):
    """The script wrote nothing, because the leader is deposed, stale or wrong."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"a write was refused ({reason}) {detail}".strip())
        self.reason = reason


class Intake(NamedTuple):
    entries: list[InboxEntry]
    redis_ms: int
    """Redis's clock when they were read."""
    ends: Cursors
    """The last ID, at that time, in each inbox that had unread entries."""


class _Commit(NamedTuple):
    batch: Batch
    call: _Call
    unstaged: list[tuple[str, bytes]]
    settled: Cursors


class Writer:
    """Serves one term of one leader, from the head of the log as it was when the lease was taken."""

    def __init__(self, store: Store, lease: Lease) -> None:
        self._redis, self._keys, self._lease = store.connection, store.keys, lease
        self._store = store
        self._commit = load_script(self._redis, "commit")
        self._read = load_script(self._redis, "read")
        self._fenced = load_script(self._redis, "fenced")
        head = {field.decode(): value.decode() for field, value in self._redis.hgetall(self._keys.head).items()}
        self.cursors: dict[Inbox, str] = {inbox: head.get(inbox, START) for inbox in INBOXES}
        self._last_batch_id: str = head.get("commit", "")
        self._term = secrets.token_hex(8)
        self._salt = secrets.token_bytes(16)
        self._commits = 0
        self._encoded: _Commit | None = None
        self._clock_offset_ms = int(head.get("clock_offset", 0))
        self.arrivals = Arrivals()
        self._settled: Cursors = {}
        self._logins: dict[Inbox, Login] = {}
        self.logins_version = ""
        self._follow_logins(head.get("logins", ""))

    def _follow_logins(self, version: str) -> None:
        """What a user sent before being deleted is still read."""
        if version == self.logins_version:
            return
        logins = {user_inbox(login.name): login for login in self._store.logins.all()}
        pipe = self._redis.pipeline(transaction=False)
        for inbox in logins:
            pipe.xlen(self._keys.inbox(inbox)).hget(self._keys.head, inbox)
        replies = pipe.execute()
        self._logins = {}
        for (inbox, login), length, cursor in zip(logins.items(), replies[::2], replies[1::2], strict=True):
            if length or not login.is_deleted:
                self._logins[inbox] = login
                self.cursors.setdefault(inbox, cursor.decode() if cursor else START)
        self.logins_version = version

    def stored_limits(self) -> dict[str, str]:
        return {name.decode(): text.decode() for name, text in self._redis.hscan_iter(self._keys.quota, count=2000)}

    def read(self, block_ms: int | None, count: int = COMMANDS_PER_READ) -> Intake:
        """The next commands of all inboxes, in the order of their arrival. Renews the lease."""
        inboxes, (keys, arguments) = self._reading(self.cursors, count)
        if block_ms:
            # One round trip. XREAD only waits: it cannot limit the size of its reply, as the script does.
            pipe = self._redis.pipeline(transaction=False)
            pipe.xread({self._keys.inbox(inbox): self.cursors[inbox] for inbox in inboxes}, count=1, block=block_ms)
            pipe.evalsha(self._read.sha, len(keys), *keys, *arguments)
            try:
                return self._intake(pipe.execute()[-1], inboxes, count)
            except redis.exceptions.NoScriptError:
                pass
        return self._intake(self._read(keys=keys, args=arguments), inboxes, count)

    def read_past(self, batch: Batch, count: int = COMMANDS_PER_READ) -> Intake:
        """Reads the commands that follow a batch which is not committed yet, and encodes that batch meanwhile."""

        def encode() -> None:
            self._encoded = self._committing(batch)

        inboxes, (keys, arguments) = self._reading(self.cursors | batch.cursors, count)
        return self._intake(call_script(self._redis, self._read, keys, arguments, encode), inboxes, count)

    def _intake(self, reply: list[Any], inboxes: list[Inbox], count: int) -> Intake:
        (seconds, microseconds), logins_version, found = _accepted(reply)
        logins = self._logins
        self._follow_logins(logins_version.decode())
        pages = {}
        for position, end, entries in found:
            inbox = inboxes[position]
            login = self._logins.get(inbox) or logins.get(inbox)
            pages[inbox] = Page(_entries(inbox, login, self._salt, entries), end.decode())
        redis_ms = int(seconds) * 1000 + int(microseconds) // 1000
        return Intake(
            self.arrivals.in_order(pages, count), redis_ms, {inbox: each.end for inbox, each in pages.items()}
        )

    def store_clock_offset(self, offset_ms: int) -> None:
        """For readers and the next leader. It changes all the time while it shrinks, so small changes wait."""
        stored = self._clock_offset_ms
        if abs(offset_ms - stored) >= _OFFSET_PRECISION_MS or (stored and not offset_ms):
            self.run_fenced("HSET", self._keys.head, "clock_offset", offset_ms)
            self._clock_offset_ms = offset_ms

    def _reading(self, cursors: Cursors, count: int) -> tuple[list[Inbox], _Call]:
        """The users whose commands are oldest go first, as the script may run out of room before the last."""
        overdue = self.arrivals.overdue(cursors) if self._logins else set()
        inboxes = [*INBOXES, *sorted(self._logins, key=lambda inbox: inbox not in overdue)]
        keys = [self._lease.key, self._keys.head, *map(self._keys.inbox, inboxes)]
        limits = count, _BYTES_PER_READ, MAX_COMMAND_BYTES
        return inboxes, (keys, [*self._credentials(), *limits, *(cursors[inbox] for inbox in inboxes)])

    def run_fenced(self, command: str, key: str, *arguments: str | bytes | int) -> Any:
        """Runs one command, even on a full Redis, unless another has led or the log has gone backwards."""
        keys = [self._lease.key, self._keys.head, key]
        return _accepted(self._fenced(keys=keys, args=[*self._credentials(), command, *arguments]))[0]

    def reopen(self, inbox: Inbox, redis_ms: int) -> None:
        """For an inbox that has been read up to `LAST_ID`, and so takes no more entries."""
        keys, cursor = self._keys, f"{redis_ms - 1}-0"
        names = [self._lease.key, keys.head, keys.inbox(inbox), keys.settled_of(inbox)]
        _accepted(load_script(self._redis, "reopen")(keys=names, args=[*self._credentials(), inbox, cursor]))
        self.cursors[inbox] = cursor
        self.arrivals = Arrivals()

    def _credentials(self) -> tuple[str, int, str]:
        return self._lease.token, self._lease.term_ms, self._last_batch_id

    def commit(self, batch: Batch, meanwhile: Callable[[], None] | None = None) -> None:
        """If this raises `RedisError`, the outcome is unknown: call it again with the same batch.

        `meanwhile` runs while Redis works, if the batch could be sent.
        """
        if not (self._encoded and self._encoded.batch is batch):
            self._encoded = self._committing(batch)
        _, (keys, arguments), unstaged, settled = self._encoded
        while unstaged:
            self.run_fenced("HSET", self._keys.staged, *unstaged[-1])
            unstaged.pop()
        with self._store.replicas.confirming():
            _accepted(call_script(self._redis, self._commit, keys, arguments, meanwhile))
        self._settled |= settled
        self._encoded = None
        self.cursors, self._last_batch_id = self.cursors | batch.cursors, self._next_batch_id()
        self._commits += 1

    def _next_batch_id(self) -> str:
        return f"{self._term}:{self._commits}"

    def _committing(self, batch: Batch) -> _Commit:
        keys, batch_id = self._keys, self._next_batch_id()
        cursors = self.cursors | batch.cursors if batch.at_rest else {}
        settled = {inbox: cursor for inbox, cursor in cursors.items() if cursor != self._settled.get(inbox, START)}
        hashes = changed_hashes(batch, keys)
        sections = batch_sections(batch, settled.values(), hashes.values())
        unstaged = stage_large(sections, batch_id)
        arguments: list[str | bytes | int] = [self._lease.token, self._lease.term_ms, FORMAT, batch_id]
        arguments += self._last_batch_id, batch.expected_tail, len(settled), *sections
        names = [self._lease.key, keys.head, keys.log, keys.quota, keys.usage, keys.staged, keys.capacity, keys.placed]
        return _Commit(batch, ([*names, *map(keys.settled_of, settled), *hashes], arguments), unstaged, settled)


def _accepted(reply: list[Any]) -> list[Any]:
    if reply[0] != b"ok":
        raise RefusedError(reply[0].decode(), reply[1].decode())
    return reply[1:]


def _entries(inbox: Inbox, login: Login | None, shared_salt: bytes, page: list[Any]) -> list[InboxEntry]:
    """In place of data that is over the limit, the script gives its size."""
    salt = login.password_hash.encode() if login else shared_salt
    return [
        InboxEntry(inbox, entry_id.decode(), op.decode(errors="replace"), data, "", True, login, salt)
        if isinstance(data, bytes)
        else InboxEntry(inbox, entry_id.decode(), op.decode(errors="replace"), b"", too_large(data), login=login)
        for entry_id, op, data in zip(page[::3], page[1::3], page[2::3], strict=True)
    ]
