"""Nothing is confirmed or started before a replica has it, through a real Sentinel failover."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest

from tests.support.stack import run_cli
from tests.support.stores.instance import Instance
from tests.support.stories.story import flavor, queue
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually, eventually_equal
from tidegate.engine import Client
from tidegate.engine.store.admin.checkup import check_store
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.redis import replicas
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.redis.failures import is_outage
from tidegate.engine.store.store import Store
from tools.processes import Process, free_port, is_listening
from tools.redis_server import RedisServer
from tools.servers import binary

pytestmark = pytest.mark.server

_CLOSED = "--requirepass", "root", "--masterauth", "root", "--repl-diskless-sync-delay", "0"


@pytest.fixture
def pair(tmp_path):
    with contextlib.ExitStack() as stack:
        master = stack.enter_context(RedisServer(tmp_path / "master", *_CLOSED))
        replica = stack.enter_context(RedisServer(tmp_path / "copy", *_CLOSED, "--replicaof", "127.0.0.1", master.port))
        stack.callback(lambda: replica.running and replica.send_signal(signal.SIGCONT))
        old, new = (stack.enter_context(Instance(each.url.replace("//", "//:root@"))) for each in (master, replica))
        eventually(lambda: old.store.replicas.replication().replicas)
        yield SimpleNamespace(master=master, replica=replica, old=old, new=new)


@pytest.fixture
def sentinel_url(pair, tmp_path):
    port, config = free_port(), tmp_path / "sentinel.conf"
    config.write_text(
        f"bind 127.0.0.1\nport {port}\ndir {tmp_path}\nsentinel monitor main 127.0.0.1 {pair.master.port} 1\n"
        "sentinel auth-pass main root\n"
        "sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 3000\n"
    )
    with Process([binary("redis-sentinel"), config], tmp_path / "sentinel.log") as sentinel:
        sentinel.wait_until(lambda: is_listening(port) and "+slave" in sentinel.log(), "Sentinel to find the replica")
        yield f"redis+sentinel://:root@127.0.0.1:{port}/main"


def test_a_failover_loses_nothing_that_was_confirmed_or_started(pair, sentinel_url, tmp_path, caplog):
    ran, old = tmp_path / "ran", pair.old
    with Tidegate(sentinel_url, tmp_path) as tidegate, Client(sentinel_url) as root, ThreadPoolExecutor() as pool:
        for command in ("admitter", "adapter rq", "worker --allow-commands -c 2"):
            tidegate.start(*command.split())
        eventually(old.store.leader)
        root.apply(flavor(), *queue("a"))
        with Client(run_cli(sentinel_url, "create", "user", "ada").stdout.strip()) as ada:

            def submit(name):
                return ada.submit_command(["sh", "-c", f"echo {name} >> {ran}"], queue="a", name=name)

            assert submit("before").wait(60).outcome == "Succeeded"
            assert replicas.NO_REPLICA not in caplog.text + tidegate.logs()
            # The replica stays connected, but the master's writes no longer reach it.
            pair.replica.send_signal(signal.SIGSTOP)
            old.redis.set("filler", b"x" * 32 * 1024 * 1024)
            pending = pool.submit(submit, "during")
            eventually(lambda: "during" in old.states())
            assert not wait([pending], timeout=1.5).done
            assert ran.read_text().split() == ["before"]
            pair.master.kill()
            pair.replica.send_signal(signal.SIGCONT)
            eventually(lambda: pair.new.redis.role()[0] == b"master")
            assert not pair.new.redis.exists("filler")

            assert pending.result(60).wait(60).outcome == "Succeeded"
            assert ran.read_text().split() == ["before", "during"]
        assert replicas.NO_REPLICA in caplog.text
        assert replicas.NO_REPLICA in tidegate.processes[0].log()
        assert replicas.NO_REPLICA in tidegate.run("submit", "-q", "a", "true").stderr
    assert verify(pair.new.store).differences == []


def test_the_admitter_waits_but_not_for_ever(pair, monkeypatch, caplog):
    old = pair.old
    old.lead()
    old.submit("first")
    assert pair.new.states() == {"first": "Admitted"}
    assert replicas.NO_REPLICA not in caplog.text

    monkeypatch.setattr(replicas, "PATIENCE_S", 0.5)
    pair.replica.send_signal(signal.SIGSTOP)
    old.submit("second", "third")
    old.finish("first")
    assert caplog.text.count(replicas.NO_REPLICA) == 1
    assert old.states()["third"] == "Admitted"


def test_nothing_is_confirmed_without_a_replica_where_redis_requires_one(pair):
    pair.old.redis.config_set("min-replicas-to-write", 1)
    store = Store.open(pair.master.url.replace("//", "//:root@"))
    with pytest.raises(RedisError, match="requires one"), store.replicas.confirming():
        pair.replica.kill()
        # Until Redis has noticed, it lists a replica that has every write.
        eventually_equal(lambda: pair.old.store.replicas.replication().replicas, ())
    with pytest.raises(RedisError) as refused:
        store.connection.pipeline().set("key", 1).execute()
    assert is_outage(refused.value), "a client tries again"


def test_a_reader_and_a_full_redis_can_wait_too(pair, caplog):
    password = pair.old.store.logins.create("wall", "viewer", 1)
    viewer = Store.open(pair.master.url.replace("//", f"//tidegate+wall:{password}@"))
    with viewer.replicas.confirming():
        pair.old.redis.set("key", 1)
    assert pair.new.redis.get("key") == b"1"
    pair.old.redis.config_set("maxmemory", 1)
    with pair.old.store.replicas.confirming():
        pair.old.redis.delete("key")
    assert (pair.new.redis.get("key"), caplog.text) == (None, "")


def test_the_doctor_tells_of_a_replica_that_has_gone(pair):
    def status():
        return next(each.status for each in check_store(pair.old.store) if each.check == "replicas")

    assert status() == "ok"
    pair.replica.stop()
    eventually_equal(status, "warning")
