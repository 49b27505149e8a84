"""The description of a custom kind of job: where its suspend switch, its pods and its progress are found.

Fields of type `Expression` are JMESPath, so a new kind needs configuration and no code.
"""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta

from tidegate.engine.model.basics.base import Strict
from tidegate.engine.model.basics.errors import InvalidError, check_distinct, shown
from tidegate.engine.model.basics.names import Label
from tidegate.engine.model.basics.quantity import Quantity, check_resources

Expression = Annotated[str, Meta(max_length=1024)]
_Required = Annotated[str, Meta(min_length=1, max_length=1024)]
_SpecPath = Annotated[str, Meta(pattern=r"^spec(\.[A-Za-z_]\w*)+\Z", extra={"rule": "a path such as spec.suspend"})]
_TemplatePath = Annotated[
    str, Meta(pattern=r"^([A-Za-z_]\w*(\.[A-Za-z_]\w*)*)?\Z", extra={"rule": "a path such as spec.template"})
]
_GroupVersion = Annotated[
    str, Meta(pattern=r"^[a-z0-9-]+(\.[a-z0-9-]+)+/[a-z0-9]+\Z", extra={"rule": "a CRD's group/version"})
]
_KindName = Annotated[str, Meta(pattern=r"^[A-Z][A-Za-z0-9]{0,61}\Z", extra={"rule": "a kind such as RenderJob"})]


class PodSetDescription(Strict, frozen=True, kw_only=True):
    """`when` and `at` start from the job. `at` gives an object or a list of them, from which the rest start."""

    when: Expression = ""
    at: _Required = "@"
    name: Label = "main"
    name_from: Expression = ""
    template: _TemplatePath = ""
    replicas: Expression = ""
    pods_per_replica: Expression = ""
    added_requests: dict[str, Quantity] = {}
    """Those of a container that the operator adds to each pod."""

    def validate(self, field: str) -> None:
        if not (self.template or self.added_requests):
            raise InvalidError(f"{field}.template", "required")
        check_resources(self.added_requests, f"{field}.addedRequests")
        _check_expressions(self, field, "when at nameFrom replicas podsPerReplica")


class RefusalRule(Strict, frozen=True, kw_only=True):
    when: _Required
    field: _Required
    message: _Required


class JobKind(Strict, frozen=True, kw_only=True):
    api_version: _GroupVersion
    kind: _KindName
    plural: Label
    suspend: _SpecPath = "spec.suspend"
    pod_sets: Annotated[tuple[PodSetDescription, ...], Meta(min_length=1, max_length=64)]
    active: _Required
    ready: _Required
    succeeded: Expression = ""
    failed: Expression = ""
    message: Expression = ""
    succeeded_replicas: Expression = ""
    """Gives pairs of a pod set's name and a number."""
    may_restart: Expression = ""
    """While it holds, succeeded replicas may run again, so they keep their quota."""
    priority_class_name: Expression = ""
    ignore: Expression = ""
    refuse: tuple[RefusalRule, ...] = ()

    @property
    def group_kind(self) -> str:
        return f"{self.kind}.{self.api_version.partition('/')[0]}"

    def validate(self, field: str) -> None:
        if self.group_kind.endswith(".kueue.x-k8s.io"):
            raise InvalidError(f"{field}.apiVersion", "the queues' own kinds are not jobs")
        _check_expressions(
            self, field, "active ready succeeded failed message succeededReplicas mayRestart priorityClassName ignore"
        )
        for index, pod_set in enumerate(self.pod_sets):
            pod_set.validate(f"{field}.podSets[{index}]")
        for index, refusal in enumerate(self.refuse):
            _check_expressions(refusal, f"{field}.refuse[{index}]", "when")


def check_job_kinds(kinds: tuple[JobKind, ...], field: str) -> None:
    check_distinct((each.group_kind for each in kinds), field + "[{}].kind")
    for index, kind in enumerate(kinds):
        kind.validate(f"{field}[{index}]")


def _check_expressions(description: Strict, field: str, names: str) -> None:
    for attribute, name in zip(description.__struct_fields__, description.__struct_encode_fields__, strict=True):
        if name in names.split() and (text := getattr(description, attribute)) and (problem := _problem_with(text)):
            raise InvalidError(f"{field}.{name}", f"{shown(text)} {problem}")


def _problem_with(expression: str) -> str:
    import jmespath.functions  # Every command loads this module, and few configurations describe a kind.

    try:
        nodes = list(_nodes(jmespath.compile(expression).parsed))
    except (ValueError, RecursionError):
        return "is not a JMESPath expression"
    # JMESPath finds a wrong call only on reaching it, which could be when the first job ends.
    for call in (node for node in nodes if node["type"] == "function_expression"):
        known: Any = jmespath.functions.Functions.FUNCTION_TABLE.get(call["value"])
        if known is None:
            return f"calls the unknown function {call['value']}"
        missing = len(known["signature"]) - len(call["children"])
        if missing > 0 or (missing < 0 and not known["signature"][-1].get("variadic")):
            return f"gives {call['value']} the wrong number of arguments"
    return ""


def _nodes(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        for child in node["children"]:
            yield from _nodes(child)
