"""Wakes a running job's operator once the pods of a child that has gone have stopped.

Until then the webhook refuses the next child. An operator doubles its pause after each refusal and does not watch
those pods, so the quota could lie idle for as long again. Any write to its object makes it try at once.
"""

import time
from functools import partial

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.stray_pods.lineage import POD_MAKERS, has_stopped, maker_named
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.pods.started_pods import controller_named_in
from tidegate.adapters.kubernetes.kube.resources import Json, key_of
from tidegate.engine.protocol.records import Owner


class Reminders:
    def __init__(self, scope: JobScope) -> None:
        self._scope = scope
        self._makers: dict[str, dict[str, Owner]] = {}
        """By workload and uid: the children of which a pod has been deleted."""

    def on_pod(self, old: Json | None, new: Json | None) -> None:
        """A pod may have gone before its workload's next step."""
        if new and "deletionTimestamp" in new["metadata"]:
            self._note(self._scope.pods.workload_of(key_of(new)), controller_named_in(new["metadata"]))

    def _note(self, key: str, maker: Owner | None) -> None:
        if key and maker and maker.kind in POD_MAKERS:
            self._makers.setdefault(key, {})[maker.uid] = maker

    def add_to(self, plan: Plan, observed: Observation) -> None:
        job, key = observed.job, observed.key
        if not isinstance(job, SuspendableJob) or has_stopped(job) or job.resource.kind in POD_MAKERS:
            self._makers.pop(key, None)
            return
        stopping = [pod for pod in self._scope.pods.live(key) if pod.deleting]
        for pod in stopping:  # It may have been deleted under another leader.
            self._note(key, pod.controller)
        makers = self._makers.get(key, {})
        gone = {uid for uid, each in makers.items() if not maker_named(self._scope, job.metadata.namespace, each)}
        of_makers = [(pod.controller.uid, pod.grace_ends_at) for pod in stopping if pod.controller]
        plan.look_again_in(at - time.time() for uid, at in of_makers if at and uid in makers)
        if gone and gone.isdisjoint(uid for uid, _ in of_makers) and not plan.write:
            plan.write = partial(self._remind, job, makers, gone)

    async def _remind(self, job: SuspendableJob, makers: dict[str, Owner], gone: set[str]) -> None:
        operated = (each for each in (job, *self._scope.descendants(job)) if each.resource.kind not in POD_MAKERS)
        if reminder := together(filter(None, (each.annotate(names.REMINDED, str(now_ms())) for each in operated))):
            await reminder()
        for uid in gone:
            makers.pop(uid, None)
