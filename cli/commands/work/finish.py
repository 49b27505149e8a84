"""`tidegate finish`: report the end of work that the user ran."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import click

from tidegate.cli.shared.options import namespace_option
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.progress import status_line
from tidegate.cli.shared.targets import (
    chosen_workloads,
    handle_of,
    open_session,
    workloads_argument,
)

if TYPE_CHECKING:
    from tidegate.engine.client.handle import WorkloadHandle


@click.command()
@workloads_argument
@namespace_option
@click.option("--outcome", type=click.Choice(["Succeeded", "Failed"], case_sensitive=False), default="Succeeded")
@click.option("--message", default="", help="Why it ended so.")
def finish(names: tuple[str, ...], namespace: str, outcome: Literal["Succeeded", "Failed"], message: str) -> None:
    """Report the end of work that you ran yourself, and free its quota.

    \b
    Examples:
      tidegate finish sample-job
      tidegate finish sample-job --outcome failed --message 'out of disk'
    """
    for handle in run_by_hand(names, namespace):
        handle.finish(outcome, message)
        echo(status_line(handle.status()))


def run_by_hand(names: tuple[str, ...], namespace: str) -> list[WorkloadHandle]:
    from tidegate.engine.client.work.guards import require_run_by_submitter

    session = open_session()
    workloads = chosen_workloads(session, names, namespace)
    for workload in workloads:
        require_run_by_submitter(workload)
    session.require_admitter()
    return [handle_of(session, workload) for workload in workloads]
