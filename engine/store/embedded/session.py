"""One client of fakeredis, with what that lacks: a password, a BLMOVE that blocks, and a record of its writes."""

import hmac
from collections.abc import Iterator
from typing import Any

import redis
from fakeredis import FakeServer
from fakeredis._helpers import SimpleError
from fakeredis._socket import FakeSocket
from fakeredis.model._command_info import is_write_command

from tidegate.engine.store.embedded.journal import Command, Journal

_NOT_KEPT = ("xgroup", "xreadgroup")
"""An adapter that finds its consumer group gone makes it again, and resynchronises."""


class Session(FakeSocket):
    def __init__(self, server: FakeServer, password: str | None = None, journal: Journal | None = None) -> None:
        super().__init__(server, 0, client_class=redis.Redis, client_info={"user": "default", "addr": "local"})
        self._password = password
        self._journal = journal
        self._writes: list[Command] = []
        self._depth = 0

    def call(self, name: bytes, *arguments: bytes) -> Any:
        """Runs a command without recording it. The caller holds the server's lock."""
        function, signature = self._name_to_func(name.decode().lower())
        return self._decode_result(super()._run_command(function, signature, list(arguments), False))

    def contents(self) -> Iterator[Command]:
        """The commands that make the data again. Keys do not age while the server is stopped."""
        for key in self.call(b"keys", b"*"):
            yield from self._contents_of(key)
            if (left_ms := self.call(b"pttl", key)) >= 0:
                yield b"pexpire", key, b"%d" % left_ms

    def _contents_of(self, key: bytes) -> Iterator[Command]:
        match self.call(b"type", key):
            case b"string":
                yield b"set", key, self.call(b"get", key)
            case b"hash":
                yield b"hset", key, *self.call(b"hgetall", key)
            case b"set":
                yield b"sadd", key, *self.call(b"smembers", key)
            case b"list":
                yield b"rpush", key, *self.call(b"lrange", key, b"0", b"-1")
            case b"zset":
                yield b"zadd", key, *reversed(self.call(b"zrange", key, b"0", b"-1", b"withscores"))
            case b"stream":
                for entry_id, fields in self.call(b"xrange", key, b"-", b"+"):
                    yield b"xadd", key, entry_id, *fields

    def _process_command(self, fields: list[bytes]) -> None:
        if self._password is None and fields == [b"INFO", b"embedded"]:  # A real server answers with nothing.
            self.put_response(b"embedded:1\r\n")
        elif self._password is None:
            super()._process_command(fields)
        elif not fields or fields[0].lower() != b"auth":
            self.put_response(SimpleError("NOAUTH Authentication required."))
        elif fields[1:-1] in ([], [b"default"]) and hmac.compare_digest(fields[-1], self._password.encode()):
            self._password = None
            self.put_response(b"OK")
        else:
            self.put_response(SimpleError("WRONGPASS invalid username-password pair or user is disabled."))

    def _run_command(self, func: Any, sig: Any, args: list[Any], from_script: bool) -> Any:
        """Also called for each command of a script or a transaction, whose writes are recorded together."""
        if sig.name == "blmove":
            if not self._blocking(float(args[-1]), lambda _: self._db.get(args[0])):
                return None
            (func, sig), args = self._name_to_func("lmove"), args[:-1]
        self._depth += 1
        try:
            result = super()._run_command(func, sig, args, from_script)
        finally:
            self._depth -= 1
        if self._journal and self._db_num == 0:
            if _is_kept(sig.name) and not isinstance(result, SimpleError):
                self._writes.append([sig.name.encode(), *(_with_id(args, result) if sig.name == "xadd" else args)])
            if self._writes and not self._depth:
                writes, self._writes = self._writes, []
                self._journal.append(writes)
        return result


def _is_kept(name: str) -> bool:
    return not name.startswith(_NOT_KEPT) and is_write_command(name.encode())


def _with_id(arguments: list[bytes], entry_id: bytes) -> list[bytes]:
    """XADD's arguments, with the ID that the server chose."""
    return [arguments[0], entry_id, *arguments[2:]] if arguments[1].endswith(b"*") else arguments
