"""Stopping and resuming queues, and the same for workloads, which Kueue calls deactivating and activating."""

from typing import Literal

from tidegate.engine.client.errors import RejectedError
from tidegate.engine.client.reading.lookup import WORKLOAD, named_workloads, not_found
from tidegate.engine.client.session import Session
from tidegate.engine.model.objects.manifests import ObjectKind, object_key
from tidegate.engine.model.objects.queues import StopPolicy
from tidegate.engine.protocol.commands import Stop, Update

STOPPABLE_KINDS = ("ClusterQueue", "LocalQueue", "Workload")


def set_stop_policy(
    session: Session, kind: ObjectKind, namespace: str, name: str, policy: StopPolicy, max_time_s: int | None = None
) -> None:
    """For workloads, `Hold` deactivates only those that hold no quota, and `max_time_s` is a new time limit."""
    if kind == WORKLOAD:
        _set_active(session, namespace, name, policy, max_time_s)
        return
    if not session.call(lambda: session.store.views.object(object_key(kind.kind, namespace, name))):
        raise not_found(kind, namespace, name)
    queue_kind: Literal["ClusterQueue", "LocalQueue"] = "LocalQueue" if kind.namespaced else "ClusterQueue"
    session.ask(Stop(kind=queue_kind, name=name, namespace=namespace, policy=policy), session.inbox_for_objects)


def _set_active(session: Session, namespace: str, name: str, policy: StopPolicy, max_time_s: int | None) -> None:
    unfinished = [workload for workload in named_workloads(session, namespace, name) if not workload.outcome]
    if not unfinished:
        raise RejectedError(f"workload {name} has already finished")
    chosen = [workload for workload in unfinished if not (policy == "Hold" and workload.holds_quota)]
    if not chosen:
        raise RejectedError(f"workload {name} is already running, and is kept so")
    if max_time_s is not None and any(each.owner for each in chosen):
        raise RejectedError(f"{name} takes its time limit from its job in the cluster; see `tidegate explain {name}`")
    updates = [
        Update(name=w.name, namespace=w.namespace, uid=w.uid, active=policy == "None", max_execution_seconds=max_time_s)
        for w in chosen
    ]
    if rejections := session.send(updates):
        raise RejectedError(next(iter(rejections.values())))
