"""A short run of tenants who act at random, and that its auditor can fail."""

from tools.chaos.tenants.auditor import Auditor
from tools.chaos.tenants.run import run
from tools.kubernetes import sample_manifests as samples


def test_no_pod_runs_beyond_the_quota_whatever_tenants_do(control_plane, tmp_path):
    auditor = run(control_plane, tmp_path, seed=1, actions=150, say=print)
    assert auditor.violations == []
    assert all(
        auditor.counts[what] for what in ("accepted", "refused", "restarts", "queues held", "elastic pods released")
    )
    assert auditor.counts["pods started"] > 6, "more than those that the run begins with"
    assert auditor.counts["pods failed"]
    assert auditor.counts["peak millicores"] == 6000


def pod(name, cpu, metadata=None, **spec):
    metadata = {"name": name, "uid": name, "namespace": "a", **(metadata or {})}
    return {"kind": "Pod", "metadata": metadata, **samples.pod_template({"cpu": cpu}, **spec)}


def violations(*pods):
    auditor = Auditor({"a": 2}, 2)
    for each in pods:
        auditor.see(None, each)
    auditor.conclude()
    return auditor.violations


def test_the_auditor_counts_a_terminating_pod_but_not_a_gated_one():
    terminating = pod("old", "2", {"deletionTimestamp": "now"}, nodeName="n")
    assert violations(terminating, pod("new", "500m", schedulingGates=[{"name": "g"}])) == []
    [violation] = violations(terminating, pod("new", "500m"))
    assert violation.endswith("a/old 2000m, a/new 500m")


def test_the_auditor_excuses_a_pod_that_was_bound_as_it_was_deleted_but_not_one_that_ran():
    deleted = pod("old", "2", {"deletionTimestamp": "now", "deletionGracePeriodSeconds": 0}, nodeName="n")
    assert violations(deleted | {"status": {"phase": "Pending"}}, pod("new", "500m")) == []
    assert len(violations(deleted | {"status": {"phase": "Running"}}, pod("new", "500m"))) == 1


def test_the_auditor_sees_a_loop():
    assert violations(*[pod("p", "1")] * 100) == ["Pod a/p was written 60 times in 5 s"]
