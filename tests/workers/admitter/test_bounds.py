"""Large commands, backlogs and steps of Redis's clock stall nothing and end nothing early."""

import pytest

from tests.support.stores.instance import facts_of
from tests.support.stories.story import HOUR, manifest
from tidegate.engine.fold.decision import BYTE_BUDGET
from tidegate.engine.store.admin.checkup import check_store
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.commit import sections
from tidegate.engine.store.commit.writer import Writer
from tidegate.engine.store.history.encoding import state_chunks
from tidegate.engine.store.history.replica import Replica
from tidegate.engine.store.store import ADMITTER, Store
from tidegate.workers.admitter import admitter, clock

LABELS = {f"label-{number:057}": "v" * 63 for number in range(2000)}  # 260 kB


class Time:
    """Moves the clocks as the admitters see them. Redis's own, by which it numbers entries, is left alone."""

    def __init__(self, monkeypatch):
        self.passed_ms = self.stepped_ms = 0
        intake, redis_ms, monotonic_ms = Writer._intake, Store.redis_ms, clock.monotonic_ms

        def shifted_intake(*arguments):
            found = intake(*arguments)
            return found._replace(redis_ms=found.redis_ms + self.passed_ms + self.stepped_ms)

        monkeypatch.setattr(Writer, "_intake", shifted_intake)
        monkeypatch.setattr(Store, "redis_ms", lambda store: redis_ms(store) + self.passed_ms + self.stepped_ms)
        for module in (clock, admitter):
            monkeypatch.setattr(module, "monotonic_ms", lambda: monotonic_ms() + self.passed_ms)


@pytest.fixture
def time(monkeypatch):
    return Time(monkeypatch)


def commit_sizes(leader):
    sizes = []
    leader.on_commit = lambda batch, *_: sizes.append(
        sum(map(len, sections.batch_sections(batch, [], batch.views.values())))
    )
    return sizes


def test_an_update_to_a_large_workload_stores_only_what_changed(one_instance):
    leader = one_instance.lead()
    one_instance.submit("even", "odd", labels=LABELS, annotations={"note": "kept"})
    sizes = commit_sizes(leader)
    for priority in range(450):
        one_instance.add("update", {"name": ("even", "odd")[priority % 2], "priority": priority + 1})
    one_instance.add("update", {"name": "odd", "annotations": {}})
    one_instance.submit("next")
    assert [each.priority for each in one_instance.facts("Amended")] == [*range(1, 451), 450]
    assert sum(sizes) < 1_000_000
    assert one_instance.states()["next"] == "Admitted"
    state = Replica(one_instance.store).catch_up()
    assert facts_of(state) == facts_of(leader.replica.state)
    even, odd = state.workloads["default/even"], state.workloads["default/odd"]
    assert (even.labels, even.annotations, odd.labels, odd.annotations) == (LABELS, {"note": "kept"}, LABELS, {})


@pytest.mark.parametrize("cause", ["updates", "finishes", "timers", "priority class", "a successor's finishes"])
def test_a_batch_is_bounded_in_bytes(one_instance, time, cause):
    instance, names = one_instance, [f"w{number}" for number in range(45)]
    leader = instance.lead(cpu=len(names))
    instance.apply(manifest("WorkloadPriorityClass", "class", value=1))
    instance.submit(*names, labels=LABELS, leaseSeconds=1000, priorityClass="class")
    if cause == "a successor's finishes":
        instance.elect(leader := instance.admitter())
    elections, sizes = len(instance.facts("LeaderElected")), commit_sizes(leader)
    if cause == "timers":
        time.passed_ms += HOUR
    elif cause == "priority class":
        instance.add("apply", manifest("WorkloadPriorityClass", "class", value=2), "control")
    else:
        op, fields = ("update", {"priority": 2}) if cause == "updates" else ("finish", {"outcome": "Succeeded"})
        for name in names:
            instance.add(op, {"name": name, **fields})
    workloads = leader.replica.state.workloads.values()
    instance.step_until(lambda: all(each.priority == 2 or each.outcome for each in workloads))
    instance.settle()
    assert max(sizes) < 1.25 * BYTE_BUDGET < sum(sizes) / 2
    assert len(instance.facts("LeaderElected")) == elections
    assert len(list(state_chunks(leader.replica.state))) > 10


def test_a_batch_that_is_too_large_for_one_request_is_sent_in_pieces(instance, monkeypatch):
    monkeypatch.setattr(sections, "MAX_SECTION_BYTES", 40)
    instance.lead(cpu=2)
    instance.submit("a", "b", "c")
    instance.finish("a")
    assert instance.states() == {"a": "Finished", "b": "Admitted", "c": "Admitted"}
    assert verify(instance.store).differences == []
    assert not instance.redis.exists(instance.keys.staged)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(admitter, "COMMANDS_PER_READ", 3)


@pytest.mark.parametrize("forged_id", ["*", "99999999999999-0"])
@pytest.mark.parametrize("inbox", ["submissions", "control"])
def test_a_timer_does_not_overtake_a_command_that_came_first(one_instance, time, small_batches, inbox, forged_id):
    instance = one_instance
    instance.lead()
    instance.submit("renewed", "abandoned", leaseSeconds=50)
    instance.add("cancel", {"name": "none"}, entry_id=forged_id)
    instance.submit(*(f"w{number}" for number in range(20)), settle=False)
    instance.add("renew", {"name": "renewed"}, inbox)
    time.passed_ms += 60_000
    instance.settle()
    assert [instance.states()[name] for name in ("renewed", "abandoned")] == ["Admitted", "Finished"]


@pytest.mark.parametrize("forged_ms", [1, 99999999999999])
def test_a_backlog_that_never_ends_does_not_stop_timers(one_instance, time, small_batches, forged_ms):
    instance = one_instance
    instance.lead()
    instance.add("submit", {"name": "abandoned", "queue": "a", "leaseSeconds": 50}, "control")
    instance.settle()
    time.passed_ms += 60_000
    for _ in range(10):
        instance.add("cancel", {"name": "none"}, "control")
    for _ in range(20):
        for _ in range(5):
            instance.add("cancel", {"name": "none"}, entry_id=f"{forged_ms}-*")
        instance.leader.step(None)
    assert not instance.is_settled()
    assert instance.states() == {"abandoned": "Finished"}


def clock_finding(instance):
    return next(each for each in check_store(instance.store) if each.check == "clock")


@pytest.mark.parametrize("step_ms", [-HOUR, HOUR])
@pytest.mark.parametrize("who", ["the leader", "its successor", "a standby that takes over"])
def test_timers_keep_their_pace_when_the_clock_steps(one_instance, time, step_ms, who):
    instance = one_instance
    instance.lead()
    instance.submit("limited", maxExecutionSeconds=100)
    standby = instance.admitter()
    time.passed_ms += 50_000
    standby.step(None)
    assert clock_finding(instance).status == "ok"

    time.stepped_ms = step_ms
    if who != "a standby that takes over":
        instance.settle()
    if who != "the leader":
        instance.elect(instance.admitter() if who == "its successor" else standby)
    assert clock_finding(instance).status == "warning"
    assert abs(instance.store.now_ms() - (instance.store.redis_ms() - step_ms)) < 5000
    for passed_ms, state in ((40_000, "Admitted"), (15_000, "Evicting")):
        time.passed_ms += passed_ms
        instance.settle()
        assert instance.states() == {"limited": state}


def test_timers_run_after_a_step_back_that_no_admitter_saw(one_instance, time):
    instance = one_instance
    instance.lead()
    instance.submit("abandoned", leaseSeconds=50)
    time.stepped_ms = -HOUR
    assert "behind" in clock_finding(instance).finding
    instance.elect(instance.admitter())
    time.passed_ms += 60_000
    instance.settle()
    assert instance.states() == {"abandoned": "Finished"}


@pytest.mark.parametrize(("step_ms", "wait_ms"), [(-HOUR, 101 * HOUR), (HOUR, 0)])
def test_the_log_returns_to_the_clock_of_redis(one_instance, time, step_ms, wait_ms):
    one_instance.lead()
    time.stepped_ms = step_ms
    one_instance.settle()
    time.passed_ms += wait_ms
    one_instance.settle()
    assert one_instance.store.clock_offset_ms() == 0


def test_a_dead_leaders_lease_does_not_grow_with_a_step_back(instance):
    key = instance.keys.lease(ADMITTER)
    instance.redis.set(key, "dead", px=HOUR)
    assert not instance.store.lease(ADMITTER).hold()
    assert 0 < instance.redis.pttl(key) <= 3000
