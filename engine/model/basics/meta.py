"""What all Kubernetes objects have in common: metadata, label selectors and conditions."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from tidegate.engine.model.basics.base import Lenient, Strict, filled
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.names import check_label_key, check_label_value, check_labels


class ObjectMeta(Lenient, frozen=True, kw_only=True):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None


class Object(Lenient, frozen=True, kw_only=True, tag_field="kind"):
    """A whole manifest. Its kind is msgspec's tag, so a union of kinds decodes directly."""

    kind: ClassVar[str]
    api_version: str
    metadata: ObjectMeta = filled(ObjectMeta())

    def validate(self) -> None:
        """Check the rules that the field types cannot express."""


class LabelRequirement(Strict, frozen=True, kw_only=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return label_matches(labels.get(self.key), self.operator, self.values)


def label_matches(value: str | None, operator: str, values: tuple[str, ...]) -> bool:
    """The four operators that label selectors and node affinity share. `value` is None if the label is missing."""
    if operator in ("In", "NotIn"):
        return (value in values) == (operator == "In")
    return (value is not None) == (operator == "Exists")


class LabelSelector(Strict, frozen=True, kw_only=True):
    """An empty selector matches everything."""

    match_labels: dict[str, str] = {}
    match_expressions: tuple[LabelRequirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(r.matches(labels) for r in self.match_expressions)

    def validate(self, field: str) -> None:
        check_labels(self.match_labels, f"{field}.matchLabels")
        for index, requirement in enumerate(self.match_expressions):
            at = f"{field}.matchExpressions[{index}]"
            check_label_key(requirement.key, f"{at}.key")
            if bool(requirement.values) != (requirement.operator in ("In", "NotIn")):
                problem = "must be empty" if requirement.values else "required"
                raise InvalidError(f"{at}.values", f"{problem} when the operator is {requirement.operator}")
            for position, value in enumerate(requirement.values):
                check_label_value(value, f"{at}.values[{position}]")


class Condition(Lenient, frozen=True, kw_only=True):
    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str = filled("")
    message: str = filled("")
    last_transition_time: str | None = None
    observed_generation: int = 0
