"""What the dashboard works out from a state: loans, the tree, searches, pages and trends."""

import gzip
import random

import pytest

from tests.support.stories.story import HOUR, MINUTE, SECOND, Story, local_queue, manifest, queue
from tidegate.engine.answers.quota_use import children_of, measure_tree
from tidegate.engine.fold.evolve import evolve
from tidegate.engine.state.state import State
from tidegate.engine.store.history.encoding import read_state, state_chunks
from tidegate.workers.dashboard import listing, queues
from tidegate.workers.dashboard.paging import Search, page_of
from tidegate.workers.dashboard.trends import EVERYTHING, Trends
from tidegate.workers.following import journal


def cpus(story):
    """Each node's reserved, nominal, borrowed and lent CPUs."""
    rows = queues.tree(story.state, queues.TreeSearch())["items"]
    return {
        row["name"]: tuple(amount / 1000 for amount in (each.reserved, each.nominal, each.borrowed, each.lent))
        for row in rows
        for each in row["quotas"]
    }


def test_a_loan_is_shared_among_those_with_quota_to_spare():
    limited = {"default": {"cpu": {"nominalQuota": 8, "lendingLimit": 2}}}
    story = Story(*queue("a", 2, cohortName="c"), *queue("b", 6, cohortName="c"))
    story.apply(*queue("limited", flavors=limited, cohortName="c"))
    story.submit("big", cpu=6)
    assert cpus(story) == {"c": (6, 16, 0, 0), "a": (6, 2, 4, 0), "b": (0, 6, 0, 3), "limited": (0, 8, 0, 1)}


@pytest.mark.parametrize("lenders", [2, 3])
def test_a_loan_that_cannot_be_split_is_put_down_to_one_lender(lenders):
    story = Story(*queue("a", 0, cohortName="c"))
    for number in range(lenders):
        story.apply(*queue(f"q{number}", 1, cohortName="c"))
    story.submit("tiny", cpu="1m")
    assert sorted(lent for *_, lent in cpus(story).values() if lent) == [0.001]


def test_a_loan_crosses_cohorts_only_for_what_the_nearest_lacks():
    cohorts = [manifest("Cohort", name, spec={"parentName": "root"}) for name in ("left", "right")]
    story = Story(*cohorts, *queue("a", 2, cohortName="left"), *queue("b", 2, cohortName="left"))
    story.apply(*queue("far", 10, cohortName="right"))
    story.submit("big", cpu=7)
    assert cpus(story) == {
        "root": (7, 14, 0, 0),
        "left": (7, 4, 3, 0),
        "a": (7, 2, 5, 0),
        "b": (0, 2, 0, 2),
        "right": (0, 10, 0, 3),
        "far": (0, 10, 0, 3),
    }


@pytest.mark.parametrize("seed", range(20))
def test_what_is_borrowed_in_a_cohort_is_lent_in_it_or_above(seed):
    chance = random.Random(seed)
    story = Story(*(manifest("Cohort", f"c{n}", spec={"parentName": f"c{chance.randrange(n)}"}) for n in (1, 2, 3)))
    for n in range(7):
        nominal = chance.randint(1, 8)
        quota = {"nominalQuota": nominal, "lendingLimit": chance.randint(0, nominal)}
        story.apply(*queue(f"q{n}", quota, cohortName=f"c{chance.randrange(4)}"))
    for n in range(12):
        story.submit(f"w{n}", f"q{chance.randrange(4)}", chance.randint(1, 5))
    pair = "default", "cpu"
    measured = {node: its[pair] for node, its in measure_tree(story.state, story.state.cohorts["c0"]).items() if its}
    for node, quota in measured.items():
        assert quota.lent <= max(0, quota.nominal - quota.reserved)
        if members := [measured[child] for child in children_of(node) if child in measured]:
            taken = sum(member.borrowed for member in members) + quota.lent
            given = sum(member.lent for member in members) + quota.borrowed
            assert taken == given


def test_a_search_of_the_tree_keeps_what_is_above_and_below_a_match():
    story = Story(manifest("Cohort", "lab", spec={"parentName": "root"}), *queue("alone"))
    story.apply(*queue("vision", cohortName="lab"), *queue("speech", cohortName="lab"))

    def outline(**search):
        return [(row["name"], row["depth"]) for row in queues.tree(story.state, queues.TreeSearch(**search))["items"]]

    assert outline() == [("root", 0), ("lab", 1), ("speech", 2), ("vision", 2), ("alone", 0)]
    assert outline(q="VIS") == [("root", 0), ("lab", 1), ("vision", 2)]
    assert outline(q="lab") == outline()[:4]
    assert outline(cohort="lab") == [("speech", 0), ("vision", 0)]


@pytest.fixture(scope="module")
def mixed():
    story = Story(*queue("a", 2, cohortName="c"), *queue("b", 0), local_queue("a", "b", namespace="other"))
    story.submit("done", labels={"team": "red"})
    story.finish("done", "Failed")
    story.submit("train-1", labels={"team": "red"})
    story.submit("train-2", labels={"team": "blue"})
    story.submit("train-3", priority=5)
    story.submit("elsewhere", namespace="other", priority=9)
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "nightly", "uid": "1"}
    story.submit("hand-made", "missing", owner=owner)
    return story.state


@pytest.mark.parametrize(
    ("search", "names"),
    [
        ({}, "hand-made elsewhere train-3 train-2 train-1 done"),
        ({"sort": "oldest", "q": "Train"}, "train-1 train-2 train-3"),
        ({"sort": "priority", "state": "Pending"}, "elsewhere train-3 hand-made"),
        ({"q": "2 default/tr"}, "train-2"),
        ({"q": "nightly"}, "hand-made"),
        ({"q": "night made"}, "hand-made"),
        ({"q": ".*"}, ""),
        ({"state": "Finished"}, "done"),
        ({"state": "Failed"}, "done"),
        ({"state": "Succeeded"}, ""),
        ({"namespace": "other", "queue": "a"}, "elsewhere"),
        ({"cluster_queue": "b"}, "elsewhere"),
        ({"cohort": "c"}, "train-3 train-2 train-1 done"),
        ({"cohort": "none"}, ""),
        ({"labels": "team,team!=blue"}, "train-1 done"),
    ],
)
@pytest.mark.parametrize("batch", [2, 100])
def test_workloads_are_found_and_ordered(mixed, monkeypatch, search, names, batch):
    monkeypatch.setattr(listing, "_BATCH", batch)
    found, _ = listing.find(mixed, listing.WorkloadSearch(**search))
    assert [workload.name for workload in found] == names.split()


@pytest.mark.parametrize("state", ["", "Pending", "Admitted"])
def test_the_counts_by_state_follow_every_filter_but_the_state(mixed, state):
    _, counts = listing.find(mixed, listing.WorkloadSearch(cohort="c", state=state))
    assert counts == {"Failed": 1, "Admitted": 2, "Pending": 1}


def test_a_snapshot_keeps_the_order_of_submission(mixed):
    lines = gzip.decompress(b"".join(state_chunks(mixed))).splitlines()
    found, _ = listing.find(read_state(iter(lines), "the snapshot"), listing.WorkloadSearch(sort="oldest"))
    assert found == sorted(mixed.workloads.values(), key=lambda workload: workload.seq)


def test_a_page_past_the_end_is_the_last():
    page = page_of(range(25), Search(page=9, size=10), str)
    assert page == {"items": ["20", "21", "22", "23", "24"], "total": 25, "page": 3, "pages": 3, "start": 20}


def test_trends_keep_each_change_and_stay_bounded():
    story, trends = Story(*queue("a", 1, cohortName="c")), Trends()
    start = story.now
    for name in ("first", "second"):
        story.submit(name)
        trends.sample(story.state)
        story.wait(MINUTE)
    for key in (EVERYTHING, "Cohort/c", "ClusterQueue/a", "LocalQueue/default/a"):
        assert trends.points(key, "5m", story.now) == [(start, 1, 0), (start + MINUTE, 1, 1)]
    story.wait(HOUR)
    assert trends.points(EVERYTHING, "5m", story.now) == [(story.now - 5 * MINUTE, 1, 1)]
    for number in range(700):
        story.wait(SECOND)
        story.submit(f"more-{number}")
        trends.sample(story.state)
    assert len(trends.points(EVERYTHING, "5m", 0)) == 301
    assert trends.points(EVERYTHING, "24h", story.now)[-1] == (story.now, 1, 701)


def test_the_journal_is_bounded_and_keeps_namesakes_apart(monkeypatch):
    monkeypatch.setattr(journal, "MAX_EVENTS", 5)
    story = Story(*queue("a", 1))
    for name in ("old", "deleted", "again"):
        story.submit(name, uid=name)
        story.finish(name)
    story.send(("delete", {"kind": "Workload", "name": "deleted"}))
    story.submit("again", cpu=9, uid="new")
    state, noted = State(), journal.Journal()
    for event in story.events:
        noted.note(state, event)
        evolve(state, event)
    assert noted.story(state, "default/old").events == []
    assert noted.story(state, "default/deleted").events[-1].type == "Removed"
    again = noted.story(state, "default/again")
    assert (again.workload.uid, again.events) == ("new", [])
    assert noted.story(state, "default/never") is None
