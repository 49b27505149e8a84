"""A Redis for one machine: a real redis-server if one is on PATH, else fakeredis inside this process."""

import contextlib
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from tidegate.adapters.rq.keeper import signal_on_parent_death
from tidegate.engine.errors import TidegateError
from tidegate.engine.store.redis.connection import RedisError, connect

_START_TIMEOUT_S = 120
_STOP_TIMEOUT_S = 10


class PrivateRedis(NamedTuple):
    url: str
    description: str


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def child_process(
    argv: Sequence[str],
    log: IO[bytes] | None = None,
    env: dict[str, str] | None = None,
    stop_signal: signal.Signals = signal.SIGTERM,
) -> Iterator[subprocess.Popen[bytes]]:
    """A process that Ctrl-C does not reach, and that gets `stop_signal` when the block or this process ends."""
    process = subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        env=env,
        start_new_session=True,
        preexec_fn=lambda: signal_on_parent_death(stop_signal),
    )
    try:
        yield process
    finally:
        process.send_signal(stop_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_TIMEOUT_S)
        process.kill()
        process.wait()


@contextlib.contextmanager
def private_redis(folder: Path, port: int = 0) -> Iterator[PrivateRedis]:
    """Listens on loopback only. A real server keeps an append-only file in `folder`."""
    port = port or _usual_port(folder)
    url = f"redis://127.0.0.1:{port}/0"
    if not (program := shutil.which("redis-server") or shutil.which("valkey-server")):
        from tidegate.engine.store.redis.embedded import embedded_redis

        with embedded_redis(port):
            yield PrivateRedis(url, "embedded fakeredis, as no redis-server is on PATH; nothing is kept after it stops")
        return
    log_path = folder / "redis.log"
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder), "--appendonly", "yes", "--save", ""]
    with log_path.open("wb") as log, child_process([program, *options], log) as server:
        _wait_until_serving(server, url, log_path)
        yield PrivateRedis(url, f"private {Path(program).name}, with an append-only file in {folder}")


def _usual_port(folder: Path) -> int:
    """The same as last time if it is free, so that a TIDEGATE_REDIS_URL exported then still holds."""
    path = folder / "redis-port"
    try:
        port = free_port(int(path.read_text()))
    except (OSError, ValueError, OverflowError):
        port = free_port()
    path.write_text(str(port))
    return port


def _wait_until_serving(server: subprocess.Popen[bytes], url: str, log_path: Path) -> None:
    deadline = time.monotonic() + _START_TIMEOUT_S
    with connect(url) as connection:
        while server.poll() is None and time.monotonic() < deadline:
            # By its process ID, so that another server on the port is not taken for ours.
            with contextlib.suppress(RedisError):
                if connection.ping() and connection.info("server")["process_id"] == server.pid:
                    return
            time.sleep(0.02)
    last_lines = log_path.read_text(errors="replace").splitlines()[-3:]
    raise TidegateError("\n".join([f"redis-server did not start. The end of {log_path}:", *last_lines]))
