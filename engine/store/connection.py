"""Opening Redis, and the errors that callers outside the store may catch."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tidegate.engine.errors import TidegateError
from tidegate.engine.store.keys import FORMAT

DEFAULT_URL = "redis://127.0.0.1:6379/0"
SOCKET_TIMEOUT_S = 5.0

RedisError = redis.RedisError
"""Redis could not be reached, or refused a call."""

Connection = Any
"""A redis-py client. Its own annotations do not tell the blocking client's results from the asyncio one's."""


class StoreError(TidegateError):
    """What is stored, or who serves it, is not as it must be. The message says what to do."""


class NewerFormatError(StoreError):
    """The data was written by a later release."""


def refuse_newer_format(stored: int, where: str) -> None:
    if stored > FORMAT:
        raise NewerFormatError(
            f"{where} holds format {stored}, and this release reads up to {FORMAT}: upgrade Tidegate"
        )


def connect(url: str) -> Connection:
    """Nothing is retried here: a caller knows better whether to try again, and a person should not be kept waiting."""
    try:
        return redis.Redis.from_url(
            url,
            protocol=2,
            socket_connect_timeout=2,
            socket_timeout=SOCKET_TIMEOUT_S,
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError:
        raise StoreError(f"{without_password(url)} is not a Redis URL; the form is {DEFAULT_URL}") from None


def without_password(url: str) -> str:
    """The URL as it may be shown. The query goes too, since it can carry a password."""
    return re.sub(r"(?s)^([\w+]+://)?.*@", r"\1", url).partition("?")[0]


def load_script(connection: Connection, name: str) -> Any:
    """A callable that runs `lua/<name>.lua`, and loads it again if Redis has forgotten it."""
    return connection.register_script(_source(name))


@cache
def _source(name: str) -> str:
    """A line `-- include NAME` stands for that file."""
    text = (files(__package__) / "lua" / f"{name}.lua").read_text()
    return re.sub(r"(?m)^-- include (\w+)$", lambda line: _source(line[1]), text)


def id_order(stream_id: str) -> tuple[int, int]:
    """A stream ID as the two numbers that order it."""
    time_ms, _, number = stream_id.partition("-")
    return int(time_ms), int(number or 0)
