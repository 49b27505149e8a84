"""Kubernetes' rules for names and labels, as types for schemas and as checks for everything else."""

import re
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from tidegate.engine.model.basics.errors import InvalidError, shown

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"

_LABEL_RULE = "at most 63 lower-case letters, digits and '-', with a letter or digit at each end"
_SUBDOMAIN_RULE = "at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end"
_WORD_RULE = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
_KEY_RULE = f"an optional 'domain/' and then {_WORD_RULE}"

Label = Annotated[str, Meta(max_length=63, pattern=rf"^{_LABEL}\Z", extra={"rule": _LABEL_RULE})]
Name = Annotated[str, Meta(max_length=253, pattern=rf"^{_SUBDOMAIN}\Z", extra={"rule": _SUBDOMAIN_RULE})]
OptionalName = Annotated[str, Meta(max_length=253, pattern=rf"^(?:{_SUBDOMAIN})?\Z", extra={"rule": _SUBDOMAIN_RULE})]

MAX_ANNOTATION_BYTES = 256 * 1024

_is_label = re.compile(_LABEL).fullmatch
_is_subdomain = re.compile(_SUBDOMAIN).fullmatch
_is_key = re.compile(rf"(?:(?=[^/]{{1,253}}/){_SUBDOMAIN}/)?{_WORD}").fullmatch
_is_word = re.compile(_WORD).fullmatch


def is_label(value: str) -> bool:
    return len(value) <= 63 and _is_label(value) is not None


def check_label(value: str, field: str) -> None:
    """A DNS label, such as a namespace's name."""
    if len(value) > 63 or not _is_label(value):
        raise _refusal(value, field, "name", _LABEL_RULE)


def is_subdomain(value: str) -> bool:
    return len(value) <= 253 and _is_subdomain(value) is not None


def check_subdomain(value: str, field: str) -> None:
    """A DNS subdomain, which is what most objects' names are."""
    if len(value) > 253 or not _is_subdomain(value):
        raise _refusal(value, field, "name", _SUBDOMAIN_RULE)


def is_label_key(value: str) -> bool:
    return _is_key(value) is not None


def check_label_key(value: str, field: str) -> None:
    if not _is_key(value):
        raise _refusal(value, field, "key", _KEY_RULE)


def check_label_value(value: str, field: str) -> None:
    if value and not _is_word(value):
        raise _refusal(value, field, "label value", _WORD_RULE)


def check_resource_name(value: str, field: str) -> None:
    if not _is_key(value):
        raise _refusal(value, field, "resource name", _KEY_RULE)


def check_labels(labels: Mapping[str, str], field: str) -> None:
    for key, value in labels.items():
        if not _is_key(key):
            raise _refusal(key, field, "key", _KEY_RULE)
        if value and not _is_word(value):
            raise _refusal(value, f"{field}[{key}]", "label value", _WORD_RULE)


def check_annotations(annotations: Mapping[str, str], field: str) -> None:
    size = 0
    for key, value in annotations.items():
        if not _is_key(key.lower()):
            raise _refusal(key, field, "key", _KEY_RULE)
        size += len(key) + len(value.encode(errors="replace"))
    if size > MAX_ANNOTATION_BYTES:
        raise InvalidError(field, f"may hold at most {MAX_ANNOTATION_BYTES} bytes")


def _refusal(value: str, field: str, what: str, rule: str) -> InvalidError:
    return InvalidError(field, f"{shown(value)} is not a valid {what}: use {rule}" if value else "required")
