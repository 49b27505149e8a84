"""fakeredis behind a loopback port, for machines that have no redis-server. It keeps nothing on disk."""

import contextlib
import threading
from collections.abc import Iterator

from fakeredis import TcpFakeServer
from fakeredis._clients._tcp_server import TCPFakeRequestHandler, encode_reply

_READ_BYTES = 64 * 1024


class _Handler(TCPFakeRequestHandler):
    """Blocks on its socket. The stock handler polls it, and drops a client whose reply overfills the send buffer."""

    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.connection.setblocking(True)
        fake = self.current_client.get_socket()
        replies = fake.responses
        assert replies
        with contextlib.suppress(ConnectionError):
            while data := self.connection.recv(_READ_BYTES):
                fake.sendall(data)
                encoded = [encode_reply(replies.get(), self.protocol_version) for _ in range(replies.qsize())]
                self.connection.sendall(b"".join(encoded))


class _Server(TcpFakeServer):
    request_queue_size = 128
    block_on_close = False


@contextlib.contextmanager
def embedded_redis(port: int) -> Iterator[None]:
    """Serve on threads of this process."""
    with _Server(("127.0.0.1", port)) as server:
        server.RequestHandlerClass = _Handler
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
