"""Real servers, started once and shared by every test that asks for them."""

import signal

import pytest

from tests.support.tidegate import Tidegate
from tools.redis_server import RedisServer

pytest_plugins = [
    "tests.support.unit_tier",
    "tests.support.stores.redis_fixtures",
    "tests.support.kubernetes.kubernetes_fixtures",
]


def pytest_configure():
    """Under nohup or `&` these are ignored, which the processes under test would inherit, unlike a handler."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """Shared, so a test that stops or reconfigures Redis starts a RedisServer of its own."""
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    """The address of an empty Redis."""
    redis_server.client.flushall()
    return redis_server.url


@pytest.fixture
def tidegate(redis_url, tmp_path):
    with Tidegate(redis_url, tmp_path) as runner:
        yield runner


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    """Shared, so a test removes the webhooks that it registers. `alice` and `bob` start with no rights."""
    from tools.kubernetes.control_plane import ControlPlane
    from tools.kubernetes.local_tidegate import ADAPTER_USER

    users = {"alice": ["users"], "bob": ["users"]}
    with ControlPlane(tmp_path_factory.mktemp("kubernetes"), users=users, audited_users=[ADAPTER_USER]) as plane:
        yield plane


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Shows, under a failure, the logs of the processes that the test's fixtures started."""
    report = yield
    if report.failed:
        for name, fixture in getattr(item, "funcargs", {}).items():
            if isinstance(fixture, Tidegate) or name == "installed":
                report.sections.append((f"Processes of {name}", fixture.logs()))
    return report
