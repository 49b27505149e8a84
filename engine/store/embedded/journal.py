"""The embedded server's append-only file. It is in Redis's own format, so a real server can take it over."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import hiredis

from tidegate.engine.store.redis.connection import StoreError

Command = Sequence[bytes]

_SMALLEST_REWRITE_BYTES = 16 * 1024 * 1024
_SYNC_EVERY_S = 1
_READ_BYTES = 1024 * 1024
_BEGIN, _END = [b"MULTI"], [b"EXEC"]


def read_journal(path: Path) -> Iterator[Command]:
    """Without the last transaction, if a crash cut it short."""
    if not path.exists():
        return
    reader = hiredis.Reader()
    transaction: list[Command] = []
    with path.open("rb") as file:
        while data := file.read(_READ_BYTES):
            reader.feed(data)
            try:
                commands = list(iter(reader.gets, False))
            except hiredis.ProtocolError:
                raise StoreError(f"{path} is damaged. Mend it with redis-check-aof, or move it away") from None
            for command in commands:
                if command == _END:
                    yield from transaction
                    transaction = []
                elif command != _BEGIN:
                    transaction.append(command)


class Journal:
    """A write reaches the system before it is acknowledged, and the disk within a second or so."""

    def __init__(self, path: Path, contents: Callable[[], Iterable[Command]]) -> None:
        """`contents` gives the commands that make all of the present data."""
        self._path, self._contents = path, contents
        self._synced_at = 0.0
        self._start()

    def append(self, commands: Sequence[Command]) -> None:
        self._file.write(_packed(commands))
        self._file.flush()
        if time.monotonic() - self._synced_at >= _SYNC_EVERY_S:
            os.fsync(self._file.fileno())
            self._synced_at = time.monotonic()
        if self._file.tell() > self._rewrite_at_bytes:
            self.rewrite()

    def rewrite(self) -> None:
        with self._file:
            self._start()

    def close(self) -> None:
        self._file.close()

    def _start(self) -> None:
        partial = self._path.with_suffix(".partial")
        file = os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")
        file.writelines(_packed([command]) for command in self._contents())
        file.flush()
        os.fsync(file.fileno())
        partial.replace(self._path)
        self._file, self._rewrite_at_bytes = file, max(_SMALLEST_REWRITE_BYTES, 2 * file.tell())


def _packed(commands: Sequence[Command]) -> bytes:
    pack: Callable[[Any], bytes] = hiredis.pack_command  # Its annotation takes a tuple of one word only.
    return b"".join(pack(tuple(command)) for command in (_BEGIN, *commands, _END))
