"""Workers that are machines: registering, room, devices, draining and loss. Leases are scaled down to 2 s."""

import os
import signal

import psutil
import pytest

from tests.support.commands import ancestors, gone, started
from tests.support.machines import GPU, Lab, power_off
from tests.support.stack import running_stack
from tests.support.waiting import eventually, eventually_equal
from tidegate.engine.client.session import Session
from tidegate.engine.client.work.sending import missing_worker
from tidegate.engine.store.rq.runs import Runs

HOLDS = 'echo "[$CUDA_VISIBLE_DEVICES]"; until [ -e "$0" ]; do sleep 0.05; done'
ONCE_FOR_LONG = 'echo $$; [ "$TIDEGATE_ATTEMPT" -gt 1 ] || exec sleep 600'


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("machines"), ["adapter", "rq"]) as running:
        yield running


@pytest.fixture
def lab(stack):
    with Lab(stack) as lab:
        yield lab


def causes(work):
    return {each.cause or each.reason: each.count for each in work.status().evictions}


def test_commands_get_their_own_devices_and_wait_for_room_without_quota(lab, tmp_path):
    machine = lab.add("--memory", "8g", "--label", "room=a")
    assert lab.node(machine).status.allocatable == {"cpu": "4", "memory": "8Gi", "pods": "256", GPU: "2"}
    first, second = (lab.run(HOLDS, tmp_path / name, gpus=1) for name in "ab")
    third = lab.run("echo [$CUDA_VISIBLE_DEVICES] $CUDA_DEVICE_ORDER", gpus=1)
    assert sorted(eventually(each.logs) for each in (first, second)) == [b"[0]\n", b"[1]\n"]
    assert not third.status().holds_quota and "waits for room on a machine" in lab.reason(third)
    row = lab.cli("get", "node", machine).stdout
    assert "2/2" in row and first.name in row and "root" in row

    show = 'echo "[${CUDA_VISIBLE_DEVICES-unset}] $OMP_NUM_THREADS $TIDEGATE_RANK/$TIDEGATE_NODES ${MASTER_ADDR-none}"'
    plain = lab.run(show, requests={"cpu": 2}, env={"CUDA_VISIBLE_DEVICES": "0"}, node_selector={"room": "a"})
    own = lab.run(show, env={"OMP_NUM_THREADS": "7"})
    assert [each.result(30) or each.logs() for each in (plain, own)] == [b"[] 2 0/1 none\n", b"[] 7 0/1 none\n"]

    (tmp_path / "b").touch()
    third.result(30)
    assert third.logs() == second.logs().strip() + b" PCI_BUS_ID\n"

    too_large = lab.submit("--pool", lab.name, "--gpu", 3, "true").stdout
    assert "none of the 1 machine(s)" in too_large and "1 with too little nvidia.com/gpu" in too_large
    assert "ruled out by nodeSelector" in lab.submit("--pool", lab.name, "--node-selector", "room=b", "true").stdout
    assert "runs once" in lab.run("true", count=2).wait(30).message

    twin = lab.start(machine)
    assert twin.popen.wait(60) == 1 and f"machine {machine} has a worker already" in twin.log()


def test_submit_does_not_warn_of_a_missing_worker_before_the_adapter_has_seen_a_new_machine(lab, stack):
    adapter = stack.processes[1]
    eventually(lambda: Runs(stack.store).are_present(lab.name)[0])
    assert "no worker serves" in missing_worker(session := Session(stack.redis_url, stack.store.instance), lab.name)
    adapter.send_signal(signal.SIGSTOP)
    try:
        lab.add()
        Runs(stack.store).mark_present()
        assert missing_worker(session, lab.name) is None
    finally:
        adapter.send_signal(signal.SIGCONT)


def test_work_that_came_before_the_first_machine_runs_on_it(lab):
    early, pair = lab.run("echo $CUDA_VISIBLE_DEVICES", gpus=2), lab.run("true", nodes=2)
    assert "has no machines" in lab.reason(pair)
    lab.add()
    early.result(30)
    assert early.logs() == b"0,1\n" and pair.status().attempt == 0


def test_drain_moves_work_through_the_normal_stop_outlasts_a_restart_and_is_undone(lab):
    first = lab.add()
    work = lab.run("trap 'echo saved; exit' TERM; echo on; [ $TIDEGATE_ATTEMPT -gt 1 ] || sleep 600 & wait", gpus=2)
    eventually(work.logs)
    lab.cli("drain", first, "--keep-already-running")
    waiting = lab.run("true")
    assert work.status().state == "Admitted" and "no machine in service" in lab.reason(waiting)
    lab.cli("drain", first)
    explained = lab.cli("explain", waiting.name).stdout
    assert "waits for a machine that is drained or down" in explained and f"end the drain of {first}" in explained
    second = lab.add()
    assert work.wait(30).hosts == [second] and work.logs(1) == b"on\nsaved\n" and causes(work) == {"Drained": 1}

    for name in (first, second):
        assert lab.workers[name].stop() == 0
        eventually(lambda name=name: not lab.node(name).is_ready)
    lab.add(name=first)
    assert not lab.node(first).takes_pods
    lab.cli("drain", first, "--undo")
    assert lab.run("true").wait(30).hosts == [first]
    assert "there is no machine" in lab.cli("drain", "nowhere", code=1).stderr

    lab.cli("delete", "node", second)
    eventually(lambda: not lab.stack.store.connection.exists(lab.stack.store.keys.machine(second)))
    assert lab.node(second) is None


def test_a_lost_machines_work_runs_elsewhere_with_no_retry_and_the_machine_can_return(lab):
    first = lab.add("--lease", "2")
    work = lab.run(ONCE_FOR_LONG, gpus=1)
    started(work)
    second = lab.add()
    power_off(lab.workers[first])
    ended = work.wait(60)
    assert (ended.outcome, ended.hosts, ended.attempt, ended.failures) == ("Succeeded", [second], 2, 0)
    assert causes(work) == {"MachineLost": 1} and "NotReady" in lab.cli("get", "node", first).stdout
    assert f"machine {first} is lost" in lab.cli("history", work.name).stdout
    lab.add(name=first)


def test_a_stopping_worker_takes_no_more_and_a_killed_one_loses_no_work(lab):
    machine = lab.add()
    killed = lab.run(ONCE_FOR_LONG, gpus=2)
    ancestors(started(killed)[0])["worker"].kill()
    assert (killed.wait(30).outcome, causes(killed)) == ("Succeeded", {"MachineLost": 1})

    stopped = lab.run(ONCE_FOR_LONG)
    started(stopped)
    lab.workers[machine].send_signal(signal.SIGTERM)
    eventually(lambda: not lab.node(machine).takes_pods)
    assert stopped.status().state == "Admitted"
    assert lab.workers[machine].stop() == 0
    eventually_equal(lambda: (stopped.status().state, stopped.status().attempt), ("Pending", 1))


def test_a_gpu_that_a_killed_workers_leftover_has_is_not_given_again(lab):
    machine = lab.add("--lease", "2")
    work = lab.run(
        "[ $TIDEGATE_ATTEMPT -gt 1 ] && exec printenv CUDA_VISIBLE_DEVICES; setsid sleep 600 & echo $!; wait", gpus=1
    )
    [leftover] = started(work)
    eventually(lambda: os.getsid(leftover.pid) == leftover.pid)
    above = leftover.parents()[:4]
    try:
        for step in (psutil.Process.suspend, psutil.Process.kill):
            for process in above:
                step(process)
        lab.add(name=machine)
        work.result(60)
        assert work.logs() == b"1\n" and not gone([leftover])
        eventually_equal(lambda: lab.node(machine).status.allocatable[GPU], "1")
    finally:
        leftover.kill()
    eventually_equal(lambda: lab.node(machine).status.allocatable[GPU], "2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--gpus", "0"], "go with --machine"),
        (["--machine", "GPU_1"], "name"),
        (["--machine", "a", "--gpus", "0,0"], "names a GPU twice"),
        (["--machine", "a", "--cpu", "0"], "--cpu: must be more than 0"),
        (["--machine", "a", "--memory", "8"], "--memory: 8 has no unit"),
        (["--machine", "a", "--label", "tidegate/pool=x"], "is set by --pool"),
        (["--machine", "a", "--label", "room=a b"], "room"),
    ],
)
def test_bad_options_are_refused(stack, options, message):
    result = stack.run("worker", "--allow-commands", *options, check=False)
    assert result.returncode and message in result.stderr and "Traceback" not in result.stderr
