"""Finding the server behind Sentinel or in a Redis Cluster.

An instance's keys share one slot, so it needs one server at a time, and the plain client serves for both: its
connections ask where that server is. Whenever it has moved they raise `ConnectionError`, as after a restart.
"""

import math
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from redis.connection import parse_url
from redis.crc import key_slot
from redis.exceptions import AskError, ClusterDownError, TryAgainError

Address = tuple[str, int]

_ASK_EVERY_S = 1.0
_ASK_AFTER_FAILURE_S = 10.0
_ASK_TIMEOUT_S = 1.0
_DEFAULT_PORTS = {"sentinel": 26379, "cluster": 6379}
_MOVED = (redis.ReadOnlyError, AskError, ClusterDownError, TryAgainError)


class Locator:
    """Asks the given nodes in turn, starting with the last that answered."""

    def __init__(self, nodes: list[Any], ask: Callable[[Any], Address | None], what: str) -> None:
        self._nodes, self._ask, self._what = nodes, ask, what
        self._address: Address | None = None
        self._ask_at = -math.inf

    def address(self, *, afresh: bool) -> Address:
        """Asked now and then even while the server answers: one that was replaced takes writes until it is told."""
        if afresh or self._address is None or time.monotonic() >= self._ask_at:
            try:
                self._address, self._ask_at = self._find(), time.monotonic() + _ASK_EVERY_S
            except redis.RedisError:
                if self._address is None:
                    raise
                self._ask_at = time.monotonic() + _ASK_AFTER_FAILURE_S
        return self._address

    def _find(self) -> Address:
        nodes = self._nodes
        failure: redis.RedisError = redis.ConnectionError(f"no node knows {self._what}")
        for index, node in enumerate(nodes):
            try:
                if address := self._ask(node):
                    self._nodes = nodes[index:] + nodes[:index]
                    return address
            except redis.RedisError as error:
                failure = error
        raise failure


class _Routed(redis.Connection):
    def __init__(self, *, locator: Locator, **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        self._locator = locator

    def _connect(self) -> Any:
        self.host, self.port = self._locator.address(afresh=True)
        return super()._connect()  # type: ignore[no-untyped-call]

    def connect(self) -> None:
        """Called each time the pool hands it out."""
        if self._sock and self._locator.address(afresh=False) != (self.host, self.port):
            self._give_up("another has taken its place")
        super().connect()  # type: ignore[no-untyped-call]

    def read_response(self, *args: Any, **options: Any) -> Any:
        try:
            return super().read_response(*args, **options)
        except _MOVED as error:
            self._give_up(type(error).__name__)

    def _give_up(self, reason: str) -> None:
        self.disconnect()  # type: ignore[no-untyped-call]
        raise redis.ConnectionError(f"{self.host}:{self.port} does not serve this instance now ({reason})")


class _RoutedTls(_Routed, redis.SSLConnection):
    pass


def routed_options(url: str, key: str, common: dict[str, Any]) -> dict[str, Any]:
    """The options of a connection pool, for a `+sentinel` or `+cluster` URL. Raises ValueError for a bad one."""
    scheme, _, rest = url.partition("://")
    plain_scheme, _, arrangement = scheme.partition("+")
    rest, _, query = rest.partition("?")
    authority, _, path = rest.partition("/")
    login, at, hosts = authority.rpartition("@")
    if arrangement not in _DEFAULT_PORTS or plain_scheme not in ("redis", "rediss"):
        raise ValueError(scheme)
    service, _, database = path.partition("/")
    if (arrangement == "sentinel" and not service) or (arrangement == "cluster" and path not in ("", "0")):
        raise ValueError(path)
    options = common | parse_url(f"{plain_scheme}://{login}{at}/{database}?{query}")  # type: ignore[no-untyped-call]

    of_sentinels = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    of_nodes = options | {"socket_timeout": _ASK_TIMEOUT_S, "socket_connect_timeout": _ASK_TIMEOUT_S, "db": 0}
    of_nodes |= of_sentinels if arrangement == "sentinel" else {}
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not all(address.hostname for address in addresses):
        raise ValueError(hosts)
    nodes = [
        redis.Redis.from_pool(
            redis.ConnectionPool(host=at.hostname, port=at.port or _DEFAULT_PORTS[arrangement], **of_nodes)
        )
        for at in addresses
    ]
    if arrangement == "sentinel":
        locator = Locator(nodes, lambda node: _master(node, unquote(service)), f"a master named {service}")
    else:
        locator = Locator(nodes, lambda node: _owner(node, key_slot(key.encode())), f"who serves {key}")
    routed: dict[str, Any] = {
        "locator": locator,
        "connection_class": _RoutedTls if plain_scheme == "rediss" else _Routed,
    }
    return {**options, **routed}


def _master(sentinel: Any, service: str) -> Address | None:
    found = sentinel.execute_command("SENTINEL", "GET-MASTER-ADDR-BY-NAME", service)
    return (found[0].decode(), int(found[1])) if found else None


def _owner(node: Any, slot: int) -> Address | None:
    for first, last, (host, port, *_), *_ in node.execute_command("CLUSTER", "SLOTS"):
        if first <= slot <= last:
            # A node leaves the host out where it is the one by which it was reached.
            return host.decode() if host else node.connection_pool.connection_kwargs["host"], port
    return None
