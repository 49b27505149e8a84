"""`doctor`, `verify`, `backup` and `restore`."""

import gzip
import json

import pytest

from tests.support.stack import run_cli
from tests.support.stores.instance import Instance, facts_of
from tidegate.engine.store.admin import backup as backups
from tidegate.engine.store.admin import verify as verifying
from tidegate.engine.store.history.replica import Replica
from tidegate.engine.store.redis.connection import RedisError, StoreError
from tidegate.engine.store.redis.keys import FORMAT
from tools.redis_server import RedisServer


@pytest.fixture(autouse=True)
def quick_rounds(monkeypatch):
    monkeypatch.setattr("tidegate.engine.store.commit.upkeep._ROUND_MS", 0)
    monkeypatch.setattr("tidegate.engine.store.history.retention._SHORTEST_GAP_MS", 0)


def busy(instance, trimmed=False):
    """Work in every state, and a command that no leader has read."""
    instance.lead(cpu=2, retention={"events": "0s"} if trimmed else {})
    instance.submit("a", "b", "c", payload={"command": ["écho"]})
    if trimmed:
        instance.trim()
        instance.elect(instance.admitter())
    instance.finish("a")
    instance.submit("d")
    instance.add("finish", {"name": "b", "outcome": "Failed"})


@pytest.mark.parametrize("trimmed", [False, True])
def test_a_restored_instance_goes_on_where_the_backup_was_taken(instance, tmp_path, trimmed):
    busy(instance, trimmed)
    path = tmp_path / "backup.jsonl.gz"
    assert "unread commands: 1" in run_cli(instance.url, "backup", path).stdout
    assert run_cli(instance.url, "backup", "-").stdout_bytes == path.read_bytes()
    run_cli(instance.url, "--instance", "copy", "restore", path)

    with Instance(instance.url, "copy") as copy:
        assert facts_of(Replica(copy.store).catch_up()) == facts_of(instance.leader.replica.state)
        assert copy.redis.xrange(copy.keys.log) == instance.redis.xrange(instance.keys.log)
        for name in ("workloads", "holders", "payloads", "objects", "statuses", "usage", "quota"):
            assert copy.redis.hgetall(getattr(copy.keys, name)) == instance.redis.hgetall(getattr(instance.keys, name))
        copy.elect(copy.admitter())
        assert copy.states() == {"a": "Finished", "b": "Finished", "c": "Admitted", "d": "Admitted"}
        assert copy.facts("Rejected") == []
        run_cli(instance.url, "--instance", "copy", "verify")


@pytest.fixture
def backup(one_instance, tmp_path):
    busy(one_instance, trimmed=True)
    run_cli(one_instance.url, "backup", tmp_path / "backup")
    return tmp_path / "backup"


def test_a_restore_overwrites_nothing(one_instance, backup):
    before = one_instance.contents()
    assert "overwrites nothing" in run_cli(one_instance.url, "restore", backup, code=1).output
    assert one_instance.contents() == before


def test_a_bad_backup_is_refused_before_anything_is_written(one_instance, backup):
    whole = backup.read_bytes()
    lines = gzip.decompress(whole).splitlines(keepends=True)
    without_a_line = [
        gzip.compress(b"".join(lines[:at] + lines[at + 1 :])) for at in range(len(lines)) if at != len(lines) - 2
    ]
    one_instance.redis.flushall()
    for damaged in (b"", b"kind: Job\n", whole[:-4], whole[: len(whole) // 2], *without_a_line):
        backup.write_bytes(damaged)
        assert "is damaged" in run_cli(one_instance.url, "restore", backup, code=1).output
    backup.write_bytes(gzip.compress(b'{"format":%d}\n' % (FORMAT + 1)))
    assert f"holds format {FORMAT + 1}" in run_cli(one_instance.url, "restore", backup, code=1).output
    assert one_instance.redis.dbsize() == 0


def test_no_admitter_leads_after_half_a_restore(one_instance, backup, monkeypatch):
    def fail(*_):
        raise RedisError

    one_instance.redis.flushall()
    with monkeypatch.context() as patched:
        patched.setattr(backups, "_store_derived", fail)
        run_cli(one_instance.url, "restore", backup, code=1)
    with pytest.raises(StoreError, match="run it again"):
        one_instance.admitter().step(None)
    run_cli(one_instance.url, "restore", backup)
    run_cli(one_instance.url, "verify")


@pytest.mark.parametrize("key", ["usage", "quota", "workloads", "holders", "objects", "statuses", "payloads"])
def test_verify_names_what_differs(one_instance, key):
    busy(one_instance)
    assert "agree with the log" in run_cli(one_instance.url, "verify").stdout
    name = getattr(one_instance.keys, key)
    field = one_instance.redis.hkeys(name)[0].decode()
    for damage in [lambda: one_instance.redis.hset(name, field, 7)] * (key != "payloads") + [
        lambda: one_instance.redis.hdel(name, field)
    ]:
        damage()
        found = json.loads(run_cli(one_instance.url, "verify", "-o", "json", code=1).stdout)["differences"]
        assert [(each["key"], each["field"]) for each in found] == [(key, field)]


def test_verify_finds_a_stray_field_and_a_damaged_snapshot(one_instance, monkeypatch):
    monkeypatch.setattr("tidegate.engine.store.history.retention._BUSY_EVENTS", 5)
    busy(one_instance)
    one_instance.step_until(one_instance.store.snapshots.listed)
    run_cli(one_instance.url, "verify")
    one_instance.redis.hset(one_instance.keys.holders, "default/ghost", "rq")
    one_instance.redis.hdel(one_instance.keys.chunks, one_instance.store.snapshots.listed()[0].chunk_names()[0])
    output = run_cli(one_instance.url, "verify", code=1).stdout
    assert "default/ghost" in output
    assert "no longer complete" in output


def test_verify_is_not_misled_by_commits_meanwhile(one_instance, monkeypatch):
    busy(one_instance)
    load, names = verifying.load_script, (f"w{number}" for number in range(1000))

    def commit_before_each_read(connection, name):
        def peek(**arguments):
            one_instance.finish(*(name for name, state in one_instance.states().items() if state == "Admitted"))
            one_instance.submit(next(names))
            return load(connection, name)(**arguments)

        return peek

    monkeypatch.setattr(verifying, "load_script", commit_before_each_read)
    assert verifying.verify(one_instance.store).differences == []
    assert "w3" in one_instance.states()


def findings(url, code):
    return {each["check"]: each for each in json.loads(run_cli(url, "doctor", "-o", "json", code=code).stdout)["items"]}


@pytest.mark.server
def test_doctor_finds_each_fault_and_its_remedy_mends_it(tmp_path):
    options = "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru"
    with RedisServer(tmp_path, *options) as server, Instance(server.url) as instance:
        instance.add("cancel", {"name": "waits-since-1970"}, entry_id="1-1")
        found = findings(server.url, code=1)
        faults = {name: each["status"] for name, each in found.items() if "remedy" in each}
        assert faults == {"persistence": "warning", "eviction": "failed", "leader": "failed", "lag": "failed"}

        server.client.execute_command(*found["eviction"]["remedy"].split())
        server.client.config_set("appendonly", "yes")
        instance.lead()
        instance.redis.persist(instance.keys.lease("admitter"))
        assert {each["status"] for each in findings(server.url, code=0).values()} == {"ok", "skipped"}

        server.client.config_set("maxmemory", 1)
        assert "new workloads are rejected" in run_cli(server.url, "doctor", code=1).stdout


def test_doctor_works_on_every_server(instance):
    found = findings(instance.url, code=1)
    assert [name for name, each in found.items() if each["status"] == "failed"] == ["leader"]
