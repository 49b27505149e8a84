"""The Python client, against a real admitter and real RQ workers."""

import os
import subprocess
import sys
import textwrap
from datetime import date

import pytest

from tests.support.stack import Team, running_stack
from tests.support.stories.story import manifest
from tests.support.waiting import eventually, eventually_equal
from tidegate.engine import NotFoundError, RejectedError, TidegateError, WaitTimeoutError, WorkloadEndedError
from tidegate.engine.client.session import Session

TASKS = """
from os import system

def add(a, b=0):
    print("adding")
    return {"sum": a + b}

async def later():
    return "done"

def fail():
    raise KeyError("no such sample")

def give_object():
    return object()

def echo(*args, **kwargs):
    return args, kwargs

def _hidden():
    return 1
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    (folder / "tasks.py").write_text(TASKS)
    worker = ["worker", "--allow-module", "tasks", "--allow-module", "textwrap", "--concurrency", "2"]
    with running_stack(folder, ["adapter", "rq"], worker) as running:
        yield running


@pytest.fixture
def team(stack):
    return Team(stack)


def test_a_function_runs_on_a_worker_and_returns_its_result(team):
    call = team.client.submit_function("tasks.add", [2], {"b": 3}, queue=team.name)
    assert (call.result(), call.logs()) == ({"sum": 5}, b"adding\n")
    assert call.name.startswith("add-")
    assert team.client.submit_function("tasks:later", queue=team.name).result() == "done"
    assert team.client.submit_function(textwrap.dedent, ["  x"], queue=team.name).result() == "x"


def test_arguments_and_results_arrive_equal(team):
    args = (float("inf"), b"ab\xff", {1: "a", (2, 3): None}, {4}, frozenset(), (1, [2.0]), 10**30, True, "é")
    kwargs = {"z": {"b": 1, "a": 2}, "y": {"$type": "set", "value": []}, "nan": float("nan")}
    result = team.client.submit_function("tasks:echo", args, kwargs, queue=team.name).result()
    assert repr(result) == repr((args, kwargs))


@pytest.mark.parametrize(
    ("name", "printed"), [("fail", b"KeyError: 'no such sample'"), ("give_object", b"result is <object")]
)
def test_a_function_that_fails(team, name, printed):
    call = team.client.submit_function(f"tasks:{name}", queue=team.name)
    with pytest.raises(WorkloadEndedError, match=f"Failed: exit code 1: .*{printed.decode()}"):
        call.result()
    assert printed in call.logs()


@pytest.mark.parametrize("function", ["os:system", "tasks:system", "tasks_too:system", "tasks:_hidden", None])
def test_a_worker_runs_only_what_it_allows(team, tmp_path, function):
    command = f"touch {tmp_path}/ran"
    work = team.client.submit_function(function, [command], queue=team.name) if function else team.shell(command)
    ended = work.wait()
    assert ended.outcome == "Failed"
    assert "allow" in ended.message + work.logs().decode()
    assert not (tmp_path / "ran").exists()


def test_what_no_worker_could_run_is_refused_at_once(team):
    with pytest.raises(RejectedError, match="top level of a module"):
        team.client.submit_function(lambda: 1, queue=team.name)
    loop = []
    loop.append(loop)
    for args, told in (
        ([{"a": [date(2025, 1, 1)]}], r"args\[0\]\['a'\]\[0\] is datetime.date"),
        ("ab", "args is 'ab'"),
        ({"a": 1}, "must list the arguments"),
        (["\udcff"], "UTF-8"),
        ([loop], "contains itself"),
    ):
        with pytest.raises(TidegateError, match=told):
            team.client.submit_function("tasks:add", args, queue=team.name)
    with pytest.raises(TypeError, match="list of arguments"):
        team.client.submit_command("ls -l", queue=team.name)
    with pytest.raises(TypeError, match="unknown option cpus"):
        team.client.submit(queue=team.name, cpus=2)
    with pytest.raises(TidegateError, match=r"requests\[cpu\]"):
        team.client.submit(queue=team.name, requests={"cpu": "many"})
    assert team.states() == {}


def test_a_handle_stays_with_its_own_workload(team):
    old = team.client.submit(queue=team.name, name="a")
    old.finish()
    team.client.submit(queue=team.name, name="a")
    old.cancel()
    assert team.states() == {"a": "Admitted"}
    with pytest.raises(NotFoundError):
        old.status()


def test_reserve_holds_the_quota_for_its_block(team):
    with team.client.reserve(queue=team.name, name="a", requests={"cpu": 2}) as quota:
        team.client.submit(queue=team.name, name="b")
        assert (quota.admission.cluster_queue, quota.evicted) == (team.name, False)
        assert team.states() == {"a": "Admitted", "b": "Pending"}
    assert team.states() == {"a": "Succeeded", "b": "Admitted"}


def test_an_exception_fails_the_reservation_and_goes_on(team):
    with pytest.raises(KeyError), team.client.reserve(queue=team.name) as quota:
        raise KeyError("lost")
    assert (quota.workload.status().outcome, quota.workload.status().message) == ("Failed", "its block raised KeyError")


def test_giving_up_waiting_leaves_nothing_in_line(team):
    with pytest.raises(WaitTimeoutError), team.client.reserve(queue=team.name, name="a", count=3, timeout_s=0.05):
        pytest.fail("three CPUs never fit")
    assert team.states() == {"a": "Cancelled"}


def test_an_evicted_reservation_gives_way_and_is_admitted_again(team):
    with team.client.reserve(queue=team.name, name="a") as quota:
        team.cli("stop", "cq", team.name)
        eventually(lambda: quota.evicted)
        team.cli("resume", "cq", team.name)
        assert team.states() == {"a": "Evicting"}
        quota.requeue()
        assert (quota.admission.attempt, quota.evicted) == (2, False)
    assert team.states() == {"a": "Succeeded"}


def test_the_lease_is_renewed_until_the_client_dies(team):
    script = f"""
        import sys
        from tidegate.engine import Client
        with Client(namespace="{team.name}").reserve(queue="{team.name}", name="a", lease_seconds=6):
            sys.stdin.read()
    """
    env = {**os.environ, **team.stack.env}
    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(script)], env=env, stdin=subprocess.PIPE) as holder:
        eventually(lambda: len(team.json("events", "--type", "Renewed")["items"]) >= 2)
        holder.kill()
    eventually_equal(team.states, {"a": "Failed"})


def test_a_report_of_failure_that_is_sent_twice_costs_one_retry(team, monkeypatch):
    work = team.client.submit(queue=team.name, retries=1)
    send = Session.report
    monkeypatch.setattr(Session, "report", lambda session, command: [send(session, command) for _ in range(2)])
    work.finish("Failed")
    assert (work.status().state, work.status().attempt) == ("Admitted", 2)


def test_a_reservation_takes_no_retries_as_nobody_would_run_them(team):
    with pytest.raises(TypeError, match="retries"), team.client.reserve(queue=team.name, retries=1):
        pytest.fail("it is refused before it is submitted")
    assert team.states() == {}


def test_a_priority_class_given_with_a_workload_manifest_sets_its_priority(team):
    team.client.apply(manifest("WorkloadPriorityClass", "urgent", value=7))
    spec = {"queueName": team.name, "podSets": [{"template": {"spec": {"containers": [{"name": "main"}]}}}]}
    work = team.client.submit_manifest(manifest("Workload", "a", spec=spec), priority_class="urgent")
    assert work.status().priority == 7
