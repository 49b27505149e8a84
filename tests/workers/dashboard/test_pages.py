"""The pages in real Chromium, over a real admitter and Redis."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import Dashboard, open_page, row, send
from tests.support.stack import running_stack
from tests.support.stories.story import flavor, local_queue, manifest, queue
from tests.support.waiting import eventually
from tidegate.engine.model.basics.labels import LAST_APPLIED, QUEUE_NAME
from tools.processes import free_port

MARKUP = '<img src="x" onerror="document.title=1"></td><script>document.title=2</script> & "quoted"'
SECRET = "hunter2-in-the-environment"
PAGES = [
    *("/", "/localqueues", "/workloads", "/nodes", "/usage", "/cohorts/company", "/clusterqueues/research"),
    *("/localqueues/default/research", "/workloads/default/victim", "/workloads/bulk/item-7"),
    f"/workloads/default/{'long-' * 49}name",
]

# The lowest contrast of any visible text against what is behind it, as WCAG measures it.
LOWEST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of layers) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (each) => (each ? [...behind(each.parentElement), getComputedStyle(each).backgroundColor] : []);
  const hasText = (each) => [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return Math.min(...[...document.querySelectorAll("body *:not(title, option)")].filter(hasText).map((each) => {
    const ratio = luminance([getComputedStyle(each).color]) / luminance(behind(each));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


def submit(name, queue, cpu=1, **fields):
    return "submit", {"name": name, "queue": queue, "requests": {"cpu": str(cpu)}, **fields}


def job_with_secrets():
    container = {"name": "main", "image": "busybox", "args": [SECRET], "env": [{"name": "KEY", "value": SECRET}]}
    metadata = {"name": "secretive", "labels": {QUEUE_NAME: "misc"}, "annotations": {LAST_APPLIED: SECRET}}
    spec = {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """`research` has lost `victim` to `production`, and still borrows. 120 workloads wait in `bulk`."""
    with running_stack(tmp_path_factory.mktemp("dashboard")) as running:
        running.dashboard = Dashboard(running)
        shared = {"cohortName": "company", "preemption": {"reclaimWithinCohort": "Any"}}
        objects = [
            flavor(),
            manifest("Cohort", "company"),
            *queue(
                "research", 2, annotations={"tidegate/budget": "cpu=500", "tidegate/budget-period": "day"}, **shared
            ),
            *queue("production", 6, **shared),
            *queue("misc", 4, annotations={LAST_APPLIED: SECRET}),
            *queue("closed", 0),
            local_queue("closed", "closed", "bulk"),
        ]
        store = running.store
        send(store, *(("apply", each) for each in objects), submit("borrower", "research", 3, priority=1))
        send(store, submit("victim", "research", 4, labels={"team": "red"}))
        send(store, submit("owner", "production", 4))
        eventually(lambda: store.views.workload("default/victim").state == "Evicting")
        send(store, ("release", {"name": "victim", "attempt": 1}))
        send(store, *(submit(f"item-{number}", "closed", namespace="bulk") for number in range(120)))
        send(store, submit("long-" * 49 + "name", "nowhere"), ("submit", job_with_secrets()))
        send(store, submit("task", "misc", payload={"env": {"KEY": SECRET}}), submit("rude", "misc", uid="<b>uid</b>"))
        send(store, ("finish", {"name": "rude", "outcome": "Failed", "message": MARKUP}))
        yield running


@pytest.fixture
def visit(page, stack):
    return lambda address: page.goto(f"{stack.dashboard.url}#{address}")


def test_the_tree_shows_what_is_borrowed_and_lent_and_leads_to_the_queue(page, visit):
    visit("/")
    expect(row(page, "Cohort/company")).to_contain_text("7 / 8")
    expect(row(page, "ClusterQueue/research")).to_contain_text(re.compile("3 / 2.*1 borrowed"))
    expect(row(page, "ClusterQueue/production")).to_contain_text(re.compile("4 / 6.*1 lent"))
    expect(page.get_by_role("img", name="Pending: 122 now")).to_be_visible()
    row(page, "ClusterQueue/research").get_by_role("link", name="research").click()
    expect(page).to_have_title("ClusterQueue research · Tidegate")
    expect(row(page, "default cpu").get_by_role("cell").nth(2)).to_have_text("3")
    expect(page.get_by_role("region", name="Budget")).to_contain_text("500 h")
    expect(page.get_by_role("region", name="Workloads").locator("tbody th")).to_have_text(
        ["default/victim", "default/borrower"]
    )


def test_a_workload_tells_why_it_waits_and_what_happened_to_it(page, visit):
    visit("/workloads/default/victim")
    expect(page.get_by_role("region", name="Why it waits")).to_contain_text("Not yet")
    expect(page.locator(".timeline strong")).to_have_text(["Submitted", "Admitted", "Evicted", "Released"])
    page.get_by_role("region", name="Attempts").get_by_role("link", name="default/owner").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("owner")
    visit("/workloads/bulk/item-7")
    expect(page.get_by_role("region", name="Why it waits")).to_contain_text("Never fits")


def test_a_workload_that_waits_for_an_array_leads_to_its_members(page, visit, stack):
    array = {"name": "sweep", "uid": "one", "size": 1, "index": 0}
    child = submit("report", "misc", annotations={"tidegate/after": "sweep"})
    send(stack.store, submit("sweep-0", "misc", array=array, active=False), child)
    visit("/workloads/default/report")
    page.get_by_role("link", name="sweep", exact=True).click()
    expect(page.locator("tbody th")).to_have_text(["default/sweep-0"])
    expect(page.get_by_role("region", name="Why it waits")).to_contain_text("sweep-0 is deactivated")
    send(stack.store, *(("delete", {"kind": "Workload", "name": name}) for name in ("report", "sweep-0")))


def test_usage_can_be_grouped(page, visit):
    visit("/usage")
    expect(row(page, "research").locator("[data-label=Preemptions]")).to_have_text("1")
    page.get_by_label("Grouping").select_option("label:team")
    expect(row(page, "red").locator("[data-label=Admissions]")).to_have_text("1")


def test_search_filters_and_pages_work_by_keyboard_and_live_in_the_address(page, visit):
    visit("/workloads?namespace=bulk&sort=oldest")
    names = page.locator("tbody th")
    expect(names).to_have_count(50)
    page.get_by_role("link", name="Next").focus()
    page.keyboard.press("Enter")
    expect(names.first).to_have_text("bulk/item-50")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Pages")).to_contain_text("101–120 of 120")
    page.go_back()
    expect(names.first).to_have_text("bulk/item-50")

    page.keyboard.press("/")
    page.keyboard.type("item-11")
    expect(names).to_have_count(11)
    assert page.url.endswith("#/workloads?namespace=bulk&sort=oldest&q=item-11")
    page.reload()
    expect(page.get_by_label("Find by name")).to_have_value("item-11")
    expect(page.get_by_label("Namespace")).to_have_value("bulk")
    expect(row(page, "bulk/item-11")).to_contain_text("quota")

    page.get_by_label("Labels").fill("team in (")
    expect(page.get_by_role("alert")).to_contain_text("is not of the form")
    expect(page.get_by_label("Labels")).to_be_focused()


def test_updates_come_by_themselves_and_leave_the_focus_alone(page, visit, stack):
    send(stack.store, submit("live-1", "misc", 0))
    visit("/workloads?q=live-")
    first = page.get_by_role("link", name="default/live-1")
    first.focus()
    send(stack.store, submit("live-2", "misc", 0), ("finish", {"name": "live-1", "outcome": "Succeeded"}))
    expect(page.locator("tbody .badge")).to_have_text(["Admitted", "Succeeded"])
    expect(first).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".heading .badge")).to_have_text("Succeeded")
    send(stack.store, ("delete", {"kind": "Workload", "name": "live-1"}))
    expect(page.locator(".timeline strong")).to_have_text(["Submitted", "Admitted", "Finished", "Removed"])


def test_users_text_stays_text(page, visit):
    visit("/workloads/default/rude")
    expect(page.locator(".callout")).to_have_text(MARKUP)
    expect(page.get_by_role("region", name="Details")).to_contain_text("<b>uid</b>")
    visit("/workloads?q=rude")
    expect(row(page, "default/rude")).to_contain_text(MARKUP)
    visit("/clusterqueues/<img src=x>")
    expect(page.locator("main")).to_contain_text("There is no ClusterQueue <img src=x>.")
    expect(page.locator("main img, main script, main b")).to_have_count(0)


def test_environments_and_payloads_are_never_sent(stack):
    get = stack.dashboard.get
    eventually(lambda: get("workloads", q="rude", state="Failed")["total"])
    stored = stack.store.views.workloads(["default/secretive", "default/task"])
    assert [SECRET in str(stack.store.views.payload(each.payload)) for each in stored.values()] == [True, True]
    answers = [get("workload", key=key) for key in stored]
    answers += [get("workloads", size=500), get("queue", key="ClusterQueue/misc"), get("tree"), get("usage")]
    assert SECRET not in json.dumps(answers)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("/nothing", "There is no such page."),
        ("/workloads/default/none", "There is no workload default/none."),
        ("/workloads?page=-1", "page"),
        ("/?window=1y", "window"),
        ("/usage?by=colour", "not by"),
    ],
)
def test_a_bad_address_says_what_is_wrong(page, visit, address, message):
    visit(address)
    expect(page.locator("main .empty, main .mistake")).to_contain_text(message)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_every_page_is_readable(browser, stack, scheme, width):
    with open_page(browser, color_scheme=scheme, viewport={"width": width, "height": 800}) as page:
        for address in PAGES:
            before = page.title()
            page.goto(f"{stack.dashboard.url}#{address}")
            expect(page).not_to_have_title(re.compile(f"^(Tidegate|Starting.*|{re.escape(before)})$"))
            assert not page.title().startswith(("Not found", "Cannot"))
            assert page.evaluate(LOWEST_CONTRAST) >= 4.5, address
            assert page.evaluate("document.documentElement.scrollWidth") <= width, address
            assert not re.search(r"\b(undefined|NaN|null)\b|\[object", page.inner_text("body")), address


def test_a_chosen_theme_overrides_the_systems_and_is_remembered(page, visit):
    visit("/")
    for theme in ("auto", "light"):
        page.get_by_role("button", name=f"Theme: {theme}").click()
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", "rgb(13, 18, 25)")


def test_it_works_under_a_path_prefix_and_can_be_paused(page, stack):
    def proxy(route):
        _, found, path = route.request.url.partition("/prefix/")
        route.continue_(url=stack.dashboard.url + (path if found else "outside-the-prefix"))

    page.route("**/*", proxy)
    page.goto(f"{stack.dashboard.url}prefix/")
    row(page, "Cohort/company").get_by_role("link", name="company").click()
    expect(page).to_have_title("Cohort company · Tidegate")
    assert page.url.endswith("/prefix/#/cohorts/company")
    page.get_by_role("button", name="Live").click()
    expect(page.get_by_role("button", name="Paused", pressed=True)).to_be_visible()


def test_a_token_is_asked_for_once(page, stack):
    token = "correct-horse-battery"
    guarded = Dashboard(stack, env={"TIDEGATE_DASHBOARD_TOKEN": token})
    page.goto(f"{guarded.url}#/clusterqueues/research")
    field = page.get_by_label("needs the token")
    field.fill("wröng")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not the right one")
    field.fill(token)
    field.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("research")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("research")
    assert token not in page.url
    guarded.process.stop()


def test_it_says_when_it_is_stale_or_leaderless_and_recovers(page, tmp_path):
    durable = "--appendonly", "yes", "--appendfsync", "always"
    with running_stack(tmp_path, redis_options=durable) as stack:
        admitter, dashboard = stack.processes[0], Dashboard(stack, "--port", free_port())
        live, notice, queue_a = page.locator("#live"), page.locator("#notice"), row(page, "ClusterQueue/a")
        page.goto(dashboard.url)
        expect(page.locator("main")).to_contain_text("There are no queues yet")
        send(stack.store, *(("apply", each) for each in (flavor(), *queue("a"))), submit("first", "a"))
        expect(queue_a).to_contain_text("1 / 4")

        stack.redis.stop()
        expect(notice).to_contain_text("Redis cannot be read. This is how things stood at")
        expect(queue_a).to_contain_text("1 / 4")
        stack.redis.start()
        send(stack.store, submit("second", "a"))
        expect(queue_a).to_contain_text("2 / 4")
        expect(live).to_have_text("Live")

        admitter.stop()
        expect(notice).to_contain_text("No admitter is leading")
        stack.redis.client.flushall()
        expect(page.locator("main")).to_contain_text("There are no queues yet")

        dashboard.process.stop()
        expect(live).to_have_text("Offline")
        dashboard.process.start()
        expect(live).to_have_text("No admitter")
