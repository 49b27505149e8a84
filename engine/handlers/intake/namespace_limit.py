"""Keeps one namespace from using up Redis, by what it stores or by what it makes the log keep."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import lifecycle
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import Workload, WorkloadSpec
from tidegate.engine.state.footprints import Footprint, Footprints, record_bytes
from tidegate.engine.state.state import State

# A record is also in the log and in up to three snapshots, so a namespace at its limit leaves others about half.
_SHARES_OF_MAX_MEMORY = 10
_LOG_WINDOW_MS = 10 * 60 * 1000
_LOG_BURST = 2
_SETTING = "tidegate.limits.bytesPerNamespace"


def namespace_limit(state: State) -> int:
    """In bytes, or 0 for none."""
    given = state.base.configuration.tidegate.limits.bytes_per_namespace
    return state.max_memory_bytes // _SHARES_OF_MAX_MEMORY if given is None else given


def make_room(decision: Decision, limit: int, new: WorkloadSpec, old: Workload | None) -> None:
    """For a record that takes the place of `old`. The namespace's oldest finished workloads go if that is enough."""
    state = decision.state
    if state.footprints is None:
        state.footprints = Footprints(state.workloads.values())
    footprint, size = state.footprints.by_namespace[new.namespace], record_bytes(new)
    fact = facts.as_logged(old, new) if old and isinstance(new, facts.Updated) else new
    logged = _logged_bytes(footprint, limit, decision.now) + (size if fact is new else record_bytes(fact))
    growth = size - (record_bytes(old) if old else 0)
    if new.payload not in footprint.payload_users:
        growth += new.payload_bytes
    surplus = footprint.stored_bytes + growth - limit if growth > 0 else 0
    expired = footprint.oldest_finished(surplus) if surplus > 0 else []
    if surplus > 0 and not expired:
        problem = f"has {footprint.stored_bytes} bytes of workloads, and {growth} more would pass its limit of {limit}"
        raise InvalidError("namespace", f"{new.namespace} {problem}; see {_SETTING}")
    if logged > _LOG_BURST * limit:
        problem = f"is sending more than its limit of {limit} bytes of workloads in 10 minutes"
        raise InvalidError("namespace", f"{new.namespace} {problem}; try again later, or see {_SETTING}")
    footprint.logged_bytes, footprint.logged_at = logged, decision.now
    if expired:
        lifecycle.expire(decision, expired)


def _logged_bytes(footprint: Footprint, limit: int, now: int) -> float:
    """A leaky bucket, which drains by one limit in the time for which the log is kept."""
    return max(0, footprint.logged_bytes - limit * (now - footprint.logged_at) / _LOG_WINDOW_MS)
