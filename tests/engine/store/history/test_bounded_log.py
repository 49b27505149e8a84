"""Snapshots, trimming and archives, and the readers that have to cope with them."""

import gzip
import json

import pytest

from tests.support.stores.instance import facts_of
from tests.support.stories.story import MINUTE, Story, queue
from tidegate.engine.fold.evolve import fold
from tidegate.engine.store.commit import upkeep
from tidegate.engine.store.history import archive, encoding, retention
from tidegate.engine.store.history.replay import History, TooEarlyError
from tidegate.engine.store.history.replica import Replica
from tidegate.engine.store.history.retention import Window, is_snapshot_due, to_keep
from tidegate.engine.store.redis.connection import StoreError
from tidegate.engine.store.snapshots import ORIGIN, Snapshot

NONE_KEPT = {"events": "0s"}


@pytest.fixture(autouse=True)
def quick_rounds(monkeypatch):
    monkeypatch.setattr(upkeep, "_ROUND_MS", 0)
    monkeypatch.setattr(retention, "_SHORTEST_GAP_MS", 0)
    monkeypatch.setattr(encoding, "WORKLOADS_PER_CHUNK", 2)


def test_a_snapshot_shows_its_moment_though_the_fold_goes_on():
    story = Story(*queue("a", cpu=2))
    for name in "abcdef":
        story.submit(name)
    expected = facts_of(story.state)
    chunks = encoding.state_chunks(story.state)
    written = [next(chunks)]
    for name in "abcd":
        story.finish(name)
        story.submit(name, uid="again")
        story.send(("delete", {"kind": "Workload", "name": "f"}))
        written.append(next(chunks, b""))

    lines = iter(gzip.decompress(b"".join(written)).splitlines())
    assert facts_of(encoding.read_state(lines, "the snapshot")) == expected
    assert not story.state.frozen


def test_a_cold_start_needs_only_the_snapshot(instance):
    leader = instance.lead(cpu=2, retention=NONE_KEPT)
    instance.submit(*"abcde")
    instance.finish("a")
    instance.trim()
    instance.step_until(lambda: not any(map(instance.redis.xlen, instance.keys.inboxes.values())))
    assert facts_of(Replica(instance.store).catch_up()) == facts_of(leader.replica.state)

    instance.elect(instance.admitter())
    instance.finish("b")
    assert instance.states() == {"a": "Finished", "b": "Finished", "c": "Admitted", "d": "Admitted", "e": "Pending"}


def test_nothing_grows_under_steady_load(one_instance):
    instance = one_instance
    instance.lead(retention={**NONE_KEPT, "maxFinishedWorkloads": 3})
    instance.redis.hset(instance.keys.chunks, "1-1:0", "left by a leader that died")
    for number in range(30):
        instance.submit(f"w{number}")
        instance.finish(f"w{number}")
    instance.trim()
    assert instance.store.views.workload_count() == 3
    (snapshot,) = instance.store.snapshots.listed()
    assert instance.redis.hlen(instance.keys.chunks) == snapshot.chunks == 3


def test_unread_commands_are_never_trimmed(one_instance, monkeypatch):
    monkeypatch.setattr("tidegate.workers.admitter.admitter.COMMANDS_PER_READ", 2)
    one_instance.lead(cpu=0, retention=NONE_KEPT)
    one_instance.submit(*(f"w{number}" for number in range(50)))
    assert len(one_instance.states()) == 50


def test_by_default_a_short_log_is_kept_whole(one_instance):
    one_instance.lead()
    one_instance.submit("a")
    for _ in range(10):
        one_instance.leader.step(None)
    assert one_instance.store.snapshots.usable() == [ORIGIN]


@pytest.mark.parametrize("events_per_minute", [10, 20_000, 600_000])
def test_the_window_is_always_kept_and_never_much_more(events_per_minute):
    window, kept = Window(10 * MINUTE, 100_000), [ORIGIN]
    window_minutes = max(10, window.events // events_per_minute)
    for minute in range(1, 6 * window_minutes):
        present = Snapshot(minute * MINUTE, minute * events_per_minute, 0)
        due = is_snapshot_due(window, kept[-1], present, workloads=1000, is_idle=False)
        kept = to_keep(window, kept + [present] * due, present)
        assert min(minute, window_minutes) <= minute - kept[0].at // MINUTE <= 1.6 * window_minutes
        assert len(kept) <= 5


def test_a_replica_that_fell_behind_reloads(instance):
    leader, replica = instance.lead(retention=NONE_KEPT), Replica(instance.store)
    before = replica.catch_up()
    instance.submit("a", "b")
    instance.trim()
    assert replica.catch_up() is not before
    assert facts_of(replica.state) == facts_of(leader.replica.state)


def test_a_consumer_that_fell_behind_is_told_to_resynchronise(instance):
    instance.lead(retention=NONE_KEPT)
    log = instance.store.log
    assert log.changed_workloads("rq", 1) is None
    instance.submit("a")
    instance.trim()
    assert log.changed_workloads("rq", 1) is None
    instance.elect(instance.admitter())
    instance.submit("b")
    assert "default/b" in log.changed_workloads("rq", 1)
    assert log.changed_workloads("rq", 1) == set()


def test_a_damaged_snapshot_gives_way_to_an_older_start(one_instance, monkeypatch):
    monkeypatch.setattr(retention, "_BUSY_EVENTS", 5)
    leader = one_instance.lead()
    one_instance.submit(*"abcde")
    one_instance.step_until(one_instance.store.snapshots.listed)
    one_instance.redis.hset(one_instance.keys.chunks, one_instance.store.snapshots.listed()[-1].chunk_names()[-1], "x")
    assert facts_of(Replica(one_instance.store).catch_up()) == facts_of(leader.replica.state)


def test_a_log_cut_by_hand_is_refused_until_the_leader_has_mended_it(one_instance):
    leader = one_instance.lead()
    one_instance.submit("a")
    one_instance.redis.xtrim(one_instance.keys.log, maxlen=1, approximate=False)
    with pytest.raises(StoreError, match="lost events"):
        Replica(one_instance.store).catch_up()
    one_instance.step_until(one_instance.store.snapshots.usable)
    assert facts_of(Replica(one_instance.store).catch_up()) == facts_of(leader.replica.state)


def play(instance, names):
    """Returns a time just after each was submitted."""
    times = []
    for name in names:
        instance.submit(name)
        instance.trim()
        times.append(instance.leader.replica.state.base.at)
        instance.step_until(lambda: instance.store.now_ms() > times[-1])
    return times


def names_at(history, at_ms):
    state, events = history.replay(at_ms)
    return "".join(each.name for each in fold((e for e in events if e.at <= at_ms), state).workloads.values())


@pytest.mark.parametrize("events_per_state", [3, 1000])
def test_an_archive_serves_every_time(instance, tmp_path, monkeypatch, events_per_state):
    monkeypatch.setattr(archive, "EVENTS_PER_STATE", events_per_state)
    leader = instance.lead(retention={**NONE_KEPT, "archive": str(tmp_path)})
    times = play(instance, "abcd")

    history = History(instance.store)
    assert [names_at(history, at_ms) for at_ms in [0, *times]] == ["", "a", "ab", "abc", "abcd"]
    state, events = history.replay()
    assert state.base.seq == 0
    assert facts_of(fold(events, state)) == facts_of(leader.replica.state)
    assert bool(list(tmp_path.glob("state_*"))) == (events_per_state == 3)
    lines = [json.loads(line) for path in tmp_path.glob("events_*") for line in gzip.open(path)]  # noqa: SIM115
    assert sorted(line["data"]["name"] for line in lines if line.get("type") == "Submitted") == list("abcd")


def test_an_archive_begun_late_starts_with_a_state(one_instance, tmp_path):
    one_instance.lead(retention=NONE_KEPT)
    early, _ = play(one_instance, "ab")
    one_instance.elect(one_instance.admitter(retention={**NONE_KEPT, "archive": str(tmp_path)}))
    late, _ = play(one_instance, "cd")

    history = History(one_instance.store, tmp_path)
    assert names_at(history, late) == "abc"
    assert early < history.oldest_ms() < late
    assert len(fold(*reversed(history.replay())).workloads) == 4
    with pytest.raises(TooEarlyError, match=r"retention\.archive"):
        history.replay(early)


def test_the_log_stays_while_it_cannot_be_archived(one_instance, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(upkeep, "_ARCHIVE_RETRY_MS", 0)
    (tmp_path / "taken").touch()
    one_instance.lead(retention={**NONE_KEPT, "archive": str(tmp_path / "taken")})
    one_instance.submit("a")
    one_instance.step_until(lambda: "cannot be archived" in caplog.text)
    assert one_instance.store.log.first_seq() == 1
    (tmp_path / "taken").unlink()
    one_instance.trim()
    assert History(one_instance.store).replay().state.base.seq == 0
