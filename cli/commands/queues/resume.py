"""`tidegate resume`: undo `tidegate stop`."""

from __future__ import annotations

import click

from tidegate.cli.commands.queues.stop import set_policy
from tidegate.cli.shared.options import (
    Seconds,
    namespace_option,
)
from tidegate.cli.shared.targets import objects_argument


@click.command()
@objects_argument
@namespace_option
@click.option("--max-time", "max_time_s", type=Seconds(), help="A new time limit for a workload; 0 for none.")
def resume(resources: tuple[str, ...], namespace: str, max_time_s: int | None) -> None:
    """Let a stopped queue admit again, or activate a workload.

    \b
    Examples:
      tidegate resume clusterqueue shared
      tidegate resume workload train-1 --max-time 4h
    """
    set_policy(resources, namespace, "None", max_time_s)
