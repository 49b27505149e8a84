"""A trial leaves the state as it found it."""

import pytest

from tests.support.stories.story import Story, queue
from tidegate.engine.scheduler.trial import Trial, fits, is_vacant
from tidegate.engine.state.queues import Allocation


def books(tree):
    scopes = [tree.root, *tree.queues]
    return [cell.used for scope in scopes for cells in (scope.planned, scope.held) for cell in cells.values()]


def test_it_is_undone_even_by_an_error():
    preempting = {"cohortName": "c", "preemption": {"withinClusterQueue": "LowerPriority"}}
    story = Story(*queue("a", 2, **preempting), *queue("b", 2, cohortName="c"))
    story.submit("other", "b", 2)
    story.submit("victim", "a", 2)
    story.submit("urgent", "a", 1, priority=1)
    lender = story.state.queues["b"]
    everything, before = Allocation(lender, {("default", "cpu"): 4000}), books(lender.tree)

    with pytest.raises(KeyError), Trial() as trial:
        trial.vacate(lender.tree)
        assert fits(everything) and is_vacant(everything) and not fits(everything, borrowing=False)
        with trial.suspended():
            assert books(lender.tree) == before
        trial.take(story.state.holders["default/other"])
        assert not fits(everything)
        raise KeyError
    assert books(lender.tree) == before
