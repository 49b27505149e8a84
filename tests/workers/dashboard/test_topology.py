"""The drawing of the topology, in real Chromium over a real admitter and Redis."""

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import Dashboard, row, send
from tests.support.stack import running_stack
from tests.support.stories.racks import (
    BLOCK,
    GPU,
    RACK,
    gang,
    gpu_flavor,
    gpu_queue,
    host,
    node,
    one_host_of_each_rack,
    racks,
)
from tests.support.stories.story import Story
from tidegate.workers.dashboard import topology


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("topology")) as running:
        running.dashboard = Dashboard(running)
        objects = [
            *gpu_flavor(),
            *gpu_queue(),
            *racks(),
            host(1, 2, unschedulable=True),
            node("ws1", {"tidegate/pool": "lab"}),
        ]
        work = [*one_host_of_each_rack(), gang("one", gpus=1, on="r2-h1", user="ada"), gang("big", pods=2)]
        send(running.store, *(("apply", each) for each in objects), *work)
        yield running


def parts(page, rack):
    return page.locator(f'.box[data-key="{rack}"] path')


def test_racks_are_filled_by_use_and_lead_to_their_nodes(stack, page):
    page.goto(stack.dashboard.url + "#/nodes")
    expect(page.locator(".tile strong")).to_have_text(["11", "3", "11", "4", "4"])
    expect(page.locator(".floor h3")).to_have_text("block b0 11 free")
    drawn = {rack: [each.get_attribute("class") for each in parts(page, rack).all()] for rack in ("r0", "r1", "r2")}
    assert drawn == {"r0": ["taken", "idle"], "r1": ["taken", "idle", "closed"], "r2": ["taken", "stranded"]}
    expect(row(page, "b0/r1/r1-h2")).to_contain_text("cordoned")

    page.locator('.box[data-key="r2"]').click()
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(row(page, "b0/r2/r2-h1")).to_contain_text("one ada")
    page.get_by_role("link", name="r2-h1", exact=True).click()
    expect(row(page, GPU).locator(".number")).to_have_text(["4", "1", "0", "3"])
    expect(row(page, "default/one")).to_contain_text("ada")


def test_a_workloads_place_is_marked_and_a_wait_for_room_is_explained(stack, page):
    page.goto(stack.dashboard.url + "#/workloads/default/one")
    page.get_by_role("link", name="r2-h1", exact=True).click()
    expect(page.locator(".box[data-marked]")).to_have_attribute("data-key", "r2")
    expect(page.locator("path.marked")).to_have_count(1)
    expect(page.locator("tbody th")).to_have_text(["r2-h1"])
    page.goto(stack.dashboard.url + "#/workloads/default/big")
    expect(page.locator("main")).to_contain_text("at most 4 in one rack; 8 are needed")


def test_a_pool_is_chosen_and_bad_addresses_are_told(stack, page):
    page.goto(stack.dashboard.url + "#/nodes?within=b0/r0")
    page.get_by_label("Flavor or pool").select_option("pool:lab")
    expect(page.locator("tbody th")).to_have_text(["ws1"])
    for path, text in [
        ("nodes?nodeSet=no", "is called no"),
        ("nodes/no", "no node no"),
        ("nodes?within=<b>", "No node matches"),
    ]:
        page.goto(f"{stack.dashboard.url}#/{path}")
        expect(page.locator(".empty")).to_contain_text(text)


def test_a_large_set_is_drawn_within_bounds(monkeypatch):
    monkeypatch.setattr(topology, "MOST_DRAWN", 100)
    monkeypatch.setattr(topology, "MOST_NAMED", 50)
    state = Story(*gpu_flavor(), *racks(12, 10)).state
    whole = topology.topology(state, topology.TopologySearch())
    assert [(each["path"][-1], each["names"]) for each in whole["groups"]] == [(f"r{rack}", None) for rack in range(10)]
    assert (whole["undrawn"], len(whole["leaves"]["items"])) == (20, 50)
    assert topology.topology(state, topology.TopologySearch(within="b0/r11"))["groups"][0]["names"][0] == "r11-h0"


def test_leaves_that_are_no_hosts_show_their_work_on_each_node():
    story = Story(*gpu_flavor((BLOCK, RACK)), *gpu_queue(), *racks())
    story.send(gang("one", pods=3, gpus=2))
    assert topology.topology(story.state, topology.TopologySearch())["groups"][0]["cells"][0] == (6, 8, 0, 1)
    use = topology.node_detail(story.state, "r0-h1")["use"]
    assert (use.occupants, [each.workload for each in use.neighbours]) == ([], ["default/one"])
