"""A large call of a script, during which the caller can do other work."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import hiredis
import redis

from tidegate.engine.store.connection import Connection


def call_script(
    connection: Connection,
    script: Any,
    keys: Sequence[str],
    arguments: Sequence[str | bytes | int],
    meanwhile: Callable[[], None],
) -> Any:
    """`meanwhile` runs once the call has been sent. If it fails, that is the error, whatever became of the call."""
    # Packed here, because redis-py would take longer over the arguments than Redis does.
    command: Any = ("EVALSHA", script.sha, len(keys), *keys, *arguments)
    request = hiredis.pack_command(command)
    link = connection.connection_pool.get_connection()
    try:
        link.send_packed_command([request])
        _run_while_waiting(meanwhile, link)
        with suppress(redis.exceptions.NoScriptError):
            return link.read_response()
    finally:
        connection.connection_pool.release(link)
    return script(keys=keys, args=arguments)


def _run_while_waiting(work: Callable[[], None], link: Any) -> None:
    try:
        work()
    except BaseException:
        # The connection's next user must not get this call's reply.
        with suppress(redis.RedisError):
            link.read_response()
        raise
