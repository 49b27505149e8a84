"""What the answers share: the shape of their JSON, and a copy of the state to try things on."""

from collections.abc import Iterable
from copy import copy

import msgspec
from msgspec.structs import replace

from tidegate.engine.answers.ledger import Ledger
from tidegate.engine.fold import restore
from tidegate.engine.state.objects import reconsider_everything, refresh_trees
from tidegate.engine.state.state import Base, State
from tidegate.engine.workload import Workload


class Answer(msgspec.Struct, rename="camel"):
    """Times are milliseconds since the epoch. Every field is always written, as null if it does not apply."""


def fork(state: State, workloads: Iterable[Workload], now: int) -> State:
    """A state of these workloads alone, as a new leader would find it. It has no totals, and nobody renews leases."""
    rest = msgspec.json.encode(replace(state.base, objects={}, ledger=Ledger()))
    base = replace(msgspec.json.decode(rest, type=Base), objects=dict(state.objects))
    copies = [copy(workload) for workload in workloads]
    for workload in copies:
        workload.lease_seconds = None
    forked = restore(base, copies)
    forked.now = max(now, base.at)
    reconsider_everything(forked)
    refresh_trees(forked)
    return forked
