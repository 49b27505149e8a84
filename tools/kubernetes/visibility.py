"""The visibility API on a local control plane: its server as a process, registered with the API server."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from tidegate.adapters.kubernetes.install import names
from tidegate.adapters.kubernetes.install.visibility import api_services
from tools.kubernetes.control_plane import ApiError
from tools.kubernetes.installation import NAMESPACE
from tools.kubernetes.local_tidegate import PROGRAM, LocalTidegate
from tools.processes import Process, free_port

API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"
_SERVICES = f"/api/v1/namespaces/{NAMESPACE}/services"


class Served(NamedTuple):
    process: Process
    port: int


@contextlib.contextmanager
def visibility_api(tidegate: LocalTidegate) -> Iterator[Served]:
    """Under its own ServiceAccount. Endpoints may not be on loopback, but a Service's external name may."""
    plane, port = tidegate.plane, free_port()
    token = plane.kubectl("create", "token", names.VISIBILITY, "--namespace", NAMESPACE, "--duration=2h").strip()
    options = ["--port", port, "--kubeconfig", plane.kubeconfig_for(names.VISIBILITY, token)]
    command = [PROGRAM, "--redis-url", tidegate.redis.url, "visibility", *options]
    with contextlib.ExitStack() as cleanups:
        process = cleanups.enter_context(Process(command, tidegate.folder / "visibility.log"))
        tidegate.processes.append(process)
        process.wait_until(lambda: "the visibility API is ready" in process.log(), "the visibility API")
        external = {"type": "ExternalName", "externalName": "localhost"}
        plane.request("POST", _SERVICES, {"metadata": {"name": names.VISIBILITY}, "spec": external})
        cleanups.callback(plane.request, "DELETE", f"{_SERVICES}/{names.VISIBILITY}")
        for each in api_services(NAMESPACE):
            each["spec"]["service"]["port"] = port
            plane.request("POST", API_SERVICES, each)
            cleanups.callback(plane.request, "DELETE", f"{API_SERVICES}/{each['metadata']['name']}")

        def is_reached() -> bool:
            with contextlib.suppress(ApiError):
                specs = (each["spec"] for each in api_services(NAMESPACE))
                return all(plane.request("GET", f"/apis/{spec['group']}/{spec['version']}") for spec in specs)
            return False

        process.wait_until(is_reached, "the APIServices")
        yield Served(process, port)
