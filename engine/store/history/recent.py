"""Reading the log backwards, so that the latest events cost no more for a long log."""

from collections.abc import Iterator

from tidegate.engine.protocol.events import Event
from tidegate.engine.store.log import PAGE, decode_event
from tidegate.engine.store.store import Store


def newest_first(store: Store, tail: str) -> Iterator[Event]:
    """From the event `tail` back to the oldest that is kept."""
    bound = tail
    while entries := store.connection.xrevrange(store.keys.log, max=bound, count=PAGE):
        yield from map(decode_event, entries)
        bound = f"({entries[-1][0].decode()}"
