"""Reading the log backwards, so that the latest events cost no more for a long log."""

from collections.abc import Iterator

from tidegate.engine.protocol.events import Event
from tidegate.engine.store.log import decode_event, seq_of
from tidegate.engine.store.store import Store


def newest_first(store: Store, tail: str) -> Iterator[Event]:
    """From the event `tail` back to the oldest that is kept."""
    bound = f"{tail.partition('-')[0]}-{seq_of(tail) + 1}"
    while entries := store.log.entries_before(bound):
        yield from map(decode_event, entries)
        bound = entries[-1][0].decode()
