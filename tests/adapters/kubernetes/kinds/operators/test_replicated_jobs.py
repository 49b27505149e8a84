"""A JobSet's operator merges each start into the Jobs that it already has."""

import pytest

from tests.adapters.kubernetes.kinds.operators.test_train_job import OWN, SPOT, runtime, stage
from tests.support.kubernetes.job_kinds import controlled_by
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.described.replicated_jobs import SET_NAME
from tidegate.adapters.kubernetes.kinds.rendered.runtimes import job_set_spec
from tidegate.adapters.kubernetes.kinds.rendered.train_job import JOB_SETS, RUNTIMES, TRAIN_JOBS
from tidegate.adapters.kubernetes.kube.patches import copy_of
from tidegate.adapters.kubernetes.kube.resources import JOBS
from tidegate.engine.model.basics import labels


def started_job_set(tenant):
    """The object that is queued, and the JobSet."""
    tenant.add(JOB_SETS, "set", {"replicatedJobs": [stage("node")]})
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    return [tenant.get(JOB_SETS, "set")] * 2


def started_train_job(tenant):
    given = tenant.add(RUNTIMES, "own", runtime(stage("node", "trainer")), queue=None)
    tenant.add(TRAIN_JOBS, "set", {"runtimeRef": {"name": "own", "kind": RUNTIMES.kind}})
    tenant.wait_field(TRAIN_JOBS, "set", "spec.suspend", False)
    started = tenant.get(TRAIN_JOBS, "set")
    spec = job_set_spec(started, given, None)
    return started, tenant.add(JOB_SETS, "set", spec, queue=None, ownerReferences=controlled_by(started))


@pytest.mark.parametrize("start", [started_job_set, started_train_job])
def test_its_jobs_lose_the_flavor_before_the_quota_is_given_back(tenant, start):
    tenant.queue(cpu=1, flavor_spec={"nodeLabels": {"pool": "spot"}, "tolerations": [SPOT]})
    queued, job_set = start(tenant)
    template = copy_of(job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"])
    assert template["spec"]["nodeSelector"] == {"pool": "spot"}
    template["spec"]["nodeSelector"]["added-by"] = "a-policy"
    child = tenant.job_manifest("set-node-0", queue=None, labels={SET_NAME: "set"}, template=template)
    child["metadata"]["ownerReferences"] = controlled_by(job_set)
    tenant.create(child)
    tenant.wait_pods("set-node-0")
    eventually(lambda: tenant.get(JOBS, "set-node-0")["status"].get("startTime"))
    tenant.wait_used(1)

    tenant.set_active(workload_of(queued), False)
    tenant.wait_used(0)
    restored = tenant.get(JOBS, "set-node-0")["spec"]["template"]
    assert (restored["spec"]["nodeSelector"], restored["spec"]["tolerations"]) == ({"added-by": "a-policy"}, [OWN])
    assert labels.POD_SET not in restored["metadata"]["labels"]
