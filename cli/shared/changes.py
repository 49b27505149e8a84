"""Printing what became of applied objects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tidegate.cli.shared.output import echo

if TYPE_CHECKING:
    from tidegate.engine.client.objects.changes import Change


def print_changes(changes: Sequence[Change]) -> None:
    for change in changes:
        echo(f"{change.kind.lower()}/{change.name} {change.result}")
