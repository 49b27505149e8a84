"""`tidegate release`: report that evicted work has stopped."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tidegate.cli.commands.work.finish import run_by_hand
from tidegate.cli.shared.options import namespace_option
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.targets import (
    workloads_argument,
)

if TYPE_CHECKING:
    pass


@click.command()
@workloads_argument
@namespace_option
def release(names: tuple[str, ...], namespace: str) -> None:
    """Report that you have stopped evicted work, so that it waits again.

    \b
    Example:
      tidegate release sample-job
    """
    handles = run_by_hand(names, namespace)
    if other := next((handle for handle in handles if handle.status().state != "Evicting"), None):
        raise click.ClickException(f"{other.name} has not been evicted; `tidegate finish` ends work that is done")
    for handle in handles:
        handle.release()
        echo(f"workload/{handle.name} released")
