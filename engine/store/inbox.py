"""Sending commands, and learning what became of them."""

import time
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import msgspec
import redis

from tidegate.engine.protocol.commands import AnyCommand, encode_command
from tidegate.engine.protocol.events import Rejected
from tidegate.engine.protocol.records import Inbox
from tidegate.engine.protocol.users import user_inbox
from tidegate.engine.store.log import START, Log, is_full
from tidegate.engine.store.redis.connection import Connection, StoreError, id_order, load_script
from tidegate.engine.store.redis.keys import Keys

_POLL_MS = 20


class NotSettledError(StoreError):
    """The commands are stored, and will be acted on, but no admitter has done so yet."""


class LostError(NotSettledError):
    """Redis no longer has the commands, and no admitter had read them. They must be sent again."""


class Receipt(NamedTuple):
    inbox: Inbox
    ids: list[str]
    log_tail: str
    """Whatever the commands cause comes after this event."""


class Inboxes:
    def __init__(self, connection: Connection, keys: Keys, log: Log, login: str) -> None:
        self._redis = connection
        self._keys = keys
        self._log = log
        self._own = user_inbox(login) if login else "submissions"

    def send(self, commands: Iterable[AnyCommand], inbox: Inbox = "submissions") -> Receipt:
        """Appends all of the commands or none. A login has an inbox of its own in place of `submissions`."""
        inbox = self._own if inbox == "submissions" else inbox
        key, entries = self._keys.inbox(inbox), [(command.op, encode_command(command)) for command in commands]
        pipe = self._redis.pipeline()
        pipe.hget(self._keys.head, "tail")
        for op, data in entries:
            pipe.xadd(key, {"op": op, "data": data})
        try:
            tail, *ids = pipe.execute()
        except redis.exceptions.OutOfMemoryError:
            # Reports are what empties a full Redis. An adapter's may share a batch with submissions, to be rejected.
            if inbox != "control" and any(op == "submit" for op, _ in entries):
                raise
            tail = self._redis.hget(self._keys.head, "tail")
            ids = load_script(self._redis, "send")(keys=[key], args=list(chain.from_iterable(entries)))
        return Receipt(inbox, [entry_id.decode() for entry_id in ids], tail.decode() if tail else START)

    def settled(self, inbox: Inbox = "submissions") -> str:
        entry_id = self._redis.get(self._keys.settled_of(inbox))
        return str(entry_id.decode()) if entry_id else START

    def rejections(self, receipt: Receipt, timeout_s: float) -> dict[int, str]:
        """Waits until the commands have settled. Returns the message for each rejected one, by its position."""
        if not receipt.ids:
            return {}
        deadline = time.monotonic() + timeout_s
        positions = {entry_id: position for position, entry_id in enumerate(receipt.ids)}
        messages: dict[int, str] = {}
        after = receipt.log_tail
        while True:
            # `settled` is read before the log, so that the log has every rejection of a settled command.
            settled = id_order(self.settled(receipt.inbox)) >= id_order(receipt.ids[-1])
            entries = self._log.entries(after, block_ms=None if settled else _POLL_MS)
            for entry_id, fields in entries:
                after = entry_id.decode()
                if fields[b"type"] == b"Rejected":
                    rejected = msgspec.json.decode(fields[b"data"], type=Rejected)
                    if rejected.inbox == receipt.inbox and rejected.submission in positions:
                        messages[positions[rejected.submission]] = rejected.message
            if settled and not is_full(entries):
                return messages
            if not settled and time.monotonic() > deadline:
                if self._is_lost(receipt.inbox, receipt.ids[-1]):
                    raise LostError("Redis has lost the request, in a restart or a failover; send it again")
                raise NotSettledError(f"no admitter acted on the request within {timeout_s:g} s; it stays queued")

    def _is_lost(self, inbox: Inbox, entry_id: str) -> bool:
        """The cursor is read last: an entry that was trimmed in between has been read, and is not lost."""
        if self._redis.xrange(self._keys.inbox(inbox), entry_id, entry_id):
            return False
        cursor = self._redis.hget(self._keys.head, inbox)
        return id_order(cursor.decode() if cursor else START) < id_order(entry_id)
