"""A job that is not elastic, and goes on running when its pod count is lowered.

It keeps its admission, and gives the surplus back as `reclaim`. Its note says so first: a `reclaim` may be on its way,
or lost with Redis, and the job must not start again on quota that another has been given since.
"""

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.protocol.records import Workload


class ShrinkingJob(SuspendableJob):
    """None of this applies unless the kind sets `can_shrink`."""

    @property
    def _asked(self) -> dict[str, int]:
        """The counts that its workload had at the start."""
        if self.note is None or self.is_elastic or not self.can_shrink:
            return {}
        return self.note.admission.counts | self.note.asked

    @property
    def _kept(self) -> dict[str, int]:
        return self.note.kept if self.note else {}

    def as_admitted(self, pod_sets: list[Json]) -> list[Json]:
        if not (asked := self._asked):
            return pod_sets
        return [each | {"count": max(each["count"], asked.get(each["name"], 0))} for each in pod_sets]

    def with_counts(self, note: StartNote, asked: Mapping[str, int]) -> StartNote:
        admitted = note.admission.counts
        larger = {name: count for name, count in asked.items() if count > admitted.get(name, count)}
        return replace(note, asked=larger, kept=self._kept) if self.can_shrink else note

    @property
    def has_followed_its_start(self) -> bool:
        """Until then, its controller may still be making the pods that it was started with."""
        return self.reports_active

    def note_shrinking(self) -> Write | None:
        if not (self.note and self.running and (asked := self._asked)):
            return None
        lowered = [each["name"] for each in self.pod_sets_in(self.obj) if each["count"] < asked.get(each["name"], 0)]
        if not (lowered and self.has_followed_its_start):
            return None
        needed = self.pods_needed(self.obj)
        kept = self._kept | {name: min(needed[name], self._kept.get(name, needed[name])) for name in lowered}
        return self.annotate(names.ADMISSION, replace(self.note, kept=kept).encode(self.cluster.signer))

    def with_surplus(self, done: Mapping[str, int]) -> dict[str, int]:
        """For `reclaimable`."""
        surplus = {name: self._asked.get(name, 0) - kept for name, kept in self._kept.items()}
        return dict(Counter(done) | Counter(surplus))

    def _needs_more_than(self, limits: Mapping[str, int]) -> bool:
        needed = self.pods_needed(self.obj) if limits else {}
        return any(needed.get(name, 0) > limit for name, limit in limits.items())

    def exceeds(self, held: Mapping[str, int]) -> bool:
        """One that is suspended keeps its note, and so cannot start, until `held` shows what it gave back."""
        limits = self._kept if self.running else {name: held.get(name, 0) for name in self._kept}
        return self._needs_more_than(limits) or super().exceeds(held)

    def start(self, workload: Workload) -> Write | None:
        return None if self._needs_more_than(self._kept) else super().start(workload)
