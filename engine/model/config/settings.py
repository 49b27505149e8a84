"""Our own settings, under the `tidegate:` key of Kueue's Configuration. docs/configuration.md lists each one."""

from typing import Annotated

from msgspec import Meta

from tidegate.engine.model.basics.base import Count, Positive, Strict
from tidegate.engine.model.basics.duration import Duration
from tidegate.engine.model.config.job_kinds import JobKind


class Section(Strict, frozen=True, kw_only=True, omit_defaults=False):
    """A part of the configuration. Defaults are written out, so a log still says what it ran under if they change."""


class Retention(Section, frozen=True, kw_only=True):
    events: Duration | None = None
    """When not set: ten minutes, and the last 100,000 events however old."""
    archive: str = ""
    """A folder to which the leader writes events before it trims them."""
    finished_workloads: Duration = "24h"
    max_finished_workloads: Count = 100_000


class Limits(Section, frozen=True, kw_only=True):
    pending_per_queue: Positive = 2_000_000
    bytes_per_namespace: Annotated[int, Meta(ge=0)] | None = None
    """None for a tenth of Redis's `maxmemory`, and 0 for no limit."""


class SchedulerSettings(Section, frozen=True, kw_only=True):
    shortcuts: bool = True
    """Off, the scheduler decides the same, more slowly."""


class KubernetesSettings(Section, frozen=True, kw_only=True):
    mirror_workloads: bool = True
    events: bool = True
    leftover_pods_timeout: Duration = "1m"
    max_grace_period: Duration = "1h"
    job_kinds: tuple[JobKind, ...] = ()


class Settings(Section, frozen=True, kw_only=True):
    confine_submissions: bool = False
    retention: Retention = Retention()
    limits: Limits = Limits()
    scheduler: SchedulerSettings = SchedulerSettings()
    kubernetes: KubernetesSettings = KubernetesSettings()
