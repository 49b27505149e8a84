"""Names that must agree with Kueue, or with what the docs tell a Kueue user."""

import re

import pytest
import yaml

from tidegate.adapters.kubernetes.install.installation import installation
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.adapters.kubernetes.kube.names import workload_name
from tidegate.adapters.kubernetes.kube.resources import JOBS
from tidegate.engine.model.basics.names import check_subdomain


def test_a_workload_has_the_name_that_kueue_gave_it():
    assert workload_name(JOBS, "j0", "1ea792b8-0117-4ef0-9be1-1cb2c3a4c38b") == "job-j0-6df2b"


@pytest.mark.parametrize("name", ["x" * 253, "x" * 242 + ".y"])
def test_a_long_name_is_cut_to_a_valid_one(name):
    check_subdomain(workload_name(JOBS, name, "uid"), "name")


def test_the_names_in_the_switching_guide_are_those_installed(pytestconfig):
    guide = (pytestconfig.rootpath / "docs/from-kueue.md").read_text()
    table = guide.partition("## Names")[2].partition("\n## ")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines() if "| `" in line]
    named = {(kind, name) for kind, _, ours in rows for name in re.findall("`(.+?)`", ours)}
    assert {"Namespace", "ConfigMap", "Deployment", "Service", "Scrape job"} <= {kind for kind, _ in named}
    monitor = yaml.safe_load((pytestconfig.rootpath / "deploy/monitoring/service-monitor.yaml").read_text())
    relabelings = [rule for endpoint in monitor["spec"]["endpoints"] for rule in endpoint["relabelings"]]
    installed = {("Scrape job", rule["replacement"]) for rule in relabelings if rule.get("targetLabel") == "job"}
    assert named <= installed | {(obj["kind"], obj["metadata"]["name"]) for obj in installation(choose())}
