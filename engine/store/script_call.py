"""A large call of a script, during which the caller can do other work."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import hiredis
import redis

from tidegate.engine.store.connection import Connection


class ScriptCall:
    def __init__(self, script: Any, keys: Sequence[str], arguments: Sequence[str | bytes | int]) -> None:
        self._script, self._keys, self._arguments = script, keys, arguments
        # Packed here, because redis-py would take longer over the arguments than Redis does.
        command: Any = ("EVALSHA", script.sha, len(keys), *keys, *arguments)
        self._request = hiredis.pack_command(command)

    def make(self, connection: Connection, meanwhile: Callable[[], None]) -> Any:
        """`meanwhile` runs once the call has been sent. If it fails, that is the error, whatever became of the call."""
        link = connection.connection_pool.get_connection()
        try:
            link.send_packed_command([self._request])
            _run_while_waiting(meanwhile, link)
            with suppress(redis.exceptions.NoScriptError):
                return link.read_response()
        finally:
            connection.connection_pool.release(link)
        return self._script(keys=self._keys, args=self._arguments)


def _run_while_waiting(work: Callable[[], None], link: Any) -> None:
    try:
        work()
    except BaseException:
        # The connection's next user must not get this call's reply.
        with suppress(redis.RedisError):
            link.read_response()
        raise
