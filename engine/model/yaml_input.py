"""YAML and JSON to plain JSON data, within limits.

PyYAML's own loader keeps the last of two equal keys in silence, makes dates and base-60 numbers of what kubectl reads
as text, and recurses in C without a bound. So values are built here, from its parser's events.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import yaml

from tidegate.engine.model.basics.errors import InvalidError, shown

MAX_DEPTH = 100
# Aliases let a small file stand for a huge one. This bounds what they may add, in characters and values.
MAX_ALIASED_SIZE = 32 * 1024 * 1024
_VALUE_SIZE = 16

_WORDS: dict[str, bool | None] = {"": None, "~": None}
for _value, _words in ((None, "null"), (True, "true yes on"), (False, "false no off")):
    _WORDS |= {spelling: _value for word in _words.split() for spelling in (word, word.title(), word.upper())}
_INTEGER = re.compile(r"[-+]?(?:(?P<octal>0o?[0-7]+)|(?P<hex>0x[0-9a-fA-F]+)|[0-9]+)")
_FLOAT = re.compile(r"[-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+)")


def load_all(content: bytes) -> list[Any]:
    """Each document of a YAML file, or each value of a JSON one."""
    try:
        text = content.decode(json.detect_encoding(content))  # as kubectl: UTF-8, or UTF-16 as PowerShell saves it
        return _json_values(text) or list(_Builder(text).documents())
    except UnicodeError as error:
        raise InvalidError("", f"is not UTF-8 text: {error}") from None
    except yaml.MarkedYAMLError as error:
        problem = f"not valid YAML or JSON: {error.problem} {error.context or ''}".strip()
        raise _at(error.problem_mark, problem + _invisible_cause(text, error.problem_mark)) from None
    except yaml.YAMLError as error:
        raise InvalidError("", f"not valid YAML or JSON: {str(error).splitlines()[0]}") from None


def _at(mark: Any, problem: str) -> InvalidError:
    return InvalidError(f"line {mark.line + 1}, column {mark.column + 1}", problem)


def _invisible_cause(text: str, mark: Any) -> str:
    nearby = "".join(text.split("\n", mark.line + 1)[max(mark.line - 1, 0) : mark.line + 1])
    found = [name for character, name in (("\t", "tab"), ("\xa0", "no-break space")) if character in nearby]
    return f" (there is a {found[0]} on this line or the one above)" if found else ""


def _json_values(text: str) -> list[Any]:
    """JSON is not quite YAML (surrogate pairs, values end to end as jq prints them). Empty if it is not JSON."""
    decoder = json.JSONDecoder(object_pairs_hook=_json_object, parse_constant=str)
    start_of_value = re.compile(r"[^ \t\r\n]").search
    values, position = [], 0
    while start := start_of_value(text, position):
        if start[0] not in "{[":
            return []
        try:
            value, position = decoder.raw_decode(text, start.start())
            msgspec.json.encode(value)  # half of a surrogate pair would fail only later, on its way to Redis
        except (ValueError, RecursionError):  # the YAML parser says what is wrong, and where
            return []
        _check_depth(value)
        values.append(value)
    return values


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) != len(pairs):
        raise ValueError("a key is given twice")
    return value


def _check_depth(value: Any, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise InvalidError("", f"nested more than {MAX_DEPTH} deep")
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, dict | list):
            _check_depth(child, depth + 1)


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if (event.style and event.tag is None) or event.tag in ("!", "tag:yaml.org,2002:str"):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if len(text) > 256:
        return text
    if text[0] != "_" and (integer := _INTEGER.fullmatch(text.replace("_", ""))):
        return int(integer[0], 8 if integer["octal"] else 16 if integer["hex"] else 10)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Builder:
    def __init__(self, text: str) -> None:
        self._events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._aliased_size = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self._value(next(self._events), 0)

    def _value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise _at(event.start_mark, f"nested more than {MAX_DEPTH} deep")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.tag and not re.fullmatch(r"!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq)", event.tag):
            raise _at(event.start_mark, f"the tag {shown(event.tag)} is not supported")
        size_before = self._size
        self._size += _VALUE_SIZE
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _alias(self, event: yaml.AliasEvent, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _at(event.start_mark, f"the alias {shown(event.anchor)} has no complete anchor before it")
        value, size = self._anchors[event.anchor]
        self._size += size
        self._aliased_size += size
        if self._aliased_size > MAX_ALIASED_SIZE:
            raise _at(event.start_mark, f"aliases expand to more than {MAX_ALIASED_SIZE >> 20} MiB")
        if isinstance(value, dict | list):
            _check_depth(value, depth)
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._until(yaml.MappingEndEvent):
            key = self._value(event, depth + 1)
            if isinstance(key, dict | list):
                raise _at(event.start_mark, "a key must be text: is this a template that was not filled in?")
            key = event.value if isinstance(event, yaml.ScalarEvent) else str(key)
            value = self._value(next(self._events), depth + 1)
            if key == "<<" and not getattr(event, "style", None):
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _at(event.start_mark, "<< takes a mapping or a list of mappings")
                    merged = source | merged
            elif key in own:
                hint = ": is a --- missing between two objects?" if depth == 0 else ""
                raise _at(event.start_mark, f"the key {shown(key)} is given twice{hint}")
            else:
                own[key] = value
        return merged | own if merged else own
