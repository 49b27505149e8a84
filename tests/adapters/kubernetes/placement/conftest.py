"""One installation with every kind turned on, and kube-scheduler."""

import pytest

from tests.adapters.kubernetes.kinds.conftest import SETTINGS
from tests.support.kubernetes.job_kinds import CUSTOM, crd
from tests.support.kubernetes.placed_tenant import PlacedTenant
from tools.kubernetes.local_tidegate import LocalTidegate


@pytest.fixture(scope="package")
def installed(control_plane, tmp_path_factory):
    control_plane.kubectl("apply", "--server-side", "-f", "-", stdin=[crd(each) for each in CUSTOM.values()])
    folder = tmp_path_factory.mktemp("placement")
    with control_plane.scheduler(), LocalTidegate(control_plane, folder, SETTINGS) as running:
        yield running
        assert "Traceback" not in "".join(process.log() for process in running.processes), running.logs()


@pytest.fixture
def tenant(installed):
    made = PlacedTenant(installed)
    yield made
    made.clear()
