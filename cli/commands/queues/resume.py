"""`tidegate resume`: undo `tidegate stop`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tidegate.cli.commands.queues.stop import set_policy
from tidegate.cli.shared.options import (
    namespace_option,
)
from tidegate.cli.shared.targets import objects_argument

if TYPE_CHECKING:
    pass


@click.command()
@objects_argument
@namespace_option
def resume(resources: tuple[str, ...], namespace: str) -> None:
    """Let a stopped queue admit again, or activate a workload.

    \b
    Examples:
      tidegate resume clusterqueue shared
      tidegate resume workload train-1
    """
    set_policy(resources, namespace, "None")
