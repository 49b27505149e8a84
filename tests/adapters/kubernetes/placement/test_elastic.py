"""An elastic job on a flavor that places every pod."""

from tests.support.kubernetes.elastic_jobs import elastic_job, scale
from tests.support.kubernetes.placed_tenant import uids
from tests.support.waiting import eventually_equal
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS


def test_new_pods_get_new_nodes_and_a_shrink_keeps_the_nodes_of_those_that_stay(tenant):
    tenant.racks("a0 a1")
    elastic_job(tenant, "job", 1)
    [first] = tenant.wait_hosts("job", "a0")
    scale(tenant, "job", 3)
    tenant.wait_condition("job", "GrowthPending")
    tenant.add_nodes("b0")
    eventually_equal(lambda: sorted(tenant.hosts("job").split()), ["a0", "a1", "b0"], 30)
    assert set(uids([first])) < set(uids(tenant.live_pods("job")))

    for pod in tenant.live_pods("job"):
        if pod["spec"]["nodeName"] == tenant.host("b0"):  # The Job controller removes the others first.
            tenant.set_pod(pod, "Running", ready=True)
    eventually_equal(lambda: tenant.get(JOBS, "job")["status"].get("ready"), 1)
    scale(tenant, "job", 1)
    [staying] = tenant.wait_hosts("job", "b0")
    for pod in tenant.list(PODS):
        if uids([pod]) != uids([staying]):
            tenant.kill(pod["metadata"]["name"])
    eventually_equal(lambda: tenant.place("job"), "b0")
