"""Durations as Kueue's configuration writes them: `90s`, `1h30m`, `1.5h`."""

import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import Annotated

from msgspec import Meta

from tidegate.engine.model.basics.errors import shown

_MICROSECOND = Fraction(1, 1000)
_UNIT_MS = {"ns": _MICROSECOND / 1000, "us": _MICROSECOND, "µs": _MICROSECOND, "μs": _MICROSECOND}
_UNIT_MS |= {"ms": Fraction(1), "s": Fraction(1000), "m": Fraction(60_000), "h": Fraction(3_600_000)}
_PART = rf"([0-9]{{1,18}}(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNIT_MS)})"
_WHOLE = rf"^\+?(?:0|(?:{_PART})+)\Z"
_RULE = "a duration such as 30s, 10m or 1h30m (the largest unit is h)"
_MAX_CHARACTERS = 64

Duration = Annotated[str, Meta(max_length=_MAX_CHARACTERS, pattern=_WHOLE, extra={"rule": _RULE})]


@lru_cache(maxsize=256)
def duration_ms(text: str) -> int:
    """Rounded up, so that only a zero duration reads as zero."""
    if len(text) > _MAX_CHARACTERS or not re.match(_WHOLE, text):
        raise ValueError(f"{shown(text)} is not {_RULE}")
    return math.ceil(sum(Fraction(number) * _UNIT_MS[unit] for number, unit in re.findall(_PART, text)))
