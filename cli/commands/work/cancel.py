"""`tidegate cancel`: end workloads."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import namespace_option, selector_option
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.progress import status_line
from tidegate.cli.shared.targets import (
    all_option,
    chosen_work,
    open_session,
    workloads_argument,
)

if TYPE_CHECKING:
    pass


@click.command()
@workloads_argument
@namespace_option
@selector_option
@all_option
def cancel(names: tuple[str, ...], namespace: str, selector: str | None, everything: bool) -> None:
    """End workloads, stopping them if they run.

    A command gets SIGTERM, then SIGKILL after its grace period, and holds its quota until it has gone.

    \b
    Examples:
      tidegate cancel train-1
      tidegate cancel -l team=vision
    """
    from tidegate.engine.client.work.cancelling import cancel_work

    session = open_session()
    chosen = chosen_work(session, names, namespace, selector, everything)
    results = cancel_work(session, chosen)
    for workload, refusal in results:
        echo(f"workload/{workload.name}" + (f": {refusal}" if refusal else " cancelled"), err=bool(refusal))
    if not results:
        echo(f"Nothing to cancel: {status_line(chosen[0]) if len(chosen) == 1 else 'none is unfinished'}", err=True)
    if any(refusal for _, refusal in results):
        raise click.exceptions.Exit(1)
