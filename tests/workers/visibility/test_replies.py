"""Which workload a name means, and paging, on a folded log."""

import msgspec
import pytest

from tests.support.stories.story import Story, queue
from tidegate.engine.fold.evolve import evolve
from tidegate.engine.fold.objects import refresh_trees
from tidegate.engine.state.state import State
from tidegate.workers.following.journal import Journal
from tidegate.workers.visibility import replies
from tidegate.workers.visibility.refusal import RefusedError


def ask(story, reply, name, namespace="default", **query):
    state, journal = State(), Journal()
    for event in story.events:
        journal.note(state, event)
        evolve(state, event)
    refresh_trees(state)
    return msgspec.to_builtins(reply(replies.Question(state, journal, story.now, namespace, name, query)))


def submit(story, kind, name, suffix="1", **fields):
    owner = {"apiVersion": "v1", "kind": kind, "name": name, "uid": f"{kind}-{name}-{suffix}"}
    story.submit(f"{kind.lower()}-{name}-{suffix}", executor="kubernetes", owner=owner, **fields)


@pytest.fixture(scope="module")
def story():
    story = Story(*queue("a", cpu=1))
    for kind, name in (("Job", "twin"), ("RayJob", "twin"), ("StatefulSet", "db"), ("Job", "nightly-29000000")):
        submit(story, kind, name)
    submit(story, "Pod", "web-5d4f8b7c9-x2x4z")
    for name in ("a" * 53 + "-7fdffvwvc", "b" * 58 + "x2x4z"):  # A pod's name is cut short before its random end.
        submit(story, "Pod", name, queue="none")
    submit(story, "Analysis", "genes", queue="none")
    return story


@pytest.mark.parametrize(
    ("kind", "name", "workload"),
    [
        ("job", "twin", "job-twin-1"),
        ("jobs.batch", "twin", "job-twin-1"),
        ("RayJob", "twin", "rayjob-twin-1"),
        ("kwl", "rayjob-twin-1", "rayjob-twin-1"),
        ("", "rayjob-twin-1", "rayjob-twin-1"),
        ("sts", "db", "statefulset-db-1"),
        ("", "db", "statefulset-db-1"),
        ("cronjob", "nightly", "job-nightly-29000000-1"),
        ("analysis", "genes", "analysis-genes-1"),
        ("analyses.example.com", "genes", "analysis-genes-1"),
        ("deploy", "a" * 53, f"pod-{'a' * 53}-7fdffvwvc-1"),
        ("deploy", "b" * 60, f"pod-{'b' * 58}x2x4z-1"),
        ("deploy", "web", "pod-web-5d4f8b7c9-x2x4z-1"),
    ],
)
def test_a_job_is_named_as_for_kubectl(story, kind, name, workload):
    assert ask(story, replies.explanation, name, kind=kind)["explanation"]["name"] == workload
    assert [life["name"] for life in ask(story, replies.history, name, kind=kind)["lives"]] == [workload]


@pytest.mark.parametrize(
    ("asked", "code", "message"),
    [
        ({"name": "twin"}, 400, "could be job/twin or rayjob/twin; say which"),
        ({"name": "db", "kind": "job"}, 404, "did you mean statefulset/db?"),
        ({"name": "db-0", "kind": "pod"}, 404, "if it is a part of statefulset/db, ask about that"),
        ({"name": "db", "namespace": "other"}, 404, "has no workload in namespace other; it may lack the queue label"),
    ],
)
def test_a_name_that_means_none_or_several(story, asked, code, message):
    with pytest.raises(RefusedError) as refused:
        ask(story, replies.explanation, **asked)
    assert refused.value.code == code and message in str(refused.value)


def test_a_name_that_is_used_again_has_every_life_and_the_last_is_explained():
    story = Story(*queue("a", cpu=1))
    for uid in ("first", "second"):
        story.submit("group", uid=uid)
        story.finish("group", "Failed" if uid == "first" else "Succeeded")
        story.send(("delete", {"kind": "Workload", "name": "group", "namespace": "default"}))
    lives = ask(story, replies.history, "group")["lives"]
    assert [(life["uid"], life["outcome"], life["isComplete"]) for life in lives] == [
        ("first", "Failed", True),
        ("second", "Succeeded", True),
    ]
    assert ask(story, replies.explanation, "group")["explanation"]["summary"] == "group finished just now: Succeeded."


@pytest.mark.parametrize(
    ("query", "positions"),
    [
        ({}, [0, 1, 2, 3]),
        ({"limit": "0", "offset": "-3"}, [0, 1, 2, 3]),
        ({"limit": "2", "offset": "1"}, [1, 2]),
        ({"limit": "-1"}, []),
        ({"limit": str(2**63 - 1), "offset": str(2**63 - 1)}, []),
    ],
)
def test_limit_and_offset(story, query, positions):
    for reply in (replies.of_cluster_queue, replies.of_local_queue):
        assert [each["positionInClusterQueue"] for each in ask(story, reply, "a", **query)["items"]] == positions


@pytest.mark.parametrize("text", ["ten", "1.5", "²", "--1", "9" * 5000])
def test_a_limit_that_is_no_number_is_refused(story, text):
    with pytest.raises(RefusedError, match=r"limit: .* is not a whole number"):
        ask(story, replies.of_cluster_queue, "a", limit=text)
