"""Reading what an attempt on an RQ worker printed, and what its function returned. `tails.py` stores them.

Output is a stream whose IDs are byte offsets. So a chunk can be sent twice, and the cap is one XTRIM.
"""

from typing import NamedTuple

from tidegate.engine.store.redis.connection import id_order
from tidegate.engine.store.store import Store

MAX_OUTPUT_BYTES = 1024 * 1024


class Piece(NamedTuple):
    data: bytes
    end: int
    """The offset from which to read next."""
    dropped_bytes: int
    """How much before `data` was asked for and is no longer kept."""


class Outputs:
    """Of the work that one login owns, which no other user can read. `login` is the workload's, and may be empty."""

    def __init__(self, store: Store, login: str) -> None:
        self._redis = store.connection
        self._prefix = store.keys.own_prefix(login)

    def key(self, run_id: str) -> str:
        return f"{self._prefix}rq:output:{run_id}"

    def read(self, run_id: str, offset: int = 0, block_ms: int | None = None) -> Piece:
        """All that is kept after `offset`, waiting up to `block_ms` for some."""
        reply = self._redis.xread({self.key(run_id): f"{offset}-0"}, block=block_ms)
        data, end = bytearray(), offset
        for entry_id, fields in reply[0][1] if reply else ():
            new_bytes = id_order(entry_id.decode())[0] - end
            if new_bytes > len(fields[b"data"]):
                data.clear()  # After a gap, the bytes before it are dropped too, so that `data` is unbroken.
            data += fields[b"data"][-new_bytes:]
            end += new_bytes
        del data[:-MAX_OUTPUT_BYTES]
        return Piece(bytes(data), end, end - offset - len(data))

    def tail(self, run_id: str, most_bytes: int) -> bytes:
        last = self._redis.xrevrange(self.key(run_id), count=1)
        return self.read(run_id, max(0, id_order(last[0][0].decode())[0] - most_bytes)).data if last else b""

    def result(self, run_id: str) -> bytes | None:
        found: bytes | None = self._redis.get(self.result_key(run_id))
        return found

    def result_key(self, run_id: str) -> str:
        return f"{self._prefix}rq:result:{run_id}"
