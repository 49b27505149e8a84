"""A long trace's two runs, side by side."""

import os
from functools import partial

import pytest

from tests.support.stories.story import flavor, queue
from tidegate.engine.answers.simulation import what_if
from tidegate.engine.answers.simulation.other_core import in_another_process
from tidegate.engine.answers.simulation.proposal import Proposal
from tidegate.engine.answers.simulation.trace import Arrival
from tidegate.engine.model.objects.manifests import parse_manifest


def change(*manifests):
    return Proposal([parse_manifest(each) for each in manifests])


def test_the_comparison_is_that_of_one_process(monkeypatch):
    monkeypatch.setattr(what_if, "_LONG_TRACE", 1)
    arrivals = [Arrival(name=f"w{n}", queue="a", requests={"cpu": 2}, at_seconds=0, run_seconds=60) for n in range(4)]
    run = partial(what_if.run_trace, change(flavor(), *queue("a", 2)), arrivals, change(*queue("a", 4)))
    comparison = run(in_parallel=True)
    assert (comparison.before.total.max_wait_ms, comparison.after.total.max_wait_ms) == (180_000, 60_000)
    assert comparison == run()


def test_the_work_is_done_elsewhere():
    with in_another_process(os.getpid) as result:
        assert result() != os.getpid()


def test_its_error_is_raised_here(capfd):
    with in_another_process(partial(int, "many")) as result, pytest.raises(ValueError, match="many"):
        result()
    assert capfd.readouterr().err == ""
