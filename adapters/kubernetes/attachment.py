"""An instance belongs to one cluster: the first whose adapter attached, until it is detached.

An adapter deletes from the log whatever its cluster lacks, so it must never act on another cluster's log.
"""

import asyncio
import logging
import time
from typing import NamedTuple

from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.resources import NAMESPACES, SECRETS, WORKLOADS
from tidegate.adapters.kubernetes.kube.signer import SIGNING_KEY_SECRET
from tidegate.engine.client.errors import RejectedError
from tidegate.engine.client.session import Session
from tidegate.engine.errors import TidegateError
from tidegate.engine.handlers.clusters import refuse_another_cluster
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol.commands import AnyCommand, Attach, Delete, Detach
from tidegate.engine.protocol.records import Workload
from tidegate.engine.store.inbox import LostError, NotSettledError
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.store import Store

log = logging.getLogger(__name__)

LEASE = "kubernetes"
DISPLACED = "tidegate/displaced"
"""An annotation on the signing key's Secret: Kueue has run the cluster since the log last followed it."""

_RETRY_S = 1
_BATCH = 2000
_CLAIM_AGAIN_S = 30


class WrongClusterError(TidegateError):
    """The instance belongs to another cluster."""


class Belongings(NamedTuple):
    """What the instance has from its cluster."""

    clusters: list[str]
    objects: list[QueueObject | Node]
    workloads: list[Workload]


async def read_cluster_uid(api: Api) -> str:
    """As `Cluster.uid`, for a caller that has no informers running."""
    return str((await api.request("GET", NAMESPACES.path("", "kube-system")))["metadata"]["uid"])


def check_cluster(store: Store, uid: str) -> dict[str, bool]:
    """Returns `views.clusters()`, unless the instance belongs to another cluster."""
    clusters = store.views.clusters()
    try:
        refuse_another_cluster(clusters, uid)
    except InvalidError as error:
        raise WrongClusterError(error.problem) from None
    return clusters


class AttachRequest:
    """A cluster's request for an instance that has none. Of two at once, the engine grants the first."""

    def __init__(self, store: Store, uid: str) -> None:
        self._store = store
        self._uid = uid
        self._next_send_at = 0.0

    def is_granted(self) -> bool:
        """Raises WrongClusterError if another cluster's was."""
        return self._uid in check_cluster(self._store, self._uid)

    def send(self) -> None:
        """It is repeated only now and then, in case Redis has lost it."""
        if time.monotonic() >= self._next_send_at:
            self._store.check_format()
            self._store.inboxes.send([Attach(cluster=self._uid, synced=False)], "control")
            self._next_send_at = time.monotonic() + _CLAIM_AGAIN_S


def belongings(session: Session) -> Belongings:
    """Finished workloads stay as history, and those that wait in Redis alone wait for the next cluster."""
    views = session.store.views

    def read() -> Belongings:
        known: list[QueueObject | Node] = [*views.objects().values(), *(each.node for each in views.nodes().values())]
        objects = [each for each in known if each.metadata.uid]
        return Belongings(list(views.clusters()), objects, _workloads_with_jobs(session.store))

    return session.call(read)


def _workloads_with_jobs(store: Store) -> list[Workload]:
    ours = (each for each in store.views.scan_workloads() if each.executor == names.EXECUTOR)
    unfinished = (each for each in ours if each.state != "Finished")
    return list({each.key: each for each in unfinished if each.owner or names.JOB_UID in each.annotations}.values())


def _deletions(workloads: list[Workload]) -> list[AnyCommand]:
    return [Delete(kind=WORKLOADS.kind, name=each.name, namespace=each.namespace, uid=each.uid) for each in workloads]


async def forget_jobs_if_displaced(api: Api, store: Store, namespace: str, cluster_uid: str) -> None:
    """For a new leader, before it acts. By the log's old records it would stop the jobs that Kueue has started."""
    while True:
        try:
            secret = await api.get(SECRETS, namespace, SIGNING_KEY_SECRET)
            if secret and secret["metadata"].get("annotations", {}).pop(DISPLACED, None):
                log.info("Kueue has run this cluster meanwhile, so its jobs are taken in afresh")
                await _settle(store, [Attach(cluster=cluster_uid, synced=False)])
                deletions = _deletions(await asyncio.to_thread(_workloads_with_jobs, store))
                for start in range(0, len(deletions), _BATCH):
                    await _settle(store, deletions[start : start + _BATCH])
                await api.replace(SECRETS, secret)
            return
        except (ApiError, RedisError, LostError) as error:
            log.warning("cannot tell or forget what is out of date in the log: %s", error)
            await asyncio.sleep(_RETRY_S)


async def _settle(store: Store, commands: list[AnyCommand]) -> None:
    receipt = await asyncio.to_thread(store.inboxes.send, commands, "control")
    while True:
        try:
            await asyncio.to_thread(store.inboxes.rejections, receipt, _RETRY_S)
            return
        except LostError:
            raise
        except NotSettledError:
            log.debug("waiting for an admitter")


def refuse_while_an_adapter_runs(session: Session) -> None:
    if holder := session.call(session.store.lease(LEASE).holder):
        raise TidegateError(f"the Kubernetes adapter at {holder} would attach its cluster again; stop every one first")


def detach(session: Session) -> None:
    """Admission is held meanwhile, so that nothing starts on quota that is about to go. It is safe to run again."""
    refuse_while_an_adapter_runs(session)
    clusters, objects, workloads = belongings(session)
    if not clusters:
        return
    deletions = _deletions(workloads)
    for each in objects:
        metadata = each.metadata
        deletions.append(
            Delete(kind=each.kind, name=metadata.name, namespace=metadata.namespace or "default", uid=metadata.uid)
        )
    session.ask(Attach(cluster=clusters[0], synced=False), "control")
    if rejections := session.send(deletions, "control"):
        raise RejectedError(next(iter(rejections.values())))
    session.ask(Detach(cluster=clusters[0]), "control")
