"""The replicated Redis through one life: made from a single one, failed over, restarted whole, and a volume lost."""

import contextlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.kubernetes.redis_pods import PASSWORD, RedisPods
from tests.support.kubernetes.released import released_manifests
from tests.support.stories.story import flavor, queue
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.install.installation import installation
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.engine import Client
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.store import Store

pytestmark = pytest.mark.server


@pytest.fixture
def pods(tmp_path):
    with RedisPods(tmp_path) as running:
        yield running


def wait_until_ready(pods, *numbers):
    for number in numbers:
        eventually(lambda number=number: pods.is_ready(number))


@contextlib.contextmanager
def submitting(url, acknowledged):
    """Keeps submitting meanwhile. Any error fails the test, as a client must ride out a failover."""
    stop = threading.Event()

    def submit(client):
        while not stop.wait(0.05):
            name = f"job-{len(acknowledged)}"
            client.submit_command(["true"], queue="a", name=name)
            acknowledged.append(name)

    def wait_for_more():
        count = len(acknowledged) + 3
        eventually(lambda: len(acknowledged) >= count or (future.done() and future.result()))

    with Client(url) as client, ThreadPoolExecutor() as pool:
        future = pool.submit(submit, client)
        try:
            wait_for_more()
            yield
            wait_for_more()
        finally:
            stop.set()
        future.result()


def test_a_first_installation_elects_one_master_that_takes_writes_only_with_a_replica(pods):
    pods.start(0, 1)
    eventually(lambda: "this volume is empty, and 127.4 has data or does not answer" in pods.log(0))
    assert not pods.is_ready(1)
    pods.start(2)
    wait_until_ready(pods, 0, 1, 2)
    assert pods.masters() == [0]
    assert pods.client(0).set("key", 1)
    pods.kill(1, 2)
    eventually_equal(lambda: pods.info(0)["min_slaves_good_slaves"], 0)


def test_the_only_member_with_a_volume_leads_though_the_others_name_another(pods):
    (pods.volume(1) / "appendonlydir").mkdir()
    remembered = f"sentinel monitor tidegate {pods.addresses[1]} {pods.port} 2\nsentinel config-epoch tidegate 100\n"
    (pods.volume(1) / "sentinel.conf").write_text(remembered)
    pods.start(0, 2)
    eventually(lambda: pods.info(2).get("role") == "slave")
    pods.start(1, only="redis")
    eventually(lambda: "this member's Sentinel does not answer" in pods.log(1))
    pods.start(1, only="sentinel")
    assert eventually(lambda: pods.info(1).get("role")) == "master"


def test_the_single_server_starts_on_any_volume_but_a_members(pods):
    pods.apply(installation(choose()))
    (pods.volume(1) / "sentinel.conf").touch()
    pods.start(0, 1)
    eventually_equal(pods.masters, [0])
    assert pods.processes[1, "redis"].popen.wait(60) == 1
    assert "that of a Redis with Sentinel" in pods.log(1)


def test_nothing_acknowledged_is_lost(pods, tmp_path):
    acknowledged = []

    # The last release's single server, whose volume the first member inherits.
    pods.apply(released_manifests())
    pods.start(0)
    eventually(pods.masters)
    single_url = f"redis://:{quote(PASSWORD, safe='')}@{pods.addresses[0]}:{pods.port}/0"
    with Tidegate(single_url, tmp_path) as tidegate, Client(single_url) as client:
        admitter = tidegate.start("admitter")
        eventually(lambda: "leading" in admitter.log())
        client.apply(flavor(), *queue("a"))
        client.submit_command(["true"], queue="a", name="old")
        acknowledged.append("old")
    pods.kill(0)
    pods.apply(installation(choose(redis_sentinel=True)))
    pods.start(2, 1, 0)
    wait_until_ready(pods, 0, 1, 2)
    assert pods.masters() == [0]

    with Tidegate(pods.url, tmp_path) as tidegate:
        admitter = tidegate.start("admitter")
        eventually(lambda: "leading" in admitter.log())

        # The master is back before the Sentinels miss it, and has lost its volume.
        with submitting(pods.url, acknowledged):
            pods.kill(0)
            shutil.rmtree(pods.volume(0))
            pods.start(0)
            wait_until_ready(pods, 0)
        (master,) = pods.masters()
        assert master != 0

        # It is back as quickly with its data, and follows the one that takes over.
        wait_until_ready(pods, 0, 1, 2)
        with submitting(pods.url, acknowledged):
            pods.kill(master)
            pods.start(master)
            wait_until_ready(pods, master)
        (new_master,) = pods.masters()
        assert new_master != master

        # One replica falls behind, and then all restart, the master last.
        stale, other = (number for number in range(3) if number != new_master)
        wait_until_ready(pods, stale, other)
        pods.kill(stale)
        with submitting(pods.url, acknowledged):
            pass
        pods.kill(other, new_master)
        logs_before = [len(pods.log(number, "sentinel")) for number in range(3)]
        pods.start(stale, other)
        eventually(
            lambda: any("no-good-slave" in pods.log(each, "sentinel")[logs_before[each] :] for each in (stale, other))
        )
        assert pods.masters() == []
        pods.start(new_master)
        wait_until_ready(pods, 0, 1, 2)
        assert pods.masters() == [new_master]

        with submitting(pods.url, acknowledged):
            pass
        assert "Traceback" not in admitter.log()

    with contextlib.closing(Store.open(pods.url)) as store:
        assert {each.name for each in store.views.scan_workloads()} == set(acknowledged)
        assert verify(store).differences == []
