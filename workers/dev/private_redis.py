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

from tidegate.adapters.rq.keeper.process_tree import signal_on_parent_death
from tidegate.engine.errors import TidegateError
from tidegate.engine.store.redis.connection import RedisError, connect
from tidegate.workers.dev.secret_files import kept_secret, write_private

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
    umask: int = -1,
) -> Iterator[subprocess.Popen[bytes]]:
    """A process that Ctrl-C does not reach, and that gets `stop_signal` when the block or this process ends."""

    def prepare() -> None:
        signal.signal(stop_signal, signal.SIG_DFL)  # Under nohup, SIGHUP would be ignored.
        signal_on_parent_death(stop_signal)

    process = subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        env=env,
        umask=umask,
        start_new_session=True,
        preexec_fn=prepare,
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
    """Listens on loopback only, asks for a password, and keeps an append-only file in `folder`."""
    port, password = port or _usual_port(folder), kept_secret(folder / "redis-password")
    url = f"redis://:{password}@127.0.0.1:{port}/0"
    if not (program := shutil.which("redis-server") or shutil.which("valkey-server")):
        from tidegate.engine.store.embedded.server import embedded_redis

        if (folder / "appendonlydir").exists():
            raise TidegateError(
                f"{folder} holds a real Redis's data. Put redis-server on PATH, or give another --folder"
            )
        with embedded_redis(port, password, folder / "appendonly.aof"):
            kept = f"with an append-only file in {folder}"
            yield PrivateRedis(url, f"embedded fakeredis, as no redis-server is on PATH, {kept}")
        return
    log_path, config = folder / "redis.log", folder / "redis.conf"
    write_private(config, f"requirepass {password}\n")  # Anyone can read a command line.
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder), "--appendonly", "yes", "--save", ""]
    with log_path.open("wb") as log, child_process([program, str(config), *options], log, umask=0o077) as server:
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
