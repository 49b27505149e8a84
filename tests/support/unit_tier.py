"""`pytest --unit`, which `make unit` runs: only the tests that need no server or other fetched program."""

import pytest

from tools import servers

_SERVER_FIXTURES = {"redis_server", "servers", "control_plane", "stack", "browser"}
"""A test that reaches a server in any other way needs the mark `server`."""


def pytest_addoption(parser):
    parser.addoption("--unit", action="store_true", help="run only the tests that need no server")


def pytest_configure(config):
    config.addinivalue_line("markers", "server: starts a server, or runs a program that must be fetched")


def pytest_collection_modifyitems(config, items):
    if config.getoption("unit"):
        config.hook.pytest_deselected(items=[item for item in items if _needs_server(item)])
        items[:] = [item for item in items if not _needs_server(item)]


def _needs_server(item):
    return bool(item.get_closest_marker("server") or _SERVER_FIXTURES.intersection(item.fixturenames))


def _without_servers(item):
    """In every run, so that the whole suite fails where `make unit` would."""
    with pytest.MonkeyPatch.context() as patch:
        if not _needs_server(item):
            patch.setattr(servers, "fetch", lambda _: pytest.fail("this test needs a server: mark it `server`"))
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    return (yield from _without_servers(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    return (yield from _without_servers(item))
