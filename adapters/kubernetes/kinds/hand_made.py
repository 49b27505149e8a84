"""A Workload that a person or another controller made. It stands for itself, so there is nothing to start or stop."""

from typing import Literal

from tidegate.adapters.kubernetes.kinds.base import GenericJob, JobEnding
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.protocol.records import Workload


class HandMade(GenericJob):
    always_managed = True

    def pod_sets(self) -> list[Json]:
        return list(dig(self.obj, "spec", "podSets", default=()))

    @property
    def running(self) -> bool:
        return False

    @property
    def active(self) -> bool:
        """The controller that owns it says that its work has stopped by removing the admission."""
        return "ownerReferences" in self.obj["metadata"] and dig(self.obj, "status", "admission") is not None

    @property
    def ready(self) -> bool:
        return true_condition(self.obj, "PodsReady") is not None

    @property
    def adoptable(self) -> bool:
        return self.note is not None

    def ending(self) -> JobEnding | None:
        condition = true_condition(self.obj, "Finished")
        if condition is None:
            return None
        outcome: Literal["Succeeded", "Failed"] = "Succeeded" if condition.get("reason") == "Succeeded" else "Failed"
        return JobEnding(outcome, condition.get("message", ""), condition.get("reason", ""))

    def reclaimable(self) -> dict[str, int]:
        entries = dig(self.obj, "status", "reclaimablePods", default=())
        return {each["name"]: each["count"] for each in entries if each["count"]}

    def start(self, workload: Workload) -> None:
        return None

    def stop(self, reason: str, message: str) -> None:
        return None

    def annotate(self, key: str, value: str) -> None:
        """Its own status records its admission and its end."""

    @property
    def uid(self) -> str:
        return self.metadata.uid

    def mirror_metadata(self) -> Json:
        return {}

    @property
    def queue(self) -> str:
        return str(dig(self.obj, "spec", "queueName", default=""))

    @property
    def priority_class(self) -> str:
        reference = dig(self.obj, "spec", "priorityClassRef", default={})
        return str(reference["name"]) if reference.get("kind") == "WorkloadPriorityClass" else ""

    def priority_fields(self) -> Json:
        """For a `submit`. A Workload states its priority, where a job leaves it to a class."""
        reference = dig(self.obj, "spec", "priorityClassRef", default={})
        pod_class = reference["name"] if reference.get("kind") == "PriorityClass" else ""
        return {"priority": dig(self.obj, "spec", "priority", default=0), "pod_priority_class": pod_class}

    @property
    def max_execution_seconds(self) -> int | None:
        seconds: int | None = dig(self.obj, "spec", "maximumExecutionTimeSeconds")
        return seconds
