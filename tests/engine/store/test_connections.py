"""Passwords, TLS, Sentinel and Cluster, on real servers, and processes that ride out a Redis in trouble."""

import contextlib
import json
import traceback
from datetime import UTC, datetime

import pytest
from redis.crc import key_slot

from tests.support.dashboard import Dashboard
from tests.support.stack import run_cli
from tests.support.stores.instance import Instance
from tests.support.stores.sentinel import watched_by_sentinel
from tests.support.stories.story import flavor, manifest, queue
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.webhook.certificates import renewed
from tidegate.engine import Client
from tidegate.engine.errors import TidegateError
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.store import Store
from tools.processes import free_port
from tools.redis_server import RedisServer

SECRET = "hunter2"


@pytest.mark.parametrize(
    "url",
    [
        "redis://user:{secret}@127.0.0.1:{port}/0",
        "redis://:{secret}@127.0.0.1:{port}",
        "redis://127.0.0.1:{port}?password={secret}",
        "redis://127.0.0.1:{port}?password=a@{secret}",
        "redis://127.0.0.1:{port}?pasword={secret}",
        "redis://:1/{secret}@127.0.0.1:{port}",
        "redis://:{secret}#x@127.0.0.1:{port}",
        "redis://:x@{secret}@127.0.0.1:{port}",
        "redis://:[{secret}@127.0.0.1:{port}",
        "redis://user:{secret}",
        "user:{secret}@127.0.0.1:{port}",
        "redis+sentinel://:{secret}@127.0.0.1:{port}/main?sentinel_password={secret}",
        "redis+sentinel://:{secret}@127.0.0.1:{port}",
        "redis+cluster://:{secret}@127.0.0.1:{port},127.0.0.1:{port}",
        "redis+other://:{secret}@127.0.0.1:{port}",
    ],
)
def test_no_error_shows_a_password(url):
    url = url.format(secret=SECRET, port=free_port())
    for command in (["get", "localqueues"], ["doctor"], ["verify"]):
        assert SECRET not in run_cli(url, *command, code=1).output
    with pytest.raises(TidegateError) as failure:
        Client(url).workloads()
    assert SECRET not in "".join(traceback.format_exception(failure.value))


@pytest.mark.server
def test_tls_with_a_password(tmp_path):
    for name, pem in renewed({}, "127.0.0.1", datetime.now(UTC)).items():
        (tmp_path / name).write_bytes(pem)
    port = free_port()
    tls = "--tls-port", port, "--tls-cert-file", tmp_path / "tls.crt", "--tls-key-file", tmp_path / "tls.key"
    with RedisServer(tmp_path, *tls, "--tls-auth-clients", "no", "--requirepass", f"{SECRET}/@"):
        address, trusting = f"127.0.0.1:{port}/0", f"?ssl_ca_certs={tmp_path / 'tls.crt'}"
        url = f"rediss://:{SECRET}%2F%40@{address}"
        with Instance(url + trusting) as instance:
            instance.lead()
            instance.submit("a")
        assert "Admitted" in run_cli(url + trusting, "get", "workloads", "-o", "json").stdout
        assert "certificate verify failed" in run_cli(url, "get", "workloads", code=1).output
        refused = run_cli(f"rediss://:{SECRET}@{address}{trusting}", "get", "workloads", code=1).output
        assert "refused the login" in refused
        assert SECRET not in refused


@contextlib.contextmanager
def running(url, folder):
    """An admitter, the RQ adapter, a worker and a dashboard. Gives a function that has a command run by them."""
    with Tidegate(url, folder) as tidegate:
        commands = ["admitter"], ["adapter", "rq"], ["worker", "--allow-commands", "--concurrency", "1"]
        processes = [tidegate.start(*command) for command in commands]
        store, client, dashboard = Store.open(url), Client(url), Dashboard(tidegate)
        processes[0].wait_until(store.leader, "the admitter to lead")
        client.apply(flavor(), *queue("a"))

        def run(name):
            client.submit_command(["sh", "-c", f"echo {name} >> {folder}/ran"], queue="a", name=name)
            eventually_equal(lambda: {each.name: each.outcome for each in client.workloads()}[name], "Succeeded")
            eventually_equal(lambda: dashboard.get("workloads", q=name, state="Succeeded")["total"], 1)

        yield run
        assert all(process.running for process in processes), tidegate.logs()
        assert SECRET not in tidegate.logs()
        assert verify(Store.open(url)).differences == []


@pytest.mark.server
def test_every_process_rides_out_a_redis_in_trouble(tmp_path):
    with (
        RedisServer(tmp_path, "--appendonly", "yes", "--appendfsync", "always") as server,
        running(server.url, tmp_path) as run,
    ):
        run("before")
        server.client.script_flush()
        run("no-scripts")
        server.client.client_kill_filter(_type="normal")
        run("dropped")
        server.kill()
        server.start()
        run("restarted")
    assert (tmp_path / "ran").read_text().split() == ["before", "no-scripts", "dropped", "restarted"]


@pytest.mark.server
def test_every_process_rides_out_a_sentinel_failover(tmp_path):
    with contextlib.ExitStack() as stack:
        login = "--user", "tidegate", "on", f">{SECRET}", "~*", "&*", "+@all"
        master = stack.enter_context(RedisServer(tmp_path / "master", *login))
        replica, port = stack.enter_context(watched_by_sentinel(master, tmp_path, *login))
        sentinels = f"127.0.0.1:{free_port()},127.0.0.1:{port}"  # the first is down
        with running(f"redis+sentinel://tidegate:{SECRET}@{sentinels}/main?sentinel_password=other", tmp_path) as run:
            run("before")
            eventually(lambda: b"Succeeded" in (replica.client.hget("{tidegate}:workloads", "default/before") or b""))
            master.kill()
            run("after")
        assert replica.client.role()[0] == b"master"
    assert (tmp_path / "ran").read_text().split() == ["before", "after"]


@pytest.fixture
def cluster(tmp_path):
    """Three nodes, each with a third of the slots."""
    with contextlib.ExitStack() as stack:
        nodes, bus_ports = [], [free_port() for _ in range(3)]
        for index, bus_port in enumerate(bus_ports):
            node = stack.enter_context(
                RedisServer(tmp_path / str(index), "--cluster-enabled", "yes", "--cluster-port", bus_port)
            )
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 16384 * index // 3, 16384 * (index + 1) // 3 - 1)
            node.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            for other, its_bus_port in zip(nodes, bus_ports, strict=False):
                node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", other.port, its_bus_port)
            nodes.append(node)
        eventually(lambda: all(b"state:ok" in node.client.execute_command("CLUSTER", "INFO") for node in nodes))
        yield nodes


def move_slot(slot, source, target, nodes):
    def cluster(node, *arguments):
        return node.client.execute_command("CLUSTER", *arguments)

    cluster(target, "SETSLOT", slot, "IMPORTING", cluster(source, "MYID"))
    cluster(source, "SETSLOT", slot, "MIGRATING", cluster(target, "MYID"))
    source.client.migrate("127.0.0.1", target.port, cluster(source, "GETKEYSINSLOT", slot, 100), 0, 60_000)
    for node in dict.fromkeys((target, source, *nodes)):
        cluster(node, "SETSLOT", slot, "NODE", cluster(target, "MYID"))


def workload(name):
    template = {"spec": {"containers": [{"resources": {"requests": {"cpu": "1"}}}]}}
    return json.dumps(manifest("Workload", name, spec={"queueName": "a", "podSets": [{"template": template}]}))


@pytest.mark.server
def test_two_instances_on_a_cluster(cluster, tmp_path):
    url = f"redis+cluster://127.0.0.1:{cluster[0].port},127.0.0.1:{cluster[1].port}"
    with Tidegate(url, tmp_path) as tidegate:
        clients = {}
        for name, cpu in (("east", 1), ("west", 2)):
            admitter = tidegate.start("--instance", name, "admitter")
            admitter.wait_until(Store.open(url, name).leader, "the admitter to lead")
            clients[name] = Client(url, instance=name)
            clients[name].apply(flavor(), *queue("a", cpu))
            for number in range(3):
                run_cli(url, "--instance", name, "submit", "-f", "-", stdin=workload(f"w{number}"))

        def states(name):
            return sorted(each.state for each in clients[name].workloads())

        assert states("east") == ["Admitted", "Pending", "Pending"]
        assert states("west") == ["Admitted", "Admitted", "Pending"]
        homes = {name: cluster[key_slot(name.encode()) * 3 // 16384] for name in clients}
        assert homes["east"] is not homes["west"]
        assert all(home.client.hlen(f"{{{name}}}:workloads") == 3 for name, home in homes.items())

        move_slot(key_slot(b"east"), homes["east"], homes["west"], cluster)
        run_cli(url, "--instance", "east", "finish", "w0")
        eventually_equal(lambda: states("east"), ["Admitted", "Finished", "Pending"])
        for name in clients:
            run_cli(url, "--instance", name, "verify")
        assert "cannot run on a Redis Cluster" in tidegate.run("adapter", "rq", check=False).stderr
        assert "redis+cluster://" in run_cli(homes["east"].url, "--instance", "east", "verify", code=1).output
