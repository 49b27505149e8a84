"""Truth values and counts as they are written in labels and annotations."""

import re

from tidegate.engine.model.basics.base import INT32_MAX
from tidegate.engine.model.basics.errors import InvalidError, shown

TRUE, _FALSE = ("1", "t", "T", "true", "True", "TRUE"), ("0", "f", "F", "false", "False", "FALSE")


def flag(text: str, field: str) -> bool:
    if text not in TRUE + _FALSE:
        raise InvalidError(field, f"{shown(text)} is not true or false")
    return text in TRUE


def positive(text: str, field: str) -> int:
    if not re.fullmatch(r"\+?[0-9]{1,20}", text) or not 0 < int(text) <= INT32_MAX:
        raise InvalidError(field, f"{shown(text)} is not a whole number from 1 to {INT32_MAX}")
    return int(text)
