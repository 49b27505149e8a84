"""The order in which the two inboxes are read, and the time up to which every command has been heard."""

from collections import deque
from collections.abc import Iterable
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
        if self._marks and self._marks[-1][1] == ends:
            self._marks.pop()
        self._marks.append((now, ends))

    def heard_until(self, cursors: Cursors, handled: Iterable[InboxEntry]) -> int:
        """For a batch that starts at `cursors` and has handled these commands."""
        cursors = cursors | {entry.inbox: entry.id for entry in handled}
        marks = self._marks
        # An end that was deleted unread is never reached, but a later mark covers it.
        is_drained = bool(marks) and not _behind(cursors, marks[-1][1])
        while marks and (is_drained or not _behind(cursors, marks[0][1])):
            self._heard_until = marks.popleft()[0]
        return self._heard_until

    def in_order(self, users: Page, control: Page, cursors: Cursors, redis_ms: int, count: int) -> list[InboxEntry]:
        """The commands for the next batch, oldest first as far as that is known."""
        if not (users.entries and control.entries):
            return users.entries or control.entries
        if self._marks and len(behind := _behind(cursors, self._marks[0][1])) == 1:
            # These came before all that the other inbox has left, whatever its IDs say.
            end = id_order(self._marks[0][1][behind[0]])
            page = control if behind[0] == "control" else users
            if earlier := [entry for entry in page.entries if id_order(entry.id) <= end]:
                return earlier
        if max(_time_of(users.entries[-1]), _time_of(control.entries[-1])) > redis_ms:
            # IDs in the future tell nothing about order, so each inbox gets its turn.
            return [*control.entries, *users.entries] if count > 1 else control.entries
        merged: list[InboxEntry] = []
        cut_short = {page.entries[-1][:2] for page in (users, control) if page.entries[-1].id != page.end}
        # On a tie `control` goes first: it carries the queues that a submission needs.
        for entry in islice(merge(control.entries, users.entries, key=_time_of), count):
            merged.append(entry)
            if entry[:2] in cut_short:
                break
        return merged


def _behind(cursors: Cursors, ends: Cursors) -> list[Inbox]:
    return [inbox for inbox, end in ends.items() if id_order(cursors[inbox]) < id_order(end)]


def _time_of(entry: InboxEntry) -> int:
    return int(entry.id.partition("-")[0])
