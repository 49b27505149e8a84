"""Finds the command that makes the core fail, so that one bad entry cannot stop every admitter in turn.

After a failure the state is reloaded, which may be cure enough, and the batch's commands are taken again one at a
time. One that fails then too is rejected.
"""

from msgspec.structs import replace

from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.protocol.records import Inbox
from tidegate.engine.store.redis.connection import id_order

FAULT = "data: the admitter failed on this command, which is a fault in Tidegate; its log has the details"


class Quarantine:
    def __init__(self) -> None:
        self._suspects: list[InboxEntry] = []
        self._convicted: set[tuple[Inbox, str]] = set()
        self._search_until: dict[Inbox, str] = {}

    def watch(self, entries: list[InboxEntry], *, overlaps: bool = False) -> list[InboxEntry]:
        """The commands of the next batch, as the core is to see them. It `overlaps` one that is not committed yet."""
        if self._convicted:
            entries = [replace(each, fault=FAULT) if each.key in self._convicted else each for each in entries]
        self._suspects = self._suspects + entries if overlaps else entries
        return entries

    def acquit(self) -> None:
        """Every batch is committed."""
        if self._convicted:
            self._convicted.difference_update(each.key for each in self._suspects)
        self._suspects = []

    def blame(self) -> bool:
        """The batch has failed. False if no command can be the cause."""
        suspects = [each for each in self._suspects if not each.fault]
        if not suspects:
            # The batch failed with its commands rejected, so they were not the cause. Start the search afresh.
            self._convicted.clear()
            self._search_until.clear()
        self._suspects = []
        if len(suspects) == 1 and self._search_until:
            self._convicted.add(suspects[0].key)
        else:
            self._search_until.update(each.key for each in suspects)
        return bool(suspects)

    def is_searching(self, cursors: dict[Inbox, str]) -> bool:
        if self._search_until:
            until = self._search_until.items()
            self._search_until = {inbox: last for inbox, last in until if id_order(cursors[inbox]) < id_order(last)}
        return bool(self._search_until)
