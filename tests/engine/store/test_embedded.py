"""What the embedded server adds to fakeredis."""

import contextlib
import threading

import pytest
import redis

from tidegate.engine.store.admin.checkup import check_store
from tidegate.engine.store.embedded import journal
from tidegate.engine.store.embedded.server import embedded_redis
from tidegate.engine.store.redis.connection import StoreError, connect
from tidegate.engine.store.store import Store
from tools.processes import free_port


@contextlib.contextmanager
def serving(path):
    port = free_port()
    with embedded_redis(port, "word", path), connect(f"redis://:word@127.0.0.1:{port}") as client:
        yield client


def contents(client):
    return [
        client.get("text"),
        0 < client.ttl("text") <= 100,
        client.hgetall("hash"),
        client.smembers("set"),
        client.lrange("from", 0, -1),
        client.lrange("to", 0, -1),
        client.zrange("sorted", 0, -1, withscores=True),
        client.xrange("stream"),
    ]


@pytest.mark.parametrize("rewrite_bytes", [1, 10**9])
def test_every_kind_of_key_outlives_a_crash_and_a_stop(tmp_path, monkeypatch, rewrite_bytes):
    monkeypatch.setattr(journal, "_SMALLEST_REWRITE_BYTES", rewrite_bytes)
    with serving(tmp_path / "stopped") as client:
        client.set("text", b"\r\n\xff", ex=100)
        client.pipeline().hset("hash", mapping={"a": 1, "b": 2}).sadd("set", "a").rpush("from", 1, 2).execute()
        client.blmove("from", "to", 1)
        client.zadd("sorted", {"a": 1.5, "b": float("inf")})
        client.eval("redis.call('XADD', KEYS[1], '*', 'a', '*'); redis.call('HDEL', KEYS[2], 'b')", 2, "stream", "hash")
        with pytest.raises(redis.ResponseError):
            client.hset("text", "wrong", "type")
        before = contents(client)
        client.pipeline().delete("hash").delete("set").execute()
        cut_short = (tmp_path / "stopped").read_bytes()[:-3]
        after = contents(client)
    with serving(tmp_path / "stopped") as client:
        assert contents(client) == after
    if rewrite_bytes > 1:
        (tmp_path / "crashed").write_bytes(cut_short)
        with serving(tmp_path / "crashed") as client:
            assert contents(client) == before


def test_a_damaged_file_is_left_alone(tmp_path):
    (tmp_path / "data").write_bytes(b"?")
    with pytest.raises(StoreError, match="damaged"), serving(tmp_path / "data"):
        pass
    assert (tmp_path / "data").read_bytes() == b"?"


def test_it_has_no_logins(tmp_path):
    with serving(tmp_path / "data") as client, pytest.raises(StoreError, match="embedded"):
        Store(client).logins.create("ada", "user", 1)


def test_blmove_waits_for_an_element(tmp_path):
    with serving(tmp_path / "data") as client:
        assert client.blmove("from", "to", 0.01) is None
        threading.Timer(0.1, client.rpush, ("from", "job")).start()
        assert client.blmove("from", "to", 4) == b"job"
        assert (client.llen("from"), client.llen("to")) == (0, 1)


def test_doctor_gives_no_advice_on_settings_that_it_lacks(tmp_path):
    with serving(tmp_path / "data") as client:
        statuses = {each.check: each.status for each in check_store(Store(client))}
    assert {statuses[name] for name in ("version", "persistence", "eviction", "memory")} == {"skipped"}
