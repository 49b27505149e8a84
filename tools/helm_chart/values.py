"""The chart's values with their defaults, and the schema that refuses any other key."""

from typing import Any

import msgspec
import yaml

from tidegate.adapters.kubernetes.install import redis_server
from tidegate.adapters.kubernetes.install.installation import installation
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS
from tidegate.engine.model.config.configuration import Configuration
from tools.helm_chart.additions import SCHEDULING, component_of, containers_by_value, runs_pods

Json = dict[str, Any]

_TEXT = {"type": "string"}
_TEXTS = {"type": "object", "additionalProperties": _TEXT}
_AMOUNTS = {"type": "object", "additionalProperties": {"type": ["string", "number"]}}


def _record(properties: Json) -> Json:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _pattern(pattern: str) -> Json:
    return {"type": "string", "pattern": f"^({pattern})$"}


_TOLERATION = dict.fromkeys(("key", "operator", "value", "effect"), _TEXT) | {"tolerationSeconds": {"type": "integer"}}
# By key, for the values whose default does not show their form.
_FORMS: Json = {
    "config": {"$ref": "#/$defs/Configuration"},
    "repository": _pattern(r"(\S+/)?[^\s/:]+"),  # With a tag here, the image would have two.
    "pullPolicy": {"enum": ["", "Always", "IfNotPresent", "Never"]},
    "pullSecrets": {"type": "array", "items": _record({"name": _TEXT})},
    "replicas": {"type": "integer", "minimum": 0},
    "resources": _record({"requests": _AMOUNTS, "limits": _AMOUNTS}),
    "nodeSelector": _TEXTS,
    "labels": _TEXTS,
    "tolerations": {"type": "array", "items": _record(_TOLERATION)},
    "affinity": _record({key: {"type": "object"} for key in ("nodeAffinity", "podAffinity", "podAntiAffinity")}),
    "existingSecret": _pattern("[a-z0-9.-]*"),
    "maxMemory": _pattern("[0-9]+[kKmMgG][bB]?"),
    "storage": _pattern(r"[0-9]+(\.[0-9]+)?[MGT]i?"),
}


def default_values() -> Json:
    pods: Json = {}
    for obj in filter(runs_pods, installation(choose(redis_sentinel=True))):
        replicas = {"replicas": obj["spec"]["replicas"]} if obj["kind"] == "Deployment" else {}
        resources = {name: container["resources"] for name, container in containers_by_value(obj).items()}
        pods[component_of(obj)] = replicas | resources | SCHEDULING
    redis = {"existingSecret": "", "sentinel": False, "image": "", "maxMemory": redis_server.MAX_MEMORY}
    prometheus = {"name": "prometheus-k8s", "namespace": "monitoring"}
    return {
        "image": {"repository": "tidegate", "tag": "", "pullPolicy": "", "pullSecrets": []},
        "config": yaml.safe_load(choose().config_yaml),
        "certManager": {"enabled": False},
        "monitoring": {"enabled": False, "labels": {}, "serviceAccount": prometheus},
        **pods,
        "redis": redis | {"storage": redis_server.STORAGE, "storageClassName": ""} | pods["redis"],
    }


def values_schema() -> Json:
    definitions = _for_helm(msgspec.json.schema(Configuration)["$defs"])
    definitions["Integrations"]["properties"]["frameworks"]["items"] = {"enum": list(INTEGRATIONS)}
    schema = _schema_of("", default_values())
    schema["properties"]["global"] = {"type": "object"}  # Helm adds it where this chart is part of another.
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema, "$defs": definitions}


def _schema_of(key: str, default: Any) -> Json:
    if form := _FORMS.get("resources" if key.endswith("Resources") else key):
        return form
    if isinstance(default, dict):
        return _record({name: _schema_of(name, value) for name, value in default.items()}) | {"required": list(default)}
    return {"type": "boolean"} if isinstance(default, bool) else _TEXT


def _for_helm(schema: Any, *, is_by_name: bool = True) -> Any:
    """Without notes, without nulls, which mean "remove" to Helm, and with only the patterns that Go can read."""
    if isinstance(schema, list):
        return [_for_helm(each, is_by_name=False) for each in schema if each != {"type": "null"}]
    if not isinstance(schema, dict):
        return schema
    notes = () if is_by_name else ("title", "description", "default")
    kept = {
        key: _for_helm(value, is_by_name=not is_by_name and key == "properties")
        for key, value in schema.items()
        if key not in notes
    }
    if not is_by_name and (pattern := kept.pop("pattern", "")) and "(?<" not in pattern:
        kept["pattern"] = pattern.replace(r"\Z", "$")
    return kept["anyOf"][0] if not is_by_name and len(kept.get("anyOf", ())) == 1 else kept
