"""One Helm template from several variants of the same objects: what only some have is put under their condition."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tidegate.engine.model.yaml_output import as_yaml


class Expression(NamedTuple):
    """A value that Helm works out. It is written as JSON, so a user's text cannot become YAML."""

    pipeline: str
    is_optional: bool = False
    """Its key is left out where it is empty."""


class Switch(NamedTuple):
    """What makes a variant differ from the base. Switches must not depend on each other."""

    condition: str
    is_list: bool = False
    """What the variant adds is written for each item, which is `$each`."""


BASE = Switch("")
Variants = Mapping[Switch, Any]


def with_expressions(value: Any, markers: Mapping[str, str]) -> Any:
    """Puts each marker's pipeline in its place, whether that is a number, a string or a part of one."""
    if isinstance(value, dict):
        return {key: with_expressions(each, markers) for key, each in value.items()}
    if isinstance(value, list):
        return [with_expressions(each, markers) for each in value]
    if isinstance(value, str | int):
        pattern = "|".join(map(re.escape, sorted(markers, key=len, reverse=True)))
        pieces = [each for each in re.split(f"({pattern})", str(value)) if each]
        if len(pieces) == 1 and pieces[0] in markers:
            return Expression(markers[pieces[0]] if isinstance(value, int) else f"print {markers[pieces[0]]}")
        if len(pieces) > 1:
            return Expression(" ".join(["print", *(markers.get(each) or json.dumps(each) for each in pieces)]))
    return value


def documents(variants: Variants) -> Iterator[str]:
    """The lines for a list of objects."""
    for _, present in _aligned(variants):
        yield from _guarded(variants, present, ["---", *_block(present, "")], "")


def _block(variants: Variants, indent: str) -> Iterator[str]:
    is_list = isinstance(next(iter(variants.values())), list)
    for identity, present in _aligned(variants):
        lead, value = f"{indent}-" if is_list else f"{indent}{_scalar(identity[0])}:", next(iter(present.values()))
        if isinstance(value, Expression):
            lines = [f"{lead} {{{{ {value.pipeline} | toJson }}}}"]
            if value.is_optional:
                lines = _between(f"if {value.pipeline}", lines, indent)
        elif all(_is_one_line(each) and each == value for each in present.values()):
            lines = [f"{lead} {_scalar(value)}"]
        else:
            lines = list(_block(present, indent + "  "))
            # Where it has no condition, an item's first line goes beside the dash.
            is_beside = is_list and not lines[0].lstrip().startswith("{{")
            lines = [f"{lead} {lines[0].lstrip()}", *lines[1:]] if is_beside else [lead, *lines]
        yield from _guarded(variants, present, lines, indent)


def _is_one_line(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    is_flat = not any(isinstance(each, dict | list | Expression) for each in items)
    return not items or (is_flat and len(json.dumps(value)) < 80)


def _scalar(value: Any) -> str:
    is_plain = isinstance(value, str) and as_yaml([[value]]) == f"- {value}\n"
    return (value if is_plain else json.dumps(value)).replace("{{", '{{ "{{" }}')


def _aligned(variants: Variants) -> list[tuple[Any, dict[Switch, Any]]]:
    """The entries of all the variants of a list or mapping, in order, each with the variants that have it."""
    order: list[Any] = []
    present: dict[Any, dict[Switch, Any]] = {}
    for switch, container in variants.items():
        entries, position = dict(_identified(container)), 0
        for identity, value in entries.items():
            if identity not in present:
                while position < len(order) and order[position] not in entries:
                    position += 1
                order.insert(position, identity)
            position = order.index(identity) + 1
            present.setdefault(identity, {})[switch] = value
    return [(identity, present[identity]) for identity in order]


def _identified(container: Any) -> Iterator[tuple[Any, Any]]:
    """Entries with one identity are merged. Others are written side by side, each under its condition."""
    if isinstance(container, dict):
        for key, value in container.items():
            yield (key, type(value) if isinstance(value, dict | list) and value else repr(value)), value
        return
    seen: Counter[str] = Counter()
    for item in container:
        fields = item if isinstance(item, dict) else {}
        named = fields.get("metadata", fields)
        name = repr((fields.get("kind"), named.get("namespace"), named["name"]) if "name" in named else item)
        seen[name] += 1
        yield (name, seen[name]), item


def _guarded(variants: Variants, present: Variants, lines: list[str], indent: str) -> list[str]:
    if len(present) == len(variants):
        return lines
    deciding = [each for each in variants if (each in present) != (BASE in present)]
    if BASE not in present and len(deciding) == 1 and deciding[0].is_list:
        return _between(f"range $each := {deciding[0].condition}", lines, indent)
    either = deciding[0].condition if len(deciding) == 1 else f"(or {' '.join(each.condition for each in deciding)})"
    return _between(f"if not {either}" if BASE in present else f"if {either}", lines, indent)


def _between(opening: str, lines: list[str], indent: str) -> list[str]:
    return [f"{indent}{{{{- {opening} }}}}", *lines, f"{indent}{{{{- end }}}}"]
