"""The cluster's unfinished jobs at one moment, read with the adapter's own code, so that every kind is covered."""

import asyncio
import base64
import secrets
from dataclasses import dataclass

from tidegate.adapters.kubernetes.jobs.observation import Observation, Observer
from tidegate.adapters.kubernetes.kinds.base import GenericJob, true_condition
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.registry import job_finders
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import SECRETS, Json, dig
from tidegate.adapters.kubernetes.kube.signer import SIGNING_KEY_SECRET
from tidegate.adapters.kubernetes.switch.administrator import Administrator, SwitchError, is_ours
from tidegate.engine.model.config.configuration import Configuration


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
    def is_shown_admitted(self) -> bool:
        return true_condition(self.workload, "Admitted") is not None


@dataclass
class Survey:
    cluster: Cluster
    jobs: list[Surveyed]
    """Those that are queued by themselves. A hand-made Workload counts as one."""

    def summary(self) -> str:
        running = sum(each.is_running for each in self.jobs)
        return f"{running} running, {len(self.jobs) - running} waiting"


async def take_survey(admin: Administrator, config: Configuration, *, trusts_notes: bool) -> Survey:
    """Without `trusts_notes`, only Kueue's Workloads say what has been admitted."""
    cluster = Cluster(admin.api, config)
    secret = await admin.api.get(SECRETS, config.namespace, SIGNING_KEY_SECRET) if trusts_notes else None
    cluster.signer.use(base64.b64decode(dig(secret, "data", "key", default="")) or secrets.token_bytes())
    scope = JobScope(cluster, job_finders(cluster))
    observer = Observer(cluster, scope)
    watching = asyncio.create_task(cluster.run())
    try:
        await asyncio.wait_for(cluster.wait_until_synced(), admin.timeout_s)
    except TimeoutError:
        raise SwitchError(f"after {admin.timeout_s:g} s, the cluster's jobs and Workloads could not be read") from None
    finally:
        watching.cancel()
        await asyncio.gather(watching, return_exceptions=True)
    found = (observer.find(key) for key in sorted(observer.keys()))
    return Survey(cluster, [Surveyed(each.job, each) for each in found if each.job and _is_queued(scope, each.job)])


def _is_queued(scope: JobScope, job: GenericJob) -> bool:
    is_over = job.ending() or job.deleting
    is_probe = is_ours(job.obj)
    if is_over or is_probe or job.prebuilt_key not in ("", job.key):
        return False
    return scope.selects(job) and not scope.standing(job).is_child
