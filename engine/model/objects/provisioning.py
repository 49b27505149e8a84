"""The settings of an admission check that has a cluster autoscaler provide nodes before a workload starts."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from tidegate.engine.model.basics.base import Int32, Strict, filled
from tidegate.engine.model.basics.errors import InvalidError, check_distinct
from tidegate.engine.model.basics.names import OptionalName, check_label_key
from tidegate.engine.model.objects.queues import KueueObject

MergePolicy = Literal["IdenticalPodTemplates", "IdenticalWorkloadSchedulingRequirements"]


class RetryStrategy(Strict, frozen=True, kw_only=True):
    backoff_limit_count: Int32 = filled(3)
    backoff_base_seconds: Int32 = filled(60)
    backoff_max_seconds: Int32 = filled(1800)

    def wait_s(self, failures: int) -> int | None:
        """How long to wait after so many failed requests, or None when that is one too many."""
        if failures > self.backoff_limit_count:
            return None
        return max(0, min(self.backoff_base_seconds << min(failures - 1, 32), self.backoff_max_seconds))


class SelectorFromDetail(Strict, frozen=True, kw_only=True):
    key: Annotated[str, Meta(min_length=1, max_length=317)]
    value_from_provisioning_class_detail: Annotated[str, Meta(min_length=1, max_length=32768)]


class ProvisioningUpdates(Strict, frozen=True, kw_only=True):
    node_selector: Annotated[tuple[SelectorFromDetail, ...], Meta(max_length=8, extra={"keys": ["key"]})] = ()


class ProvisioningRequestConfigSpec(Strict, frozen=True, kw_only=True):
    provisioning_class_name: Annotated[OptionalName, Meta(extra={"required": True})] = ""
    parameters: Annotated[dict[str, Annotated[str, Meta(max_length=255)]], Meta(max_length=100)] = {}
    managed_resources: Annotated[tuple[str, ...], Meta(max_length=100, extra={"set": True})] = ()
    retry_strategy: RetryStrategy = filled(RetryStrategy())
    pod_set_updates: ProvisioningUpdates = ProvisioningUpdates()
    pod_set_merge_policy: MergePolicy | None = None


class ProvisioningRequestConfig(KueueObject, frozen=True, kw_only=True):
    """What an AdmissionCheck asks of the cluster autoscaler for each workload that has quota."""

    kind: ClassVar[str] = "ProvisioningRequestConfig"
    spec: ProvisioningRequestConfigSpec = filled(ProvisioningRequestConfigSpec())

    def validate(self) -> None:
        if not self.spec.provisioning_class_name:
            raise InvalidError("spec.provisioningClassName", "required")
        check_distinct(self.spec.managed_resources, "spec.managedResources[{}]")
        keys = [each.key for each in self.spec.pod_set_updates.node_selector]
        check_distinct(keys, "spec.podSetUpdates.nodeSelector[{}].key")
        for index, key in enumerate(keys):
            check_label_key(key, f"spec.podSetUpdates.nodeSelector[{index}].key")
