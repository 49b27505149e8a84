"""What a JobSet needs beyond its description."""

from collections.abc import Mapping
from functools import partial

from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.described.fields import Part
from tidegate.adapters.kubernetes.kinds.described.job import DescribedJob
from tidegate.adapters.kubernetes.kinds.described.replicated_jobs import suspended_jobs, with_jobs_restored
from tidegate.adapters.kubernetes.kinds.topology import JOB_INDEX, JOB_SET_INDEX
from tidegate.adapters.kubernetes.kube.resources import Json, dig

_STAGE = "jobset.sigs.k8s.io/replicatedjob-name"


class JobSet(DescribedJob):
    def ranked(self, pod_set: Json, part: Part) -> Json:
        ranks = {"podIndexLabel": JOB_INDEX, "subGroupIndexLabel": JOB_SET_INDEX, "subGroupCount": part.replicas}
        return {**pod_set, "topologyRequest": ranks}

    def stop(self, reason: str, message: str) -> Write | None:
        return with_jobs_restored(
            self, partial(suspended_jobs, self.cluster.api, self.obj), super().stop(reason, message)
        )

    def needs_child(self, child_labels: Mapping[str, str]) -> bool:
        targets = dig(self.obj, "spec", "successPolicy", "targetReplicatedJobs")
        stage, stages = child_labels.get(_STAGE), dig(self.obj, "spec", "replicatedJobs", default=())
        if not (targets and stage) or stage in targets:
            return True
        # A stage that only waits for it to be ready would start too: a Job that has succeeded counts as ready.
        is_in_order = dig(self.obj, "spec", "startupPolicy", "startupPolicyOrder") == "InOrder"
        awaited = stages[:-1] if is_in_order else [each for later in stages for each in later.get("dependsOn", ())]
        return any(each.get("name") == stage for each in awaited)

    @property
    def ready(self) -> bool:
        """A stage whose `dependsOn` is not met has no Jobs yet, so it is not waited for."""
        stages = {each.get("name"): each for each in dig(self.obj, "spec", "replicatedJobs", default=())}
        statuses = {each.get("name"): each for each in dig(self.obj, "status", "replicatedJobsStatus", default=())}

        def has_reached(name: str, status: str) -> bool:
            counted = ("succeeded",) if status == "Complete" else ("succeeded", "ready")
            count = sum(dig(statuses.get(name), field, default=0) for field in counted)
            return bool(count >= dig(stages.get(name), "replicas", default=1))

        def is_due(stage: Json) -> bool:
            return all(has_reached(each["name"], each["status"]) for each in dig(stage, "dependsOn", default=()))

        due = [name for name, stage in stages.items() if is_due(stage)]
        return super().ready or (bool(due) and all(has_reached(name, "Ready") for name in due))
