"""A call of a script, during which the caller can do other work."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import redis

from tidegate.engine.store.redis.connection import Connection

_LARGE_BYTES = 64 * 1024


def call_script(
    connection: Connection,
    script: Any,
    keys: Sequence[str],
    arguments: Sequence[str | bytes | int],
    meanwhile: Callable[[], None] | None,
) -> Any:
    """`meanwhile` runs once the call has been sent. If it fails, that is the error, whatever became of the call."""
    if meanwhile:
        link = connection.connection_pool.get_connection()
        try:
            link.send_command("EVALSHA", script.sha, len(keys), *keys, *map(_uncopied, arguments))
            _run_while_waiting(meanwhile, link)
            with suppress(redis.exceptions.NoScriptError):
                return link.read_response()
        finally:
            connection.connection_pool.release(link)
    return script(keys=keys, args=arguments)


def _uncopied(argument: str | bytes | int) -> str | bytes | int | memoryview:
    """redis-py sends a view as it is. Anything else it copies into one buffer, whose fresh pages are slow to get."""
    return memoryview(argument) if isinstance(argument, bytes) and len(argument) > _LARGE_BYTES else argument


def _run_while_waiting(work: Callable[[], None], link: Any) -> None:
    try:
        work()
    except BaseException:
        # The connection's next user must not get this call's reply.
        with suppress(redis.RedisError):
            link.read_response()
        raise
