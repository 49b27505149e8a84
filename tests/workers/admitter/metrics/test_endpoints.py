"""The admitter's ports, on real processes."""

import contextlib
import json
import signal
import socket
import urllib.error

import psutil
import pytest

from tests.support.scrapes import DIRECT, scrape, start_admitter
from tests.support.stories.story import flavor, queue
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually, eventually_equal
from tidegate.engine import Client
from tidegate.engine.model.config.process_settings import host_and_port
from tidegate.engine.store.admin.vitals import read_vitals
from tidegate.engine.store.store import Store
from tidegate.workers.admitter.metrics.server import MAX_CONNECTIONS
from tools.redis_server import RedisServer


def status(port, path):
    try:
        with DIRECT.open(f"http://127.0.0.1:{port}{path}", timeout=60) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        return error.code


def listening(process):
    return {tuple(each.laddr) for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"}


def refusal(tidegate, **settings):
    path = tidegate.folder / "config.json"
    path.write_text(json.dumps({"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **settings}))
    result = tidegate.run("admitter", "--config", path, check=False)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def test_only_configured_ports_are_opened(tidegate):
    plain = tidegate.start("admitter")
    plain.wait_until(lambda: "leading" in plain.log(), "a leader")
    admitter = start_admitter(tidegate)
    assert listening(plain) == set()
    assert listening(admitter) == {("127.0.0.1", admitter.port), ("127.0.0.1", admitter.probe_port)}
    assert [status(admitter.probe_port, path) for path in ("/healthz", "/readyz?verbose", "/metrics")] == [
        200,
        200,
        404,
    ]
    assert "metrics.bindAddress: cannot listen" in refusal(
        tidegate, metrics={"bindAddress": f"127.0.0.1:{admitter.port}"}
    )


@pytest.mark.parametrize("address", [":8081", "0.0.0.0:8081", "[::]:8081"])
def test_every_wildcard_means_both_ipv4_and_ipv6(address):
    assert host_and_port(address) == ("", 8081)


def test_a_bad_custom_label_is_named_at_start(tidegate):
    labels = [{"name": name, "sourceKind": "Workload", "trackedValues": ["x"]} for name in ("one", "two", "three")]
    message = refusal(tidegate, metrics={"customLabels": labels})
    assert "metrics.customLabels[2]" in message
    assert "three" in message


def test_counters_outlive_the_leader_and_one_replica_reports_them(tidegate):
    def admitted(admitter):
        return scrape(admitter.port).value("kueue_admitted_workloads_total", replica_role="leader")

    first = start_admitter(tidegate)
    with Client(tidegate.redis_url) as client:
        client.apply(flavor(), *queue("a", 3))
        for _ in range(2):
            client.submit(queue="a", requests={"cpu": "1"}).wait_admitted()
        eventually_equal(lambda: admitted(first), 2)
        assert scrape(first.port).value("kueue_admission_attempts_total", result="success") == 2
        second = start_admitter(tidegate)
        first.send_signal(signal.SIGSTOP)
        eventually_equal(lambda: admitted(second), 2)
        client.submit(queue="a", requests={"cpu": "1"}).wait_admitted()
        first.send_signal(signal.SIGCONT)

    def one_reports():
        standby, leader = sorted((scrape(each.port) for each in (first, second)), key=lambda each: len(each.names))
        assert {name for name in standby.names if name.startswith("kueue_")} == {"kueue_build_info"}
        assert (standby.value("tidegate_leader"), leader.value("tidegate_leader")) == (0, 1)
        assert leader.value("kueue_admitted_workloads_total") == 3
        assert leader.value("kueue_admission_attempts_total", result="success") == 3
        assert leader.value("kueue_admission_attempt_duration_seconds_count", result="success") == 3
        return leader.value("tidegate_leader_changes_total") >= 2

    eventually(one_reports)


@pytest.mark.server
def test_without_redis_it_is_alive_but_not_ready(tmp_path):
    with RedisServer(tmp_path) as redis, Tidegate(redis.url, tmp_path) as tidegate:
        admitter = start_admitter(tidegate, leaderElection={"leaderElect": False})
        with Client(redis.url) as client:
            client.apply(flavor(), *queue("a"))
        eventually(lambda: scrape(admitter.port).find("kueue_pending_workloads", replica_role="standalone"))
        redis.kill()
        assert [status(admitter.probe_port, path) for path in ("/healthz", "/readyz")] == [200, 503]
        alone = scrape(admitter.port)
        assert (alone.value("tidegate_redis_up"), alone.value("tidegate_leader")) == (0, 0)
        assert "kueue_pending_workloads" not in alone.names


def test_lag_is_the_age_of_what_is_unread(redis_server, redis_url):
    store, redis = Store.open(redis_url), redis_server.client
    assert read_vitals(store).inbox_lag_ms == {"submissions": 0, "control": 0}
    for stream in (store.keys.inboxes["submissions"], store.keys.log):
        for entry_id in ("1000-1", "2000-2", "3000-3"):
            redis.xadd(stream, {"op": "x"}, entry_id)
    redis.hset(store.keys.head, mapping={"tail": "3000-3", "submissions": "2000-2"})
    redis.xgroup_create(store.keys.log, "rq", "1000-1")
    redis.xgroup_create(store.keys.log, "kubernetes", "$")
    vitals = read_vitals(store)
    assert vitals.inbox_lag_ms == {"submissions": vitals.now_ms - 3000, "control": 0}
    assert vitals.adapter_lag == {"rq": (2, vitals.now_ms - 2000), "kubernetes": (0, 0)}


def test_connections_beyond_the_limit_are_closed_and_others_served_afterwards(tidegate):
    admitter = start_admitter(tidegate)
    with contextlib.ExitStack() as stack:
        for _ in range(MAX_CONNECTIONS):
            stack.enter_context(socket.create_connection(("127.0.0.1", admitter.port)))
        with pytest.raises(OSError, match=r"closed|reset|pipe"):
            scrape(admitter.port)
        assert status(admitter.probe_port, "/healthz") == 200

    def is_served():
        with contextlib.suppress(OSError):
            return scrape(admitter.port)

    eventually(is_served)
