"""Redis's errors in words that say what to do."""

import redis

from tidegate.engine.store.redis.connection import without_password


def is_outage(error: redis.RedisError) -> bool:
    """Whether the server is away, loading or changing roles, so that the same call may well succeed later."""
    passing = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError)
    if isinstance(error, redis.ResponseError) and "NOREPLICAS" in str(error).rpartition("caused error: ")[2]:
        return True  # A new master, until its first replica follows.
    return isinstance(error, passing) and not isinstance(error, redis.AuthenticationError)


def is_refused_login(error: redis.RedisError) -> bool:
    return isinstance(error, redis.AuthenticationError)


def is_denied(error: redis.RedisError) -> bool:
    return isinstance(error, redis.exceptions.NoPermissionError)


def explain_failure(error: redis.RedisError, url: str) -> str:
    where, detail = without_password(url), str(error).rstrip(".")
    if is_refused_login(error):
        return f"Redis at {where} refused the login. Put the user and password in the URL: redis://USER:PASSWORD@HOST"
    if isinstance(error, redis.exceptions.OutOfMemoryError):
        return f"Redis at {where} has reached its maxmemory, and takes no new work. See `tidegate doctor`."
    if is_denied(error):
        cause = detail.rpartition("caused error: ")[2]
        return f"Redis at {where} does not let this user do that ({cause}). Ask an administrator."
    if isinstance(error, redis.exceptions.AskError):
        return f"Redis at {where} is a node of a cluster. Write its URL as redis+cluster://HOST:PORT"
    if isinstance(error, redis.ConnectionError | redis.TimeoutError):
        return (
            f"cannot reach Redis at {where} ({detail}).\n"
            "Start everything with `tidegate dev`, or name your server with --redis-url or TIDEGATE_REDIS_URL."
        )
    return f"Redis at {where} refused the request: {detail}"
