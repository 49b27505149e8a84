"""Readers of the log take it in pages that are bounded in bytes, and miss nothing."""

import pytest

from tests.support.stores.instance import Instance, facts_of
from tidegate.engine.store import log
from tidegate.engine.store.history.recent import newest_first
from tidegate.engine.store.history.replica import Replica


@pytest.fixture
def bulky(redis_url, monkeypatch):
    monkeypatch.setattr(log, "PAGE_BYTES", 50_000)
    with Instance(redis_url) as instance:
        instance.lead(cpu=0)
        instance.submit(*(f"w{number}" for number in range(100)), annotations={"note": "x" * 20_000})
        yield instance


def test_pages_of_large_events_are_short(bulky):
    reader, after, lengths = log.Log(bulky.redis, bulky.keys), log.START, []
    while page := reader.continuation(after):
        after = page[-1][0].decode()
        lengths.append(len(page))
    assert after == reader.tail()
    assert lengths[0] <= 32
    assert max(lengths[1:]) == 3


def test_a_short_page_is_not_taken_for_the_end(bulky):
    state = bulky.leader.replica.state
    assert facts_of(Replica(bulky.store).catch_up()) == facts_of(state)
    assert [event.seq for event in newest_first(bulky.store, state.tail)] == list(range(state.base.seq, 0, -1))
