"""How far each reader of a stream is behind, and how full Redis is. The calls cost the same at any backlog."""

from typing import NamedTuple

from tidegate.engine.protocol.users import user_inbox
from tidegate.engine.store.log import START
from tidegate.engine.store.memory import Memory, memory_of
from tidegate.engine.store.redis.connection import id_order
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
    """The age of the oldest command that no leader has acted on. Users' own inboxes count as `submissions`."""
    adapter_lag: dict[str, Lag]
    snapshot_at: int | None
    memory: Memory | None


def read_vitals(store: Store) -> Vitals:
    connection, keys = store.connection, store.keys
    redis_ms = store.redis_ms()
    now_ms = redis_ms + store.clock_offset_ms()
    head = {field.decode(): value.decode() for field, value in connection.hgetall(keys.head).items()}
    tail = head.get("tail", START)
    _, last_seq = id_order(tail)

    def age_of_next_ms(cursors: dict[str, str], present_ms: int) -> int:
        firsts = (id_order(entry_id.decode())[0] for _, [(entry_id, _)] in connection.xread(cursors, count=1))
        return max(0, present_ms - min(firsts, default=present_ms))

    adapters = {
        group: Lag(max(0, last_seq - id_order(cursor)[1]), age_of_next_ms({keys.log: cursor}, now_ms))
        for group, cursor in _group_cursors(store).items()
    }
    of_users = [user_inbox(login.name) for login in store.logins.living()] if "logins" in head else []
    inboxes = {
        name: age_of_next_ms({keys.inbox(inbox): head.get(inbox, START) for inbox in group}, redis_ms)
        for name, group in (("submissions", ["submissions", *of_users]), ("control", ["control"]))
    }
    length = connection.xlen(keys.log)
    return Vitals(now_ms, length, last_seq, inboxes, adapters, store.snapshots.newest_ms(), memory_of(store))


def _group_cursors(store: Store) -> dict[str, str]:
    if not store.connection.exists(store.keys.log):
        return {}
    groups = store.connection.xinfo_groups(store.keys.log)
    return {group["name"].decode(errors="replace"): group["last-delivered-id"].decode() for group in groups}
