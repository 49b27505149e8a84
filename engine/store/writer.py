"""The leader's side of the store: reading the inboxes, and committing batches through `commit.lua`."""

import secrets
from collections.abc import Iterable
from heapq import merge
from itertools import chain
from typing import NamedTuple

import msgspec

from tidegate.engine.commands import Submission
from tidegate.engine.store.batch import VIEWS, Batch
from tidegate.engine.store.connection import StoreError, id_order, load_script
from tidegate.engine.store.keys import FORMAT
from tidegate.engine.store.lease import Lease
from tidegate.engine.store.log import START, Entry
from tidegate.engine.store.store import Store
from tidegate.engine.workload import Inbox

COMMANDS_PER_READ = 1000
INBOXES: tuple[Inbox, ...] = ("submissions", "control")

_encode = msgspec.json.Encoder().encode


class RefusedError(StoreError):
    """The script wrote nothing, because the leader is deposed, stale or wrong."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"the commit was refused ({reason}) {detail}".strip())
        self.reason = reason


class Intake(NamedTuple):
    submissions: list[Submission]
    now: int
    """Redis's time, once they had been read."""


class Writer:
    """Serves one term of one leader, from the head of the log as it was when the lease was taken."""

    def __init__(self, store: Store, lease: Lease) -> None:
        self._redis, self._keys, self._lease = store.connection, store.keys, lease
        self._script = load_script(store.connection, "commit")
        head = {field.decode(): value.decode() for field, value in self._redis.hgetall(self._keys.head).items()}
        self.cursors: dict[Inbox, str] = {inbox: head.get(inbox, START) for inbox in INBOXES}
        self._last_batch_id: str = head.get("commit", "")
        self._term = secrets.token_hex(8)
        self._commits = 0

    def stored_limits(self) -> dict[str, str]:
        return {name.decode(): text.decode() for name, text in self._redis.hscan_iter(self._keys.quota, count=2000)}

    def read(self, block_ms: int | None) -> Intake:
        """The next commands of both inboxes, in the order of their arrival."""
        pipe = self._redis.pipeline(transaction=False)
        streams = {self._keys.inboxes[inbox]: cursor for inbox, cursor in self.cursors.items()}
        pipe.xread(streams, count=COMMANDS_PER_READ, block=block_ms)
        pipe.time()
        reply, (seconds, microseconds) = pipe.execute()
        pages = {key.decode(): entries for key, entries in reply or ()}
        # On a tie `control` goes first: it carries the queues that a submission needs.
        inboxes = [_submissions(inbox, pages.get(self._keys.inboxes[inbox], ())) for inbox in reversed(INBOXES)]
        if all(inboxes):
            submissions = list(merge(*inboxes, key=lambda each: id_order(each.id)[0]))[:COMMANDS_PER_READ]
        else:
            submissions = inboxes[0] or inboxes[1]
        return Intake(submissions, seconds * 1000 + microseconds // 1000)

    def commit(self, batch: Batch) -> None:
        """If this raises `RedisError`, the outcome is unknown: call it again with the same batch."""
        keys, batch_id = self._keys, f"{self._term}:{self._commits}"
        cursors = self.cursors | batch.cursors
        settled = [cursors[inbox] if batch.at_rest and cursors[inbox] != START else "" for inbox in INBOXES]
        arguments: list[str | bytes | int] = [self._lease.token, self._lease.term_ms, FORMAT, batch_id]
        arguments += self._last_batch_id, batch.expected_tail, *settled

        def section(values: Iterable[str | bytes | int]) -> None:
            listed = list(values)
            arguments.append(len(listed))
            arguments.extend(listed)

        section(chain.from_iterable(batch.quota))
        section(chain.from_iterable((e.id, e.type, e.workload, _encode(e.fact)) for e in batch.events))
        section(chain.from_iterable(cursors.items()))
        for view in VIEWS:
            changes = batch.views.get(view, {})
            section(chain.from_iterable((field, value) for field, value in changes.items() if value is not None))
            section(field for field, value in changes.items() if value is None)

        names = [self._lease.key, keys.head, keys.log, keys.quota, keys.usage]
        names += *(keys.settled[inbox] for inbox in INBOXES), *(getattr(keys, view) for view in VIEWS)
        result, *detail = self._script(keys=names, args=arguments)
        if result != b"ok":
            raise RefusedError(result.decode(), detail[0].decode())
        self.cursors, self._last_batch_id = cursors, batch_id
        self._commits += 1


def _submissions(inbox: Inbox, entries: Iterable[Entry]) -> list[Submission]:
    return [
        Submission(inbox, entry_id.decode(), fields.get(b"op", b"").decode(errors="replace"), fields.get(b"data", b""))
        for entry_id, fields in entries
    ]
