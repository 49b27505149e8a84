"""One grammar for durations: Kueue's `90s`, `1h30m` and `1.5h`, Slurm's `01:30:00` and `2-12:00:00`, and `2 days`."""

import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import Annotated

from msgspec import Meta

from tidegate.engine.model.basics.errors import shown

_SECOND, _MINUTE, _HOUR, _DAY = 1000, 60_000, 3_600_000, 86_400_000
_SPELLINGS: dict[Fraction | int, str] = {
    Fraction(1, 10**6): "ns",
    Fraction(1, 1000): "us µs μs",
    1: "ms",
    _SECOND: "s sec secs second seconds",
    _MINUTE: "m min mins minute minutes",
    _HOUR: "h hr hrs hour hours",
    _DAY: "d day days",
    7 * _DAY: "w week weeks",
}
_UNIT_MS = {name: length for length, names in _SPELLINGS.items() for name in names.split()}
# A last number with no unit is in the next smaller one, as `1h30` is said aloud.
_NEXT_SMALLER = {_DAY: _HOUR, _HOUR: _MINUTE, _MINUTE: _SECOND}

_PART = rf"([0-9]{{1,18}}(?:\.[0-9]*)?|\.[0-9]+) ?({'|'.join(sorted(_UNIT_MS, key=len, reverse=True))})"
_LAST_NUMBER = r"(?:(?<=[dh])|(?<=[0-9]m)|(?<=min))[0-9]{1,2}"
_CLOCK = r"[0-9]{1,6}(?::[0-5][0-9]){2}|[0-9]{1,4}-[0-9]{1,2}(?::[0-5][0-9]){0,2}"
_WHOLE = rf"^\+?(?:0|{_PART}(?: ?{_PART})*(?:{_LAST_NUMBER})?|{_CLOCK})\Z"
_RULE = "a duration such as 30s, 10min, 1h30m, 2d or 01:30:00"
_MAX_CHARACTERS = 64

Duration = Annotated[str, Meta(max_length=_MAX_CHARACTERS, pattern=_WHOLE, extra={"rule": _RULE})]


@lru_cache(maxsize=256)
def duration_ms(text: str) -> int:
    """Rounded up, so that only a zero duration reads as zero."""
    if len(text) > _MAX_CHARACTERS or not re.match(_WHOLE, text):
        if pair := re.fullmatch(r"([0-9]{1,6}):([0-9]{2})", text):
            first, second = map(int, pair.groups())
            raise ValueError(f"{shown(text)} could mean {first}h{second}m or {first}m{second}s: write one of those")
        raise ValueError(f"{shown(text)} is not {_RULE}")
    if ":" in text or "-" in text:
        units = (_DAY, _HOUR, _MINUTE, _SECOND) if "-" in text else (_HOUR, _MINUTE, _SECOND)
        return sum(int(number) * unit for number, unit in zip(re.split("[-:]", text), units, strict=False))
    parts = [(Fraction(number), _UNIT_MS[unit]) for number, unit in re.findall(_PART, text)]
    if parts and (last := re.search(r"[0-9]+\Z", text)):
        parts.append((Fraction(last[0]), _NEXT_SMALLER[int(parts[-1][1])]))
    return math.ceil(sum(number * unit for number, unit in parts))
