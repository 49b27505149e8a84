"""When a Workload object must show that it gave its quota back."""

import pytest

from tidegate.adapters.kubernetes.mirror.content import must_unreserve_first


def status(queue="main", count=2, flavors=None, usage=None):
    assigned = {
        "name": "main",
        "count": count,
        "flavors": flavors or {"cpu": "spot"},
        "resourceUsage": usage or {"cpu": "2"},
    }
    return {"admission": {"clusterQueue": queue, "podSetAssignments": [assigned]}}


@pytest.mark.parametrize(
    ("after", "is_another"),
    [
        (status(usage={"cpu": "3"}), False),
        (status(flavors={"cpu": "spot", "memory": "spot"}, usage={"cpu": "3", "memory": "64Mi"}), False),
        (status(flavors={"cpu": "reserved"}), True),
        (status(count=1), True),
        (status(queue="other"), True),
    ],
)
def test_quota_for_larger_pods_is_no_new_admission(after, is_another):
    stored = {"metadata": {}, "spec": {}, "status": status()}
    assert must_unreserve_first(stored, stored, after) == is_another
