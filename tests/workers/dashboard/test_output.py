"""Who sees why a command failed, with real workers, logins and Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import Dashboard
from tests.support.stack import run_cli, running_stack
from tests.support.waiting import eventually

TOKEN = "correct-horse-battery"
WITH_TOKEN = {"TIDEGATE_DASHBOARD_TOKEN": TOKEN}
FAILS = "sh", "-c", r"seq 3000; printf '\033[31m<b>no such sample</b>\n' >&2; exit 3"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """`mine` and `missing` are of this Unix user, and `hers` is of the login `ada`."""
    worker = ["worker", "--allow-commands", "--concurrency", "1"]
    with running_stack(tmp_path_factory.mktemp("output"), ["adapter", "rq"], worker) as running:
        # Logins are refused on a server that is open to all.
        running.redis.client.config_set("requirepass", "for-a-moment")
        root = running.redis_url.replace("://", "://:for-a-moment@")
        running.logins = {name: run_cli(root, "create", "user", name).stdout.strip() for name in ("ada", "bob")}
        running.redis.client.config_set("requirepass", "")
        run_cli(running.redis_url, "create", "queue", "default", "--cpu", 4)
        run_cli(running.redis_url, "submit", "--name", "mine", "--wait", *FAILS, code=3)
        run_cli(running.redis_url, "submit", "--name", "missing", "--wait", "no-such-program", code=127)
        run_cli(running.logins["ada"], "submit", "--name", "hers", "--wait", *FAILS, code=3)
        yield running


def test_the_page_has_the_end_of_ones_own_output_and_the_command_for_anothers(page, stack):
    dashboard, output = Dashboard(stack, env=WITH_TOKEN), page.get_by_role("region", name="Output")
    page.goto(f"{dashboard.url}#/workloads/default/mine")
    page.get_by_label("needs the token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(output.locator("pre")).to_have_text(" ".join([*map(str, range(2982, 3001)), "<b>no such sample</b>"]))
    page.goto(f"{dashboard.url}#/workloads/default/missing")
    expect(output).to_contain_text("cannot run 'no-such-program'")
    page.goto(f"{dashboard.url}#/workloads/default/hers")
    expect(output).to_contain_text("can read it with tidegate logs hers -n default")
    expect(output.locator("pre")).to_have_count(0)
    dashboard.process.stop()


@pytest.mark.parametrize(
    ("login", "options", "env", "shown"),
    [
        (None, [], {}, []),
        (None, ["--all-output"], WITH_TOKEN, ["mine", "hers"]),
        ("ada", [], WITH_TOKEN, ["hers"]),
        ("bob", ["--all-output"], WITH_TOKEN, []),
    ],
)
def test_whose_output_is_sent(stack, login, options, env, shown):
    dashboard = Dashboard(stack, *options, env=env | {"TIDEGATE_REDIS_URL": stack.logins.get(login, stack.redis_url)})

    def page_of(name):
        return dashboard.request(f"api/workload?key=default/{name}", Authorization=f"Bearer {TOKEN}")[2]

    eventually(lambda: "tidegate logs hers" in page_of("hers"))
    assert [name for name in ("mine", "hers") if "no such sample" in page_of(name)] == shown
    dashboard.process.stop()
