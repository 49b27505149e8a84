"""The quick set of seeds. Each run is a process of its own, which fixes Python's hash seed, so none can be flaky."""

import re
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

pytestmark = pytest.mark.server


def simulate(*options):
    command = [sys.executable, "-m", "tests.system.simulation", *map(str, options)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_quick_set_passes_and_meets_every_kind_of_trouble():
    result = simulate("--seeds", 120)
    assert result.returncode == 0, result.stdout + result.stderr
    faults = ["crash", "freeze", "lost request", "late request", "lost reply", "repeated commands", "clock steps"]
    consequences = ["refused leaders", "reloads after trimming", "preemptions", "Retried", "Reserved", "Job starts"]
    consequences += ["backfills before a reserved start", "backfills beside a hold", "batches cut short"]
    consequences += ["ArrayClosed", "starts after an array", "NodeDeleted", "Moved", "evictions for a failed node"]
    consequences += ["resumed commands", "stopped workers", "cut-off workers", "outages", "Unthrottled"]
    consequences += ["Grown", "Shrunk"]
    assert [each for each in faults + consequences if not re.search(rf"[1-9]\d* {each}\b", result.stdout)] == []


def test_a_seed_does_the_same_alone_as_after_others():
    def steps(result):
        # A holder of a lease is named by its process ID.
        return [re.sub(r"\S+:\d+", "", line) for line in result.stdout.splitlines() if re.match(r" *\d+\.\d{3} ", line)]

    together = steps(simulate("--first", 4, "--seeds", 4, "--trace"))
    alone = steps(simulate("--first", 6, "--seeds", 2, "--trace"))
    assert len(alone) > 50
    assert together[-len(alone) :] == alone


@pytest.mark.parametrize("safeguard", ["fence", "attempt-check", "lease-wait", "backfill-end", "node-capacity"])
def test_a_removed_safeguard_is_caught_and_its_seed_replays_the_failure(safeguard):
    search = simulate("--without", safeguard, "--seeds", 1000, "--fail-fast")
    found = re.search(r"seed (\d+): ViolationError.*", search.stdout)
    assert found, search.stdout + search.stderr
    assert search.returncode == 1
    assert found[0] in simulate("--without", safeguard, "--seeds", 1, "--first", found[1]).stdout
    assert simulate("--seeds", 1, "--first", found[1]).returncode == 0
