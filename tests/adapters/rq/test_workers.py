"""Real workers under faults: a command never outlives its quota, and a restart of Redis disturbs nothing."""

import os
import signal
import sys

import psutil
import pytest
from rq import Queue
from rq.serializers import JSONSerializer

from tests.support.commands import STUBBORN, ancestors, gone, started
from tests.support.stack import Team, running_stack
from tests.support.waiting import eventually, eventually_equal
from tidegate.engine.store.rq.runs import Runs


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    commands = [["adapter", "rq"], ["adapter", "rq"], ["worker", "--allow-commands", "--concurrency", "3"]]
    durable = ["--appendonly", "yes", "--appendfsync", "always"]
    with running_stack(tmp_path_factory.mktemp("workers"), *commands, redis_options=durable) as running:
        yield running


@pytest.fixture
def team(stack):
    return Team(stack)


def test_eviction_is_sigterm_then_grace_then_sigkill_then_release(team, tmp_path):
    script = "trap 'touch $0' TERM; setsid sleep 600 & echo $$ $!; while :; do sleep 0.1; done 2>/dev/null"
    work = team.shell(script, tmp_path / "termed", grace_seconds=1)
    processes = started(work)
    team.cli("stop", "cq", team.name)
    eventually_equal(lambda: work.status().state, "Pending")
    assert gone(processes)
    assert (tmp_path / "termed").exists()
    times = {event.type: event.at for event in team.stack.store.log.scan() if event.workload.endswith(work.name)}
    assert times["Released"] - times["Evicted"] >= 1000


def test_the_grace_period_covers_a_program_under_a_shell(team):
    saves = "trap 'sleep 0.5; echo saved; exit' TERM; echo up; while :; do sleep 0.05; done 2>/dev/null"
    work = team.shell('sh -c "$0"; echo never', saves, grace_seconds=600)
    eventually(work.logs)
    work.cancel()
    assert (work.wait().outcome, work.logs()) == ("Cancelled", b"up\nsaved\n")


def test_a_preempted_command_makes_way_and_runs_again(team, tmp_path):
    queue = team.json("get", "cq", team.name)
    queue["spec"]["preemption"] = {"withinClusterQueue": "LowerPriority"}
    team.client.apply(queue)
    script = 'echo low >> "$0"; echo up; [ $TIDEGATE_ATTEMPT = 2 ] || sleep 600'
    low = team.shell(script, tmp_path / "order", requests={"cpu": 2})
    eventually(low.logs)
    team.shell('echo high >> "$0"', tmp_path / "order", priority=10)
    assert low.wait().outcome == "Succeeded"
    assert (tmp_path / "order").read_text().split() == ["low", "high", "low"]


def test_what_a_command_leaves_behind_ends_with_it(team):
    work = team.shell("setsid sleep 600 & echo $!")
    assert work.wait().outcome == "Succeeded"
    assert not psutil.pid_exists(int(work.logs()))


@pytest.mark.parametrize("victims", ["command", "keeper", "worker", "keeper worker"])
def test_a_kill_fails_the_workload_only_once_the_command_is_gone(team, victims):
    work = team.shell(STUBBORN, requests={"cpu": 2})
    following = team.shell("true")
    processes = started(work)
    chain = {"command": processes[0], **ancestors(processes[0])}
    for victim in victims.split():
        chain[victim].kill()
    assert work.wait(timeout_s=30).outcome == "Failed"
    assert gone(processes)
    assert following.wait().outcome == "Succeeded"


def test_a_command_dies_with_its_supervisor_and_is_reported(team):
    supervisor = team.stack.start("worker", "--allow-commands", "--pool", team.name, "-c", "1")
    work = team.shell(STUBBORN, pool=team.name)
    processes = started(work)
    chain = ancestors(processes[0])
    supervisor.popen.kill()
    assert work.wait(timeout_s=30).reason == "WorkerLost"
    assert gone(processes)
    eventually(lambda: gone(chain.values()))


def test_the_kernel_kills_a_commands_group_when_every_process_of_its_worker_is_killed_at_once(team):
    team.stack.start("worker", "--allow-commands", "--pool", team.name, "-c", "1")
    processes = started(team.shell("sleep 600 & echo $$ $!; wait", pool=team.name))
    chain = ancestors(processes[0])
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in chain.values():
            process.send_signal(number)
    eventually(lambda: gone(processes), timeout_s=30)


def test_one_keeper_runs_command_after_command_and_leaks_no_file(team):
    worker = team.stack.start("worker", "--allow-commands", "--pool", team.name, "-c", "1")
    works = [team.shell("echo $PPID; ls /proc/$$/fd; true", pool=team.name) for _ in range(4)]
    assert [work.wait().outcome for work in works] == ["Succeeded"] * 4
    assert len({work.logs().split()[0] for work in works}) == 1
    assert {tuple(work.logs().split()[1:]) for work in works} == {(b"0", b"1", b"2")}
    processes = psutil.Process(worker.pid).children(recursive=True)
    assert worker.stop() == 0
    assert gone(processes)


def test_a_worker_calls_no_name_that_an_rq_job_holds(team, tmp_path):
    queue = Queue("tidegate.default", team.stack.redis.client, serializer=JSONSerializer)
    job = queue.enqueue(os.system, f"touch {tmp_path}/ran")
    eventually(lambda: not queue.fetch_job(job.id))
    assert not (tmp_path / "ran").exists()


def test_real_use_of_cpu_and_memory_is_published(team):
    busy = "data = b'x' * 50_000_000\nwhile True: pass"
    work = team.shell('"$0" -c "$1" & wait', sys.executable, busy)

    def measured():
        runs = [run for run in Runs(team.stack.store).all().values() if run.uid == work.uid]
        return any(run.millicores and (run.memory_bytes or 0) > 50_000_000 for run in runs)

    eventually(measured)
    work.cancel()


def test_two_adapters_start_each_command_once(team, tmp_path):
    team.submit("--array", "1-20", "--wait", "sh", "-c", 'echo $TIDEGATE_ARRAY_INDEX >> "$0"', tmp_path / "starts")
    assert sorted(map(int, (tmp_path / "starts").read_text().split())) == list(range(1, 21))
    eventually_equal(lambda: [run for run in Runs(team.stack.store).all().values() if team.name in run.workload], [])


def test_everything_rides_out_a_restart_of_redis(team, tmp_path):
    script = 'echo before; until [ -e "$0" ]; do sleep 0.05; done; echo "$1"; touch "$0.done"'
    ends_meanwhile = team.shell(script, tmp_path / "a", "during")
    runs_through = team.shell(script, tmp_path / "b", "after")
    follower = team.stack.start("logs", "-f", runs_through.name, "-n", team.name)
    eventually(lambda: ends_meanwhile.logs() and follower.log())
    team.stack.redis.kill()
    (tmp_path / "a").touch()
    eventually((tmp_path / "a.done").exists)
    team.stack.redis.start()
    (tmp_path / "b").touch()
    for work, output in ((ends_meanwhile, b"before\nduring\n"), (runs_through, b"before\nafter\n")):
        assert (work.wait().outcome, work.status().attempt, work.logs()) == ("Succeeded", 1, output)
    assert (follower.popen.wait(60), follower.log()) == (0, "before\nafter\n")
    assert team.shell("true").wait().outcome == "Succeeded"
    assert all(process.running for process in team.stack.processes[:4])
    assert "Traceback" not in "".join(process.log() for process in team.stack.processes[1:4])


def test_a_run_is_renewed_and_ended_while_redis_is_full(team, tmp_path):
    work = team.shell('echo up; until [ -e "$0" ]; do sleep 0.05; done', tmp_path / "go")
    eventually(work.logs)

    def runs():
        return [run for run in Runs(team.stack.store).all().values() if run.uid == work.uid]

    team.stack.redis.client.config_set("maxmemory", 1)
    try:
        renewals = runs()[0].renewals
        eventually(lambda: runs()[0].renewals > renewals)
        (tmp_path / "go").touch()
        eventually(lambda: all(each.ending for each in runs()))
    finally:
        team.stack.redis.client.config_set("maxmemory", 0)
    assert work.wait().outcome == "Succeeded"
