"""Arrays in Redis: what they cost there, and those that stored format 1 kept only as labels."""

import msgspec
import pytest

from tidegate.engine.client.work.arrays import ArrayRequest, array_members
from tidegate.engine.client.work.submissions import short_submit
from tidegate.engine.fold.evolve import fold
from tidegate.engine.store.admin.backup import back_up, restore
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.history.replay import History
from tidegate.engine.store.history.replica import Replica
from tidegate.workers.admitter.admitter import Admitter
from tools.stored_format import FIXTURES, load_keys

FORMAT_1 = FIXTURES / "1-arrays"
"""Written by the release of format 1. `reused` had three members, of which the last failed, and then two."""


def arrays(instance):
    keys = [key.decode() for key in instance.redis.hkeys(instance.keys.arrays)]
    return {each.name: (each.outcome, each.message) for each in instance.store.views.arrays(keys).values()}


def test_an_array_after_an_array_takes_little_room(one_instance):
    instance = one_instance
    instance.lead(cpu=400)

    def kib_each():
        return sum(instance.redis.memory_usage(key, samples=0) for key in instance.redis.scan_iter()) / 800 / 1024

    for name, options in (("first", {}), ("second", {"after_any": ["first"]})):
        submit = short_submit({"name": name, "queue": "a", **options}, {"command": ["true"]})
        for member in array_members(submit, ArrayRequest(range(400))):
            instance.add("submit", msgspec.json.encode(member))
    instance.settle()
    print(kib_each())
    assert kib_each() < 4
    for name in ("first", "second"):
        instance.finish(*(f"{name}-{index}" for index in range(400)), inbox="control")
    assert arrays(instance) == dict.fromkeys(["first", "second"], ("Succeeded", "400 succeeded"))
    print(kib_each())
    assert kib_each() < 5


@pytest.mark.parametrize(("name", "load"), [("keys", load_keys), ("backup", restore)])
def test_arrays_of_format_1_get_records_and_carry_on(one_instance, name, load, tmp_path):
    instance = one_instance
    load(instance.store, FORMAT_1 / f"{name}.jsonl.gz")
    assert verify(instance.store).differences == []

    instance.elect(Admitter(instance.store, Replica(instance.store).catch_up().configuration))
    assert arrays(instance) == {
        "reused": ("Succeeded", "2 succeeded"),
        "broken": ("Failed", "1 succeeded, 1 failed"),
        "sweep": (None, "1 succeeded, 2 unfinished"),
        "report": (None, "2 unfinished"),
    }
    assert verify(instance.store).differences == []

    instance.submit("last", annotations={"tidegate/after": "report"})
    instance.finish("sweep-1", "sweep-2")
    assert [instance.states()[each] for each in ("report-0", "report-1", "last")] == ["Admitted", "Admitted", "Pending"]
    instance.finish("report-0", "report-1")
    assert instance.states()["last"] == "Admitted"
    assert verify(instance.store).differences == []

    before = arrays(instance)
    back_up(instance.store, tmp_path / "again")
    instance.redis.flushall()
    restore(instance.store, tmp_path / "again")
    assert (arrays(instance), verify(instance.store).differences) == (before, [])


def test_an_archive_of_format_1_leads_up_to_the_migrated_arrays(one_instance):
    load_keys(one_instance.store, FORMAT_1 / "keys.jsonl.gz")
    one_instance.elect(Admitter(one_instance.store, Replica(one_instance.store).catch_up().configuration))
    state, events = History(one_instance.store, FORMAT_1 / "archive").replay()
    assert state.base.seq == 0
    assert fold(events, state).base.arrays == one_instance.leader.replica.state.base.arrays != {}
