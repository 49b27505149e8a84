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

every_format = pytest.mark.parametrize(
    "folder", [FIXTURES / str(number + 1) for number in range(FORMAT)], ids=lambda path: path.name
)


@every_format
@pytest.mark.parametrize(("name", "load"), [("keys", load_keys), ("backup", restore)])
def test_an_admitter_carries_on(one_instance, folder, name, load):
    instance = one_instance
    load(instance.store, folder / f"{name}.jsonl.gz")
    assert instance.states() == STORED
    assert verify(instance.store).differences == []

    instance.elect(Admitter(instance.store, Replica(instance.store).catch_up().configuration))
    instance.finish("early-running")
    changed = {"early-running": "Finished", "early-child": "Admitted", "victim": "Pending", "preemptor": "Admitted"}
    assert instance.states() == STORED | changed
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
    assert {each.name: each.state for each in fold(events, state).workloads.values()} == STORED
