"""Which Pods may ask for a seat in a job's quota, and which of them get one."""

import pytest

from tests.support.kubernetes.job_kinds import template
from tidegate.adapters.kubernetes.elastic.pods import ElasticPod
from tidegate.adapters.kubernetes.elastic.seats import next_in_line
from tidegate.adapters.kubernetes.kinds.children.seats import fits_template
from tidegate.adapters.kubernetes.kube.names import SEAT

SANDBOXED = {"runtimeClassName": "sandbox", "overhead": {"cpu": "1"}}


@pytest.mark.parametrize(
    ("pod", "charged", "fits"),
    [
        (template(1, **SANDBOXED), template(1, runtimeClassName="sandbox"), True),
        (template(1, runtimeClassName="free"), template(1), True),
        (template(1, **SANDBOXED), template(1), False),
        (template(2, runtimeClassName="sandbox"), template(1, **SANDBOXED), False),
        (template(1, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "gpu"}]), template(1), False),
    ],
)
def test_a_pod_gets_no_overhead_and_no_devices_beyond_its_charge(pod, charged, fits):
    assert fits_template(pod, pod["spec"], charged) == fits


def waiting(name, version):
    identity = {"metadata": {"name": name, "resourceVersion": version}, "workload": "", "maker": "", "pod_set": ""}
    state = {"gates": [SEAT], "selector": {}, "is_ready": False, "needs_a_seat": True, "grace_ends_at": None}
    return ElasticPod(**identity, **state, created="", size={"cpu": "1"})


def test_a_newer_pod_never_takes_the_seat_of_one_whose_release_may_be_on_its_way():
    first, newer = waiting("b", "9"), waiting("a", "10")
    assert next_in_line([first], 1) == next_in_line([newer, first], 1) == [first]
