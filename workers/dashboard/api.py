"""The page's endpoints. Each runs in a worker thread, and holds the follower's lock while it reads the state."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from typing import Literal

from tidegate.engine.answers.arrays import explain_array
from tidegate.engine.answers.explain import explain
from tidegate.engine.answers.history import history
from tidegate.engine.answers.usage import UsageReport, usage
from tidegate.engine.client.reading.runners import add_runner
from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.state import State
from tidegate.engine.store.redis.connection import RedisError
from tidegate.workers.dashboard import listing, queues, topology, workloads
from tidegate.workers.dashboard.follower import Follower
from tidegate.workers.dashboard.output import failure_output
from tidegate.workers.dashboard.paging import Json, NoSuchPageError, Parameters, Text, page_of, parse
from tidegate.workers.dashboard.trends import WINDOWS

Query = Mapping[str, str]

_HOUR_MS = 3_600_000
_PERIODS_MS = {"1h": _HOUR_MS, "24h": 24 * _HOUR_MS, "7d": 168 * _HOUR_MS, "30d": 720 * _HOUR_MS, "all": None}


class SubjectParameters(Parameters, frozen=True):
    key: Text = ""


class TrendQuery(SubjectParameters, frozen=True):
    window: Literal["5m", "1h", "24h"] = "5m"


class UsageQuery(Parameters, frozen=True):
    by: Text = "clusterqueue"
    period: Literal["1h", "24h", "7d", "30d", "all"] = "24h"


@contextlib.contextmanager
def _reading(follower: Follower) -> Iterator[State]:
    with follower.lock:
        follower.state.now = max(follower.state.base.at, follower.now())
        yield follower.state


def _summary(follower: Follower, query: Query) -> Json:
    with _reading(follower) as state:
        return queues.summary(state)


def _places(follower: Follower, query: Query) -> Json:
    with _reading(follower) as state:
        return queues.places(state)


def _tree(follower: Follower, query: Query) -> Json:
    with _reading(follower) as state:
        return queues.tree(state, parse(query, queues.TreeSearch))


def _local_queues(follower: Follower, query: Query) -> Json:
    with _reading(follower) as state:
        return queues.local_queues(state, parse(query, queues.LocalQueueSearch))


def _queue(follower: Follower, query: Query) -> Json:
    with _reading(follower) as state:
        return queues.detail(state, parse(query, SubjectParameters).key)


def _topology(follower: Follower, query: Query) -> Json:
    with _reading(follower) as state:
        return topology.topology(state, parse(query, topology.TopologySearch))


def _node(follower: Follower, query: Query) -> Json:
    with _reading(follower) as state:
        return topology.node_detail(state, parse(query, SubjectParameters).key)


def _trend(follower: Follower, query: Query) -> Json:
    asked = parse(query, TrendQuery)
    with _reading(follower) as state:
        points = follower.trends.points(asked.key, asked.window, state.now)
        return {"start": state.now - WINDOWS[asked.window].span_ms, "end": state.now, "points": points}


def _workloads(follower: Follower, query: Query) -> Json:
    search = parse(query, listing.WorkloadSearch)
    with _reading(follower) as state:
        found, counts = listing.find(state, search)
        page = page_of(found, search, workloads.row)
    _add_reasons(follower, page["items"], found[page["start"] : page["start"] + search.size])
    return page | {"counts": counts}


def _workload(follower: Follower, query: Query) -> Json:
    """Or the array, if the name means one."""
    key = parse(query, SubjectParameters).key
    with _reading(follower) as state:
        if isinstance(array := state.named(key), Array):
            whole = explain_array(state, array, state.now)
            whole.array = None  # The record is the state's own, which changes once the lock is released.
            page: Json = {"array": workloads.array_detail(state, array), "explanation": whole, "isArray": True}
            subject = copy(state.workloads.get(f"{array.namespace}/{whole.member}"))
        else:
            page, subject = _workload_page(follower, state, key)
    if subject and page["explanation"] and not follower.problem:
        add_runner(page["explanation"], follower.store, subject)
    if subject and "isArray" not in page:
        page["output"] = failure_output(follower.store, "none" if follower.problem else follower.output_policy, subject)
    return page


def _workload_page(follower: Follower, state: State, key: str) -> tuple[Json, Workload | None]:
    """With a copy of the record, to read once the lock is released."""
    story = follower.journal.story(state, key)
    if story is None:
        raise NoSuchPageError(f"There is no workload {key}.")
    workload = story.workload
    is_on_record = state.workloads.get(workload.key) is workload
    page = workloads.detail(state, workload) | {
        "life": history(workload.key, story.events, story.beginning)[-1],
        "explanation": explain(state, workload.key, state.now) if is_on_record else None,
    }
    return page, copy(workload)


def _usage(follower: Follower, query: Query) -> UsageReport:
    asked = parse(query, UsageQuery)
    with _reading(follower) as state:
        span_ms = _PERIODS_MS[asked.period]
        return usage(state, asked.by, span_ms and state.now - span_ms, None, state.now)


def _add_reasons(follower: Follower, rows: list[Json], their_workloads: Sequence[Workload]) -> None:
    """Why a line waits is the leader's finding. It is in a view and not in the log, so an outage leaves it out."""
    if follower.problem:
        return
    with contextlib.suppress(RedisError):
        reasons = follower.store.views.waiting(their_workloads)
        for row in rows:
            if row["status"] == "Pending" and row["key"] in reasons:
                row["note"] = reasons[row["key"]].message


ENDPOINTS: dict[str, Callable[[Follower, Query], object]] = {
    "summary": _summary,
    "places": _places,
    "tree": _tree,
    "localqueues": _local_queues,
    "queue": _queue,
    "topology": _topology,
    "node": _node,
    "trend": _trend,
    "workloads": _workloads,
    "workload": _workload,
    "usage": _usage,
}
