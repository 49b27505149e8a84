"""What a worker and its keeper tell each other. Deadlines are on `lease_clock`."""

import json
import select
import socket
import time
from collections.abc import Sequence
from typing import NamedTuple

_READ_BYTES = 64 * 1024
_MOST_FILES = 253  # All that Linux passes at once.
_LEASE_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def lease_clock() -> float:
    """Unlike `time.monotonic`, it runs on while the machine is suspended, as the adapter's count of a lease does."""
    return time.clock_gettime(_LEASE_CLOCK)


class Launch(NamedTuple):
    """Answered by `Started`, `Refused` or `Late`."""

    argv: list[str]
    env: dict[str, str]
    folder: str | None
    grace_s: float
    deadline: float = 0.0
    """The command is paused then, unless an `Extend` has come."""
    program: str | None = None
    """Where the submitter's PATH found the command's first word."""
    output_file: str | None = None
    keeps_old_output: bool = False
    uid: int | None = None
    """Whom it runs as, if not the worker's user."""
    gids: Sequence[int] = ()
    locks: Sequence[int] = ()
    """Open files that hold its GPUs, which it inherits. They travel with this message."""


class Extend(NamedTuple):
    deadline: float


class Stop(NamedTuple):
    """SIGTERM, and SIGKILL after the grace period."""

    at_once: bool = False


class Started(NamedTuple):
    """Comes with the pipe that the command prints to, and then the output file if there is one."""

    earlier_cpu_s: float = 0.0
    """What the keeper's earlier commands used."""


class Refused(NamedTuple):
    message: str


class Late(NamedTuple):
    """The deadline had passed, so nothing was started."""


class Resumed(NamedTuple):
    paused_ms: int
    """In all, so far."""


class Exited(NamedTuple):
    """The command and all that it started are gone."""

    exit_code: int
    """As a shell gives it."""
    run_ms: int = 0
    cpu_ms: int | None = None
    peak_memory_bytes: int = 0
    """Of its largest process."""
    was_stopped: bool = False
    machine_stops: bool = False
    """The keeper itself was told to end, as every process is at a shutdown."""


Message = Launch | Extend | Stop | Started | Refused | Late | Resumed | Exited
_TYPES = {kind.__name__: kind for kind in (Launch, Extend, Stop, Started, Refused, Late, Resumed, Exited)}


class Channel:
    """Lines of JSON on a Unix socket, which can carry open files too."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._unread = bytearray()
        self._poll = select.poll()
        self._poll.register(link, select.POLLIN)
        self.files: list[int] = []
        """Those received and not yet taken."""

    def wake_on(self, descriptor: int) -> None:
        self._poll.register(descriptor, select.POLLIN)

    def send(self, message: Message, files: Sequence[int] = ()) -> None:
        line = json.dumps([type(message).__name__, *message]).encode() + b"\n"
        sent = socket.send_fds(self._link, [line], files) if files else 0
        if sent < len(line):
            self._link.sendall(line[sent:])

    def receive(self, timeout_s: float | None) -> Message | None:
        """None if the time ran out or a `wake_on` file is ready. Raises `ConnectionError` if the other has gone."""
        while (end := self._unread.find(b"\n")) < 0:
            if self._link.fileno() not in dict(self._poll.poll(None if timeout_s is None else 1000 * timeout_s)):
                return None
            data, files, _, _ = socket.recv_fds(self._link, _READ_BYTES, _MOST_FILES)
            if not data:
                raise ConnectionResetError
            self._unread += data
            self.files += files
        name, *fields = json.loads(self._unread[:end])
        del self._unread[: end + 1]
        message: Message = _TYPES[name](*fields)
        return message

    def close(self) -> None:
        self._link.close()
