"""Pages over a log that is days old, or trimmed, in real Chromium."""

import re
import time

import msgspec
import pytest
from playwright.sync_api import expect

from tests.support.dashboard import Dashboard, row
from tests.support.stack import run_cli
from tests.support.stores.instance import Instance
from tests.support.stories import story as stories
from tests.support.stories.story import DAY, HOUR, MINUTE, Story, manifest, queue
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually
from tools.redis_server import RedisServer

GPU = "nvidia.com/gpu"
LONG = "hyperparameter-sweep-of-the-large-vision-model-second-try"


def gpus(name, quota, **spec):
    return queue(name, flavors={"default": {GPU: quota}}, **spec)


def days_in_a_lab():
    story = Story(*queue("steady", 2), *queue("brief", 1), *queue("sweeps", 100), *gpus("asks", 0, cohortName="lab"))
    story.apply(*gpus("left", {"nominalQuota": 1, "lendingLimit": 1}, cohortName="lab"))
    story.apply(*gpus("right", 1, cohortName="lab"), *gpus("member", 0, cohortName="pool"))
    groups = gpus("pool", 4)[0]["spec"]["resourceGroups"]
    story.apply(manifest("Cohort", "pool", spec={"resourceGroups": groups}))
    for name, hours, pause_ms in (("old", 100, 6 * DAY - 100 * HOUR), ("newer", 10, 4 * DAY - 12 * HOUR)):
        story.submit(name, "steady", 2, user="ada")
        story.wait(hours * HOUR)
        story.finish(name)
        story.wait(pause_ms)
    story.submit("first", "brief", user="grace")
    story.submit("second", "brief", user="grace")
    story.wait(8994)
    story.finish("first")
    story.finish("second")
    story.submit("overran", "steady", maxExecutionSeconds=60, executor="rq", user="ada")
    story.send(("start", {"name": "overran", "attempt": 1}))
    for index in range(81):
        array = {"name": LONG, "uid": "one", "size": 81, "index": index}
        story.submit(f"{LONG}-{index}", "sweeps", array=array, user="grace")
        story.finish(f"{LONG}-{index}", *(["Failed"] if index % 14 == 1 else []))
    story.submit("one-gpu", "asks", requests={GPU: 1})
    story.submit("three-gpus", "member", requests={GPU: 3})
    story.wait(2 * MINUTE)
    story.release("overran")
    return story


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Ten days, which ended nearly two hours ago."""
    folder = tmp_path_factory.mktemp("lab")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stories, "START", int(1000 * time.time()) - 10 * DAY)
        story = days_in_a_lab()
    with RedisServer(folder) as redis, Tidegate(redis.url, folder) as tidegate:
        for event in story.events:
            fields = {"type": event.type, "workload": event.workload, "data": msgspec.json.encode(event.fact)}
            redis.client.xadd("{tidegate}:admissions", fields, id=event.id)
        tidegate.dashboard = Dashboard(tidegate)
        yield tidegate


@pytest.fixture
def visit(page, lab):
    return lambda address: page.goto(f"{lab.dashboard.url}#{address}")


def cell(page, key, column):
    return row(page, key).locator(f'[data-label="{column}"]')


def test_lent_adds_up_to_borrowed_and_a_cohorts_own_share_shows(page, visit):
    visit("/")
    expect(row(page, "ClusterQueue/asks")).to_contain_text("1 borrowed")
    expect(page.locator("span.lent")).to_have_text(["1 lent", "3 of own lent"])
    visit("/cohorts/pool")
    expect(cell(page, f"default {GPU}", "Own quota")).to_have_text("4")
    expect(cell(page, f"default {GPU}", "Own lent")).to_have_text("3")
    visit("/clusterqueues/left")
    expect(cell(page, f"default {GPU}", "Lending limit")).to_have_text("1")


def test_failures_and_overruns_are_one_click_from_the_overview(page, visit):
    visit("/")
    expect(page.locator(".tile", has_text="waiting to start").locator("strong")).to_have_text("0")
    expect(page.get_by_role("img", name="Pending: 0 now")).to_be_visible()
    page.get_by_role("link", name="6 failed, 1 deactivated").click()
    expect(page.locator("tbody .badge")).to_have_text([*["Failed"] * 6, "Deactivated"])
    expect(row(page, "default/overran")).to_contain_text("it ran for its maximum of 60 s")
    page.get_by_role("link", name="default/overran").click()
    expect(page.get_by_role("region", name="Why it waits")).to_contain_text("--max-time 2m")


@pytest.mark.parametrize("width", [1280, 360])
def test_an_array_has_a_page_and_its_members_show_their_indexes(page, visit, width):
    page.set_viewport_size({"width": width, "height": 800})
    visit(f"/workloads/default/{LONG}")
    page.get_by_role("link", name="Failed 6 of 81").click()
    expect(page.locator("tbody th")).to_have_text([f"default/{LONG}-{index}" for index in range(1, 81, 14)])
    name = page.locator("tbody th a").last
    box, end = name.bounding_box(), name.locator("> span").last.bounding_box()
    assert end["x"] + end["width"] <= min(width, box["x"] + box["width"] + 1)
    name.click()
    page.get_by_role("region", name="Details").get_by_role("link", name=LONG, exact=True).click()
    expect(page.locator(".path")).to_contain_text("Array")


def test_the_owner_column_filters(page, visit):
    visit("/workloads?state=Deactivated")
    expect(cell(page, "default/overran", "Owner")).to_have_text("ada (unproven)")
    page.get_by_role("link", name="ada").click()
    expect(page.get_by_label("Owner")).to_have_value("ada")
    expect(page.locator("tbody th")).to_have_text(["default/overran"])
    page.get_by_label("Owner").fill("nobody")
    expect(page.locator("main")).to_contain_text("No workloads match")


def test_usage_over_days_agrees_with_the_command_line(page, visit, lab):
    visit("/usage?period=all")
    expect(cell(page, "steady", "cpu hours")).to_have_text("220.03")
    expect(cell(page, "brief", "Longest wait")).to_have_text("9s")
    assert re.search(r"^brief .* 9s +0$", run_cli(lab.redis_url, "usage").stdout, re.MULTILINE)
    page.get_by_role("link", name="24h").click()
    expect(cell(page, "steady", "cpu hours")).to_have_text("0.03")
    page.get_by_role("link", name="30d").click()
    page.get_by_label("Grouping").select_option("user")
    expect(cell(page, "ada (unproven)", "cpu hours")).to_have_text("220.03")


def test_a_timeline_outlives_trimming_and_then_has_what_the_record_says(page, tmp_path):
    with RedisServer(tmp_path) as redis, Tidegate(redis.url, tmp_path) as tidegate, Instance(redis.url) as instance:
        instance.lead()
        watching, timeline = Dashboard(tidegate), page.locator(".timeline strong")
        instance.submit("flaky", annotations={"tidegate/retries": "1"})
        page.goto(f"{watching.url}#/workloads/default/flaky")
        expect(timeline).to_have_text(["Submitted", "Admitted"])
        instance.add("finish", {"name": "flaky", "outcome": "Failed"})
        instance.settle()
        expect(timeline).to_have_text(["Submitted", "Admitted", "Retried", "Admitted"])
        instance.elect(instance.admitter(retention={"events": "2s"}))
        elected_at = instance.store.now_ms()
        eventually(lambda: watching.get("status")["syncedAt"] > elected_at + 500)
        instance.trim()
        page.reload()
        expect(timeline).to_have_text(["Submitted", "Admitted", "Retried", "Admitted"])

        page.goto(f"{Dashboard(tidegate).url}#/workloads/default/flaky")
        expect(page.get_by_role("region", name="Timeline")).to_contain_text("Without its earlier attempts")
        expect(timeline).to_have_text(["Submitted", "Admitted"])
