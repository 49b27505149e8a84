"""With no mirror and no Events, a Job costs one write."""

from collections import Counter

SETTINGS = {"tidegate": {"kubernetes": {"mirrorWorkloads": False, "events": False}}}


def test_only_the_jobs_and_the_queue_are_written(tenant):
    tenant.queue()
    for name in "abc":
        tenant.job(name)
    for name in "abc":
        tenant.finish(name)
    tenant.wait_state("c", "Finished")
    tenant.wait_counts(pending=0, admitted=0)
    subjects = [each["objectRef"] for each in tenant.plane.audited_writes()]
    writes = Counter(each["resource"] for each in subjects if each.get("namespace") == tenant.name)
    assert (set(writes), writes["jobs"]) == ({"jobs", "localqueues"}, 3)
