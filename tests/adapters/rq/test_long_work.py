"""Long work outlives outages and stopped workers, and never runs twice at once. Leases are scaled down to 2 s."""

import contextlib
import os
import signal
import time

import psutil
import pytest

from tests.support.commands import STUBBORN, ancestors, gone, paused, started
from tests.support.stack import Team, running_stack
from tests.support.waiting import eventually, eventually_equal

UNTIL_TOLD = 'setsid sleep 600 & echo $$ $!; until [ -e "$0" ]; do sleep 0.05; done; echo done'
CHECKPOINTS = """
[ -e "$0" ] && exec cat "$0"
trap 'sleep 0.3; echo checkpoint > "$0"; exit 0' TERM
echo $$; while :; do sleep 0.05; done 2>/dev/null
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    durable = ["--appendonly", "yes", "--appendfsync", "always"]
    with running_stack(tmp_path_factory.mktemp("long"), ["adapter", "rq"], redis_options=durable) as running:
        yield running


@pytest.fixture
def team(stack):
    return Team(stack)


@pytest.fixture
def start_worker(team):
    with contextlib.ExitStack() as workers:

        def start(*options):
            worker = team.stack.start("worker", "--allow-commands", "--pool", team.name, "-c", "2", *options)
            workers.callback(worker.kill)
            return worker

        yield start


def events_of(team, work):
    return [event for event in team.stack.store.log.scan() if event.workload == f"{team.name}/{work.name}"]


def test_a_command_outlives_redis_and_the_admitter_for_longer_than_its_lease_and_time_limit(
    team, start_worker, tmp_path
):
    start_worker("--lease", "2")
    work = team.shell(UNTIL_TOLD, tmp_path / "go", pool=team.name, max_execution_seconds=6)
    processes, admitter = started(work), team.stack.processes[0]
    eventually(lambda: work.status().started_at)
    team.stack.redis.kill()
    admitter.kill()
    try:
        eventually(lambda: paused(processes[1:]))
        time.sleep(5)
    finally:
        team.stack.redis.start()
        admitter.start()
    eventually(lambda: not paused(processes[1:]))
    eventually(lambda: work.status().paused_ms >= 5000)
    (tmp_path / "go").touch()
    ended = work.wait()
    assert (ended.outcome, ended.attempt, work.logs().splitlines()[1:]) == ("Succeeded", 1, [b"done"])
    types = [event.type for event in events_of(team, work)]
    assert (types.count("Finished"), types.count("Started"), "Evicted" in types) == (1, 1, False)


def test_a_cut_off_command_is_paused_before_the_next_attempt_starts_and_never_goes_on(team, start_worker, tmp_path):
    start_worker("--lease", "2")
    script = 'echo $$; while echo $TIDEGATE_ATTEMPT >> "$0"; [ $TIDEGATE_ATTEMPT = 1 ]; do sleep 0.05; done'
    work = team.shell(script, tmp_path / "ticks", pool=team.name, retries=1)
    processes = started(work)
    worker = ancestors(processes[0])["worker"]
    worker.suspend()
    try:
        start_worker()
        assert (work.wait().outcome, work.status().attempt, gone(processes)) == ("Succeeded", 2, False)
    finally:
        worker.resume()
    eventually(lambda: gone(processes))
    ticks = (tmp_path / "ticks").read_text().split()
    assert (ticks, set(ticks)) == (sorted(ticks), {"1", "2"})


def test_the_first_signal_lets_work_finish_and_the_second_gives_it_its_grace_period(team, start_worker, tmp_path):
    worker = start_worker()
    finishing = team.shell(UNTIL_TOLD, tmp_path / "go", pool=team.name)
    endless = team.shell(STUBBORN, pool=team.name, grace_seconds=1)
    started(finishing)
    processes = started(endless)
    worker.send_signal(signal.SIGTERM)
    eventually(lambda: "signal again" in worker.log())
    (tmp_path / "go").touch()
    assert finishing.wait().outcome == "Succeeded"
    assert not gone(processes)
    signalled_at = time.monotonic()
    assert worker.stop() == 0
    assert time.monotonic() - signalled_at >= 1
    assert gone(processes)
    eventually_equal(lambda: endless.status().attempt, 2)
    assert (endless.status().state, endless.status().failures) == ("Admitted", 0)


@pytest.mark.parametrize("how", ["hangup", "systemd, KillMode=mixed", "every process"])
def test_at_a_reboot_work_checkpoints_and_then_queues_again(team, start_worker, tmp_path, monkeypatch, how):
    if "systemd" in how:
        (tmp_path / "systemctl").write_text("#!/bin/sh\necho stopping; exit 1\n")
        (tmp_path / "systemctl").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    worker = start_worker()
    work = team.shell(CHECKPOINTS, tmp_path / "saved", pool=team.name)
    (command,) = started(work)
    others = [*reversed(ancestors(command).values()), command] if how == "every process" else []
    for process in others or [psutil.Process(worker.pid)]:
        process.send_signal(signal.SIGHUP if how == "hangup" else signal.SIGTERM)
    assert worker.popen.wait(30) == 0
    start_worker()
    ended = work.wait()
    assert (ended.outcome, ended.attempt, ended.failures, work.logs()) == ("Succeeded", 2, 0, b"checkpoint\n")
    assert "was stopped (WorkerStopped)" in team.cli("history", work.name).stdout


def test_work_queues_again_even_if_a_shutdown_kills_its_stopping_worker(team, start_worker):
    worker = start_worker("--lease", "2")
    work = team.shell("trap 'echo told' TERM; echo $$; while :; do sleep 0.05; done 2>/dev/null", pool=team.name)
    chain = ancestors(started(work)[0])
    worker.send_signal(signal.SIGHUP)
    eventually(lambda: b"told" in work.logs())
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in chain.values():
            process.send_signal(number)
    eventually_equal(lambda: (work.status().attempt, work.status().outcome), (2, None))


@pytest.mark.parametrize("adapter_restarts", [False, True])
def test_work_queues_again_if_its_worker_is_stopped_while_redis_is_away(team, start_worker, tmp_path, adapter_restarts):
    worker, adapter = start_worker("--lease", "4"), team.stack.processes[1]
    work = team.shell(CHECKPOINTS.replace("sleep 0.3; ", ""), tmp_path / "saved", pool=team.name, grace_seconds=1)
    started(work)
    away = [team.stack.redis, adapter] if adapter_restarts else [team.stack.redis]
    for each in away:
        each.kill()
    try:
        worker.send_signal(signal.SIGHUP)
        assert worker.popen.wait(60) == 0
    finally:
        for each in away:
            each.start()
    start_worker()
    ended = work.wait(timeout_s=120)
    assert (ended.outcome, ended.attempt, ended.failures) == ("Succeeded", 2, 0)


def test_a_time_limit_counts_from_the_commands_start(team, start_worker):
    quick = team.shell("true", pool=team.name, max_execution_seconds=1)
    endless = team.shell("sleep 600", pool=team.name, max_execution_seconds=1)
    time.sleep(1.2)
    assert (quick.status().state, endless.status().state) == ("Admitted", "Admitted")
    start_worker()
    assert quick.wait().outcome == "Succeeded"
    eventually_equal(lambda: endless.status().state, "Pending")
    times = {event.type: event.at for event in events_of(team, endless)}
    assert times["Evicted"] - times["Started"] >= 1000
    assert endless.status().deactivation_cause == "MaximumExecutionTimeExceeded"
