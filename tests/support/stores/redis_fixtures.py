"""Every server that the store runs on."""

import contextlib

import pytest

from tests.support.stores.instance import Instance
from tidegate.engine.store.embedded.server import embedded_redis
from tidegate.engine.store.store import Store
from tools.processes import free_port
from tools.redis_server import RedisServer
from tools.servers import binary

PROGRAMS = {
    "redis-7.0": ("redis-server", "redis-7.0"),
    "redis-8": ("redis-server", "default"),
    "valkey": ("valkey-server", "valkey"),
}


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """Gives the URL of a server by its name, emptied. Each is started at its first use."""
    urls = {}

    def url_of(name):
        if name not in urls and name == "fakeredis":
            port = free_port()
            stack.enter_context(embedded_redis(port))
            urls[name] = f"redis://127.0.0.1:{port}/0"
        elif name not in urls:
            server = RedisServer(tmp_path_factory.mktemp(name), program=binary(*PROGRAMS[name]))
            urls[name] = stack.enter_context(server).url
        with Store.open(urls[name]).connection as connection:
            connection.flushall()
        return urls[name]

    with contextlib.ExitStack() as stack:
        yield url_of


@pytest.fixture(params=["fakeredis", *PROGRAMS])
def instance(request, servers):
    """An empty instance on each server in turn."""
    with Instance(servers(request.param)) as opened:
        yield opened


@pytest.fixture(params=PROGRAMS)
def real_instance(request, servers):
    """For what fakeredis lacks. Memory limits are lifted afterwards."""
    with Instance(servers(request.param)) as opened:
        yield opened
        opened.redis.config_set("maxmemory", 0)


@pytest.fixture
def one_instance(redis_url):
    """For what does not depend on the server."""
    with Instance(redis_url) as opened:
        yield opened
