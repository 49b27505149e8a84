"""A cluster with the installation on it, and a namespace for each test."""

import itertools

import pytest

from tools.kubernetes.control_plane import ApiError
from tools.kubernetes.installation import install, uninstall

_numbers = itertools.count()


@pytest.fixture(scope="module")
def adapter_kubeconfig(control_plane):
    yield install(control_plane)
    uninstall(control_plane)


@pytest.fixture
def namespace(control_plane):
    """Emptied at once afterwards, so that a later test's adapter finds nothing to queue."""
    name = f"install-{next(_numbers)}"
    control_plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    yield name
    for group, plural in (
        ("batch/v1", "jobs"),
        *(("kueue.x-k8s.io/v1beta2", each) for each in ("localqueues", "workloads")),
    ):
        try:
            control_plane.request("DELETE", f"/apis/{group}/namespaces/{name}/{plural}?propagationPolicy=Background")
        except ApiError as error:
            assert error.status == 404
    control_plane.request("DELETE", f"/api/v1/namespaces/{name}")
