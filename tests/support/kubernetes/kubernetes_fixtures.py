"""Tidegate on the shared control plane, once for each module, configured by that module's `SETTINGS`."""

import pytest

from tests.support.kubernetes.tenant import Tenant
from tests.support.tidegate import Tidegate
from tools.kubernetes.local_tidegate import LocalTidegate


@pytest.fixture(scope="module")
def installed(control_plane, tmp_path_factory, request):
    settings = getattr(request.module, "SETTINGS", {})
    with LocalTidegate(control_plane, tmp_path_factory.mktemp("installed"), settings) as running:
        yield running
        assert "Traceback" not in "".join(process.log() for process in running.processes), running.logs()


@pytest.fixture
def new_tenant(installed):
    tenants = []

    def make(labels=None):
        tenants.append(Tenant(installed, labels))
        return tenants[-1]

    yield make
    for tenant in tenants:
        tenant.clear()


@pytest.fixture
def tenant(new_tenant):
    return new_tenant()


@pytest.fixture
def cli(installed, tmp_path):
    """The command line, on the installation's Redis."""
    with Tidegate(installed.redis.url, tmp_path) as runner:
        yield runner
