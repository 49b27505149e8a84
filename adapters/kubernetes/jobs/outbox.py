"""Commands on their way to the engine.

The reconciler works out the same commands on every pass, until the engine has acted on them. The outbox sends
them once, and finds out which were rejected.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence

from tidegate.engine.protocol.commands import AnyCommand, encode_command
from tidegate.engine.store.inbox import LostError, NotSettledError, Receipt
from tidegate.engine.store.store import Store

log = logging.getLogger(__name__)

_CHUNK = 500
_CHUNK_BYTES = 2 * 2**20
_PATIENCE_S = 5


class Outbox:
    def __init__(self, store: Store, on_rejected: Callable[[str, str], None], on_doubt: Callable[[], None]) -> None:
        """`on_doubt` is called when Redis may have lost commands, and must reconcile everything again."""
        self._store = store
        self._on_rejected = on_rejected
        self._on_doubt = on_doubt
        self._digests: dict[str, int] = {}
        self._unsettled: list[tuple[Receipt, list[str]]] = []
        self._unsent: set[str] = set()
        self._redis_failed = False
        self._unread_bytes = 0

    @property
    def is_settled(self) -> bool:
        return not self._unsettled

    def awaits(self, key: str) -> bool:
        """Whether the engine may not yet have read a command that was news for `key`."""
        return key in self._unsent or any(key in keys for _, keys in self._unsettled)

    def is_news(self, key: str, commands: Sequence[AnyCommand], situation: object = None) -> bool:
        """False if these very commands were the last for `key`, in the same situation."""
        if not commands:
            self._digests.pop(key, None)
            self._unsent.discard(key)
            return False
        digest = hash((situation, *((command.op, encode_command(command)) for command in commands)))
        last, self._digests[key] = self._digests.get(key), digest
        if digest != last:
            self._unsent.add(key)
        return digest != last

    async def send(self, commands: Sequence[tuple[str, AnyCommand]]) -> None:
        """Each command comes with the key of what it is about."""
        for chunk, size in _chunks(commands):
            try:
                receipt = await asyncio.to_thread(self._store.inboxes.send, [each for _, each in chunk], "control")
            except Exception:
                self._digests.clear()
                raise
            self._unsettled.append((receipt, [key for key, _ in chunk]))
            self._unsent.difference_update(key for key, _ in chunk)
            self._unread_bytes += size
            if self._unread_bytes >= _CHUNK_BYTES:  # Large jobs would fill Redis before the engine could refuse them.
                self._unread_bytes = 0
                with contextlib.suppress(NotSettledError):
                    await asyncio.to_thread(self._store.inboxes.rejections, receipt, _PATIENCE_S)

    def allow_repeats(self, *, log_is_new: bool = False) -> None:
        """Lets earlier commands be sent again, unless some are still waiting for an admitter to read them."""
        if log_is_new:
            self._unsettled = []
        if not self._unsettled:
            self._digests.clear()

    def doubt(self) -> None:
        """Notes that Redis failed and may have lost unread commands, which the receipts of later ones would hide."""
        self._redis_failed = bool(self._unsettled)

    async def collect_rejections(self) -> None:
        sent = list(self._unsettled)
        if not sent:
            return
        in_doubt = self._redis_failed
        ids = [entry_id for receipt, _ in sent for entry_id in receipt.ids]
        try:
            rejected = await asyncio.to_thread(self._store.inboxes.rejections, sent[0][0]._replace(ids=ids), 0.5)
        except LostError:
            log.warning("Redis has lost commands, so they will be sent again")
            rejected, in_doubt = {}, True
        except NotSettledError:
            return
        if self._unsettled[:1] == sent[:1]:
            del self._unsettled[: len(sent)]
        if not self._unsettled:
            self._unread_bytes = 0
        if in_doubt:
            self._redis_failed = False
            self._digests.clear()
            self._on_doubt()
        keys = [key for _, its_keys in sent for key in its_keys]
        for position, message in rejected.items():
            log.warning("the engine refused %s: %s", keys[position], message)
            self._on_rejected(keys[position], message)


def _chunks(commands: Sequence[tuple[str, AnyCommand]]) -> Iterator[tuple[Sequence[tuple[str, AnyCommand]], int]]:
    """Each with its size in bytes."""
    start = size = 0
    for end, (_, command) in enumerate(commands, start=1):
        size += len(encode_command(command))
        if end - start == _CHUNK or size >= _CHUNK_BYTES or end == len(commands):
            yield commands[start:end], size
            start, size = end, 0
