"""Room in a job's quota for Pods whose maker a tenant can steer, as Spark's driver or a ReplicaSet."""

import time
from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPods
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import convert_without_nulls
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import pod_requests
from tidegate.engine.protocol.records import workload_key

_UNSEEN_POD_S = 10


class _Seat(NamedTuple):
    taken_at: float
    pod_name: str
    """Empty if it is yet to be generated."""


class Seats:
    """Pods are made faster than the informer sees them, so those that were just let in count too."""

    def __init__(self, pods: StartedPods) -> None:
        self._pods = pods
        self._let_in: dict[tuple[str, str], list[_Seat]] = {}  # By workload and pod set.
        pods.informer.handlers.append(self._on_pod)

    def pod_set_of(self, job: GenericJob, pod: Json, spec: Json) -> Json | None:
        """The one that the Pod claims to be of, if that is as large as `spec`."""
        key, name = _marks(pod)
        if key != job.key:
            return None
        pod_set = next((each for each in job.pod_sets() or () if each["name"] == name), None)
        allowed = _requests(pod_set["template"]["spec"]) if pod_set else {}
        return pod_set if all(amount <= allowed.get(each, 0) for each, amount in _requests(spec).items()) else None

    def take(self, job: GenericJob, pod_set: Json, pod_name: str, *, dry_run: bool) -> bool:
        """Two of the webhooks may ask for the same Pod."""
        now, marks = time.monotonic(), (job.key, pod_set["name"])
        fresh = {key: [s for s in seats if now - s.taken_at < _UNSEEN_POD_S] for key, seats in self._let_in.items()}
        self._let_in = {key: seats for key, seats in fresh.items() if seats}
        if pod_name and any(seat.pod_name == pod_name for seat in fresh.get(marks, ())):
            return True
        taken = sum(pod.pod_set == pod_set["name"] for pod in self._pods.live(job.key)) + len(fresh.get(marks, ()))
        if taken < pod_set["count"] and not dry_run:
            self._let_in.setdefault(marks, []).append(_Seat(now, pod_name))
        return bool(taken < pod_set["count"])

    def _on_pod(self, old: Json | None, new: Json | None) -> None:
        if new and not old and (seats := self._let_in.get(_marks(new))):
            seats.remove(next((seat for seat in seats if seat.pod_name == new["metadata"]["name"]), seats[0]))


def _marks(pod: Json) -> tuple[str, str]:
    key = workload_key(pod["metadata"]["namespace"], dig(pod, "metadata", "annotations", labels.WORKLOAD))
    return key, dig(pod, "metadata", "labels", labels.POD_SET, default="")


def _requests(spec: Json) -> Json:
    return pod_requests(convert_without_nulls(spec | {"overhead": None}, PodSpec))
