import pytest

from tests.support.dashboard import open_browser, open_page


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        yield opened


@pytest.fixture
def page(browser):
    with open_page(browser) as opened:
        yield opened
