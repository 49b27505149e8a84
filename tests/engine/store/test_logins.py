"""People with logins of their own, as Redis itself keeps them apart, on every real server."""

import json
import time

import msgspec
import pytest
import redis
from msgspec.structs import replace

from tests.support.stores.instance import Instance
from tests.support.stores.redis_fixtures import PROGRAMS
from tests.support.stories.story import queue
from tidegate.engine.protocol.commands import Finish
from tidegate.engine.protocol.submit_forms import digest
from tidegate.engine.protocol.workers.task import run_id
from tidegate.engine.store.admin.backup import back_up, restore
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.admin.vitals import read_vitals
from tidegate.engine.store.commit.writer import COMMANDS_PER_READ, LAST_ID
from tidegate.engine.store.redis.connection import StoreError, with_login
from tidegate.engine.store.rq.output import Outputs
from tidegate.engine.store.rq.tails import Tails
from tidegate.workers.admitter import admitter
from tools.redis_server import RedisServer
from tools.servers import binary

pytestmark = pytest.mark.server

TASK = {"executor": "rq", "payload": {"command": ["train", "s3cret"], "env": {"KEY": "s3cret"}}}
ROLES = {"ada": "user", "bob": "user", "wall": "viewer", "boss": "admin"}


class Person(Instance):
    def __init__(self, lab, name, role):
        password = lab.store.logins.create(name, role, 1)
        super().__init__(with_login(lab.url, lab.keys.redis_user(name), password))
        self.inbox = f"user:{name}"

    def add(self, op, data, inbox=None, entry_id="*"):
        return super().add(op, data, inbox or self.inbox, entry_id)


@pytest.fixture(scope="module", params=PROGRAMS)
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logins")
    with RedisServer(folder, "--requirepass", "root", program=binary(*PROGRAMS[request.param])) as started:
        yield started


def wipe(instance):
    instance.redis.config_set("maxmemory", 0)
    instance.redis.flushall()
    instance.redis.acl_deluser("nobody", *(name for name in instance.redis.acl_users() if name != "default"))


@pytest.fixture
def lab(server):
    with Instance(server.url.replace("//", "//:root@")) as instance:
        wipe(instance)
        instance.lead()
        for name, role in ROLES.items():
            setattr(instance, name, Person(instance, name, role))
        instance.ada.submit("ada-task", settle=False, user="bob", **TASK)
        instance.ada.submit("ada-own", "ada-done", settle=False)
        instance.ada.add("finish", {"name": "ada-done", "outcome": "Succeeded"})
        instance.ada.submit("sweep-0", settle=False, array={"name": "sweep", "uid": "u", "size": 2, "index": 0})
        instance.submit("plain", user="ada", **TASK)
        yield instance


def workload(lab, name):
    return lab.store.views.workload(f"default/{name}")


def test_only_a_login_proves_an_owner(lab):
    assert [workload(lab, name).user_label for name in ("ada-task", "sweep-0", "plain")] == [
        "ada",
        "ada",
        "ada (unproven)",
    ]
    assert (workload(lab, "ada-task").login, workload(lab, "plain").login) == ("ada", "")


def test_a_user_changes_no_queue_and_nobody_elses_work(lab):
    member = {"name": "sweep", "uid": "u", "size": 2, "index": 1}
    forbidden = [
        ("apply", queue("a", 100)[0]),
        ("delete", {"kind": "ClusterQueue", "name": "a"}),
        ("stop", {"kind": "ClusterQueue", "name": "a", "policy": "HoldAndDrain"}),
        ("submit", {"name": "x", "queue": "a", "priority": 1}),
        *(("cancel", {"name": name, "user": "ada"}) for name in ("ada-task", "ada-own", "plain")),
        *(("delete", {"kind": "Workload", "name": name}) for name in ("ada-own", "ada-done")),
        ("update", {"name": "ada-own", "active": False}),
        ("finish", {"name": "ada-own", "outcome": "Failed"}),
        ("renew", {"name": "ada-own"}),
        ("close", {"name": "sweep"}),
        ("rerun", {"name": "ada-done", "uid": workload(lab, "ada-done").uid}),
        ("submit", {"name": "ada-done", "queue": "a", "uid": "new"}),
        ("submit", {"name": "ada-own", "queue": "a"}),
        ("submit", {"name": "x", "queue": "a", "uid": workload(lab, "ada-own").uid}),
        ("submit", {"name": "sweep-1", "queue": "a", "array": member}),
        ("submit", {"name": "sweep-1", "queue": "a", "labels": {"tidegate/array": "sweep"}}),
        ("submit", {"name": "ada-done-1", "queue": "a", "array": member | {"name": "ada-done", "uid": "v"}}),
    ]

    def views():
        return [lab.redis.hgetall(key) for key in (lab.keys.workloads, lab.keys.arrays, lab.keys.objects)]

    before, ids = views(), [lab.bob.add(op, data) for op, data in forbidden]
    lab.settle()
    assert [(each.inbox, each.submission) for each in lab.facts("Rejected")] == [("user:bob", each) for each in ids]
    assert views() == before


def test_a_user_ends_their_own_work_and_an_administrator_anyones(lab):
    lab.ada.add("cancel", {"name": "ada-own", "user": "bob"})
    lab.boss.add("cancel", {"name": "sweep-0"})
    lab.boss.add("apply", queue("b", 1)[0])
    lab.add("cancel", {"name": "ada-task", "user": "root"})
    lab.settle()
    lab.add("release", {"name": "ada-task", "attempt": 1}, "control")
    lab.settle()
    assert lab.facts("Rejected") == []
    cancellers = [workload(lab, name).cancelled_by for name in ("ada-own", "sweep-0", "ada-task")]
    assert cancellers == ["ada", "boss", "root (unproven)"]


@pytest.mark.parametrize("name", ["ada", "boss"])
def test_work_that_runs_again_keeps_its_owner_and_its_payload(lab, name):
    lab.add("finish", {"name": "ada-task", "outcome": "Failed"}, "control")
    lab.settle()
    earlier = workload(lab, "ada-task")
    getattr(lab, name).add("rerun", {"name": "ada-task", "uid": earlier.uid})
    lab.settle()
    again = workload(lab, "ada-task")
    assert (again.outcome, again.login, again.inbox) == (None, "ada", "user:ada")
    assert lab.ada.store.views.payload(again.payload) == TASK["payload"]


@pytest.mark.parametrize("name", ["bob", "wall"])
def test_no_key_that_another_can_read_holds_a_secret(lab, name):
    tails = Tails(lab.store, 60, 2**20)
    for is_proven in (True, False):
        work = replace(workload(lab, "ada-task"), user_proven=is_proven)
        tails.append(work, b"s3cret", 6)
        tails.save_result(work, b"s3cret")
    secret_keys = [key for key, value in lab.contents().items() if "s3cret" in repr(value)]
    assert len(secret_keys) == 8  # an inbox, payloads, output and a result, of ada and of nobody
    for key in (*secret_keys, lab.keys.logins):
        for read in (["DUMP", key], ["GET", key], ["HGETALL", key], ["XRANGE", key, "-", "+"]):
            with pytest.raises(redis.exceptions.NoPermissionError):
                getattr(lab, name).redis.execute_command(*read)
    assert lab.ada.store.views.payload(workload(lab, "ada-task").payload) == TASK["payload"]
    assert Outputs(lab.ada.store, "ada").read(run_id(work.key, work.uid, work.attempt)).data == b"s3cret"
    assert getattr(lab, name).states() == lab.states()


def test_a_user_writes_only_to_their_own_inbox(lab):
    keys = lab.keys
    others = keys.inbox("user:ada"), *keys.inboxes.values(), keys.log
    refused = [
        *(["XADD", key, "MAXLEN", 0, "*", "op", ""] for key in others),
        *(["XTRIM", key, "MAXLEN", 0] for key in others),
        ["DEL", keys.inbox("user:bob")],
        ["SET", keys.inbox("user:bob"), "text"],
        ["SET", keys.settled_of("user:bob"), "1-1"],
        ["HSET", keys.payloads_of("bob"), "digest", "{}"],
        ["RPUSH", "rq:queue:tidegate.default", "job"],
        ["EVAL", "return 1", 0],
        ["SCRIPT", "LOAD", "return 1"],
        ["ACL", "SETUSER", keys.redis_user("bob"), "+@all"],
        ["CONFIG", "GET", "requirepass"],
    ]
    for command in refused:
        with pytest.raises(redis.exceptions.NoPermissionError):
            lab.bob.redis.execute_command(*command)
    with pytest.raises(redis.exceptions.NoPermissionError):
        lab.wall.submit("x", settle=False)


def test_a_user_reports_to_a_full_redis(lab):
    lab.redis.config_set("maxmemory", 1)
    receipt = lab.ada.store.inboxes.send([Finish(name="ada-own", outcome="Succeeded")])
    lab.settle()
    assert lab.ada.store.inboxes.rejections(receipt, 0) == {}
    assert workload(lab, "ada-own").outcome == "Succeeded"


def test_users_share_one_batch_and_are_read_in_order(lab):
    sizes, cancel = [], {"op": "cancel", "data": json.dumps({"name": "none", "wrong": 1})}
    lab.leader.on_commit = lambda batch, *_: sizes.append(len(batch.events))
    pipe = lab.redis.pipeline()
    for number in range(1, 601):
        for position, name in enumerate(("ada", "bob", "boss")):
            pipe.xadd(lab.keys.inbox(f"user:{name}"), cancel, id=f"{9 * 10**12 + 3 * number + position}-0")
    pipe.execute()
    lab.settle()
    ids = [each.submission for each in lab.facts("Rejected")]
    assert (len(ids), ids) == (1800, sorted(ids))
    assert max(sizes) <= COMMANDS_PER_READ


def test_large_commands_of_many_users_fill_no_batch(lab):
    people = [Person(lab, f"u{number}", "user") for number in range(6)]
    lab.settle()
    for person in people:
        person.add("cancel", {"name": "x" * 1_500_000})
    counts = []
    lab.leader.on_commit = lambda batch, *_: counts.append(len(batch.events))
    lab.settle()
    assert (sum(counts), max(counts)) == (6, 2)


def test_what_a_user_does_to_their_own_inbox_stops_nobody(lab):
    lab.bob.add("cancel", {"name": "none"}, entry_id=LAST_ID)
    lab.ada.submit("later", settle=False)
    lab.step_until(lambda: "later" in lab.states() and not lab.redis.exists(lab.keys.inbox("user:bob")))
    lab.bob.submit("again", settle=False)
    lab.settle()
    assert workload(lab, "again").login == "bob"


def test_a_timer_waits_for_a_users_commands_but_not_for_those_that_were_dropped(lab, monkeypatch):
    lab.ada.submit("renewed", "abandoned", settle=False, leaseSeconds=1, requests={})
    lab.settle()
    monkeypatch.setattr(admitter, "COMMANDS_PER_READ", 2)
    for person, number in ((lab.bob, 40), (lab.ada, 6)):
        for _ in range(number):
            person.add("cancel", {"name": "none"})
    lab.ada.add("renew", {"name": "renewed"})
    time.sleep(1.05)
    lab.leader.step(None)
    lab.redis.xtrim(lab.keys.inbox("user:bob"), 0, approximate=False)
    for _ in range(8):
        for _ in range(3):
            lab.boss.add("cancel", {"name": "none"}, entry_id="1-*")
        lab.leader.step(None)
    assert not lab.is_settled()
    assert [lab.states()[name] for name in ("renewed", "abandoned")] == ["Admitted", "Finished"]


def test_a_deleted_user_is_shut_out_but_was_heard(lab):
    lab.bob.submit("last-word", settle=False)
    time.sleep(0.01)
    assert read_vitals(lab.store).inbox_lag_ms["submissions"] > 0
    lab.store.logins.delete(next(each for each in lab.store.logins.all() if each.name == "bob"))
    with pytest.raises(redis.ConnectionError):
        lab.bob.states()
    lab.elect(lab.admitter(retention={"events": "0s"}))
    assert workload(lab, "last-word").login == "bob"
    lab.step_until(lambda: not any(lab.redis.xlen(lab.keys.inbox(f"user:{name}")) for name in ROLES))


def test_payloads_go_with_their_work(lab):
    lab.ada.submit("gone", settle=False, active=False, executor="rq", payload={"command": ["true"]})
    lab.settle()
    assert lab.redis.hlen(lab.keys.payloads_of("ada")) == 2
    lab.ada.add("delete", {"kind": "Workload", "name": "gone"})
    lab.settle()
    assert lab.redis.hlen(lab.keys.payloads_of("ada")) == 1


def test_a_backup_keeps_logins_payloads_and_unread_commands(lab, tmp_path):
    lab.bob.submit("unread", settle=False)
    back_up(lab.store, tmp_path / "backup")
    wipe(lab)
    restore(lab.store, tmp_path / "backup")
    lab.elect(lab.admitter())
    lab.ada.store.reconnect()
    assert lab.ada.store.views.payload(workload(lab, "ada-task").payload) == TASK["payload"]
    assert workload(lab, "unread").login == "bob"
    assert verify(lab.store).differences == []
    lab.redis.delete(lab.keys.payloads_of("ada"))
    assert [each.key for each in verify(lab.store).differences] == ["payloads"]


@pytest.mark.parametrize("name", ["ada", "", "a b", "a*", "a:b", "-a", "x" * 64])
def test_a_name_that_is_taken_or_odd_is_refused(lab, name):
    with pytest.raises(StoreError, match=r"exists|use 1 to 63"):
        lab.store.logins.create(name, "user", 1)


def test_an_open_redis_gets_no_logins(one_instance):
    with pytest.raises(StoreError, match="requirepass"):
        one_instance.store.logins.create("ada", "user", 1)


def test_a_guess_cannot_be_tested_against_a_payloads_digest(lab):
    for name, sender in (("of-root", lab), ("of-root-too", lab), ("of-ada", lab.ada), ("of-bob", lab.bob)):
        sender.add("submit", TASK | {"name": name, "queue": "a"})
    lab.settle()
    assert workload(lab, "of-root").payload == workload(lab, "of-root-too").payload
    digests = {workload(lab, name).payload.rpartition("/")[2] for name in ("of-root", "of-ada", "of-bob")}
    assert len(digests | {digest(msgspec.json.encode(TASK["payload"]))}) == 4
