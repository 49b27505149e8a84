"""One tenant's requests cannot take another's turn or time."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from tidegate.adapters.kubernetes.kube import api
from tidegate.workers.visibility import allowances
from tidegate.workers.visibility.allowances import BURST, MAX_IN_FLIGHT, Allowances, tenant_of
from tidegate.workers.visibility.refusal import RefusedError


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, cpu=0.0, monotonic=lambda: clock.now, thread_time=lambda: clock.cpu)
    for module in (allowances, api):
        monkeypatch.setattr(module, "time", clock)
    return clock


def test_the_rate_is_each_tenants_own_and_service_accounts_share_theirs(clock):
    limits = Allowances()
    for number in range(BURST):
        limits.count_request(tenant_of(f"system:serviceaccount:north:account-{number}"))
    with pytest.raises(RefusedError, match="more than 10 requests a second") as refused:
        limits.count_request(tenant_of("system:serviceaccount:north:new"))
    assert refused.value.status()["reason"] == "TooManyRequests"
    limits.count_request(tenant_of("system:serviceaccount:south:new"))
    clock.now += 1
    limits.count_request(tenant_of("system:serviceaccount:north:new"))


def test_costly_answers_are_paid_for_by_waiting(clock):
    def costly():
        clock.cpu += 7
        return "answered"

    async def ask():
        limits = Allowances()
        assert await limits.work("north", costly) == "answered"
        with pytest.raises(RefusedError, match="try again in 20 s"):
            await limits.work("north", costly)
        assert await limits.work("south", costly) == "answered"
        clock.now += 21
        assert await limits.work("north", costly) == "answered"

    asyncio.run(ask())


def test_a_tenant_waits_for_one_request_of_another_at_most(clock):
    served, go = [], threading.Event()

    async def ask():
        limits = Allowances()
        tenants = ["north"] * (MAX_IN_FLIGHT + 1) + ["south"]
        asking = [limits.work(each, lambda each=each: (go.wait(60), served.append(each))) for each in tenants]
        results = asyncio.gather(*asking, return_exceptions=True)
        await asyncio.sleep(0)
        go.set()
        return await results

    refused = [each for each in asyncio.run(ask()) if isinstance(each, RefusedError)]
    assert [str(each) for each in refused] == ["you have made more than 8 requests at once; try again in 1 s"]
    assert served == ["north", "south", *["north"] * (MAX_IN_FLIGHT - 1)]
