"""What `tidegate doctor` asks of Redis and the admitter. A server that withholds an answer gets a warning."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import msgspec
import redis

from tidegate.engine.store.admin.vitals import read_vitals
from tidegate.engine.store.memory import CROWDED, memory_of
from tidegate.engine.store.redis.connection import StoreError, id_order
from tidegate.engine.store.redis.keys import FORMAT
from tidegate.engine.store.redis.replicas import NO_REPLICA, PATIENCE_S
from tidegate.engine.store.store import Store

_OLDEST_VERSION = (7, 0)
_SLOW_MS = 5000
_STUCK_MS = 60_000
_FILLING = 0.7
_MIB = 1024 * 1024

Status = Literal["ok", "warning", "failed", "skipped"]
Verdict = tuple[Status, str, str]


class Diagnosis(msgspec.Struct, omit_defaults=True):
    check: str
    status: Status
    finding: str
    remedy: str = ""


def check_store(store: Store) -> Iterator[Diagnosis]:
    for name, (check, requirement) in _CHECKS.items():
        try:
            yield Diagnosis(name, *check(store))
        except redis.ResponseError:
            if _is_embedded(store):
                yield Diagnosis(name, "skipped", "this is the embedded Redis")
            else:
                remedy = f"See for yourself that {requirement}."
                yield Diagnosis(name, "warning", "the server does not tell this user", remedy)


def _is_embedded(store: Store) -> bool:
    try:
        return bool(store.connection.info("embedded"))
    except redis.ResponseError:
        return False


def _version(store: Store) -> Verdict:
    info = store.connection.info("server")
    name, version = ("Valkey", info["valkey_version"]) if "valkey_version" in info else ("Redis", info["redis_version"])
    if tuple(map(int, str(version).split(".")[:2])) < _OLDEST_VERSION:
        return "failed", f"{name} {version}", "Upgrade to Redis 7.0 or later, or Valkey."
    return "ok", f"{name} {version}", ""


def _persistence(store: Store) -> Verdict:
    info = store.connection.info("persistence")
    if not info["aof_enabled"]:
        remedy = "Run CONFIG SET appendonly yes, and put that in the server's configuration file."
        return "warning", "no append-only file, so a restart loses recent submissions or all of them", remedy
    if info["aof_last_write_status"] != "ok":
        return "failed", "the append-only file cannot be written", "Free space on Redis's disk; its log has the cause."
    policy = _setting(store, "appendfsync")
    if policy == "no":
        return "warning", "appendfsync no: the system decides when to write", "CONFIG SET appendfsync always"
    return "ok", f"appendfsync {policy}" + (", so a power cut can lose about a second" * (policy == "everysec")), ""


def _setting(store: Store, name: str) -> Any:
    return store.connection.config_get(name).get(name, "unknown")


def _eviction(store: Store) -> Verdict:
    info = store.connection.info("memory")
    policy = info["maxmemory_policy"]
    if policy == "noeviction":
        return "ok", policy, ""
    at_risk = "the log" if policy.startswith("allkeys") else "leases and the output of runs"
    status: Status = "failed" if policy.startswith("allkeys") and info.get("maxmemory") else "warning"
    return status, f"{policy} may evict {at_risk}", "CONFIG SET maxmemory-policy noeviction"


def _memory(store: Store) -> Verdict:
    memory = memory_of(store)
    if memory is None:
        raise redis.ResponseError
    used = f"{memory.used_bytes / _MIB:.0f} MiB used"
    if not memory.max_bytes:
        return "ok", f"{used}, with no maxmemory", ""
    used += f" of {memory.max_bytes / _MIB:.0f} MiB"
    remedy = "Raise maxmemory, cancel waiting work, or lower tidegate.retention and restart the admitters."
    if memory.is_crowded:
        return "failed", f"{used}; from {CROWDED:.0%}, new workloads are rejected", remedy
    return ("warning", used, remedy) if memory.used_bytes > _FILLING * memory.max_bytes else ("ok", used, "")


def _replicas(store: Store) -> Verdict:
    replication = store.replicas.replication()
    if not replication.is_expected:
        return "skipped", "Redis has none", ""
    if answering := replication.heard_within(PATIENCE_S):
        return "ok", f"{len(answering)} in touch", ""
    return "warning", NO_REPLICA, "Start a replica, or mend its link to the master."


def _data(store: Store) -> Verdict:
    try:
        store.check_format()
    except StoreError as error:
        return "failed", str(error), "Until then, no admitter or adapter will start."
    if not (usable := store.snapshots.usable()):
        remedy = "Let nothing else trim or evict the keys. A running leader mends this; without one, restore a backup."
        return "failed", "the log has lost events that no snapshot covers", remedy
    events = store.connection.xlen(store.keys.log)
    return "ok", f"format {FORMAT}; events: {events}; snapshots: {sum(1 for each in usable if each.seq)}", ""


def _leader(store: Store) -> Verdict:
    if leader := store.leader():
        return "ok", leader, ""
    return "failed", "no admitter leads, so nothing is admitted", "Start one, or better two: tidegate admitter"


def _clock(store: Store) -> Verdict:
    redis_ms = store.redis_ms()
    offset_ms, last_event_at = store.clock_offset_ms(), id_order(store.log.tail())[0]
    # With no leader, nobody has stored the offset yet.
    if last_event_at - (redis_ms + offset_ms) >= _SLOW_MS:
        offset_ms = last_event_at - redis_ms
    if abs(offset_ms) < _SLOW_MS:
        return "ok", "Redis's clock agrees with the log", ""
    finding = f"Redis's clock is {abs(offset_ms) // 1000} s {'behind' if offset_ms > 0 else 'ahead of'} the log's time"
    return (
        "warning",
        finding,
        "It has stepped: see to NTP on Redis's machine. Timers run, and the gap closes by itself.",
    )


def _inbox_lag(store: Store) -> Verdict:
    age_ms = max(read_vitals(store).inbox_lag_ms.values())
    if age_ms < _SLOW_MS:
        return "ok", f"commands are {age_ms} ms behind", ""
    remedy = "See that an admitter leads, and read its log. If it is busy, give it a core of its own."
    return "failed" if age_ms > _STUCK_MS else "warning", f"a command has waited {age_ms // 1000} s", remedy


def _adapter_lag(store: Store) -> Verdict:
    lags = read_vitals(store).adapter_lag
    if not lags:
        return "skipped", "no adapter has run", ""
    name, lag = max(lags.items(), key=lambda each: each[1].age_ms)
    if lag.age_ms < _SLOW_MS:
        return "ok", f"{', '.join(sorted(lags))}: at most {lag.age_ms} ms behind", ""
    remedy = f"Run `tidegate adapter {name}`. If it is retired: XGROUP DESTROY {store.keys.log} {name}"
    return "warning", f"{name} is {lag.events} events and {lag.age_ms // 1000} s behind", remedy


_CHECKS: dict[str, tuple[Callable[[Store], Verdict], str]] = {
    "version": (_version, "it is Redis 7.0 or later, or Valkey"),
    "persistence": (_persistence, "appendonly is yes, and appendfsync is always or everysec"),
    "eviction": (_eviction, "maxmemory-policy is noeviction"),
    "memory": (_memory, "Redis is well under its maxmemory"),
    "replicas": (_replicas, "its replicas are connected"),
    "data": (_data, "this user may read the instance's keys"),
    "leader": (_leader, "an admitter runs"),
    "clock": (_clock, "the clock of Redis's machine is right"),
    "lag": (_inbox_lag, "the admitter keeps up"),
    "adapters": (_adapter_lag, "the adapters run"),
}
"""Each with what to see to by hand if the server will not answer."""
