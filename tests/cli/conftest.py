import pytest

from tests.support.stack import Team, running_stack


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    worker = ["worker", "--allow-commands", "--concurrency", "3"]
    with running_stack(tmp_path_factory.mktemp("cli"), ["adapter", "rq"], worker) as running:
        yield running


@pytest.fixture
def team(stack):
    return Team(stack)
