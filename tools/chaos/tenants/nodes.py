"""The scheduler and the kubelet."""

import random
import time
from collections.abc import Iterator

from tidegate.adapters.kubernetes.kube.resources import PODS
from tools.chaos.tenants.requests import Request, delete, report
from tools.chaos.tenants.view import Json, View, has_ended, is_deleting

_SCHEDULING_S = (0.5, 0.5)
_RUN_S = (2, 8)
_SHUTDOWN_S = (0.3, 2)
_ENDINGS = ("Failed", "Succeeded", "Failed", "Succeeded", "Succeeded")
_SERVERS_ENDINGS = ("Running", "Running", "Failed", "Running", "Running")  # Only an eviction by its node ends one.


class Nodes:
    def __init__(self, view: View, seed: int) -> None:
        self._view, self._seed = view, seed
        self._first_seen: dict[tuple[str, str], float] = {}
        self._turns: dict[str, int] = {}
        self.ends_pods = False

    def one_pass(self) -> Iterator[Request]:
        for pod in self._view.all(PODS):
            metadata, spec = pod["metadata"], pod["spec"]
            if not spec.get("nodeName"):
                is_due = not spec.get("schedulingGates") and self._has_lasted(pod, "ungated", _SCHEDULING_S)
                if is_due and not is_deleting(pod):
                    binding = {"metadata": {"name": metadata["name"], "uid": metadata["uid"]}, "target": {"name": "n"}}
                    yield Request("POST", PODS.path_of(pod, "binding"), binding)
            elif is_deleting(pod) and has_ended(pod):
                if metadata.get("deletionGracePeriodSeconds"):
                    yield delete(PODS, pod, gracePeriodSeconds=0)
            elif is_deleting(pod):
                if self._has_lasted(pod, "deleted", _SHUTDOWN_S):
                    yield from report(PODS, pod, {"phase": "Failed"})
            elif pod["status"]["phase"] == "Pending":
                yield from report(PODS, pod, {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
            elif self.ends_pods and not has_ended(pod) and self._has_lasted(pod, "running", _RUN_S):
                yield from report(PODS, pod, {"phase": self._ending_of(pod)})

    def _ending_of(self, pod: Json) -> str:
        """In turn, and not by chance, so that the shortest run has failures."""
        endings = _SERVERS_ENDINGS if pod["spec"]["restartPolicy"] == "Always" else _ENDINGS
        return endings[self._turns.setdefault(pod["metadata"]["uid"], len(self._turns)) % len(endings)]

    def _has_lasted(self, pod: Json, stage: str, span_s: tuple[float, float]) -> bool:
        since = self._first_seen.setdefault((pod["metadata"]["uid"], stage), time.monotonic())
        return time.monotonic() - since >= random.Random(f"{self._seed} {pod['metadata']['name']}").uniform(*span_s)
