"""The AdmissionChecks whose controller is built into Kueue: their configs, and their `Active` condition."""

import contextlib

from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.resources import (
    ADMISSION_CHECKS,
    PROVISIONING_CONFIGS,
    PROVISIONING_REQUESTS,
    Json,
    dig,
)
from tidegate.adapters.kubernetes.kube.work_queue import WorkQueue
from tidegate.adapters.kubernetes.mirror.content import dated
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.objects.provisioning import ProvisioningRequestConfig, ProvisioningRequestConfigSpec
from tidegate.engine.protocol.kueue_view import condition


def _controller(check: Json | None) -> str:
    return str(dig(check, "spec", "controllerName", default=""))


class Checks:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._checks, self._configs = map(cluster.informer, (ADMISSION_CHECKS, PROVISIONING_CONFIGS))
        self.has_api: bool | None = None
        """Whether the cluster serves ProvisioningRequests. None until that is known."""
        self.queue = WorkQueue("the status of AdmissionCheck", self._write, workers=1)

    def review_all(self) -> bool:
        """Queues the writes that may be due, and returns whether any check is for provisioning."""
        controllers = {each["metadata"]["name"]: _controller(each) for each in self._checks.objects()}
        for name, controller in controllers.items():
            if controller in (labels.PROVISIONING_CONTROLLER, labels.MULTIKUEUE):
                self.queue.add(name)
        return labels.PROVISIONING_CONTROLLER in controllers.values()

    def config_of(self, name: str) -> ProvisioningRequestConfigSpec | None:
        with contextlib.suppress(InvalidError):
            return self._config(self._checks.get(name))
        return None

    def _config(self, check: Json | None) -> ProvisioningRequestConfigSpec:
        """Raises InvalidError."""
        reference, kind = dig(check, "spec", "parameters", default={}), PROVISIONING_CONFIGS.kind
        if (reference.get("apiGroup"), reference.get("kind")) != (labels.GROUP, kind):
            raise InvalidError("spec.parameters", f"must name a {kind} of group {labels.GROUP}")
        if (found := self._configs.get(reference["name"])) is None:
            raise InvalidError("spec.parameters", f"{kind} {reference['name']} does not exist")
        try:
            config = convert_without_nulls(found, ProvisioningRequestConfig)
            config.validate()
        except InvalidError as error:
            raise InvalidError("spec.parameters", f"{kind} {reference['name']} is not valid: {error}") from None
        return config.spec

    def _activity(self, check: Json) -> tuple[str, str] | None:
        """The condition's reason and message."""
        if _controller(check) == labels.MULTIKUEUE:
            return "Unsupported", "Tidegate does not support MultiKueue"
        if _controller(check) != labels.PROVISIONING_CONTROLLER or self.has_api is None:
            return None
        try:
            self._config(check)
        except InvalidError as error:
            return "BadParametersRef", str(error)
        if not self.has_api:
            api = PROVISIONING_REQUESTS.api_version
            return "APINotFound", f"the cluster serves no ProvisioningRequests ({api}); install the autoscaler's CRD"
        return "Active", "The admission check is active"

    async def _write(self, name: str) -> None:
        if not (check := self._checks.get(name)) or not (activity := self._activity(check)):
            return
        shown = dig(check, "status", "conditions", default=[])
        [active] = dated([condition("Active", activity[0] == "Active", *activity, now_ms())], check)
        if active not in shown:
            conditions = [*(each for each in shown if each["type"] != "Active"), active]
            await self._cluster.merge(ADMISSION_CHECKS, check, {"status": {"conditions": conditions}}, "status")
