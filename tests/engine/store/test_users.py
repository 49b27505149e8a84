"""ACL users of an operator's own, which share the `submissions` inbox under `confineSubmissions`."""

import threading

import pytest
import redis

from tests.support.stack import run_cli
from tests.support.stores.instance import Instance
from tests.support.stories.story import queue
from tests.support.waiting import eventually
from tidegate.engine.protocol.commands import Finish

_READER = "on >PASSWORD %R~{tidegate}:* +@read -@dangerous -scan +select +time +info"
RULES = [
    f"ACL SETUSER viewer {_READER}",
    f"ACL SETUSER submitter {_READER} +multi +exec +script|load (+xadd +evalsha ~{{tidegate}}:submissions)",
]


@pytest.fixture
def confined(real_instance):
    for line in RULES:
        real_instance.redis.execute_command(*line.split())
    real_instance.lead(confineSubmissions=True)
    real_instance.add("submit", {"name": "job", "queue": "a", "executor": "kubernetes"}, "control")
    real_instance.submit("theirs", executor="rq")
    real_instance.submit("to-be-created", executor="kubernetes")
    return real_instance


def url_of(user, instance):
    return instance.url.replace("//", f"//{user}:PASSWORD@")


def test_a_viewer_sees_everything_and_changes_nothing(confined):
    url, before = url_of("viewer", confined), confined.contents()
    for command in ("get workloads", "get clusterqueues", "inspect workload job", "events", "top"):
        run_cli(url, *command.split())
    assert "job" in run_cli(url, "get", "workloads").stdout
    with Instance(url) as viewer:
        for command in (
            ["XADD", confined.keys.inboxes["submissions"], "*", "op", "cancel"],
            ["DEL", confined.keys.log],
            ["GET", "{other}:settled"],
        ):
            with pytest.raises(redis.exceptions.NoPermissionError):
                viewer.redis.execute_command(*command)
    assert confined.contents() == before


def test_a_submitter_cannot_change_quota_or_touch_a_clusters_work(confined):
    forbidden = [
        ("apply", queue("a", 100)[0]),
        ("delete", {"kind": "ClusterQueue", "name": "a"}),
        ("stop", {"kind": "ClusterQueue", "name": "a", "policy": "HoldAndDrain"}),
        ("attach", {"cluster": "c", "synced": False}),
        ("adopt", {"name": "x", "queue": "a", "admission": {"attempt": 1, "clusterQueue": "a", "podSets": []}}),
        ("cancel", {"name": "job"}),
        ("delete", {"kind": "Workload", "name": "job"}),
        ("update", {"name": "job", "active": False}),
        ("finish", {"name": "job", "outcome": "Failed"}),
        ("finish", {"name": "theirs", "outcome": "Failed"}),
        ("submit", {"name": "x", "queue": "a", "priority": 1}),
        ("update", {"name": "to-be-created", "annotations": {}}),
        ("submit", {"name": "job", "queue": "a", "uid": "another"}),
    ]
    before = confined.redis.hgetall(confined.keys.workloads), confined.store.views.objects()
    with Instance(url_of("submitter", confined)) as submitter:
        ids = [submitter.add(op, data) for op, data in forbidden]
        with pytest.raises(redis.exceptions.NoPermissionError):
            submitter.add(*forbidden[0], "control")
        with pytest.raises(redis.exceptions.NoPermissionError):
            submitter.redis.hset(confined.keys.usage, "cell", 0)
    confined.settle()
    assert [each.submission for each in confined.facts("Rejected")] == ids
    assert (confined.redis.hgetall(confined.keys.workloads), confined.store.views.objects()) == before


def test_a_submitter_submits_and_reports_even_to_a_full_redis(confined):
    url, stop = url_of("submitter", confined), threading.Event()
    leading = threading.Thread(target=confined.leader.run, args=(stop,))
    leading.start()
    try:
        run_cli(url, "submit", "-q", "a", "--name", "mine", "--cpu", "1", "--", "true")
        run_cli(url, "cancel", "mine")
        assert "does not let this user" in run_cli(url, "stop", "clusterqueue", "a", code=1).output
        with Instance(url) as submitter:
            submitter.submit("external", settle=False)
            eventually(lambda: "external" in confined.states())
            confined.redis.config_set("maxmemory", 1)
            inboxes = submitter.store.inboxes
            assert inboxes.rejections(inboxes.send([Finish(name="external", outcome="Succeeded")]), 60) == {}
    finally:
        stop.set()
        leading.join()
    assert confined.states()["external"] == "Finished"
