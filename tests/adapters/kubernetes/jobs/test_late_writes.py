"""Writes that arrive long after they were made, as from an adapter that was frozen or gave up waiting."""

import json

import pytest

from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.names import workload_name
from tidegate.adapters.kubernetes.kube.patches import guarded_patch
from tidegate.adapters.kubernetes.kube.resources import JOBS
from tools.kubernetes.control_plane import ApiError


def send(installed, op, data):
    installed.redis.client.xadd("{tidegate}:control", {"op": op, "data": json.dumps(data)})


def events(installed, kind):
    return [fields for _, fields in installed.redis.client.xrange("{tidegate}:admissions") if fields[b"type"] == kind]


def test_a_late_attach_does_not_hold_admission_for_long(tenant, installed):
    tenant.queue()
    [cluster] = installed.redis.client.hkeys("{tidegate}:clusters")
    before = len(events(installed, b"ClusterAttached"))
    send(installed, "attach", {"cluster": cluster.decode(), "synced": False})
    eventually(lambda: len(events(installed, b"ClusterAttached")) >= before + 2)
    tenant.job("a")
    tenant.wait_running("a")


@pytest.mark.parametrize("annotations", [{}, {"team": "a"}])
def test_a_late_start_fails_once_the_quota_has_been_given_back(tenant, installed, annotations):
    tenant.queue()
    tenant.job("first")
    tenant.wait_running("first")
    job = tenant.job("a", annotations=annotations)
    tenant.wait_counts(pending=1, admitted=1)
    *guards, _ = guarded_patch(job, {**job, "spec": {**job["spec"], "suspend": False}})
    tenant.patch(JOBS, "a", guards)

    def subject(name):
        name = workload_name(JOBS, name, tenant.get(JOBS, name)["metadata"]["uid"])
        return {"name": name, "namespace": tenant.name}

    def state():
        key = "{namespace}/{name}".format(**subject("a"))
        record = json.loads(installed.redis.client.hget("{tidegate}:workloads", key))
        return record["state"], record["attempt"]

    assert installed.adapter.stop() == 0
    send(installed, "finish", subject("first") | {"outcome": "Succeeded"})
    eventually_equal(state, ("Admitted", 1))
    send(installed, "update", subject("a") | {"active": False})
    eventually_equal(state, ("Evicting", 1))
    installed.adapter.start()
    eventually_equal(state, ("Pending", 1))
    installed.wait_until_attached()
    with pytest.raises(ApiError, match="422"):
        tenant.patch(JOBS, "a", guards)
