"""fakeredis behind a loopback port."""

import contextlib
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from fakeredis import FakeServer
from fakeredis._clients._tcp_server import encode_reply

from tidegate.engine.store.embedded.journal import Journal, read_journal
from tidegate.engine.store.embedded.session import Session

_READ_BYTES = 64 * 1024


class _Server(socketserver.ThreadingTCPServer):
    request_queue_size = 128
    allow_reuse_address = daemon_threads = True
    block_on_close = False
    new_session: Callable[[], Session]


class _Handler(socketserver.StreamRequestHandler):
    """Blocks on its socket. fakeredis's own polls it, and drops a client whose reply overfills the send buffer."""

    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with contextlib.closing(self.server.new_session()) as session, contextlib.suppress(ConnectionError):
            replies = session.responses
            assert replies
            while data := self.connection.recv(_READ_BYTES):
                session.sendall(data)
                protocol = session._client_info.protocol_version
                self.connection.sendall(b"".join(encode_reply(replies.get(), protocol) for _ in range(replies.qsize())))


@contextlib.contextmanager
def embedded_redis(port: int, password: str | None = None, path: Path | None = None) -> Iterator[None]:
    """Serve on threads of this process. With a `path`, the data is kept in that file."""
    data = FakeServer(version=(8, 0))
    with _journal_of(data, path) as journal, _Server(("127.0.0.1", port), _Handler) as server:
        server.new_session = lambda: Session(data, password, journal)
        threading.Thread(target=server.serve_forever, args=(0.5,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


@contextlib.contextmanager
def _journal_of(data: FakeServer, path: Path | None) -> Iterator[Journal | None]:
    if path is None:
        yield None
        return
    session = Session(data)
    with data.lock:
        session._db.time = time.time()
        for command in read_journal(path):
            session.call(*command)
        journal = Journal(path, session.contents)
    with contextlib.closing(journal):
        try:
            yield journal
        finally:
            with data.lock:
                journal.rewrite()
                data.connected = False
