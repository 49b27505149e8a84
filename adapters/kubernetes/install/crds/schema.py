"""A msgspec type as the structural OpenAPI schema that a CRD takes.

msgspec's own JSON Schema uses references and nullable unions, which the API server refuses. `Meta(extra=...)` on a
field may add `keys` (a list that merges by those fields), `set` and `required`.
"""

from typing import Any

import msgspec
from msgspec import inspect

from tidegate.adapters.kubernetes.install.crds.field_docs import DESCRIPTIONS
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.model.basics.base import INT32_MAX
from tidegate.engine.model.basics.meta import LabelSelector, ObjectMeta
from tidegate.engine.model.objects.pods import PodTemplate

_KEPT_WHOLE = {"x-kubernetes-preserve-unknown-fields": True}
# Kubernetes' int-or-string would refuse a bare 0.5, so a quantity has no type, and the pattern binds only strings.
_QUANTITY = _KEPT_WHOLE | {
    "description": "A quantity, such as 2, 500m or 1.5Gi.",
    "pattern": r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$",
}


def schema_of(type: Any) -> Json:
    return _schema(inspect.type_info(type))


def _schema(info: inspect.Type) -> Json:
    match info:
        case inspect.Metadata():
            return _schema(info.type) | _list_type(info.extra or {})
        case inspect.UnionType():
            choices = [each for each in info.types if not isinstance(each, inspect.NoneType)]
            return _schema(choices[0]) if len(choices) == 1 else dict(_QUANTITY)
        case inspect.StructType():
            return _object(info)
        case inspect.VarTupleType():
            return _given(
                type="array", items=_schema(info.item_type), minItems=info.min_length, maxItems=info.max_length
            )
        case inspect.DictType(value_type=inspect.AnyType()):
            return {"type": "object", **_KEPT_WHOLE}
        case inspect.DictType():
            return _given(type="object", additionalProperties=_schema(info.value_type), maxProperties=info.max_length)
        case inspect.LiteralType():
            return {"type": "string", "enum": list(info.values)}
        case inspect.StrType():
            pattern = info.pattern and info.pattern.replace(r"\Z", "$")  # Go's $ is Python's \Z
            return _given(type="string", minLength=info.min_length, maxLength=info.max_length, pattern=pattern)
        case inspect.IntType():
            least = info.ge if info.ge is not None and info.ge >= 0 else None
            return _given(type="integer", format="int32" if info.le == INT32_MAX else "int64", minimum=least)
        case inspect.BoolType():
            return {"type": "boolean"}
        case inspect.DateTimeType():
            return {"type": "string", "format": "date-time"}
    raise TypeError(f"a CRD cannot hold {info}")


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _list_type(extra: Json) -> Json:
    if "keys" in extra:
        return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list(extra["keys"])}
    return {"x-kubernetes-list-type": "set"} if "set" in extra else {}


def _object(info: inspect.StructType) -> Json:
    if info.cls is PodTemplate:
        return {"type": "object", "description": "A pod template, as in a Job.", **_KEPT_WHOLE}
    if info.cls is ObjectMeta:
        return {"type": "object"}
    required = [field.encode_name for field in info.fields if _is_required(field)]
    properties = {field.encode_name: _schema(field.type) | _default(field) for field in info.fields}
    for name, description in DESCRIPTIONS.get(info.cls.__name__, {}).items():
        properties[name]["description"] = description
    schema = _given(type="object", required=required or None, properties=properties)
    return schema | {"x-kubernetes-map-type": "atomic"} if info.cls is LabelSelector else schema


def _is_required(field: inspect.Field) -> bool:
    return field.required or (isinstance(field.type, inspect.Metadata) and "required" in (field.type.extra or {}))


def _default(field: inspect.Field) -> Json:
    """Only defaults declared with `filled`. An object's is empty: its own fields' defaults then apply."""
    value = field.default_factory() if callable(field.default_factory) else {}
    if value in ({}, ""):
        return {}
    return {"default": {} if isinstance(value, msgspec.Struct) else value}
