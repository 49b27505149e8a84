"""What every hook has, and the pieces that narrow it."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import msgspec

from tidegate.adapters.kubernetes.kinds.children.conditions import OWNERS_CHANGED
from tidegate.adapters.kubernetes.kinds.children.owners import has_operator
from tidegate.adapters.kubernetes.kinds.integration import Integration
from tidegate.adapters.kubernetes.kube.api import FIELD_MANAGER
from tidegate.adapters.kubernetes.kube.resources import Json, Resource
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.engine.model.basics.labels import GROUP, NAMESPACE_NAME, QUEUE_NAME
from tidegate.engine.model.config.configuration import Configuration

FAILS_OPEN = {"failurePolicy": "Ignore", "timeoutSeconds": 1}
_EDITED = " || ".join(
    ["request.operation == 'CREATE'"]
    + [f"object.{part} != oldObject.{part}" for part in ("?spec", "metadata.?labels", "metadata.?annotations")]
    + [OWNERS_CHANGED]
)


@dataclass(frozen=True)
class HookMaker:
    """Every default is spelled out, so that what the API server returns can be compared with what we want."""

    config: Configuration
    endpoint: Endpoint
    adapter_user: str
    integrations: Sequence[Integration]

    def _managed_namespaces(self) -> list[Json]:
        selector = self.config.managed_namespaces
        equalities = [requirement_of(key, "In", [value]) for key, value in selector.match_labels.items()]
        # Whatever labels they are given: a webhook that guards its own pods could never start again.
        never = requirement_of(NAMESPACE_NAME, "NotIn", {"kube-system", self.config.namespace})
        requirements = [*equalities, *json.loads(msgspec.json.encode(selector.match_expressions))]
        return requirements if never in requirements else [*requirements, never]

    def _kinds_with_operators(self) -> list[Resource]:
        return [each.resource for each in self.integrations if has_operator(each.resource)]

    def hook(self, name: str, path: str, rules: list[Json], namespaces: Json | None = None, label: str = "") -> Json:
        # Outside a cluster the adapter often shares its user with kubectl, so the user alone does not identify it.
        by_adapter = (
            f"request.userInfo.username == {json.dumps(self.adapter_user, ensure_ascii=False)}"
            f" && has(request.options.fieldManager) && request.options.fieldManager == '{FIELD_MANAGER}'"
        )
        return {
            "name": f"{name}.tidegate.{GROUP}",
            "clientConfig": self.endpoint.client_config(path),
            "rules": rules,
            "namespaceSelector": namespaces or {},
            "objectSelector": selector_of(requirement_of(QUEUE_NAME, label)) if label else {},
            # One expression, so that the API server does not compare two whole specs on each of our own writes.
            "matchConditions": [{"name": "written-by-another", "expression": f"!({by_adapter}) && ({_EDITED})"}],
            "matchPolicy": "Equivalent",
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "timeoutSeconds": 10,
            "admissionReviewVersions": ["v1"],
        }


def requirement_of(key: str, operator: str, values: Collection[str] = ()) -> Json:
    return {"key": key, "operator": operator} | ({"values": sorted(values)} if values else {})


def selector_of(*requirements: Json) -> Json:
    return {"matchExpressions": list(requirements)} if requirements else {}


def also(hook: Json, name: str, expression: str) -> Json:
    more = [{"name": name, "expression": expression}] if expression else []
    return hook | {"matchConditions": hook["matchConditions"] + more}


def failing_open(hook: Json, prefix: str) -> Json:
    return hook | {"name": f"{prefix}.{hook['name']}", "failurePolicy": "Ignore"}


def job_rule(resource: Resource, operations: list[str]) -> Json:
    return rule_for(resource.group, resource.api_version.rpartition("/")[2], [resource.plural], operations)


def update_rule(resource: Resource, subresource: str) -> Json:
    return job_rule(resource, ["UPDATE"]) | {"resources": [f"{resource.plural}/{subresource}"]}


def rule_for(group: str, version: str, plurals: list[str], operations: list[str]) -> Json:
    return {
        "apiGroups": [group],
        "apiVersions": [version],
        "resources": plurals,
        "operations": operations,
        "scope": "*",
    }
