"""Whatever is put in an inbox is acted on or rejected, and stops nothing."""

import copy
import json
import tracemalloc

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.stores.instance import facts_of
from tests.support.stories.story import Story, flavor, manifest, queue
from tidegate.engine.core import decide
from tidegate.engine.fold.evolve import fold
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.store.commit.batch import BatchWriter
from tidegate.engine.store.commit.writer import LAST_ID
from tidegate.engine.store.log import START, decode_event

POD = {"containers": [{"resources": {"requests": {"cpu": "1"}, "limits": {"memory": "1Gi"}}}]}
ASSIGNED = {"name": "main", "count": 1, "flavors": {"cpu": "default"}, "usage": {"cpu": "1"}}
SHORT = {"name": "new", "queue": "a", "requests": {"cpu": "1"}}
OWNER = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "u"}
EVICTIONS = {"reason": "Preempted", "cause": "", "count": 1}
COMMANDS = [
    ("submit", {**SHORT, "count": 2, "minCount": 1, "priority": 5, "labels": {"team": "x"}, "payload": {"a": 1}}),
    ("submit", {**SHORT, "annotations": {"tidegate/after": "running"}, "leaseSeconds": 1, "maxExecutionSeconds": 1}),
    ("submit", {**SHORT, "owner": OWNER, "createdAt": 1, "tolerations": [{"key": "k", "operator": "Exists"}]}),
    ("submit", {**SHORT, "owner": OWNER, "past": {"executionMs": 1, "requeueAt": 1, "evictions": [EVICTIONS]}}),
    (
        "submit",
        manifest("Workload", "new", spec={"queueName": "a", "podSets": [{"count": 1, "template": {"spec": POD}}]}),
    ),
    ("adopt", {**SHORT, "admittedAt": 1, "admission": {"attempt": 1, "clusterQueue": "a", "podSets": [ASSIGNED]}}),
    ("update", {"name": "waiting", "queue": "a", "priority": 9, "podSets": [{"template": {"spec": POD}}]}),
    ("finish", {"name": "running", "outcome": "Failed", "attempt": 1, "exitCode": 1, "message": "m"}),
    ("reclaim", {"name": "running", "pods": {"main": 1}}),
    ("delete", {"kind": "ClusterQueue", "name": "a", "uid": ""}),
    ("stop", {"kind": "LocalQueue", "name": "a", "namespace": "default", "policy": "HoldAndDrain"}),
    ("attach", {"cluster": "c", "synced": True}),
    ("apply", flavor(nodeTaints=[{"key": "k", "value": "v", "effect": "NoSchedule"}])),
    ("apply", queue("a", {"nominalQuota": 3, "lendingLimit": 1}, cohortName="c", fairSharing={"weight": 2})[0]),
    ("apply", manifest("Cohort", "c", spec={"parentName": "d"})),
    ("apply", manifest("WorkloadPriorityClass", "high", value=5)),
]
EDGES = [
    0,
    -1,
    2**31,
    2**53 + 1,
    2**63,
    2**64,
    10**80,
    1e308,
    1e-300,
    "",
    "1e60",
    "9Ei",
    "a",
    "c",
    "\0",
    "\ud800",
    "a b|c/d",
]
VALUES = st.sampled_from(EDGES) | st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=3,
)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@st.composite
def damaged_commands(draw):
    op, data = copy.deepcopy(draw(st.sampled_from(COMMANDS)))
    for _ in range(draw(st.integers(0, 2))):
        holder, key = draw(st.sampled_from(list(places(data))))
        holder[key] = draw(VALUES)
    encoded = json.dumps(data).encode()
    if draw(st.integers(0, 5)) == 5:
        at = draw(st.integers(0, len(encoded)))
        encoded = encoded[:at] + draw(st.binary(max_size=3)) + encoded[at + draw(st.integers(0, 3)) :]
    return op, encoded


@settings(max_examples=250, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(damaged_commands(), min_size=1, max_size=3))
def test_any_command_leaves_a_log_that_folds_to_the_same_state(commands):
    story = Story(*queue("a", cpu=2, preemption={"withinClusterQueue": "LowerPriority"}))
    story.submit("running")
    story.submit("waiting", cpu=2)
    decision = decide(
        story.state, [InboxEntry("control", f"9-{n}", *each) for n, each in enumerate(commands)], story.now
    )
    BatchWriter({}, START).batch(decision)
    stored = [
        (
            each.id.encode(),
            {b"type": each.type.encode(), b"workload": each.workload.encode(), b"data": msgspec.json.encode(each.fact)},
        )
        for each in (*story.events, *decision.events)
    ]
    assert facts_of(fold(map(decode_event, stored))) == facts_of(story.state)


def with_pod(**pod):
    return {"name": "w", "queue": "a", "podSets": [{"template": {"spec": pod}}]}


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def resources(count):
    return {f"example.com/r{number}": "1" for number in range(count)}


@pytest.mark.parametrize(
    ("command", "limit", "named"),
    [
        (lambda n: {**SHORT, "payload": {"a": nested(n - 2), "b": '"[{\\' * 200}}, 100, "nested more than 100"),
        (lambda n: {**SHORT, "name": "a" * n}, 253, "name"),
        (lambda n: {**SHORT, "namespace": "a" * n}, 63, "namespace"),
        (lambda n: {**SHORT, "count": n}, 2**31 - 1, "count"),
        (lambda n: {**SHORT, "requests": {"cpu": str(n)}}, 10**60, "1e60"),
        (lambda n: {**SHORT, "requests": {"cpu": "1".ljust(n)}}, 256, "not a quantity"),
        (lambda n: {**SHORT, "requests": resources(n)}, 256, "256"),
        (lambda n: {**SHORT, "tolerations": [{"operator": "Exists"}] * n}, 1000, "1000"),
        (lambda n: {**SHORT, "annotations": {"a": "x" * (n - 1)}}, 256 * 1024, "annotations"),
        (lambda n: with_pod(containers=[{}] * n), 1000, "1000 containers"),
        (lambda n: with_pod(containers=[{"resources": {"limits": resources(n)}}]), 256, "256 different"),
        (lambda n: with_pod(tolerations=[{"operator": "Exists"}] * n), 1000, "1000 tolerations"),
        (lambda n: {**with_pod(), "podSets": [{"name": f"p{i}", "template": {}} for i in range(n)]}, 18, "18"),
    ],
)
def test_each_limit_is_where_the_docs_say(command, limit, named):
    story = Story(*queue("a"))
    story.send(("submit", command(limit + 1)), may_fail=True)
    assert named in story.events[-1].fact.message
    story.send(("submit", command(limit)))
    assert len(story.state.workloads) == 1


def test_a_queue_takes_only_so_many(one_instance):
    one_instance.lead(cpu=1, limits={"pendingPerQueue": 2})
    for name in "abcd":
        one_instance.submit(name)
    assert set(one_instance.states()) == set("abc")
    assert "limit of 2 waiting" in one_instance.facts("Rejected")[0].message


def test_odd_entries_are_rejected_one_by_one(instance):
    instance.lead()
    entries = [
        {"other": "fields"},
        {"op": "submit"},
        {"op": b"\xff" * 5000, "data": "{}"},
        {"op": "submit", "data": b'{"name":"\xff"}'},
        {"op": "submit", "data": "[" * 100_000},
        {"op": "apply", "data": "null"},
    ]
    ids = [instance.redis.xadd(instance.keys.inboxes["submissions"], entry).decode() for entry in entries]
    instance.submit("fine")
    assert [each.submission for each in instance.facts("Rejected")] == ids
    assert instance.states() == {"fine": "Admitted"}


def test_a_huge_entry_never_reaches_the_admitter(one_instance):
    instance = one_instance
    instance.lead()
    instance.add("submit", bytes(100_000_000))
    instance.submit("fine", settle=False)
    tracemalloc.start()
    instance.step_until(instance.states)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 10_000_000
    assert instance.facts("Rejected")[0].message == "data: 100000000 bytes is over the limit of 2097152"


@pytest.mark.parametrize("entry_id", ["99999999999999-0", f"{2**64 - 2}-{2**64 - 1}", LAST_ID])
def test_an_id_in_the_future_stops_nothing(real_instance, entry_id):
    instance = real_instance
    instance.lead(retention={"events": "0s"})
    instance.add("submit", SHORT, entry_id=entry_id)
    instance.step_until(instance.states)
    instance.add("apply", queue("a", 2)[0], "control")
    instance.submit("next", "last")
    assert instance.states() == {"new": "Admitted", "next": "Admitted", "last": "Pending"}
    instance.step_until(lambda: not instance.redis.xlen(instance.keys.inboxes["submissions"]))
