"""The pods of a job's last run, for operators that use the same names in every run and do not tell the runs apart.

A pod that was stopped with the last run would block the next, fail it, or complete it if it exited with 0.
"""

import asyncio
from functools import partial

from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.objects import controller_of, now_ms, time_ms
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig

_OPERATORS_LAG_S = 1  # It watches pods and jobs apart, and must see the pods go before it sees the start.
_MAX_LABEL_VALUE = 63


def after_last_run(job: GenericJob, name_label: str, start: Write | None) -> Write | None:
    """`start`, once those pods have gone. `name_label` is the label in which they have the job's name."""
    if start is None:
        return None

    async def write() -> object:
        if pods := await _pods_of(job, name_label):
            remove = partial(job.cluster.api.delete, PODS, gracePeriodSeconds=0)
            if removal := together(partial(remove, pod) for pod in pods if _has_stopped(pod)):
                await removal()
            await asyncio.sleep(_OPERATORS_LAG_S)
            if staying := await _pods_of(job, name_label):
                # As a refusal, so that it holds no quota while a finalizer keeps one.
                raise ApiError(403, f"the pod {staying[0]['metadata']['name']} of its last run has not gone yet")
        return await start()

    return write


async def _pods_of(job: GenericJob, name_label: str) -> list[Json]:
    """From the API server, as pods that have ended are not watched."""
    if len(job.metadata.name) > _MAX_LABEL_VALUE:  # The operator can make no pods for it.
        return []
    selector = {"labelSelector": f"{name_label}={job.metadata.name}"}
    listed = await job.cluster.api.request("GET", PODS.path(job.metadata.namespace), params=selector)
    return [pod for pod in listed["items"] if dig(controller_of(pod), "uid") == job.metadata.uid]


def _has_stopped(pod: Json) -> bool:
    grace_ends = pod["metadata"].get("deletionTimestamp")
    return pod["status"]["phase"] in ("Succeeded", "Failed") or bool(grace_ends and time_ms(grace_ends) <= now_ms())
