"""`tidegate dev`: Redis and every process that runs work without a cluster, together on one machine."""

import contextlib
import fcntl
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from tidegate.engine.defaults import DEV_URL_FILE
from tidegate.engine.errors import TidegateError
from tidegate.engine.protocol.workers.task import DEFAULT_POOL
from tidegate.engine.store.redis.connection import RedisError, without_password
from tidegate.engine.store.rq.runs import Runs
from tidegate.engine.store.store import Store
from tidegate.workers.dev.private_redis import PrivateRedis, child_process, private_redis
from tidegate.workers.dev.secret_files import kept_secret, write_private

T = TypeVar("T")

_START_TIMEOUT_S = 120
_REPORT_TIMEOUT_S = 3
_POLL_S = 0.1
_TOKEN_VARIABLE = "TIDEGATE_DASHBOARD_TOKEN"


@dataclass(frozen=True)
class DevStack:
    redis: PrivateRedis
    folder: Path
    dashboard_token: str
    processes: dict[str, subprocess.Popen[bytes]]

    def check(self) -> None:
        """Raise, with the end of its log, if a process has ended."""
        for name, process in self.processes.items():
            if process.poll() is not None:
                path = self.folder / f"{name}.log"
                last_lines = path.read_text(errors="replace").splitlines()[-5:]
                raise TidegateError("\n".join([f"the {name} has stopped. The end of {path}:", *last_lines]))

    def wait_until(self, condition: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + _START_TIMEOUT_S
        while not (result := condition()):
            self.check()
            if time.monotonic() > deadline:
                raise TidegateError(f"the processes did not become ready; see their logs in {self.folder}")
            time.sleep(_POLL_S)
        return result

    def announcement(self, name: str, prefix: str) -> str:
        """The rest of the line that a process prints after `prefix`, once it has."""
        pattern, log = re.compile(f"^{re.escape(prefix)}(.+)\n", re.MULTILINE), self.folder / f"{name}.log"
        return self.wait_until(lambda: pattern.search(log.read_text(errors="replace")))[1]

    def dashboard_link(self) -> str:
        """A browser sends no server what follows the `#`."""
        return f"{self.announcement('dashboard', 'Dashboard: ')}#token={quote(self.dashboard_token, safe='')}"

    def serve(self) -> None:
        while True:
            self.check()
            time.sleep(_POLL_S * 5)


@contextlib.contextmanager
def dev_stack(
    folder: Path, commands: Mapping[str, Sequence[str]], instance: str, redis_url: str | None, redis_port: int
) -> Iterator[DevStack]:
    """Run `tidegate` once for each of `commands`, on a private Redis unless given one, until the block ends."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    (folder / ".gitignore").write_text("*\n")
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for number in (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])):
        signal.signal(number, signal.default_int_handler)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_sole_use(folder))
        if redis_url:
            redis = PrivateRedis(redis_url, f"your own, at {without_password(redis_url)}")
        else:
            redis = stack.enter_context(private_redis(folder, redis_port))
        store = stack.enter_context(contextlib.closing(Store.open(redis.url, instance)))
        store.check_format()
        token = os.environ.get(_TOKEN_VARIABLE, "").strip() or kept_secret(folder / "dashboard-token")
        dev = DevStack(redis, folder, token, {})
        env = {**os.environ, "TIDEGATE_REDIS_URL": redis.url, "TIDEGATE_INSTANCE": instance}
        for name, arguments in commands.items():
            log = stack.enter_context((folder / f"{name}.log").open("wb"))
            argv = [sys.executable, "-P", "-m", "tidegate.cli", *arguments]
            if name == "worker" and not redis_url:
                stack.callback(_wait_for_reports, store)
            # A worker given SIGTERM would wait for its commands, for hours perhaps.
            stop_signal = signal.SIGHUP if name == "worker" else signal.SIGTERM
            its_env = {**env, _TOKEN_VARIABLE: token} if name == "dashboard" else env
            dev.processes[name] = stack.enter_context(child_process(argv, log, its_env, stop_signal))
        dev.wait_until(lambda: store.leader() and all(Runs(store).are_present(DEFAULT_POOL)))
        if not redis_url:
            stack.callback((folder / DEV_URL_FILE).unlink, missing_ok=True)
            write_private(folder / DEV_URL_FILE, redis.url)
        yield dev


@contextlib.contextmanager
def _sole_use(folder: Path) -> Iterator[None]:
    """Two servers on one append-only file would ruin it."""
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TidegateError(f"another `tidegate dev` is using {folder}; stop it, or give --folder") from None
        yield


def _wait_for_reports(store: Store) -> None:
    """Keep Redis up while a worker that was too slow to stop, and was killed, records that its commands have ended."""
    deadline = time.monotonic() + _REPORT_TIMEOUT_S
    with contextlib.suppress(RedisError):
        while time.monotonic() < deadline and any(run.state == "running" for run in Runs(store).all().values()):
            time.sleep(_POLL_S)
