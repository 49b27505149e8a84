"""Kubernetes' own kinds that bear on admission."""

from typing import ClassVar

from tidegate.engine.model.basics.base import Int32, Lenient, filled
from tidegate.engine.model.basics.meta import Object
from tidegate.engine.model.basics.quantity import Quantity, check_resources
from tidegate.engine.model.objects.pods import Toleration


class Namespace(Object, frozen=True, kw_only=True):
    kind: ClassVar[str] = "Namespace"
    api_version: str = filled("v1")


class PriorityClass(Object, frozen=True, kw_only=True):
    kind: ClassVar[str] = "PriorityClass"
    api_version: str = filled("scheduling.k8s.io/v1")
    value: Int32 = filled(0)
    global_default: bool = False
    description: str = ""


class LimitRangeItem(Lenient, frozen=True, kw_only=True):
    type: str  # only Container and Pod bear on admission
    min: dict[str, Quantity] = {}
    max: dict[str, Quantity] = {}
    default: dict[str, Quantity] = {}
    default_request: dict[str, Quantity] = {}


class LimitRangeSpec(Lenient, frozen=True, kw_only=True):
    limits: tuple[LimitRangeItem, ...] = ()


class LimitRange(Object, frozen=True, kw_only=True):
    kind: ClassVar[str] = "LimitRange"
    api_version: str = filled("v1")
    spec: LimitRangeSpec = filled(LimitRangeSpec())

    def validate(self) -> None:
        for index, item in enumerate(self.spec.limits):
            parts = {"min": item.min, "max": item.max, "default": item.default, "defaultRequest": item.default_request}
            for part, quantities in parts.items():
                check_resources(quantities, f"spec.limits[{index}].{part}")


class Overhead(Lenient, frozen=True, kw_only=True):
    pod_fixed: dict[str, Quantity] = {}


class Scheduling(Lenient, frozen=True, kw_only=True):
    """What the API server adds to each pod of a RuntimeClass."""

    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object, frozen=True, kw_only=True):
    kind: ClassVar[str] = "RuntimeClass"
    api_version: str = filled("node.k8s.io/v1")
    handler: str = ""
    overhead: Overhead | None = None
    scheduling: Scheduling | None = None

    def validate(self) -> None:
        if self.overhead is not None:
            check_resources(self.overhead.pod_fixed, "overhead.podFixed")
