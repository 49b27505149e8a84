"""`tidegate update`: change the priority, queue or time limit of waiting work."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import click

from tidegate.cli.shared.options import Seconds, namespace_option
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.targets import chosen_work, completer, open_session, workloads_argument

if TYPE_CHECKING:
    from tidegate.engine.client.work.updating import UpdateOptions


@click.command()
@workloads_argument
@namespace_option
@click.option("-q", "--queue", metavar="NAME", shell_complete=completer("lq"), help="Move it to this LocalQueue.")
@click.option("--priority", type=click.IntRange(-(2**31), 2**31 - 1), metavar="N", help="Higher goes first.")
@click.option("--priority-class", metavar="NAME", shell_complete=completer("wpc"), help="A WorkloadPriorityClass.")
@click.option("--max-time", "max_execution_seconds", type=Seconds(), help="Its time limit, such as 2h; 0 for none.")
def update(names: tuple[str, ...], namespace: str, **flags: str | int | None) -> None:
    """Change the priority, queue or time limit of waiting work.

    It keeps its age in line. Of an array, the members that wait are changed. A workload that runs can be given another
    priority or time limit, but not another queue.

    \b
    Examples:
      tidegate update train-1 --priority 10
      tidegate update sweep -q team-b --max-time 4h
    """
    from tidegate.engine.client.work.updating import update_work
    from tidegate.engine.protocol.arrays import Array

    if not (options := {name: value for name, value in flags.items() if value is not None}):
        raise click.UsageError("give --priority, --priority-class, --queue or --max-time")
    if not names:
        raise click.UsageError("give a name")
    session = open_session()
    for work in chosen_work(session, names, namespace, None, everything=False):
        changed, running = update_work(session, work, cast("UpdateOptions", options))
        if isinstance(work, Array):
            left = f"; {running:,} running left as before" if running else ""
            echo(f"array {work.name} updated: {changed:,} waiting{left}")
        else:
            echo(f"workload/{work.name} updated")
