"""Prometheus's text format.

A queue's labels are rendered once and shared by its hundred or so lines. prometheus-client renders them again for every
line, which takes several times as long, and that time is the admitter's: the two share one interpreter.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple


class Metric(NamedTuple):
    name: str
    type: Literal["counter", "gauge", "histogram"]
    help: str
    labels: tuple[str, ...] = ()
    """Those that tell its series apart within one queue, cohort or process."""
    bounds_ms: tuple[int, ...] = ()


def render_labels(pairs: Iterable[tuple[str, str]]) -> str:
    """Each pair ends with a comma, so that the results can be joined."""
    return "".join([f'{name}="{_escaped(value)}",' for name, value in pairs])


class Exposition:
    """One scrape. Samples may be added in any order; `scope` is rendered labels, and `values` fill the metric's own."""

    def __init__(self) -> None:
        self._lines: dict[str, list[str]] = {}

    def add(self, metric: Metric, scope: str, value: float, *values: str) -> None:
        self._family(metric).append(
            f"{metric.name}{_braced(scope + _own_labels(metric.labels, values))} {_number(value)}\n"
        )

    def add_histogram(self, metric: Metric, scope: str, counts: Sequence[float], sum_ms: float, *values: str) -> None:
        """`counts` are per bucket. Those beyond the metric's bounds go to `+Inf`."""
        name, labels = metric.name, scope + _own_labels(metric.labels, values)
        start, total = f"{name}_bucket{{{labels}", int(sum(counts))
        lines = self._family(metric)
        lines += [
            f"{start}{le}{int(below)}\n" for le, below in zip(_les(metric.bounds_ms), accumulate(counts), strict=False)
        ]
        lines.append(f'{start}le="+Inf"}} {total}\n')
        lines.append(f"{name}_sum{_braced(labels)} {sum_ms / 1000}\n{name}_count{_braced(labels)} {total}\n")

    def encode(self) -> bytes:
        return b"".join(["".join(self._lines[name]).encode() for name in sorted(self._lines)])

    def _family(self, metric: Metric) -> list[str]:
        name = metric.name
        if name not in self._lines:
            self._lines[name] = [f"# HELP {name} {metric.help}\n# TYPE {name} {metric.type}\n"]
        return self._lines[name]


@lru_cache(maxsize=4096)
def _own_labels(names: tuple[str, ...], values: tuple[str, ...]) -> str:
    return render_labels(zip(names, values, strict=True))


def _braced(labels: str) -> str:
    return f"{{{labels[:-1]}}}" if labels else ""


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


@cache
def _les(bounds_ms: tuple[int, ...]) -> list[str]:
    """As Go writes them, `1` and not `1.0`, since queries match `le` as text."""
    return [f'le="{bound / 1000:g}"}} ' for bound in bounds_ms]


def _number(value: float) -> str:
    return str(value).removesuffix(".0") if math.isfinite(value) else "NaN" if math.isnan(value) else "+Inf"
