"""A batch as `commit.lua` takes it.

Each list of values is one argument: ten thousand separate arguments would take longer to pack than to decide on.
"""

from collections.abc import Iterator

import msgspec

from tidegate.engine.protocol.events import FACTS
from tidegate.engine.protocol.records import Inbox
from tidegate.engine.store.commit.batch import VIEWS, Batch

_END = b"\xff"
"""Ends each value. UTF-8 never has this byte, so nothing needs escaping."""

MAX_SECTION_BYTES = 16 * 1024 * 1024
"""Redis refuses an argument of 512 MB. One decision that cannot be divided, such as a preemption, may need more."""

_TYPES = {fact: name.encode() for name, fact in FACTS.items()}
_encode = msgspec.json.Encoder().encode


def batch_sections(batch: Batch, cursors: dict[Inbox, str]) -> list[bytes]:
    batch.complete()
    return [_END.join([*values, b""]) for values in _lists(batch, cursors)]


def stage_large(sections: list[bytes], batch_id: str) -> list[tuple[str, bytes]]:
    """Cuts each large section into pieces, to be stored before the commit, and leaves their number in its place."""
    staged: list[tuple[str, bytes]] = []
    for position, section in enumerate(sections):
        if len(section) > MAX_SECTION_BYTES:
            start = pieces = 0
            while start < len(section):
                end = section.index(_END, min(start + MAX_SECTION_BYTES, len(section)) - 1) + 1
                pieces += 1
                staged.append((f"{batch_id}:{position + 1}:{pieces}", section[start:end]))
                start = end
            sections[position] = b"%d" % pieces
    return staged


def _lists(batch: Batch, cursors: dict[Inbox, str]) -> Iterator[list[bytes]]:
    yield [str(value).encode() for operation in batch.quota for value in operation]
    events: list[bytes] = []
    encoded = batch.encoded_facts or [_encode(event.fact) for event in batch.events]
    for event, data in zip(batch.events, encoded, strict=True):
        events += b"%d-%d" % (event.at, event.seq), _TYPES[type(event.fact)], event.workload.encode(), data
    yield events
    yield [text.encode() for cursor in cursors.items() for text in cursor]
    for view in VIEWS:
        to_set: list[bytes] = []
        to_delete: list[bytes] = []
        for field, value in batch.views.get(view, {}).items():
            if value is None:
                to_delete.append(field.encode())
            else:
                to_set += field.encode(), value
        yield to_set
        yield to_delete
