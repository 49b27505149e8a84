"""Two real clusters and one instance: the second is refused until the first is detached."""

import json

import pytest

from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.attachment import LEASE
from tidegate.adapters.kubernetes.kube.resources import JOBS
from tidegate.engine import Client
from tidegate.engine.protocol.commands import Attach
from tidegate.engine.store.store import Store
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ControlPlane
from tools.kubernetes.installation import install, uninstall
from tools.processes import free_port
from tools.redis_server import RedisServer


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("other"), controllers=False) as plane:
        install(plane)
        uninstall(plane)
        yield plane


@pytest.fixture
def store(installed):
    opened = Store.open(installed.redis.url)
    yield opened
    opened.close()


def uid_of(plane):
    return plane.request("GET", "/api/v1/namespaces/kube-system")["metadata"]["uid"]


def adapter_for(plane, host="127.0.0.1"):
    return "adapter", "kubernetes", "--kubeconfig", plane.kubeconfig, "--webhook-url", f"https://{host}:{free_port()}"


def diagnosis(cli, plane, check):
    found = json.loads(cli.run("doctor", "--kubeconfig", plane.kubeconfig, "-o", "json", check=False).stdout)
    return next(each for each in found["items"] if each["check"] == check)


def test_an_adapter_for_another_cluster_ends_and_changes_nothing(installed, tenant, cli, other, store):
    tenant.queue()
    tenant.job("running")
    tenant.wait_running("running")
    assert installed.adapter.stop() == 0
    before = store.views.objects().keys(), store.views.holders()

    refused = cli.run(*adapter_for(other), check=False)
    assert refused.returncode == 1
    assert f"belongs to the cluster {uid_of(installed.plane)}, not to {uid_of(other)}" in refused.stderr
    assert (store.views.objects().keys(), store.views.holders()) == before
    assert other.kubectl("get", "mutatingwebhookconfigurations", "-o", "name") == ""
    assert "no adapter runs" in diagnosis(cli, installed.plane, "cluster")["finding"]

    installed.adapter.start()
    installed.wait_until_attached()
    eventually_equal(lambda: diagnosis(cli, installed.plane, "cluster")["status"], "ok")
    wrong = diagnosis(cli, other, "webhook")
    assert (wrong["status"], "does not belong" in wrong["finding"]) == ("failed", True)


def test_it_registers_no_webhook_while_redis_cannot_say_whose_the_instance_is(cli, other, tmp_path):
    with RedisServer(tmp_path / "redis") as redis:
        redis.client.hset("{tidegate}:clusters", "first", "synced")
        redis.client.save()
        redis.stop()
        adapter = cli.start("--redis-url", redis.url, *adapter_for(other))
        adapter.wait_until(lambda: "the webhook waits" in adapter.log(), "its warning")
        redis.start()
        eventually(lambda: "Error: this instance belongs to the cluster first" in adapter.log())
    assert other.kubectl("get", "mutatingwebhookconfigurations", "-o", "name") == ""


@pytest.mark.parametrize("instance", ["with-webhook", "without"])
def test_an_adapter_that_loses_the_race_to_attach_leaves_nothing_behind(installed, cli, other, instance):
    racing = Store.open(installed.redis.url, instance)
    racing.inboxes.send([Attach(cluster="first", synced=True)], "control")
    adapter = cli.start(f"--instance={instance}", *adapter_for(other)[: 4 if instance == "without" else None])
    adapter.wait_until(lambda: racing.connection.xlen(racing.keys.inboxes["control"]) == 2, "its attach")
    cli.start(f"--instance={instance}", "admitter")
    eventually(lambda: "Error: this instance belongs to the cluster first" in adapter.log())
    assert "Traceback" not in adapter.log()
    assert (racing.views.objects(), racing.views.clusters()) == ({}, {"first": True})
    assert other.kubectl("get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "-o", "name") == ""


def test_detaching_ends_a_halt_and_lets_the_instance_move_and_come_back(installed, tenant, cli, other, store):
    tenant.queue()
    tenant.job("running")
    tenant.wait_running("running")
    generation, holders = tenant.get(JOBS, "running")["metadata"]["generation"], store.views.holders()
    assert "stop every one first" in cli.run("detach", "--yes", check=False).stderr

    assert installed.adapter.stop() == 0
    store.inboxes.send([Attach(cluster=uid_of(installed.plane), synced=False)], "control")  # its last word
    with Client(installed.redis.url) as client:
        own = samples.kueue_object("ResourceFlavor", "lab"), samples.cluster_queue("lab", {"lab": {"cpu": "1"}})
        client.apply(*own, samples.local_queue("lab", "default", "lab"))
        waiting = client.submit(queue="lab", requests={"cpu": "1"})
        halt = diagnosis(cli, installed.plane, "cluster")
        assert (halt["status"], "tidegate detach" in halt["remedy"]) == ("failed", True)
        assert cli.run("detach", stdin="n\n", check=False).returncode == 1
        assert store.views.holders() == holders
        assert "of which 1 hold quota" in cli.run("detach", stdin="y\n").stdout
        waiting.wait_admitted()
        waiting.cancel()
    assert set(store.views.objects()) == {"ResourceFlavor/lab", "ClusterQueue/lab", "LocalQueue/default/lab"}
    assert cli.run("detach").stdout == "No cluster is attached.\n"

    # Over IPv6, which the API server must be able to call and trust.
    moved = cli.start(*adapter_for(other, "[::1]"))
    eventually_equal(store.views.clusters, {uid_of(other): True})
    eventually_equal(lambda: diagnosis(cli, other, "webhook")["status"], "ok")
    assert moved.stop() == 0
    eventually_equal(store.lease(LEASE).holder, None)
    cli.run("detach", "--yes")

    installed.adapter.start()
    installed.wait_until_attached()
    assert store.views.holders() == holders
    assert tenant.get(JOBS, "running")["metadata"]["generation"] == generation
    cli.run("verify")
