"""`tidegate release`: report that evicted work has stopped."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tidegate.cli.commands.work.finish import run_by_hand
from tidegate.cli.shared.options import namespace_option
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.targets import workloads_argument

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
    from tidegate.engine.client.work.guards import require_evicted

    handles = run_by_hand(names, namespace)
    for handle in handles:
        require_evicted(handle.status())
    for handle in handles:
        handle.release()
        echo(f"workload/{handle.name} released")
