"""What each released format looks like in Redis and in files. Every later release must open it and carry on."""

import pytest

from tidegate.adapters.kubernetes.attachment import WrongClusterError, check_cluster
from tidegate.engine.fold.evolve import fold
from tidegate.engine.store.admin.backup import restore
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.history.replay import History
from tidegate.engine.store.history.replica import Replica
from tidegate.engine.store.redis.keys import FORMAT
from tidegate.workers.admitter.admitter import Admitter
from tools.stored_format import FIXTURES, load_keys

STORED = {
    **{f"{when}-retried": "Finished" for when in ("early", "late")},
    **{f"{when}-running": "Admitted" for when in ("early", "late")},
    **{f"{when}-{what}": "Pending" for when in ("early", "late") for what in ("child", "job")},
    "early-checked": "Reserved",
    "late-checked": "Pending",
    "victim": "Evicting",
    "preemptor": "Pending",
}

SINCE_FORMAT_2 = {
    f"{when}-sweep-{index}": state for when in ("early", "late") for index, state in enumerate(("Admitted", "Pending"))
}


def stored_in(folder):
    return STORED if folder.name == "1" else STORED | SINCE_FORMAT_2


every_format = pytest.mark.parametrize(
    "folder", [FIXTURES / str(number + 1) for number in range(FORMAT)], ids=lambda path: path.name
)


@every_format
@pytest.mark.parametrize(("name", "load"), [("keys", load_keys), ("backup", restore)])
def test_an_admitter_carries_on(one_instance, folder, name, load):
    instance = one_instance
    load(instance.store, folder / f"{name}.jsonl.gz")
    assert instance.states() == stored_in(folder)
    assert verify(instance.store).differences == []

    instance.elect(Admitter(instance.store, Replica(instance.store).catch_up().configuration))
    instance.finish("early-running")
    changed = {"early-running": "Finished", "early-child": "Admitted", "victim": "Pending", "preemptor": "Admitted"}
    assert instance.states() == stored_in(folder) | changed
    assert instance.store.views.payload(instance.store.views.workload("default/late-running").payload)
    assert verify(instance.store).differences == []


@every_format
def test_the_cluster_that_was_attached_keeps_the_instance(one_instance, folder):
    load_keys(one_instance.store, folder / "keys.jsonl.gz")
    assert check_cluster(one_instance.store, "example") == {"example": True}
    with pytest.raises(WrongClusterError):
        check_cluster(one_instance.store, "another")


@every_format
def test_the_archive_leads_up_to_the_log(one_instance, folder):
    load_keys(one_instance.store, folder / "keys.jsonl.gz")
    state, events = History(one_instance.store, folder / "archive").replay()
    assert state.base.seq == 0
    assert {each.name: each.state for each in fold(events, state).workloads.values()} == stored_in(folder)


@pytest.mark.parametrize(("name", "load"), [("keys", load_keys), ("backup", restore)])
def test_an_array_on_a_node_carries_on(one_instance, name, load):
    load(one_instance.store, FIXTURES / "2" / f"{name}.jsonl.gz")
    one_instance.elect(Admitter(one_instance.store, Replica(one_instance.store).catch_up().configuration))
    one_instance.add("finish", {"name": "early-sweep-0", "namespace": "early", "outcome": "Succeeded"})
    one_instance.settle()
    state = Replica(one_instance.store).catch_up()
    assert list(state.workloads["early/early-sweep-1"].hosts) == ["early-node"]
    assert state.base.arrays["early"].succeeded == 1
