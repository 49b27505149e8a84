"""What the autoscaler's conditions on a request mean for its admission check."""

from collections.abc import Sequence
from typing import NamedTuple

from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.names import check_labels
from tidegate.engine.model.objects.provisioning import ProvisioningRequestConfigSpec, RetryStrategy
from tidegate.engine.protocol.records import CheckState, PodSetUpdate

CONSUMES = "autoscaling.x-k8s.io/consume-provisioning-request"
CLASS_NAME = "autoscaling.x-k8s.io/provisioning-class-name"


class Answer(NamedTuple):
    state: CheckState
    message: str
    requeue_after_seconds: int | None = None
    pod_set_updates: tuple[PodSetUpdate, ...] = ()


NOT_ACTIVE = Answer("Pending", "the check is not active")
NOT_NEEDED = Answer("Ready", "the provisioning request is not needed")


def setback(request: Json, number: int, retries: RetryStrategy, *, is_admitted: bool) -> Answer | None:
    """If the capacity will not come, or has been taken back. Pods that have started need no booking."""
    if failed := true_condition(request, "Failed"):
        return _retry(failed, "failure", retries.wait_s(number))
    if revoked := true_condition(request, "CapacityRevoked"):
        return Answer("Rejected", revoked.get("message", ""))
    if not is_admitted and (expired := true_condition(request, "BookingExpired")):
        return _retry(expired, "booking expired", retries.wait_s(number))
    return None


def _retry(condition: Json, after: str, wait_s: int | None) -> Answer:
    message = condition.get("message", "")
    if wait_s is None:
        return Answer("Rejected", message)
    return Answer("Retry", f"Retrying after {after}: {message}", wait_s)


def progress(request: Json, pod_sets: Sequence[str], config: ProvisioningRequestConfigSpec) -> Answer:
    """For a request that has had no setback. `pod_sets` are all that it is for, merged or not."""
    name = request["metadata"]["name"]
    if provisioned := true_condition(request, "Provisioned"):
        details = dig(request, "status", "provisioningClassDetails", default={})
        asked = ((each.key, each.value_from_provisioning_class_detail) for each in config.pod_set_updates.node_selector)
        selector = {key: details[detail] for key, detail in asked if detail in details}
        try:
            check_labels(selector, "nodeSelector")
        except InvalidError as error:
            return Answer("Rejected", f"the details of ProvisioningRequest {name} make no valid {error}")
        annotations = {CONSUMES: name, CLASS_NAME: request["spec"]["provisioningClassName"]}
        updates = tuple(PodSetUpdate(each, annotations=annotations, node_selector=selector) for each in pod_sets)
        return Answer("Ready", provisioned.get("message", ""), pod_set_updates=updates)
    conditions = dig(request, "status", "conditions", default=())
    said = "".join(
        f": {each['message']}" for each in conditions if each["type"] == "Provisioned" and each.get("message")
    )
    if said or true_condition(request, "Accepted"):
        return Answer("Pending", f"ProvisioningRequest {name} waits for capacity{said}")
    return Answer("Pending", f"ProvisioningRequest {name} waits for the cluster autoscaler to accept it")
