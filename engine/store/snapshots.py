"""The snapshots that Redis holds. Each is named by its last event, and listed only once all its chunks are there."""

from collections.abc import Iterator
from typing import NamedTuple

from tidegate.engine.store.log import Log
from tidegate.engine.store.redis.connection import Connection, StoreError, id_order
from tidegate.engine.store.redis.keys import Keys

_CHUNKS_PER_READ = 16


class DamagedError(StoreError):
    """A snapshot, an archive or a backup is incomplete or unreadable."""


class Snapshot(NamedTuple):
    at: int
    seq: int
    chunks: int

    @property
    def id(self) -> str:
        return f"{self.at}-{self.seq}"

    def chunk_names(self) -> list[str]:
        return [f"{self.id}:{number}" for number in range(self.chunks)]


ORIGIN = Snapshot(0, 0, 0)
"""The empty state, which serves as a snapshot for as long as the log has its first event."""


class Snapshots:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._redis = connection
        self._keys = keys
        self._log = Log(connection, keys)

    def listed(self) -> list[Snapshot]:
        """Oldest first."""
        stored = self._redis.hgetall(self._keys.snapshots)
        return sorted(Snapshot(*id_order(name.decode()), int(chunks)) for name, chunks in stored.items())

    def usable(self) -> list[Snapshot]:
        """Those from which the log goes on, oldest first."""
        first = self._log.first_seq()
        if first is None:
            return []
        return [ORIGIN] * (first == 1) + [snapshot for snapshot in self.listed() if snapshot.seq >= first]

    def newest_ms(self) -> int | None:
        """The time of the last event that a snapshot covers."""
        return max((snapshot.at for snapshot in self.listed()), default=None)

    def chunks(self, snapshot: Snapshot) -> Iterator[bytes]:
        names = snapshot.chunk_names()
        for start in range(0, len(names), _CHUNKS_PER_READ):
            chunks = self._redis.hmget(self._keys.chunks, names[start : start + _CHUNKS_PER_READ])
            if not all(chunks):
                raise DamagedError(f"snapshot {snapshot.id} is no longer complete")
            yield from chunks
