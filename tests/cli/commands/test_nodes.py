"""Nodes and Topologies on the command line, against a real Redis and admitter."""

import json
import re

import pytest

from tests.support.dashboard import send
from tests.support.stack import run_cli, running_stack
from tests.support.stories.racks import GPU, gang, gpu_flavor, gpu_queue, host, node, one_host_of_each_rack, racks
from tests.support.stories.story import flavor, queue
from tidegate.engine.model.basics.labels import PREFERRED_TOPOLOGY
from tools.kubernetes import sample_manifests as samples


def as_file(*manifests):
    return json.dumps({"kind": "List", "items": manifests})


def cells(text):
    return [re.split(" {2,}", line.strip()) for line in text.splitlines()]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Each rack has a busy and an idle host, so `big` waits. Two people share `ws1`, a machine of a pool."""
    with running_stack(tmp_path_factory.mktemp("nodes")) as stack:
        stack.cli = lambda *args, **options: run_cli(stack.redis_url, *args, **options).stdout
        lab = [node("ws1", {"tidegate/pool": "lab"}), node("ws2", {"tidegate/pool": "lab"}, ready=False)]
        objects = [*gpu_flavor(), *gpu_queue(), flavor(), *queue("lab", flavors={"default": {GPU: 8}})]
        stack.cli("apply", "-f", "-", stdin=as_file(*objects, *racks(), host(3, 0, unschedulable=True), *lab))
        pod = {"spec": {"containers": [{"name": "main", "resources": {"limits": {GPU: "1"}}}]}}
        pod_sets = [{"name": "main", "count": 1, "nodePool": "lab", "template": pod}]
        send(
            stack.store,
            ("occupy", {"node": "r0-h0", "requests": {"cpu": "500m", "pods": "2"}}),
            *one_host_of_each_rack(),
            gang("big", pods=2),
            *(
                ("submit", {"name": f"{who}-fit", "queue": "lab", "user": who, "podSets": pod_sets})
                for who in ("ada", "bo")
            ),
        )
        yield stack


def test_get_nodes_shows_use_and_who_is_on_them(stack):
    assert cells(stack.cli("get", "nodes", "r0-h0", "r3-h0", "ws1", "ws2")) == [
        ["NAME", "STATUS", "CPU", "MEMORY", "GPU", "USERS", "WORKLOADS"],
        ["r0-h0", "Ready", "0.5/32", "0/256Gi", "4/4", "small-0"],
        ["r3-h0", "Ready,SchedulingDisabled", "0/32", "0/256Gi", "0/4"],
        ["ws1", "Ready", "0/32", "0/256Gi", "2/4", "ada,bo", "ada-fit,bo-fit"],
        ["ws2", "NotReady", "0/32", "0/256Gi", "0/4"],
    ]
    wide = cells(stack.cli("get", "no", "-o", "wide", "--no-headers", "--at", "0s"))
    assert (wide[0][-2:], wide[-2][-2:]) == (["3/110", "gpu/b0/r0"], ["2/110", "pool:lab"])


def test_what_get_prints_can_be_applied(stack):
    printed = stack.cli("get", "nodes,topologies", "-o", "yaml")
    assert "ada-fit" in printed
    assert {line.split()[-1] for line in stack.cli("apply", "-f", "-", stdin=printed).splitlines()} == {"unchanged"}


def test_get_topologies_shows_the_largest_pieces(stack):
    assert cells(stack.cli("get", "topologies"))[1] == ["racks", "gpu", "6", f"12/24 {GPU}", "block=12 rack=4 node=4"]


def test_inspect_shows_a_nodes_figures_and_occupants(stack):
    lines = cells(stack.cli("inspect", "node", "r0-h0"))
    assert ["Part of:", "gpu/b0/r0"] in lines
    assert ["cpu", "32", "0", "0.5", "31.5"] in lines
    assert [line[:4] + line[5:] for line in cells(stack.cli("inspect", "node", "ws1"))[-2:]] == [
        ["default", f"{who}-fit", who, "Admitted", "1", f"{GPU}=1"] for who in ("ada", "bo")
    ]
    assert [f"{GPU}:", "12"] in cells(stack.cli("inspect", "topology", "racks"))


def test_history_shows_where_an_attempt_ran(stack):
    header, attempt = cells(stack.cli("history", "small-1"))[2:4]
    assert (header[-1], attempt[-1]) == ("WHERE", "r1-h0")


def test_nodes_are_added_and_removed_on_trial(stack):
    tail = stack.store.log.tail()
    assert stack.cli("delete", "node", "r0-h0", "--dry-run").splitlines()[:2] == [
        "node/r0-h0 deleted (dry run)",
        "workload/small-0 would be evicted: node r0-h0 has failed, "
        "and its pods have no other place beside the rest (NodeFailures)",
    ]
    assert "big would start" in stack.cli("apply", "--dry-run", "-f", "-", stdin=as_file(host(1, 2)))
    assert "Changed: nothing.\n" in (unchanged := stack.cli("simulate")) and "in the same order" in unchanged
    options = "-f", "-", "--remove-nodes", "example.com/rack=r2", "-o", "json"
    changed = json.loads(stack.cli("simulate", *options, stdin=as_file(host(1, 2))))
    assert changed["changed"] == ["Node/r1-h2", "Node/r2-h0 (removed)", "Node/r2-h1 (removed)"]
    assert stack.store.log.tail() == tail


def test_submit_asks_for_a_topology(stack):
    def preview(*options, **settings):
        return run_cli(
            stack.redis_url, "submit", "--dry-run", "-q", "a", "--gpu", "4", "--count", "2", *options, **settings
        )

    assert "at most 4 in one rack; 8 are needed" in preview("--require-topology", "example.com/rack").stdout
    assert "on r0-h1 and r1-h1" in preview("--prefer-topology", "example.com/rack").stdout
    assert "topologyRequest.required" in preview("--require-topology", "a rack", code=1).stderr


@pytest.mark.parametrize("trial", [(), ("--dry-run",)])
def test_a_level_that_the_queue_lacks_is_refused_with_its_field(stack, trial):
    def refusal(*options, **settings):
        return run_cli(stack.redis_url, "submit", *trial, "-q", "a", *options, code=1, **settings).stderr

    tail = stack.store.log.tail()
    said = refusal("--gpu", "1", "--require-topology", "rack")
    assert "topologyRequest.required: queue a has no topology level" in said
    assert "only example.com/block, example.com/rack" in said
    job = samples.job("typo", "default", "a", {"cpu": "1"})
    job["spec"]["template"]["metadata"] = {"annotations": {PREFERRED_TOPOLOGY: "rack"}}
    assert "typo: podSets[0].topologyRequest.preferred" in refusal("-f", "-", stdin=json.dumps(job))
    assert stack.store.log.tail() == tail
