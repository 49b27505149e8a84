"""A batch as `commit.lua` takes it.

Each list of values is one argument: ten thousand separate arguments would take longer to pack than to decide on.
"""

from collections.abc import Iterable, Iterator

import msgspec

from tidegate.engine.protocol.events import FACTS
from tidegate.engine.store.commit.batch import Batch, ViewChanges
from tidegate.engine.store.redis.keys import Keys

_END = b"\xff"
"""Ends each value. UTF-8 never has this byte, so nothing needs escaping."""

MAX_SECTION_BYTES = 16 * 1024 * 1024
"""Redis refuses an argument of 512 MB. One decision that cannot be divided, such as a preemption, may need more."""

_TYPES = {fact: name.encode() for name, fact in FACTS.items()}
_encode = msgspec.json.Encoder().encode


def changed_hashes(batch: Batch, keys: Keys) -> dict[str, ViewChanges]:
    """The batch's views by their keys. Each login's payloads have a hash of their own."""
    batch.complete()
    payloads = batch.views.get("payloads", {})
    hashes = {getattr(keys, view): changes for view, changes in batch.views.items() if changes and view != "payloads"}
    for key, references in keys.by_payload_hash(payloads).items():
        hashes[key] = {reference: payloads[reference] for reference in references}
    return hashes


def batch_sections(batch: Batch, settled: Iterable[str], views: Iterable[ViewChanges]) -> list[bytes]:
    return [_END.join([*values, b""]) for values in _lists(batch, settled, views)]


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


def _lists(batch: Batch, settled: Iterable[str], views: Iterable[ViewChanges]) -> Iterator[list[bytes]]:
    yield [str(value).encode() for operation in batch.quota for value in operation]
    yield [value for how, leaf, amounts in batch.places for value in (how.encode(), leaf.encode(), amounts)]
    events: list[bytes] = []
    encoded = batch.encoded_facts or [_encode(event.fact) for event in batch.events]
    for event, data in zip(batch.events, encoded, strict=True):
        events += b"%d-%d" % (event.at, event.seq), _TYPES[type(event.fact)], event.workload.encode(), data
    yield events
    yield [text.encode() for cursor in batch.cursors.items() for text in cursor]
    yield [entry_id.encode() for entry_id in settled]
    for changes in views:
        to_set: list[bytes] = []
        to_delete: list[bytes] = []
        for field, value in changes.items():
            if value is None:
                to_delete.append(field.encode())
            else:
                to_set += field.encode(), value
        yield to_set
        yield to_delete
