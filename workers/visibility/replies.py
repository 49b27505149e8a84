"""The replies that are read from the state. None of them asks Redis anything."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.adapters.kubernetes.kube.visibility_api import EXPLANATIONS, GROUP, HISTORIES, SUMMARY_KIND
from tidegate.engine.answers.arrays import explain_array
from tidegate.engine.answers.explain import Explanation
from tidegate.engine.answers.visibility.own_work import explain_gone, explain_own, own_history
from tidegate.engine.answers.visibility.pending import Pending, pending_workloads
from tidegate.engine.model.basics.errors import shown
from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.records import workload_key
from tidegate.engine.protocol.waiting import timestamp
from tidegate.engine.state.state import State
from tidegate.workers.following.journal import Journal, Story
from tidegate.workers.visibility import lookup
from tidegate.workers.visibility.refusal import RefusedError

DEFAULT_LIMIT = 1000
MAX_LIMIT = 100_000
MAX_LIVES = 100


class Question(NamedTuple):
    state: State
    journal: Journal
    now: int
    namespace: str
    name: str
    query: Mapping[str, str]


def of_cluster_queue(asked: Question) -> Json:
    queue = asked.state.queues.get(asked.name)
    if queue is None or queue.object is None:
        raise _no_such("clusterqueue", asked.name)
    return _summary(pending_workloads(asked.state, queue), asked.query)


def of_local_queue(asked: Question) -> Json:
    key = asked.namespace, asked.name
    local = asked.state.local_queues.get(key)
    if local is None or local.object is None:
        raise _no_such("localqueue", asked.name)
    in_line = pending_workloads(asked.state, local.queue) if local.queue else ()
    return _summary((each for each in in_line if (each.workload.namespace, each.workload.queue) == key), asked.query)


def explanation(asked: Question) -> Json:
    return _about(asked, EXPLANATIONS.kind) | {"explanation": _explain(asked)}


def history(asked: Question) -> Json:
    lives = [own_history(asked.state, each.beginning, each.events) for each in _stories(asked)[-MAX_LIVES:]]
    return _about(asked, HISTORIES.kind) | {"now": asked.now, "lives": lives}


def _explain(asked: Question) -> Explanation:
    state, now = asked.state, asked.now
    array = state.named(workload_key(asked.namespace, asked.name))
    if isinstance(array, Array) and asked.query.get("kind", "array") == "array":
        return explain_array(state, array, now, explain_own)
    found = _stories(asked)
    live = [each for each in found if state.workloads.get(each.workload.key) is each.workload]
    story = lookup.most_wanted(found, asked.name, live)
    if state.workloads.get(story.workload.key) is story.workload:
        return explain_own(state, story.workload.key, now)
    return explain_gone(story.workload, own_history(state, story.beginning, story.events), now)


def _stories(asked: Question) -> list[Story]:
    own = asked.journal.stories(asked.state, asked.namespace)
    return lookup.named(own, asked.namespace, asked.query.get("kind", ""), asked.name)


def _about(asked: Question, kind: str) -> Json:
    return {"kind": kind, "metadata": {"name": asked.name, "namespace": asked.namespace}}


def _no_such(kind: str, name: str) -> RefusedError:
    return RefusedError(404, f'{kind}.{GROUP} "{name}" not found', name=name, group=GROUP, kind=kind)


def _summary(pending: Iterable[Pending], query: Mapping[str, str]) -> Json:
    offset, limit = max(0, _integer(query, "offset")), max(0, _integer(query, "limit") or DEFAULT_LIMIT)
    page = islice(islice(pending, offset, None), min(limit, MAX_LIMIT))
    return {"kind": SUMMARY_KIND, "metadata": {}, "items": list(map(_item, page))}


def _integer(query: Mapping[str, str], name: str) -> int:
    text = query.get(name) or "0"
    digits = text.removeprefix("-")
    if not (digits.isascii() and digits.isdecimal() and len(digits) <= 19 and int(digits) < 2**63):
        raise RefusedError(400, f"{name}: {shown(text)} is not a whole number of at most 64 bits")
    return int(text)


def _item(pending: Pending) -> Json:
    workload, owner = pending.workload, pending.workload.owner
    metadata: Json = {"name": workload.name, "namespace": workload.namespace}
    metadata["creationTimestamp"] = timestamp(workload.created_at)
    if owner and owner.kind != "Workload":
        metadata["ownerReferences"] = [owner]
    return {
        "metadata": metadata,
        "priority": workload.priority or 0,
        "localQueueName": workload.queue,
        "positionInClusterQueue": pending.in_cluster_queue,
        "positionInLocalQueue": pending.in_local_queue,
    }
