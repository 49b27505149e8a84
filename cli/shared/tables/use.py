"""What a command on a worker really used, beside what it asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tidegate.engine.protocol.records import PodSetAssignment, Used

_MI = 2**20


def use_columns(used: Used | None, pod_sets: Sequence[PodSetAssignment]) -> dict[str, str | None]:
    """By their titles. None for what was not measured."""
    from tidegate.engine.answers.words import number, span
    from tidegate.engine.model.basics.quantity import amount_of

    def beside(resource: str) -> str:
        asked = sum(amount_of(resource, each.usage.get(resource, "0")) for each in pod_sets)
        return f"of {number(resource, asked)} asked for" if asked else "with none asked for"

    cpu = memory = None
    if used and used.cpu_ms is not None:
        cpu = f"{span(used.cpu_ms)}: {used.cpu_ms / max(1, used.run_ms):.2f} CPUs {beside('cpu')}"
    if used and used.peak_memory_bytes:
        memory = f"{number('memory', -(-used.peak_memory_bytes // _MI) * _MI)} {beside('memory')}"
    return {"CPU time": cpu, "Peak memory": memory}
