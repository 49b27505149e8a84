"""Some operators never resume a child, so a job that its user suspends must be taken down before it runs again."""

import pytest

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import component
from tests.support.kubernetes.job_kinds import CUSTOM, conditions, controlled_by, ray_job, template
from tidegate.adapters.kubernetes.kube.resources import JOBS

WRAPPED_JOB = {"components": [component(JOBS, {"template": template()})]}


@pytest.mark.parametrize(
    ("kind", "spec", "deployed", "undeployed"),
    [
        (
            "RayJob",
            ray_job(submissionMode="HTTPMode"),
            {"jobDeploymentStatus": "Running"},
            {"jobDeploymentStatus": "Suspended"},
        ),
        ("AppWrapper", WRAPPED_JOB, conditions("QuotaReserved"), conditions()),
    ],
)
def test_it_is_resumed_only_once_its_operator_has_taken_it_down(tenant, kind, spec, deployed, undeployed):
    resource = CUSTOM[kind]
    created = tenant.queue(cpu=3).add(resource, "job", spec)
    tenant.wait_field(resource, "job", "spec.suspend", False)
    tenant.patch(resource, "job", {"status": deployed}, "status")
    child = tenant.job_manifest("child", queue=None)
    child["metadata"]["ownerReferences"] = controlled_by(created)
    tenant.create(child)
    tenant.wait_pods("child")

    suspended = tenant.patch(resource, "job", {"spec": {"suspend": True}})
    tenant.wait_field(JOBS, "child", "spec.suspend", True)
    tenant.wait_pods("child", 0)
    taken_down = tenant.patch(resource, "job", {"status": undeployed}, "status")
    assert taken_down["metadata"]["generation"] == suspended["metadata"]["generation"]
    tenant.wait_field(resource, "job", "spec.suspend", False)
