"""HTTP for the metrics and the probes, in threads of its own.

It uses the standard library's server: two GET routes do not repay the memory that importing aiohttp costs.
"""

import contextlib
import gzip
import logging
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple, Protocol

from tidegate.engine.errors import TidegateError

MAX_CONNECTIONS = 32
_GZIP_FROM_BYTES = 4096
_SILENCE_S = 10

log = logging.getLogger(__name__)


class Reply(NamedTuple):
    status: HTTPStatus
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


Routes = Mapping[str, Callable[[], Reply]]


class Guard(Protocol):
    """Closes a port to strangers. Its methods are called from many threads."""

    def tls_context(self) -> ssl.SSLContext: ...

    def refusal(self, path: str, authorization: str) -> Reply | None: ...


@contextlib.contextmanager
def serving(address: tuple[str, int], routes: Routes, setting: str, guard: Guard | None = None) -> Iterator[None]:
    """Listens until the block ends. An empty host means every interface; `setting` is named if that fails."""
    try:
        server = _Server(address, routes, guard)
    except (OSError, UnicodeError) as error:
        raise TidegateError(f"{setting}: cannot listen on {address[0]}:{address[1]}: {error}") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), name=setting, daemon=True).start()
        log.info("serving %s on %s:%d over %s", ", ".join(routes), *address, "HTTPS" if guard else "HTTP")
        try:
            yield
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 2 * MAX_CONNECTIONS

    def __init__(self, address: tuple[str, int], routes: Routes, guard: Guard | None) -> None:
        self.routes = routes
        self.guard = guard
        self._slots = threading.Semaphore(MAX_CONNECTIONS)
        self._dual_stack = not address[0] and socket.has_dualstack_ipv6()
        if self._dual_stack or ":" in address[0]:
            self.address_family = socket.AF_INET6
        super().__init__(address, _Handler)

    def server_bind(self) -> None:
        if self._dual_stack:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
        super().server_bind()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """A connection beyond the limit is closed at once."""
        return self._slots.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            tls = self.guard.tls_context() if self.guard else None
            request.settimeout(_SILENCE_S)
            # The handshake is made here, in the connection's own thread, so that a slow one holds up no other.
            with (
                contextlib.suppress(ConnectionError, TimeoutError, ssl.SSLError),
                tls.wrap_socket(request, server_side=True) if tls else contextlib.nullcontext(request) as connection,
            ):
                super().finish_request(connection, client_address)
        finally:
            self._slots.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("a request from %s failed", client_address[0])


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        status, body, content_type = self._reply()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        if status == HTTPStatus.UNAUTHORIZED:
            self.send_header("WWW-Authenticate", "Bearer")
        if len(body) >= _GZIP_FROM_BYTES and "gzip" in self.headers.get("Accept-Encoding", ""):
            body = gzip.compress(body, compresslevel=1)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def _reply(self) -> Reply:
        path, guard = self.path.partition("?")[0], self.server.guard
        if (route := self.server.routes.get(path)) is None:
            return Reply(HTTPStatus.NOT_FOUND, b"not found\n")
        refusal = guard.refusal(path, self.headers.get("Authorization", "")) if guard else None
        return refusal or route()

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        log.debug("%r", format % args)
