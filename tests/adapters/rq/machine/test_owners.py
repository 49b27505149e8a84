"""A lab with logins: what a machine's may do, and commands that run as their owners. The latter need root."""

import os
import pwd
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import redis
from msgspec.structs import replace

from tests.support.machines import Lab
from tests.support.stack import run_cli
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually
from tidegate.adapters.rq.worker.launch import left_by_function
from tidegate.engine import Client
from tidegate.engine.client.errors import RejectedError
from tidegate.engine.client.session import Session
from tidegate.engine.protocol.commands import Drain, Finish, ReportMachine, Submit
from tidegate.engine.store.rq.heartbeats import Heartbeats
from tidegate.engine.store.store import Store
from tools.redis_server import RedisServer

pytestmark = pytest.mark.server

IS_ROOT = os.getuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can change its user")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owners")
    with RedisServer(folder, "--requirepass", "secret", "--appendonly", "yes", "--appendfsync", "always") as server:
        url = server.url.replace("//", "//:secret@")
        with Tidegate(url, folder) as stack, tempfile.TemporaryDirectory() as shared:
            Path(shared).chmod(0o1777)
            stack.redis, stack.store = server, Store.open(url)
            stack.start("adapter", "rq")
            stack.start("admitter").wait_until(stack.store.leader, "the admitter to lead")
            with Lab(stack) as lab:
                machine = lab.new_name()
                roles = {"nobody": [], "daemon": [], "root": [], "stranger": [], machine: ["--machine"]}
                urls = {
                    name: run_cli(url, "create", "user", name, *role).stdout.strip() for name, role in roles.items()
                }
                env = {"TIDEGATE_REDIS_URL": urls[machine], "ONLY_FOR_ROOT": "1"}
                lab.add("--lease", "6", *["--as-owner"] * IS_ROOT, name=machine, env=env)
                yield SimpleNamespace(lab=lab, machine=machine, urls=urls | {None: url}, shared=Path(shared))


def run_as(site, login, script, **options):
    client, options = Client(site.urls[login], namespace=site.lab.name), {"working_dir": str(site.shared), **options}
    return client.submit_command(["/bin/sh", "-c", script], queue=site.lab.name, pool=site.lab.name, **options)


@needs_root
@pytest.mark.parametrize("login", ["nobody", "daemon"])
def test_a_command_and_its_output_file_are_its_owners(site, login):
    user = pwd.getpwnam(login)
    script = "id -G; grep -E '^(Uid|CapPrm)' /proc/self/status; echo $USER $HOME $ONLY_FOR_ROOT $TIDEGATE_REDIS_URL"
    work = run_as(site, login, f"({script}) > /dev/stdout", output=f"{login}/out")
    work.result(30)
    groups = map(str, os.getgrouplist(login, user.pw_gid))
    ids = "Uid:", *[str(user.pw_uid)] * 4, "CapPrm:", "0" * 16
    assert work.logs().decode().split() == [*groups, *ids, login, user.pw_dir]
    assert {path.stat().st_uid for path in (site.shared / login, site.shared / login / "out")} == {user.pw_uid}


@needs_root
def test_the_worker_lends_an_owner_none_of_its_rights(site):
    (private := site.shared / "private").mkdir(0o700)
    (private / "kept").write_text("kept")
    for options in ({"output": str(private / "kept")}, {"working_dir": str(private)}):
        assert "Permission denied" in run_as(site, "nobody", "true", **options).wait(30).message
    assert (private / "kept").read_text() == "kept"


@needs_root
@pytest.mark.parametrize(
    ("login", "message"),
    [(None, "no Redis login proves"), ("root", "runs nothing as root"), ("stranger", "has no Unix user stranger")],
)
def test_only_a_proven_owner_with_an_account_is_run(site, login, message, monkeypatch):
    monkeypatch.setattr("tidegate.engine.client.session.unix_user", lambda: "nobody")
    ended = run_as(site, login, "touch ran").wait(30)
    assert ended.reason == "FailedToStart" and message in ended.message and not (site.shared / "ran").exists()


def test_a_functions_result_is_read_only_from_its_owners_own_file(tmp_path):
    (tmp_path / "other").write_text("1")
    (tmp_path / "result").symlink_to(tmp_path / "other")
    assert [left_by_function(tmp_path / name, os.getuid()) for name in ("other", "absent")] == [b"1", None]
    with pytest.raises(PermissionError):
        left_by_function(tmp_path / "other", os.getuid() + 1)
    with pytest.raises(OSError, match="symbolic links"):
        left_by_function(tmp_path / "result", os.getuid())


def test_a_machines_login_is_enough_to_run_work(site):
    admin = site.lab.stack.store.connection
    admin.acl_log_reset()
    work = run_as(site, "nobody", "echo on; sleep 600", max_execution_seconds=600, grace_seconds=0)
    eventually(lambda: work.logs() and work.status().started_at)
    work.cancel()
    assert work.wait(30).outcome == "Cancelled"
    assert {each["object"] for each in admin.acl_log()} <= {"client|setinfo"}  # The library only tries that.
    assert not [event for event in site.lab.stack.store.log.scan() if event.type == "Rejected"]


def test_nobody_else_can_speak_for_a_machine_and_a_machine_for_nobody_else(site):
    user, machine = (Session(site.urls[name], "tidegate") for name in ("nobody", site.machine))
    report = ReportMachine(name=site.machine, pool="default", allocatable={"cpu": 1})
    waiting = run_as(site, "nobody", "true", requests={"cpu": 50})
    for session, command in (
        (user, report),
        (user, Drain(name=site.machine, policy="Hold")),
        (machine, replace(report, name="other")),
        (machine, Drain(name=site.machine, policy="None")),
        (machine, Submit(name="forged", namespace=site.lab.name, queue=site.lab.name, user="nobody")),
        (machine, Finish(name=waiting.name, namespace=site.lab.name, outcome="Succeeded")),
    ):
        with pytest.raises(RejectedError, match=r"only for administrators|login|is not on machine"):
            session.ask(command)
    keys = user.store.keys
    for session, *command in (
        (user, "HSET", keys.machine(site.machine), "state", "Lost"),
        (user, "LPUSH", f"rq:queue:{keys.machine_queue(site.machine)}", "job"),
        (machine, "HSET", keys.machine("other"), "state", "Lost"),
        (machine, "LPUSH", f"rq:queue:{keys.machine_queue('other')}", "job"),
        (machine, "HSET", keys.payloads_of("nobody"), "digest", "{}"),
        (machine, "HSET", keys.workloads, "default/a", "{}"),
        (machine, "HGETALL", keys.logins),
        *((machine, "XADD", keys.inbox(name), "*", "op", "x") for name in ("control", "submissions", "user:nobody")),
    ):
        with pytest.raises(redis.exceptions.NoPermissionError):
            session.store.connection.execute_command(*command)
    for login in ("nobody", site.machine):
        impostor = site.lab.start("other", env={"TIDEGATE_REDIS_URL": site.urls[login]})
        assert impostor.popen.wait(60) == 1 and "may not register machine other" in impostor.log()


def test_work_outlives_a_restart_of_redis_while_the_admitter_is_away(site):
    stack, admitter = site.lab.stack, site.lab.stack.processes[1]
    work = run_as(site, "nobody", "echo on; until [ -e go ]; do sleep 0.05; done", requests={"nvidia.com/gpu": 1})
    eventually(work.logs)
    admitter.kill()
    stack.redis.kill()
    stack.redis.start()
    stack.store.reconnect()
    heartbeats = Heartbeats(stack.store)
    before = heartbeats.get([site.machine])[site.machine].renewals
    eventually(lambda: heartbeats.get([site.machine])[site.machine].renewals > before + 1)
    admitter.start()
    (site.shared / "go").touch()
    assert (work.wait(60).outcome, work.status().attempt) == ("Succeeded", 1)
