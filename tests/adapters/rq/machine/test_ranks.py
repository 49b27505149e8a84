"""One command on several machines."""

import sys

import pytest

from tests.support.commands import gone, started
from tests.support.machines import Lab, power_off, processes_of
from tests.support.stack import running_stack
from tests.support.stories.gangs import racks
from tests.support.waiting import eventually
from tidegate.adapters.rq.ranks import joint_ending, machines_of, placement_fault
from tidegate.engine.protocol.records import Used
from tidegate.engine.store.rq.runs import STOPPED, RunEnding, Runs

pytestmark = pytest.mark.server

MEET = """
import os, socket, time
env = os.environ
where = env["MASTER_ADDR"], int(env["MASTER_PORT"])
if env["TIDEGATE_RANK"] == "0":
    socket.create_server(where).accept()
else:
    while socket.socket().connect_ex(where):
        time.sleep(0.05)
print(*(env[name] for name in "TIDEGATE_RANK TIDEGATE_NODES PET_NODE_RANK PET_NNODES PET_NPROC_PER_NODE".split()))
print(env["TIDEGATE_MACHINE"], env["CUDA_VISIBLE_DEVICES"])
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("ranks"), ["adapter", "rq"]) as stack, Lab(stack) as lab:
        lab.add()
        lab.add()
        yield lab


def test_ranks_find_each_other_and_each_has_its_output(lab, tmp_path):
    options = "--pool", lab.name, "--name", "pair", "--nodes", 2, "--gpu", 2, "--wait", "-o", tmp_path / "%t.out"
    lab.submit(*options, sys.executable, "-c", MEET)
    for rank, machine in enumerate(lab.workers):
        expected = f"{rank} 2 {rank} 2 2\n{machine} 0,1\n"
        assert lab.cli("logs", "pair", "--rank", rank).stdout == (tmp_path / f"{rank}.out").read_text() == expected
    assert "has no rank 2" in lab.cli("logs", "pair", "--rank", 2, code=1).stderr
    assert "it needs 3 machines, and only 2" in lab.submit("--pool", lab.name, "--nodes", 3, "true").stdout
    lab.cli("delete", "workload", "pair")
    eventually(lambda: not lab.stack.store.connection.keys("*:rq:output:*"))


def test_one_ranks_failure_stops_the_others(lab, tmp_path):
    script = 'echo $$; [ $TIDEGATE_RANK = 0 ] && exec sleep 600; until [ -e "$0" ]; do sleep 0.05; done; exit 3'
    work = lab.run(script, tmp_path / "fail", nodes=2)
    first = started(work)
    (tmp_path / "fail").touch()
    ended = work.wait(30)
    assert (ended.outcome, ended.exit_code, ended.message) == ("Failed", 3, "rank 1: exit code 3") and gone(first)


def test_no_rank_starts_until_all_can(lab, tmp_path):
    frozen = processes_of(list(lab.workers.values())[1])
    for process in frozen:
        process.suspend()
    try:
        work = lab.run('touch "$0/$TIDEGATE_RANK"', tmp_path, nodes=2)
        eventually(lambda: any(run.is_ready and run.renewals > 5 for run in Runs(lab.stack.store).all().values()))
        assert not list(tmp_path.iterdir())
    finally:
        for process in frozen:
            process.resume()
    work.result(30)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0", "1"]


def test_a_rank_that_fails_because_its_peers_machine_died_queues_again(lab, tmp_path):
    doomed = lab.add("--lease", "2")
    script = '[ $TIDEGATE_ATTEMPT = 2 ] && exit; echo on; until [ -e "$0" ]; do sleep 0.05; done; exit 1'
    work = lab.run(script, tmp_path / "peer-gone", nodes=3)
    eventually(lambda: all(work.logs(rank=rank) for rank in range(3)))
    power_off(lab.workers[doomed])
    (tmp_path / "peer-gone").touch()
    eventually(lambda: work.status().state == "Pending")
    lab.add(name=doomed)
    assert (work.wait(30).outcome, work.status().failures) == ("Succeeded", 0)


def test_a_rank_that_fails_while_the_others_are_evicted_has_not_failed():
    failed = RunEnding("Failed", exit_code=1)
    assert joint_ending([failed, STOPPED], is_evicted=True).outcome == "Stopped"
    assert joint_ending([STOPPED, failed], is_evicted=False).exit_code == 1


def test_the_real_use_is_that_of_all_ranks():
    endings = [RunEnding("Succeeded", used=used) for used in (Used(10, 5, 100), Used(20, 7, 200))]
    assert joint_ending(endings, is_evicted=False).used == Used(20, 12, 300)


def test_a_place_in_a_topology_is_no_machine():
    story = racks("a1-1")
    story.send(("submit", {"name": "work", "queue": "a", "executor": "rq", "requests": {"nvidia.com/gpu": 1}}))
    assert story["work"].hosts and (machines_of(story["work"]), placement_fault(story["work"])) == ([], "")
