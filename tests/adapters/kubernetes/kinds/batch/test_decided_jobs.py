"""A Job has ended once its outcome is decided, although Kubernetes says so only after its last pod has stopped."""

import contextlib
import signal

import pytest

from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import (
    PREEMPTING,
    SLOW,
    assert_holds_quota,
)
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import JOBS


def run_pods(tenant, count, job="job"):
    pods = [pod["metadata"]["name"] for pod in tenant.wait_pods(job, count)]
    for pod in pods:
        tenant.schedule(pod)
    return pods


def wait_job_condition(tenant, *types, job="job"):
    eventually(lambda: true_condition(tenant.get(JOBS, job), *types))


@contextlib.contextmanager
def redis_stalled(tenant):
    """The adapter goes on watching the cluster, and takes no step."""
    tenant.installed.redis.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        tenant.installed.redis.send_signal(signal.SIGCONT)


@pytest.mark.parametrize(
    ("policy", "outcome", "final"),
    [
        ({"backoffLimit": 0}, "Failed", "Failed"),
        ({"successPolicy": {"rules": [{"succeededCount": 1}]}}, "Succeeded", "Complete"),
    ],
)
def test_it_holds_quota_for_its_last_pods_and_does_not_queue_again_if_preempted(tenant, policy, outcome, final):
    tenant.queue(cpu=2, preemption=PREEMPTING)
    tenant.job("job", parallelism=2, completions=2, completionMode="Indexed", pod=SLOW, **policy)
    decisive, other = run_pods(tenant, 2)
    tenant.phase(decisive, outcome)
    wait_job_condition(tenant, "FailureTarget", "SuccessCriteriaMet")
    tenant.job("next", cpu=2, labels=tenant.priority_label(9))
    tenant.wait_state("job", "Evicting")
    assert_holds_quota(tenant, tenant.workload_name("job"))

    tenant.phase(other, "Failed")
    tenant.wait_running("next")
    assert tenant.record("job").get("outcome") == outcome
    wait_job_condition(tenant, final)


def test_one_that_is_decided_just_after_its_eviction_still_gets_its_final_condition(tenant):
    tenant.queue()
    tenant.job("job")
    tenant.wait_pods("job")
    tenant.set_active(tenant.workload_name("job"), False)
    tenant.wait_state("job", "Pending")
    assert "startTime" not in tenant.get(JOBS, "job")["status"]
    tenant.patch(JOBS, "job", {"status": {"failed": 7}}, "status")  # As when the controller counts its pods late.
    wait_job_condition(tenant, "Failed")
    tenant.wait_state("job", "Finished")


def test_its_success_counts_although_its_ttl_has_begun_to_delete_it(tenant):
    tenant.queue()
    tenant.job("job")
    tenant.patch(JOBS, "job", {"metadata": {"finalizers": ["example.com/slow"]}})
    tenant.job("sequel", annotations={"tidegate/after": "job"})
    tenant.wait_state("sequel", "Pending")
    tenant.wait_pods("job")
    with redis_stalled(tenant):
        tenant.finish("job")
        wait_job_condition(tenant, "Complete")
        tenant.delete(JOBS, "job", "Foreground")
    tenant.wait_running("sequel")
    tenant.patch(JOBS, "job", {"metadata": {"finalizers": None}})
