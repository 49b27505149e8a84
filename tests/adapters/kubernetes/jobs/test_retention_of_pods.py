"""What `afterDeactivatedByKueue` deletes of a pod group, under settings that the other tests of Pods do not have."""

import pytest

from tests.adapters.kubernetes.kinds.pods.test_controlled_groups import (
    deleted_by_the_adapter,
    serving_pair,
    wait_states,
)
from tests.support.kubernetes.kinds_tenant import KindsTenant
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, JOBS, WORKLOADS
from tidegate.engine.model.basics import labels
from tools.kubernetes.local_tidegate import LocalTidegate

SETTINGS = {
    "integrations": {"frameworks": ["batch/job", "pod"]},
    "objectRetentionPolicies": {"workloads": {"afterDeactivatedByKueue": "1s"}},
}
ONE_SECOND = {labels.MAX_EXEC_TIME: "1"}


@pytest.fixture
def tenant(control_plane, tmp_path):
    with LocalTidegate(control_plane, tmp_path, SETTINGS) as running:
        made = KindsTenant(running)
        yield made
        made.clear()


def test_a_deactivated_group_keeps_the_gated_pods_that_its_controller_would_make_again(tenant):
    tenant.queue(cpu=3)
    spec = serving_pair()
    spec["template"]["metadata"]["labels"] |= ONE_SECOND
    tenant.add(DEPLOYMENTS, "web", spec, queue=None)
    eventually(lambda: len(set(deleted_by_the_adapter(tenant))) >= 2)
    wait_states(tenant, gated=2)
    tenant.job("later", labels=ONE_SECOND)
    eventually(lambda: tenant.get(JOBS, "later") is None)  # So the group's retention is over too.
    tenant.wait_field(WORKLOADS, "group", "spec.active", False)
    assert len(set(deleted_by_the_adapter(tenant))) == 2
