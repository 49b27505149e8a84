"""The order in which the inboxes are read, and the time up to which every command has been heard."""

from collections import deque
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice
from typing import NamedTuple

from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.protocol.records import Inbox
from tidegate.engine.store.redis.connection import id_order

Cursors = dict[Inbox, str]


class Page(NamedTuple):
    entries: list[InboxEntry]
    end: str
    """The ID of the inbox's last entry, which may lie beyond this page."""


class Arrivals:
    """Remembers where the inboxes ended at each read. Once the cursors pass those ends, all until then is heard.

    The times in entries' IDs would not do: a sender may choose them, and they stand still after the clock steps back.
    """

    def __init__(self) -> None:
        self._marks: deque[tuple[int, Cursors]] = deque()
        self._heard_until = 0

    def mark(self, now: int, ends: Cursors) -> None:
        """`ends` has only the inboxes in which something is unread."""
        if self._marks and self._marks[-1][1] == ends:
            self._marks.pop()
        self._marks.append((now, ends))

    def heard_until(self, cursors: Cursors, handled: Iterable[InboxEntry]) -> int:
        """For a batch that starts at `cursors` and has handled these commands."""
        cursors = cursors | {entry.inbox: entry.id for entry in handled}
        while self._marks and not self.overdue(cursors):
            self._heard_until = self._marks.popleft()[0]
        return self._heard_until

    def overdue(self, cursors: Cursors) -> set[Inbox]:
        """The inboxes that hold the oldest unread commands. An end that was deleted unread is not waited for."""
        if not self._marks:
            return set()
        oldest, newest = self._marks[0][1], self._marks[-1][1]
        return {
            inbox
            for inbox, end in oldest.items()
            if inbox in newest and id_order(cursors[inbox]) < min(id_order(end), id_order(newest[inbox]))
        }

    def in_order(self, pages: dict[Inbox, Page], count: int) -> list[InboxEntry]:
        """The commands for the next batch, oldest first as far as that is known."""
        filled = [page for page in pages.values() if page.entries]
        if len(filled) < 2:
            return filled[0].entries if filled else []
        merged: list[InboxEntry] = []
        cut_short = {page.entries[-1].key for page in filled if page.entries[-1].id != page.end}
        for _, entry in islice(merge(*map(self._ranked, filled), key=lambda ranked: ranked[0]), count):
            merged.append(entry)
            if entry.key in cut_short:
                break
        return merged

    def _ranked(self, page: Page) -> Iterator[tuple[tuple[int, int, bool], InboxEntry]]:
        """First by the read that first found the entry there, so a chosen ID moves it only among those of that read."""
        inbox = page.entries[0].inbox
        ends = ((number, id_order(ends[inbox])) for number, (_, ends) in enumerate(self._marks) if inbox in ends)
        number, end = 0, (0, 0)
        for entry in page.entries:
            position = id_order(entry.id)
            while position > end:
                number, end = next(ends, (len(self._marks), position))
            # On a tie `control` goes first: it carries the queues that a submission needs.
            yield (number, position[0], inbox != "control"), entry
