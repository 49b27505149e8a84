"""The cluster's unfinished jobs at one moment, read with the adapter's own code, so that every kind is covered."""

import asyncio
import base64
import contextlib
import secrets
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, Observer
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.batch.job import BatchJob
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.registry import job_finders
from tidegate.adapters.kubernetes.kinds.side_jobs.sponsors import Sponsors
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import SECRETS, Json, dig
from tidegate.adapters.kubernetes.kube.signer import SIGNING_KEY_SECRET
from tidegate.adapters.kubernetes.switch.administrator import Administrator
from tidegate.engine.model.config.configuration import Configuration

PROBE = "tidegate-switch-probe"


@dataclass
class Surveyed:
    job: GenericJob
    observed: Observation

    @property
    def title(self) -> str:
        return f"{self.job.resource.kind} {self.job.metadata.namespace}/{self.job.metadata.name}"

    @property
    def workload(self) -> Json | None:
        return self.observed.stored

    @property
    def is_running(self) -> bool:
        return self.job.running or self.job.adoptable

    @property
    def is_unproven(self) -> bool:
        """It runs on an admission that no Workload shows, so Kueue would stop it."""
        is_shown = self.observed.note_is_unsaved or true_condition(self.workload, "Admitted")
        return self.job.running and not is_shown

    @property
    def may_lag(self) -> bool:
        """Its Workload seems to be behind. It need not be: an admitted group may have no pods yet."""
        if self.observed.hand_made or self.is_unproven or not self.workload:
            return not self.observed.hand_made
        is_shown_running = true_condition(self.workload, "Admitted") and not true_condition(self.workload, "Evicted")
        return bool(is_shown_running and not self.job.note)


@dataclass
class Survey:
    cluster: Cluster
    jobs: list[Surveyed]
    """Those that are queued by themselves. A hand-made Workload counts as one."""
    held_side_jobs: list[Json]
    """Suspended by our webhook, and not started yet. Kueue would never start them."""

    def summary(self) -> str:
        running = sum(each.is_running for each in self.jobs)
        return f"{running} running, {len(self.jobs) - running} waiting"


async def take_survey(admin: Administrator, config: Configuration, *, trusts_notes: bool = True) -> Survey:
    async with surveying(admin, config, trusts_notes=trusts_notes) as survey:
        return survey()


@contextlib.asynccontextmanager
async def surveying(
    admin: Administrator, config: Configuration, *, trusts_notes: bool = True
) -> AsyncIterator[Callable[[], Survey]]:
    """Watches the cluster meanwhile. Without `trusts_notes`, only Kueue's Workloads say what has been admitted."""
    cluster = Cluster(admin.api, config)
    secret = await admin.api.get(SECRETS, config.namespace, SIGNING_KEY_SECRET) if trusts_notes else None
    cluster.signer.use(base64.b64decode(dig(secret, "data", "key", default="")) or secrets.token_bytes())
    scope = JobScope(cluster, job_finders(cluster))
    observer, sponsors = Observer(cluster, scope), Sponsors(cluster, scope)

    def survey() -> Survey:
        observed = (observer.find(key) for key in sorted(observer.keys()))
        found = [Surveyed(each.job, each) for each in observed if each.job]
        queued = [each for each in found if _is_queued(scope, each.job)]
        return Survey(cluster, queued, [each.job.obj for each in found if _is_held(scope, sponsors, each.job)])

    async def what_is_unread() -> str:
        return "" if syncing.done() else "the cluster's jobs and Workloads could not be read"

    watching, syncing = asyncio.create_task(cluster.run()), asyncio.create_task(cluster.wait_until_synced())
    try:
        await admin.wait(what_is_unread)
        yield survey
    finally:
        watching.cancel()
        syncing.cancel()
        await asyncio.gather(watching, syncing, return_exceptions=True)


def _is_queued(scope: JobScope, job: GenericJob) -> bool:
    is_probe = job.metadata.name == PROBE
    if job.ending() or job.deleting or is_probe or job.prebuilt_key not in ("", job.key):
        return False
    return scope.selects(job) and not scope.standing(job).is_child


def _is_held(scope: JobScope, sponsors: Sponsors, job: GenericJob) -> bool:
    if not isinstance(job, BatchJob) or job.running or job.queue or _is_queued(scope, job):
        return False
    was_started = dig(job.obj, "spec", "template", "metadata", "annotations", names.CHARGE)
    return not was_started and sponsors.of_job(job.obj) is not None
