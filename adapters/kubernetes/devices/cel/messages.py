"""What the adapter and the process that evaluates selectors say to each other, one line of JSON at a time."""

import msgspec

from tidegate.adapters.kubernetes.kube.resources import Json

MAX_CPU_S = 2
"""For one selector on the devices of one ResourceSlice, which has at most 128."""
MAX_MEMORY_BYTES = 128 * 2**20
OUT_OF_MEMORY = 3
"""An exit status."""

Verdict = bool | str
"""Whether a device passes, or why the selector fails on it."""


class Question(msgspec.Struct):
    expression: str
    devices: list[Json]


class Answer(msgspec.Struct):
    verdicts: list[Verdict] = []
    unknown: str = ""
    """Why there are none."""
