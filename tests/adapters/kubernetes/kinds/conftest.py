"""One installation for the whole folder, with every kind turned on. `Render` is described as a user would."""

import pytest

from tests.support.kubernetes.job_kinds import CUSTOM, crd
from tests.support.kubernetes.kinds_tenant import KindsTenant
from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS
from tools.kubernetes.local_tidegate import LocalTidegate

RENDER = {
    "apiVersion": "example.com/v1",
    "kind": "Render",
    "plural": "renders",
    "suspend": "spec.paused",
    "podSets": [{"name": "frames", "template": "spec.worker", "replicas": "spec.workers"}],
    "active": "status.busyWorkers",
    "ready": "status.busyWorkers == spec.workers",
    "succeeded": "status.phase == 'Done'",
    "failed": "status.phase == 'Error'",
}
SETTINGS = {
    "integrations": {"frameworks": list(INTEGRATIONS)},
    "tidegate": {"kubernetes": {"jobKinds": [RENDER], "leftoverPodsTimeout": "1s"}},
}


@pytest.fixture(scope="package")
def installed(control_plane, tmp_path_factory):
    control_plane.kubectl("apply", "--server-side", "-f", "-", stdin=[crd(each) for each in CUSTOM.values()])
    with LocalTidegate(control_plane, tmp_path_factory.mktemp("kinds"), SETTINGS) as running:
        yield running
        assert "Traceback" not in "".join(process.log() for process in running.processes), running.logs()


@pytest.fixture
def tenant(installed):
    made = KindsTenant(installed)
    yield made
    made.clear()
