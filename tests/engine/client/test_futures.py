"""The `concurrent.futures.Executor`, against a real admitter and real workers."""

import concurrent.futures
import json
import statistics
import textwrap
import threading
from functools import partial

import pytest

from tests.support.stack import Team, running_stack
from tests.support.waiting import eventually
from tidegate.engine import DeactivatedError, NotFoundError, RejectedError, WorkloadEndedError
from tidegate.engine.store.log import Log
from tidegate.engine.store.views import Views

TASKS = """
import json, os, time

class OnlyHere(Exception):
    pass

def divide(a, b):
    return a / b

def after(path, value):
    while not os.path.exists(path):
        time.sleep(0.02)
    return value

def fail(how):
    if how == "file":
        open("/no/such/file")
    if how == "json":
        json.loads("{")
    if how == "object":
        raise ValueError(object())
    if how == "exit":
        os._exit(3)
    raise OnlyHere("unknown to the client")
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("futures")
    (folder / "tasks.py").write_text(TASKS)
    allowed = [word for module in ("tasks", "textwrap", "statistics") for word in ("--allow-module", module)]
    with running_stack(folder, ["adapter", "rq"], ["worker", *allowed, "--concurrency", "2"]) as running:
        yield running


@pytest.fixture
def team(stack):
    return Team(stack)


@pytest.fixture
def executor(team):
    made = team.client.executor(queue=team.name)
    yield made
    team.cli("cancel", "--all")
    made.shutdown(cancel_futures=True)


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "open"


def test_an_executor_says_so_if_no_worker_serves_its_pool(team, executor, caplog):
    assert executor.submit("tasks:divide", 4, 2).result(60) == 2
    caplog.clear()
    team.client.executor(queue=team.name)
    assert not caplog.text
    team.client.executor(queue=team.name, pool="empty")
    assert "tidegate worker --allow-module MODULE --pool empty" in caplog.text


def test_map_keeps_order_and_a_chunk_is_one_workload(team, executor):
    assert list(executor.map("tasks:divide", range(7), [2] * 9, chunksize=3)) == [each / 2 for each in range(7)]
    assert len(team.client.workloads()) == 3
    assert list(executor.map(partial(textwrap.indent, prefix=">"), "ab")) == [">a", ">b"]
    assert list(executor.map(textwrap.dedent, [])) == []
    with pytest.raises(ValueError, match="chunksize"):
        executor.map(textwrap.dedent, "a", chunksize=0)


def test_map_raises_the_functions_own_exception_in_its_place(executor):
    results = executor.map("tasks:divide", [4, 1], [2, 0])
    assert next(results) == 2
    with pytest.raises(ZeroDivisionError) as raised:
        next(results)
    assert "return a / b" in raised.value.__cause__.__notes__[0]
    assert raised.value.__cause__.workload.outcome == "Failed"


def test_exceptions_arrive_as_themselves_where_they_can(executor):
    futures = [executor.submit("tasks:fail", how) for how in ("file", "json", "object", "own", "exit")]
    no_file, bad_json, unsendable, unknown, died = (each.exception() for each in futures)
    assert (type(no_file), no_file.filename) == (FileNotFoundError, "/no/such/file")
    assert (type(bad_json), bad_json.pos) == (json.JSONDecodeError, 1)
    assert (type(unsendable), str(unsendable)[:7]) == (ValueError, "<object")
    assert type(unknown) is type(died) is WorkloadEndedError
    assert "OnlyHere: unknown to the client" in str(unknown)
    assert isinstance(executor.submit(statistics.mean, []).exception(), statistics.StatisticsError)


def test_what_cannot_be_sent_raises_at_once_and_nothing_runs(team, executor):
    with pytest.raises(RejectedError, match="top level"):
        executor.submit(lambda: 1)
    with pytest.raises(TypeError, match="cannot be sent"):
        executor.map(textwrap.dedent, ["a", object()])
    with pytest.raises(RejectedError, match="over the limit"):
        executor.submit(textwrap.dedent, "a" * 3_000_000)
    with team.client.executor(queue=team.name, after=["nothing"]) as refused:
        assert isinstance(refused.submit(textwrap.dedent, "a").exception(), RejectedError)
    assert team.client.workloads() == []


def test_only_a_call_that_waits_can_be_cancelled(executor, gate, monkeypatch):
    slow = [executor.submit("tasks:after", str(gate), each) for each in range(2)]
    waiting, by_hand, deleted = (executor.submit(textwrap.dedent, "a") for _ in range(3))
    eventually(lambda: all(each.running() for each in slow) and deleted.workload.status())
    assert (slow[0].cancel(), waiting.cancel(), waiting.cancel()) == (False, True, True)
    assert waiting.workload.status().outcome == "Cancelled"
    by_hand.workload.cancel()
    assert concurrent.futures.wait([waiting, by_hand], 10).done == {waiting, by_hand}
    assert by_hand.cancelled()
    assert deleted.cancel()

    # As when the news of its admission is still on its way.
    with monkeypatch.context() as patch:
        answers = iter([False])
        patch.setattr(slow[0], "running", lambda: next(answers, True))
        assert not slow[0].cancel()
    slow[1].workload.cancel()
    assert slow[1].exception().workload.outcome == "Cancelled"
    gate.touch()
    assert slow[0].result() == 0


def test_wait_and_as_completed_see_calls_as_they_end(executor, gate):
    slow, quick = executor.submit("tasks:after", str(gate), "slow"), executor.submit(textwrap.dedent, " quick")
    assert concurrent.futures.wait([slow, quick], return_when="FIRST_COMPLETED") == ({quick}, {slow})
    ended = concurrent.futures.as_completed([slow, quick])
    assert next(ended) is quick
    gate.touch()
    assert next(ended).result() == "slow"


def test_a_map_that_times_out_cancels_what_has_not_started(team, executor, gate):
    with pytest.raises(TimeoutError):
        list(executor.map(partial(textwrap.indent, "a"), "ab", timeout=0))
    executor.shutdown()
    with team.client.executor(queue=team.name, name="slow") as other:
        with pytest.raises(TimeoutError):
            list(other.map("tasks:after", [str(gate)] * 5, range(5), timeout=1))
        gate.touch()
    states = [state for name, state in team.states().items() if name.startswith("slow-")]
    assert sorted(states) == ["Cancelled"] * 3 + ["Succeeded"] * 2


def test_shutdown_waits_for_calls_and_callbacks_and_leaves_no_thread(executor, gate):
    futures, heard = [executor.submit("tasks:after", str(gate), each) for each in range(4)], []
    futures[0].add_done_callback(lambda done: heard.append(done.result()))
    eventually(futures[1].running)
    executor.shutdown(wait=False, cancel_futures=True)
    assert [each.cancelled() for each in futures] == [False, False, True, True]
    with pytest.raises(RuntimeError, match="after shutdown"):
        executor.submit(textwrap.dedent, "a")
    gate.touch()
    executor.shutdown()
    assert (heard, futures[1].result(0)) == ([0], 1)
    eventually(lambda: not any(each.name.startswith("tidegate-") for each in threading.enumerate()))


def test_a_call_that_runs_out_of_time_fails_its_future(team, gate):
    with team.client.executor(queue=team.name, max_execution_seconds=1, grace_seconds=0) as executor:
        assert isinstance(executor.submit("tasks:after", str(gate), 1).exception(), DeactivatedError)


def test_waiting_costs_nothing_for_each_future_and_survives_a_gap_in_the_log(team, monkeypatch):
    read, workloads, continuation = [], Views.workloads, Log.continuation
    monkeypatch.setattr(Views, "workloads", lambda views, keys: read.extend(keys) or workloads(views, keys))
    executor = team.client.executor(queue=team.name, requests={"cpu": 9})
    futures = [executor.submit(textwrap.dedent, str(each)) for each in range(300)]
    eventually(lambda: len(team.client.workloads()) == 300)
    for future in futures[:20]:
        future.workload.cancel()
        concurrent.futures.wait([future])
    assert len(read) <= 3 * 300 + 2 * 20

    def misses_events(*args, **kwargs):
        return None if continuation(*args, **kwargs) else []

    monkeypatch.setattr(Log, "continuation", misses_events)
    for future in futures[20:22]:
        team.cli("delete", "wl", future.workload.name)
        assert isinstance(future.exception(10), NotFoundError)
    executor.shutdown(cancel_futures=True)
    assert set(team.states().values()) == {"Cancelled"}
