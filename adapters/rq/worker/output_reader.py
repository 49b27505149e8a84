"""Reads what a command prints, on a thread, so that a slow Redis never blocks the command on a full pipe."""

import contextlib
import os
import select
import threading
from concurrent.futures import Executor

from tidegate.engine.store.rq.output import MAX_OUTPUT_BYTES

_READ_BYTES = 64 * 1024
_POLL_MS = 250


class OutputReader:
    """Keeps the tail, and copies all of it to `file`. It closes both descriptors."""

    def __init__(self, threads: Executor, pipe: int, file: int | None = None) -> None:
        self._pipe, self._file = pipe, file
        self._lock = threading.Lock()
        self._tail = bytearray()
        self._total_bytes = 0
        self._command_is_gone = False
        self.file_error = ""
        self._reading = threads.submit(self._read)

    def after(self, offset: int) -> tuple[bytes, int]:
        """What is still kept of the output after `offset` bytes, and the offset of its end."""
        with self._lock:
            start = max(0, len(self._tail) - (self._total_bytes - offset))
            return bytes(self._tail[start:]), self._total_bytes

    def finish(self, timeout_s: float) -> bool:
        """For a command that is gone. False while the last of its output is still on its way."""
        self._command_is_gone = True
        with contextlib.suppress(TimeoutError):
            self._reading.result(timeout_s)
        return self._reading.done()

    def _read(self) -> None:
        readable = select.poll()
        readable.register(self._pipe, select.POLLIN)
        while True:
            # The pipe may never close: a command can pass it to a process that it did not start, as ssh does.
            was_gone = self._command_is_gone
            if readable.poll(0 if was_gone else _POLL_MS):
                if not (chunk := os.read(self._pipe, _READ_BYTES)):
                    break
                self._keep(chunk)
            elif was_gone:
                break
        os.close(self._pipe)
        self._close_file()

    def _keep(self, chunk: bytes) -> None:
        with self._lock:
            self._tail += chunk
            self._total_bytes += len(chunk)
            del self._tail[:-MAX_OUTPUT_BYTES]
        try:
            while chunk and self._file is not None:
                chunk = chunk[os.write(self._file, chunk) :]
        except OSError as error:
            self.file_error = str(error.strerror)

    def _close_file(self) -> None:
        try:
            if self._file is not None:
                os.close(self._file)
        except OSError as error:  # A network file system may report a failed write only now.
            self.file_error = str(error.strerror)
