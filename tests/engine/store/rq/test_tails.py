"""All tails together stay within their budget, and go with their workloads."""

import pytest
from msgspec.structs import replace

from tests.support.stack import Team, running_stack
from tests.support.waiting import eventually_equal
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.task import run_id
from tidegate.engine.store.rq.output import Outputs
from tidegate.engine.store.rq.tails import Tails, TailSweeper

KI, MI = 2**10, 2**20
WORK = Workload("w", "default", "uid", "rq", "q", 0, (), 0, "", state="Admitted", attempt=1, seq=1)


@pytest.fixture
def store(instance):
    return instance.store


def kept(store, workload):
    return Outputs(store, "").read(run_id(workload.key, workload.uid, 1)).data


def test_long_tails_are_shortened_before_any_is_dropped_and_then_the_oldest_go(store):
    tails, works = Tails(store, 60, 400 * KI), [replace(WORK, name=f"w{number}") for number in range(40)]
    printed = bytes(range(256)) * KI
    tails.append(works[0], b"why it failed", 13)
    for work in works[1:6]:
        tails.append(work, printed, len(printed))
    assert kept(store, works[0]) == b"why it failed"
    assert all(len(data := kept(store, work)) > 12 * KI and printed.endswith(data) for work in works[1:6])
    for work in works[6:]:
        tails.append(work, printed[: 24 * KI], 24 * KI)
    sizes = [len(kept(store, work)) for work in works]
    assert (sizes[0], sizes[-1], sum(sizes) < 400 * KI) == (0, 24 * KI, True)


def test_a_chunk_that_is_sent_twice_is_kept_once(store):
    tails = Tails(store, 60, MI)
    for data, end in ((b"ab", 2), (b"ab", 2), (b"abcd", 4), (b"", 4)):
        tails.append(WORK, data, end)
    assert kept(store, WORK) == b"abcd"


def test_the_sweep_frees_what_no_workload_owns_and_the_index_with_it(store):
    tails, sweeper = Tails(store, 60, 8 * MI), TailSweeper(store)
    for number in range(110):
        tails.append(replace(WORK, name=f"w{number}"), b"x", 1)
        tails.save_result(replace(WORK, name=f"w{number}"), b"1")
    sweeper.sweep()
    sweeper.sweep()
    (totals,) = store.connection.keys("*rq:*")
    assert store.connection.hget(totals, "bytes") == b"0"


@pytest.mark.server
def test_sixty_commands_that_print_a_mebibyte_each_fit_a_small_redis_and_deleting_them_frees_it(tmp_path):
    commands = ["adapter", "rq"], ["worker", "--allow-commands", "-c", "2"]
    with running_stack(tmp_path, *commands, redis_options=["--maxmemory", "32mb"]) as stack:
        team, redis = Team(stack), stack.redis.client
        team.submit("--name", "a", "--array", "1-60", "--wait", "sh", "-c", f"head -c {MI} /dev/zero; echo end")
        assert all(team.client.workload(f"a-{index}").logs().endswith(b"\0" * KI + b"end\n") for index in range(1, 61))
        tails = redis.keys("*rq:output:*")
        assert sum(redis.memory_usage(key, samples=0) for key in tails) < 1.1 * 4 * MI
        team.cli("delete", "workload", *(f"a-{index}" for index in range(1, 61)))
        eventually_equal(lambda: redis.keys("*rq:output:*"), [])
