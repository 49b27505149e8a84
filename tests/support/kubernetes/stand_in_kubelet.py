"""Runs a local process for the pods of Kueue's and Tidegate's Deployments, so that scaling them has its effect."""

import contextlib
import threading
from urllib.parse import quote

from tidegate.adapters.kubernetes.kube.resources import PODS
from tools.kubernetes.control_plane import ApiError

_FINALIZER = "example.com/kubelet"
_SELECTOR = quote("app.kubernetes.io/name in (kueue,tidegate)")
_READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


class StandInKubelet:
    """`programs` has, by a container's name, a function from its pod to a context manager that runs it.

    All the replicas share one run. A pod with no program is ready at once, and one in `unpullable` never is.
    """

    def __init__(self, plane, programs):
        self._plane, self._programs = plane, programs
        self.unpullable = set()
        self._runs = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        for run in self._runs.values():
            run.close()

    def _run(self):
        while not self._stopping.wait(0.2):
            pods = self._plane.request("GET", f"{PODS.path()}?labelSelector={_SELECTOR}")["items"]
            pods = [pod for pod in pods if not pod["spec"].get("schedulingGates")]
            wanted = {_program(pod) for pod in pods if "deletionTimestamp" not in pod["metadata"]}
            for name in self._runs.keys() - wanted:
                self._runs.pop(name).close()
            for pod in pods:
                with contextlib.suppress(ApiError):
                    self._step(pod)

    def _step(self, pod):
        name, status_path = _program(pod), PODS.path_of(pod, "status")
        if "deletionTimestamp" in pod["metadata"]:
            self._plane.request("PATCH", PODS.path_of(pod), {"metadata": {"finalizers": None}})
        elif pod["spec"]["containers"][0]["image"] in self.unpullable:
            waiting = {"reason": "ImagePullBackOff", "message": "no such image"}
            container = {"name": name, "state": {"waiting": waiting}}
            self._plane.request("PATCH", status_path, {"status": {"containerStatuses": [container]}})
        elif pod["status"]["phase"] == "Pending":
            self._plane.request("PATCH", PODS.path_of(pod), {"metadata": {"finalizers": [_FINALIZER]}})
            if name in self._programs and name not in self._runs:
                run = contextlib.ExitStack()
                run.enter_context(self._programs[name](pod))
                self._runs[name] = run
            self._plane.request("PATCH", status_path, _READY)


def _program(pod):
    return pod["spec"]["containers"][0]["name"]
