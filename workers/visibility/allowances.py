"""Bounds how often each tenant may ask and how much work its requests may take, and serves tenants in turn."""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tidegate.adapters.kubernetes.kube.api import RateLimit
from tidegate.workers.visibility.refusal import RefusedError

T = TypeVar("T")

REQUESTS_PER_S = 10
BURST = 50
SHARE_OF_A_CORE = 0.1
SAVED_CPU_S = 5.0
MAX_IN_FLIGHT = 8

_REMEMBERED_TENANTS = 10_000
_SERVICE_ACCOUNT = "system:serviceaccount:"


def tenant_of(user_name: str) -> str:
    """The ServiceAccounts of a namespace count as one, as a tenant can make any number of them."""
    return user_name.rpartition(":")[0] if user_name.startswith(_SERVICE_ACCOUNT) else user_name


class _Allowance:
    def __init__(self) -> None:
        self.requests = RateLimit(REQUESTS_PER_S, BURST)
        self.turn = asyncio.Lock()
        self.in_flight = 0
        self._cpu_s, self._counted_at = SAVED_CPU_S, time.monotonic()

    def spend(self, cpu_s: float) -> float:
        """Returns what is left, which a costly answer makes negative."""
        now = time.monotonic()
        self._cpu_s = min(SAVED_CPU_S, self._cpu_s + (now - self._counted_at) * SHARE_OF_A_CORE) - cpu_s
        self._counted_at = now
        return self._cpu_s


class Allowances:
    def __init__(self) -> None:
        self._by_tenant: OrderedDict[str, _Allowance] = OrderedDict()
        # Answers share one lock, so more threads would only slow the event loop, which must answer discovery.
        self._worker = ThreadPoolExecutor(1, "answers")

    def count_request(self, tenant: str) -> None:
        if not self._of(tenant).requests.take():
            raise _too_many(f"more than {REQUESTS_PER_S} requests a second", 1)

    async def work(self, tenant: str, answer: Callable[[], T]) -> T:
        """A tenant has one request at most before the worker, so another waits for no more than that one."""
        allowance = self._of(tenant)
        if allowance.in_flight >= MAX_IN_FLIGHT:
            raise _too_many(f"more than {MAX_IN_FLIGHT} requests at once", 1)

        def timed() -> T:
            began = time.thread_time()
            try:
                return answer()
            finally:
                allowance.spend(time.thread_time() - began)

        allowance.in_flight += 1
        try:
            async with allowance.turn:
                if (left_s := allowance.spend(0)) < 0:
                    raise _too_many("requests that took your share of the server's time", -left_s / SHARE_OF_A_CORE)
                return await asyncio.get_running_loop().run_in_executor(self._worker, timed)
        finally:
            allowance.in_flight -= 1

    def _of(self, tenant: str) -> _Allowance:
        allowance = self._by_tenant[tenant] = self._by_tenant.get(tenant) or _Allowance()
        self._by_tenant.move_to_end(tenant)
        if len(self._by_tenant) > _REMEMBERED_TENANTS:
            self._by_tenant.popitem(last=False)
        return allowance


def _too_many(what: str, wait_s: float) -> RefusedError:
    seconds = math.ceil(wait_s)
    return RefusedError(429, f"you have made {what}; try again in {seconds} s", retryAfterSeconds=seconds)
