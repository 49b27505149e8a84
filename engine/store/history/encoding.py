"""States and events as gzipped JSON lines, the form of snapshots, archives and backups.

A state is a header, its nodes and its workloads, one a line. Each chunk is a gzip member, so chunks
joined are a gzip file.
"""

import contextlib
import gzip
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import msgspec

from tidegate.engine.fold.evolve import restore
from tidegate.engine.protocol.records import NodeRecord, Workload
from tidegate.engine.state.state import Base, State
from tidegate.engine.store.log import Entry
from tidegate.engine.store.redis.connection import refuse_newer_format
from tidegate.engine.store.redis.keys import FORMAT
from tidegate.engine.store.snapshots import ORIGIN, DamagedError, Snapshot, Snapshots

WORKLOADS_PER_CHUNK = 500
BYTES_PER_CHUNK = 1024 * 1024
"""Before compression. Large workloads end a chunk early."""

_encoder = msgspec.json.Encoder()
_decode_node = msgspec.json.Decoder(NodeRecord).decode
_decode_workload = msgspec.json.Decoder(Workload).decode


class _Version(msgspec.Struct):
    format: int


class _StateHeader(_Version):
    workloads: int
    base: Base
    nodes: int = 0


class _EventLine(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    id: str
    type: str
    workload: str = ""
    data: msgspec.Raw


_decode_event_line = msgspec.json.Decoder(_EventLine).decode


def chunk_of(values: Iterable[object]) -> bytes:
    return _compressed(_encoder.encode_lines(values))


def _compressed(lines: bytes | bytearray) -> bytes:
    return gzip.compress(lines, compresslevel=1, mtime=0)


def check_version(header: bytes, where: str) -> None:
    refuse_newer_format(msgspec.json.decode(header, type=_Version).format, where)


@contextlib.contextmanager
def reading(where: str) -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DamagedError(f"{where} is damaged: {error}") from None


def state_chunks(state: State) -> Iterator[bytes]:
    """The state as it is when the first chunk is taken. Events may be folded into it between chunks."""
    frozen = state.frozen = state.workloads.copy()
    try:
        nodes = list(state.nodes.records.values())
        yield chunk_of([_StateHeader(FORMAT, len(frozen), state.base, len(nodes))])
        for start in range(0, len(nodes), WORKLOADS_PER_CHUNK):
            yield chunk_of(nodes[start : start + WORKLOADS_PER_CHUNK])
        lines = bytearray()
        for count, workload in enumerate(frozen.values(), start=1):
            _encoder.encode_into(workload, lines, -1)
            lines += b"\n"
            if count % WORKLOADS_PER_CHUNK == 0 or len(lines) >= BYTES_PER_CHUNK or count == len(frozen):
                yield _compressed(lines)
                lines.clear()
    finally:
        if state.frozen is frozen:
            state.frozen = {}


def read_state(lines: Iterator[bytes], where: str) -> State:
    """Takes only the lines of one state."""
    with reading(where):
        first = next(lines, b"")
        check_version(first, where)
        header = msgspec.json.decode(first, type=_StateHeader)
        nodes = list(map(_decode_node, islice(lines, header.nodes)))
        if len(nodes) != header.nodes:
            raise DamagedError(f"{where} is damaged: it has {len(nodes)} of its {header.nodes} nodes")
        state = restore(header.base, map(_decode_workload, islice(lines, header.workloads)), nodes)
    if len(state.workloads) != header.workloads:
        raise DamagedError(f"{where} is damaged: it has {len(state.workloads)} of its {header.workloads} workloads")
    return state


def load_snapshot(snapshots: Snapshots, snapshot: Snapshot) -> State:
    if snapshot == ORIGIN:
        return State()
    lines = chain.from_iterable(gzip.decompress(chunk).splitlines() for chunk in snapshots.chunks(snapshot))
    return read_state(lines, f"snapshot {snapshot.id}")


def events_chunk(entries: Iterable[Entry]) -> bytes:
    return chunk_of(
        _EventLine(
            id=entry_id.decode(),
            type=fields[b"type"].decode(),
            workload=fields.get(b"workload", b"").decode(),
            data=msgspec.Raw(fields[b"data"]),
        )
        for entry_id, fields in entries
    )


def read_entry(line: bytes) -> Entry:
    event = _decode_event_line(line)
    about = {b"workload": event.workload.encode()} if event.workload else {}
    return event.id.encode(), {b"type": event.type.encode(), **about, b"data": bytes(event.data)}
