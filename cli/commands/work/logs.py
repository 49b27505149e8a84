"""`tidegate logs`: the output of work that a worker ran."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import namespace_option
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.progress import announce_attempt, copy_output, status_line
from tidegate.cli.shared.targets import (
    handle_of,
    one_workload,
    open_session,
    workloads_argument,
)

if TYPE_CHECKING:
    pass


@click.command()
@workloads_argument
@namespace_option
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the workload has finished.")
@click.option("--attempt", type=click.IntRange(1), metavar="N", help="An earlier attempt.  [default: the last]")
@click.option("--rank", type=click.IntRange(0), default=0, metavar="N", help="Of `submit --nodes`.  [default: 0]")
@click.option("--tail", type=click.IntRange(0), metavar="N", help="Only the last N lines.")
def logs(
    names: tuple[str, ...], namespace: str, follow: bool, attempt: int | None, rank: int, tail: int | None
) -> None:
    """Print the output of a command or function that a worker ran.

    Standard output and standard error are merged. The last 1 MiB of each attempt is kept, by default for a day,
    and less of it when all output together is over its budget. `submit --output FILE` keeps everything.

    \b
    Examples:
      tidegate logs train-1
      tidegate logs -f train-1
      tidegate logs train-1 --attempt 1 --tail 20
      tidegate logs train-1 --rank 1
    """
    from tidegate.engine.client.work.guards import require_output

    if follow and tail is not None:
        raise click.UsageError("--follow cannot be given together with --tail")
    session = open_session()
    workload = one_workload(session, names, namespace)
    require_output(workload, attempt, rank)
    if not workload.attempt or workload.reason == "FailedToStart":
        waiting = session.call(lambda: session.store.views.waiting([workload]))
        echo(status_line(workload, waiting.get(workload.key)), err=True)
    handle = handle_of(session, workload)
    if follow:
        copy_output(handle.follow_logs(attempt, announce_attempt, rank=rank))
    elif tail != 0:
        copy_output([b"".join(handle.logs(attempt, rank=rank).splitlines(keepends=True)[-(tail or 0) :])])
