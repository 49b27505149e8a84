"""Keys that need a write to the cluster. Asking again for one that still waits costs nothing, so writes coalesce."""

import asyncio
import contextlib
import logging
import time
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable

from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.engine.store.redis.connection import RedisError

log = logging.getLogger(__name__)

PERSISTENT = 3
"""After this many failures in a row, a write counts as refused and not as having lost a race."""

_MAX_BACKOFF_S = 10
_QUIET_S = 0.02
_TRICKLE_S = 1
_MAX_YIELD_S = 30


class WorkQueue:
    """One key is never worked on twice at once, and a failed one comes back after a growing pause.

    A queue that `yields_to` another only trickles while that one is busy, until its oldest key has waited too long.
    """

    def __init__(
        self,
        what: str,
        work: Callable[[str], Awaitable[None]],
        *,
        workers: int,
        delay_s: float = 0,
        yields_to: "WorkQueue | None" = None,
        retry: Callable[[str], None] | None = None,
    ) -> None:
        self.failures: Counter[str] = Counter()
        self.running: set[str] = set()
        self._what = what
        self._work = work
        self._delay_s = delay_s
        self._yields_to = yields_to
        self._retry = retry or self.add
        self._slots = asyncio.Semaphore(workers)
        self._waiting: OrderedDict[str, float] = OrderedDict()
        self._again: set[str] = set()
        self._added = asyncio.Event()
        self._worked_at = 0.0

    def add(self, key: str) -> None:
        if key in self.running:
            self._again.add(key)
        elif key not in self._waiting:
            self._waiting[key] = time.monotonic()
            self._added.set()

    def discard(self, key: str) -> None:
        self._waiting.pop(key, None)
        self.failures.pop(key, None)

    @property
    def has_backlog(self) -> bool:
        return bool(self._waiting)

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self.running) or time.monotonic() - self._worked_at < _QUIET_S

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                await self._slots.acquire()
                key = await self._next()
                self.running.add(key)
                tasks.create_task(self._work_on(key))

    async def _next(self) -> str:
        asked_at = time.monotonic()
        while True:
            if not self._waiting:
                self._added.clear()
                await self._added.wait()
                asked_at = time.monotonic()
            elif (pause_s := self._pause_s(asked_at)) > 0:
                await asyncio.sleep(pause_s)
            else:
                return self._waiting.popitem(last=False)[0]

    def _pause_s(self, asked_at: float) -> float:
        now = time.monotonic()
        age_s = now - next(iter(self._waiting.values()))
        may_yield = age_s < _MAX_YIELD_S and now - asked_at < _TRICKLE_S
        return max(self._delay_s - age_s, _QUIET_S if may_yield and self._yields_to and self._yields_to.busy else 0)

    async def _work_on(self, key: str) -> None:
        try:
            await self._work(key)
            self.failures.pop(key, None)
        except Exception as error:  # One malformed object must not stop the work on the others.
            self._fail(key, error)
        finally:
            self._worked_at = time.monotonic()
            self.running.remove(key)
            self._slots.release()
        with contextlib.suppress(KeyError):
            self._again.remove(key)
            self.add(key)

    def _fail(self, key: str, error: Exception) -> None:
        self.failures[key] += 1
        count = self.failures[key]
        expected = isinstance(error, ApiError | RedisError)
        level = logging.DEBUG if expected and count != PERSISTENT else logging.WARNING
        log.log(level, "cannot write %s %s, and will try again: %s", self._what, key, error, exc_info=not expected)
        pause_s = min(0.025 * 2 ** min(count, 16), _MAX_BACKOFF_S)
        asyncio.get_running_loop().call_later(pause_s, self._retry, key)


class Alarms:
    """At most one timer for each key."""

    def __init__(self, ring: Callable[[str], None]) -> None:
        self._ring = ring
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def set(self, key: str, in_s: float) -> None:
        if earlier := self._timers.get(key):
            earlier.cancel()
        self._timers[key] = asyncio.get_running_loop().call_later(in_s, self._fire, key)

    def _fire(self, key: str) -> None:
        del self._timers[key]
        self._ring(key)
