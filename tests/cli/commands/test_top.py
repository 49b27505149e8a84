"""`tidegate top` without a cluster: real commands on real workers, and work that nothing measures."""

import json
import sys

from tests.support.stories.story import local_queue, queue
from tests.support.waiting import eventually

HOLDS_MEMORY = "import time; held = b'x' * (80 << 20); time.sleep(600)"


def rows(result):
    return [line.split() for line in result.stdout.splitlines()]


def test_a_command_is_measured_and_pointed_out_when_idle(team):
    command = [sys.executable, "-c", HOLDS_MEMORY]
    work = team.client.submit_command(command, queue=team.name, name="sleeper", requests={"cpu": "2"})

    def measured():
        report = team.json("top")
        assert [(each["name"], each["resource"], each["reserved"]) for each in report["underused"]] == [
            ("sleeper", "cpu", 2000)
        ]
        assert {each["resource"]: each["used"] for each in report["total"]}["memory"] > 80 << 20
        assert [team.name, "sleeper", team.name, "cpu", "2"] in [row[:5] for row in rows(team.cli("top"))]
        return report

    try:
        assert eventually(measured)["notes"] == []
    finally:
        work.cancel()


def test_a_shared_quota_is_summed_once_and_unmeasured_work_is_not_shown_as_idle(team):
    wider, _ = queue(team.name, flavors={"default": {"cpu": 2, "memory": "4Gi"}})
    team.client.apply(wider, local_queue("second", team.name, team.name))
    team.client.submit(queue="second", requests={"cpu": "1500m", "memory": "1536Mi"}).wait_admitted(60)
    result = team.cli("top")
    assert rows(result)[0] == ["NAME", "CLUSTERQUEUE", "WORKLOADS", "RESOURCE", "QUOTA", "RESERVED", "USED", "USED%"]
    assert [row for row in rows(result) if "cpu" in row] == [
        ["second", team.name, "1", "cpu", "2", "1500m", "-", "-"],
        [team.name, team.name, "0", "cpu", "2", "0", "0", "-"],
        ["TOTAL", "1", "cpu", "2", "1500m", "-", "-"],
    ]
    assert ["TOTAL", "1", "memory", "4Gi", "1.5Gi", "-", "-"] in rows(result)
    assert "1 of 1 workloads is not known" in result.stderr
    assert rows(team.cli("top", "cq", team.name))[1] == [team.name, "1", "cpu", "2", "1500m", "-", "-"]
    assert [team.name, "second", team.name, "1"] in [row[:4] for row in rows(team.cli("top", "-A", "lq", "second"))]


def test_without_a_cluster_it_says_so_and_shows_the_rest(team, tmp_path):
    submit = {
        "name": "job",
        "namespace": team.name,
        "queue": team.name,
        "requests": {"cpu": "1"},
        "executor": "kubernetes",
    }
    team.stack.redis.client.xadd("{tidegate}:control", {"op": "submit", "data": json.dumps(submit)})
    eventually(lambda: team.states() == {"job": "Admitted"})
    result = team.cli("top", "--kubeconfig", tmp_path / "missing")
    assert f"what pods use is not shown: the kubeconfig {tmp_path / 'missing'} does not exist" in result.stderr
    assert rows(result)[1][-4:] == ["2", "1", "-", "-"]


def test_watch_prints_again(team):
    watch = team.stack.start("top", "-n", team.name, "-w", "--interval", "1")
    watch.wait_until(lambda: "TOTAL" in watch.log(), "the first table")
    team.client.submit(queue=team.name, requests={"cpu": "1250m"})
    watch.wait_until(lambda: "1250m" in watch.log(), "the reservation")
    watch.stop()


def test_mistakes_are_named(team):
    assert "not found in namespace" in team.cli("top", "lq", "nowhere", code=1).stderr
    assert "localqueues or clusterqueues" in team.cli("top", "cohorts", code=2).stderr
    assert "No resources found in empty namespace." in team.cli("top", "-n", "empty").stderr
