"""How far each reader of a stream is behind, and how full Redis is. The calls cost the same at any backlog."""

from typing import NamedTuple

import redis

from tidegate.engine.store.connection import id_order
from tidegate.engine.store.log import START
from tidegate.engine.store.store import Store


class Lag(NamedTuple):
    events: int
    age_ms: int
    """Of the oldest event that has not been read."""


class Vitals(NamedTuple):
    now_ms: int
    log_length: int
    last_seq: int
    inbox_lag_ms: dict[str, int]
    """The age of the oldest command that no leader has acted on."""
    adapter_lag: dict[str, Lag]
    used_memory_bytes: int | None
    max_memory_bytes: int | None
    """0 for no limit. Both are None where the server does not tell."""


def read_vitals(store: Store) -> Vitals:
    connection, keys = store.connection, store.keys
    now_ms = store.now_ms()
    tail, *cursors = (
        value.decode() if value else START for value in connection.hmget(keys.head, "tail", *keys.inboxes)
    )
    _, last_seq = id_order(tail)

    def age_of_next_ms(stream: str, cursor: str) -> int:
        unread = connection.xrange(stream, f"({cursor}", count=1)
        return max(0, now_ms - id_order(unread[0][0].decode())[0]) if unread else 0

    adapters = {
        group: Lag(max(0, last_seq - id_order(cursor)[1]), age_of_next_ms(keys.log, cursor))
        for group, cursor in _group_cursors(store).items()
    }
    inboxes = {inbox: age_of_next_ms(keys.inboxes[inbox], at) for inbox, at in zip(keys.inboxes, cursors, strict=True)}
    memory = _memory(store)
    length = connection.xlen(keys.log)
    return Vitals(now_ms, length, last_seq, inboxes, adapters, memory.get("used_memory"), memory.get("maxmemory"))


def _group_cursors(store: Store) -> dict[str, str]:
    if not store.connection.exists(store.keys.log):
        return {}
    groups = store.connection.xinfo_groups(store.keys.log)
    return {group["name"].decode(errors="replace"): group["last-delivered-id"].decode() for group in groups}


def _memory(store: Store) -> dict[str, int]:
    try:
        return dict(store.connection.info("memory"))
    except redis.ResponseError:  # The embedded server has no INFO, and an ACL may withhold it.
        return {}
