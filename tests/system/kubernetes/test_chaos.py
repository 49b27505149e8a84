"""A short chaos run, and that its audit can fail."""

from tools.chaos.audit import Audit
from tools.chaos.run import run

REQUESTS = {"rq-0": ("rq-0", 2), "rq-1": ("rq-0", 2), "jobs-0": ("jobs-0", 2), "jobs-1": ("jobs-0", 2)}


def test_nothing_is_lost_or_run_twice_under_kills_and_freezes(control_plane, tmp_path):
    audit = run(control_plane, tmp_path, seed=1, count=12, say=print, kill_api_server=False)
    assert audit.violations == []
    assert all(audit.counts[what] for what in ("kills", "freezes", "acknowledged", "command starts", "Job starts"))


def test_the_audit_sees_commands_that_overlap_or_start_twice():
    audit = Audit("test", REQUESTS)
    audit.read_record("rq-0 1 start\nrq-1 1 start\nrq-0 1 done\nrq-1 1 start\n")
    assert "the commands: over quota at line 2 of their record: ['rq-0', 'rq-1']" in audit.violations
    assert "attempt 1 of rq-1 started twice" in audit.violations


def test_the_audit_counts_a_suspended_job_until_its_pods_have_gone():
    audit = Audit("test", REQUESTS)
    audit.see_jobs([{"metadata": {"name": "jobs-0"}, "spec": {"suspend": True}, "status": {"active": 1}}], "1")
    audit.see_jobs([{"metadata": {"name": "jobs-1"}, "spec": {"suspend": False}, "status": {}}], "2")
    assert audit.violations == ["the Jobs: over quota at resourceVersion 2: ['jobs-0', 'jobs-1']"]


def test_the_audit_counts_a_job_that_has_met_its_criteria_only_while_it_has_pods():
    def violations(**status):
        audit, status = Audit("test", REQUESTS), status | {"conditions": [{"type": "SuccessCriteriaMet"}]}
        audit.see_jobs([{"metadata": {"name": "jobs-0"}, "spec": {"suspend": False}, "status": status}], "1")
        audit.see_jobs([{"metadata": {"name": "jobs-1"}, "spec": {"suspend": False}, "status": {}}], "2")
        return len(audit.violations)

    assert (violations(active=1), violations(terminating=1), violations(terminating=0)) == (1, 1, 0)


def test_the_audit_sees_a_lost_submission_and_a_gap_in_the_log():
    audit = Audit("test", REQUESTS)
    audit.see_event("5-2", "LeaderElected", "", {})
    audit.conclude(["rq-0"])
    assert audit.violations == ["the log goes from 0-0 to 5-2", "rq-0 was acknowledged, and is lost"]
