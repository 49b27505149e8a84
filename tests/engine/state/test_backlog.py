"""The backlog's tree against a sorted list."""

import random

import pytest

from tidegate.engine.state import backlog as module

PAIRS = ("a", "cpu"), ("a", "memory"), ("b", "cpu")


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_what_a_scan_would(seed, monkeypatch):
    monkeypatch.setattr(module, "_FAN_OUT", 4)
    monkeypatch.setattr(module, "_NEEDS_KEPT", 3)
    pick, backlog, lines = random.Random(seed), module.Backlog(), {}
    for number in range(600):
        if lines and pick.random() < (0.3 if number < 300 else 0.75):
            backlog.remove(lines.pop(rank := pick.choice(list(lines))) and rank[-1])
        else:
            pairs = tuple(pick.sample(PAIRS, pick.randint(1, 2)))
            lines[rank := (pick.random(), f"s{number}")] = [(pairs, tuple(pick.randint(1, 20) for _ in pairs))]
            backlog.insert(rank, lines[rank])
        free, start, ranks = {pair: pick.randint(0, 8) for pair in PAIRS}, pick.randint(0, len(lines)), sorted(lines)

        def fits(_, needs, free=free):
            return any(all(x <= free[pair] for pair, x in zip(*need, strict=True)) for need in needs)

        expected = next((at for at in range(start, len(ranks)) if fits(None, lines[ranks[at]])), len(ranks))
        assert backlog.search(start, fits) == expected
        assert list(backlog.starting_at(start)) == ranks[start:]
        assert backlog.count_before(rank) == sum(each < rank for each in ranks)
