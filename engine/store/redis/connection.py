"""Opening Redis, and the errors that callers outside the store may catch."""

import re
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tidegate.engine.errors import TidegateError
from tidegate.engine.store.redis.keys import DEFAULT_INSTANCE, FORMAT, Keys

DEFAULT_URL = "redis://127.0.0.1:6379/0"
SOCKET_TIMEOUT_S = 5.0

_FORMS = (
    "The forms are redis://[USER:PASSWORD@]HOST:PORT/DB, redis+sentinel://HOST:PORT,HOST:PORT/MASTER and "
    "redis+cluster://HOST:PORT,HOST:PORT, with rediss for TLS"
)

_SECRET_OPTION = re.compile("password|username|keyfile|certfile")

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


def connect(url: str, instance: str = DEFAULT_INSTANCE) -> Connection:
    """Nothing is retried here: a caller knows better whether to try again, and a person should not be kept waiting."""
    if _has_stray_at_sign(url):
        # Part of the password would be taken for a host, and shown in errors.
        raise StoreError("in a Redis URL, write the / ? # and @ of a password as %2F %3F %23 and %40")
    options: dict[str, Any] = {
        "protocol": 2,
        "socket_connect_timeout": 2,
        "socket_timeout": SOCKET_TIMEOUT_S,
        "socket_keepalive": True,
        "retry": Retry(NoBackoff(), 0),
    }
    try:
        if "+" in url.partition("://")[0]:
            from tidegate.engine.store.redis.routing import routed_options

            pool = redis.ConnectionPool(**routed_options(url, Keys(instance).head, options))
        else:
            pool = redis.ConnectionPool.from_url(url, **options)
        pool.connection_class(**pool.connection_kwargs)  # refuses an unknown option now, not at the first call
    except (ValueError, TypeError, redis.RedisError):
        raise StoreError(f"{without_password(url)} is not a Redis URL, or has an unknown option. {_FORMS}") from None
    return redis.Redis.from_pool(pool)


def without_password(url: str) -> str:
    """The URL as it may be shown. The query goes too, since it can carry a password."""
    found = re.fullmatch(r"(?s)([\w+]+://)(?:[^/?#]*@)?([^?#]*).*", url)
    if not found or _has_stray_at_sign(url):
        return "the given address"
    # Where the @ and the host were forgotten, what stands for a port is a password.
    return found[1] + re.sub(r":(?!\d{1,5}(?:[,/]|$))[^\]]*$", "", found[2])


def with_login(url: str, user: str, password: str) -> str:
    """The same server for somebody else, without the secrets that the query may carry."""
    parts = urlsplit(url)
    options = [each for each in parse_qsl(parts.query) if not _SECRET_OPTION.search(each[0])]
    query = f"?{urlencode(options, safe='/')}" if options else ""
    return f"{parts.scheme}://{user}:{password}@{parts.netloc.rpartition('@')[2]}{parts.path}{query}"


def _has_stray_at_sign(url: str) -> bool:
    return bool(re.search(r"(?s)[/?#].*@", url.partition("://")[2]))


def load_script(connection: Connection, name: str) -> Any:
    """A callable that runs `lua/<name>.lua`, and loads it again if Redis has forgotten it."""
    return connection.register_script(_source(name))


@cache
def _source(name: str) -> str:
    """A line `-- include NAME` stands for that file."""
    text = (files("tidegate.engine.store") / "lua" / f"{name}.lua").read_text()
    return re.sub(r"(?m)^-- include ([\w/]+)$", lambda line: _source(line[1]), text)


def id_order(stream_id: str) -> tuple[int, int]:
    """A stream ID as the two numbers that order it."""
    time_ms, _, number = stream_id.partition("-")
    return int(time_ms), int(number or 0)
