"""A shared, password-protected installation, as its administrator and its users see it."""

import json
from types import SimpleNamespace

import pytest

from tests.support.stack import run_cli
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually
from tidegate.engine import Client
from tidegate.engine.defaults import unix_user
from tools.redis_server import RedisServer

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    with RedisServer(folder, "--requirepass", "root", "--appendonly", "yes") as redis:
        root = redis.url.replace("//", "//:root@")
        with Tidegate(root, folder) as tidegate:
            for command in ("admitter", "adapter rq", "worker --allow-commands --allow-module math -c 2"):
                tidegate.start(*command.split())
            roles = {"ada": [], "bob": [], "wall": ["--viewer"], "boss": ["--admin"]}
            urls = {name: run_cli(root, "create", "user", name, *role).stdout.strip() for name, role in roles.items()}
            eventually(lambda: "leading" in tidegate.logs())
            yield SimpleNamespace(redis=redis, root=root, **urls)


@pytest.fixture
def cli(lab, request):
    """Runs a command as someone, in a namespace of the test's own that has a queue `default`."""
    namespace = request.node.name.replace("_", "-")[:40].strip("-")

    def run(who, line, *words, **options):
        return run_cli(getattr(lab, who), "-n", namespace, *line.split(), *words, **options)

    run.namespace = namespace
    run("boss", f"create queue {namespace} --cpu 1")
    local_queue = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue", "metadata": {"name": "default"}}
    run("boss", "apply -f -", stdin=json.dumps(local_queue | {"spec": {"clusterQueue": namespace}}))
    return run


def names(result):
    return [line.partition("/")[2] for line in result.stdout.split()]


def test_users_are_created_listed_and_deleted(lab):
    made = run_cli(lab.boss, "create", "user", "eve")
    url = made.stdout.strip()
    assert (made.output, url.startswith("redis://tidegate+eve:")) == (f"{url}\n", True)
    assert "exists" in run_cli(lab.root, "create", "user", "eve", code=1).output
    listed = [line.split()[:2] for line in run_cli(lab.root, "get", "users").stdout.splitlines()]
    assert listed[1:] == [["ada", "user"], ["bob", "user"], ["boss", "admin"], ["eve", "user"], ["wall", "viewer"]]
    for command in ("create user mallory --admin", "delete user ada", "get users"):
        assert "does not let this user" in run_cli(url, *command.split(), code=1).output
    assert run_cli(lab.root, "delete", "user/eve").stdout == "user/eve deleted\n"
    assert "refused the login" in run_cli(url, "get", "workloads", code=1).output
    assert "not found" in run_cli(lab.root, "delete", "user", "eve", code=1).output


def test_output_and_arguments_are_their_owners(lab, cli):
    assert "s3cret" in cli("ada", "submit --name a --env KEY=s3cret --wait -- printenv KEY").stdout
    for who in ("ada", "boss", "root"):
        assert cli(who, "logs a").stdout == "s3cret\n"
        assert "printenv KEY" in cli(who, "inspect workload a").stdout
    for who in ("bob", "wall"):
        assert "only its owner and administrators" in cli(who, "logs a", code=1).output
        for line in ("inspect workload a", "get wl -o yaml", "history a", "explain a", "events", "top", "usage"):
            assert not {"s3cret", "printenv"} & set(cli(who, line).output.split())
    assert "does not let this user" in cli("wall", "submit -- true", code=1).output
    assert "stop is only for administrators" in cli("bob", f"stop clusterqueue {cli.namespace}", code=1).output
    with Client(lab.ada, namespace=cli.namespace) as client:
        assert client.submit_function("math:sqrt", [9]).result(60) == 3
        with client.reserve(timeout_s=60) as reservation:
            assert reservation.workload.status().login == "ada"


def test_listing_and_cancelling_by_owner(cli):
    for who in ("ada", "bob", "root"):
        cli(who, f"submit --name of-{who} --cpu 2 -- true")
    cli("ada", "submit --name sweep --array 0-1 --cpu 2 -- true")
    assert names(cli("ada", "get wl --mine -o name")) == ["of-ada", "sweep-0", "sweep-1"]
    assert names(cli("root", "get wl --mine -o name")) == ["of-root"]
    assert names(cli("wall", "get wl --user bob -o name")) == ["of-bob"]
    assert f"{unix_user()} (unproven)" in cli("wall", "get wl of-root -o wide").stdout

    assert "belongs to ada" in cli("bob", "cancel sweep", code=1).output
    assert "belongs to ada" in cli("bob", "delete workload of-ada", code=1).output
    assert "leaving 5" in cli("boss", "cancel --all").stderr
    assert cli("root", "cancel --all").stdout == "workload/of-root cancelled\n"
    assert cli("bob", "cancel --all-users", code=1).stdout == "workload/of-bob cancelled\n"
    assert cli("boss", "cancel --all-users").stdout.count("cancelled") == 3
    history = cli("ada", "history of-ada").stdout
    assert ("to LocalQueue default by ada" in history, "Cancelled by boss" in history) == (True, True)
    assert f"Cancelled by {unix_user()} (unproven)" in cli("ada", "history of-root").stdout

    assert "no workload matches team=typo" in cli("ada", "cancel -l team=typo", code=1).stderr
    deleted = cli("root", "delete workloads --all")
    assert (deleted.stdout, "leaving 4" in deleted.stderr) == ("workload/of-root deleted\n", True)
    assert cli("bob", "delete workloads --all").stdout == "workload/of-bob deleted\n"
    assert cli("boss", "delete workloads --all-users").stdout.count("deleted") == 3


def test_a_user_steers_their_own_work_and_nobody_elses(cli):
    cli("ada", "submit -q default --name a")
    cli("ada", "wait a --for admitted")
    for line in ("stop workload a", "finish a", "cancel --user ada"):
        assert "belongs to ada" in cli("bob", line, code=1).output
    for line in ("stop workload a", "release a", "resume workload a", "wait a --for admitted"):
        cli("ada", line)
    assert cli("boss", "cancel --user ada").stdout == "workload/a cancelled\n"
    assert "use another name" in cli("bob", "submit --name a -- true", code=1).output
    assert cli("ada", "delete workload a").stdout == "workload/a deleted\n"
    history = [" ".join(line.split()) for line in cli("wall", "history a").stdout.splitlines()]
    for deed in ("Deactivated by ada", "resumed by ada", "deleted by ada"):
        assert any(deed in line for line in history), history
    cli("root", f"stop clusterqueue {cli.namespace}")
    changes = [line for line in cli("wall", "events -A --type Applied").stdout.splitlines() if cli.namespace in line]
    assert (changes[0].endswith("by=boss"), changes[-1].endswith(f"by={unix_user()} (unproven)")) == (True, True)


def test_usage_by_user(cli):
    for who in ("ada", "ada", "bob", "root"):
        cli(who, "submit --wait -- true")
    report = json.loads(cli("wall", "usage --by user -o json").stdout)
    admissions = {row["name"]: row["admissions"] for row in report["rows"]}
    assert admissions == {"ada": 2, "bob": 1, f"{unix_user()} (unproven)": 1}
    hours = sum(row["hours"]["cpu"] for row in report["rows"])
    assert hours == pytest.approx(report["total"]["hours"]["cpu"], abs=1e-8)


def test_logins_outlive_a_restart_of_redis(lab, cli):
    with Client(lab.ada, namespace=cli.namespace) as client:
        work = client.submit(requests={"cpu": 2})
        lab.redis.stop()
        lab.redis.start()
        assert work.status().login == "ada"
    cli("bob", "submit --wait -- true")
